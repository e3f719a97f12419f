"""Lexicons of misspellings, which the noiser `natural` reads and `data learn` writes. See docs/data.md."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from unicodedata import normalize

from rapidfuzz.distance import Indel

from robustbench.corpora.readers.spreadsheets import SEPARATORS, Spreadsheet, read_word_table
from robustbench.errors import InputError
from robustbench.store import files
from robustbench.text.alignment import align
from robustbench.text.languages import Language
from robustbench.text.spans import touching
from robustbench.text.tokens import token_spans

Lexicon = dict[str, dict[str, int]]  # each word's misspellings, and how often each was seen

_HEADINGS = {
    "word": "word|token|correct|correction|clean",
    "misspelling": "misspelling|misspelled|typo|error|wrong|noisy|variant",
    "count": "count|frequency|freq|n",
}
_NUMBER = re.compile(r"[-+(]?[0-9][0-9.,]*[%)]?")
_FORMAT = "Each row must hold a word and then its misspellings, or a word, one misspelling and a count."


@dataclass(frozen=True)
class _LexiconRow:
    path: Path
    line: int
    cells: Sequence[str]  # those that are not empty
    columns: Sequence[str]  # all cells, in their places

    def error(self, fault: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {fault}")


def _most(rows: Sequence[_LexiconRow], holds: Callable[[Sequence[str]], object]) -> bool:
    return 2 * sum(bool(holds(row.cells)) for row in rows) > len(rows)


def _rows(path: Path, table: Spreadsheet) -> list[_LexiconRow]:
    rows = []
    for number, cells in table.rows:
        columns = [" ".join(normalize("NFC", cell).split()) for cell in (cells if cells[1:] else cells[0].split())]
        rows.append(_LexiconRow(path, number, list(filter(None, columns)), columns))
        # A sign that every token has, as in `house, huose,`, is punctuation that belongs to the tokens.
        is_mixed = re.search(r"\w[,;]$", columns[0]) and not all(columns[0][-1] in cell for cell in rows[-1].cells)
        if is_mixed and table.separator == " ":
            raise rows[-1].error(f"'{columns[0][-1]}' separates the words of this row, but not those of the others.")
    return rows


def _role(name: str) -> str:
    return next((role for role, names in _HEADINGS.items() if re.fullmatch(f"({names})s?", name.strip(), re.I)), "")


def _named_columns(cells: Sequence[str]) -> list[int]:
    roles = list(map(_role, cells))
    return (
        [roles.index("word"), roles.index("misspelling")] if roles.count("word") == 1 and "misspelling" in roles else []
    )


def _is_number(place: int, cells: Sequence[str]) -> bool:
    return len(cells) > 1 and bool(_NUMBER.fullmatch(cells[place]))


def _counted_columns(rows: Sequence[_LexiconRow]) -> list[str]:
    """What each column holds, if a file without a header has a column of numbers."""
    for place in (-1, 0, 1):
        if _most(rows, partial(_is_number, place)):
            roles = ["word", "misspelling"]
            roles.insert(place % 3, "count")
            return roles
    return []


def _entries(row: _LexiconRow, cells: Sequence[str], roles: Sequence[str]) -> tuple[str, list[str], int]:
    """The word, its misspellings and their count. Cells beyond the last named column are more misspellings."""
    named: dict[str, list[str]] = defaultdict(list)
    for role, cell in zip([*roles, *["misspelling"] * len(cells)], cells, strict=False):
        if cell:
            named[role].append(cell)
    if "count" in roles and any(len(named[role]) != 1 for role in _HEADINGS):
        raise row.error(
            "the file has a column of counts, so each row needs one word, one misspelling and one count. "
            "If the numbers are misspellings, start the file with the header row: word misspelling"
        )
    if not named["word"]:
        raise row.error("the word is missing.")
    count = named["count"][0] if "count" in roles else "1"
    if not re.fullmatch("[0-9]{1,12}", count):
        raise row.error(f"the count '{count}' is not a whole number.")
    return named["word"][0], named["misspelling"], int(count)


def _listed(row: _LexiconRow) -> list[str]:
    """The misspellings in a row of a file with no header. Spaces separate them, as tabs do."""
    word, *cells = row.cells

    def likeness(text: str) -> float:
        return SequenceMatcher(None, word.lower(), text.lower()).ratio()

    for cell in cells:
        if " " in cell and likeness(cell) > max(map(likeness, cell.split())):
            raise row.error(
                f"'{cell}' could be one misspelling or several. If it is one, start the file with a header row that "
                "names the columns word and misspelling."
            )
    return " ".join(cells).split()


def read_lexicon(path: Path, encoding: str = "utf-8") -> Lexicon:
    """In a file without counts, every misspelling has the count 1, however often it is listed."""
    table = read_word_table(path, encoding, _named_columns, f"{SEPARATORS}: ")
    header, rows = list(map(_role, table.header)), _rows(path, table)
    roles = header or _counted_columns(rows)
    if not header and _most(rows, lambda cells: len(cells) > 2 and re.fullmatch("[-=<>→]+", cells[1])):
        raise rows[0].error(f"an arrow or a dash stands between the words. {_FORMAT}")
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if roles:
            word, misspellings, count = _entries(row, row.columns if header else row.cells, roles)
        else:
            word, misspellings, count = row.cells[0], _listed(row), 1
        for misspelling in misspellings:
            found[word][misspelling] = found[word][misspelling] + count if "count" in roles else 1
        if " " in word:
            raise row.error(f"'{word}' is a phrase, but `natural` replaces one word at a time. Remove the row.")
    lexicon = {
        word: {form: count for form, count in sorted(forms.items()) if count and form != word}
        for word, forms in found.items()
    }
    if not any(lexicon.values()):
        raise InputError(f"{path} has no misspellings. {_FORMAT}")
    return {word: forms for word, forms in lexicon.items() if forms}


def write_lexicon(path: Path, lexicon: Mapping[str, Mapping[str, int]]) -> None:
    rows = (f"{word}\t{form}\t{count}" for word, forms in lexicon.items() for form, count in forms.items())
    files.write_lines(path, ["\t".join(_HEADINGS), *rows])


_LEAST_LIKENESS = 0.5  # two words that are less alike are different words, and not a word and its misspelling


def learn_lexicon(versions: Iterable[tuple[str, str]], language: Language) -> Lexicon:
    """`natural` matches whole tokens, so both a token with its punctuation and the bare word become keys."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for noisy, clean in versions:
        tokens = token_spans(clean, language)
        for change in align(clean, noisy, language):
            word, form, end = change.clean, change.noisy, change.start + len(change.clean)
            # A split word, or two words run together, is not a misspelling of one word.
            is_one_word = change.place == "word" and word.split() == [word] and form.split() == [form]
            if is_one_word and Indel.normalized_similarity(word.lower(), form.lower()) >= _LEAST_LIKENESS:
                found[word][form] += 1
                for left, right in touching(tokens, change.start + 1, end - 1):
                    if right - left > len(word):
                        found[clean[left:right]][clean[left : change.start] + form + clean[end:right]] += 1
    return {word: dict(counts.most_common()) for word, counts in sorted(found.items())}
