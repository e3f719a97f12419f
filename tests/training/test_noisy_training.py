import itertools
import json
from collections import Counter

import pytest
import torch

from robustbench.errors import InputError
from robustbench.nmt.folder import load_model
from robustbench.nmt.model import Model
from robustbench.noisers.apply import Noise
from robustbench.noisers.edits import Edit, Noised
from robustbench.suites.representations import edit_kind
from robustbench.text.languages import Language
from robustbench.training.batches import EncodedPair, StreamPosition, TrainingData, TrainingPair, stream
from robustbench.training.losses import _clean_offsets
from robustbench.training.recipe import Training, TrainingNoise, load_recipe

GERMAN = Language("de")


def examples_of(batch):
    rows = zip(batch.texts, batch.noised, batch.units, batch.mask, batch.pieces, strict=True)
    return [EncodedPair(text, noised, units[mask], pieces) for text, noised, units, mask, pieces in rows]


def epochs(toy, spec, p, count, start=0):
    noise, settings = TrainingNoise(spec=spec, p=p), Training(batch_tokens=10_000, pass_tokens=10_000)
    noises = noise.noises([GERMAN])[GERMAN]
    pairs = [TrainingPair(source, target, 1, noises) for source, target in zip(toy.sources, toy.targets, strict=True)]
    batches = stream(TrainingData(pairs, noise.levels), load_model(toy.model("bpe")), settings, StreamPosition(start))
    return [sorted(examples_of(batch), key=lambda each: each.text) for batch, _ in itertools.islice(batches, count)]


def test_noise_is_drawn_afresh_every_epoch_on_the_source_only(toy):
    model = load_model(toy.model("bpe"))
    first, second = epochs(toy, "mix", 1, 2)
    assert sum(one.noised.text != other.noised.text for one, other in zip(first, second, strict=True)) >= 49
    assert {model.target_vocabulary.decode(example.pieces.tolist()) for example in second} == set(toy.targets)
    assert all(each.units.tolist() == model.embedder.encode(each.noised.text).units.tolist() for each in second)
    (resumed,) = epochs(toy, "mix", 1, 1, start=1)
    assert [example.noised for example in resumed] == [example.noised for example in second]


@pytest.mark.parametrize(
    ("spec", "p", "kinds"),
    [
        ("mix", 0.4, "delete insert substitute swap"),
        ("mix,without=insert", 0.3, "delete substitute swap"),
        ("delete", 0.1, "delete"),
    ],
)
def test_each_kind_of_training_noise_meets_a_tenth_of_the_tokens(toy, spec, p, kinds):
    examples = [example for epoch in epochs(toy, spec, p, 30) for example in epoch]
    counts = Counter(edit_kind(each.text, edit) for each in examples for edit in each.noised.edits)
    tokens = sum(each.noised.tokens for each in examples)
    assert {kind: count / tokens for kind, count in counts.items()} == pytest.approx(
        dict.fromkeys(kinds.split(), 0.1), abs=0.015
    )


def test_each_line_draws_one_of_the_noises_and_one_of_the_levels(toy):
    examples = [example for epoch in epochs(toy, "delete,insert", [0, 1], 20) for example in epoch]
    kinds = Counter(tuple({edit_kind(each.text, edit) for edit in each.noised.edits}) for each in examples)
    shares = {kind: count / len(examples) for kind, count in kinds.items()}
    assert shares == pytest.approx({(): 0.5, ("delete",): 0.25, ("insert",): 0.25}, abs=0.05)


def test_a_language_gets_only_the_training_noises_that_suit_it():
    chinese = Language("zh")
    found = TrainingNoise(spec="swap,delete").noises([GERMAN, chinese])
    assert [[noise.spec for noise in noises] for noises in found.values()] == [["swap", "delete"], ["delete"]]
    with pytest.raises(InputError, match="No training noise in 'swap' suits zh"):
        TrainingNoise(spec="swap").noises([GERMAN, chinese])
    with pytest.raises(InputError, match="harakat cannot be used"):
        TrainingNoise(spec="delete,harakat").noises([GERMAN, chinese])


