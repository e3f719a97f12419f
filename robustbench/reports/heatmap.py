"""The heat map of system by noiser, as cells that the page and the figure both draw."""

import math
from dataclasses import dataclass

from matplotlib import colormaps, colors

from robustbench.formats.run_directory import CLEAN, OVERALL, REAL, MetricRecord
from robustbench.reports.scores import Scores
from robustbench.reports.wording import metric_name, number, per_cent


@dataclass(frozen=True)
class Patch:
    text: str
    detail: str = ""
    fill: str = "#ffffff"
    ink: str = "#1c1c1c"


@dataclass(frozen=True)
class HeatMap:
    caption: str
    columns: list[str]
    rows: list[tuple[str, list[Patch]]]


def heat_map(scores: Scores, metric: MetricRecord) -> HeatMap:
    """One hue that darkens with the loss, so that it reads the same in grey and to the colour-blind."""
    configuration, summarised = scores.configuration, scores.configuration.summarised
    columns = [
        *[OVERALL] * (OVERALL in summarised),
        *(noise.label for noise in configuration.noises),
        *[REAL] * (REAL in summarised),
    ]
    rows = {
        (system, noise): scores.summary(metric.label, system, noise)
        for system in scores.systems
        for noise in summarised
    }
    widest = max((-metric.sign * row.delta for row in rows.values()), default=0)

    def patch(system: str, noise: str) -> Patch:
        if (row := rows.get((system, noise))) is None:
            return Patch("n/a", "no noise")
        if metric.ratios:
            loss, detail = 1 - row.retention, per_cent(row.retention)
        else:
            loss, detail = -metric.sign * row.delta / widest if widest > 0 else 0.0, number(row.delta, metric, "+")
        if math.isnan(loss) or system in scores.run.unranked:
            return Patch(number(row.area, metric), detail, "#eeeeee")
        fill = colormaps["Oranges"](min(max(loss, 0.0), 1.0))
        return Patch(number(row.area, metric), detail, colors.to_hex(fill), "#ffffff" if loss > 0.76 else "#000000")

    return HeatMap(
        f"{metric_name(metric)}, as the mean over p, and under it the {'share kept' if metric.ratios else 'change'}. "
        "Darker loses more.",
        [CLEAN, *columns],
        [
            (
                scores.marked(system),
                [
                    Patch(number(scores.row(metric.label, system, CLEAN, 0).score, metric)),
                    *(patch(system, noise) for noise in columns),
                ],
            )
            for system in scores.systems
        ],
    )
