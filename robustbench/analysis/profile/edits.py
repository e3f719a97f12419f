"""The real edits between a corrected line and the line as it was written, each with its kind."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from robustbench.analysis.profile.kinds import classify, known_short_forms
from robustbench.formats.profile import KINDS, Kind
from robustbench.noisers.noise import Edit, Noised
from robustbench.text.alignment import Change, Place, align
from robustbench.text.languages import Language


@dataclass(frozen=True, slots=True)
class RealEdit:
    """The text `clean`, which begins at `start` in the corrected line, was written as `noisy`."""

    start: int
    clean: str
    noisy: str
    place: Place
    kind: Kind

    @classmethod
    def of(cls, change: Change, language: Language) -> "RealEdit":
        kind = classify(change.clean, change.noisy, change.place, language)
        return cls(change.start, change.clean, change.noisy, change.place, kind)


def find_edits(clean: str, noisy: str, language: Language) -> list[RealEdit]:
    """The edits in order. They do not overlap, and together they turn the clean line into the noisy one."""
    return [RealEdit.of(change, language) for change in align(clean, noisy, language, known_short_forms(language.base))]


def by_kind(clean: str, noisy: str, language: Language) -> dict[Kind, Noised]:
    """For each kind of noise in the noisy line: the clean line with only the edits of that kind."""
    edits: dict[Kind, list[Edit]] = {}
    for edit in find_edits(clean, noisy, language):
        edits.setdefault(edit.kind, []).append(Edit(edit.start, edit.start + len(edit.clean), edit.noisy))
    return {kind: Noised.from_edits(clean, each, language) for kind, each in edits.items()}


def count_kinds(pairs: Iterable[tuple[str, str]], language: Language) -> dict[Kind, int]:
    """The number of edits of each kind that occurs in these pairs of a clean and a noisy line."""
    counts = Counter(edit.kind for clean, noisy in pairs for edit in find_edits(clean, noisy, language))
    return {kind: counts[kind] for kind in KINDS if counts[kind]}
