"""Warnings about a test set. They do not stop a run."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from fontTools import unicodedata as scripts

from robustbench.corpora.corpus import Corpus
from robustbench.text.languages import Language, Pair

_KEPT = "Such lines are kept, so that the files stay aligned."
_LEAST_IN_SCRIPT = 0.3  # the share of letters that must be in the language's own script
_EXAMINED_LINES = 1000
_KEY = re.compile(r"[A-Za-z]\w*(?:[._/]\w+)+", re.ASCII)  # such as menu.open or BUTTON_SAVE


def _blank_lines(side: str, lines: Sequence[str], consequence: str) -> str | None:
    numbers = [str(number) for number, line in enumerate(lines, start=1) if not line.strip()]
    if not numbers:
        return None
    shown = ", ".join(numbers[:10]) + (f" and {len(numbers) - 10} more" if len(numbers) > 10 else "")
    return f"{side} is blank on line {shown}. {consequence}"


def _wrong_script(side: str, lines: Sequence[str], language: Language) -> str | None:
    counts: Counter[str] = Counter()
    for character, count in Counter("".join(lines)).items():
        if character.isalpha():
            counts[scripts.script(character)] += count
    if sum(counts[script] for script in language.unicode_scripts) >= _LEAST_IN_SCRIPT * counts.total():
        return None
    found = scripts.script_name(counts.most_common(1)[0][0])
    return f"The {side} is mostly in the {found} script, which does not match the language {language}. Check --lang."


def _is_misread_utf8(line: str) -> bool:
    """Whether a line is UTF-8 that was read as a Western encoding, which turns ü into Ã¼."""
    for encoding in ("cp1252", "latin-1"):
        with suppress(UnicodeError):
            return line.encode(encoding).decode() != line
    return False


def _misread_encoding(side: str, lines: Sequence[str]) -> str | None:
    not_ascii = [line for line in lines if not line.isascii()][:_EXAMINED_LINES]
    misread = list(filter(_is_misread_utf8, not_ascii))
    if 2 * len(misread) <= len(not_ascii):
        return None
    return (
        f"The {side} looks like UTF-8 that was read in another encoding, as in: {misread[0]:.60}. "
        "--encoding applies to every file, so save them all as UTF-8."
    )


def _keys_for_text(lines: Sequence[str]) -> str | None:
    examined = lines[:_EXAMINED_LINES]
    if 2 * sum(bool(_KEY.fullmatch(line.strip())) for line in examined) <= len(examined):
        return None
    return "Most source segments look like keys, such as menu.open, and not like text. Give a file with the texts."


def _side_warnings(side: str, lines: Sequence[str], language: Language) -> list[str | None]:
    return [_wrong_script(side, lines, language), _misread_encoding(side, lines)]


def _reference_warnings(references: Sequence[Sequence[str]], language: Language) -> list[str | None]:
    joined = ["".join(lines) for lines in zip(*references, strict=True)]
    side = "The reference" if len(references) == 1 else "Every reference"
    found = [_blank_lines(side, joined, f"{_KEPT} Any output for them counts as wrong, which lowers the scores.")]
    if len(references) == 1:
        return [*found, *_side_warnings("reference", references[0], language)]
    for number, lines in enumerate(references, start=1):
        partly = [line if others.strip() else "reported above" for line, others in zip(lines, joined, strict=True)]
        found.append(_blank_lines(f"Reference {number}", partly, "There, only the other references are used."))
        found += _side_warnings(f"reference {number}", lines, language)
    return found


def corpus_warnings(corpus: Corpus, pair: Pair) -> list[str]:
    """The warnings of the corpus's readers, and then those about blank lines and unexpected text."""
    found = [_blank_lines("The source", corpus.sources, _KEPT), _keys_for_text(corpus.sources)]
    found += _side_warnings("source", corpus.sources, pair.source)
    found += _reference_warnings(corpus.references, pair.target)
    if corpus.noisy:
        found.append(_blank_lines("The noisy source", corpus.noisy, _KEPT))
    return [*corpus.warnings, *filter(None, found)]


def is_decomposed(lines: Sequence[str]) -> bool:
    """Whether some accented letter is written as a letter and a combining mark, though it has its own character."""
    return not all(unicodedata.is_normalized("NFC", line) for line in lines)
