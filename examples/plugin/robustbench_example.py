"""A noiser, a system and a metric. The entry points in pyproject.toml give them their names."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from robustbench import InputError
from robustbench.plugins import Draws, Language, Scale, SystemContext, TestSet, UnavailableError, clusters


class Vowels:
    """Leaves out the vowels after a token's first letter, as in a text message. For the Latin script."""

    version = 1

    def __init__(self, language: Language, *, keep: float = 0.0) -> None:
        if language.script != "Latn":
            raise UnavailableError("it knows only Latin vowels")
        self._keep = keep

    def corrupt(self, token: str, draws: Draws) -> str:
        first, *rest = clusters(token)
        return first + "".join(each for each in rest if each not in "aeiouäöü" or draws.uniform() < self._keep)


class Glossary:
    """Translates word by word, as glossary:FILE. Each line of the file is a word and its translation."""

    def __init__(self, setting: SystemContext, file: str, *, unknown: str = "?") -> None:
        try:
            self._words = dict(
                line.split(maxsplit=1) for line in Path(file).read_text("utf-8-sig").splitlines() if line
            )
        except (OSError, ValueError) as error:
            raise InputError(f"{file} is no glossary: {error}") from None
        self._unknown = unknown
        self.description = f"a glossary of {len(self._words)} words"
        self.fingerprint = {"adapter": "glossary 1", "words": self._words, "unknown": unknown}

    def translate(self, texts: Sequence[str]) -> list[str]:
        return [" ".join(self._words.get(word, self._unknown) for word in text.split()) for text in texts]


class ExactMatch:
    """The share of outputs that are one of their references, in per cent."""

    title = "Exact"
    signature = "exact:1"
    scale = Scale()
    needs_references = True
    costly = False
    columns = ("matches", "segments")

    def __init__(self, test_set: TestSet) -> None:
        self._references = test_set.references

    def statistics(self, hypotheses: Sequence[tuple[int, str]]) -> list[list[float]]:
        return [
            [any(text.strip() == lines[index].strip() for lines in self._references), 1] for index, text in hypotheses
        ]

    @staticmethod
    def score(totals: NDArray[np.float64]) -> NDArray[np.float64]:
        return 100 * totals[..., 0] / totals[..., 1]
