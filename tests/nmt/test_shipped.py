"""The weights in the package."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import sacrebleu

from robustbench.corpora import catalogue
from robustbench.nmt.folder import load_model
from robustbench.store import folders
from robustbench.store.training_record import training_data
from robustbench.text.languages import parse_pair
from robustbench.training.recipe import load_recipe

NAMES = ["bpe", "char", "visual", "visual-robust"]
shipped = functools.cache(load_model)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("language", ["ar", "cs", "de", "fr", "ja", "ko", "ru", "zh"])
def test_a_model_translates_the_sample_of_each_language(language, name):
    """Fluent English that ignores the source would score as well against the references of other lines."""
    sample = catalogue.load("sample", parse_pair(language))
    outputs = [each.text for each in shipped(folders.models(f"{language}-en")[name]).translate(sample.sources[:40], 1)]
    references = list(sample.references[0][:40])
    matched = sacrebleu.corpus_chrf(outputs, [references]).score
    mismatched = sacrebleu.corpus_chrf(outputs, [references[::-1]]).score
    assert matched > 1.5 * mismatched


@pytest.mark.parametrize("name", NAMES[1:])
def test_the_models_are_trained_on_equal_terms(name):
    bpe, other = (
        json.loads((folders.SHIPPED_MODELS / "mul-en" / each / "training.json").read_bytes()) for each in ("bpe", name)
    )
    assert other["data"] == bpe["data"]
    assert other["steps"] == bpe["steps"]
    assert other["target_pieces"] == pytest.approx(bpe["target_pieces"], rel=0.01)
    for table in ("transformer", "target", "data", "optimizer", "training"):
        assert other["recipe"][table] == bpe["recipe"][table]
    assert not other["recipe"]["training"]["start_from"]
    assert not other["recipe"]["teacher"]["model"]
    assert bool(other["recipe"]["noise"]["spec"]) == (name == "visual-robust")


@pytest.mark.parametrize("name", NAMES)
def test_the_recipe_beside_a_model_is_the_one_that_trained_it(name):
    folder = folders.SHIPPED_MODELS / "mul-en" / name
    recipe = load_recipe(str(folder / "recipe.toml"))
    assert json.loads(recipe.model_dump_json()) == json.loads((folder / "training.json").read_bytes())["recipe"]


@pytest.mark.parametrize("name", NAMES)
def test_a_model_names_the_test_sets_that_are_in_its_training_text(name):
    names = set(training_data(folders.SHIPPED_MODELS / "mul-en" / name))
    assert {"de-en/iwslt:tst2015", "fr-en/iwslt:tst2012", "de-en/wmt19"} <= names
    assert not {"de-en/iwslt:tst2016", "fr-en/iwslt:tst2013", "de-en/wmt20"} & names


ANOTHER_MACHINE = {
    "OMP_NUM_THREADS": "3",
    "CT2_FORCE_CPU_ISA": "GENERIC",
    "ONEDNN_MAX_CPU_ISA": "SSE41",
    "MKL_ENABLE_INSTRUCTIONS": "SSE4_2",
    "ATEN_CPU_CAPABILITY": "default",
}


def test_other_conditions_threads_and_instructions_leave_the_default_translations_alone(cli):
    run = ["run", "--system", "bpe,char,visual", "--limit", "70", "--check", "none", "--metric", "bleu"]
    assert cli(*run, "--noise", "none", "--out", "here").status == 0
    subprocess.run(
        [sys.executable, "-m", "robustbench", *run, "--noise", "swap", "--p", "0.5", "--out", "there"],
        env=os.environ | ANOTHER_MACHINE | {"ROBUSTBENCH_CACHE": "another-cache"},
        check=True,
    )
    here, there = (
        [line for path in sorted(Path(out).glob("outputs/*/clean.txt")) for line in path.read_bytes().splitlines()]
        for out in ("here", "there")
    )
    assert len(here) == 210
    assert sum(one == other for one, other in zip(here, there, strict=True)) >= 0.995 * len(here)


def test_all_the_weights_take_less_than_45_megabytes():
    assert sum(path.stat().st_size for path in folders.SHIPPED_MODELS.rglob("*") if path.is_file()) < 45e6
