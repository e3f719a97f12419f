"""Opens a source embedder for analysis, from a trained model or from a spec alone."""

from collections.abc import Sequence
from pathlib import Path

from robustbench.config import folders, registry
from robustbench.config.specs import Spec
from robustbench.errors import unknown
from robustbench.nmt.embedders.base import Embedder
from robustbench.nmt.folder import load_model
from robustbench.text.languages import Pair
from robustbench.training.data import load_data
from robustbench.training.recipe import Data

__all__ = ["Embedder", "model_embedder", "needs_training_text", "spec_embedder", "trained_models"]


def trained_models(pair: Pair) -> dict[str, Path]:
    """The model folders for the pair, by name. `arb_Arab` also finds those of `ar`."""
    return folders.models(pair.base_codes) | folders.models(pair.codes)


def model_embedder(spec: Spec, pair: Pair) -> Embedder:
    """The embedder of a trained model. The spec is the model's name, or model:FOLDER."""
    models = trained_models(pair)
    if spec.name == "model" and spec.argument:
        return load_model(Path(spec.argument).expanduser()).embedder
    if spec.name not in models or spec.argument or spec.options:
        raise unknown(f"{pair} model", str(spec), [*models, "model:FOLDER"])
    return load_model(models[spec.name]).embedder


def needs_training_text(spec: Spec) -> bool:
    return not getattr(registry.load("embedder", spec.name), "fixed_units", False)


def spec_embedder(spec: Spec, pair: Pair, data: Sequence[str]) -> Embedder:
    """An untrained embedder, such as `visual,stride=5`. It splits text in the same way as a trained one."""
    kind = registry.load("embedder", spec.name)
    options = kind.Options.parse(dict(spec.options), str(spec))
    corpora = load_data(Data(train=list(data)), pair)[0] if needs_training_text(spec) else []
    return kind(options, kind.learn(options, [source for corpus in corpora for source in corpus.sources]), 2)
