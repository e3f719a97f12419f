"""A plug-in with a noiser, a system and a metric. The entry points in pyproject.toml give them their names."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from robustbench import InputError
from robustbench.plugins import Draws, Language, ScoreScale, SystemContext, TestSet, UnavailableError, clusters


class Vowels:
    """Leaves out the vowels after a token's first letter, as in a text message. For the Latin script."""

    version = 1

    def __init__(self, language: Language, *, keep: float = 0.0) -> None:
        if language.script != "Latn":
            raise UnavailableError("it knows only Latin vowels")
        self._keep = keep  # the probability that a vowel stays

    def corrupt(self, token: str, draws: Draws) -> str:
        first, *rest = clusters(token)
        return first + "".join(letter for letter in rest if letter not in "aeiouäöü" or draws.uniform() < self._keep)


class Glossary:
    """Translates word by word, as glossary:FILE. Each line of the file has a word and its translation."""

    def __init__(self, context: SystemContext, file: str, *, unknown: str = "?") -> None:
        try:
            lines = Path(file).read_text("utf-8-sig").splitlines()
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"The glossary {file} cannot be read as UTF-8 text: {error}") from None
        self._words = {}
        for number, line in enumerate(lines, start=1):
            parts = line.strip().split(maxsplit=1)
            if len(parts) == 1:
                raise InputError(f"{file}, line {number}: the word '{parts[0]}' has no translation.")
            if parts:
                self._words[parts[0]] = parts[1]
        self._unknown = unknown
        self.description = f"a glossary of {len(self._words)} words"
        # Translations are cached under the fingerprint, so it must hold everything that can change them.
        self.fingerprint = {"adapter": "glossary 1", "words": self._words, "unknown": unknown}

    def translate(self, texts: Sequence[str]) -> list[str]:
        return [" ".join(self._words.get(word, self._unknown) for word in text.split()) for text in texts]


class ExactMatch:
    """The share of outputs that equal one of their references, in per cent."""

    title = "Exact"
    signature = "exact:1"
    scale = ScoreScale(higher_is_better=True, bounds=(0, 100))
    needs_references = True
    costly = False
    columns = ("matches", "segments")

    def __init__(self, test_set: TestSet) -> None:
        self._references = test_set.references

    def statistics(self, hypotheses: Sequence[tuple[int, str]]) -> list[list[float]]:
        rows = []
        for index, text in hypotheses:
            matches = any(text.strip() == lines[index].strip() for lines in self._references)
            rows.append([float(matches), 1.0])
        return rows

    @staticmethod
    def score(totals: NDArray[np.float64]) -> NDArray[np.float64]:
        return 100 * totals[..., 0] / totals[..., 1]
