"""What a run found, in sentences made from its numbers."""

from collections.abc import Iterator

from robustbench.formats.run_directory import CLEAN, MetricRecord
from robustbench.formats.wording import counted, listed, metric_name, number, per_cent
from robustbench.reports.costs import Costs, at_measured_level, outcome
from robustbench.reports.failure_rates import failure_sentences
from robustbench.reports.scores import Scores
from robustbench.reports.verdict import SystemComparison

_MOST_DESCRIBED = 4  # with more systems, each one's worst noiser is left to the heat map
_FEW_SEGMENTS = 20


def _comparison(scores: Scores, metric: MetricRecord) -> Iterator[str]:
    comparison = SystemComparison(scores, metric)
    for noise in scores.main_noises:
        sentence = comparison.scores_best(noise)
        if at_measured_level(scores, noise) and len(scores.configuration.levels) > 1:
            found = [
                f"{number(outcome(scores, metric, each, noise).score[0], metric)} for {each}" for each in scores.ranked
            ]
            sentence += f" At the measured rate (p = 1), the scores are {listed(found)}."
        yield sentence
        yield from comparison.reversals(noise)
        if noise == scores.main_noises[0]:
            yield from comparison.loses_least(noise)
    yield from comparison.on_clean_text()


def _caveats(scores: Scores, metric: MetricRecord) -> Iterator[str]:
    near_zero = [system for system in scores.ranked if scores.near_zero(metric, system)]
    if scores.main_noises and near_zero:
        yield f"The {metric_name(metric)} of {listed(near_zero)} is near 0 on clean text, so no loss can be measured."
    if (segments := scores.configuration.dataset.segments) < _FEW_SEGMENTS:
        yield f"With only {counted(segments, 'segment')}, the confidence intervals are too narrow to be trusted."
    for system, reason in scores.run.unranked.items():
        yield f"{system} is not ranked: it {reason}."


def verdict_sentences(scores: Scores, metric: MetricRecord) -> Iterator[str]:
    """How the systems do, with real or replayed noise first."""
    name = metric_name(metric)
    if metric.consistency:
        yield f"{name} compares a system's noisy output with its own clean output. It does not measure quality."
    if len(scores.ranked) > 1:
        yield from _comparison(scores, metric)
    elif scores.ranked:
        (system,) = scores.ranked
        yield from (Costs(scores, metric).of_system(system, noise) for noise in scores.main_noises)
        if not scores.main_noises:
            score = number(scores.mean(metric.label, system, CLEAN), metric)
            yield f"The {name} of {system} is {score} on the text as it stands."
    yield from _caveats(scores, metric)


def cost_sentences(scores: Scores, metric: MetricRecord) -> Iterator[str]:
    """If the user's own noise is known, the worst noiser is left to the details: the text may have none of it."""
    costs = Costs(scores, metric)
    if scores.configuration.real_kinds or scores.replayed:
        yield from costs.of_kinds()
        yield from costs.of_replayed()
    else:
        yield from costs.of_noisers()


def detail_sentences(scores: Scores, metric: MetricRecord) -> Iterator[str]:
    configuration, comparison, costs = scores.configuration, SystemComparison(scores, metric), Costs(scores, metric)
    for noise in scores.main_noises[1:]:
        yield from comparison.loses_least(noise)
    if len(configuration.effective) > 1:
        yield from comparison.by_noiser("scores")
        yield from comparison.by_noiser("loses")
    if len(scores.ranked) <= _MOST_DESCRIBED:
        for system in scores.ranked:
            if worst := costs.worst_noiser(system):
                yield f"{system} loses most under {worst}. {costs.of_system(system, worst)}"
    for record in configuration.noises:
        if record.inert:
            yield (
                f"{record.label} changes only {per_cent(record.full_share, 1)} of the tokens at p = 1. "
                "It says nothing about robustness, and is left out of every overall result."
            )


def findings(scores: Scores, metric: MetricRecord) -> tuple[list[str], list[str]]:
    """The headlines, which are the sentences of the summary, and then the details."""
    headlines = [*verdict_sentences(scores, metric), *cost_sentences(scores, metric), *failure_sentences(scores)]
    return headlines, list(detail_sentences(scores, metric))
