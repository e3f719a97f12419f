import gzip
import json
from pathlib import Path

import pytest

from robustbench.corpora.own import read_user_corpus
from robustbench.corpora.readers.columns import Columns
from robustbench.errors import InputError
from robustbench.text.languages import parse_pair

SOURCES, TARGETS = ('Er sagt "ja", sie; nein', "NA", "007"), ('He says "yes", she; no', "null", "1.50")
CSV = ['"Er sagt ""ja"", sie; nein","He says ""yes"", she; no"', "NA,null", "007,1.50"]
TSV = ["\t".join(row) for row in zip(SOURCES, TARGETS, strict=True)]
UNITS = "".join(
    f'<tu><tuv xml:lang="EN-GB"><seg>{target}</seg></tuv><tuv xml:lang="de-DE"><seg>{source}</seg></tuv></tu>'
    for source, target in zip(SOURCES, TARGETS, strict=True)
)
TMX = f'<?xml version="1.0"?><!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><body>{UNITS}</body></tmx>'


def read(name, content, lang="de", encoding="utf-8", **columns):
    Path(name).write_bytes(content if isinstance(content, bytes) else "\n".join(content).encode())
    return read_user_corpus(Path(name), [], None, Columns(**columns), parse_pair(lang), encoding)


def records(shape):
    return [json.dumps(shape(source, target)) for source, target in zip(SOURCES, TARGETS, strict=True)]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", ["source,reference", *CSV], {}),
        ("a.CSV", ["\ufeffMy test set\r", ",\r", " German , English \r", *(f"{row}\r" for row in CSV), ",\r", ""], {}),
        ("a.csv", ["sep=;", "DE;EN", CSV[0].replace('","', '";"'), "NA;null", "007;1.50"], {}),
        ("a.csv", ["id,Text,Human", *(f"1,{row}" for row in CSV)], {"source": "text", "references": ["human"]}),
        ("a.csv", "\r\n".join(["src,tgt", *CSV]).encode("utf-16"), {"encoding": "utf-16"}),
        ("a.tsv", ["src\tref", *TSV], {}),
        ("a.tsv", TSV, {"source": "1", "references": ["2"]}),
        ("a.csv", [CSV[0].replace('","', '";"'), "NA;null", "007;1.50"], {"source": "1", "references": ["2"]}),
        ("a.tsv.gz", gzip.compress("\n".join(["de\ten", *TSV]).encode()), {}),
        ("a.jsonl", [*records(lambda de, en: {"Source": de, "target": en, "id": 1}), ""], {}),
        ("a.jsonl", records(lambda de, en: {"translation": {"de": de, "en": en}}), {}),
        ("a.tmx", [TMX], {}),
        ("a.tmx", TMX.replace('"1.0"', '"1.0" encoding="UTF-16"').encode("utf-16"), {}),
    ],
)
def test_a_table_gives_the_same_text_however_it_was_saved(name, content, options):
    corpus = read(name, content, **options)
    assert (corpus.sources, corpus.references, corpus.noisy) == (SOURCES, (TARGETS,), None)


def test_a_table_may_hold_several_references_and_a_noisy_twin():
    for corpus in (
        read("a.csv", ["ref1,noisy,source,ref2", "yes,jaa,ja,yep"]),
        read("a.jsonl", ['{"src": "ja", "noisy": "jaa", "references": ["yes", "yep"]}']),
    ):
        assert (corpus.sources, corpus.references, corpus.noisy) == (("ja",), (("yes",), ("yep",)), ("jaa",))


def test_the_columns_that_were_taken_are_named():
    assert (
        read("a.csv", ["id,German,Ref A,Ref B", "1,ja,yes,yep"]).description == "a.csv (columns German, Ref A, Ref B)"
    )


def test_numbered_columns_do_not_turn_a_header_into_a_segment():
    with pytest.raises(InputError, match="starts with the header"):
        read("a.csv", ["source,target", *CSV], source="1", references=["2"])


def test_a_line_break_in_a_cell_becomes_a_space():
    assert read("a.csv", ["de,en", '"eins\r\nzwei",one']).sources == ("eins zwei",)


def test_tmx_drops_formatting_codes_and_says_what_it_leaves_out(caplog):
    german = '<tuv lang="de"><seg><bpt i="1">&lt;b&gt;</bpt>sehr <hi>gut</hi><ept i="1">&lt;/b&gt;</ept>!</seg></tuv>'
    english = '<tuv lang="en"><seg>A &amp; B</seg></tuv>'
    corpus = read("a.tmx", [f"<tmx><tu>{german}</tu><tu>{german}{english}</tu></tmx>"])
    assert (corpus.sources, corpus.references) == (("sehr gut!",), (("A & B",),))
    assert "1 of 2 units lack" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV, "give their numbers"),
        ("a.csv", ["de,en", "ja,yes", "nein, danke,no"], "line 3: 3 columns"),
        ("a.csv", ["de,en", '"ja,yes'], "line 2"),
        ("a.csv", ["source,src,en", "a,b,c"], "several columns"),
        ("a.csv", ["id,source,de,en", "1,web,ja,yes"], "several columns"),
        ("a.csv", ["source,reference,translation", "ja,yes,yeah"], "could be the reference"),
        ("a.csv", ["ref,de,en", "T-1,ja,yes"], "could be the reference"),
        ("a.csv", ["from,to,text,human", "de,en,ja,yes", "de,en,nein,no"], "no column named source"),
        ("a.tsv", [f"de\t{row}" for row in TSV], "no column named source"),
        ("a.jsonl", ['{"translation": {"de": "ja", "en": "yes"}, "meta": {"source": "ted"}}'], "several columns"),
        ("a.csv", ["de,en"], "no segments"),
        ("a.csv", "de,en\nGröße,size".encode("cp1252"), "--encoding"),
        ("a.tsv", ["de\ten", "ja"], "line 2: 1 columns"),
        ("a.jsonl", ['{"de": "ja", "en": "yes"}', '{"de": "nein"}'], "line 2: there is no text for en"),
        ("a.jsonl", ['[{"de": "ja"}]'], "one JSON object"),
        ("a.jsonl", ['{"de": "\\ud83d"}'], "line 1"),
        ("a.tmx", [TMX[:-9]], "not valid XML"),
        ("a.tmx", [TMX.replace("EN-GB", "fr")], "de-de, fr"),
        ("a.tmx", [TMX.replace("EN-GB", "en-US", 1)], "several variants of en"),
        ("a.tmx", ['<!DOCTYPE t [<!ENTITY e "x">]><tmx>&e;</tmx>'], "entities"),
        ("a.xlsx", ["PK"], "Save it as CSV"),
    ],
)
def test_a_table_that_is_ambiguous_or_broken_names_the_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_rows_may_end_in_a_carriage_return_and_an_empty_column_is_named(cli, tmp_path):
    (tmp_path / "mac.tsv").write_bytes(b"de\ten\rJa\t\rNein\t\r")
    assert "The column en of mac.tsv is empty" in cli("run", "--src", "mac.tsv", "--lang", "de").err
