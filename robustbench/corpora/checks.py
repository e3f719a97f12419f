"""Doubts about a test set that do not stop a run."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from fontTools import unicodedata as scripts

from robustbench.corpora.corpus import Corpus
from robustbench.text.languages import Language, Pair

# Writing systems that Unicode does not count as one script.
_SCRIPTS = {"Hans": {"Hani"}, "Hant": {"Hani"}, "Jpan": {"Hani", "Hira", "Kana"}, "Kore": {"Hang", "Hani"}}


def _blank_lines(side: str, lines: Sequence[str]) -> str | None:
    numbers = [str(number) for number, line in enumerate(lines, start=1) if not line.strip()]
    if not numbers:
        return None
    shown = ", ".join(numbers[:10]) + (f" and {len(numbers) - 10} more" if len(numbers) > 10 else "")
    return f"The {side} is blank on line {shown}. Such lines are kept, so that the files stay aligned."


def _wrong_script(side: str, lines: Sequence[str], language: Language) -> str | None:
    counts: Counter[str] = Counter()
    for character, count in Counter("".join(lines)).items():
        if character.isalpha():
            counts[scripts.script(character)] += count
    expected = sum(counts[script] for script in _SCRIPTS.get(language.script, {language.script}))
    if expected >= 0.3 * counts.total():
        return None
    found = scripts.script_name(counts.most_common(1)[0][0])
    return f"The {side} is mostly in the {found} script, which does not match the language {language}. Check --lang."


def corpus_warnings(corpus: Corpus, pair: Pair) -> list[str]:
    found = [_blank_lines("source", corpus.sources), _wrong_script("source", corpus.sources, pair.source)]
    for number, lines in enumerate(corpus.references, start=1):
        side = "reference" if len(corpus.references) == 1 else f"reference {number}"
        found += [_blank_lines(side, lines), _wrong_script(side, lines, pair.target)]
    if corpus.noisy:
        found.append(_blank_lines("noisy twin", corpus.noisy))
    return [*corpus.warnings, *filter(None, found)]


def is_decomposed(lines: Sequence[str]) -> bool:
    """Whether some accent is written as a letter and a mark, where one character would do."""
    return not all(unicodedata.is_normalized("NFC", line) for line in lines)
