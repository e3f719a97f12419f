"""How often the outputs fail each check: sentences, tables and curves. A run of the first release has none."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from robustbench.formats.run_directory import ANY_CHECK, CLEAN, REAL, MetricRecord
from robustbench.reports.charts import Chart, Series
from robustbench.reports.figures import noise_chart
from robustbench.reports.scores import Scores
from robustbench.reports.tables import Cell, Table, bounded, comparison_cells, system_groups, texts
from robustbench.reports.terms import defined
from robustbench.reports.wording import condition_name, listed, per_cent
from robustbench.stats.significance import ALPHA

_CHECKS_IN_SUMMARY = 5
_COMMON_ON_CLEAN_TEXT = 20  # per cent of the outputs to which a check applies


def rate_text(rate: float, sign: str = "") -> str:
    """A rate in per cent. One that is above 0 never looks like 0."""
    return "< 0.1%" if 0 < rate < 0.05 and not sign else per_cent(rate / 100, 1, sign)


def check_title(check: MetricRecord) -> str:
    return "Any check" if check.label == ANY_CHECK else check.title


@dataclass(frozen=True)
class FailureRates:
    rates: Scores  # `Scores.rates`

    @property
    def main_noise(self) -> str:
        return next(iter(self.rates.main_noises), CLEAN)

    @property
    def _checks(self) -> list[MetricRecord]:
        return self.rates.configuration.checks

    def _failures(self, check: MetricRecord, noise: str) -> float:
        if noise == CLEAN:
            return sum(self.rates.row(check.label, system, CLEAN, 0).failed for system in self.rates.systems)
        return sum(self.rates.summary(check.label, system, noise).failed for system in self.rates.systems)

    @property
    def failing(self) -> list[MetricRecord]:
        """The checks that some output failed: `any`, and then those with the most failures."""
        failed = {label for (label, *_), row in self.rates.rows.items() if row.failed > 0}
        checks = [check for check in self._checks if check.label in failed]
        return sorted(checks, key=lambda check: (check.label != ANY_CHECK, -self._failures(check, self.main_noise)))

    def sentences(self) -> Iterator[str]:
        rates, noise = self.rates, self.main_noise
        if not self.failing:
            yield f"No output fails any of the {len(self._checks) - 1} checks."
            return
        shares = []
        for system in rates.systems:
            clean = "" if noise == CLEAN else f" ({rate_text(rates.mean(ANY_CHECK, system, CLEAN))} on clean text)"
            shares.append(f"{rate_text(rates.mean(ANY_CHECK, system, noise))} for {system}{clean}")
        where = "on the text as it stands" if noise == CLEAN else rates.where(noise)
        sentence = f"The share of outputs that fail a check {where} is {listed(shares)}."
        if self._failures(commonest := self.failing[1], noise):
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

    def _cell(self, check: MetricRecord, system: str, noise: str) -> Cell:
        if noise != CLEAN:
            return bounded(self.rates.summary(check.label, system, noise), "area", rate_text)
        row = self.rates.row(check.label, system, CLEAN, 0)
        return rate_text(row.score), "" if math.isnan(row.score) else f"({row.failed:,.0f} of {row.checked:,.0f})"

    def _tables(
        self, caption: str, header: Sequence[str], rows: Sequence[tuple[list[str], dict[str, Cell]]], name: str
    ) -> list[Table]:
        """Each row is given as its labels, and its cell for each system."""
        return [
            Table(
                caption,
                [*header, *systems],
                [[*texts(*labels), *(cells[system] for system in systems)] for labels, cells in rows],
                name=name + suffix,
                note=defined("failure rate"),
            )
            for suffix, systems in system_groups(self.rates)
            if rows
        ]

    def summary_tables(self) -> list[Table]:
        noise = self.main_noise

        def cell(check: MetricRecord, system: str) -> Cell:
            if noise == CLEAN:
                return self._cell(check, system, CLEAN)
            return self._cell(check, system, noise)[0], f"({self._cell(check, system, CLEAN)[0]})"

        checks = [check for check in self.failing if self._failures(check, noise) or self._failures(check, CLEAN)]
        rows = [
            ([check_title(check)], {system: cell(check, system) for system in self.rates.systems})
            for check in checks[:_CHECKS_IN_SUMMARY]
        ]
        caption = "Failure rates" if noise == CLEAN else f"Failure rates {self.rates.where(noise)} (and on clean text)"
        return self._tables(caption, ["check"], rows, "failures.summary")

    def _by_noise(
        self, checks: Sequence[MetricRecord], noises: Sequence[str]
    ) -> list[tuple[list[str], dict[str, Cell]]]:
        return [
            ([check_title(check), noise], {system: self._cell(check, system, noise) for system in self.rates.systems})
            for check in checks
            for noise in (CLEAN, *noises)
        ]

    def check_tables(self) -> list[Table]:
        """Each check on clean text and under the main noises."""
        caption = "Failure rates of each check (count) [95% interval]"
        rows = self._by_noise(self.failing, self.rates.main_noises)
        return self._tables(caption, ["check", "noise"], rows, "failures.by-check")

    def noise_tables(self, check: MetricRecord) -> list[Table]:
        """One check under each noise, with all its levels together."""
        caption = f"{check_title(check)}: failure rates under each noise, over all its levels (count) [95% interval]"
        rows = [(labels[1:], cells) for labels, cells in self._by_noise([check], self.rates.configuration.summarised)]
        for kind in self.rates.configuration.real_kinds:
            rows.append(([kind.label], self._at_level(check, kind.label, None)))
        return self._tables(caption, ["noise"], rows, f"failures.by-noise.{check.slug}")

    def _at_level(self, check: MetricRecord, noise: str, p: float | None) -> dict[str, Cell]:
        rates = self.rates
        return {each: bounded(rates.row(check.label, each, noise, p), "score", rate_text) for each in rates.systems}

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
        return self._tables(caption, ["noise"], rows, "failures.by-level")

    def test_tables(self) -> list[Table]:
        noises = (CLEAN, *self.rates.main_noises)
        tests = [
            (check, test)
            for check in self.failing
            for test in self.rates.tests
            if test.metric == check.label and test.noise in noises and not math.isnan(test.difference)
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
            note=f"{defined('p-value')} The correction is Holm's, for each check. † Significant.",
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
                subject=f"Failure rates of “{check_title(check)}”",
                label="failure rate",
                per_cent=True,
            )
            for check in self.failing
        }


def failure_sentences(scores: Scores) -> list[str]:
    return list(FailureRates(scores.rates).sentences()) if scores.rates else []
