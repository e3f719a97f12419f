"""Every command reads the same text from a file, and refuses the same files."""

import json
import os
import re
from pathlib import Path

import pytest

import robustbench
from robustbench.corpora import catalogue
from robustbench.corpora.readers.base import Columns
from robustbench.corpora.user_files import read_user_corpus
from robustbench.errors import InputError
from robustbench.text.languages import parse_pair
from robustbench.text.lines import read_lines
from robustbench.training.data import load_data
from robustbench.training.recipe import Data

PAIR = parse_pair("de")
SOURCES = ["Der Zug kommt später, sagt sie.", "Wir warten am Bahnhof auf dich.", "Bringst du den Schlüssel mit?"]
TARGETS = ["The train is late, she says.", "We are waiting for you at the station.", "Will you bring the key?"]
ROWS = list(zip(SOURCES, TARGETS, strict=True))


def as_run(src, ref, encoding, columns):
    corpus = read_user_corpus(src, [ref] if ref else [], None, columns, PAIR, encoding)
    return set(zip(corpus.sources, *corpus.references, strict=True))


def as_train(src, ref, encoding, columns):
    training, validation = load_data(Data(train=[str(path) for path in (src, ref) if path]), PAIR, encoding, columns)
    return {row for each in training + validation for row in zip(each.sources, *each.references, strict=True)}


def as_augment(src, ref, encoding, columns):
    flags = dict(zip(("src_column", "ref_column"), columns.named, strict=False))
    result = robustbench.augment("swap", lang="de", src=src, ref=ref, p=0, out="out", encoding=encoding, **flags)
    return set(zip(read_lines(result.source), read_lines(result.reference), strict=True))


@pytest.fixture(params=[as_run, as_train, as_augment])
def read(request):
    return lambda src, ref=None, encoding="utf-8", **columns: request.param(src, ref, encoding, Columns(**columns))


def test_a_table_is_read_by_the_column_flags(read, write):
    table = write("a.csv", ["id;text;human", *(f"7;{source};{target}" for source, target in ROWS)])
    assert read(table, source="text", references=["human"]) == set(ROWS)


def test_two_files_of_another_format_give_their_text(read, write):
    source = write("de.jsonl", [json.dumps({"de": line}) for line in SOURCES])
    subtitles = write("en.srt", [f"1\n00:00:01,000 --> 00:00:02,000\n{line}\n" for line in TARGETS])
    assert read(source, subtitles) == set(ROWS)


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("a.json", [json.dumps(SOURCES)], "a JSON document"),
        ("a.txt", ["WEBVTT", "", "Hallo"], "a WebVTT"),
        ("a.jsonl", [json.dumps({"text": line}) for line in SOURCES], "--src-column"),
        ("a.txt", [f"7\t{line}" for line in SOURCES], "--src-column"),
    ],
)
def test_markup_is_never_taken_for_text(read, write, name, lines, message):
    with pytest.raises(InputError, match=message):
        read(write(name, lines), write("a.en", TARGETS))


def test_utf8_is_not_read_in_another_encoding(read, write):
    with pytest.raises(InputError, match=r"a\.de is in UTF-8"):
        read(write("a.de", SOURCES), write("a.en", TARGETS), "cp1252")


def test_another_encoding_is_read_when_it_is_named(read, write):
    Path("a.de").write_text("\n".join(SOURCES), "cp1252")
    with pytest.raises(InputError, match="line 1: the text is not utf-8"):
        read(Path("a.de"), write("a.en", TARGETS))
    assert read(Path("a.de"), Path("a.en"), "cp1252") == set(ROWS)


@pytest.mark.parametrize(("names", "texts"), [(("a.en", "a.de"), (["1"], ["2"])), (("a", "b"), (TARGETS, SOURCES))])
def test_swapped_files_are_known_by_their_names_or_their_text(read, write, names, texts):
    with pytest.raises(InputError, match="Swap them, or give --lang en-de"):
        read(*map(write, names, texts))


def test_a_source_in_the_target_language_gives_a_warning(write):
    english = write("a.txt", catalogue.load("sample", PAIR).references[0])
    (warning,) = read_user_corpus(english, [], None, Columns(), PAIR, "utf-8").warnings
    assert "seems to be in en" in warning


def test_excels_unicode_text_is_a_table_for_the_commands_of_one_language(cli):
    rows = ["id\tsource\ttarget", *(f"7\t{source}\t{target}" for source, target in ROWS)]
    Path("export.txt").write_text("\r\n".join(rows), "utf-16")
    assert "0 edits in 3 lines" in cli("profile", "--lang", "de", "--noisy", "export.txt", "--encoding", "utf-16").out
    done = cli("noise", "swap", "--p", 0, "--encoding", "utf-16", stdin=Path("export.txt").read_bytes())
    assert done.out.splitlines() == SOURCES
    assert "a JSON document" in cli("noise", "swap", "--p", 0, stdin=json.dumps(SOURCES)).err


def test_the_train_command_takes_the_column_flags(cli, write):
    table = write("a.csv", ["text;ref1;ref2", *(f"{source};{target};{target}" for source, target in ROWS)])
    assert "holds several translations" in cli("train", "bpe", "--data", table, "--src-column", "text").err
    done = cli("train", "bpe", "--data", table, "--src-column", "ref1", "--ref-column", "text")
    assert "Swap them" in done.err


def test_a_pipe_is_read_as_a_file_is():
    reading, writing = os.pipe()
    os.write(writing, "".join(json.dumps({"de": line.lower()}) + "\n" for line in SOURCES).encode())
    os.close(writing)
    assert list(robustbench.profile(f"/dev/fd/{reading}", SOURCES, lang="de").table.kind) == ["case"]
    os.close(reading)


@pytest.mark.parametrize("command", ["profile", "data learn --out x.tsv", "run --system cmd:cat"])
@pytest.mark.parametrize("lacking", [0, 1])
def test_corrections_that_are_shifted_in_their_last_fifth_are_refused(cli, write, command, lacking):
    versions = [list(catalogue.load("sample", PAIR).sources[:50]) for _ in range(2)]
    versions[lacking] = [*versions[lacking][:40], *versions[lacking][41:], "Ende."]
    clean = "--src" if command.startswith("run") else "--clean"
    done = cli(*command.split(), "--lang", "de", "--noisy", write("a", versions[0]), clean, write("b", versions[1]))
    assert done.status == 2
    assert re.search("From about line 41 on, .* shifted", done.err)
