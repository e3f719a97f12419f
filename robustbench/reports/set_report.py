"""The report of a set of runs, however the set was made: its HTML page, its PDF and its one-page summary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from robustbench.formats import files
from robustbench.formats.run_directory import MetricRecord, RunDirectory, slug
from robustbench.formats.run_set import ExperimentRecord, Measurement, RunSet, RunSetRecord
from robustbench.formats.wording import metric_name
from robustbench.reports.drawing import svg_images, write_figures
from robustbench.reports.exports import has_paper_files, write_tables
from robustbench.reports.figures import Chart, heat_map
from robustbench.reports.findings import findings, said
from robustbench.reports.joining import join_comparable_runs
from robustbench.reports.notes import mean_definition, method_paragraph, signature
from robustbench.reports.pages import Document, render_html, write_documents
from robustbench.reports.remedies import sentences_of_runs
from robustbench.reports.scores import Scores
from robustbench.reports.set_figures import language_figures
from robustbench.reports.set_tables import (
    analysis_table,
    dataset_names,
    language_tables,
    measurement_table,
    side_by_side_tables,
)
from robustbench.reports.tables import Table, area_table, comparison_tables

_SUMMARY_ROWS = 40  # of tables. More do not fit on the page, beside the findings


@dataclass(frozen=True)
class _Section:
    """One run, or runs that were joined. Only the systems of one section are ranked against each other."""

    name: str
    scores: Scores | None  # None for an analysis, or if a suite was passed on without its runs
    runs: Sequence[RunDirectory]
    notes: Sequence[str] = ()
    measured: Table | None = None  # what a suite recorded of this run
    beside_paper: bool = False  # whether that table has a paper's numbers


@dataclass(frozen=True)
class _Part:
    """A part of a suite. Any other set is a single part."""

    title: str
    sections: Sequence[_Section]
    tables: Sequence[Table]
    more_tables: Sequence[Table]
    figures: dict[str, Chart]
    paper_figures: dict[str, Chart]
    prefix: str  # the start of the names of its files

    @classmethod
    def of(cls, title: str, sections: Sequence[_Section], prefix: str = "") -> "_Part":
        runs = [section.scores for section in sections if section.scores]
        more_tables = [*language_tables(runs, prefix, by_noiser=True), *side_by_side_tables(runs, prefix)]
        # A stored difference is between the systems of one run, so it does not hold for runs that were joined.
        figures = language_figures(runs, prefix, differences=all(len(each.runs) < 2 for each in sections))
        return cls(title, sections, language_tables(runs, prefix), more_tables, *figures, prefix)


def _suite_part(run_set: RunSet, suite: RunSetRecord, experiments: Sequence[ExperimentRecord]) -> _Part:
    prefix, sections = f"{slug(experiments[0].part)}." if len(suite.parts) > 1 else "", []
    for each in experiments:
        runs = [RunDirectory(run_set.path / each.run)] if each.run and (run_set.path / each.run).is_dir() else []
        scores = Scores.read(runs[0]) if runs else None
        metrics = {metric.label: metric for metric in scores.configuration.metrics} if scores else {}
        table = measurement_table(f"{each.title} ({each.name})", each.measurements, suite.paper, metrics)
        table = replace(table, name=f"{prefix}measured.{each.slug}")
        # An analysis has the paper's numbers in the table of its whole part.
        beside_paper = bool(each.run) and any(measurement.paper is not None for measurement in each.measurements)
        sections.append(_Section(each.name, scores, runs, each.notes, table, beside_paper))
    part = _Part.of(experiments[0].title, sections, prefix)
    return part if experiments[0].run else replace(part, tables=[analysis_table(experiments, f"{prefix}languages")])


def _parts(run_set: RunSet, record: RunSetRecord) -> list[_Part]:
    if record.parts:
        groups = groupby(run_set.read_experiments(), lambda experiment: experiment.part)
        return [_suite_part(run_set, record, list(experiments)) for _, experiments in groups]
    joined = join_comparable_runs(run_set.run_directories())
    named = zip(dataset_names([scores for scores, _ in joined]), joined, strict=True)
    sections = [_Section(f"{dataset} {scores.configuration.lang}", scores, runs) for dataset, (scores, runs) in named]
    return [_Part.of("Results", sections)]


def _statistics(scores: Scores, metric: MetricRecord, prefix: str) -> list[Table]:
    """A section's mean scores and its tests."""
    noises = scores.configuration.summarised
    tables = [*([area_table(scores, metric, noises)] if noises else []), *comparison_tables(scores, metric)]
    return [replace(table, name=f"{prefix}{table.name}") for table in tables]


def _section_prefix(part: _Part, section: _Section) -> str:
    return part.prefix + "".join(f"{slug(word)}." for word in section.name.split())


def _said_once(sentences: Iterable[tuple[str, str]]) -> list[str]:
    """Each different sentence, after the names of the sections of which it is true."""
    names: dict[str, list[str]] = {}
    for name, sentence in sentences:
        names.setdefault(sentence, []).append(name)
    return [f"{', '.join(own)}: {sentence}" for sentence, own in names.items() if sentence]


def _metric_content(scores: Scores, metric: MetricRecord, tables: Sequence[Table]) -> dict[str, Any]:
    found = findings(scores, metric)
    return {
        "name": metric_name(metric),
        "headlines": said(found, "verdict", "cost", "failure"),
        "details": said(found, "detail"),
        "warnings": said(found, "warning"),
        "notes": said(found, "note"),
        "definition": mean_definition(scores),
        "heat": heat_map(scores, metric),
        "tables": tables,
    }


@dataclass(frozen=True)
class PartSummary:
    title: str  # empty if the set has only one part
    findings: list[str]
    warnings: list[str]
    tables: list[Table]


