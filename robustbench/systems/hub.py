"""Finds, identifies and loads a transformers model, which is a local folder or a name on the Hugging Face Hub."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from robustbench.errors import InputError, RobustbenchError, require


def folder_hash(folder: Path) -> str:
    """A hash of the files that a loader may read. Subfolders and the state of a trainer are left out."""
    digest = hashlib.sha256()
    for path in sorted(folder.glob("[!.]*")):
        if path.is_file() and path.suffix not in (".md", ".pt", ".pth", ".log"):
            with path.open("rb") as stream:
                digest.update(path.name.encode() + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def model_name(model: str) -> str:
    """The folder or the hub name that transformers gets for `hf:MODEL`."""
    folder = Path(model).expanduser()
    if not folder.is_dir() and (model.startswith((".", "/", "~")) or model.count("/") > 1):
        raise InputError(f"hf:{model}: there is no such folder.")
    return str(folder) if folder.is_dir() else model


def config_file(name: str, revision: str | None) -> Path:
    if Path(name).is_dir():
        return Path(name) / "config.json"
    return Path(require("huggingface_hub", "hf").hf_hub_download(name, "config.json", revision=revision))


def model_identity(name: str, revision: str | None) -> str:
    """A text that changes whenever the model's files change."""
    if Path(name).is_dir():
        return folder_hash(Path(name))
    # The hub's cache keeps each file in a folder that is named after its commit.
    return f"{name}@{config_file(name, revision).parent.name}"


@contextmanager
def loading(what: str) -> Iterator[None]:
    """Reports any error inside the block as a wrong input."""
    try:
        yield
    except RobustbenchError:
        raise
    except Exception as error:  # the loaders of several hundred architectures have no error type in common
        raise InputError(f"{what} cannot be loaded: {str(error).strip():.500}") from None


def import_transformers(extra: str) -> Any:
    transformers = require("transformers", extra)
    transformers.logging.set_verbosity_error()
    return transformers
