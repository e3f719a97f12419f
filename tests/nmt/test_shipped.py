"""The weights in the package."""

import json

import pytest
import sacrebleu

from robustbench.corpora import catalogue
from robustbench.formats import folders
from robustbench.nmt.folder import load_model
from robustbench.text.languages import parse_pair

NAMES = ["bpe", "char", "visual", "visual-robust"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("language", ["ar", "cs", "de", "fr", "ja", "ko", "ru", "zh"])
def test_a_model_translates_the_sample_of_each_language(language, name):
    """Fluent English that ignores the source would score as well against the references of other lines."""
    sample = catalogue.load("sample", parse_pair(language))
    model = load_model(folders.models(f"{language}-en")[name])
    outputs = [each.text for each in model.translate(sample.sources[:40], 1)]
    references = list(sample.references[0][:40])
    matched = sacrebleu.corpus_chrf(outputs, [references]).score
    mismatched = sacrebleu.corpus_chrf(outputs, [references[::-1]]).score
    assert matched > 1.5 * mismatched


@pytest.mark.parametrize("name", NAMES[1:])
def test_the_many_to_english_models_are_trained_on_equal_terms(name):
    bpe, other = (
        json.loads((folders.SHIPPED_MODELS / "mul-en" / each / "training.json").read_bytes()) for each in ("bpe", name)
    )
    assert other["data"] == bpe["data"]
    assert other["steps"] == bpe["steps"]
    assert other["recipe"]["transformer"] == bpe["recipe"]["transformer"]
    assert other["recipe"]["data"] == bpe["recipe"]["data"]
    assert not other["recipe"]["teacher"]["model"]
    assert bool(other["recipe"]["noise"]["spec"]) == (name == "visual-robust")


def test_all_the_weights_take_less_than_45_megabytes():
    assert sum(path.stat().st_size for path in folders.SHIPPED_MODELS.rglob("*") if path.is_file()) < 45e6
