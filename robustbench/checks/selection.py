"""Chooses the checks of a run from the values of `--check`, and runs them."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from robustbench.checks.base import Check, Output
from robustbench.config import registry
from robustbench.config.specs import Spec, build, check_labels, parse_specs
from robustbench.errors import InputError, RobustbenchError, UnavailableError
from robustbench.formats.run_directory import FLAGS
from robustbench.metrics.base import TestSet

log = logging.getLogger(__name__)

DEFAULT_CHECKS = ("number", "placeholder", "markup", "url", "emoji", "untranslated")


def label_of(spec: Spec) -> str:
    return spec.name if spec.label is None else spec.label


def choose_checks(values: Sequence[str]) -> list[Spec]:
    """The checks that always run, the default ones and the named ones. No model is loaded yet."""
    specs = [spec for value in values for spec in parse_specs(value)]
    named = [spec for spec in specs if spec != Spec("none")]
    check_labels("check", map(label_of, named))
    for spec in named:
        registry.load("check", spec.name)
        label = label_of(spec)
        if label.split() != [label]:
            raise InputError(f"The label of a check is one word, and '{label}' has a space.")
        if label != spec.name and label in ["any", *registry.names("check")]:
            raise InputError(f"The label '{label}' is the name of another check. Choose a different label.")
    defaults = FLAGS if Spec("none") in specs else (*FLAGS, *DEFAULT_CHECKS)
    return list(({name: Spec(name) for name in defaults} | {label_of(spec): spec for spec in named}).values())


def open_checks(specs: Sequence[Spec], test_set: TestSet) -> dict[str, Check]:
    """By label. A default check that does not suit the languages is left out."""
    checks = {}
    for spec in specs:
        try:
            checks[label_of(spec)] = build(registry.load("check", spec.name), spec, test_set)
        except UnavailableError as error:
            if spec not in map(Spec, DEFAULT_CHECKS):
                raise UnavailableError(f"The check {spec.name} cannot be used: {error}.") from None
            log.warning("The check %s is left out: %s.", spec.name, error)
    return checks


def run_checks(checks: Mapping[str, Check], outputs: Sequence[Output]) -> dict[str, NDArray[np.bool_]]:
    """By label, an array [outputs, 2]: whether each output failed, and whether it had anything to check."""
    results = {}
    for label, check in checks.items():
        verdicts = np.array(check.failed(outputs), dtype=float)  # None becomes NaN
        if verdicts.shape != (len(outputs),):
            raise RobustbenchError(f"The check {label} gave {verdicts.size:,} verdicts for {len(outputs):,} outputs.")
        results[label] = np.stack([verdicts > 0, ~np.isnan(verdicts)], axis=1)
    return results
