"""How often the outputs fail each check: sentences, tables and curves. A run of the first release has none."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from robustbench.formats.run_directory import ANY_CHECK, CLEAN, REAL, MetricRecord
from robustbench.formats.wording import condition_name, listed, per_cent
from robustbench.reports.charts import Chart, Series
from robustbench.reports.costs import at_measured_level, where_measured
from robustbench.reports.figures import noise_chart
from robustbench.reports.scores import MEASURED_LEVEL, Scores
from robustbench.reports.tables import Cell, Table, bounded, comparison_cells, system_groups, texts
from robustbench.reports.terms import defined
from robustbench.stats.significance import ALPHA

_CHECKS_IN_SUMMARY = 5
_COMMON_ON_CLEAN_TEXT = 20  # per cent of the outputs to which a check applies
_COUNTS_NOTE = "Where no output fails, or all of them do, the count stands in place of an interval."


def rate_text(rate: float, sign: str = "") -> str:
    """A rate in per cent. One that is above 0 never looks like 0."""
    return "< 0.1%" if 0 < rate < 0.05 and not sign else per_cent(rate / 100, 1, sign)


def _cell(row: Any, column: str) -> Cell:
    """Resampling gives no interval if no output fails, or if all do. The count then says how much the rate means."""
    if row.checked > 0 and row.failed in (0, row.checked):
        return rate_text(getattr(row, column)), f"({row.failed:,.0f} of {row.checked:,.0f})"
    return bounded(row, column, rate_text)


def check_title(check: MetricRecord) -> str:
    return "Any check" if check.label == ANY_CHECK else check.title


@dataclass(frozen=True)
class FailureReport:
    rates: Scores  # `Scores.rates`

    @property
    def main_noise(self) -> str:
        return next(iter(self.rates.main_noises), CLEAN)

    @property
    def _checks(self) -> Sequence[MetricRecord]:
        return self.rates.configuration.checks

    @property
    def _where(self) -> str:
        return "on the text as it stands" if self.main_noise == CLEAN else where_measured(self.rates, self.main_noise)

    def _rate(self, check: str, system: str, noise: str) -> str:
        """The rate that the summary gives: over all the levels, or at the measured rate of replayed noise."""
        if at_measured_level(self.rates, noise):
            return rate_text(self.rates.row(check, system, noise, MEASURED_LEVEL).score)
        return rate_text(self.rates.mean(check, system, noise))

    def _failures(self, check: MetricRecord, noise: str, systems: Sequence[str] = ()) -> float:
        """How many outputs of these systems fail the check. With none given, all the systems count."""
        systems = systems or self.rates.systems
        if noise == CLEAN:
            return sum(self.rates.row(check.label, system, CLEAN, 0).failed for system in systems)
        return sum(self.rates.summary(check.label, system, noise).failed for system in systems)

    @property
    def failing(self) -> list[MetricRecord]:
        """The checks that some output failed: `any`, and then those that ranked systems fail most."""
        failed = {label for (label, *_), row in self.rates.rows.items() if row.failed > 0}
        checks = [check for check in self._checks if check.label in failed]
        counts = {check.label: self._failures(check, self.main_noise, self.rates.ranked) for check in checks}
        return sorted(checks, key=lambda check: (check.label != ANY_CHECK, -counts[check.label]))

    def sentences(self) -> Iterator[str]:
        rates, noise = self.rates, self.main_noise
        if not self.failing:
            yield f"No output fails any of the {len(self._checks) - 1} checks."
            return
        # A system that is not ranked can pass every check with a useless output, so its rate would flatter it.
        systems = rates.ranked or rates.systems
        shares = listed([f"{self._rate(ANY_CHECK, system, noise)} for {system}" for system in systems])
        sentence = f"The share of outputs that fail a check {self._where} is {shares}."
        if noise != CLEAN and self._failures(self.failing[0], CLEAN, systems):
            sentence += f" On clean text it is {listed([self._rate(ANY_CHECK, each, CLEAN) for each in systems])}."
        elif noise != CLEAN:
            sentence += " On clean text none fails."
        if self._failures(commonest := self.failing[1], noise, rates.ranked):
            sentence += f" The most common failure is “{commonest.title}”."
        yield sentence
        # A check that applies to few segments can fail on all of them and hardly move the overall rate.
        for check in self.failing[1:]:
            rows = [rates.row(check.label, system, CLEAN, 0) for system in rates.ranked]
            counts = [
                f"{row.failed:,.0f} of {row.checked:,.0f} for {row.system}"
                for row in rows
                if row.score >= _COMMON_ON_CLEAN_TEXT and row.failed > 1
            ]
            if counts:
                yield f"“{check.title}” is common even with no added noise: {listed(counts)}."

    def passed(self) -> str:
        """Names the checks that the tables leave out."""
        others = [check for check in self._checks if check not in self.failing and check.label != ANY_CHECK]
        applied = {label for (label, *_), row in self.rates.rows.items() if row.checked > 0}
        sentences = []
        if passed := [check.label for check in others if check.label in applied]:
            sentences.append(f"No output fails these checks: {listed(passed)}.")
        if unused := [check.label for check in others if check.label not in applied]:
            sentences.append(f"The text has nothing for these checks to look at: {listed(unused)}.")
        return " ".join(sentences)

    def _segments(self, check: MetricRecord) -> str:
        """How many clean segments the check applies to. A rate of 100% may be that of a single segment."""
        return f"{max(self.rates.row(check.label, each, CLEAN, 0).checked for each in self.rates.systems):,.0f}"

    def _over_levels(self, check: MetricRecord, noise: str) -> dict[str, Cell]:
        if noise == CLEAN:
            return self._at_level(check, CLEAN, 0)
        return {each: _cell(self.rates.summary(check.label, each, noise), "area") for each in self.rates.systems}

    def _at_level(self, check: MetricRecord, noise: str, p: float | None) -> dict[str, Cell]:
        return {each: _cell(self.rates.row(check.label, each, noise, p), "score") for each in self.rates.systems}

    def _tables(self, empty: Table, rows: Sequence[tuple[list[str], dict[str, Cell]]]) -> list[Table]:
        """Adds the systems' columns to an empty table. Each row is its first cells, and its cell for each system."""
        return [
            replace(
                empty,
                header=[*empty.header, *systems],
                rows=[[*texts(*first), *(cells[system] for system in systems)] for first, cells in rows],
                name=empty.name + suffix,
            )
            for suffix, systems in system_groups(self.rates)
            if rows
        ]

    def summary_tables(self) -> list[Table]:
        noise = self.main_noise

        def cell(check: MetricRecord, system: str) -> Cell:
            clean = "" if noise == CLEAN else f"({self._rate(check.label, system, CLEAN)})"
            return self._rate(check.label, system, noise), clean

        checks = [check for check in self.failing if self._failures(check, noise) or self._failures(check, CLEAN)]
        rows = [
            ([check_title(check), self._segments(check)], {each: cell(check, each) for each in self.rates.systems})
            for check in checks[:_CHECKS_IN_SUMMARY]
        ]
        caption = "Failure rates" if noise == CLEAN else f"Failure rates {self._where} (and on clean text)"
        note = defined("failure rate", "applies")
        return self._tables(Table(caption, ["check", "segments"], [], "failures.summary", note=note), rows)

    def check_tables(self) -> list[Table]:
        """Each check on clean text and under the main noises."""
        rows = [
            ([check_title(check), noise, self._segments(check)], self._over_levels(check, noise))
            for check in self.failing
            for noise in (CLEAN, *self.rates.main_noises)
        ]
        caption, header = "Failure rates of each check [95% interval]", ["check", "noise", "segments"]
        note = f"{defined('failure rate', 'applies')} {_COUNTS_NOTE}"
        return self._tables(Table(caption, header, [], "failures.by-check", note=note, labels=2), rows)

    def noise_tables(self, check: MetricRecord) -> list[Table]:
        """One check under each noise, with all its levels together."""
        configuration = self.rates.configuration
        rows = [([noise], self._over_levels(check, noise)) for noise in (CLEAN, *configuration.summarised)]
        rows += [([kind.label], self._at_level(check, kind.label, None)) for kind in configuration.real_kinds]
        caption = f"{check_title(check)}: failure rates under each noise, over all its levels [95% interval]"
        return self._tables(Table(caption, ["noise"], [], f"failures.by-noise.{check.slug}", note=_COUNTS_NOTE), rows)

    def level_tables(self) -> list[Table]:
        """The share of outputs that fail any check, at every level."""
        configuration = self.rates.configuration
        if not self.failing or len(configuration.levels) < 2:
            return []
        rows = [
            ([condition_name(noise, p)], self._at_level(self.failing[0], noise, p))
            for noise, p in configuration.grid
            if noise in (CLEAN, REAL, *configuration.summarised)
        ]
        caption = "Any check: failure rates at every noise level [95% interval]"
        return self._tables(Table(caption, ["noise"], [], "failures.by-level", note=_COUNTS_NOTE), rows)

    def test_tables(self) -> list[Table]:
        noises = (CLEAN, *self.rates.main_noises)
        tests = [
            (check, test)
            for check in self.failing
            for test in self.rates.tests
            if test.metric == check.label and test.noise in noises and not math.isnan(test.difference)
            if any(self.rates.mean(check.label, system, test.noise) for system in (test.system, test.versus))
        ]
        if not tests:
            return []
        signed = partial(rate_text, sign="+")
        rows = [
            [*texts(check_title(check), test.noise), *comparison_cells(self.rates, check, test, signed)]
            for check, test in tests
        ]
        table = Table(
            "Who fails less often? Differences in the failure rate [95% interval]",
            ["check", "noise", "systems", "difference", "p-value", "fails less"],
            rows,
            name="failures.who-fails-less",
            significant=[(place, 3) for place, (_, test) in enumerate(tests) if test.p_holm <= ALPHA],
            note=f"{defined('p-value')} The correction is Holm's, for each check. † Significant. "
            "A pair is left out if neither system fails.",
            labels=3,
        )
        return [table]

    def charts(self) -> dict[str, Chart]:
        """For each failing check, by its label: the failure rate against the noise level."""
        rates, configuration = self.rates, self.rates.configuration
        if not configuration.effective:
            return {}

        def series(check: MetricRecord, system: str, noise: str) -> Series:
            rows = {p: rates.row(check.label, system, noise, p) for p in [0, *configuration.levels]}
            points = [(p, row.score / 100, row.low / 100, row.high / 100) for p, row in rows.items()]
            return Series(system, rates.style(system), points)

        return {
            check.label: noise_chart(
                rates,
                {
                    noise.label: [series(check, system, noise.label) for system in rates.systems]
                    for noise in configuration.effective
                },
                subject=f"{check_title(check)}: the share of outputs that fail",
                label="failure rate",
                per_cent=True,
            )
            for check in self.failing
        }


def failure_summary_tables(scores: Scores) -> list[Table]:
    return FailureReport(scores.rates).summary_tables() if scores.rates else []


def failure_sentences(scores: Scores) -> list[str]:
    return list(FailureReport(scores.rates).sentences()) if scores.rates else []
