"""Plots against p, with intervals as bands, and the heat map."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from robustbench.formats import files
from robustbench.formats.run_directory import MetricRecord, NoiseRecord, with_bounds
from robustbench.reports.heatmap import HeatMap, heat_map
from robustbench.reports.scores import Scores
from robustbench.reports.wording import counted, metric_name

# Each format with the metadata that it is not to have, so that the same scores give the same file.
FORMATS: dict[str, list[str]] = {"svg": ["Date", "Creator"], "pdf": ["CreationDate"], "png": ["Software"]}
VIEWS = {"score": ["score", "low", "high"]} | {name: with_bounds(name) for name in ("delta", "retention", "difference")}
# Okabe and Ito's colours, which stay apart for colour-blind readers. Markers and dashes keep them apart in grey.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
_MARKERS = "os^Dv<>P"
_DASHES: tuple[list[float], ...] = ([], [4, 1.5], [1, 1.2])
_STYLE: dict[Any, Any] = {
    "font.family": ["DejaVu Sans", "Noto Sans CJK JP"],
    "font.size": 9,
    "text.parse_math": False,  # a label with dollar signs is text
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "svg.fonttype": "path",
    "svg.hashsalt": "robustbench",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


def style(scores: Scores, system: str) -> dict[str, Any]:
    """A system has the same colour, marker and dashes in every plot."""
    number = scores.styles.index(system)
    return {
        name: each[number % len(each)]
        for name, each in (("colour", _COLOURS), ("marker", _MARKERS), ("dashes", _DASHES))
    }


def _line(scores: Scores, system: str) -> Line2D:
    own = style(scores, system)
    dashes: Any = (0, tuple(own["dashes"])) if own["dashes"] else "-"
    return Line2D([], [], color=own["colour"], marker=own["marker"], markersize=4, linestyle=dashes)


@dataclass(frozen=True)
class _Curves:
    """One view of one metric, for the systems that have it."""

    scores: Scores
    metric: MetricRecord
    view: str

    @property
    def levels(self) -> list[float]:
        return [0, *self.scores.configuration.levels]

    def systems(self) -> Iterator[tuple[str, str]]:
        """Each one's label, and its name in the key."""
        configuration = self.scores.configuration
        for system in configuration.systems:
            if self.view != "difference":
                yield system.label, system.label
            elif versus := configuration.versus(system):
                yield system.label, f"{system.label} − {versus}"

    def points(self, system: str, noise: NoiseRecord, names: Sequence[str]) -> list[Sequence[float]]:
        rows = [self.scores.row(self.metric.label, system, noise.label, p) for p in self.levels]
        return [[getattr(row, name) for row in rows] for name in names]

    def limits(self) -> tuple[float, float]:
        """One range for all the noises, so that their plots can be compared by eye."""
        values = [0.0] if self.view != "score" or self.metric.true_zero else []
        for noise in self.scores.configuration.noises:
            for system, _ in self.systems():
                values += filter(
                    math.isfinite,
                    (value for series in self.points(system, noise, VIEWS[self.view]) for value in series),
                )
        margin = 0.04 * (max(values) - min(values) or 1)
        return min(values) - margin, max(values) + margin

    def key(self) -> tuple[list[Line2D], list[str]]:
        return [_line(self.scores, system) for system, _ in self.systems()], [
            textwrap.fill(name, 32) for _, name in self.systems()
        ]

    def draw(self, axes: Axes, noise: NoiseRecord, limits: tuple[float, float]) -> None:
        levels, quantity = self.levels, f"{self.metric.title} {self.view}".removesuffix(" score")
        axes.set_title(textwrap.fill(noise.label, 34), fontsize=12, loc="left")
        axes.set(xlabel="p", ylabel=quantity, xlim=(-0.03 * levels[-1], 1.03 * levels[-1]), ylim=limits)
        if self.view == "retention":
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        if noise.inert:
            note = f"n/a: it changes only\n{noise.full_share:.1%} of the tokens at p = 1"
            axes.text(0.5, 0.5, note, transform=axes.transAxes, ha="center", va="center")
            return
        if self.view in ("delta", "difference"):
            axes.axhline(0, color="#555555", linewidth=0.8)
        for system, _ in self.systems():
            values, lows, highs = self.points(system, noise, VIEWS[self.view])
            line = axes.add_line(_line(self.scores, system))
            line.set_data(levels, values)
            axes.fill_between(levels, lows, highs, color=line.get_color(), alpha=0.18, linewidth=0)
            if self.view == "score" and self.scores.configuration.seeds[1:]:
                least, most = self.points(system, noise, ["seed_min", "seed_max"])
                axes.vlines(levels, least, most, color=line.get_color(), linewidth=1)


