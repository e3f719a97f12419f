"""What is done for a GPU, tried on the CPU: the same code, with the GPU's settings or its error."""

import os

import pytest
import torch

from robustbench.errors import InputError, RobustbenchError
from robustbench.nmt import model as models
from robustbench.nmt import prefetch, search
from robustbench.nmt.folder import load_model
from robustbench.specs import devices
from robustbench.training.losses import ForwardPass


@pytest.fixture
def forking(monkeypatch):
    monkeypatch.setattr(prefetch, "worker_count", lambda _: 2)


def short_of_memory(monkeypatch, owner, name, most, batch):
    """The function fails if its argument number `batch` has more than `most` rows. Returns the sizes that it took."""
    function, sizes = getattr(owner, name), []

    def limited(*arguments):
        if len(arguments[batch]) > most:
            raise torch.OutOfMemoryError
        sizes.append(len(arguments[batch]))
        return function(*arguments)

    monkeypatch.setattr(owner, name, limited)
    return sizes


@pytest.mark.parametrize("beam", [1, 4])
def test_looking_for_finished_sentences_less_often_changes_no_output(toy, monkeypatch, beam):
    model, lines = load_model(toy.model("char")), [*toy.sources, "Q-7", "zwei drei " * 20]
    expected = model.translate(lines, beam)
    monkeypatch.setitem(search._STEPS_BETWEEN_CHECKS, "cpu", search._STEPS_BETWEEN_CHECKS["cuda"])
    assert model.translate(lines, beam) == expected


def test_decoding_halves_a_batch_that_does_not_fit(toy, monkeypatch):
    model = load_model(toy.model("bpe"))
    expected = model.translate(toy.sources)
    sizes = short_of_memory(monkeypatch, models, "pad", 20, batch=0)
    assert model.translate(toy.sources) == expected
    assert sizes == [12, 13, 12, 13]
    short_of_memory(monkeypatch, models, "pad", 0, batch=0)
    with pytest.raises(RobustbenchError, match="single segment"):
        model.translate(toy.sources)


def test_items_are_made_in_other_processes_and_their_errors_arrive_whole(forking):
    def process_of(number):
        if number == 2:
            raise InputError("too long")
        return os.getpid()

    arriving = prefetch.prefetch(process_of, range(3), torch.device("cpu"))
    assert len({next(arriving), next(arriving), os.getpid()}) == 3
    with pytest.raises(InputError, match=r"^too long$"):
        next(arriving)


def test_pictures_that_are_drawn_ahead_give_the_same_translations(toy, monkeypatch, request):
    model = load_model(toy.model("visual"))
    expected = model.translate(toy.sources)
    request.getfixturevalue("forking")
    monkeypatch.setattr(models, "_BLOCK", 16)
    assert model.translate(toy.sources) == expected


def test_training_is_the_same_with_batches_made_ahead_and_with_passes_cut_to_fit(
    toy, cli, tmp_path, monkeypatch, request
):
    def train(out):
        recipe = toy.recipe("bpe", tmp_path / "recipe.toml")
        done = cli(
            "train", recipe, "--data", toy.data, "--steps", 3, "--precision", "float32", "--device", "cpu", "--out", out
        )
        assert done.status == 0, done.err
        return torch.cat([weight.flatten() for weight in load_model(tmp_path / out).parameters()]), done.err

    expected, _ = train("plain")
    request.getfixturevalue("forking")
    assert torch.equal(train("ahead")[0], expected)
    short_of_memory(monkeypatch, ForwardPass, "__init__", 10, batch=2)
    weights, messages = train("cut")
    assert "ran out of memory" in messages
    assert (weights - expected).abs().mean() < 1e-5


def test_every_gpu_is_used_unless_one_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    found = [devices.devices_for(name) for name in ("auto", "cuda:1", "cpu")]
    assert found == [["cuda:0", "cuda:1"], ["cuda:1"], ["cpu"]]
