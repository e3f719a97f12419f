"""Builds a run's report. The HTML page and the PDF are filled from the same content, so they say the same."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from robustbench.reports import notes, quotes, tables
from robustbench.reports.drawing import Grid, svg, svg_images, write_figures
from robustbench.reports.exports import has_paper_files, latex_text, markdown_text, write_tables
from robustbench.reports.failure_rates import FailureReport
from robustbench.reports.figures import (
    Chart,
    Figure,
    cost_chart,
    figure_name,
    heat_map,
    metric_figures,
    score_chart,
    views_of,
)
from robustbench.reports.findings import findings
from robustbench.reports.pages import Document, render_html, write_documents
from robustbench.reports.remedies import remedy_tables
from robustbench.reports.scores import Scores
from robustbench.store import files
from robustbench.store.run_directory import RunDirectory
from robustbench.store.run_manifest import MetricRecord
from robustbench.store.wording import Table, counted, metric_name


def _figures(scores: Scores) -> dict[str, Figure]:
    figures: dict[str, Figure] = {}
    for metric in scores.configuration.metrics:
        figures |= metric_figures(scores, metric)
        if scores.main_noises:
            figures[figure_name(metric, "summary")] = cost_chart(scores, metric)
    if scores.rates and scores.configuration.effective:
        for check in FailureReport(scores.rates).failing:
            figures[f"failures.{check.slug}"] = score_chart(scores.rates, check)
    return figures


def summary_content(scores: Scores, metric: MetricRecord) -> dict[str, Any]:
    """The one-page summary, which also opens both reports. It holds the findings under their topics."""
    found, chart = findings(scores, metric), cost_chart(scores, metric) if scores.main_noises else None
    shown = {name for name, _ in chart.groups} if chart else set()
    return found | {
        "headline": " ".join(found["best"] + found["effect"]),
        "chart": chart,
        "image": f"{figure_name(metric, 'summary')}.svg",
        "noisers": [
            (noise.label, noise.explanation)
            for noise in scores.configuration.effective
            if noise.explanation and noise.label in shown
        ],
        "failure_tables": FailureReport(scores.rates).summary_tables() if scores.rates else [],
        "definitions": notes.definitions(scores, metric),
    }


def _metric(scores: Scores, metric: MetricRecord) -> dict[str, Any]:
    configuration = scores.configuration
    return {
        "name": metric_name(metric),
        "label": metric.label,
        "summary": summary_content(scores, metric),
        "heat": heat_map(scores, metric),
        "heat_image": f"{figure_name(metric, 'heatmap')}.svg" if len(configuration.grid) > 1 else None,
        "figures": {view: f"{figure_name(metric, view)}.svg" for view in views_of(scores, metric)},
        "tables": {
            "summary": [tables.area_table(scores, metric, configuration.summarised)] if scores.main_noises else [],
            "tests": tables.comparison_tables(scores, metric),
            "scores": tables.highest_level_tables(scores, metric),
            "recovered": tables.recovery_tables(scores, metric),
            "seeds": tables.seed_tables(scores, metric),
            "deltas": tables.delta_tables(scores, metric),
            "kinds": tables.kind_tables(scores, metric),
            "lengths": [tables.length_table(scores, metric)],
            "defences": remedy_tables(scores.remedies, metric),
        },
    }


def _failures(rates: Scores) -> dict[str, Any]:
    report = FailureReport(rates)
    return {
        "passed": report.passed(),
        "tables": report.check_tables(),
        "tests": report.test_tables(),
        "levels": report.level_tables(),
        "checks": [
            {
                "label": check.label,
                "title": notes.check_title(check),
                "explanation": check.explanation,
                "image": f"failures.{check.slug}.svg" if rates.configuration.effective else None,
                "tables": report.noise_tables(check) if rates.main_noises else [],
            }
            for check in report.failing
        ],
    }


def _content(scores: Scores) -> dict[str, Any]:
    """All that the report says, apart from what it quotes."""
    run, configuration, dataset = scores.run, scores.configuration, scores.configuration.dataset
    selection, levels = "" if dataset.selection == "all" else f" ({dataset.selection})", configuration.levels
    return {
        "title": f"Robustness to noise: {dataset.name}, {configuration.lang}",
        "subject": f"{dataset.name} {configuration.lang}",  # for the captions and labels of exported tables
        "data": f"{dataset.description}. {counted(dataset.segments, 'segment')}{selection}.",
        "segments": dataset.segments,
        "metrics": [_metric(scores, metric) for metric in configuration.metrics],
        "failures": _failures(scores.rates) if scores.rates else None,
        "diagnosis": tables.diagnosis_tables(scores, levels[-1:]),
        "all_levels": tables.diagnosis_tables(scores, levels) if len(levels) > 1 else [],
        "terms": notes.TERMS,
        "method": notes.method_paragraph(run),
        "signature": notes.signature(run),
        "usage": list(notes.usage_lines(run)),
    }


def _tables_in(content: Any) -> Iterator[Table]:
    if isinstance(content, Table):
        yield content
    elif isinstance(content, Mapping | list):
        for part in content.values() if isinstance(content, Mapping) else content:
            yield from _tables_in(part)


def _write_paper_files(folder: Path, content: Mapping[str, Any]) -> None:
    write_tables(folder / "tables", _tables_in(content), content["subject"])
    entries = [f"{name}: {value}".replace("\n", " ") for name, value in content["signature"]]
    signature = "".join(f"- {markdown_text(entry)}\n" for entry in entries)
    files.write_text(folder / "method.md", f"{markdown_text(content['method'])}\n\n{signature}")
    files.write_text(folder / "method.tex", f"{latex_text(content['method'])}\n")


def _in_pdf(content: Mapping[str, Any]) -> set[str]:
    """The images that run.typ shows."""
    metrics, checks = content["metrics"], content["failures"]["checks"] if content["failures"] else []
    curves = {metric["figures"].get(view) for metric in metrics for view in ("score", "difference")}
    return {metrics[0]["summary"]["image"], *curves, *(check["image"] for check in checks[:1])}


def _write_report(directory: RunDirectory, examples: bool, paper: bool) -> None:
    scores = Scores.read(directory)
    content, figures = _content(scores), _figures(scores)
    if paper:
        _write_paper_files(directory.path, content)
    plots = {figure_name(metric) for metric in scores.configuration.metrics}
    written = {name: figure for name, figure in figures.items() if paper or name in plots}
    images = write_figures(directory.figures, written, paper=paper)
    shown = {f"{name}.svg": figure for name, figure in figures.items() if not name.startswith("noise.")}
    images |= {name: svg(shown[name]) for name in _in_pdf(content) & shown.keys() - images.keys()}
    quote = examples and scores.run.show_examples
    content |= quotes.examples(scores, images, quote=quote)

    first_page = {"title": content["title"], "data": content["data"], "summary": content["metrics"][0]["summary"]}
    documents = {"report.pdf": Document("run", content, images), "summary.pdf": Document("summary", first_page, images)}
    with ThreadPoolExecutor() as pool:  # while Typst works, the figures that only the HTML page has are drawn
        typesetting = pool.submit(write_documents, directory.path, documents)
        others = {name: svg(figure) for name, figure in shown.items() if name not in images}
        charts = {name: figure for name, figure in shown.items() if isinstance(figure, Chart)}
        page = quotes.explorer(scores, quote=quote) | {"charts": charts}
        only_html = {"page": page, "grids": {name: Grid.of(chart) for name, chart in charts.items()}}
        files.write_text(directory.report, render_html("run", content | only_html, images | others))
        typesetting.result()


def build_report(directory: RunDirectory, *, examples: bool = True, paper: bool = False) -> Path:
    """Returns the path of the HTML report.

    The report quotes no source, reference or output if `examples` is false, or if the run was made with --no-examples.
    `paper` adds each table as LaTeX, Markdown and CSV, every figure as SVG, PDF and PNG, and the method paragraph.
    """
    directory.read_finished()  # a wrong path is refused before anything is made there
    with directory.owning():
        _write_report(directory, examples, paper or has_paper_files(directory.path))
    return directory.report


def notebook_html(directory: RunDirectory) -> str:
    """The findings, the table and the plots, with no script and no style that could reach the notebook's own page."""
    scores = Scores.read(directory)
    configuration = scores.configuration
    plots = {figure_name(each): score_chart(scores, each) for each in configuration.metrics if configuration.noises}
    metrics = [_metric(scores, metric) for metric in configuration.metrics]
    content = {"metrics": metrics, "definition": notes.mean_definition(scores), "path": str(directory.path)}
    return render_html("notebook", content, svg_images(plots))
