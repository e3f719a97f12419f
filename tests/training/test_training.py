import itertools
import json
import tomllib
from collections import Counter

import pytest
import torch

from robustbench.corpora.corpus import Corpus
from robustbench.nmt.folder import load_model
from robustbench.text.languages import Language
from robustbench.training.batches import StreamPosition, TrainingData, TrainingPair, stream
from robustbench.training.loop import Loop
from robustbench.training.optimizers import orthogonalise
from robustbench.training.recipe import Recipe, Training
from robustbench.training.validation import Validator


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
    update = Loop.update

    def interrupt(loop, parts):
        if loop.checkpoint.state.step == 27:
            raise KeyboardInterrupt
        return update(loop, parts)

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "update", interrupt)
        assert train("--steps", 50, changes=changes).status == 130
    assert not (tmp_path / "model").exists()
    assert "another recipe" in train("--steps", 50, "--seed", 1, changes=changes).err
    assert "Resuming at step 20" in train("--steps", 50, changes=changes).err
    assert (tmp_path / "model/model.safetensors").read_bytes() == (tmp_path / "whole/model.safetensors").read_bytes()
    assert not (tmp_path / "model.checkpoint").exists()


def test_the_record_names_each_precision_of_a_resumed_run(train, tmp_path, monkeypatch):
    changes = {"validate_every = 150": "validate_every = 2"}
    update = Loop.update

    def interrupt(loop, parts):
        if loop.checkpoint.state.step == 3:
            raise KeyboardInterrupt
        return update(loop, parts)

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "update", interrupt)
        assert train("--steps", 5, "--precision", "bfloat16", changes=changes).status == 130
    assert train("--steps", 5, "--precision", "float32", changes=changes).status == 0
    assert record(tmp_path / "model")["precision"] == "bfloat16, then float32"


def test_training_stops_when_validation_does_not_improve(train, tmp_path):
    changes = {"validate_every = 150": "validate_every = 2\npatience = 3", "1e-2": "1e-12"}
    assert train(changes=changes).status == 0
    assert record(tmp_path / "model")["ended_by"] == "patience"
    assert record(tmp_path / "model")["steps"] == 8


def test_the_time_budget_ends_a_run(train, tmp_path, monkeypatch):
    seconds = itertools.count(step=10)
    monkeypatch.setattr("robustbench.training.loop.monotonic", lambda: next(seconds))
    monkeypatch.setattr("robustbench.cli.terminal.SECONDS_BETWEEN_LINES", 0)
    done = train("--minutes", 1)
    assert record(tmp_path / "model")["steps"] == 6
    assert record(tmp_path / "model")["minutes"] == 1
    assert "Training model: 100%, step 6" in done.err


def test_a_finished_model_is_kept_unless_overwriting_is_asked_for(train, write, tmp_path):
    assert train("--steps", 2).status == 0
    assert "already trained" in train("--steps", 2).err
    assert train("--steps", 3).status == 2
    assert record(tmp_path / "model")["steps"] == 2
    assert train("--steps", 3, "--overwrite").status == 0
    assert record(tmp_path / "model")["steps"] == 3
    notes = write("notes/mine.txt", ["mine"])
    assert train("--steps", 2, "--overwrite", out="notes").status == 2
    assert notes.exists()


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


def test_a_missing_teacher_is_trained_first_and_a_useless_one_gets_a_warning(train, tmp_path):
    done = train("--lang", "en-de", "--steps", 4, embedder="char", changes={'model = ""': 'model = "bpe"'})
    assert done.status == 0
    assert "little to learn from it" in " ".join(done.err.split())
    assert (tmp_path / "models/en-de/bpe/target.model").read_bytes() == (tmp_path / "model/target.model").read_bytes()
    assert "`bpe`, which had had 4 steps" in (tmp_path / "model/README.md").read_text("utf-8")


@pytest.mark.parametrize("preset", ["iwslt", "base"])
def test_the_papers_presets_train_at_a_small_size(cli, toy, write, tmp_path, preset):
    lines = ["[source]", 'embedder = "visual"', "[transformer]", "width = 16", "feed_forward = 16"]
    recipe = write("tiny.toml", [*lines, "[training]", "batch_tokens = 100", "pass_tokens = 50"])
    assert cli("train", recipe, "--preset", preset, "--data", toy.data, "--steps", 2).status == 0
    done = cli("translate", "--system", "tiny", stdin="eins\n")
    assert done.out.count("\n") == 1
    assert "beam 5" in done.err


def test_the_card_holds_a_recipe_that_can_be_trained_again(toy):
    folder = toy.model("visual")
    card = (folder / "README.md").read_text()
    recipe = Recipe.parse(tomllib.loads(card.split("```toml")[1].split("```")[0]), "card")
    assert json.loads(recipe.model_dump_json()) == record(folder)["recipe"]
    assert "| numbers |" in card


