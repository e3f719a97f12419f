"""The first lines of the summary: the verdict in plain words, for a reader who reads nothing else."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

from robustbench.formats.run_directory import CLEAN, OVERALL, REAL, MetricRecord
from robustbench.formats.wording import listed, metric_name, number, per_cent
from robustbench.reports.costs import Costs, at_measured_level, outcome
from robustbench.reports.ranking import Ranking
from robustbench.reports.scores import MEASURED_LEVEL, Scores


def _limits(ranking: Ranking, leader: str, noise: str) -> list[str]:
    """What a reader must know about a lead in the mean score."""
    limits = []
    if noise == OVERALL:
        dependences = ranking.dependences(leader)
        if len(dependences) > 1:
            limits.append("its lead is narrow")
        elif dependences:
            limits.append(f"its lead rests mostly on one noiser, {dependences[0].noise}")
        if beaten := list(dict.fromkeys(each for noises in ranking.reversals(leader).values() for each in noises)):
            limits.append(f"another system beats it under {listed(beaten)}")
    if not limits and noise not in (CLEAN, REAL) and ranking.levels_led_by_others(leader, noise):
        limits.append("not at every noise level")
    return limits


def _best_system(scores: Scores, metric: MetricRecord, noise: str) -> str:
    ranking = Ranking(scores, metric, "scores")
    best = f"the {'most consistent' if metric.consistency else 'best'} {scores.where(noise)}"
    if (leader := ranking.lead(noise).leader) is None:
        return f"No system is clearly {best}."
    dependences = ranking.dependences(leader) if noise == OVERALL else []
    if len(dependences) == 1 and dependences[0].reverses:
        return (
            f"No system is clearly {best}. {leader} is ahead on average only because of one noiser, "
            f"{dependences[0].noise}. Without that noiser, {dependences[0].rival} is ahead."
        )
    if limits := _limits(ranking, leader, noise):
        return f"{leader} is {best} on average, but {', and '.join(limits)}."
    return f"{leader} is {best}."


def _strength(scores: Scores, metric: MetricRecord, noise: str) -> str:
    """How much of the text the noise changes. A loss means little to a reader who does not know this."""
    configuration = scores.configuration
    noises = [each.label for each in configuration.effective] if noise == OVERALL else [noise]
    levels: Sequence[float | None] = configuration.levels
    if noise == REAL:
        subject, levels = "The real noise", [None]
    elif at_measured_level(scores, noise):
        subject, levels = "At its measured rate, the replayed noise", [MEASURED_LEVEL]
    else:
        subject = "On average, the added noise" if len(noises) * len(levels) > 1 else "The added noise"
    share = fmean(scores.row(metric.label, scores.systems[0], each, p).noised_share for each in noises for p in levels)
    return f"{subject} changes {per_cent(share)} of the words"


def _span(losses: Sequence[float], show: Callable[[float], str]) -> str:
    least, most = show(min(losses)), show(max(losses))
    if least == most:
        return most
    return f"up to {most}" if min(losses) <= 0 or least == show(0) else f"{least} to {most}"


def _cost(scores: Scores, metric: MetricRecord, noise: str) -> str:
    costs, name = Costs(scores, metric), metric_name(metric)
    if not costs.systems:
        return ""
    whose = f"the {name} of {costs.systems[0]}" if len(costs.systems) == 1 else f"the systems' {name}"
    if not any(costs.clearly_loses(system, noise) for system in costs.systems):
        effect = f"does no clear harm to {whose}"
    elif metric.ratios:
        losses = [1 - outcome(scores, metric, system, noise).retention[0] for system in costs.systems]
        effect = f"lowers {whose} by {_span(losses, per_cent)}"
    else:
        losses = [costs.loss(system, noise) for system in costs.systems]
        effect = f"makes {whose} worse by {_span(losses, partial(number, metric=metric))} points"
    return f"{_strength(scores, metric, noise)}, and {effect}."


def headline(scores: Scores, metric: MetricRecord) -> str:
    """Which system is best, and what the noise costs. It is about real or replayed noise if the run has any."""
    if not scores.ranked:
        return "No system can be ranked."
    noise, sentences = next(iter(scores.main_noises), CLEAN), []
    if len(scores.ranked) > 1 and (noise != CLEAN or not metric.consistency):
        sentences.append(_best_system(scores, metric, noise))
    if noise != CLEAN:
        sentences.append(_cost(scores, metric, noise))
    return " ".join(filter(None, sentences))
