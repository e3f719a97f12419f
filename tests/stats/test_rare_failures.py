"""A seeded simulation: two systems that fail equally often, and rarely, must seldom be called different."""

from types import SimpleNamespace

import numpy as np
import pytest

from robustbench.metrics.checks.base import check_records
from robustbench.stats.bootstrap import Bootstrap
from robustbench.stats.curves import Curves, paired_test
from robustbench.store.run_manifest import Condition

SEGMENTS, LEVELS = 300, [0.2, 0.4, 0.6, 0.8, 1.0]
CONDITIONS = [Condition(), *(Condition("typos", p, 0) for p in LEVELS)]
CONFIGURATION = SimpleNamespace(summarised=["typos"], levels=LEVELS, conditions=lambda *level: [Condition(*level, 0)])


def scattered(random, expected):
    """[conditions, segments]. Each output fails on its own."""
    return random.rand(len(CONDITIONS), SEGMENTS) < expected / SEGMENTS


def concentrated(random, expected):
    """The same failure rate, but a segment fails at every level or at none."""
    return np.tile(random.rand(SEGMENTS) < expected / SEGMENTS, (len(CONDITIONS), 1))


def share_significant(first, second, expected, trials=200):
    random, bootstrap, (check,) = np.random.RandomState(0), Bootstrap(SEGMENTS, 500), check_records({})

    def curves(failed):
        statistics = np.stack([failed, np.ones_like(failed)], axis=-1)
        return Curves.estimate(CONFIGURATION, check, dict(zip(CONDITIONS, statistics, strict=True)), bootstrap)

    pairs = ((curves(first(random, expected[0])), curves(second(random, expected[1]))) for _ in range(trials))
    return np.mean([paired_test(a, b, "typos", a.area("typos") - b.area("typos")) <= 0.05 for a, b in pairs])


@pytest.mark.parametrize(
    ("first", "second", "expected"), [(concentrated, concentrated, 3), (concentrated, scattered, 10)]
)
def test_equal_failure_rates_seldom_raise_a_false_alarm(first, second, expected):
    # 0.08 is two standard errors above 0.05. A sign test raises an alarm in about half the trials of the second case.
    assert share_significant(first, second, (expected, expected)) <= 0.08


def test_a_real_rise_is_found():
    assert share_significant(concentrated, concentrated, (1, 15), trials=30) > 0.8