class SetReport:
    """It covers every run that the set holds so far."""

    def __init__(self, run_set: RunSet) -> None:
        self._run_set, self._record = run_set, run_set.read_record()
        self._parts = _parts(run_set, self._record)
        self._figures = {name: chart for part in self._parts for name, chart in part.figures.items()}

    def notes(self) -> list[str]:
        """What a reader must know about the whole set, such as how it differs from a paper or what it leaves out."""
        done = {(each.part, each.name) for each in self._run_set.read_experiments()}
        planned = self._record.parts
        left = {part: [name for name in names if (part, name) not in done] for part, names in planned.items()}
        not_run = "; ".join(f"{part} ({', '.join(names)})" for part, names in left.items() if names)
        return [*self._record.notes, *([f"These were not run: {not_run}."] if not_run else [])]

    def summary(self) -> list[PartSummary]:
        """The headline of each section in its first metric, and as many of the main tables as fit on a page."""
        summaries, rows = [], 0
        for part in self._parts:
            tables = []
            for table in [*part.tables[:1], *(each.measured for each in part.sections if each.beside_paper)]:
                if table and (not rows or rows + len(table.rows) <= _SUMMARY_ROWS):
                    tables.append(table)
                    rows += len(table.rows)
            main = [
                (each.name, findings(each.scores, each.scores.configuration.metrics[0]))
                for each in part.sections
                if each.scores
            ]
            found = _said_once((name, " ".join(said(own, "best", "effect"))) for name, own in main)
            if len(self._parts) == len(main) == 1:
                found += said(main[0][1], "verdict", "cost", "failure")
            found += sentences_of_runs(run for section in part.sections for run in section.runs)
            warnings = _said_once((name, text) for name, own in main for text in said(own, "warning"))
            if found or tables:
                summaries.append(PartSummary(part.title if self._parts[1:] else "", found, warnings, tables))
        return summaries

    def _section_content(self, part: _Part, section: _Section) -> dict[str, Any]:
        """Joined runs have no report of their own, so they get every metric and their tests here."""
        scores, is_joined = section.scores, len(section.runs) > 1
        metrics = []
        if scores:
            for metric in scores.configuration.metrics[: None if is_joined else 1]:
                tables = _statistics(scores, metric, _section_prefix(part, section)) if is_joined else []
                metrics.append(_metric_content(scores, metric, tables))
        notes = dict.fromkeys([*section.notes, *(metrics[0]["notes"] if metrics else [])])
        return {
            "name": section.name,
            "metrics": metrics,
            "measured": section.measured,
            "beside_paper": section.beside_paper,
            "notes": [note for note in notes if not any(note in metric["warnings"] for metric in metrics)],
            "method": scores and method_paragraph(scores.run),
            "signature": signature(scores.run) if scores and is_joined else [],
            "reports": [self._run_set.relative(run) for run in section.runs if (run.path / "report.html").exists()],
        }

    def _first_page(self) -> dict[str, Any]:
        return {
            "title": self._record.title,
            "paper": self._record.paper,
            "notes": self.notes(),
            "summary": self.summary(),
        }

    def _write_data(self) -> None:
        folder = self._run_set.path
        if experiments := self._run_set.read_experiments():
            rows = [
                [each.part, each.lang, *measurement.model_dump().values(), each.dataset]
                for each in experiments
                for measurement in each.measurements
            ]
            files.write_table(folder / "comparison.csv", ["part", "lang", *Measurement.model_fields, "dataset"], rows)
        if self._run_set.run_directories():
            files.write_text(
                folder / "scores.csv", self._run_set.read_scores().to_csv(index=False, lineterminator="\n")
            )

    def _write_paper_files(self, part: _Part) -> None:
        folder = self._run_set.path
        write_figures(folder / "figures", part.paper_figures, paper=True)
        measured = [section.measured for section in part.sections if section.measured]
        write_tables(folder / "tables", [*part.tables, *part.more_tables, *measured])
        for section in part.sections:
            # A run that was made for this set has these tables in its own directory.
            if section.scores and not section.runs[0].path.is_relative_to(self._run_set.runs):
                for metric in section.scores.configuration.metrics:
                    tables = _statistics(section.scores, metric, _section_prefix(part, section))
                    write_tables(folder / "tables", tables, section.name)

    def write(self, *, paper: bool = False) -> Path:
        """Returns the path of the HTML report. `paper` adds every table and figure in the formats for a paper."""
        folder, first_page = self._run_set.path, self._first_page()
        paper = paper or has_paper_files(folder)
        parts = [
            {
                "title": part.title,
                "tables": part.tables,
                "more_tables": part.more_tables,
                "figures": {f"{name}.svg": chart.caption for name, chart in part.figures.items()},
                "sections": [self._section_content(part, section) for section in part.sections],
            }
            for part in self._parts
        ]
        content = first_page | {"parts": parts}
        with self._run_set.owning():
            self._write_data()
            for part in self._parts if paper else ():
                self._write_paper_files(part)
            images = write_figures(folder / "figures", self._figures, paper=paper)
            files.write_text(folder / "report.html", render_html("set", content, images))
            documents = {"report.pdf": Document("set", content, images)}
            write_documents(folder, documents | {"summary.pdf": Document("set_summary", first_page)})
        return folder / "report.html"

    def notebook_html(self) -> str:
        """The summary and the figures, without scripts or styles that could affect the notebook's own page."""
        figures = {f"{name}.svg": chart.caption for name, chart in self._figures.items()}
        content = self._first_page() | {"notebook": {"figures": figures, "path": str(self._run_set.path)}}
        return render_html("set_summary", content, svg_images(self._figures))
