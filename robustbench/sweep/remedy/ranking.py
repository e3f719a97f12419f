"""Chooses the best chain of defences on the first half of the segments, and scores all of them on the second."""

import math
import operator
from collections.abc import Mapping, Sequence

from robustbench.formats.remedies import (
    DefenceRanking,
    DefendedScores,
    Interval,
    PlainScores,
    RankedDefence,
    Remedies,
    learned_profile_path,
)
from robustbench.formats.run_directory import MetricRecord
from robustbench.progress import Progress
from robustbench.stats.bootstrap import Bootstrap, Estimate
from robustbench.sweep.plan import Plan
from robustbench.sweep.remedy.candidates import Candidates
from robustbench.sweep.remedy.steps import Chain, chain_name
from robustbench.sweep.remedy.trials import Texts, Trials, spread_conditions, undefended_halves
from robustbench.systems.lookup import chain_of

_LEAST_BENEFIT = 0.01  # as a share of the loss. A defence that adds less is not worth a place in the chain


def _benefit(gain: float, cost: float) -> float:
    """What defences are ranked by. A rise on clean text is usually chance, so it is not counted."""
    return gain - max(cost, 0)


def _joined(chains: Sequence[Chain], members: Sequence[Chain]) -> Chain:
    """The steps of the members, each once, in the order that they have in `chains`."""
    return tuple(dict.fromkeys(step for chain in chains if chain in members for step in chain))


def _best_chain(trials: Trials, metric: MetricRecord, undefended: Texts, singles: Mapping[Chain, Texts]) -> Chain:
    """Goes through the defences from the best to the worst, and keeps each that improves the chain so far."""

    def scores(texts: Texts) -> list[float]:
        return [metric.sign * float(metric.score(rows.sum(axis=0))) for rows in trials.statistics(metric.label, texts)]

    plain_clean, plain_noisy = scores(undefended)

    def benefit(texts: Texts) -> float:
        clean, noisy = scores(texts)
        return _benefit(noisy - plain_noisy, plain_clean - clean)

    if plain_clean <= plain_noisy:
        return ()
    members: list[Chain] = []
    best = 0.0
    for candidate in sorted(singles, key=lambda chain: -benefit(singles[chain])):
        chain = _joined(list(singles), [*members, candidate])
        texts = undefended.behind(chain)
        trials.translate([texts], chain_name(chain))
        if (found := benefit(texts)) > best + _LEAST_BENEFIT * (plain_clean - plain_noisy):
            members, best = [*members, candidate], found
    return _joined(list(singles), members)


def _interval(estimate: Estimate) -> Interval:
    value, low, high = (None if math.isnan(each) else each + 0.0 for each in (estimate.value, *estimate.interval()))
    return Interval(value=value, low=low, high=high)


def _defended_scores(metric: MetricRecord, plain: Sequence[Estimate], defended: Sequence[Estimate]) -> DefendedScores:
    """`plain` and `defended` are the scores on clean and on noisy text."""

    def improvement(new: Estimate, old: Estimate) -> Estimate:
        return new - old if metric.higher_is_better else old - new

    gain = improvement(defended[1], plain[1])
    return DefendedScores(
        clean=defended[0].value,
        noisy=defended[1].value,
        gain=_interval(gain),
        recovered=_interval(gain.over(improvement(plain[0], plain[1]))),
        cost=_interval(improvement(plain[0], defended[0])),
    )


def _pre_option(plan: Plan, system: str, chain: Chain) -> str | None:
    """The value of `pre=` that puts the chain before the defences that the system already has."""
    spec = plan.systems[system].choice.spec
    specs = [step.spec for step in chain] + [str(each) for each in (chain_of(spec) if spec else [])]
    if None in specs:
        return None
    value = "+".join(map(str, specs))
    return '"{}"'.format(value.replace('"', '""')) if "," in value else value


def _report(plan: Plan, system: str, trials: Trials, versions: Mapping[Chain, Texts], chosen: Chain) -> DefenceRanking:
    """`versions` holds the reporting segments behind each chain. The empty chain comes first."""
    undefended, metrics = versions[()], plan.run.configuration.metrics
    bootstrap = Bootstrap(len(undefended.segments))
    estimates: dict[str, dict[Chain, Sequence[Estimate]]] = {}
    for metric in metrics:
        statistics = [rows for texts in versions.values() for rows in trials.statistics(metric.label, texts)]
        found = bootstrap.estimates(metric.score, statistics)
        estimates[metric.label] = dict(zip(versions, zip(found[::2], found[1::2], strict=True), strict=True))
    defences = [
        RankedDefence(
            name=chain_name(chain),
            pre=_pre_option(plan, system, chain),
            changed_noisy=sum(map(operator.ne, texts.noisy, undefended.noisy)),
            changed_clean=sum(map(operator.ne, texts.clean, undefended.clean)),
            scores={
                metric.label: _defended_scores(metric, estimates[metric.label][()], estimates[metric.label][chain])
                for metric in metrics
            },
        )
        for chain, texts in versions.items()
        if chain
    ]

    def rank(defence: RankedDefence) -> tuple[bool, float]:
        scores = defence.scores[metrics[0].label]
        return defence.name != chain_name(chosen), -_benefit(scores.gain.value or 0, scores.cost.value or 0)

    return DefenceRanking(
        system=system,
        chosen=chain_name(chosen) or None,
        undefended={
            label: PlainScores(clean=each[()][0].value, noisy=each[()][1].value) for label, each in estimates.items()
        },
        defences=sorted(defences, key=rank),
    )


def rank_defences(plan: Plan, candidates: Candidates, progress: Progress) -> None:
    """Writes `remedies.json` into the directory of a finished run."""
    run, metric = plan.directory.read_finished(), plan.run.configuration.metrics[0]
    conditions = spread_conditions(candidates.conditions, len(plan.corpus.sources))
    choosing, reporting = undefended_halves(plan, conditions)
    to_choose_from = {chain: choosing.behind(chain) for chain in candidates.chains}
    to_report = {chain: reporting.behind(chain) for chain in [(), *candidates.chains]}
    rankings, notes = [], list(candidates.notes)
    for system in [each.label for each in run.configuration.systems]:
        if system in run.unranked:
            notes.append(f"No defences were tried for {system}, because it {run.unranked[system]}.")
            continue
        trials = Trials(plan, system, [choosing, reporting], conditions, progress)
        trials.translate([*to_choose_from.values(), *to_report.values()], "each defence")
        chosen = _best_chain(trials, metric, choosing, to_choose_from)
        versions = to_report | {chosen: reporting.behind(chosen)}
        trials.translate([versions[chosen]], "the best chain")
        rankings.append(_report(plan, system, trials, versions, chosen))
        if trials.unanswered:
            notes.append(
                f"{system} gave no answer for {trials.unanswered:,} defended lines, which count as empty. "
                "Run the same command again to ask for them."
            )
    if candidates.learned_profile and run.show_examples:
        candidates.learned_profile.write(learned_profile_path(plan.directory))
    Remedies(
        run_files_sha256=run.files_sha256,
        noises=list(dict.fromkeys(condition.noise for condition in candidates.conditions)),
        levels=sorted({condition.p for condition in candidates.conditions if condition.p}),
        metric=metric.label,
        choosing_segments=len(choosing.segments),
        reporting_segments=len(reporting.segments),
        notes=notes,
        rankings=rankings,
    ).write(plan.directory)
