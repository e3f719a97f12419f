"""The release gate: is the new system worse on clean text, or does it lose more under some noise?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from robustbench.errors import InputError, unknown
from robustbench.formats import files
from robustbench.formats.run_directory import CLEAN, OVERALL, MetricRecord, Run, RunDirectory
from robustbench.reports.comparability import differences, shared_metrics
from robustbench.reports.exports import markdown, markdown_text
from robustbench.reports.tables import Table, texts
from robustbench.reports.wording import counted, interval, listed, metric_name, number, p_text
from robustbench.stats.bootstrap import Bootstrap
from robustbench.stats.curves import Curves
from robustbench.stats.significance import holm, p_value, resamples_for

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Check:
    """`worse_by` is in the metric's points: on clean text the fall in score, under noise the growth in the loss."""

    old_system: str
    new_system: str
    metric: str
    noise: str
    old_score: float
    new_score: float
    worse_by: float
    low: float
    high: float
    threshold: float
    p_value: float
    p_holm: float = 1.0
    regression: bool = False


@dataclass(frozen=True)
class Gate:
    old: Run
    new: Run
    metrics: Sequence[MetricRecord]
    alpha: float
    checks: Sequence[Check]
    notes: Sequence[str]

    @property
    def failed(self) -> bool:
        return any(check.regression for check in self.checks)

    def verdict(self) -> str:
        found = [f"{each.new_system}, {each.metric}, {each.noise}" for each in self.checks if each.regression]
        if found:
            return f"Regression in {len(found)} of {counted(len(self.checks), 'check')}: {'; '.join(found)}."
        return (
            f"No regression: none of {counted(len(self.checks), 'check')} finds a significant loss above its threshold."
        )

    def tables(self) -> Iterator[Table]:
        for old, new in dict.fromkeys((check.old_system, check.new_system) for check in self.checks):
            for metric in self.metrics:
                show = partial(number, metric=metric.model_copy(update={"decimals": metric.decimals + 1}))
                checks = [
                    each
                    for each in self.checks
                    if (each.old_system, each.new_system, each.metric) == (old, new, metric.label)
                ]
                rows = [
                    [
                        *texts(check.noise, show(check.old_score), show(check.new_score)),
                        (show(check.worse_by, sign="+"), interval(check.low, check.high, partial(show, sign="+"))),
                        *texts(p_text(check.p_holm), self._outcome(check)),
                    ]
                    for check in checks
                ]
                caption = f"{metric_name(metric)} of {new} (new) against {old} (old); threshold {checks[0].threshold:g}"
                yield Table(caption, ["noise", "old", "new", "worse by", "corrected p", "outcome"], rows)

    def _outcome(self, check: Check) -> str:
        if check.regression:
            return "REGRESSION"
        if check.p_holm > self.alpha:
            return "may be chance" if check.worse_by else "same"
        return "within the threshold" if check.worse_by > 0 else "better" if check.noise == CLEAN else "loses less"

    def write(self, folder: Path) -> list[Path]:
        paths = [folder / "compare.md", folder / "compare.json"]
        blocks = [f"## {'Regression' if self.failed else 'No regression'}\n", f"{markdown_text(self.verdict())}\n"]
        blocks += [*map(markdown, self.tables()), *(f"{markdown_text(note)}\n" for note in self.notes)]
        files.write_text(paths[0], "\n".join(blocks))
        record: dict[str, object] = {"format_version": FORMAT_VERSION, "regression": self.failed, "alpha": self.alpha}
        record |= {"old": self.old.signature.id, "new": self.new.signature.id, "notes": list(self.notes)}
        files.write_json(paths[1], record | {"checks": [asdict(check) for check in self.checks]})
        return paths


def _pairs(old: Run, new: Run, old_system: str | None, new_system: str | None) -> list[tuple[str, str]]:
    before, after = ([system.label for system in run.configuration.systems] for run in (old, new))
    for side, label, labels in (("old", old_system, before), ("new", new_system, after)):
        if label is not None and label not in labels:
            raise unknown(f"system in the {side} run:", label, labels)
    before, after = [old_system] if old_system else before, [new_system] if new_system else after
    if len(before) == len(after) == 1:
        return [(before[0], after[0])]
    same = [(label, label) for label in after if label in before]
    if len(same) < len(after):  # the release under test may be the one left over
        raise InputError(
            f"The old run has {listed(before)}, and the new one has {listed(after)}. "
            "Say which to compare with --old-system and --new-system."
        )
    return same


def _metrics(old: Run, new: Run, wanted: Sequence[str]) -> list[MetricRecord]:
    shared = shared_metrics(old.configuration, new.configuration)
    ours, theirs = ({metric.label: metric.signature for metric in run.configuration.metrics} for run in (old, new))
    for label in wanted or [label for label in ours if label in theirs]:
        if label not in ours or label not in theirs:
            raise unknown("metric of both runs:", label, ours.keys() & theirs.keys())
        if label not in [metric.label for metric in shared]:
            raise InputError(f"The runs differ in the metric {label} ({ours[label]} against {theirs[label]}).")
    if not shared:
        raise InputError(f"The runs have no metric in common: {listed(list(ours))} against {listed(list(theirs))}.")
    return [metric for metric in shared if not wanted or metric.label in wanted]