def test_a_training_noise_whose_lexicon_is_missing_for_one_language_is_refused(write):
    write("data/natural-noise/de.natural", ["eins einz"])
    with pytest.raises(InputError, match="data get natural --lang fr"):
        TrainingNoise(spec="mix,natural").noises([GERMAN, Language("fr")])


def test_a_teacher_is_aligned_with_the_clean_text_under_noise(toy):
    noised = Noised("ein xzwei", (Edit(3, 4, ""), Edit(5, 5, "x")), 2)
    offsets = _clean_offsets(load_model(toy.model("char")), "eins zwei", noised)[:, 0].astype(int)
    assert "".join("eins zwei$"[offset] for offset in offsets) == "ein zzwei$"


def test_further_training_on_noise_makes_a_model_robust_and_validates_on_clean_text(cli, toy, tmp_path, monkeypatch):
    base, validated, translate = toy.model("char"), [], Model.translate
    recipe = toy.recipe("char", tmp_path / "robust.toml")
    further = f"model = '{base}'\nimitate_only = 0\nweight = 0\n[noise]\nspec = 'l33t'\np = 0.5"
    recipe.write_text(recipe.read_text().replace('model = ""', further))
    with monkeypatch.context() as patch:
        patch.setattr(
            Model, "translate", lambda model, texts, beam: validated.extend(texts) or translate(model, texts, beam)
        )
        assert cli("train", recipe, "--data", toy.data, "--steps", 120).status == 0
    assert validated
    assert not any(character.isdigit() for character in "".join(validated))
    noisy = [Noise.parse("l33t", GERMAN).apply(line, [1], 0)[0].text for line in toy.sources]
    folder = tmp_path / "models/de-en/robust"
    before, after = (
        sum(each.text == target for each, target in zip(load_model(path).translate(noisy), toy.targets, strict=True))
        for path in (base, folder)
    )
    assert after >= 30 > 10 >= before
    assert "noise `l33t` at p = 0.5" in (folder / "README.md").read_text()


def test_a_teacher_with_the_same_embedder_is_continued_whole(cli, toy, tmp_path):
    base, recipe = toy.model("visual"), toy.recipe("visual", tmp_path / "again.toml")
    recipe.write_text(recipe.read_text().replace('model = ""', f"model = '{base}'").replace("1e-2", "1e-9"))
    assert cli("train", recipe, "--data", toy.data, "--steps", 1, "--out", "again").status == 0
    weights = [load_model(folder).embedder.projection.weight for folder in (base, tmp_path / "again")]
    assert torch.allclose(*weights, atol=1e-6)


@pytest.mark.parametrize("preset", ["small", "multilingual"])
def test_visual_robust_differs_from_visual_only_in_its_noise(preset):
    robust, plain = (load_recipe(name, {"preset": preset}) for name in ("visual-robust", "visual"))
    assert not plain.noise.spec
    assert "mix" in robust.noise.spec
    assert "natural" not in robust.noise.spec
    assert robust.model_dump(exclude={"noise"}) == plain.model_dump(exclude={"noise"})


def test_bpe_dropout_and_a_joint_unigram_vocabulary_train(cli, toy, tmp_path):
    recipe = toy.recipe("bpe", tmp_path / "dropout.toml")
    recipe.write_text(recipe.read_text().replace("[target]", "dropout = 0.1\n[target]"))
    assert cli("train", recipe, "--data", toy.data, "--out", "dropout").status == 0
    assert json.loads((tmp_path / "dropout/training.json").read_bytes())["validations"][-1]["mean"] > 85
    recipe = toy.recipe("unigram", tmp_path / "joint.toml")
    recipe.write_text(recipe.read_text().replace("[target]", "[target]\nalgorithm = 'unigram'\njoint = true"))
    assert cli("train", recipe, "--data", toy.data, "--steps", 1, "--out", "joint").status == 0
    assert (tmp_path / "joint/source.model").read_bytes() == (tmp_path / "joint/target.model").read_bytes()
