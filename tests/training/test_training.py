import itertools
import json
import tomllib
from collections import Counter

import pytest
import torch

from robustbench.nmt.folder import load_model
from robustbench.training.batches import Place, TrainingData, TrainingPair, stream
from robustbench.training.loop import Loop
from robustbench.training.optimizers import orthogonalise
from robustbench.training.recipe import Recipe


@pytest.fixture
def train(cli, toy, tmp_path):
    def run(*flags, embedder="bpe", out="model", changes=None):
        recipe = toy.recipe(embedder, tmp_path / "recipe.toml")
        for old, new in (changes or {}).items():
            assert old in recipe.read_text()
            recipe.write_text(recipe.read_text().replace(old, new))
        return cli("train", recipe, "--data", toy.data, "--out", out, "--device", "cpu", *flags)

    return run


def record(folder):
    return json.loads((folder / "training.json").read_bytes())


def test_an_interrupted_run_resumes_to_the_same_weights(train, tmp_path, monkeypatch):
    changes = {"validate_every = 150": "validate_every = 20", "heads = 4": "heads = 4\ndropout = 0.1"}
    assert train("--steps", 50, out="whole", changes=changes).status == 0
    update = Loop._update

    def interrupt(loop, parts):
        if loop.learner.state.step == 27:
            raise KeyboardInterrupt
        return update(loop, parts)

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "_update", interrupt)
        assert train("--steps", 50, changes=changes).status == 130
    assert not (tmp_path / "model").exists()
    assert "another recipe" in train("--steps", 50, "--seed", 1, changes=changes).err
    assert "Resuming at step 20" in train("--steps", 50, changes=changes).err
    assert (tmp_path / "model/model.safetensors").read_bytes() == (tmp_path / "whole/model.safetensors").read_bytes()
    assert not (tmp_path / "model.checkpoint").exists()


def test_the_record_names_each_precision_of_a_resumed_run(train, tmp_path, monkeypatch):
    changes = {"validate_every = 150": "validate_every = 2"}
    update = Loop._update

    def interrupt(loop, parts):
        if loop.learner.state.step == 3:
            raise KeyboardInterrupt
        return update(loop, parts)

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "_update", interrupt)
        assert train("--steps", 5, "--precision", "bfloat16", changes=changes).status == 130
    assert train("--steps", 5, "--precision", "float32", changes=changes).status == 0
    assert record(tmp_path / "model")["precision"] == "bfloat16, then float32"


def test_training_stops_when_validation_does_not_improve(train, tmp_path):
    changes = {"validate_every = 150": "validate_every = 2\npatience = 3", "1e-2": "1e-12"}
    assert train(changes=changes).status == 0
    assert (record(tmp_path / "model")["ended_by"], record(tmp_path / "model")["steps"]) == ("patience", 8)


def test_the_time_budget_ends_a_run(train, tmp_path, monkeypatch):
    seconds = itertools.count(step=10)
    monkeypatch.setattr("robustbench.training.loop.monotonic", lambda: next(seconds))
    done = train("--minutes", 1)
    assert (record(tmp_path / "model")["steps"], record(tmp_path / "model")["minutes"]) == (6, 1)
    assert "Training model: 100%, step 6" in done.err


def test_a_finished_model_is_kept_unless_overwriting_is_asked_for(train, write, tmp_path):
    assert train("--steps", 2).status == 0
    assert "already trained" in train("--steps", 2).err
    assert (train("--steps", 3).status, record(tmp_path / "model")["steps"]) == (2, 2)
    assert (train("--steps", 3, "--overwrite").status, record(tmp_path / "model")["steps"]) == (0, 3)
    notes = write("notes/mine.txt", ["mine"])
    assert (train("--steps", 2, "--overwrite", out="notes").status, notes.exists()) == (2, True)


@pytest.mark.parametrize("embedder", ["char", "visual"])
def test_a_student_translates_after_only_imitating_its_teachers_encoder(train, toy, tmp_path, embedder):
    teacher = toy.model("bpe")
    changes = {'model = ""': f"model = '{teacher}'\nimitate_only = 0.999"}
    assert train("--steps", 200, embedder=embedder, changes=changes).status == 0
    student = load_model(tmp_path / "model")
    assert torch.equal(student.decoder.embedding.weight, load_model(teacher).decoder.embedding.weight)
    assert (
        sum(each.text == target for each, target in zip(student.translate(toy.sources), toy.targets, strict=True)) >= 35
    )
    assert "started from the weights of" in (tmp_path / "model/README.md").read_text()


def test_a_missing_teacher_is_trained_first(train, tmp_path):
    flags = ["--lang", "en-de", "--steps", 4]
    assert train(*flags, embedder="char", changes={'model = ""': 'model = "bpe"'}).status == 0
    assert (tmp_path / "models/en-de/bpe/target.model").read_bytes() == (tmp_path / "model/target.model").read_bytes()
    assert "`bpe`, which had had 4 steps" in (tmp_path / "model/README.md").read_text("utf-8")


@pytest.mark.parametrize("preset", ["iwslt", "base"])
def test_the_papers_presets_train_at_a_small_size(cli, toy, write, tmp_path, preset):
    lines = ["[source]", 'embedder = "visual"', "[transformer]", "width = 16", "feed_forward = 16"]
    recipe = write("tiny.toml", [*lines, "[training]", "batch_tokens = 100", "pass_tokens = 50"])
    assert cli("train", recipe, "--preset", preset, "--data", toy.data, "--steps", 2).status == 0
    done = cli("translate", "--system", "tiny", stdin="eins\n")
    assert (done.out.count("\n"), "beam 5" in done.err) == (1, True)


def test_the_card_holds_a_recipe_that_can_be_trained_again(toy):
    folder = toy.model("visual")
    card = (folder / "README.md").read_text()
    recipe = Recipe.parse(tomllib.loads(card.split("```toml")[1].split("```")[0]), "card")
    assert json.loads(recipe.model_dump_json()) == record(folder)["recipe"]
    assert "| numbers |" in card


def test_an_epoch_shows_each_pair_as_often_as_its_weight(toy):
    pairs = [TrainingPair(source, "one", number % 3) for number, source in enumerate(toy.sources)]
    seen = Counter()
    for batch, following in stream(TrainingData(pairs), load_model(toy.model("bpe")), 20, 0, Place()):
        seen.update(example.text for example in batch)
        if following.epoch:
            break
    assert seen == {pair.source: pair.weight for pair in pairs if pair.weight}


def test_orthogonalising_keeps_the_directions_and_evens_their_sizes():
    matrix = torch.randn(1, 8, 20, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    sizes = (left.mT @ orthogonalise(matrix) @ right.mT)[0]
    assert torch.allclose(sizes, torch.eye(8), atol=0.35)
    assert torch.allclose(sizes, sizes.diag().diag(), atol=1e-4)
