import gzip

import pytest

from robustbench.corpora import catalogue
from robustbench.corpora.plausibility import corpus_warnings
from robustbench.corpora.user_files import read_folder
from robustbench.text.languages import parse_pair

LANGUAGES = ["ar", "cs", "de", "fr", "ja", "ko", "ru", "zh"]


def test_the_sample_is_200_distinct_pairs_labelled_as_model_written():
    sample = catalogue.load("sample", parse_pair("de"))
    assert len(set(sample.sources)) == len(sample.references[0]) == 200
    assert "model-written" in sample.description


@pytest.mark.parametrize("lang", ["ar", "arb_Arab", "cs", "fr", "ja", "ko", "ru", "zh"])
def test_the_sample_has_100_lines_in_each_other_language_in_both_directions(lang):
    pair = parse_pair(f"{lang}:en")
    forward, backward = catalogue.load("sample", pair), catalogue.load("sample", parse_pair(f"en:{lang}"))
    assert len(set(forward.sources)) == 100
    assert forward.references[0] == catalogue.load("sample", parse_pair("de")).references[0][:100]
    assert backward.references[0] == forward.sources
    assert backward.sources == forward.references[0]
    assert "model-written" in forward.description
    assert corpus_warnings(forward, pair) == []


@pytest.mark.parametrize("name", ["wmt21/B", "wmt21/b", "WMT21/B"])
def test_a_name_is_found_in_any_case(name):
    assert catalogue.find(name)[0].name == "wmt21/B"


def test_two_codes_that_a_set_has_as_a_pair_are_that_pair():
    assert catalogue.resolve_pair("wmt22", "sah-RU").code_pair == ("sah", "ru")
    assert catalogue.resolve_pair("mttt", "pt-BR").code_pair == ("pt", "en")


def test_the_sample_shares_no_line_with_the_shipped_models_training_text(real_data):
    sample = catalogue.load("sample", parse_pair("de"))
    text = "".join(gzip.decompress(path.read_bytes()).decode() for path in real_data.glob("train/de-en/*.gz"))
    assert text
    assert not {*sample.sources, *sample.references[0]} & {line.strip() for line in text.split("\n")}


@pytest.mark.parametrize(
    ("spec", "lang", "count"),
    [
        *(("mttt", lang, 1982) for lang in [*LANGUAGES, "en-de"]),
        *(("mttt:dev", lang, 1958) for lang in LANGUAGES),
        *(("tatoeba", lang, 500 if lang == "ko" else 1000) for lang in LANGUAGES),
        *(("tatoeba:dev", lang, 500) for lang in LANGUAGES),
        ("mtnt", "de", 5609),
        ("tatoeba", "en-de", 1000),
    ],
)
def test_real_sets_have_their_published_size(real_data, spec, lang, count):
    assert len(catalogue.load(spec, parse_pair(lang)).sources) == count


@pytest.mark.parametrize(
    ("lang", "thousands"),
    {
        "de": {"tatoeba": 166, "news": 38, "ted": 30, "europarl": 20, "dialogues": 12, "ted-back": 89, "ted2": 9},
        "fr": {"tatoeba": 139, "news": 21, "ted-back": 99, "ted": 9},
        "ru": {"news": 31, "tatoeba": 17, "smartool": 9},
        "ar": {"tatoeba": 16, "geneval": 5, "tico19": 3},
        "cs": {"multi30k": 29, "tatoeba": 12, "news": 33, "ted": 9},
        "ja": {"tatoeba": 41, "ted": 247},
        "zh": {"tatoeba": 20, "ted": 122},
        "ko": {"tatoeba": 4, "jhe": 1, "news": 3},
    }.items(),
)
def test_real_training_text_has_its_stated_size(real_data, lang, thousands):
    found = {
        each.name: len(each.sources) / 1000 for each in read_folder(real_data / f"train/{lang}-en", parse_pair(lang))
    }
    assert found == pytest.approx(thousands, abs=1)


@pytest.mark.parametrize("lang", ["fr-en", "en-fr", "ja-en", "en-ja"])
def test_every_row_of_real_mtnt_is_a_segment(real_data, lang):
    rows = (real_data / f"MTNT/test/test.{lang}.tsv").read_bytes().count(b"\n")
    assert len(catalogue.load("mtnt", parse_pair(lang)).sources) == rows


def test_mtnt_for_german_says_what_it_is(write):
    for code, line in (("de", "Hallo"), ("en", "Hello")):
        write(f"data/robustness20-3-sets/robustness20-set3-deen.{code}", [line])
    assert "WMT20 robustness set 3" in catalogue.load("mtnt", parse_pair("de")).description


def test_wipo_says_how_to_get_it_and_then_takes_the_users_files(cli, write):
    for call in (cli("run", "--dataset", "wipo", "--lang", "ru"), cli("data", "get", "wipo", "--lang", "ru")):
        assert call.status == 2
        assert "on request" in call.err
        assert "robustbench data add wipo --lang ru-en" in call.err
    files = ["--src", write("p.ru", ["Насос"]), "--ref", write("p.en", ["A pump"])]
    assert cli("data", "add", "wipo", "--lang", "ru", *files).status == 0
    assert catalogue.load("wipo", parse_pair("ru")).sources == ("Насос",)
    assert catalogue.load("wipo", parse_pair("en-ru")).sources == ("A pump",)
    assert "installed, test: ru-en" in cli("data", "list").out


def test_adding_never_replaces_other_text(cli, write):
    add = ["data", "add", "mine", "--lang", "de", "--src", write("a.de", ["Ja"]), "--ref"]
    assert cli(*add, write("a.en", ["Yes"])).status == 0
    assert cli(*add, write("b.en", ["No"])).status == 2
    assert catalogue.load("mine", parse_pair("de")).references == (("Yes",),)


@pytest.mark.parametrize("name", ["mttt", "sample", "../out", "a:b"])
def test_files_cannot_be_added_under_any_name(cli, write, name):
    assert cli("data", "add", name, "--lang", "de", "--src", write("a", "x"), "--ref", write("b", "y")).status == 2


def test_the_list_gives_terms_and_what_is_missing(cli):
    out = cli("data", "list").out
    assert "CC BY-NC-ND" in out
    assert "not installed: see robustbench data get mttt" in out


def test_real_rocs_has_its_noisy_source(real_data):
    corpus = catalogue.load("rocs-mt", parse_pair("en-de"))
    assert len(corpus.sources) == len(corpus.noisy) == 1922
    assert sum(clean != noisy for clean, noisy in zip(corpus.sources, corpus.noisy, strict=True)) > 1000


@pytest.mark.parametrize("folder", ["RoCS-MT", "RoCS-MT/v1"])
def test_rocs_mt_is_found_in_both_of_its_publishers_layouts(write, folder):
    texts = {"src/RoCS-MT.src.norm-manseg.en": "you", "src/RoCS-MT.src.raw-manseg.en": "u", "ref/RoCS-MT.ref.de": "du"}
    for name, text in texts.items():
        write(f"data/{folder}/{name}", [text])
    corpus = catalogue.load("rocs-mt", parse_pair("en-de"))
    assert (corpus.sources, corpus.noisy, corpus.references) == (("you",), ("u",), (("du",),))
