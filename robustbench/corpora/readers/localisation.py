"""The XML formats of translation tools: translation memories in TMX, and XLIFF 1.2 and 2.x."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from lxml import etree
from lxml.etree import _Element as Element

from robustbench.corpora.readers.base import Code, Contents, InputFile, Piece, render
from robustbench.corpora.readers.directions import LanguageTags, choose_directions, names_language
from robustbench.errors import InputError
from robustbench.text.languages import Language, find_code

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


_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def _versions(unit: Element) -> dict[str, list[Piece]]:
    """A translation unit's text in each of its languages."""
    found: dict[str, list[Piece]] = {}
    for version in unit.iterfind("{*}tuv"):
        tag, pieces = version.get(_LANGUAGE) or version.get("lang"), list(inline_pieces(version.find("{*}seg")))
        if tag and any(isinstance(piece, str) and piece.strip() for piece in pieces):
            found.setdefault(tag.lower().replace("_", "-"), pieces)
    return found


def _tag_in_file(file: InputFile, wanted: str, tags: Iterable[str]) -> str:
    present, language = sorted(set(tags)), Language(wanted)
    if wanted.lower() in present:
        return wanted.lower()
    try:
        fitting = [tag for tag in present if names_language(tag, language)]
        if "-" in wanted:  # the user has chosen among the variants
            fitting = list(filter(None, [find_code(language, fitting, any_script=True)]))
    except ValueError:  # a column flag can hold any text
        fitting = []
    if len(fitting) != 1:
        raise InputError(
            f"{file} has {'several variants of' if fitting else 'no text in'} {wanted}. Its languages are: "
            f"{', '.join(present) or 'none'}. Choose with --lang, as in de-DE:en-GB."
        )
    return fitting[0]


class Tmx:
    """A translation memory in TMX. The column flags can name its languages."""

    has_columns = True

    def read(self, file: InputFile) -> Contents:
        if file.columns.noisy:
            raise InputError("A TMX file has no column for the noisy source. Give that as --noisy FILE.")
        units = [_versions(unit) for unit in parse_xml(file).iter("{*}tu")]
        wanted = [file.columns.source or file.pair.source.tag, *(file.columns.references or [file.pair.target.tag])]
        tags = [_tag_in_file(file, each, (tag for unit in units for tag in unit)) for each in wanted]
        rows = [render([unit[tag] for tag in tags]) for unit in units if unit.keys() >= set(tags)]
        warnings = []
        if len(rows) < len(units):
            lacking = f"{len(units) - len(rows)} of {len(units)} units lack {' or '.join(dict.fromkeys(tags))}"
            warnings.append(f"{file}: {lacking}, so they are left out.")
        sources, *targets = ([row[place] for row in rows] for place in range(len(tags)))
        return Contents(sources, targets, warnings=warnings)


_GUESS = re.compile("fuzzy|suggestion|leveraged-mt|rejected")  # as in the qualifiers fuzzy-match and mt-suggestion
_APPROVED = ("signed-off", "reviewed", "final")


class _Segment(NamedTuple):
    id: tuple[str | None, str | None]  # of the unit, and of the segment in it
    source: Element | None
    target: Element | None
    state: str | None
    is_guess: bool  # the target is a tool's suggestion, which nobody has approved


def _to_translate(unit: Element) -> bool:
    """A unit inherits `translate` from its groups and its file."""
    flag = next(filter(None, (each.get("translate") for each in (unit, *unit.iterancestors()))), "yes")
    return flag != "no" and unit.get("restype") != "x-gettext-domain-header"


def _marked_segments(element: Element | None) -> dict[str | None, Element]:
    marks = [] if element is None else element.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def _segments_1(unit: Element) -> Iterator[_Segment]:
    """In XLIFF 1.2, a unit is one segment, unless <mrk mtype="seg"> cuts both its source and its target."""
    target = unit.find("{*}target")
    state, qualifier = (None if target is None else target.get(name) for name in ("state", "state-qualifier"))
    is_guess = bool(_GUESS.search(qualifier or "")) and state not in _APPROVED and unit.get("approved") != "yes"
    sources, targets = _marked_segments(unit.find("{*}seg-source")), _marked_segments(target)
    if sources and (targets or target is None):
        for mid, each in sources.items():
            yield _Segment((unit.get("id"), mid), each, targets.get(mid), state, is_guess)
    else:
        yield _Segment((unit.get("id"), None), unit.find("{*}source"), target, state, is_guess)


def _segments_2(unit: Element) -> Iterator[_Segment]:
    for each in unit.iterfind("{*}segment"):
        state = each.get("state", "initial")
        is_guess = bool(_GUESS.search(each.get("subState", ""))) and state not in _APPROVED
        yield _Segment(
            (unit.get("id"), each.get("id")), each.find("{*}source"), each.find("{*}target"), state, is_guess
        )


def _texts(segment: _Segment) -> tuple[str, str]:
    source, target = render([list(inline_pieces(segment.source)), list(inline_pieces(segment.target))])
    # Many tools fill the target with a copy of the source until somebody translates it.
    untranslated = segment.state == "needs-translation" or (segment.state in ("new", "initial") and target == source)
    return source, "" if untranslated or segment.is_guess else target


class Xliff:
    """XLIFF 1.2 or 2.x, also as Trados, memoQ and Phrase save it."""

    def read(self, file: InputFile) -> Contents:
        root = parse_xml(file)
        parts: list[tuple[LanguageTags, Element]] = [
            ((part.get("source-language", root.get("srcLang")), part.get("target-language", root.get("trgLang"))), part)
            for part in root.iterfind("{*}file")
        ]
        if not parts:
            raise InputError(f"{file} is not XLIFF: it has no <file> element.")
        directions = choose_directions((direction for direction, _ in parts), file.pair)
        chosen = [part for direction, part in parts if direction in directions]
        segments = [
            segment
            for part in chosen
            for tag, split in (("{*}trans-unit", _segments_1), ("{*}unit", _segments_2))
            for unit in filter(_to_translate, part.iter(tag))
            for segment in split(unit)
        ]
        # A segment that holds only inline codes has nothing to translate.
        rows = [(segment.id, *texts) for segment in segments if (texts := _texts(segment))[0]]
        warnings = []
        if len(chosen) < len(parts):
            others = f"{len(parts) - len(chosen)} of its {len(parts)} <file> elements"
            warnings.append(f"{file}: {others} are for other languages, so they are left out.")
        return Contents(
            [source for _, source, _ in rows],
            [[target for _, _, target in rows]],
            *directions[0],
            ids=[row[0] for row in rows],
            warnings=warnings,
        )
