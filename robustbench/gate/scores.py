"""Tests whether the new system scores worse than the old one and, if asked, whether it loses more to noise."""

from collections.abc import Collection, Iterator

from robustbench.formats.run_directory import CLEAN, Configuration, MetricRecord
from robustbench.gate.results import LOSS, SCORES, PairedTest
from robustbench.gate.selection import tested_noises
from robustbench.stats.curves import Curves
from robustbench.stats.significance import p_value


def planned_tests(configuration: Configuration, metric: MetricRecord, kinds: Collection[str]) -> list[tuple[str, str]]:
    """The kind and the noise of each test in this metric. The test of the loss comes with that of the clean score."""
    chosen = [kind for kind in (SCORES, LOSS) if kind in kinds]
    tests = [(kind, noise) for kind in chosen for noise in tested_noises(configuration)]
    if chosen and not metric.consistency:  # consistency on clean text is perfect by definition
        tests.insert(0, (SCORES, CLEAN))
    return tests


def score_tests(
    systems: tuple[str, str], old: Curves, new: Curves, kinds: Collection[str], threshold: float
) -> Iterator[PairedTest]:
    metric, configuration = new.metric, new.configuration
    for kind, noise in planned_tests(configuration, metric, kinds):
        before, after = old.area(noise), new.area(noise)
        scores = before.value, after.value
        if kind == LOSS:
            before, after = before - old.clean, after - new.clean
        worse = before - after if metric.higher_is_better else after - before
        p = p_value(worse, configuration.dataset.segments)
        yield PairedTest(*systems, metric.label, noise, *scores, worse.value, *worse.interval(), threshold, p, kind)
