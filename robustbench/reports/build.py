"""Writes a run's figures, tables, HTML report and PDF."""

from pathlib import Path

from robustbench.formats import files
from robustbench.formats.run_directory import RunDirectory
from robustbench.reports import method
from robustbench.reports.content import metric_tables, opening, page_data, report_content
from robustbench.reports.diagnosis import diagnosis_tables
from robustbench.reports.exports import latex_text, markdown_text, write_tables
from robustbench.reports.figures import figure_name, write_figures
from robustbench.reports.pages import render_html, write_pages
from robustbench.reports.scores import Scores


def _write_exports(directory: RunDirectory, scores: Scores) -> None:
    tables = {
        f"{name}.{metric.slug}": found
        for metric in scores.configuration.metrics
        for name, found in metric_tables(directory, scores, metric).items()
    }
    tables["diagnosis"] = diagnosis_tables(directory, scores, scores.configuration.levels[-1:])
    write_tables(directory.path / "tables", tables)
    paragraph = method.paragraph(scores.run)
    signature = "".join(
        f"- {markdown_text(f'{name}: {value!s}'.replace(chr(10), ' '))}\n"
        for name, value in method.signature(scores.run)
    )
    files.write_text(directory.path / "method.md", f"{markdown_text(paragraph)}\n\n{signature}")
    files.write_text(directory.path / "method.tex", f"{latex_text(paragraph)}\n")


def build_report(directory: RunDirectory, *, examples: bool = True) -> Path:
    """Returns the path of the HTML report. Without `examples`, the report quotes no source, reference or output."""
    scores = Scores.read(directory)
    write_figures(scores, directory.figures)
    _write_exports(directory, scores)
    content, images = report_content(directory, scores)
    data = page_data(directory, scores)
    if not examples:
        content |= {"examples": [], "fragile": []}
        data |= {"segments": []}
    return write_pages(directory.path, "run", content, images, data=data)


def notebook_html(directory: RunDirectory) -> str:
    """The findings, the table and the plots, with no script and no style that could reach the notebook's own page."""
    scores, metrics, images = Scores.read(directory), [], {}
    for metric in scores.configuration.metrics:
        name = f"{figure_name(metric)}.svg" if scores.configuration.noises else None
        if name:
            images[name] = (directory.figures / name).read_bytes()
        metrics.append(
            opening(scores, metric) | {"figure": name, "tables": metric_tables(directory, scores, metric)["scores"]}
        )
    return render_html(
        "notebook", {"metrics": metrics, "warnings": scores.run.warnings, "path": str(directory.path)}, images
    )
