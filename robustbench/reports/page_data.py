"""The data that the HTML report's scripts draw: the curves and the explorer."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from robustbench.formats.run_directory import ANY_CHECK, CLEAN, REAL, RunDirectory
from robustbench.reports.charts import Chart
from robustbench.reports.figures import Figure
from robustbench.reports.scores import Scores
from robustbench.reports.terms import TERMS
from robustbench.reports.typesetting import json_ready


def _explored_noises(scores: Scores) -> list[dict[str, Any]]:
    """In the order of each segment's `levels` in explorer.json."""
    configuration = scores.configuration
    explanations = {noise.label: noise.explanation for noise in configuration.noises} | {REAL: TERMS["real"]}
    has_levels = {noise: p is not None for noise, p in configuration.grid if noise != CLEAN}
    return [
        {"label": noise, "explanation": explanations[noise], "has_levels": levelled}
        for noise, levelled in has_levels.items()
    ]


def _segments(directory: RunDirectory) -> list[dict[str, Any]]:
    """A run of the first release has each fragile segment's worst condition only in fragile.json."""
    worst = {example.line: {"noise": example.noise, "p": example.p} for example in directory.read_examples("fragile")}
    return [{"worst": worst.get(each["line"])} | each for each in directory.read_view(directory.explorer) or []]


def page_data(directory: RunDirectory, scores: Scores, figures: Mapping[str, Figure], *, quote: bool) -> dict[str, Any]:
    configuration, metric = scores.configuration, scores.configuration.segment_metric
    charts = {
        f"{name}.svg": json_ready(asdict(figure))
        for name, figure in figures.items()
        if isinstance(figure, Chart) and not name.startswith("noise.")
    }
    return {
        "charts": charts,
        "systems": [{"label": system, "style": asdict(scores.style(system))} for system in scores.systems],
        "noises": _explored_noises(scores),
        "main_noise": next(iter(scores.main_noises), None),
        "levels": [0, *configuration.levels],
        "metric": {"name": metric.title, "decimals": metric.decimals, "sign": metric.sign},
        "checks": {check.label: check.title for check in configuration.checks if check.label != ANY_CHECK},
        "segments": _segments(directory) if quote else [],
    }
