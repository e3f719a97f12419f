"""How often the outputs fail each check, in sentences and tables. A check's score is its failure rate in per cent."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from robustbench.reports.notes import check_title, defined
from robustbench.reports.scores import Scores
from robustbench.reports.tables import bounded, by_system, comparison_cells
from robustbench.stats.significance import ALPHA
from robustbench.store.run_manifest import ANY_CHECK, CLEAN, MetricRecord
from robustbench.store.wording import Cell, Table, condition_name, listed, per_cent, texts

_CHECKS_IN_SUMMARY = 5
_COMMON_ON_CLEAN_TEXT = 20  # per cent of the outputs to which a check applies
_COUNTS_NOTE = "Where no output fails, or all of them do, the count stands in place of an interval."


def rate_text(rate: float, sign: str = "") -> str:
    """A rate in per cent. One that is above 0 never looks like 0."""
    return "< 0.1%" if 0 < rate < 0.05 and not sign else per_cent(rate / 100, 1, sign)


def _cell(row: Any) -> Cell:
    """Resampling gives no interval if no output fails, or if all do. The count then says how much the rate means."""
    if row.checked > 0 and row.failed in (0, row.checked):
        return rate_text(row.score), f"({row.failed:,.0f} of {row.checked:,.0f})"
    return bounded(row, "score", rate_text)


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
        return self.rates.where_measured(self.main_noise)

    def _rate(self, check: MetricRecord, system: str, noise: str) -> str:
        return rate_text(self.rates.outcome(check, system, noise).score)

    def _failures(self, check: MetricRecord, noise: str, systems: Sequence[str] = ()) -> float:
        """How many outputs of these systems fail the check. With none given, all the systems count."""
        return sum(self.rates.over_levels(check.label, each, noise).failed for each in systems or self.rates.systems)

    @cached_property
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
        shares = listed([f"{self._rate(self.failing[0], system, noise)} for {system}" for system in systems])
        sentence = f"The share of outputs that fail a check {self._where} is {shares}."
        if noise != CLEAN and self._failures(self.failing[0], CLEAN, systems):
            sentence += (
                f" On clean text it is {listed([self._rate(self.failing[0], each, CLEAN) for each in systems])}."
            )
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

    def summary_tables(self) -> list[Table]:
        noise = self.main_noise

        def cell(check: MetricRecord, system: str) -> Cell:
            return self._rate(check, system, noise), "" if noise == CLEAN else f"({self._rate(check, system, CLEAN)})"

        checks = [check for check in self.failing if self._failures(check, noise) or self._failures(check, CLEAN)]
        rows = [
            (texts(check_title(check), self._segments(check)), [cell(check, each) for each in self.rates.systems])
            for check in checks[:_CHECKS_IN_SUMMARY]
        ]
        caption = "Failure rates" if noise == CLEAN else f"Failure rates {self._where} (and on clean text)"
        empty = Table(caption, ["check", "segments"], [], "failures.summary", note=defined("failure rate", "applies"))
        return by_system(self.rates, empty, rows, lambda ready: ready)

    def check_tables(self) -> list[Table]:
        """Each check on clean text and under the main noises."""
        rows = [
            (texts(check_title(check), noise, self._segments(check)), self.rates.of_systems(check, noise))
            for check in self.failing
            for noise in (CLEAN, *self.rates.main_noises)
        ]
        caption, header = "Failure rates of each check [95% interval]", ["check", "noise", "segments"]
        note = f"{defined('failure rate', 'applies')} {_COUNTS_NOTE}"
        return by_system(self.rates, Table(caption, header, [], "failures.by-check", note=note, labels=2), rows, _cell)

    def noise_tables(self, check: MetricRecord) -> list[Table]:
        """One check under each noise, with all its levels together."""
        configuration = self.rates.configuration
        noises = [CLEAN, *configuration.summarised, *(kind.label for kind in configuration.real_kinds)]
        rows = [(texts(noise), self.rates.of_systems(check, noise)) for noise in noises]
        caption = f"{check_title(check)}: failure rates under each noise, over all its levels [95% interval]"
        empty = Table(caption, ["noise"], [], f"failures.by-noise.{check.slug}", note=_COUNTS_NOTE)
        return by_system(self.rates, empty, rows, _cell)

    def level_tables(self) -> list[Table]:
        """The share of outputs that fail any check, at every level."""
        configuration = self.rates.configuration
        if not self.failing or len(configuration.levels) < 2:
            return []
        rows = [
            (texts(condition_name(noise, p)), self.rates.at_level(self.failing[0], noise, p))
            for noise, p in configuration.grid
            if noise in (CLEAN, *configuration.summarised)
        ]
        caption = "Any check: failure rates at every noise level [95% interval]"
        return by_system(self.rates, Table(caption, ["noise"], [], "failures.by-level", note=_COUNTS_NOTE), rows, _cell)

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
