"""The probability of each edit at each word and gap of a clean line, according to a profile.

A word that the profiled text had `n` times, and that was written in some way `c` times, is written in that way
with probability c / (n + SMOOTHING). The general rules share the weight SMOOTHING / (n + SMOOTHING). So common
words follow the table, and rare or unseen words follow the rules.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from robustbench.formats.profile import FrequentEdit
from robustbench.noisers.like_rules import Rule, Site, general_rules
from robustbench.text.alignment import LONGEST_PHRASE, Place, place_of
from robustbench.text.languages import Language

SMOOTHING = 3


def table_key(text: str) -> str:
    """Test sets differ in their apostrophes, so the table treats both forms as one."""
    return text.replace("’", "'")


def site_at(parts: Sequence[str], index: int) -> Site:
    return Site(parts[index], place_of(index, parts), index == 1)


@dataclass(frozen=True, slots=True)
class Option:
    """One edit that can happen at a site."""

    probability: float
    result: str | Rule
    length: int = 1  # how many words and gaps it replaces


class EditModel:
    def __init__(
        self,
        language: Language,
        edits: Sequence[FrequentEdit],
        counts: Mapping[Place, Mapping[str, int]],
        weights: Mapping[str, float],
    ) -> None:
        self.rules = general_rules(language, edits)
        self._weights = {name: weight for name, weight in weights.items() if weight and name in self.rules}
        self._table: dict[tuple[Place, str], list[FrequentEdit]] = {}
        for edit in edits:
            if edit.kind != "added":  # it has no clean word to be looked up by
                self._table.setdefault((edit.place, table_key(edit.clean)), []).append(edit)
        self._counts = {
            key: sum({edit.clean: edit.clean_count for edit in found}.values()) for key, found in self._table.items()
        }
        self._counts |= {(place, text): count for place, each in counts.items() for text, count in each.items()}
        self._own_options = lru_cache(maxsize=2**15)(self._find_own_options)

    def occurrences(self, place: Place, text: str) -> int:
        """How often the profiled text had this word, phrase or gap. It is 0 for a rare one that never changed."""
        return self._counts.get((place, table_key(text)), 0)

    def _listed(self, place: Place, text: str, length: int) -> list[Option]:
        return [
            Option(edit.count / (self.occurrences(place, text) + SMOOTHING), edit.noisy, length)
            for edit in self._table.get((place, table_key(text)), ())
        ]

    def _find_own_options(self, site: Site) -> list[Option]:
        share = SMOOTHING / (self.occurrences(site.place, site.text) + SMOOTHING)
        rules = ((self.rules[name], weight) for name, weight in self._weights.items())
        general = [Option(share * weight, rule) for rule, weight in rules if rule.applies(site)]
        return self._listed(site.place, site.text, 1) + general

    def options(self, parts: Sequence[str], index: int) -> list[Option]:
        """The edits that can start at one of a line's `pieces`."""
        options = self._own_options(site_at(parts, index))
        if index % 2:
            for length in range(3, min(2 * LONGEST_PHRASE, len(parts) - index), 2):
                options = options + self._listed("word", "".join(parts[index : index + length]), length)
        return options
