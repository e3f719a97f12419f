import datetime
import gzip
import io
import json
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pytest

from robustbench.corpora.readers.base import Columns
from robustbench.corpora.user_files import read_user_corpus
from robustbench.errors import InputError
from robustbench.text.languages import parse_pair

SOURCES, TARGETS = ('Er sagt "ja", sie; nein', "NA", "007"), ('He says "yes", she; no', "null", "1.50")
CSV = ['"Er sagt ""ja"", sie; nein","He says ""yes"", she; no"', "NA,null", "007,1.50"]
TSV = ["\t".join(row) for row in zip(SOURCES, TARGETS, strict=True)]
EXCEL_TEXT = [CSV[0].replace('","', '"\t"'), *TSV[1:]]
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
        ("a.csv", ["de,en", CSV[0], "\ufeffde,en", *CSV[1:]], {}),
        ("a.txt", ["My export", "de,en", *CSV], {}),
        ("a.txt", "\r\n".join(["de\ten", *EXCEL_TEXT]).encode("utf-16"), {"encoding": "utf-16"}),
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
def test_a_row_whose_reference_is_null_or_an_empty_list_is_left_out(nothing, something):
    corpus = read("a.jsonl", [f'{{"src": "eins", "ref": {nothing}}}', f'{{"src": "zwei", "ref": {something}}}'])
    assert (corpus.sources, corpus.references) == (("zwei",), (("two",),))
    assert "1 of 2 segments have no translation" in corpus.warnings[0]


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
        ("a.jsonl", ['{"de": "ja", "x": ' + "[" * 950 + "]" * 950 + "}"], "line 1: the object is nested"),
        ("a.jsonl", [f'{{"de": "ja", "{number}": "x"}}' for number in range(8000)], "64,008,000 cells"),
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


@pytest.mark.parametrize("title", [["Source", "Zendesk"], ["Source language", "German"], ["German"]])
def test_a_title_that_holds_a_columns_name_is_not_the_header(title):
    rows = [["id", "de", "en"], ["1", "Guten Tag", "Good day"], ["2", "Bis bald", "See you"]]
    for table in (rows, [row[:2] for row in rows]):
        for name, content in (("a.csv", map(",".join, [title, *table])), ("a.xlsx", workbook(Test=[title, *table]))):
            assert read(name, content).sources == ("Guten Tag", "Bis bald")
    with pytest.raises(InputError, match="no column named source"):
        read("a.csv", map(",".join, [title, ["id", "text", "human"], *rows[1:]]))


def test_a_header_stays_the_header_above_a_text_that_is_a_columns_name():
    assert read("a.csv", ["key,en", "a,Source", "b,English", "c,Save"], "en-de").sources == (
        "Source",
        "English",
        "Save",
    )


def test_in_a_table_of_one_column_a_comma_is_text():
    rows, texts = ["Hallo, Welt", '"Eins; zwei"', "Ja, ja, ja"], ("Hallo, Welt", "Eins; zwei", "Ja, ja, ja")
    assert read("a.csv", ["German", *rows]).sources == texts
    assert read("a.csv", rows, source="1").sources == texts


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (['"Ja, gern"', "Nein"], ("Ja, gern", "Nein")),
        (['"Ja\ngern"', "Nein"], ("Ja gern", "Nein")),
        (['"Ja, gern"', "Nein, danke"], ('"Ja, gern"', "Nein, danke")),
        (['"Ja, gern"', 'Sag "nein"'], ('"Ja, gern"', 'Sag "nein"')),
    ],
)
def test_between_tabs_quotes_are_text_unless_a_spreadsheet_added_them(cells, expected):
    assert read("a.tsv", ["de\ten", *(f"{cell}\tx y" for cell in cells)]).sources == expected


def test_a_cell_is_read_as_the_sheet_shows_it():
    shown = {
        "50%": (0.5, "0%"),
        "12.35%": (0.12345, "0.00%"),
        "00123": (123, "00000"),
        "1,250.50 €": (1250.5, r"#,##0.00\ [$€-407];[Red]-#,##0.00"),
        "-$3": (-2.5, '"$"#,##0_)'),
        "0.3": (0.1 + 0.2, "General"),
        "2024-05-01": (datetime.date(2024, 5, 1), "mm-dd-yy"),
        "10:30": (datetime.time(10, 30), "h:mm"),
        "TRUE": (True, "General"),
    }
    book = openpyxl.Workbook()
    book.active.append(["de"])
    for row, (value, number_format) in enumerate(shown.values(), start=2):
        book.active.cell(row, 1, value).number_format = number_format
    book.save("a.xlsx")
    assert read("a.xlsx", Path("a.xlsx").read_bytes()).sources == tuple(shown)


def test_a_formatted_cell_far_to_the_right_takes_no_memory():
    book = openpyxl.Workbook()
    for row in [["de", "en"], *[["Guten Tag", "Good day"]] * 200]:
        book.active.append(row)
    book.active["XFD1"].number_format = "0%"
    book.save("a.xlsx")
    content = Path("a.xlsx").read_bytes()
    read("a.xlsx", content)
    tracemalloc.start()
    corpus = read("a.xlsx", content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(corpus.sources) == 200
    assert peak < 200 * 16384  # an eighth of what rows of that width take


def test_a_strict_workbook_is_named():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(
            "_rels/.rels", '<Relationship Type="http://purl.oclc.org/ooxml/officeDocument/relationships"/>'
        )
    with pytest.raises(InputError, match="Strict Open XML"):
        read("a.xlsx", content.getvalue())
