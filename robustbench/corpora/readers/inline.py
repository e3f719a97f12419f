"""Inline codes, which stand for formatting or variables inside a segment, become placeholders such as {1}."""

import itertools
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import regex

# A letter or digit of a script that puts spaces between its words.
_SPACED_CHARACTER = regex.compile(r"(?![\p{Line_Break=ID}\p{Line_Break=CJ}\p{Line_Break=SA}])[\p{L}\p{N}\p{M}]")


@dataclass(frozen=True)
class Code:
    identity: Hashable  # the same code has the same identity in a segment and in its translation


Piece = str | Code


def _joined(pieces: Iterable[Piece], placeholders: dict[Hashable, str], free: Iterator[str]) -> str:
    text, after_code = "", False
    seen: Counter[Code] = Counter()
    for piece in filter(None, pieces):
        if isinstance(piece, Code):
            seen[piece] += 1
            if (piece, seen[piece]) not in placeholders:
                placeholders[piece, seen[piece]] = next(free)
            touching, part = text[-1:], placeholders[piece, seen[piece]]
        else:
            touching, part = piece[0] if after_code else "", piece
        text += f" {part}" if _SPACED_CHARACTER.match(touching) else part
        after_code = isinstance(piece, Code)
    return " ".join(filter(None, map(str.strip, text.split("\n"))))


def render(versions: Sequence[Sequence[Piece]]) -> list[str]:
    """The texts of a segment and its translations. A version that has only codes and no text is blank.

    A code gets the same number in each version. A space separates it from a word, so that noise and scores treat the
    word as they would in plain text.
    """
    texts = ["".join(piece for piece in pieces if isinstance(piece, str)) for pieces in versions]
    candidates = (f"{{{number}}}" for number in itertools.count(1))
    taken = {each for text in texts for each in regex.findall(r"\{\d+\}", text)}
    free = (each for each in candidates if each not in taken)
    placeholders: dict[Hashable, str] = {}
    return [
        _joined(pieces, placeholders, free) if text.strip() else ""
        for pieces, text in zip(versions, texts, strict=True)
    ]
