"""The real unbabel-comet, on a tiny untrained checkpoint that is built here. Its scores mean nothing."""

import argparse
import csv
import fractions
from importlib.util import find_spec

import pytest

import robustbench
from robustbench.corpora import catalogue
from robustbench.metrics.base import TestSet
from robustbench.text.languages import parse_pair

needs_comet = pytest.mark.skipif(find_spec("comet") is None, reason="needs the extra 'comet'")
pytestmark = pytest.mark.usefixtures("no_report")
SAMPLE = catalogue.load("sample", parse_pair("de"))


def build(folder, kind, extra=None, **options):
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
        pretrained_model=str(folder / "encoder"), hidden_sizes=[8], load_pretrained_weights=False, **options
    )
    (folder / "checkpoints").mkdir()
    (folder / "hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))
    state = {"state_dict": model.state_dict(), "hyper_parameters": dict(model.hparams), "extra": extra}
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
    assert table.metric[0] == "qe"
    assert table.score[0] == pytest.approx(own.system_score, abs=2e-6)


@needs_comet
def test_a_checkpoint_that_cannot_be_loaded_stops_the_run_before_any_translating(write, tmp_path):
    broken = write("broken/checkpoints/model.ckpt", ["not a checkpoint"])
    with pytest.raises(robustbench.InputError, match="COMET"):
        robustbench.run(lambda _: pytest.fail("translated"), "swap", metric=f"comet:{broken}")
    assert not (tmp_path / "results").exists()


def open_comet(folder, sources, references, precision="auto"):
    from robustbench.metrics.comet import Comet

    return Comet(TestSet(parse_pair("de"), sources, references, "cpu", precision), str(folder))


@needs_comet
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("UnifiedMetric", {"input_segments": ["mt", "src"]}),
        ("XCOMETMetric", {"encoder_model": "XLM-RoBERTa"}),
    ],
)
def test_a_model_that_joins_its_inputs_scores_under_slurm_and_counts_cut_inputs(tmp_path, monkeypatch, kind, options):
    import comet

    folder = build(tmp_path / "joined", kind, word_layer=1, **options)
    model = comet.load_from_checkpoint(folder / "checkpoints/model.ckpt")
    assert len(model.encoder.tokenizer("the " * 10)["input_ids"]) <= 13  # so a word here is one token
    sources, references = [SAMPLE.sources[0], "the " * 76], [SAMPLE.references[0][0], "the"]
    outputs = [SAMPLE.references[0][1], "the " * 450]
    rows = zip(sources, outputs, references, strict=True)
    samples = [dict(zip(("src", "mt", "ref"), map(str.strip, row), strict=True)) for row in rows]
    expected = model.predict(samples, gpus=0, progress_bar=False).scores
    monkeypatch.setenv("SLURM_NTASKS", "4")
    found = open_comet(folder, sources, [references]).statistics(list(enumerate(outputs)))
    assert [row[0] for row in found] == pytest.approx(expected, abs=2e-6)
    assert [row[2] for row in found] == [0, 1]


@needs_comet
def test_under_bfloat16_the_scores_keep_the_resolution_of_float32(checkpoint):
    import torch

    metric = open_comet(checkpoint, SAMPLE.sources, SAMPLE.references, "bfloat16")
    scores = torch.tensor([row[0] for row in metric.statistics(list(enumerate(SAMPLE.sources[:5])))])
    assert (scores != scores.bfloat16().float()).all()


@needs_comet
def test_comet_leaves_out_a_blank_reference(checkpoint):
    one, two = (open_comet(checkpoint, ["Ja"], references) for references in ([["Yes"]], [["Yes"], [""]]))
    assert two.statistics([(0, "Yep")]) == one.statistics([(0, "Yep")])


@needs_comet
def test_a_checkpoint_may_hold_settings_but_no_other_class(tmp_path):
    assert open_comet(
        build(tmp_path / "a", "RegressionMetric", argparse.Namespace(rate=1)), ["Ja"], [["Yes"]]
    ).signature
    with pytest.raises(robustbench.InputError, match=r"fractions\.Fraction.*not known to be safe"):
        open_comet(build(tmp_path / "b", "RegressionMetric", fractions.Fraction(1, 2)), ["Ja"], [["Yes"]])


@needs_comet
def test_a_gated_model_names_the_licence_and_the_login(monkeypatch):
    from huggingface_hub.errors import GatedRepoError

    def refuse(**_):
        raise GatedRepoError.__new__(GatedRepoError)  # its arguments differ between versions of the library

    monkeypatch.setattr("comet.models.snapshot_download", refuse)
    with pytest.raises(robustbench.InputError, match=r"Accept its licence.*hf auth login"):
        open_comet("Unbabel/wmt22-cometkiwi-da", ["Ja"], [])
