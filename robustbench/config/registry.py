"""Finds a noiser, a system or any other part by its name, and imports it only when it is needed."""

import sys
from functools import cache
from importlib import import_module
from typing import Any, Literal

from robustbench.errors import RobustbenchError, unknown

Kind = Literal["noiser", "system", "defence", "metric", "check", "embedder", "reader"]

_BUILT_IN: dict[Kind, dict[str, str]] = {
    "noiser": {
        "swap": "noisers.permutations:Swap",
        "cambridge": "noisers.permutations:Cambridge",
        "l33t": "noisers.lookalikes:Leet",
        "unicode": "noisers.lookalikes:Homoglyphs",
        "diacritics": "noisers.diacritics:Diacritics",
        "delete": "noisers.typos:Delete",
        "insert": "noisers.typos:Insert",
        "substitute": "noisers.typos:Substitute",
        "mix": "noisers.typos:Mix",
        "natural": "noisers.natural:Natural",
        "harakat": "noisers.harakat:Harakat",
        "keyboard": "noisers.keyboard:Keyboard",
        "case": "noisers.casual:Case",
        "accents": "noisers.accents:Accents",
        "spacing": "noisers.casual:Spacing",
        "punctuation": "noisers.casual:Punctuation",
        "repeat": "noisers.casual:Repeat",
        "ocr": "noisers.ocr:Ocr",
        "invisible": "noisers.encodings:Invisible",
        "nfd": "noisers.encodings:Decomposed",
        "fullwidth": "noisers.encodings:FullWidth",
        "emoji": "noisers.casual:Emoji",
        "slang": "noisers.slang:Slang",
        "like": "noisers.like:Like",
    },
    "system": {
        "model": "systems.native:NativeSystem",
        "hf": "systems.huggingface:TransformersSystem",
        "ct2": "systems.ctranslate:CTranslate2System",
        "openai": "systems.endpoint:EndpointSystem",
        "cmd": "systems.command:CommandSystem",
        "files": "systems.handover:FilesSystem",
        "py": "systems.function:ImportedSystem",
    },
    # `--defences all` chains them in this order: characters first, then words, and capitals last.
    "defence": {
        "strip-invisible": "systems.defences.characters:StripInvisible",
        "nfkc": "systems.defences.characters:Nfkc",
        "strip-marks": "systems.defences.characters:StripMarks",
        "confusables": "systems.defences.confusables:Confusables",
        "squeeze": "systems.defences.squeeze:Squeeze",
        "punctuate": "systems.defences.punctuate:Punctuate",
        "undo": "systems.defences.undo:Undo",
        "expand-slang": "systems.defences.slang:ExpandSlang",
        "spellcheck": "systems.defences.spellcheck:Spellcheck",
        "truecase": "systems.defences.truecase:Truecase",
        "py": "systems.defences.own:ImportedFunction",
    },
    "metric": {
        "bleu": "metrics.surface:Bleu",
        "chrf": "metrics.surface:Chrf",
        "chrf++": "metrics.surface:ChrfPlusPlus",
        "ter": "metrics.surface:Ter",
        "comet": "metrics.comet:Comet",
        "bertscore": "metrics.bertscore:BertScore",
        "py": "metrics.function:FunctionMetric",
    },
    "check": {
        "empty": "checks.degenerate:Empty",
        "copied": "checks.degenerate:Copied",
        "looping": "checks.degenerate:Looping",
        "cut_off": "checks.degenerate:CutOff",
        "too_long": "checks.degenerate:TooLong",
        "refused": "checks.degenerate:Refused",
        "number": "checks.numbers:Number",
        "placeholder": "checks.verbatim:Placeholder",
        "markup": "checks.verbatim:Markup",
        "url": "checks.verbatim:Url",
        "emoji": "checks.verbatim:Emoji",
        "untranslated": "checks.language:Untranslated",
        "term": "checks.terms:Term",
        "invented": "checks.invented:Invented",
    },
    "embedder": {
        "bpe": "nmt.embedders.subwords:BpeEmbedder",
        "unigram": "nmt.embedders.subwords:UnigramEmbedder",
        "word": "nmt.embedders.tables:WordEmbedder",
        "ngram": "nmt.embedders.tables:NgramEmbedder",
        "byte": "nmt.embedders.tables:ByteEmbedder",
        "charcnn": "nmt.embedders.character_cnn:CnnEmbedder",
        "char": "nmt.embedders.characters:CharacterEmbedder",
        "visual": "nmt.embedders.visual:VisualEmbedder",
    },
    # A reader's name is the ending of the files that it reads.
    "reader": {
        "csv": "corpora.readers.tables:Csv",
        "tsv": "corpora.readers.tables:Tsv",
        "xlsx": "corpora.readers.tables:Xlsx",
        "xlsm": "corpora.readers.tables:Xlsx",
        "jsonl": "corpora.readers.tables:JsonLines",
        "ndjson": "corpora.readers.tables:JsonLines",
        "tmx": "corpora.readers.tmx:Tmx",
        "xlf": "corpora.readers.xliff:Xliff",
        "xliff": "corpora.readers.xliff:Xliff",
        "sdlxliff": "corpora.readers.xliff:Xliff",
        "mqxliff": "corpora.readers.xliff:Xliff",
        "mxliff": "corpora.readers.xliff:Xliff",
        "po": "corpora.readers.po:Po",
        "pot": "corpora.readers.po:Po",
        "srt": "corpora.readers.srt:Srt",
        "sgm": "corpora.readers.sgml:Sgml",
        "sgml": "corpora.readers.sgml:Sgml",
        "wmt-xml": "corpora.readers.wmt_xml:WmtXml",
    },
}


@cache
def _scan_packages(kind: Kind, search_path: tuple[str, ...]) -> dict[str, Any]:
    """Reading the metadata of every package is slow, so it is done once for each value of `sys.path`."""
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=f"robustbench.{kind}s")}


def _plugins(kind: Kind) -> dict[str, Any]:
    return _scan_packages(kind, tuple(sys.path))


def names(kind: Kind) -> list[str]:
    """The built-in names in their own order, then those of other packages."""
    return list(dict.fromkeys([*_BUILT_IN[kind], *sorted(_plugins(kind))]))


def plugin(kind: Kind, name: str) -> str | None:
    """The class that another package has registered under this name, as MODULE:NAME. It is not imported."""
    point = None if name in _BUILT_IN[kind] else _plugins(kind).get(name)
    return point and point.value


def load(kind: Kind, name: str) -> Any:
    """The class registered under a name. A built-in name cannot be taken over."""
    if name in _BUILT_IN[kind]:
        module, attribute = _BUILT_IN[kind][name].split(":")
        return getattr(import_module(f"robustbench.{module}"), attribute)
    point = _plugins(kind).get(name)
    if point is None:
        raise unknown(kind, name, names(kind))
    try:
        return point.load()
    except Exception as error:
        raise RobustbenchError(f"The {kind} '{name}' ({point.value}) failed to load: {error}") from error
