"""Fits the model that the noiser `like` replays.

Each estimate leaves the edit in question out of the counts. Without that, the model would match the profiled text
well and make too few edits on any other text, which has words that the table lacks.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import NormalDist

from robustbench.analysis.profile.edits import RealEdit
from robustbench.analysis.profile.kinds import typo_type
from robustbench.analysis.profile.sample import SampledLine
from robustbench.analysis.profile.table import frequent_edits, table_sides
from robustbench.formats.profile import FrequentEdit, ReplayParameters
from robustbench.noisers.like_model import SMOOTHING, EditModel, site_at, table_key
from robustbench.noisers.like_rules import MARK, PLAIN_MARKS, Site
from robustbench.text.alignment import Place, pieces
from robustbench.text.languages import Language

_LEAST_COUNT, _MOST_COUNTS = 3, 10_000  # of the words and gaps whose counts are stored
_UNEVENNESS_LINES, _MOST_UNEVENNESS = 3000, 0.9


def is_in_capitals(line: str) -> bool:
    return line.isupper() and len(line.split()) >= 3


def _rule_of(edit: RealEdit, first: bool) -> str:
    """The name of the general rule that makes edits like this one. `first` is true for the line's first word."""
    clean, noisy = edit.clean, edit.noisy
    if edit.kind == "misspelling":
        return typo_type(clean, noisy)
    if edit.kind == "case":
        if sum(map(str.isupper, noisy)) <= sum(map(str.isupper, clean)):
            return "lower_first" if first else "lower"
        return "upper" if noisy.isupper() else "capitalise"
    if edit.kind == "spacing":
        return "stray_space" if edit.place != "word" else "join" if len(noisy) < len(clean) else "split"
    if edit.kind != "punctuation":
        return edit.kind
    if clean.translate(PLAIN_MARKS).lower() == noisy.lower():
        return "plain_marks"
    if edit.place == "word":
        return "join" if "-" in clean or " " in clean else "drop_apostrophe"
    return "drop_marks" if len(MARK.findall(noisy)) < len(MARK.findall(clean)) else "change_mark"


def _rule_share(occurrences: int) -> float:
    """The weight that the general rules have at a word or gap, when one of its occurrences is left out."""
    return SMOOTHING / (max(occurrences - 1, 0) + SMOOTHING)


def _rule_weights(
    lines: Sequence[SampledLine], sites: Counter[Site], model: EditModel, language: Language
) -> dict[str, float]:
    """For each rule: the edits that the table would have missed, divided by the rule's chances to make them."""
    missed: dict[str, float] = defaultdict(float)
    for line in lines:
        first_word = len(pieces(line.clean, language)[0])
        for edit in line.edits:
            clean, _ = table_sides(edit, language)
            missed[_rule_of(edit, edit.start == first_word)] += _rule_share(model.occurrences(edit.place, clean))
    shares = [(site, count * _rule_share(model.occurrences(site.place, site.text))) for site, count in sites.items()]
    chances = {name: sum(share for site, share in shares if model.rules[name].applies(site)) for name in missed}
    return {name: round(missed[name] / chances[name], 6) for name in sorted(missed) if chances[name]}


def _unevenness(lines: Sequence[SampledLine], model: EditModel, language: Language) -> float:
    """The correlation of the Gaussian copula under which edits share a line as often as the real ones do.

    The covariance of two edits with normal thresholds s and t is about φ(s)φ(t)(r + s·t·r²/2): the first two terms
    of the tetrachoric series. This sums both sides over all pairs of sites in a line, and solves for r.
    """
    normal, sums = NormalDist(), [0.0, 0.0, 0.0]  # the observed covariance, and the factors of r and of r²/2
    for line in lines:
        parts = pieces(line.clean, language)
        edited = {(edit.start, edit.place == "word") for edit in line.edits}
        terms = []
        for index, start in enumerate(itertools.accumulate(map(len, parts[:-1]), initial=0)):
            site, happened = site_at(parts, index), (start, index % 2 == 1) in edited
            chance = sum(option.probability for option in model.options(parts, index))
            if count := model.occurrences(site.place, site.text):  # leave this occurrence out of the estimate
                chance = (chance * (count + SMOOTHING) - happened) / (count - 1 + SMOOTHING)
            chance = min(max(chance, 1e-4), 1 - 1e-4)
            threshold = normal.inv_cdf(chance)
            terms.append((happened - chance, normal.pdf(threshold), threshold * normal.pdf(threshold)))
        for number, column in enumerate(zip(*terms, strict=True)):
            sums[number] += sum(column) ** 2 - sum(term**2 for term in column)
    observed, linear, quadratic = sums
    if observed <= 0:
        return 0.0
    correlation = 2 * observed / (linear + math.sqrt(max(0.0, linear**2 + 2 * quadratic * observed)))
    return round(min(correlation, _MOST_UNEVENNESS), 4)


def _without_capitals(line: SampledLine, language: Language) -> SampledLine:
    """A line in capitals is one choice of its writer, so its words must not count as separate edits of case."""
    edits = [
        RealEdit(edit.start, edit.clean, language.lower(edit.noisy), edit.place, edit.kind)
        for edit in line.edits
        if edit.kind != "case"
    ]
    return SampledLine(line.clean, language.lower(line.noisy), [edit for edit in edits if edit.clean != edit.noisy])


def fit(sample: Sequence[SampledLine], language: Language) -> tuple[list[FrequentEdit], ReplayParameters]:
    """Returns the table of frequent edits, and the other parameters of the noiser `like`."""
    in_capitals = [is_in_capitals(line.noisy) and not line.clean.isupper() for line in sample]
    lines = [
        _without_capitals(line, language) if flag else line for line, flag in zip(sample, in_capitals, strict=True)
    ]
    edits = frequent_edits(lines, language)
    cut = (pieces(line.clean, language) for line in lines)
    sites = Counter(site_at(parts, index) for parts in cut for index in range(len(parts)))
    totals: Counter[tuple[Place, str]] = Counter()
    for site, count in sites.items():
        totals[site.place, table_key(site.text)] += count
    counts: dict[Place, dict[str, int]] = {}
    for (place, text), count in totals.most_common(_MOST_COUNTS):
        if count >= _LEAST_COUNT:
            counts.setdefault(place, {})[text] = count
    weights = _rule_weights(lines, sites, EditModel(language, edits, counts, {}), language)
    some_lines = lines[:: math.ceil(len(lines) / _UNEVENNESS_LINES)]
    unevenness = _unevenness(some_lines, EditModel(language, edits, counts, weights), language)
    # Lines in capitals tend to be short, and the noiser chooses lines of any length, so this is a share of the text.
    lengths = [len(line.clean) for line in lines]
    capital_lines = round(sum(itertools.compress(lengths, in_capitals)) / max(1, sum(lengths)), 6)
    return edits, ReplayParameters(rules=weights, counts=counts, capital_lines=capital_lines, unevenness=unevenness)
