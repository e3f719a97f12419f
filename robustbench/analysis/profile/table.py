"""Builds a profile's table of frequent edits."""

from collections import Counter
from collections.abc import Iterable, Sequence

from robustbench.analysis.profile.edits import RealEdit
from robustbench.analysis.profile.sample import SampledLine
from robustbench.formats.profile import FrequentEdit
from robustbench.text.alignment import LONGEST_PHRASE, Place, pieces, place_of
from robustbench.text.languages import Language

MOST_EDITS = 20_000
_LONGEST_TEXT = 60  # a longer edit will not happen again


def table_sides(edit: RealEdit, language: Language) -> tuple[str, str]:
    """The clean and the noisy text as the table has them. Dropped and added words lose the gap that went with them."""
    if edit.kind not in ("dropped", "added"):
        return edit.clean, edit.noisy
    words = "".join(pieces(edit.clean or edit.noisy, language)[1:-1])
    return (words, "") if edit.clean else ("", words)


def _occurrences(
    lines: Iterable[str], wanted: set[tuple[Place, str]], language: Language
) -> Counter[tuple[Place, str]]:
    """How often each of the wanted gaps, words and phrases occurs."""
    cuts = (pieces(text, language) for place, text in wanted if place == "word")
    phrase_starts = {parts[1] for parts in cuts if len(parts) > 3}
    counts: Counter[tuple[Place, str]] = Counter()
    for line in lines:
        parts = pieces(line, language)
        found = [(place_of(index, parts), part) for index, part in enumerate(parts)]
        for index in range(1, len(parts), 2):
            if parts[index] in phrase_starts:
                stops = range(index + 3, min(index + 2 * LONGEST_PHRASE, len(parts)), 2)
                found += [("word", "".join(parts[index:stop])) for stop in stops]
        counts.update(filter(wanted.__contains__, found))
    return counts


def frequent_edits(lines: Sequence[SampledLine], language: Language) -> list[FrequentEdit]:
    counts = Counter((*table_sides(edit, language), edit.kind, edit.place) for line in lines for edit in line.edits)
    kept = [(key, count) for key, count in counts.most_common() if max(map(len, key[:2])) <= _LONGEST_TEXT][:MOST_EDITS]
    clean_counts = _occurrences((line.clean for line in lines), {(key[3], key[0]) for key, _ in kept}, language)
    noisy_counts = _occurrences((line.noisy for line in lines), {(key[3], key[1]) for key, _ in kept}, language)
    return [
        FrequentEdit(
            clean=clean,
            noisy=noisy,
            kind=kind,
            place=place,
            count=count,
            # Very long phrases are not searched for, but each side occurred at least as often as the edit.
            clean_count=0 if kind == "added" else max(count, clean_counts[place, clean]),
            noisy_count=0 if kind == "dropped" else max(count, noisy_counts[place, noisy]),
        )
        for (clean, noisy, kind, place), count in kept
    ]
