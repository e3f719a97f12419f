"""Where data, models and the cache live."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parents[1]
SHIPPED_MODELS = PACKAGE / "shipped"


def _place(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def data_folder() -> Path:
    return _place("ROBUSTBENCH_DATA", platformdirs.user_data_path("robustbench-mt") / "datasets")


def models_folder() -> Path:
    return _place("ROBUSTBENCH_MODELS", platformdirs.user_data_path("robustbench-mt") / "models")


def cache_folder() -> Path:
    return _place("ROBUSTBENCH_CACHE", platformdirs.user_cache_path("robustbench-mt"))


def lexicon(language: str) -> Path:
    return data_folder() / "natural-noise" / f"{language}.natural"


def models(pair: str) -> dict[str, Path]:
    """The model folders for a pair such as `de-en`, by name. The user's own hide the shipped ones."""
    configs = [
        path for root in (SHIPPED_MODELS, models_folder()) for path in sorted(root.glob(f"{pair}/[!.]*/config.json"))
    ]
    return {path.parent.name: path.parent for path in configs}
