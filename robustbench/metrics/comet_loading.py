"""Finds and loads a COMET checkpoint."""

import argparse
import logging
import pickle
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PosixPath
from typing import Any

import torch

from robustbench.errors import InputError, require


@contextmanager
def quietly() -> Iterator[None]:
    """Lightning and transformers log many notes, and importing COMET sets up the root logger."""
    root, disabled = logging.getLogger(), logging.root.manager.disable
    handlers, level = root.handlers[:], root.level
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
        root.handlers[:] = handlers
        root.setLevel(level)


def _harmless_classes() -> list[Any]:
    """Containers of settings that Lightning saves in checkpoints. Building one runs no code from the file."""
    from lightning_fabric.utilities.data import AttributeDict

    return [argparse.Namespace, AttributeDict, PosixPath]


def _explain(name: str, error: BaseException) -> str:
    """COMET reports every failed download as an unsupported model, so the cause is further down the chain."""
    from huggingface_hub.errors import GatedRepoError

    chain = [error]
    while chain[-1].__context__ is not None:
        chain.append(chain[-1].__context__)
    if any(isinstance(each, GatedRepoError) for each in chain):
        return f"It is gated. Accept its licence on the page of {name} at Hugging Face, then log in with: hf auth login"
    if isinstance(error, pickle.UnpicklingError) and (found := re.search(r"GLOBAL (\S+)", str(error))):
        return (
            f"It holds a {found[1]}. That class is not known to be safe, and loading it could run code from the file."
        )
    cause = next((each for each in chain if isinstance(each, OSError)), error)
    return (
        f"{str(cause).strip().rstrip('.')}. Give a name on the Hugging Face hub, or a folder with hparams.yaml and "
        "checkpoints/model.ckpt. A folder also needs its encoder's tokeniser from the hub or from the hub's cache."
    )


def load_checkpoint(name: str) -> tuple[Any, Path]:
    """The model, and the path of its checkpoint file."""
    comet = require("comet", "comet")
    path = Path(name).expanduser().absolute()  # not resolved, because a hub cache links to files with other names
    try:
        if path.is_dir():
            path /= "checkpoints/model.ckpt"
        elif not path.exists() and path.suffix != ".ckpt":
            path = Path(comet.download_model(name))
        with torch.serialization.safe_globals(_harmless_classes()):
            return comet.load_from_checkpoint(path), path
    except Exception as error:  # COMET raises bare Exceptions
        raise InputError(f"The COMET checkpoint '{name}' cannot be loaded. {_explain(name, error)}") from None
