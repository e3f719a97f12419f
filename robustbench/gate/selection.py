"""Resolves the flags of `compare` into the systems, metrics, checks and thresholds to test."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from robustbench.errors import InputError, unknown
from robustbench.formats.comparability import shared_metrics
from robustbench.formats.run_directory import OVERALL, Configuration, MetricRecord, Run
from robustbench.formats.wording import listed
from robustbench.gate.results import FAILURES, LOSS, SCORES


@dataclass(frozen=True)
class GateRequest:
    """The flags of `robustbench compare`. An empty sequence means the default."""

    old_system: str | None = None
    new_system: str | None = None
    tests: Sequence[str] = ()
    metrics: Sequence[str] = ()
    checks: Sequence[str] = ()
    thresholds: Sequence[str] = ()
    alpha: float = 0.05
    floors: Sequence[str] = ()
    ceilings: Sequence[str] = ()


def choose_tests(values: Sequence[str]) -> set[str]:
    names = [name.strip() for value in values for name in value.split(",")]
    for name in names:
        if name not in (SCORES, FAILURES, LOSS):
            raise unknown("test", name, (SCORES, FAILURES, LOSS))
    return set(names or (SCORES, FAILURES))


def tested_noises(configuration: Configuration) -> list[str]:
    """Each noiser that changes enough of the text, and real noise if the set has it."""
    return [noise for noise in configuration.summarised if noise != OVERALL]


def choose_systems(run: Run, label: str | None, side: str) -> list[str]:
    labels = [system.label for system in run.configuration.systems]
    if label is not None and label not in labels:
        raise unknown(f"system in the {side} run:", label, labels)
    return labels if label is None else [label]


def pair_systems(old: Run, new: Run, request: GateRequest) -> list[tuple[str, str]]:
    """Each old system with the new one that replaces it."""
    before, after = choose_systems(old, request.old_system, "old"), choose_systems(new, request.new_system, "new")
    if len(before) == len(after) == 1:
        return [(before[0], after[0])]
    if not set(after) <= set(before):  # the system without a partner may be the very release that must be tested
        raise InputError(
            f"The old run has {listed(before)}, and the new one has {listed(after)}. "
            "Say which to compare with --old-system and --new-system."
        )
    return [(label, label) for label in after]


def choose_metrics(old: Run, new: Run, wanted: Sequence[str]) -> list[MetricRecord]:
    shared = shared_metrics(old.configuration, new.configuration)
    before, after = ({metric.label: metric.signature for metric in run.configuration.metrics} for run in (old, new))
    for label in wanted or [label for label in before if label in after]:
        if label not in before or label not in after:
            raise unknown("metric of both runs:", label, before.keys() & after.keys())
        if label not in [metric.label for metric in shared]:
            raise InputError(f"The runs differ in the metric {label} ({before[label]} against {after[label]}).")
    if not shared:
        raise InputError(f"The runs have no metric in common: {listed(list(before))} against {listed(list(after))}.")
    return [metric for metric in shared if not wanted or metric.label in wanted]


def parse_thresholds(values: Sequence[str], metrics: Sequence[str], checks: Sequence[str]) -> dict[str, float]:
    """`0.5` holds for every metric, and `bleu=0.5` for one. A check has a threshold only if it is named."""
    given = {}
    for value in values:
        label, _, amount = value.rpartition("=")
        if label and label not in [*metrics, *checks]:
            raise unknown("metric or check for --threshold:", label, [*metrics, *checks])
        try:
            given[label] = float(amount.removesuffix("%") if label in checks else amount)
        except ValueError:
            given[label] = math.nan
        if not 0 <= given[label] < math.inf:
            raise InputError(
                f"--threshold {value} is not valid. Give a number of points from 0 up, as in 0.5 or bleu=0.5. "
                "Repeat the flag for several thresholds."
            )
    for_checks = {label: given.get(label, 0.0) for label in checks}
    return for_checks | {label: given.get(label, given.get("", 0.0)) for label in metrics}
