"""Floors and ceilings, which test one run on its own: `--min chrf@keyboard=40` and `--max placeholder=2`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from robustbench.errors import InputError, unknown
from robustbench.gate.regressions import tested_noises
from robustbench.gate.verdict import LimitTest
from robustbench.store.run_directory import RunDirectory
from robustbench.store.run_manifest import CLEAN, Configuration, MetricRecord, level_text

_ROUNDING = 1e-9
_FORM = "Write NAME=VALUE, NAME@NOISE=VALUE or NAME@NOISE@LEVEL=VALUE, as in chrf@keyboard=40 or placeholder=2%."


@dataclass(frozen=True)
class _Limit:
    kind: str  # min or max
    record: MetricRecord
    noises: Sequence[str]
    p: float | None  # None for the mean over the noise levels
    value: float


def _number(text: str, flag: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{flag}: '{text}' is not a number. {_FORM}")
    return value


def _noises(name: str, configuration: Configuration, record: MetricRecord, flag: str) -> list[str]:
    clean = [] if record.consistency else [CLEAN]
    if not name:
        return [*clean, *tested_noises(configuration)]
    if name in [noise.label for noise in configuration.noises if noise.inert]:
        raise InputError(f"{flag}: {name} changes too few tokens of this test set, so its results say nothing.")
    if name not in [*clean, *configuration.summarised]:
        raise unknown(f"noise in {flag}:", name, [*clean, *configuration.summarised])
    return [name]


def _parse(kind: str, text: str, configuration: Configuration) -> _Limit:
    flag = f"--{kind} {text}"
    subject, _, amount = text.rpartition("=")
    label, noise, level, *extra = [*map(str.strip, subject.split("@")), "", ""]
    if not label or any(extra):
        raise InputError(f"{flag} is not valid. {_FORM}")
    records = {each.label: each for each in [*configuration.checks, *configuration.metrics]}
    if label not in records:
        hint = "" if configuration.checks else " This run was stored without checks. Run it again to add them."
        raise InputError(f"{unknown(f'metric or check in {flag}:', label, records)}{hint}")
    record = records[label]
    if record.higher_is_better != (kind == "min"):
        better, other = ("higher", "min") if record.higher_is_better else ("lower", "max")
        raise InputError(f"{flag}: a {better} value of {label} is better, so its limit is given with --{other}.")
    p = _number(level, flag) if level else None
    if p is not None and (noise, p) not in configuration.grid:
        levels = [level_text(each) for name, each in configuration.grid if name == noise and each]
        raise InputError(f"{flag}: the run has no such level. Its levels of {noise}: {', '.join(levels) or 'none'}.")
    value = _number(amount.strip().removesuffix("%") if record.is_check else amount, flag)
    return _Limit(kind, record, _noises(noise, configuration, record, flag), p, value)


def _measured(directory: RunDirectory, limit: _Limit, system: str) -> Iterator[tuple[str, float]]:
    """The value under each of the limit's noises. It is NaN where a check had nothing to check."""
    prefix = "check_" if limit.record.is_check else ""
    by_level, means = (
        rows[(rows.system == system) & (rows.metric == limit.record.label)]
        for rows in (directory.read_table(f"{prefix}scores"), directory.read_table(f"{prefix}summary"))
    )
    for noise in limit.noises:
        if noise == CLEAN or limit.p is not None:
            values = by_level[(by_level.noise == noise) & (by_level.p == (limit.p or 0))].score
        else:
            values = means[means.noise == noise].area
        if len(values) != 1:
            raise InputError(f"The tables in {directory.path} lack the {limit.record.label} of {system} under {noise}.")
        yield noise, float(values.iloc[0])


def _tests(directory: RunDirectory, limit: _Limit, system: str) -> list[LimitTest]:
    """The measured value itself decides. There is no test of significance, since a limit is a requirement."""
    label, tests = limit.record.label, []
    for noise, value in _measured(directory, limit, system):
        if not math.isnan(value):
            violated = limit.record.sign * (limit.value - value) > _ROUNDING
            tests.append(LimitTest(system, label, noise, limit.p, limit.kind, limit.value, value, violated))
    if not tests:
        raise InputError(
            f"--{limit.kind} {label} would always pass, because this run has nothing that {label} applies to. "
            "Use a test set that has such segments, or drop the limit."
        )
    return tests


def limit_tests(
    directory: RunDirectory, systems: Sequence[str], floors: Sequence[str], ceilings: Sequence[str]
) -> list[LimitTest]:
    configuration = directory.read_run().configuration
    limits = [_parse("min", text, configuration) for text in floors]
    limits += [_parse("max", text, configuration) for text in ceilings]
    return [test for system in systems for limit in limits for test in _tests(directory, limit, system)]
