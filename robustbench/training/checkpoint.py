"""Saves and restores an unfinished training run, in one safetensors file that is replaced whole."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from robustbench.errors import InputError
from robustbench.nmt.model import Model
from robustbench.store import files
from robustbench.training.batches import StreamPosition

_FORMAT_VERSION = "1"


@dataclass
class TrainingProgress:
    """How far a run has come."""

    step: int = 0
    seconds: float = 0.0
    tokens: int = 0
    place: StreamPosition = field(default_factory=StreamPosition)
    validations: list[dict[str, Any]] = field(default_factory=list)
    precisions: list[str] = field(default_factory=list)  # in the order of use: a run may resume on other hardware


@dataclass
class Checkpoint:
    """Everything that training changes."""

    model: Model
    optimizers: list[torch.optim.Optimizer]
    state: TrainingProgress = field(default_factory=TrainingProgress)
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights at the best validation


def save_checkpoint(path: Path, checkpoint: Checkpoint, job: str) -> None:
    device = checkpoint.model.device
    tensors = {"random/cpu": torch.get_rng_state()}
    if device.type == "cuda":
        tensors["random/cuda"] = torch.cuda.get_rng_state(device)
    tensors |= {f"model/{name}": weight for name, weight in checkpoint.model.state_dict().items()}
    tensors |= {f"best/{name}": weight for name, weight in checkpoint.best.items()}
    for number, optimizer in enumerate(checkpoint.optimizers):
        for index, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer{number}/{index}.{name}": value for name, value in moments.items()}
    metadata = {"format_version": _FORMAT_VERSION, "job": job, "state": json.dumps(asdict(checkpoint.state))}
    stored = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    files.write_bytes(path, safetensors.torch.save(stored, metadata))


def restore_checkpoint(path: Path, checkpoint: Checkpoint, job: str) -> None:
    """`job` identifies the recipe and data, which must be those that the checkpoint was made with."""
    groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
    try:
        with safe_open(path, "pt") as stored:
            metadata = stored.metadata() or {}
            for key in stored.keys():  # noqa: SIM118
                group, name = key.split("/")
                groups[group][name] = stored.get_tensor(key).clone()
    except SafetensorError as error:
        raise InputError(f"The checkpoint {path} is damaged ({error}). Delete it to start again.") from None
    if (metadata.get("format_version"), metadata.get("job")) != (_FORMAT_VERSION, job):
        raise InputError(
            f"{path} is an unfinished run with another recipe, other data or a newer format. "
            "Repeat its command to resume it, delete it, or choose another --out."
        )
    state = json.loads(metadata["state"])
    checkpoint.state = TrainingProgress(**state | {"place": StreamPosition(**state["place"])})
    checkpoint.best = groups["best"]
    checkpoint.model.load_state_dict(groups["model"])
    for number, optimizer in enumerate(checkpoint.optimizers):
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in groups[f"optimizer{number}"].items():
            index, name = key.split(".")
            moments[int(index)][name] = value
        optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(moments)})
    torch.set_rng_state(groups["random"]["cpu"])
    if checkpoint.model.device.type == "cuda" and "cuda" in groups["random"]:
        torch.cuda.set_rng_state(groups["random"]["cuda"], checkpoint.model.device)
