"""What each figure shows, as plain data: curves over the noise levels, the summary's bars and the heat map."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from robustbench.reports.notes import check_title, kind_name
from robustbench.reports.scores import MEASURED_LEVEL, Scores
from robustbench.store.run_manifest import CLEAN, OVERALL, REAL, MetricRecord, NoiseRecord
from robustbench.store.run_tables import with_bounds
from robustbench.store.wording import condition_name, counted, metric_name, number, per_cent

# Okabe and Ito's colours, which stay apart for colour-blind readers. Markers and dashes keep them apart in grey.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
_MARKERS = (("o", "●"), ("s", "■"), ("^", "▲"), ("D", "◆"), ("v", "▼"), ("<", "◄"), (">", "►"), ("*", "★"))
_DASHES = ("solid", "dashed", "dotted")
# Red, green and blue, from no loss to the whole loss. One hue that darkens reads the same in grey.
# Black text is legible on the darkest shade.
_SHADES = np.array([(255, 245, 235), (253, 208, 162), (253, 160, 85), (232, 96, 18)])
# What a curve can show: the label of its axis, and the subject of its caption. The braces take the metric's name.
_VIEWS = {
    "score": ("{}", "{}"),
    "delta": ("change from clean", "The change in {} from clean text"),
    "retention": ("retention", "The share of the clean {} that is kept"),
    "difference": ("difference", "The difference in {} between systems"),
}
_MOST_COLUMNS = 4
_MOST_BARS = 36  # more do not fit the summary's page
_MARGIN = 0.04  # at each end of an axis, as a share of its range


@dataclass(frozen=True)
class Style:
    colour: str
    marker: str  # as matplotlib names it
    sign: str  # the same marker as a character, for the HTML page
    dashes: str  # matplotlib and CSS use the same names


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    unit: str = ""  # follows each number
    decimals: int = 1  # of the values that the HTML page writes under a plot


@dataclass(frozen=True)
class Series:
    label: str
    style: Style
    # Each point is (x, value, low, high), where low and high bound the band. Two more numbers may follow: the ends
    # of a vertical bar. NaN stands for a number that does not exist.
    points: Sequence[Sequence[float]]


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    note: str = ""  # written in the middle of the panel


@dataclass(frozen=True)
class Chart:
    """Line plots in a grid. The key is made from the labels of the series."""

    panels: Sequence[Panel]
    columns: int
    caption: str = ""

    @classmethod
    def wrapped(cls, panels: Sequence[Panel], most_columns: int, caption: str) -> "Chart":
        """With so few columns that the last row is nearly full."""
        rows = math.ceil(len(panels) / most_columns)
        return cls(panels, math.ceil(len(panels) / rows), caption)


@dataclass(frozen=True)
class Bar:
    label: str
    style: Style
    value: float
    low: float
    high: float
    text: str  # the value as it is written


@dataclass(frozen=True)
class BarChart:
    """Horizontal bars in named groups. The key is made from the labels of the bars."""

    groups: Sequence[tuple[str, Sequence[Bar]]]
    label: str
    caption: str


@dataclass(frozen=True)
class Patch:
    text: str
    detail: str = ""
    fill: str = "#ffffff"


@dataclass(frozen=True)
class HeatMap:
    caption: str
    columns: list[str]
    rows: list[tuple[str, list[Patch]]]


Figure = Chart | BarChart | HeatMap


def style(scores: Scores, system: str) -> Style:
    """A system has the same colour, marker and dashes in every figure."""
    place = scores.styles.index(system)
    return Style(_COLOURS[place % len(_COLOURS)], *_MARKERS[place % len(_MARKERS)], _DASHES[place % len(_DASHES)])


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


def _range(values: Iterable[float]) -> tuple[float, float]:
    """The ends of an axis that holds all the finite values."""
    finite = [value for value in values if math.isfinite(value)] or [0.0]
    low, high = min(finite), max(finite)
    if math.isclose(low, high, abs_tol=1e-9):
        high = low + 1
    return low - _MARGIN * (high - low), high + _MARGIN * (high - low)


def _shows_seeds(scores: Scores, metric: MetricRecord, view: str) -> bool:
    return view == "score" and len(scores.configuration.seeds) > 1 and not metric.is_check


def _series(scores: Scores, metric: MetricRecord, noise: str, view: str) -> Iterator[Series]:
    configuration, scale = scores.configuration, 100 if view == "retention" else 1
    columns = ["score", "low", "high"] if view == "score" else with_bounds(view)
    if _shows_seeds(scores, metric, view):
        columns += ["seed_min", "seed_max"]
    for system in configuration.systems:
        label = system.label
        if view == "difference":
            if (versus := configuration.versus(system)) is None:
                continue
            label = f"{label} − {versus}"
        rows = {p: scores.row(metric.label, system.label, noise, p) for p in [0, *configuration.levels]}
        points = [(p, *(scale * getattr(row, column) for column in columns)) for p, row in rows.items()]
        yield Series(label, style(scores, system.label), points)


def score_chart(scores: Scores, metric: MetricRecord, view: str = "score") -> Chart:
    """A metric, or a check's failure rate, against the noise level. The noisers' panels share their axes."""
    configuration, dataset = scores.configuration, scores.configuration.dataset
    series = {noise.label: list(_series(scores, metric, noise.label, view)) for noise in configuration.effective}
    values = [value for group in series.values() for each in group for point in each.points for value in point[1:]]
    label, subject = _VIEWS[view][0].format(metric.title), _VIEWS[view][1].format(metric_name(metric))
    if is_check := metric.is_check:
        label, subject = "failure rate", f"{check_title(metric)}: the share of outputs that fail"
    ends = _range([0, *values] if view != "score" or metric.true_zero or is_check else values)
    x = Axis("noise level p", *_range([0, *configuration.levels]))
    y = Axis(label, *ends, "%") if is_check or view == "retention" else Axis(label, *ends, decimals=metric.decimals)

    def panel(noise: NoiseRecord) -> Panel:
        if noise.inert:
            return Panel(noise.label, x, y, [], f"n/a: it changes only {noise.full_share:.1%} of the tokens at p = 1")
        return Panel(noise.label, x, y, series[noise.label])

    where = f"{dataset.name} {configuration.lang}, {counted(dataset.segments, 'segment')}"
    caption = f"{subject}, on {where}. Bands are 95% confidence intervals."
    if _shows_seeds(scores, metric, view):
        caption += f" Vertical bars span the scores of the {len(configuration.seeds)} seeds."
    return Chart.wrapped(list(map(panel, configuration.noises)), _MOST_COLUMNS, caption)


def cost_chart(scores: Scores, metric: MetricRecord) -> BarChart:
    """The summary's figure: the cost of each kind of real edit if there are any, and else each noiser's score."""
    kinds = {kind.label: f"{kind_name(kind)} ({per_cent(kind.share)})" for kind in scores.configuration.real_kinds}
    name, systems = metric_name(metric), scores.can_lose(metric) or scores.systems

    def by_cost(noises: Iterable[str]) -> list[str]:
        return sorted(noises, key=lambda noise: -sum(scores.loss(metric, system, noise) for system in systems))

    def bar(system: str, noise: str) -> Bar:
        row = scores.outcome(metric, system, noise)
        losses = [-metric.sign * each for each in (row.delta, row.delta_low, row.delta_high)]
        value, *bounds = losses if kinds else (row.score, row.low, row.high)
        return Bar(scores.marked(system), style(scores, system), value, min(bounds), max(bounds), number(value, metric))

    if kinds:
        names, noises = {REAL: "all real edits"} | kinds, [REAL, *by_cost(kinds)]
        caption = f"{name} lost to each kind of real edit on its own. The percentage is its share of the edits."
    else:
        names = {
            each: condition_name(each, MEASURED_LEVEL) for each in scores.replayed if scores.at_measured_level(each)
        }
        first = [CLEAN, *(noise for noise in (REAL, *scores.replayed) if noise in scores.main_noises)]
        noises = [*first, *by_cost(noise for noise in scores.noisers_in(OVERALL) if noise not in first)]
        caption = f"{name} on clean text and under each noise, with the noisers that cost most first."
        if len(noises) > len(first):
            caption += " A noiser's bar is the mean over the noise levels."
    shown = noises[: max(2, _MOST_BARS // len(scores.systems))]
    if len(shown) < len(noises):
        caption += f" The full report has {len(noises) - len(shown)} more."
    groups = [(names.get(noise, noise), [bar(system, noise) for system in scores.systems]) for noise in shown]
    label = f"{metric.title} lost" if kinds else metric.title
    return BarChart(groups, label, f"{caption} Thin lines are 95% confidence intervals.")


def _shade(loss: float) -> str:
    """The colour of a loss from 0 to 1."""
    stops = np.linspace(0, 1, len(_SHADES))
    return "#" + "".join(f"{round(float(np.interp(loss, stops, channel))):02x}" for channel in _SHADES.T)


def heat_map(scores: Scores, metric: MetricRecord) -> HeatMap:
    configuration = scores.configuration
    rows = [scores.summary(metric.label, each, noise) for each in scores.systems for noise in configuration.summarised]
    largest_loss = max((-metric.sign * row.delta for row in rows), default=0)

    def patch(system: str, noise: str) -> Patch:
        if noise == CLEAN:
            return Patch(number(scores.mean(metric.label, system, CLEAN), metric))
        if noise not in configuration.summarised:
            return Patch("n/a", "no noise")
        row = scores.summary(metric.label, system, noise)
        if metric.ratios:
            loss, detail = 1 - row.retention, per_cent(row.retention)
        else:
            loss = -metric.sign * row.delta / largest_loss if largest_loss > 0 else 0.0
            detail = number(row.delta, metric, "+")
        is_grey = math.isnan(loss) or system in scores.run.unranked
        return Patch(number(row.score, metric), detail, "#eeeeee" if is_grey else _shade(loss))

    mean = ", as the mean over the noise levels" if configuration.effective else ""
    below = "the share of the clean score that is kept" if metric.ratios else "the change from the clean score"
    return HeatMap(
        f"{metric_name(metric)}{mean}. The second number is {below}. A darker cell shows a larger loss.",
        scores.inputs,
        [(scores.marked(system), [patch(system, noise) for noise in scores.inputs]) for system in scores.systems],
    )


def metric_figures(scores: Scores, metric: MetricRecord) -> dict[str, Figure]:
    """By name: the heat map, all the noisers in each view, and each noiser alone."""
    configuration = scores.configuration
    figures: dict[str, Figure] = {}
    if len(configuration.grid) > 1:
        figures[figure_name(metric, "heatmap")] = heat_map(scores, metric)
    for view in views_of(scores, metric):
        figures[figure_name(metric, view)] = chart = score_chart(scores, metric, view)
        if view == "score":
            for noise, panel in zip(configuration.noises, chart.panels, strict=True):
                figures[f"noise.{noise.slug}.{metric.slug}"] = Chart([panel], columns=1)
    return figures
