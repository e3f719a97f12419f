import pytest

from robustbench.errors import InputError
from robustbench.training.optimizers import learning_rate
from robustbench.training.recipe import built_in_recipes, load_recipe


def setting(recipe, path):
    table, key = path.split(".")
    return recipe.model_dump()[table][key]


@pytest.mark.parametrize(
    ("preset", "embedder", "path", "value"),
    [
        ("iwslt", "bpe", "transformer.encoder_layers", 6),
        ("iwslt", "bpe", "transformer.decoder_layers", 6),
        ("iwslt", "bpe", "transformer.heads", 4),
        ("iwslt", "bpe", "transformer.norm", "pre"),
        ("iwslt", "bpe", "transformer.attention_dropout", 0.3),
        ("iwslt", "bpe", "transformer.activation_dropout", 0.3),
        ("iwslt", "bpe", "source.vocabulary", 5000),
        ("iwslt", "bpe", "target.vocabulary", 10000),
        ("iwslt", "bpe", "training.label_smoothing", 0.2),
        ("iwslt", "bpe", "training.batch_tokens", 16000),
        ("iwslt", "bpe", "training.best_by", "loss"),
        ("iwslt", "visual", "training.batch_tokens", 20000),
        ("iwslt", "visual", "training.batch_counts", "source"),
        ("iwslt", "visual", "source.blocks", 1),
        ("iwslt", "visual", "source.stride", 10),
        ("iwslt", "visual", "source.kernel", (3, 3)),
        ("iwslt", "visual", "source.font_size", 17),
        ("iwslt", "visual", "source.scale", "sqrt_width"),
        ("iwslt", "visual", "teacher.model", ""),
        ("base", "char", "transformer.width", 512),
        ("base", "char", "transformer.feed_forward", 2048),
        ("base", "char", "transformer.heads", 8),
        ("base", "char", "transformer.dropout", 0.1),
        ("base", "char", "optimizer.learning_rate", 4e-4),
        ("base", "char", "training.batch_tokens", 40000),
        ("base", "char", "training.patience", 10),
        ("base", "char", "source.context", 0),
    ],
)
def test_the_papers_presets_have_the_authors_settings(preset, embedder, path, value):
    assert setting(load_recipe(embedder, {"preset": preset}), path) == value


@pytest.mark.parametrize("preset", ["iwslt", "base", "multilingual"])
def test_text_and_visual_models_share_their_transformer(preset):
    text, visual = (load_recipe(name, {"preset": preset}) for name in ("bpe", "visual"))
    assert visual.transformer == text.transformer


@pytest.mark.parametrize("embedder", ["char", "visual"])
def test_the_multilingual_models_differ_only_in_their_source(embedder):
    text, other = (load_recipe(name, {"preset": "multilingual"}) for name in ("bpe", embedder))
    assert other.model_dump(exclude={"source"}) == text.model_dump(exclude={"source"})


def test_flags_beat_the_file_which_beats_the_preset(tmp_path):
    text = 'preset = "iwslt"\r\n[source]\r\nembedder = "visual"\r\nwindow = 30\r\n[training]\r\nseed = 1\r\nsteps = 5'
    (tmp_path / "r.toml").write_bytes(text.encode("utf-8-sig"))
    recipe = load_recipe("r.toml", {"training": {"steps": 9}})
    assert recipe.source["window"] == 30
    assert recipe.source["stride"] == 10
    assert recipe.training.seed == 1
    assert recipe.training.steps == 9


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["[training]", "minuts = 3"], r"training\.minuts: no such setting.*minutes"),
        (["[training]", "minutes = -1"], r"training\.minutes"),
        (["[training]", "steps = 0"], "need training.minutes or training.steps"),
        (["[transformer]", "heads = 5"], "multiple of heads"),
        (["stride = 40"], "stride must not exceed window"),
        (["windwo = 4"], "no such setting.*window"),
        (["[training"], "not valid TOML.*line 3"),
    ],
)
def test_a_wrong_recipe_names_its_fault(write, lines, message):
    with pytest.raises(InputError, match=message):
        load_recipe(str(write("r.toml", ["[source]", 'embedder = "visual"', *lines])))


def test_the_schedules_warm_up_and_decay():
    papers, small = (load_recipe("bpe", {"preset": preset}).optimizer for preset in ("iwslt", "small"))
    assert [learning_rate(papers, step, 0) for step in (2000, 4000, 16000)] == pytest.approx([2.5e-4, 5e-4, 2.5e-4])
    shares = [learning_rate(small, 1000, spent) / small.learning_rate for spent in (0.1, 0.6, 1)]
    assert shares == pytest.approx([1, 0.5, 0])


@pytest.mark.parametrize("preset", ["small", "multilingual"])
def test_a_preset_for_a_cpu_trains_every_embedder_on_equal_terms(preset):
    recipes = [load_recipe(name, {"preset": preset}) for name in built_in_recipes()]
    terms = [recipe.model_dump(exclude={"source", "noise", "teacher"}) for recipe in recipes]
    assert terms == [terms[0]] * len(terms)
    assert recipes[0].training.steps > 0 == recipes[0].training.minutes == recipes[0].training.patience
    assert not any(recipe.teacher.model for recipe in recipes)
