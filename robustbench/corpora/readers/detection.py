"""Chooses the reader for a file, by the file's ending or else by its first bytes."""

import codecs
import json
import re
from functools import partial

from robustbench.corpora.corpus import stem_and_language
from robustbench.corpora.readers.base import InputFile, PlainLines, Reader
from robustbench.corpora.readers.columns import Csv, Tsv, named_columns
from robustbench.corpora.readers.spreadsheets import SEPARATORS, has_header
from robustbench.errors import InputError
from robustbench.specs import registry

_PROLOG = rb"(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>\s*)*+"
# How the files of a reader start.
_READABLE = {
    "xliff": _PROLOG + rb"<(?:\w+:)?xliff\b",
    "tmx": _PROLOG + rb"<tmx\b",
    "wmt-xml": _PROLOG + rb"<dataset\b.*<src\b",
    "sgm": _PROLOG + rb"(?i:<(?:mteval|srcset|refset|tstset|doc)\b.*<seg\b)",
    "srt": rb"\d+ *\r?\n[\d:,.]+ *--> *\d",
    "po": rb'(?:#[^\n]*\n\s*)*+(?:msgctxt|msgid) +".*\nmsgstr',
}
_XML, _JSON = "an XML file that is not XLIFF, TMX or a WMT test set", "a JSON document"
# How files of other kinds start, and their usual endings. Read as lines, their markup would be scored.
_UNREADABLE = {
    "an HTML page": (rb"(?i:<!DOCTYPE html|<html[\s>])", "html htm xhtml"),
    _XML: (rb"<\?xml\s|<!DOCTYPE\s", "xml resx tbx plist dita ttml"),
    _JSON: (None, "json json5 jsonc arb xcstrings ipynb"),
    "a YAML file": (None, "yaml yml"),
    "a file of program resources": (rb"<\?php", "properties strings stringsdict ini toml ftl"),
    "a LaTeX document": (rb"\\documentclass", "tex"),
    "a CoNLL table of tokens": (None, "conll conllu"),
    "a compiled gettext catalogue": (rb"\xde\x12\x04\x95|\x95\x04\x12\xde", ""),
    "a WebVTT subtitle file": (rb"WEBVTT\b", "vtt"),
    "a subtitle file that is not SRT": (rb"\[Script Info\]|(?i:<SAMI>)", "ass ssa sbv sub lrc"),
    "a PDF document": (rb"%PDF-", "pdf"),
    "an RTF document": (rb"\{\\rtf", "rtf"),
    "an office document": (rb"\xd0\xcf\x11\xe0", "doc docx xls xlsb ods odt ppt pptx idml numbers"),
    "an archive or a packed file": (
        rb"PK\x03\x04|\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
        "zip tar tgz bz2 xz 7z",
    ),
    "a binary table": (rb"PAR1\x15|ARROW1|SQLite format 3", "parquet arrow sqlite sdltm"),
}
_MARKS = codecs.BOM_UTF8 + codecs.BOM_UTF16_LE + b" \t\r\n"


def _json_kind(file: InputFile) -> str | None:
    """Returns "json" or "jsonl" if the file is valid in that format."""

    def parses(text: str) -> bool:
        try:
            json.loads(text)
        except (ValueError, RecursionError):
            return False
        return True

    if all(line.lstrip().startswith("{") and parses(line) for line in file.lines() if line.strip()):
        return "jsonl"
    return "json" if parses(file.text()) else None


def _is_xml(file: InputFile) -> bool:
    """Whether the whole file is one element that holds other elements. A line of text with tags in it is not."""
    from lxml import etree

    try:
        root = etree.fromstring(file.content, etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError:
        return False
    return len(root) > 0 and not "".join(root.xpath("text()")).strip()


def _refusal(file: InputFile, kind: str) -> InputError:
    return InputError(
        f"{file} is {kind}, which robustbench does not read. Save its text with one segment on each line, or as CSV, "
        "TSV, XLSX, JSONL, TMX, XLIFF, PO or SRT."
    )


def _table_reader(file: InputFile) -> Reader | None:
    """A table may have any name. Excel saves one with tabs as `.txt`."""
    try:
        text = file.start.decode(file.encoding, "replace").removeprefix("\ufeff")
    except (LookupError, UnicodeError):  # reading the file will name the cause
        return None
    lines = [line.strip() for line in text.split("\n") if line.strip()]

    def is_in_most_lines(separator: str) -> bool:
        return 2 * sum(separator in line for line in lines) > len(lines) > 1

    if is_in_most_lines("\t"):
        return Tsv()
    if is_in_most_lines(" ||| "):
        raise InputError(f"The lines of {file} have a source and a reference around |||. Split the file in two.")
    is_table = any(
        has_header(text, partial(named_columns, file), each) for each in SEPARATORS if is_in_most_lines(each)
    )
    return Csv() if is_table else None


def find_reader(file: InputFile) -> Reader:
    ending = stem_and_language(file.path)[1].lower()
    if ending in registry.names("reader"):
        return registry.load("reader", ending)()
    start = file.start.replace(b"\0", b"").lstrip(_MARKS)  # without its NUL bytes, UTF-16 reads as ASCII
    for name, pattern in _READABLE.items():
        if re.match(pattern, start, re.DOTALL):
            return registry.load("reader", name)()
    if ending in file.pair.code_pair:  # as in test.arb, where the ending is Arabic's code
        ending = ""
    for kind, (_, endings) in _UNREADABLE.items():
        if ending in endings.split():
            raise _refusal(file, kind)
    for kind, (signature, _) in _UNREADABLE.items():
        if signature and re.match(signature, start):
            raise _refusal(file, kind)
    # Plain text can start with a bracket or a tag too, so only parsing can tell.
    if start.startswith(b"<") and _is_xml(file):
        raise _refusal(file, _XML)
    if re.match(rb'[\[{][\s\[{]*"', start) and (json_kind := _json_kind(file)):
        if json_kind == "json":
            raise _refusal(file, _JSON)
        return registry.load("reader", json_kind)()
    return _table_reader(file) or PlainLines()
