"""PyTorch's `meta` device has shapes and no values. Code that would wait for a GPU's results fails on it."""

import contextlib
import itertools

import pytest
import torch

from robustbench.nmt.folder import load_model
from robustbench.specs.devices import Hardware
from robustbench.training.batches import StreamPosition, TrainingData, TrainingPair, stream
from robustbench.training.checkpoint import Checkpoint
from robustbench.training.loop import Loop
from robustbench.training.optimizers import Muon
from robustbench.training.recipe import load_recipe


@pytest.mark.parametrize("embedder", ["bpe", "char", "visual"])
def test_an_update_reads_nothing_back_from_the_device(toy, tmp_path, monkeypatch, embedder):
    recipe, model = load_recipe(str(toy.recipe(embedder, tmp_path / "toy.toml"))), load_model(toy.model(embedder))
    data = TrainingData([TrainingPair(*pair) for pair in zip(toy.sources, toy.targets, strict=True)])
    parts = [batch for batch, _ in itertools.islice(stream(data, model, recipe.training, StreamPosition()), 2)]
    model.to("meta")
    matrices = [weight for weight in model.parameters() if weight.dim() == 2]
    checkpoint = Checkpoint(model, [Muon([{"params": matrices, "share": 1.0}], 0.0)])
    monkeypatch.setattr(Hardware, "autocast", lambda _: contextlib.nullcontext())
    loop = Loop(recipe, checkpoint, None, Hardware(torch.device("meta"), "float32"), data, dict, list)
    loop.update(parts)
    assert checkpoint.state.step == 1
    with pytest.raises(RuntimeError, match="meta"):
        loop._read_losses()
