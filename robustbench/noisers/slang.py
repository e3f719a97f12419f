"""Abbreviations and chat spellings, from a model-written table."""

import re
from collections.abc import Container, Iterator, Sequence
from functools import cache

from robustbench.errors import UnavailableError
from robustbench.noisers.base import Proposal
from robustbench.noisers.draws import Draws
from robustbench.noisers.slang_tables import TABLES
from robustbench.text.alignment import LONGEST_PHRASE, pieces
from robustbench.text.languages import Language


def _entries(code: str) -> Iterator[tuple[str, list[str]]]:
    for entry in filter(None, re.split(r"; |\n", TABLES.get(code, ""))):
        standard, forms = entry.split(": ")
        yield standard, forms.split()


@cache
def slang_table(code: str) -> dict[str, tuple[str, ...]]:
    """Each standard word or phrase with its chat forms, in lower case. It is empty for a language without a table."""
    return {standard: tuple(form.rstrip("*") for form in forms) for standard, forms in _entries(code)}


@cache
def standard_forms(code: str) -> dict[str, str]:
    """The table read backwards. It leaves out the chat forms that often mean something else."""
    standards: dict[str, str] = {}
    for standard, forms in _entries(code):
        for form in forms:
            if not form.endswith("*"):
                standards.setdefault(form, standard)
    return standards


def _longest_phrase(parts: Sequence[str], index: int, table: Container[str]) -> tuple[int, str] | None:
    """The index after the longest phrase of the table that starts at this word, and the phrase."""
    for stop in range(min(index + 2 * LONGEST_PHRASE - 1, len(parts) - 1), index, -2):
        if (phrase := "".join(parts[index:stop]).lower().replace("’", "'")) in table:
            return stop, phrase
    return None


class Slang:
    """Writes words and phrases as people do in chats, such as "ppl" and "idk". For de, en and fr."""

    version = 1

    def __init__(self, language: Language) -> None:
        self._language, self._table = language, slang_table(language.base)
        if not self._table:
            raise UnavailableError(f"it has tables for {', '.join(TABLES)}, and none for {language}")

    def propose(self, segment: str, draws: Draws) -> Iterator[Proposal]:
        parts, index = pieces(segment, self._language), 1
        start = len(parts[0])
        while index < len(parts):
            stop, phrase = _longest_phrase(parts, index, self._table) or (index + 1, None)
            clean = "".join(parts[index:stop])
            if phrase is not None:
                forms = self._table[phrase]
                # Each form is half as likely as the one before it.
                form = draws.weighted(forms, [2 ** (len(forms) - rank) for rank in range(len(forms))])
                if len(clean) > 1 and clean.isupper():
                    form = form.upper()
                elif clean[0].isupper() and index == 1:
                    form = form.capitalize()
                yield Proposal(start, start + len(clean), form, draws.uniform())
            start, index = start + len(clean) + len(parts[stop]), stop + 1
