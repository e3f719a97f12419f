"""Numbers and names as every report writes them."""

import itertools
import math
from collections.abc import Callable, Sequence

from robustbench.store.run_manifest import MetricRecord, level_text


def metric_name(metric: MetricRecord) -> str:
    """`BLEU`, or `BLEU (bleu,lowercase=true)` where the label says more."""
    plain = metric.label.removeprefix("consistency:") == metric.title.removesuffix(" consistency").lower()
    return metric.title if plain else f"{metric.title} ({metric.label})"


def number(value: float, metric: MetricRecord, sign: str = "") -> str:
    return "n/a" if math.isnan(value) else f"{value:{sign}z.{metric.decimals}f}".replace("-", "−")


def per_cent(value: float, decimals: int = 0, sign: str = "") -> str:
    return "n/a" if math.isnan(value) else f"{value:{sign}z.{decimals}%}".replace("-", "−")


def interval(low: float, high: float, show: Callable[[float], str]) -> str:
    return "" if math.isnan(low) else f"[{show(low)}, {show(high)}]"


def wide_gap(p: float, levels: Sequence[float]) -> str:
    """The levels on either side of p, if they lie too far apart to draw a straight line between them."""
    around = [(low, high) for low, high in itertools.pairwise([0, *levels]) if low < p <= high and high - low > 0.201]
    return " to ".join(map(level_text, around[0])) if around else ""


def half_point(p: float, levels: Sequence[float]) -> str:
    if math.isnan(p):
        return "n/a"
    return f"> {level_text(max(levels))}" if math.isinf(p) else wide_gap(p, levels) or f"{p:.2f}"


def p_text(p: float) -> str:
    """A p-value, rounded up so that it never looks smaller than it is."""
    return f"{math.ceil(round(p * 1000, 6)) / 1000:.3f}" if p < 0.1 else f"{math.ceil(round(p * 100, 6)) / 100:.2f}"


def condition_name(noise: str, p: float | None) -> str:
    return f"{noise}, p = {level_text(p)}" if p else noise


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