def test_an_epoch_shows_each_pair_as_often_as_its_weight(toy):
    pairs = [TrainingPair(source, "one", number % 3) for number, source in enumerate(toy.sources)]
    seen = Counter()
    for batch, following in stream(
        TrainingData(pairs), load_model(toy.model("bpe")), Training(batch_tokens=20, pass_tokens=20), StreamPosition()
    ):
        seen.update(batch.texts)
        if following.epoch:
            break
    assert seen == {pair.source: pair.weight for pair in pairs if pair.weight}


def test_a_later_stage_continues_a_finished_model(train, toy, tmp_path):
    changes = {"[training]": f"[training]\nstart_from = '{toy.model('bpe')}'", "1e-2": "1e-4"}
    assert train("--steps", 2, changes=changes).status == 0
    assert record(tmp_path / "model")["validations"][-1]["mean"] > 85
    assert "which had had 300 steps" in (tmp_path / "model/README.md").read_text()
    other = train("--steps", 2, embedder="char", out="other", changes=changes)
    assert other.status == 2
    assert "another Transformer or source embedder" in " ".join(other.err.split())


def test_the_card_of_a_later_stage_still_names_the_teacher_of_the_first(train, toy, tmp_path):
    teacher = toy.model("bpe")
    assert train("--steps", 3, out="first", changes={'model = ""': f"model = '{teacher}'"}).status == 0
    for earlier, later in [("first", "second"), ("second", "third")]:
        changes = {"[training]": f"[training]\nstart_from = '{tmp_path / earlier}'"}
        assert train("--steps", 1, out=later, changes=changes).status == 0

    card = (tmp_path / "third/README.md").read_text()

    assert f"An earlier stage continued `{tmp_path / 'first'}`, which had had 3 steps" in card
    assert f"An earlier stage learnt from the teacher `{teacher}`, which had had 300 steps" in card


def test_the_weights_with_the_lowest_validation_loss_can_be_kept(train, tmp_path, monkeypatch):
    results = iter([{"loss": 2.0, "mean": 1.0}, {"loss": 1.0, "mean": 2.0}, {"loss": 3.0, "mean": 9.0}])
    weights = []

    def validate(validator, model):
        weights.append(model.decoder.embedding.weight.detach().clone())
        return {"bleu": {"held-out": 0.0}, **next(results)}

    monkeypatch.setattr(Validator, "__call__", validate)
    assert train("--steps", 3, changes={"validate_every = 150": "validate_every = 1\nbest_by = 'loss'"}).status == 0
    assert torch.equal(load_model(tmp_path / "model").decoder.embedding.weight, weights[1])
    assert "step 2, which had the best validation loss" in (tmp_path / "model/README.md").read_text()


def test_the_validation_loss_is_low_for_the_right_targets_and_high_for_others(toy):
    settings, model = Training(batch_tokens=99, pass_tokens=99, best_by="loss"), load_model(toy.model("bpe"))

    def loss(targets):
        return Validator([Corpus("toy", toy.sources, (targets,))], Language("en"), settings)(model)["loss"]

    assert loss(toy.targets) < 0.1
    assert loss(toy.targets[::-1]) > 2


def test_a_batch_can_be_counted_in_source_positions(toy):
    data = TrainingData([TrainingPair(*sides) for sides in zip(toy.sources, toy.targets, strict=True)])

    def largest_source(counts):
        settings = Training(batch_tokens=100, pass_tokens=100, batch_counts=counts)
        batches = itertools.islice(stream(data, load_model(toy.model("char")), settings, StreamPosition()), 20)
        return max(batch.mask.sum() for batch, _ in batches)

    assert 80 < largest_source("source") <= 100
    assert largest_source("target") > 200


@pytest.mark.parametrize("embedder", ["bpe", "char", "visual"])
def test_every_embedder_gets_full_batches_whatever_its_padding(toy, embedder):
    pairs = [
        TrainingPair(" ".join([source] * 3), target, 20)
        for source, target in zip(toy.sources, toy.targets, strict=True)
    ]
    pairs += [TrainingPair(pair.source, "one", 20) for pair in pairs]
    batches = stream(
        TrainingData(pairs),
        load_model(toy.model(embedder)),
        Training(batch_tokens=400, pass_tokens=400),
        StreamPosition(),
    )
    sizes = sorted(batch.tokens for batch, _ in itertools.islice(batches, 12))
    assert 370 < sizes[1] <= sizes[-1] <= 400  # the last batch of an epoch takes what is left


def test_a_run_that_diverges_stops_and_saves_nothing(train, tmp_path):
    done = train("--steps", 30, changes={"1e-2": "1e30"})
    assert done.status == 1
    assert "Training diverged" in done.err
    assert not list(tmp_path.glob("model*"))


def test_orthogonalising_keeps_the_directions_and_evens_their_sizes():
    matrix = torch.randn(1, 8, 20, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    sizes = (left.mT @ orthogonalise(matrix) @ right.mT)[0]
    assert torch.allclose(sizes, torch.eye(8), atol=0.35)
    assert torch.allclose(sizes, sizes.diag().diag(), atol=1e-4)
