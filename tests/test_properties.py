"""Seeded, so that a run of the tests is repeatable."""

import itertools
from contextlib import suppress

import numpy as np
import pytest
import sacrebleu
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from robustbench.config import registry
from robustbench.config.specs import Spec, parse_groups, parse_specs
from robustbench.corpora.own import read_user_corpus
from robustbench.corpora.readers.columns import Columns
from robustbench.errors import InputError
from robustbench.metrics.base import TestSet
from robustbench.metrics.surface import Bleu, Chrf, ChrfPlusPlus, Ter
from robustbench.nmt.rendering import Renderer
from robustbench.noisers.noise import Noise
from robustbench.text.languages import Language, parse_pair

quick = settings(
    derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
thorough = settings(quick, max_examples=400)


def made_of(*parts, size=14):
    """Text that is likely to meet the code's special cases, with any other characters among them."""
    return st.lists(st.sampled_from(parts) | st.characters(codec="utf-8"), max_size=size).map("".join)


TEXT = made_of(
    " ",
    " ",
    "\u00a0",
    "\t",
    "Haus",
    "Straße,",
    "u\u0308ber",
    "сон",
    "كِتاب",
    "東京に行く",
    "👨‍👩‍👧",
    "🇩🇪",
    "\u200b",
    "25",
    "\0",
)
LEVELS = [0, 0.3, 0.7, 1]
# `diacritics` needs a database, and has its own tests.
NOISERS = [(name, "ar" if name == "harakat" else "de") for name in registry.names("noiser") if name != "diacritics"]


@pytest.mark.parametrize(("name", "lang"), [*NOISERS, ("delete", "ja"), ("unicode", "ru"), ("l33t,unit=char", "de")])
def test_every_noiser_keeps_the_rules_on_any_text(name, lang, write):
    write("data/natural-noise/de.natural", ["Haus Hauss Huas"])
    noise, other = (Noise.parse(name, Language(lang)) for _ in range(2))

    @quick
    @given(TEXT, TEXT, st.integers(0, 9))
    def check(text, before, seed):
        results = noise.apply(text, LEVELS, seed)
        assert (results[0].text, results[0].edits) == (text, ())
        other.apply(before, LEVELS, seed)
        assert [other.apply(text, [p], seed)[0] for p in LEVELS[::-1]] == results[::-1]
        for lower, higher in itertools.pairwise(results):
            assert len(lower.edits) <= len(higher.edits) if "char" in name else set(lower.edits) <= set(higher.edits)
            rebuilt = text
            for edit in reversed(higher.edits):
                assert name == "spacing" or not any(each in text[edit.start : edit.end] for each in " \t\u00a0")
                rebuilt = rebuilt[: edit.start] + edit.text + rebuilt[edit.end :]
            assert rebuilt == higher.text

    check()


def test_rendering_never_fails():
    renderer = Renderer(11)

    @thorough
    @given(TEXT)
    def check(text):
        pixels = renderer.render(text).pixels
        assert pixels.shape == (renderer.height, len(renderer.columns(text)))

    check()


VALUES = made_of(",", '"', "+", "=", ":", " ", "a", size=6)


@thorough
@given(st.none() | VALUES, st.dictionaries(st.sampled_from(["beam", "url"]), VALUES), st.booleans())
def test_a_spec_survives_printing_and_parsing(argument, options, composable):
    spec = Spec("hf", argument, options)
    assert parse_groups(str(spec), composable=composable) == [[spec]]


@thorough
@given(made_of("swap", ",", '"', "+", "=", ":", " ", "label", "unit", size=8))
def test_any_text_is_specs_that_print_as_themselves_or_a_wrong_input(text):
    with suppress(InputError):
        Noise.parse(text, Language("de"))
    try:
        specs = parse_specs(text)
    except InputError:
        return
    for spec in (spec for spec in specs if spec.name.isalnum()):
        assert parse_specs(str(spec)) == [Spec(spec.name, spec.argument, spec.options)]


@settings(thorough, max_examples=1000)
@given(made_of("de", "en", "pt", "BR", "zh", "Hant", "deu", "-", "-", "_", ":", "x", "419", ".UTF-8", "i", "u", size=6))
def test_any_text_is_a_pair_that_prints_as_itself_or_a_wrong_input(text):
    try:
        pair = parse_pair(text)
    except InputError:
        return
    assert parse_pair(str(pair)) == pair
    assert len(pair.source.script) == 4


TABLE = made_of("de", "en", "source", "Haus", "\t", ",", ";", '"', "\n", "\n", "\r", "\ufeff", size=30)
JSONL = made_of(
    '{"de": "Haus", "en": "house"}\n', '{"de":', '"en":', '"Haus"', "}", "[", "]", ",", "null", "1", "\n", '"\\ud800"'
)
UNIT = '<tu><tuv xml:lang="de"><seg>Haus</seg></tuv><tuv xml:lang="en"><seg>house</seg></tuv></tu>'
TMX = made_of(UNIT, "<tu/>", "<tu><tuv/></tu>", "<tu>", "</tu>", "&amp;", "&x;", size=4).map("<tmx>{}</tmx>".format)


@pytest.mark.parametrize(
    ("suffix", "texts"), {"txt": TABLE, "tsv": TABLE, "csv": TABLE, "jsonl": JSONL, "tmx": TMX}.items()
)
def test_any_file_is_aligned_text_or_a_wrong_input(tmp_path, suffix, texts):
    path, read = tmp_path / f"text.{suffix}", []

    @thorough
    @given(texts.map(str.encode) | st.binary(max_size=12))
    def check(content):
        path.write_bytes(content)
        with suppress(InputError):
            read.append(corpus := read_user_corpus(path, [], None, Columns(), parse_pair("de"), "utf-8"))
            assert {len(lines) for lines in corpus.references} <= {len(corpus.sources)}
            assert b"\n" not in "".join(itertools.chain(corpus.sources, *corpus.references)).encode()

    check()
    assert read


SENTENCE = made_of("the ", "the ", "cat ", "sat", "aaa", ".", " ", "&amp;", "ß", "İ", "\u00a0", "🙂")


@pytest.mark.parametrize(
    ("kind", "options", "theirs"),
    [
        (Bleu, {}, sacrebleu.BLEU(force=True)),
        (Chrf, {}, sacrebleu.CHRF()),
        (Chrf, {"lowercase": True}, sacrebleu.CHRF(lowercase=True)),
        (ChrfPlusPlus, {}, sacrebleu.CHRF(word_order=2)),
        (Ter, {}, sacrebleu.TER()),
    ],
)
@settings(quick, max_examples=150)
@given(st.lists(st.tuples(SENTENCE, SENTENCE), min_size=1, max_size=4))
def test_scores_equal_sacrebleus(kind, options, theirs, rows):
    hypotheses, references = map(list, zip(*rows, strict=True))
    metric = kind(TestSet(parse_pair("de"), references, [references]), **options)
    totals = np.array(metric.statistics(list(enumerate(hypotheses))[::-1]), float).sum(0)
    assert metric.score(totals) == pytest.approx(theirs.corpus_score(hypotheses, [references]).score, abs=1e-9)
