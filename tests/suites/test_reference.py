"""The suite results/reference.toml, and tools/claims.py, which reads its directory."""

import re
import runpy
from pathlib import Path

import pytest

from robustbench.corpora import catalogue
from robustbench.errors import InputError
from robustbench.suites.planning import SuiteRequest, plan_suite
from robustbench.suites.running import run_suite
from robustbench.sweep.request import Request
from robustbench.text.languages import parse_pair

ROOT = Path(__file__).parents[2]
REFERENCE = str(ROOT / "results/reference.toml")
LINES = [" ".join(re.findall(r"\w+", line)) for line in catalogue.load("sample", parse_pair("de")).sources[:30]]
WORDS = sorted({word for line in LINES for word in line.split()})
BY_LETTERS = {"".join(sorted(word)): word for word in WORDS}
sections = runpy.run_path(str(ROOT / "tools/claims.py"))["sections"]


def word_by_word(correct):
    """A system for the task of writing a line in capitals. It first corrects each word."""
    return lambda lines: [" ".join(map(correct, line.split())).upper() for line in lines]


def reorder(word):
    return BY_LETTERS.get("".join(sorted(word)), word)


def undo_long_misspellings(word):
    """The test's lexicon misspells a word by adding q. This mends only the longer words."""
    return word.removesuffix("q") if len(word) > 5 else word


SYSTEMS = [
    ("bpe", word_by_word(str)),
    ("char", word_by_word(str)),
    ("visual", word_by_word(reorder)),
    ("visual-robust", word_by_word(undo_long_misspellings)),
]


def run_reference(write, systems=SYSTEMS, langs="de,ru"):
    """The set for `ru` has reversed references, so every system is too weak. Its Latin text makes `unicode` inert."""
    for code, references in (("de", LINES), ("ru", [line[::-1] for line in LINES])):
        stem = f"data/multitarget-ted/en-{code}/raw/ted_test1_en-{code}.raw"
        write(f"{stem}.{code}", LINES)
        write(f"{stem}.en", map(str.upper, references))
    write("data/natural-noise/de.natural", [f"{word} {word}q" for word in WORDS[::2]])
    flags = Request(systems=systems, lang=langs, metrics=["bleu"], checks=["none"])
    plan = plan_suite(SuiteRequest(REFERENCE, flags, parts=["mttt"]))
    run_suite(plan, lambda run: None)
    return plan.run_set


def test_each_claim_gets_the_outcome_that_the_systems_were_built_to_have(write):
    directory = run_reference(write)
    page = "\n\n".join(sections(directory))
    assert "| Salesky et al. 2021 | de-en | ru-en |" in page
    assert "| Under `swap`, `visual` scores higher than `bpe` | **yes** | too weak |" in page
    assert "| Under `unicode`, `visual` keeps 75% of its score | **no** | – |" in page
    assert "| Under `l33t` at p = 0.25, `visual` scores higher than `bpe` | not shown | – |" in page
    assert "| Under `unicode`, `visual` scores higher than `char` | both fail | – |" in page
    assert "| Training on synthetic noise helps under `natural` at p = 1 | **yes** | – |" in page
    assert "**These were not run:** mttt ar-en, mttt cs-en, mttt fr-en" in page
    assert not any(line in page or line.upper() in page for line in LINES)

    seen, unseen = (page.partition(title)[2].partition("\n\n")[0] for title in ("saw in training |", "it never saw |"))
    assert re.findall(r"\| `(\w+)` \|", seen) == ["swap", "delete", "insert", "substitute"]
    assert re.findall(r"\| `(\w+)` \|", unseen) == ["cambridge", "l33t", "unicode", "natural"]
    assert "| `swap` | 100% → 0% ↓ | too weak |" in seen
    scores = directory.read_scores().query("lang == 'de-en'").set_index(["system", "noise", "p"]).score
    without, with_noise = scores["visual", "natural", 1], scores["visual-robust", "natural", 1]
    recovered = (with_noise - without) / (scores["visual", "clean", 0] - without)
    assert 0.2 < recovered < 0.9
    assert f"p = 1: share of the loss recovered | {recovered:.0%} [" in unseen


def test_a_run_without_the_four_models_is_refused(write):
    directory = run_reference(write, SYSTEMS[:1], "ru")
    with pytest.raises(InputError, match="the systems bpe, char, visual, visual-robust"):
        list(sections(directory))


def test_every_noiser_of_the_reference_suite_suits_its_language(real_data):
    plan = plan_suite(SuiteRequest(REFERENCE, Request(systems=SYSTEMS)))
    assert len({each.experiment.pair for each in plan.runs}) == 8
    assert plan.missing == ""
