"""What the XML formats share: safe parsing, and the inline elements of TMX and XLIFF."""

from collections import Counter
from collections.abc import Hashable, Iterator

from lxml import etree
from lxml.etree import _Element as Element

from robustbench.corpora.readers.base import InputFile
from robustbench.corpora.readers.inline import Code, Piece
from robustbench.errors import InputError

__all__ = ["Element", "inline_pieces", "parse_xml"]

_ANNOTATIONS = {"hi", "mrk", "sm", "em"}  # they mark text for translators, and are not in the original document
_NATIVE_CODES = {"bpt", "ept", "it", "ph", "ut"}  # their content is the original document's markup, not text


def parse_xml(file: InputFile) -> Element:
    """The root element. The file states its own encoding. No entity is expanded, and no other file is opened."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(file.content, parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{file} is not valid XML: {error.msg}.") from None
    for entity in root.iter(etree.Entity):
        raise InputError(
            f"{file}, line {entity.getparent().sourceline}: XML entities such as {entity.text} are not expanded. "
            "Replace them with their text."
        )
    return root


def _character(element: Element) -> str:
    """XLIFF 2 writes a character that XML forbids as <cp hex="0007"/>."""
    try:
        return chr(int(element.get("hex", ""), 16)).encode().decode()
    except (ValueError, OverflowError):
        return "\ufffd"


def _paired_labels(element: Element) -> dict[str | None, Hashable]:
    """In TMX, a <bpt> and its <ept> share an `i`. Across languages, pairs are matched by `x`, or else by their code."""
    seen: Counter[str | None] = Counter()
    labels: dict[str | None, Hashable] = {}
    for start in sorted(element.iterfind(".//{*}bpt[@i]"), key=lambda each: each.get("i", "").zfill(9)):
        seen[start.text] += 1
        labels[start.get("i")] = start.get("x") or (start.text, seen[start.text])
    return labels


def inline_pieces(element: Element | None, paired: dict[str | None, Hashable] | None = None) -> Iterator[Piece]:
    """The text and the inline codes in an element, in their order."""
    if element is None:
        return
    paired = _paired_labels(element) if paired is None and len(element) else paired or {}
    yield element.text or ""
    for child in element:
        name = etree.QName(child).localname
        label = next(filter(None, map(child.get, ("x", "id", "startRef"))), child.text if name in _NATIVE_CODES else "")
        if name == "cp":
            yield _character(child)
        elif name in _ANNOTATIONS:
            if child.get("mtype") != "x-sdl-deleted":  # in Trados files, text that a reviewer has deleted
                yield from inline_pieces(child, paired)
        else:
            yield Code((name, paired.get(child.get("i"), label)))
            for part in child.iterfind("{*}sub") if name in _NATIVE_CODES else [child]:
                if part.text or len(part):
                    yield from inline_pieces(part)
                    yield Code(("end", name, label))
        yield child.tail or ""
