"""The report of a suite, or of one run over several languages and test sets."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from robustbench.formats import files
from robustbench.formats.run_directory import RunDirectory, slug
from robustbench.formats.suite_index import ExperimentRecord, Measurement, SuiteDirectory, SuiteRecord
from robustbench.reports.exports import has_paper_files, write_tables
from robustbench.reports.figures import write_figures
from robustbench.reports.findings import findings
from robustbench.reports.languages import LanguageFigures, language_figures, language_tables
from robustbench.reports.measurements import analysis_table, measurement_table
from robustbench.reports.pages import render_html, write_pages
from robustbench.reports.scores import Scores
from robustbench.reports.summary import warnings_beside
from robustbench.reports.tables import Table


@dataclass(frozen=True)
class _ExperimentReport:
    record: ExperimentRecord
    scores: Scores | None  # None for an analysis, or if the suite was passed on without its runs
    table: Table

    @property
    def is_beside_paper(self) -> bool:
        """Whether its table sets scores beside a paper's. An analysis does that in the table of its whole part."""
        return self.record.run is not None and any(each.paper is not None for each in self.record.measurements)

    def content(self) -> dict[str, Any]:
        headlines, warnings = [], []
        if self.scores:
            metric = self.scores.configuration.metrics[0]
            headlines, warnings = findings(self.scores, metric)[0], warnings_beside(self.scores, metric)
        return {
            "name": self.record.name,
            "headlines": headlines,
            "warnings": warnings,
            "table": asdict(self.table),
            "beside_paper": self.is_beside_paper,
            "notes": [note for note in self.record.notes if note not in warnings],
            "run": self.record.run,
        }


@dataclass(frozen=True)
class _PartReport:
    title: str
    experiments: list[_ExperimentReport]
    tables: list[Table]
    by_noiser: list[Table]
    figures: LanguageFigures

    def content(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "tables": list(map(asdict, self.tables)),
            "by_noiser": list(map(asdict, self.by_noiser)),
            "figures": self.figures.overviews,
            "experiments": [experiment.content() for experiment in self.experiments],
        }


def _experiment(directory: SuiteDirectory, suite: SuiteRecord, record: ExperimentRecord) -> _ExperimentReport:
    run = RunDirectory(directory.path / record.run) if record.run else None
    scores = Scores.read(run) if run and run.path.is_dir() else None
    metrics = {metric.label: metric for metric in scores.configuration.metrics} if scores else {}
    caption = f"{record.title} ({record.name})"
    table = measurement_table(caption, record.measurements, suite.paper, metrics)
    name = f"{_prefix(suite, record.part)}measured.{record.slug}"
    return _ExperimentReport(record, scores, replace(table, name=name))


def _prefix(suite: SuiteRecord, part: str) -> str:
    """The start of the names of a part's files."""
    return f"{slug(part)}." if len(suite.parts) > 1 else ""


def _parts(directory: SuiteDirectory) -> list[_PartReport]:
    suite, parts = directory.read_suite(), []
    for name, group in groupby(directory.read_experiments(), lambda record: record.part):
        records, prefix = list(group), _prefix(suite, name)
        experiments = [_experiment(directory, suite, record) for record in records]
        runs = [experiment.scores for experiment in experiments if experiment.scores]
        tables = language_tables(runs, prefix) if records[0].run else [analysis_table(records, f"{prefix}languages")]
        by_noiser = language_tables(runs, prefix, by_noiser=True)
        parts.append(_PartReport(records[0].title, experiments, tables, by_noiser, language_figures(runs, prefix)))
    return parts


def _not_run(suite: SuiteRecord, parts: Sequence[_PartReport]) -> str:
    done = {(each.record.part, each.record.name) for part in parts for each in part.experiments}
    left = {part: [name for name in names if (part, name) not in done] for part, names in suite.parts.items()}
    if len(left) == 1:
        return ", ".join(*left.values())
    return "; ".join(f"{part} ({', '.join(names)})" for part, names in left.items() if names)


def _content(directory: SuiteDirectory, parts: Sequence[_PartReport]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The text of the report, and its images by name. The figures must have been written."""
    suite = directory.read_suite()
    content = {
        "title": suite.title,
        "paper": suite.paper,
        "notes": suite.notes,
        "not_run": _not_run(suite, parts),
        "parts": [part.content() for part in parts],
    }
    names = [figure["name"] for part in parts for figure in part.figures.overviews]
    return content, {name: (directory.path / "figures" / name).read_bytes() for name in names}


def _write_data(directory: SuiteDirectory, parts: Sequence[_PartReport]) -> None:
    experiments = [experiment for part in parts for experiment in part.experiments]
    rows = [
        [each.record.part, each.record.lang, *measurement.model_dump().values(), each.record.dataset]
        for each in experiments
        for measurement in each.record.measurements
    ]
    files.write_table(directory.path / "comparison.csv", ["part", "lang", *Measurement.model_fields, "dataset"], rows)
    if any(each.scores for each in experiments):
        files.write_text(
            directory.path / "scores.csv", directory.read_scores().to_csv(index=False, lineterminator="\n")
        )


def build_suite_report(directory: SuiteDirectory, *, paper: bool = False) -> Path:
    """Covers every experiment that has been run into the directory so far. Returns the path of the HTML report."""
    parts, paper = _parts(directory), paper or has_paper_files(directory.path)
    with directory.owning():
        _write_data(directory, parts)
        tables = [table for part in parts for table in [*part.tables, *part.by_noiser]]
        if paper:
            measured = [each.table for part in parts for each in part.experiments]
            write_tables(directory.path / "tables", tables + measured)
        for figures in (part.figures for part in parts):
            write_figures(directory.path / "figures", figures.charts if paper else figures.shown, paper=paper)
        return write_pages(directory.path, "suite", *_content(directory, parts))


def terminal_tables(directory: SuiteDirectory) -> list[Table]:
    """The main table of each part, and the tables that set scores beside a paper's."""
    return [
        table
        for part in _parts(directory)
        for table in [*part.tables, *(each.table for each in part.experiments if each.is_beside_paper)]
    ]


def suite_notebook_html(directory: SuiteDirectory) -> str:
    """The main tables and figures, without scripts or styles that could affect the notebook's own page."""
    content, images = _content(directory, _parts(directory))
    extras = {"warnings": directory.read_warnings(), "path": str(directory.path)}
    return render_html("suite_notebook", content | extras, images)
