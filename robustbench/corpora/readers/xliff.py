"""XLIFF 1.2 and 2.x, the exchange format of translation tools."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from robustbench.corpora.readers.base import Contents, InputFile
from robustbench.corpora.readers.directions import Direction, choose_directions
from robustbench.corpora.readers.inline import render
from robustbench.corpora.readers.xml_tree import Element, inline_pieces, parse_xml
from robustbench.errors import InputError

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
        parts: list[tuple[Direction, Element]] = [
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
