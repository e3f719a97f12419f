"""The real unbabel-comet, on a tiny untrained checkpoint that is built here. Its scores mean nothing."""

import csv
from importlib.util import find_spec

import pytest

import robustbench
from robustbench.corpora import catalogue
from robustbench.text.languages import parse_pair

needs_comet = pytest.mark.skipif(find_spec("comet") is None, reason="needs the extra 'comet'")
SAMPLE = catalogue.load("sample", parse_pair("de"))


def build(folder, kind):
    import pytorch_lightning
    import tokenizers
    import torch
    import transformers
    import yaml
    from comet import models

    pieces = tokenizers.SentencePieceUnigramTokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces.train_from_iterator(SAMPLE.sources + SAMPLE.references[0], 300, False, special, unk_token="<unk>")
    pieces.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    transformers.XLMRobertaTokenizerFast(tokenizer_object=pieces._tokenizer).save_pretrained(folder / "encoder")
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.XLMRobertaConfig(vocab_size=320, max_position_embeddings=514, **shape).save_pretrained(
        folder / "encoder"
    )
    torch.manual_seed(0)
    model = getattr(models, kind)(
        pretrained_model=str(folder / "encoder"), hidden_sizes=[8], load_pretrained_weights=False
    )
    (folder / "checkpoints").mkdir()
    (folder / "hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))
    state = {"state_dict": model.state_dict(), "hyper_parameters": dict(model.hparams)}
    torch.save(state | {"pytorch-lightning_version": pytorch_lightning.__version__}, folder / "checkpoints/model.ckpt")
    return folder


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return build(tmp_path_factory.mktemp("comet"), "RegressionMetric")


def shout(lines):
    return [line.upper() for line in lines]


@needs_comet
def test_scores_are_comets_own_on_the_clean_source_and_are_cached(checkpoint, monkeypatch):
    import comet

    arguments = {"p": 1, "limit": 6, "metric": f"comet:{checkpoint},label=comet", "device": "cpu"}
    result = robustbench.run(shout, "swap", **arguments)
    model = comet.load_from_checkpoint(checkpoint / "checkpoints/model.ckpt")
    outputs, noisy = (
        (result.path / folder / "swap.p1.0.seed0.txt").read_text().splitlines()
        for folder in ("outputs/shout", "sources")
    )

    def predict(sources):
        rows = zip(sources, outputs, SAMPLE.references[0], strict=False)
        samples = [dict(zip(("src", "mt", "ref"), row, strict=True)) for row in rows]
        return model.predict(samples, gpus=0, progress_bar=False).system_score

    row = result.table.iloc[1]
    assert row.score == pytest.approx(predict(SAMPLE.sources), abs=2e-6)
    assert row.score != pytest.approx(predict(noisy), abs=1e-4)
    assert result.table.retention.isna().all()

    monkeypatch.setattr(type(model), "forward", lambda *_, **__: pytest.fail("scored again"))
    assert robustbench.run(shout, "swap", **arguments).table.equals(result.table)


@needs_comet
def test_segments_that_comet_cuts_short_are_counted(checkpoint):
    def ramble(lines):
        return ["word " * (700 if line == SAMPLE.sources[0] else 3) for line in lines]

    result = robustbench.run(ramble, "none", limit=3, metric=f"comet:{checkpoint}/checkpoints/model.ckpt,label=c")
    with (result.path / "segments/ramble/clean.csv").open() as table:
        assert [row["c.truncated"] for row in csv.DictReader(table)] == ["1", "0", "0"]
    assert any("only the start of 1 of" in warning for warning in result.warnings)


@needs_comet
def test_comet_alone_asks_the_hub_for_wmt22_comet_da(checkpoint, monkeypatch):
    asked = []
    monkeypatch.setattr("comet.models.snapshot_download", lambda repo_id, **_: asked.append(repo_id) or str(checkpoint))
    robustbench.run(shout, "none", limit=2, metric="comet")
    assert asked == ["Unbabel/wmt22-comet-da"]


@needs_comet
def test_with_no_reference_only_a_reference_free_checkpoint_is_taken(checkpoint, write, tmp_path):
    import comet

    arguments = {"src": write("a.de", SAMPLE.sources[:4]), "lang": "de", "p": 1}
    with pytest.raises(robustbench.InputError, match="needs references"):
        robustbench.run(shout, "swap", metric=f"comet:{checkpoint}", **arguments)
    free = build(tmp_path / "free", "ReferencelessRegression")
    table = robustbench.run(shout, "swap", metric=f"comet:{free},label=qe", **arguments).table
    samples = [{"src": line, "mt": line.upper()} for line in SAMPLE.sources[:4]]
    own = comet.load_from_checkpoint(free / "checkpoints/model.ckpt").predict(samples, gpus=0, progress_bar=False)
    assert (table.metric[0], table.score[0]) == ("qe", pytest.approx(own.system_score, abs=2e-6))


@needs_comet
def test_a_checkpoint_that_cannot_be_loaded_stops_the_run_before_any_translating(write, tmp_path):
    broken = write("broken/checkpoints/model.ckpt", ["not a checkpoint"])
    with pytest.raises(robustbench.InputError, match="COMET"):
        robustbench.run(lambda _: pytest.fail("translated"), "swap", metric=f"comet:{broken}")
    assert not (tmp_path / "results").exists()
