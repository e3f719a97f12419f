"""Figures as plain data. Typst draws them for the files and the PDF, and the page's script draws them in HTML."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# Okabe and Ito's colours, which stay apart for colour-blind readers. Markers and dashes keep them apart in grey.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
# The corners of each marker, for a radius of 1. The first marker has none: it is a circle.
_MARKERS: tuple[list[tuple[float, float]], ...] = (
    [],
    [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    [(0, -1.2), (1.2, 0.9), (-1.2, 0.9)],
    [(0, -1.25), (1.25, 0), (0, 1.25), (-1.25, 0)],
    [(0, 1.2), (1.2, -0.9), (-1.2, -0.9)],
    [(-1.2, 0), (0.9, 1.2), (0.9, -1.2)],
    [(1.2, 0), (-0.9, 1.2), (-0.9, -1.2)],
    [(0, -1.4), (0.4, -0.4), (1.4, 0), (0.4, 0.4), (0, 1.4), (-0.4, 0.4), (-1.4, 0), (-0.4, -0.4)],
)
_DASHES: tuple[list[float], ...] = ([], [4, 1.5], [1, 1.2])
_MOST_STEPS = 6  # between the ticks of an axis
_MARGIN = 0.04  # at each end of an axis, as a share of its range


@dataclass(frozen=True)
class Style:
    colour: str
    marker: list[tuple[float, float]]
    dashes: list[float]  # in line widths


def style(number: int) -> Style:
    """The colour, marker and dashes of the system at this position."""
    return Style(_COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)], _DASHES[number % len(_DASHES)])


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: list[tuple[float, str]]


def axis(label: str, values: Iterable[float], per_cent: bool = False) -> Axis:
    """An axis that holds all the finite values, with ticks at round numbers. With `per_cent`, 1 is written 100%."""
    finite = [value for value in values if math.isfinite(value)] or [0.0]
    low, high = min(finite), max(finite)
    if math.isclose(low, high, abs_tol=1e-9):
        high = low + 1
    smallest_step = (high - low) / _MOST_STEPS
    power = 10.0 ** math.floor(math.log10(smallest_step))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= smallest_step)
    low, high = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
    ticks = [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
    labels = [f"{100 * tick:g}%" if per_cent else f"{tick:g}" for tick in ticks]
    return Axis(label, low, high, [(tick, text.replace("-", "−")) for tick, text in zip(ticks, labels, strict=True)])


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
    x: Axis
    caption: str
