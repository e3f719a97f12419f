"""A run's figures: each metric against the noise level, and the heat map."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from robustbench.formats.run_directory import MetricRecord, NoiseRecord, with_bounds
from robustbench.formats.wording import counted, metric_name
from robustbench.reports.charts import BarChart, Chart, Panel, Series, axis
from robustbench.reports.heatmap import HeatMap, heat_map
from robustbench.reports.scores import Scores
from robustbench.reports.typesetting import Document, draw, write_documents

Figure = Chart | BarChart | HeatMap

# What a plot can show, with the columns of scores.csv that hold the value and its confidence interval.
VIEWS = {"score": ["score", "low", "high"]} | {name: with_bounds(name) for name in ("delta", "retention", "difference")}
_SUBJECTS = {
    "score": "{}",
    "delta": "The change in {} from clean text",
    "retention": "The share of the clean {} that is kept",
    "difference": "The difference in {} between systems",
}
_MOST_COLUMNS = 4


def figure_name(metric: MetricRecord, view: str = "score") -> str:
    return metric.slug if view == "score" else f"{metric.slug}.{view}"


def views_of(scores: Scores, metric: MetricRecord) -> list[str]:
    if not scores.configuration.noises:
        return []
    views = ["score", "delta"]
    if metric.ratios and not all(scores.near_zero(metric, system) for system in scores.systems):
        views.append("retention")
    if len(scores.systems) > 1:
        views.append("difference")
    return views


def overview_columns(scores: Scores) -> int:
    """As few columns as give the fewest rows, so that the last row is nearly full."""
    panels = max(1, len(scores.configuration.noises))
    return math.ceil(panels / math.ceil(panels / _MOST_COLUMNS))


def noise_chart(
    scores: Scores,
    series: Mapping[str, Sequence[Series]],
    *,
    subject: str,
    label: str,
    from_zero: bool = True,
    per_cent: bool = False,
) -> Chart:
    """A panel for each noiser, with that noiser's series. They share their axes, so that they can be compared."""
    configuration, dataset = scores.configuration, scores.configuration.dataset
    values = [value for group in series.values() for each in group for point in each.points for value in point[1:]]
    x = axis("noise level p", [0, *configuration.levels])
    y = axis(label, [0, *values] if from_zero else values, per_cent)

    def panel(noise: NoiseRecord) -> Panel:
        if noise.inert:
            return Panel(noise.label, x, y, [], f"n/a: it changes only {noise.full_share:.1%} of the tokens at p = 1")
        return Panel(noise.label, x, y, series[noise.label])

    where = f"{dataset.name} {configuration.lang}, {counted(dataset.segments, 'segment')}"
    caption = f"{subject}, on {where}. Bands are 95% confidence intervals."
    return Chart([panel(noise) for noise in configuration.noises], overview_columns(scores), caption)


def _series(scores: Scores, metric: MetricRecord, noise: str, view: str) -> Iterable[Series]:
    configuration, columns = scores.configuration, VIEWS[view]
    if view == "score" and len(configuration.seeds) > 1:
        columns = [*columns, "seed_min", "seed_max"]
    for system in configuration.systems:
        label = system.label
        if view == "difference":
            if (versus := configuration.versus(system)) is None:
                continue
            label = f"{label} − {versus}"
        rows = {p: scores.row(metric.label, system.label, noise, p) for p in [0, *configuration.levels]}
        points = [(p, *(getattr(row, column) for column in columns)) for p, row in rows.items()]
        yield Series(label, scores.style(system.label), points)


def score_chart(scores: Scores, metric: MetricRecord, view: str) -> Chart:
    """One view of a metric against the noise level, under every noiser."""
    configuration = scores.configuration
    series = {noise.label: list(_series(scores, metric, noise.label, view)) for noise in configuration.effective}
    label = {"score": metric.title, "delta": "change from clean", "retention": "retention", "difference": "difference"}
    from_zero = view != "score" or metric.true_zero
    subject, per_cent = _SUBJECTS[view].format(metric_name(metric)), view == "retention"
    chart = noise_chart(scores, series, subject=subject, label=label[view], from_zero=from_zero, per_cent=per_cent)
    if view == "score" and len(configuration.seeds) > 1:
        bars = f"Vertical bars span the scores of the {len(configuration.seeds)} seeds."
        return replace(chart, caption=f"{chart.caption} {bars}")
    return chart


def metric_figures(scores: Scores, metric: MetricRecord, *, differences: bool = True) -> dict[str, Figure]:
    """By name: the heat map, all the noisers in each view, and each noiser alone."""
    configuration = scores.configuration
    figures: dict[str, Figure] = {}
    if len(configuration.grid) > 1:
        figures[figure_name(metric, "heatmap")] = heat_map(scores, metric)
    for view in views_of(scores, metric):
        if view == "difference" and not differences:
            continue
        figures[figure_name(metric, view)] = chart = score_chart(scores, metric, view)
        if view == "score":
            for noise, panel in zip(configuration.noises, chart.panels, strict=True):
                figures[f"noise.{noise.slug}.{metric.slug}"] = Chart([panel], columns=1)
    return figures


def svg_images(figures: Mapping[str, Figure]) -> dict[str, bytes]:
    """The figures as a page shows them, each under the name NAME.svg."""
    return draw({f"{name}.svg": Document.of("figure", asdict(figure)) for name, figure in figures.items()})


def write_figures(folder: Path, figures: Mapping[str, Figure], *, paper: bool) -> None:
    """Writes each figure as NAME.svg. For a paper it also writes NAME.pdf and NAME.png."""
    documents = {name: Document.of("figure", asdict(figure)) for name, figure in figures.items()}
    endings = ("svg", "pdf", "png") if paper else ("svg",)
    write_documents(folder, {f"{name}.{ending}": documents[name] for name in figures for ending in endings})
