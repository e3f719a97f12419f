"""Replays the noise of a profile on clean text."""

import hashlib
import itertools
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import NormalDist

from robustbench.errors import UnavailableError
from robustbench.formats.profile import read_profile
from robustbench.noisers.base import Proposal
from robustbench.noisers.draws import Draws
from robustbench.noisers.like_model import EditModel
from robustbench.text.alignment import pieces
from robustbench.text.languages import Language

_NORMAL = NormalDist()


def _normal(draws: Draws) -> float:
    return _NORMAL.inv_cdf(draws.uniform() or 0.5)


class Like:
    """Makes the edits that a profile found in real text, as often as they occur there. For any language, as like:FILE.

    It first decides all the edits of p = 1. Each of them is then made with probability p, so that the levels nest.
    """

    version = 1

    def __init__(self, language: Language, profile: str | None = None) -> None:
        if not profile:
            raise UnavailableError("it needs a profile, as in like:traffic.json. Make one with: robustbench profile")
        content = read_profile(Path(profile).expanduser(), language)
        self._language, self._replay = language, content.replay
        self._model = EditModel(language, content.edits, content.replay.counts, content.replay.rules)
        self.identity = {"profile": hashlib.sha256(content.model_dump_json().encode()).hexdigest()}

    def _edited(self, parts: Sequence[str], draws: Draws) -> Iterator[tuple[int, int, str]]:
        """The edits of p = 1, each as the range of pieces that it replaces and the new text."""
        # The draws of one line share a normal variable (a Gaussian copula). That crowds the edits into some lines,
        # and still leaves each edit its own probability.
        shared = math.sqrt(self._replay.unevenness) * _normal(draws)
        spread = math.sqrt(1 - self._replay.unevenness)
        index = 0
        while index < len(parts):
            options = self._model.options(parts, index)
            totals = [*itertools.accumulate(option.probability for option in options)]
            if not options or _NORMAL.cdf(shared + spread * _normal(draws)) >= totals[-1]:
                index += 1
                continue
            option = options[bisect_right(totals, draws.uniform() * totals[-1], hi=len(totals) - 1)]
            text = option.result if isinstance(option.result, str) else option.result.make(parts[index], draws)
            start, stop = index, index + option.length
            if index % 2 and not text:  # a dropped word takes the gap after it along, or the last gap between words
                start, stop = (start, stop + 1) if stop < len(parts) - 1 else (max(1, start - 1), stop)
            yield start, stop, text
            index = stop

    def propose(self, segment: str, draws: Draws) -> Iterator[Proposal]:
        parts = pieces(segment.strip(), self._language)
        if len(parts) == 1:
            return
        starts = [*itertools.accumulate(map(len, parts), initial=len(segment) - len(segment.lstrip()))]
        in_capitals, line_threshold = draws.uniform() < self._replay.capital_lines, draws.uniform()
        unedited = set(range(1, len(parts), 2))
        for index, stop, text in self._edited(parts, draws):
            unedited.difference_update(range(index, stop))
            if in_capitals:
                yield Proposal(starts[index], starts[stop], self._language.upper(text), line_threshold)
            else:
                yield Proposal(starts[index], starts[stop], text, draws.uniform())
        if in_capitals:
            for index in sorted(unedited):
                yield Proposal(starts[index], starts[index + 1], self._language.upper(parts[index]), line_threshold)
