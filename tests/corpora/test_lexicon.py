from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from robustbench.corpora.lexicon import read_lexicon, write_lexicon
from robustbench.errors import InputError

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.mark.parametrize(
    "rows",
    [
        ["Haus Hau Huas", "zu tsu", "zu tsu zu"],
        ["Haus\tHau\tHuas", "", "zu\ttsu\t"],
        ["Haus\tHau Huas", "zu tsu"],
        ["Haus, Hau, Huas", "zu, tsu"],
        ["Haus;Hau;Huas", "zu;tsu;"],
        ["Haus: Hau Huas", "zu: tsu"],
        ['"word"\t"typo"', '"Haus"\t"Hau"', '"Haus"\t"Huas"', '"zu"\t"tsu"'],
        ["Misspelling,Word", "Hau,Haus", '"Huas","Haus"', "tsu,zu"],
    ],
)
def test_a_lexicon_reads_the_same_however_it_is_written(write, rows):
    assert read_lexicon(write("a", rows)) == {"Haus": {"Hau": 1, "Huas": 1}, "zu": {"tsu": 1}}


@pytest.mark.parametrize(
    "rows",
    [
        ["zu tsu 4", "zu zuu 1"],
        ["zu,tsu,3", "zu,zuu,1", "zu,tsu,1"],
        ["      4 zu tsu", "      1 zu zuu"],
        ["Our typos", "note,word,typo,count", ",zu,tsu,4", "rare,zu,zuu,1"],
        ["zu\t4\ttsu", "zu\t1\tzuu"],
        ["word\tcount\ttypo", "zu\t4\ttsu", "zu\t1\tzuu"],
    ],
)
def test_a_column_of_numbers_holds_counts(write, rows):
    assert read_lexicon(write("a", rows)) == {"zu": {"tsu": 4, "zuu": 1}}


def test_a_header_allows_numbers_and_phrases_as_misspellings(write):
    lexicon = read_lexicon(write("a", ["word\tmisspelling", "for\t4", "to\t2", "cannot\tcan not"]))
    assert lexicon == {"for": {"4": 1}, "to": {"2": 1}, "cannot": {"can not": 1}}


def test_punctuation_that_belongs_to_the_tokens_is_no_separator(write):
    assert read_lexicon(write("a", ["Haus Hau", "Haus, Hau,"])) == {"Haus": {"Hau": 1}, "Haus,": {"Hau,": 1}}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["Haus\tHau", "zu Hause\tzuhause"], "line 2: 'zu Hause' is a phrase"),
        (["Haus,Hau", "zu Hause,zuhause"], "line 2: 'zu Hause' is a phrase"),
        (["Haus Hau 2", "zu Hause zuhause 4"], "line 2: the file has a column of counts"),
        (["zu 4", "Haus 7"], "line 1: the file has a column of counts"),
        (["zu tsu 0.5"], "line 1: the count '0.5' is not a whole number"),
        (["zuhause\tzu hause"], "line 1: 'zu hause' could be one misspelling or several"),
        (["Haus Hau", "Tal Taal", "zu, tsu"], "line 3: ',' separates"),
        (["zu tsu (3)"], r"line 1: the count '\(3\)'"),
        (["{", '"zu": ["tsu"]', "}"], "is JSON"),
        (["zu -> tsu"], "line 1: an arrow"),
        (["zu", "Haus"], "has no misspellings"),
    ],
)
def test_a_row_that_cannot_be_read_rightly_is_refused_with_its_line(write, rows, message):
    with pytest.raises(InputError, match=message):
        read_lexicon(write("a", rows))


PARTS = ["zu", "Haus", "word", "misspelling", "count", "4", "0", " ", " ", "\t", ",", ";", '"', "\n", "\n", "\r"]


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from(PARTS) | st.characters(codec="utf-8"), max_size=16).map("".join))
def test_any_text_is_a_lexicon_that_survives_writing_or_a_wrong_input(tmp_path, text):
    (tmp_path / "a").write_bytes(text.encode())
    lexicon = None
    with suppress(InputError):
        lexicon = read_lexicon(tmp_path / "a")
    if lexicon is not None:
        assert all(word.split() == [word] and word not in forms for word, forms in lexicon.items())
        write_lexicon(tmp_path / "b", lexicon)
        assert read_lexicon(tmp_path / "b") == lexicon


def test_a_learned_lexicon_keeps_its_counts(cli, write, tmp_path):
    clean = write("clean", ["we receive it", "they receive one", "I receive, too"])
    noisy = write("noisy", ["we recieve it", "they recieve one", "I receve, too"])
    assert cli("data", "learn", "--lang", "en", "--clean", clean, "--noisy", noisy, "--out", "out.tsv").status == 0
    assert read_lexicon(tmp_path / "out.tsv") == {"receive": {"receve": 1, "recieve": 2}, "receive,": {"receve,": 1}}


def test_a_lexicon_is_learned_from_two_columns_of_a_table(cli, write, tmp_path):
    table = write("a.csv", ["written,fixed", "we recieve it,we receive it"])
    learn = ["data", "learn", "--lang", "en", "--noisy", table, "--out", "out.tsv"]
    assert "--noisy-column NAME" in cli(*learn).err
    assert cli(*learn, "--clean-column", "fixed", "--noisy-column", "written").status == 0
    assert read_lexicon(tmp_path / "out.tsv") == {"receive": {"recieve": 1}}
