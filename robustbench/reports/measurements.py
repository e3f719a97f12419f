"""Tables of what a suite or an analysis measured, beside the numbers that a paper gives."""

from collections.abc import Mapping, Sequence

from robustbench.formats.run_directory import MetricRecord
from robustbench.formats.suite_index import PER_CENT, ExperimentRecord, Measurement
from robustbench.formats.wording import condition_name, metric_name
from robustbench.reports.languages import NOT_RUN
from robustbench.reports.tables import Cell, Table, texts

_NAMES = {
    "noised_share": "tokens changed",
    "length": "mean length",
    "growth": "growth in length",
    "density": "pixel density",
    "inked": "non-white pixels",
    "undrawable": "characters that the fonts lack",
    "training_pairs": "training pairs",
    "score": "{metric}",
    "delta": "change in {metric}",
    "retention": "share of {metric} kept",
    "difference": "{metric} minus the baseline's",
    "recovered": "share of lost {metric} recovered",
    "delete": "edits that delete one character",
    "insert": "edits that insert one character",
    "substitute": "edits that substitute one character",
    "swap": "edits that swap two characters",
    "other": "edits of other kinds",
}
_FORMATS = {"training_pairs": ",.0f", "density": ".3f", "inked": ".3f", "growth": ".2f"}
_FORMATS |= dict.fromkeys(PER_CENT, ".1%")


def _number(value: float | None, measure: str, metric: MetricRecord | None = None) -> str:
    form = _FORMATS.get(measure, f".{metric.decimals if metric else 1}f")
    return "n/a" if value is None else f"{value:z{form}}".replace("-", "−")


def _measure_name(measurement: Measurement, metric: MetricRecord | None = None) -> str:
    template = _NAMES.get(measurement.measure, f"{{metric}} {measurement.measure}")
    return template.replace("{metric}", metric_name(metric) if metric else measurement.metric).strip()


def measurement_table(
    caption: str,
    measurements: Sequence[Measurement],
    paper: str = "",
    metrics: Mapping[str, MetricRecord] | None = None,
) -> Table:
    """One row for each measurement. `paper` names the paper, and `metrics` says how each metric is written."""
    has_published = any(each.paper is not None for each in measurements)
    measured_systems = {each.system for each in measurements if each.value is not None}
    rows: list[list[Cell]] = []
    for each in measurements:
        metric = (metrics or {}).get(each.metric)
        value, low, high, published = (
            _number(number, each.measure, metric) for number in (each.value, each.low, each.high, each.paper)
        )
        row = texts(each.system, condition_name(each.noise, each.p), _measure_name(each, metric))
        if each.system in measured_systems:
            row.append((value, "" if each.low is None else f"[{low}, {high}]"))
        else:
            row.append((NOT_RUN, ""))
        if has_published:
            row.append((NOT_RUN if each.paper is None else published, ""))
        rows.append(row)
    header = ["system", "condition", "measure", "measured here"]
    if has_published:
        header.append(f"the paper's ({paper})" if paper else "the paper's")
    has_intervals = any(each.low is not None for each in measurements)
    note = "Brackets are 95% confidence intervals. They do not cover retraining a model." if has_intervals else ""
    return Table(caption, header, rows, note=note)


def analysis_table(experiments: Sequence[ExperimentRecord], name: str) -> Table:
    """The experiments of an analysis in one table, with a column for each embedder."""
    cells: dict[tuple[str, str, str], dict[str, Cell]] = {}
    for experiment in experiments:
        for each in experiment.measurements:
            key = experiment.name, condition_name(each.noise, each.p), _measure_name(each)
            published = "" if each.paper is None else f"({_number(each.paper, each.measure)})"
            cells.setdefault(key, {})[each.system or "the text"] = _number(each.value, each.measure), published
    systems = list(dict.fromkeys(system for row in cells.values() for system in row))
    rows = [[*texts(*key), *(row.get(system, (NOT_RUN, "")) for system in systems)] for key, row in cells.items()]
    has_published = any(detail for row in rows for _, detail in row)
    note = "Brackets give the paper's numbers." if has_published else ""
    return Table(experiments[0].title, ["language", "condition", "measure", *systems], rows, name, note=note, labels=3)