def parse_thresholds(values: Sequence[str], metrics: Sequence[str]) -> dict[str, float]:
    """`0.5` is for every metric, and `bleu=0.5` for one."""
    given = {}
    for value in values:
        label, _, amount = value.rpartition("=")
        if label and label not in metrics:
            raise unknown("metric for --threshold:", label, metrics)
        try:
            given[label] = float(amount)
        except ValueError:
            given[label] = math.nan
        if not 0 <= given[label] < math.inf:
            raise InputError(
                f"--threshold {value}: give points of the metric, from 0 up, as in 0.5 or bleu=0.5. The flag repeats."
            )
    return {label: given.get(label, given.get("", 0.0)) for label in metrics}


def _checks(
    systems: tuple[str, str], old: Curves, new: Curves, noises: Sequence[str], thresholds: Mapping[str, float]
) -> Iterator[Check]:
    metric, segments = old.metric, old.configuration.dataset.segments
    for noise in [*[CLEAN] * (not metric.consistency), *noises]:
        before, after = old.area(noise), new.area(noise)
        scores = before.value, after.value
        if noise != CLEAN:
            before, after = before - old.clean, after - new.clean
        worse = before - after if metric.higher_is_better else after - before
        yield Check(
            *systems,
            metric.label,
            noise,
            *scores,
            worse.value,
            *worse.interval(),
            thresholds[metric.label],
            p_value(worse, segments),
        )


def compare_runs(
    old_directory: RunDirectory,
    new_directory: RunDirectory,
    *,
    old_system: str | None,
    new_system: str | None,
    metrics: Sequence[str],
    thresholds: Sequence[str],
    alpha: float,
) -> Gate:
    if not 0.001 <= alpha <= 0.5:
        raise InputError(f"--alpha {alpha:g} is out of range. Give a level from 0.001 to 0.5, such as 0.05.")
    old, new = old_directory.read_finished(), new_directory.read_finished()
    for directory, run in ((old_directory, old), (new_directory, new)):
        if run.failed:
            raise InputError(f"The run in {directory.path} lacks {', '.join(run.failed)}, which failed. Repeat it.")
    if found := differences(old.configuration, new.configuration):
        raise InputError(f"The runs cannot be compared. They differ in {'; in '.join(found)}.")
    pairs, chosen = _pairs(old, new, old_system, new_system), _metrics(old, new, metrics)
    if old_directory.path.samefile(new_directory.path) and any(before == after for before, after in pairs):
        raise InputError("OLD and NEW are one run. To compare two of its systems, give --old-system and --new-system.")
    limits = parse_thresholds(thresholds, [metric.label for metric in chosen])
    noises, segments = (
        [noise for noise in new.configuration.summarised if noise != OVERALL],
        new.configuration.dataset.segments,
    )
    notes = [
        f"Scores under noise are means over p, on {counted(segments, 'segment')}. There, “worse by” is how much more "
        "the new system falls below its own clean score. "
        f"Tests are paired by segment, with Holm's correction, at {alpha:g}.",
        *(f"{noise.label} changes too few tokens to be checked." for noise in new.configuration.noises if noise.inert),
    ]
    if all(metric.consistency for metric in chosen):
        for run, label in (side for pair in pairs for side in zip((old, new), pair, strict=True)):
            if label in run.unranked:
                raise InputError(
                    f"{label} {run.unranked[label]}, so its consistency says nothing. Compare runs with references."
                )
        if not noises:
            raise InputError(
                "These runs have no references and no noise that changes the text, so there is nothing to check."
            )
        notes.append("Only consistency was measured, so a fall in quality on clean text would go unnoticed.")
    bootstrap = Bootstrap(segments, resamples_for(len(pairs) * len(chosen) * (1 + len(noises)), alpha))
    checks = [
        check
        for pair in pairs
        for metric in chosen
        for check in _checks(
            pair,
            Curves.read(old_directory, pair[0], metric, bootstrap),
            Curves.read(new_directory, pair[1], metric, bootstrap),
            noises,
            limits,
        )
    ]
    checks = [
        replace(check, p_holm=p, regression=p <= alpha and check.worse_by > check.threshold)
        for check, p in zip(checks, holm([check.p_value for check in checks]), strict=True)
    ]
    if doubtful := sum(check.worse_by > check.threshold and not check.regression for check in checks):
        notes.append(
            f"In {counted(doubtful, 'check')} the loss is above the threshold, "
            "but this set is too small to tell it from chance."
        )
    return Gate(
        old,
        new,
        [metric for metric in chosen if any(check.metric == metric.label for check in checks)],
        alpha,
        checks,
        notes,
    )
