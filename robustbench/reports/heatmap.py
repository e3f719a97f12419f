"""The heat map of system by noiser, as cells that the page and the figure both draw."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustbench.formats.run_directory import CLEAN, OVERALL, REAL, MetricRecord
from robustbench.formats.wording import metric_name, number, per_cent
from robustbench.reports.scores import Scores

# Red, green and blue, from no loss to the whole loss. One hue that darkens reads the same in grey.
# Black text is legible on the darkest shade.
_SHADES = np.array([(255, 245, 235), (253, 208, 162), (253, 160, 85), (232, 96, 18)])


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


def shaded(text: str, detail: str, loss: float) -> Patch:
    """A cell whose colour shows a loss from 0 to 1."""
    stops = np.linspace(0, 1, len(_SHADES))
    fill = "".join(f"{round(float(np.interp(loss, stops, channel))):02x}" for channel in _SHADES.T)
    return Patch(text, detail, f"#{fill}")


def heat_map(scores: Scores, metric: MetricRecord) -> HeatMap:
    configuration = scores.configuration
    columns = [noise for noise in (REAL, OVERALL) if noise in configuration.summarised]
    columns += [noise.label for noise in configuration.noises]
    rows: dict[tuple[str, str], Any] = {
        (system, noise): scores.summary(metric.label, system, noise)
        for system in scores.systems
        for noise in configuration.summarised
    }
    largest_loss = max((-metric.sign * row.delta for row in rows.values()), default=0)

    def patch(system: str, noise: str) -> Patch:
        if noise == CLEAN:
            return Patch(number(scores.row(metric.label, system, CLEAN, 0).score, metric))
        if (row := rows.get((system, noise))) is None:
            return Patch("n/a", "no noise")
        if metric.ratios:
            loss, detail = 1 - row.retention, per_cent(row.retention)
        else:
            loss = -metric.sign * row.delta / largest_loss if largest_loss > 0 else 0.0
            detail = number(row.delta, metric, "+")
        if math.isnan(loss) or system in scores.run.unranked:
            return Patch(number(row.area, metric), detail, "#eeeeee")
        return shaded(number(row.area, metric), detail, loss)

    columns = [CLEAN, *columns]
    mean = ", as the mean over the noise levels" if configuration.effective else ""
    below = "the share of the clean score that is kept" if metric.ratios else "the change from the clean score"
    return HeatMap(
        f"{metric_name(metric)}{mean}. The second number is {below}. A darker cell shows a larger loss.",
        columns,
        [(scores.marked(system), [patch(system, noise) for noise in columns]) for system in scores.systems],
    )
