"""All that a run's report says, as JSON, so that the HTML and the PDF say the same."""

import math
from dataclasses import asdict
from typing import Any

from fontTools.unicodedata import script_horizontal_direction

from robustbench.formats.run_directory import REAL, MetricRecord, RunDirectory, level_text
from robustbench.reports import method, tables
from robustbench.reports.diagnosis import diagnosis_tables, length_table
from robustbench.reports.examples import present
from robustbench.reports.figures import VIEWS, figure_name, overview_columns, views_of
from robustbench.reports.findings import findings
from robustbench.reports.heatmap import heat_map
from robustbench.reports.scores import Scores
from robustbench.reports.tables import Table
from robustbench.reports.wording import counted, metric_name
from robustbench.text.languages import Language, stored_pair

_NOTES = {
    "examples": (
        "Segments drawn at random from those that the noise changed, with a preference for lines of moderate length "
        "and no regard to the outputs. Edits are marked in both lines. Under a picture, each bar is one window."
    ),
    "fragile": "For each system, the segments whose own score fell most for each changed token. They are not typical.",
    "diagnosis": (
        "Noised is the share of tokens really changed. Growth is the input's length in the system's own pieces, "
        "characters or windows, over that of the clean text. Unknown is the share of characters that it cannot "
        "represent. An output is looping if a phrase comes four times running, and too long at over twice the "
        "reference (or the source) and 20 characters."
    ),
    "statistics": (
        "Retention is the area over the clean score; read it beside the area, since a weak system has little to "
        "lose. Brackets and bands are 95% intervals over the segments, and do not cover retraining a system."
    ),
}


def _direction(language: Language) -> dict[str, str]:
    return {"lang": language.tag, "dir": script_horizontal_direction(language.script, "LTR").lower()}


def _definition(scores: Scores) -> str:
    configuration = scores.configuration
    if not configuration.effective:
        return ""
    levels = ", ".join(map(level_text, configuration.levels))
    noisers = f" and over the {len(configuration.effective)} noisers, which is the overall figure"
    return f"A score under noise is the mean over p = {levels}{noisers * bool(configuration.effective[1:])}."


def opening(scores: Scores, metric: MetricRecord) -> dict[str, Any]:
    """What a reader sees first."""
    headlines, details = findings(scores, metric)
    return {
        "name": metric_name(metric),
        "headlines": headlines,
        "details": details,
        "definition": _definition(scores),
        "heat": asdict(heat_map(scores, metric)),
    }


def metric_tables(directory: RunDirectory, scores: Scores, metric: MetricRecord) -> dict[str, list[Table]]:
    configuration = scores.configuration
    noises = [noise.label for noise in configuration.effective] + [REAL] * configuration.dataset.noisy_twin
    return {
        "summary": [tables.area_table(scores, metric, configuration.summarised)] * bool(noises),
        "tests": tables.comparison_tables(scores, metric),
        "scores": tables.highest_level_tables(scores, metric),
        "recovered": tables.recovery_tables(scores, metric, configuration.levels),
        "seeds": tables.seed_tables(scores, metric),
        "lengths": [length_table(directory, scores, metric)],
        "deltas": [table for noise in noises for table in tables.delta_tables(scores, metric, noise)],
    }


def _curves(scores: Scores, metric: MetricRecord) -> dict[str, Any]:
    """For each view, noiser and system: [value, low, high] at each level, and then the lowest and highest seed."""
    configuration = scores.configuration

    def point(system: str, noise: str, p: float, view: str) -> list[float | None]:
        row = scores.row(metric.label, system, noise, p)
        names = [*VIEWS[view], *["seed_min", "seed_max"] * (view == "score")]
        return [None if math.isnan(value := getattr(row, name)) else round(value, 4) for name in names]

    return {
        view: [
            [[point(system, noise.label, p, view) for p in [0, *configuration.levels]] for system in scores.systems]
            for noise in configuration.noises
        ]
        for view in ("score", "delta", *["retention"] * metric.ratios)
    }


def page_data(directory: RunDirectory, scores: Scores) -> dict[str, Any]:
    """What the page's scripts draw: the curves and the explorer."""
    configuration, pair = scores.configuration, stored_pair(scores.configuration.lang)
    return {
        "systems": [
            {"label": system, **asdict(scores.style(system)), "marker": "os^Dv<>P"[scores.styles.index(system) % 8]}
            for system in scores.systems
        ],
        "noises": [{"label": noise.label, "inert": noise.inert} for noise in configuration.noises],
        "real": configuration.dataset.noisy_twin,
        "levels": [0, *configuration.levels],
        "metrics": [
            {
                "name": metric.title,
                "decimals": metric.decimals,
                "zero": metric.true_zero,
                "curves": _curves(scores, metric),
            }
            for metric in configuration.metrics
        ],
        "source": _direction(pair.source),
        "target": _direction(pair.target) | {"spaced": pair.target.spaced},
        "segments": directory.read_view(directory.explorer) or [],
    }


def report_content(directory: RunDirectory, scores: Scores) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The report's text, and its images by the names that the text gives them. The figures must exist."""
    run, configuration, dataset = scores.run, scores.configuration, scores.configuration.dataset
    pair = stored_pair(configuration.lang)
    images: dict[str, bytes] = {}
    metrics = []
    for metric in configuration.metrics:
        figures = {view: f"{figure_name(metric, view)}.svg" for view in views_of(scores, metric)}
        images |= {name: (directory.figures / name).read_bytes() for name in figures.values()}
        shown = {name: list(map(asdict, found)) for name, found in metric_tables(directory, scores, metric).items()}
        metrics.append(opening(scores, metric) | {"figures": figures, "tables": shown})
    selection = "" if dataset.selection == "all" else f" ({dataset.selection})"
    content = {
        "title": f"Robustness to noise: {dataset.name}, {configuration.lang}",
        "data": f"{dataset.description}. {counted(dataset.segments, 'segment')}{selection}.",
        "warnings": run.warnings,
        "usage": method.usage_lines(run),
        "metrics": metrics,
        "columns": overview_columns(scores),
        "notes": _NOTES,
        "diagnosis": list(map(asdict, diagnosis_tables(directory, scores, configuration.levels[-1:]))),
        "all_levels": list(map(asdict, diagnosis_tables(directory, scores, configuration.levels)))
        if configuration.levels[1:]
        else [],
        "source": _direction(pair.source),
        "target": _direction(pair.target),
        **{
            kind: [present(example, directory.views, images) for example in directory.read_examples(kind)]
            for kind in ("examples", "fragile")
        },
        "method": method.paragraph(run),
        "signature": method.signature(run),
    }
    return content, images
