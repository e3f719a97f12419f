"""A suite's report: what was measured, beside the paper's figures."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from robustbench.formats import files
from robustbench.formats.run_directory import CLEAN, level_text
from robustbench.formats.suite_index import PER_CENT, Measurement, SuiteDirectory, UnitRecord
from robustbench.reports.pages import write_pages
from robustbench.reports.tables import Cell, Table

_NAMES = {
    "noised_share": "tokens changed",
    "length": "mean length",
    "growth": "growth in length",
    "density": "pixel density",
    "inked": "non-white pixels",
    "training_pairs": "training pairs",
    "difference": "{metric} over the baseline",
    "recovered": "{metric} recovered",
    "score": "{metric}",
    "other": "edits of other kinds",
    **{kind: f"edits that {kind} one character" for kind in ("delete", "insert", "substitute")},
    "swap": "edits that swap two characters",
}
_FORMATS = {"training_pairs": ",.0f", "density": ".3f", "inked": ".3f", "growth": ".2f"} | dict.fromkeys(
    PER_CENT, ".1%"
)


def _figure(value: float | None, measurement: Measurement) -> str:
    form = _FORMATS.get(measurement.measure, ".3f" if measurement.metric.startswith("comet") else ".1f")
    return "n/a" if value is None else f"{value:z{form}}".replace("-", "−")


def measurement_table(caption: str, measurements: Sequence[Measurement], paper: str = "") -> Table:
    """`paper` names the paper, for the column of its figures."""
    with_paper = any(each.paper is not None for each in measurements)
    rows: list[list[Cell]] = []
    for each in measurements:
        condition = CLEAN if each.noise == CLEAN else f"{each.noise}, p = {level_text(each.p)}"
        name = _NAMES.get(each.measure, f"{{metric}} {each.measure}").replace("{metric}", each.metric).strip()
        interval = "" if each.low is None else f"[{_figure(each.low, each)}, {_figure(each.high, each)}]"
        theirs = [("" if each.paper is None else _figure(each.paper, each), "")] if with_paper else []
        rows.append([(each.system, ""), (condition, ""), (name, ""), (_figure(each.value, each), interval), *theirs])
    header = ["system", "condition", "measure", "measured here"]
    return Table(
        caption, [*header, f"the paper's ({paper})" if paper else "the paper's"] if with_paper else header, rows
    )


def unit_table(unit: UnitRecord, paper: str) -> Table:
    return measurement_table(f"{unit.part}, {unit.lang}", unit.measurements, paper)


def build_suite_report(directory: SuiteDirectory) -> Path:
    """Covers every part that has been run into the directory so far. Returns the path of the HTML report."""
    suite, units = directory.read_suite(), directory.read_units()
    columns = list(Measurement.model_fields)
    rows = [[unit.part, unit.lang, *each.model_dump().values()] for unit in units for each in unit.measurements]
    files.write_table(directory.path / "comparison.csv", ["part", "lang", *columns], rows)
    done = {(unit.part, unit.lang) for unit in units}
    absent = {part: [lang for lang in langs if (part, lang) not in done] for part, langs in suite.parts.items()}
    content = {
        "title": suite.title,
        "paper": suite.paper,
        "notes": suite.notes,
        "absent": "; ".join(f"{part} ({', '.join(langs)})" for part, langs in absent.items() if langs),
        "parts": [
            {
                "title": title,
                "units": [
                    {"table": asdict(unit_table(unit, suite.paper)), "notes": unit.notes, "run": unit.run}
                    for unit in group
                ],
            }
            for (_, title), group in groupby(units, lambda unit: (unit.part, unit.title))
        ],
    }
    return write_pages(directory.path, "suite", content, {})
