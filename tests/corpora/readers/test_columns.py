import gzip
import io
import json
from pathlib import Path

import openpyxl
import pytest

from robustbench.corpora.own import read_user_corpus
from robustbench.corpora.readers.base import Columns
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
    assert corpus.sources == SOURCES
    assert corpus.references == (TARGETS,)
    assert corpus.noisy is None


def test_a_table_may_hold_several_references_and_the_noisy_source():
    for corpus in (
        read("a.csv", ["ref1,noisy,source,ref2", "yes,jaa,ja,yep"]),
        read("a.jsonl", ['{"src": "ja", "noisy": "jaa", "references": ["yes", "yep"]}']),
    ):
        assert corpus.sources == ("ja",)
        assert corpus.references == (("yes",), ("yep",))
        assert corpus.noisy == ("jaa",)


def test_the_columns_that_were_taken_are_named():
    assert (
        read("a.csv", ["id,German,Ref A,Ref B", "1,ja,yes,yep"]).description == "a.csv (columns German, Ref A, Ref B)"
    )


def test_numbered_columns_do_not_turn_a_header_into_a_segment():
    with pytest.raises(InputError, match="starts with the header"):
        read("a.csv", ["source,target", *CSV], source="1", references=["2"])


def test_a_line_break_in_a_cell_becomes_a_space():
    assert read("a.csv", ["de,en", '"eins\r\nzwei",one']).sources == ("eins zwei",)


@pytest.mark.parametrize(
    "rows",
    [
        ["src,tgt,src_text,tgt_text", "de,en,Guten Tag,Good day"],
        ["source,target,de,en", "de-DE,en-GB,Guten Tag,Good day"],
        ["Source,Target,Source text,Target text", "German,English,Guten Tag,Good day"],
        ["src,tgt,src_text,tgt_text", "ger,eng,Guten Tag,Good day", "Français,Englisch,Bonjour,Hello"],
        ["ref,de,en", "T-1,Guten Tag,Good day"],
        ["source,text_de,text_en", "https://example.org/a,Guten Tag,Good day"],
        ["source,de,en", *["web,Guten Tag,Good day"] * 4],
    ],
)
def test_columns_of_codes_and_labels_are_not_taken_for_text(rows):
    corpus = read("a.csv", rows)
    assert corpus.sources[0] == "Guten Tag"
    assert corpus.references[0][0] == "Good day"
    assert corpus.warnings == ()


def test_a_named_column_that_holds_no_text_gives_a_warning():
    (warning,) = read("a.csv", ["id,de,en", "17,Guten Tag,Good day"], source="id").warnings
    assert "column id of a.csv holds numbers" in warning


def test_lists_of_references_may_differ_in_length():
    corpus = read("a.jsonl", ['{"src": "eins", "refs": ["one"]}', '{"src": "zwei", "refs": ["two", "a pair"]}'])
    assert corpus.references == (("one", "two"), ("", "a pair"))


@pytest.mark.parametrize(("nothing", "something"), [("null", '"two"'), ("[]", '["two"]'), ("null", '["two"]')])
def test_null_or_an_empty_list_is_a_blank_reference(nothing, something):
    corpus = read("a.jsonl", [f'{{"src": "eins", "ref": {nothing}}}', f'{{"src": "zwei", "ref": {something}}}'])
    assert corpus.references == (("", "two"),)


def test_a_row_may_lack_its_last_empty_cell():
    corpus = read("a.tsv", ["de\ten\tnote", "eins\tone\tchecked", "zwei\ttwo"])
    assert corpus.references == (("one", "two"),)
    assert "line 3" in corpus.warnings[0]


def test_a_huge_cell_matters_only_in_a_column_that_is_used():
    assert read("a.csv", ["de,en,page", f"eins,one,{'x' * 150_000}"]).sources == ("eins",)
    with pytest.raises(InputError, match="150,000 characters are more than the limit of 20,000"):
        read("a.csv", ["de,en", f"{'x' * 150_000},one"])


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def test_a_workbook_is_read_from_the_first_sheet_that_has_the_source_column():
    rows = [["Our test set"], [], [None, "German", "English"], [1, "eins_x000D_\nzwei", "one two"], [2, 12, "twelve"]]
    corpus = read("a.xlsx", workbook(Notes=[["Read me"]], Test=rows, Old=rows))
    assert corpus.sources == ("eins zwei", "12")
    assert corpus.references == (("one two", "twelve"),)
    assert corpus.warnings == ("Only the sheet Test of a.xlsx is read. These sheets are left out: Old.",)
    assert read("a.xlsx", workbook(Test=[["eins", "one"]]), source="1", references=["2"]).sources == ("eins",)


def test_a_cell_that_excel_took_for_a_formula_is_named():
    with pytest.raises(InputError, match=r"row 3: a cell holds the error #NAME\?"):
        read("a.xlsx", workbook(Test=[["de", "en"], ["eins", "one"], ["#NAME?", "- two"]]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV, "give their numbers"),
        ("a.csv", ["de,en", "ja,yes", "nein, danke,no"], "line 3: 3 columns"),
        ("a.csv", ["de,en", '"ja,yes'], "line 2"),
        ("a.csv", ["source,src,en", "a,b,c"], "several columns"),
        ("a.csv", ["id,source,de,en", "1,web,ja,yes"], "several columns"),
        ("a.csv", ["source,reference,translation", "ja,yes,yeah"], "could be the reference"),
        ("a.csv", ["src,tgt,text,human", "de,en,Hallo,Hello"], "src that holds language codes"),
        ("a.csv", ["from,to,text,human", "de,en,ja,yes", "de,en,nein,no"], "no column named source"),
        ("a.tsv", [f"de\t{row}" for row in TSV], "no column named source"),
        ("a.jsonl", ['{"translation": {"de": "ja", "en": "yes"}, "meta": {"source": "ted"}}'], "several columns"),
        ("a.csv", ["id,de,en", "1,eins,one", "The end"], "line 3: the row ends before the column de"),
        ("a.csv", ["de,en"], "no segments"),
        ("a.csv", "de,en\nGröße,size".encode("cp1252"), "--encoding"),
        ("a.tsv", ["de\ten", "ja\tyes\tyep"], "line 2: 3 columns"),
        ("a.jsonl", ['{"de": "ja", "en": "yes"}', '{"de": "nein"}'], "line 2: there is no text for en"),
        ("a.jsonl", ['[{"de": "ja"}]'], "one JSON object"),
        ("a.jsonl", ['{"de": "\\ud83d"}'], "line 1"),
        ("a.tmx", [TMX[:-9]], "not valid XML"),
        ("a.tmx", [TMX.replace("EN-GB", "fr")], "de-de, fr"),
        ("a.tmx", [TMX.replace("EN-GB", "en-US", 1)], "several variants of en"),
        ("a.tmx", ['<!DOCTYPE t [<!ENTITY e "x">]><tmx>&e;</tmx>'], "entities"),
        ("a.xlsx", ["PK"], "cannot be read as an Excel workbook"),
    ],
)
def test_a_table_that_is_ambiguous_or_broken_names_the_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_rows_may_end_in_a_carriage_return_and_an_empty_column_is_named(cli, tmp_path):
    (tmp_path / "mac.tsv").write_bytes(b"de\ten\rJa\t\rNein\t\r")
    assert "The column en of mac.tsv is empty" in cli("run", "--src", "mac.tsv", "--lang", "de").err