def _single(curves: _Curves, noise: NoiseRecord) -> Figure:
    lines, labels = curves.key()
    columns = max(1, 40 // (max(map(len, labels)) + 6))
    figure = Figure(figsize=(3.5, 2.5 + 0.2 * math.ceil(len(labels) / columns)), layout="constrained")
    curves.draw(figure.subplots(), noise, curves.limits())
    figure.legend(lines, labels, loc="outside lower center", ncols=columns, handlelength=2.6)
    return figure


def overview_columns(scores: Scores) -> int:
    panels = len(scores.configuration.noises) + 1
    return math.ceil(panels / math.ceil(panels / 4))


def _overview(curves: _Curves) -> Figure:
    configuration, columns, limits = curves.scores.configuration, overview_columns(curves.scores), curves.limits()
    rows = len(configuration.noises) // columns + 1  # the panel after the last holds the key
    figure = Figure(
        figsize=(2.9 * columns, max(2.5, 0.6 + 0.23 * len(configuration.systems)) * rows), layout="constrained"
    )
    for place, noise in enumerate(configuration.noises, start=1):
        curves.draw(figure.add_subplot(rows, columns, place), noise, limits)
    key = figure.add_subplot(rows, columns, len(configuration.noises) + 1)
    key.axis("off")
    title = textwrap.fill(f"{metric_name(curves.metric)} on {configuration.dataset.name} {configuration.lang}", 30)
    title += f"\n{counted(configuration.dataset.segments, 'segment')}, 95% bands"
    if curves.view == "score" and configuration.seeds[1:]:
        title += f"\nbars: the range of {len(configuration.seeds)} seeds"
    key.legend(*curves.key(), loc="center", title=title, alignment="left", fontsize=10, handlelength=2.6).set_in_layout(
        False
    )
    return figure


def _heat_figure(heat: HeatMap) -> Figure:
    width = 2.2 + 0.85 * len(heat.columns)
    figure = Figure(figsize=(width, 1.2 + 0.5 * len(heat.rows)), layout="constrained")
    axes = figure.subplots()
    for top, (_, patches) in enumerate(heat.rows):
        for left, patch in enumerate(patches):
            axes.add_patch(
                Rectangle((left - 0.5, top - 0.5), 1, 1, facecolor=patch.fill, edgecolor="white", linewidth=2)
            )
            axes.text(left, top, f"{patch.text}\n{patch.detail}".strip(), color=patch.ink, ha="center", va="center")
    axes.set(xlim=(-0.5, len(heat.columns) - 0.5), ylim=(len(heat.rows) - 0.5, -0.5), frame_on=False)
    axes.set_xticks(range(len(heat.columns)), [textwrap.fill(name, 11) for name in heat.columns])
    axes.set_yticks(range(len(heat.rows)), [textwrap.fill(name, 24) for name, _ in heat.rows])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.grid(False)
    figure.supxlabel(textwrap.fill(heat.caption, int(13 * width)), fontsize=8)
    return figure


def figure_name(metric: MetricRecord, view: str = "score") -> str:
    return f"{metric.slug}.{view}".removesuffix(".score")


def views_of(scores: Scores, metric: MetricRecord) -> list[str]:
    wanted = ["score", "retention" if metric.ratios else "delta", *["difference"] * bool(scores.systems[1:])]
    return wanted if scores.configuration.noises else []


def _figures(scores: Scores, metric: MetricRecord, differences: bool) -> Iterator[tuple[str, Figure]]:
    if scores.configuration.grid[1:]:
        yield figure_name(metric, "heatmap"), _heat_figure(heat_map(scores, metric))
    for view in views_of(scores, metric):
        if differences or view != "difference":
            yield figure_name(metric, view), _overview(_Curves(scores, metric, view))
    for noise in scores.configuration.noises:
        yield f"noise.{noise.slug}.{metric.slug}", _single(_Curves(scores, metric, "score"), noise)


def write_figures(scores: Scores, folder: Path, *, differences: bool = True) -> None:
    """For each metric: the heat map, all the noises in each view, and each noise alone."""
    font_manager.fontManager.addfont(str(import_module("noto_cjk_sans_jp_regular").FONT_PATH))
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        for metric in scores.configuration.metrics:
            for name, figure in _figures(scores, metric, differences):
                for ending, unwanted in FORMATS.items():
                    content = io.BytesIO()
                    figure.savefig(content, format=ending, dpi=140, metadata=dict.fromkeys(unwanted))
                    files.write_bytes(folder / f"{name}.{ending}", content.getvalue())
                    figure.set_layout_engine(None)  # laying out takes longer than drawing, so it is done once
