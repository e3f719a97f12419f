"""Writes a run's figures, tables, HTML report, PDF report and one-page summary."""

from pathlib import Path

from robustbench.formats import files
from robustbench.formats.run_directory import RunDirectory
from robustbench.reports import method
from robustbench.reports.content import (
    defence_tables,
    failure_figure_name,
    metric_tables,
    opening,
    report_content,
    subject,
)
from robustbench.reports.costs import Costs
from robustbench.reports.diagnosis import diagnosis_tables
from robustbench.reports.exports import has_paper_files, markdown_text, write_tables
from robustbench.reports.failure_rates import FailureReport
from robustbench.reports.figures import Figure, figure_name, metric_figures, score_chart, svg_images, write_figures
from robustbench.reports.latex import latex_text
from robustbench.reports.page_data import page_data
from robustbench.reports.pages import render_html
from robustbench.reports.remedies import remedy_sentences
from robustbench.reports.scores import Scores
from robustbench.reports.summary import other_warnings, warnings_beside
from robustbench.reports.tables import highest_level_tables
from robustbench.reports.typesetting import Document, write_documents

_PAGE = "report.html"


def _figures(scores: Scores) -> dict[str, Figure]:
    configuration = scores.configuration
    figures: dict[str, Figure] = {}
    for metric in configuration.metrics:
        figures |= metric_figures(scores, metric)
        if scores.main_noises:
            figures[figure_name(metric, "summary")] = Costs(scores, metric).chart()
    if scores.rates:
        charts = FailureReport(scores.rates).charts()
        figures |= {
            failure_figure_name(each): charts[each.label] for each in configuration.checks if each.label in charts
        }
    return figures


def _write_paper_files(directory: RunDirectory, scores: Scores) -> None:
    tables = diagnosis_tables(directory, scores, scores.configuration.levels[-1:])
    for metric in scores.configuration.metrics:
        tables += [table for group in metric_tables(directory, scores, metric).values() for table in group]
        tables += defence_tables(directory, metric)
    if scores.rates:
        rates = FailureReport(scores.rates)
        by_noise = [table for check in rates.failing for table in rates.noise_tables(check)]
        tables += [*rates.check_tables(), *by_noise, *rates.test_tables()]
    write_tables(directory.path / "tables", tables, subject(scores))
    paragraph = method.paragraph(scores.run)
    entries = [f"{name}: {value}".replace("\n", " ") for name, value in method.signature(scores.run)]
    signature = "".join(f"- {markdown_text(entry)}\n" for entry in entries)
    files.write_text(directory.path / "method.md", f"{markdown_text(paragraph)}\n\n{signature}")
    files.write_text(directory.path / "method.tex", f"{latex_text(paragraph)}\n")


def _write_report(directory: RunDirectory, examples: bool, paper: bool) -> None:
    scores = Scores.read(directory)
    quote = examples and scores.run.show_examples
    figures = _figures(scores)
    plots = {figure_name(metric) for metric in scores.configuration.metrics}
    write_figures(directory.figures, {name: figures[name] for name in figures if paper or name in plots}, paper=paper)
    if paper:
        _write_paper_files(directory, scores)
    images = svg_images({name: figure for name, figure in figures.items() if not name.startswith("noise.")})
    content = report_content(directory, scores, images, quote=quote)
    data = page_data(directory, scores, figures, quote=quote)
    files.write_text(directory.path / _PAGE, render_html("run", content | {"page": data}, images))
    first_page = {"title": content["title"], "data": content["data"], "summary": content["metrics"][0]["summary"]}
    documents = {"report.pdf": Document.of("run", content, images), "summary.pdf": Document.of("summary", first_page)}
    write_documents(directory.path, documents)


def build_report(directory: RunDirectory, *, examples: bool = True, paper: bool = False) -> Path:
    """Returns the path of the HTML report.

    The report quotes no source, reference or output if `examples` is false, or if the run was made with --no-examples.
    `paper` adds each table as LaTeX, Markdown and CSV, every figure as SVG, PDF and PNG, and the method paragraph.
    """
    directory.read_finished()  # a wrong path is refused before anything is made there
    with directory.owning():
        _write_report(directory, examples, paper or has_paper_files(directory.path))
    return directory.path / _PAGE


def notebook_html(directory: RunDirectory) -> str:
    """The findings, the table and the plots, with no script and no style that could reach the notebook's own page."""
    scores = Scores.read(directory)
    configuration = scores.configuration
    names = {metric.label: figure_name(metric) for metric in configuration.metrics if configuration.noises}
    metrics = [
        opening(scores, metric)
        | {
            "warnings": warnings_beside(scores, metric),
            "remedies": remedy_sentences(directory, metric),
            "figure": f"{names[metric.label]}.svg" if names else None,
            "tables": highest_level_tables(scores, metric),
        }
        for metric in configuration.metrics
    ]
    content = {"metrics": metrics, "warnings": other_warnings(scores), "path": str(directory.path)}
    plots = {figure_name(metric): score_chart(scores, metric, "score") for metric in configuration.metrics if names}
    return render_html("notebook", content, svg_images(plots))
