"""One report on several runs. Systems are ranked together only where their runs measured the same thing."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from robustbench.errors import InputError
from robustbench.formats import files
from robustbench.formats.comparability import differences, shared_metrics
from robustbench.formats.run_directory import CLEAN, OVERALL, Configuration, RunDirectory, slug
from robustbench.formats.wording import listed, metric_name, number, per_cent
from robustbench.reports import method
from robustbench.reports.content import opening
from robustbench.reports.exports import has_paper_files, write_tables
from robustbench.reports.figures import metric_figures, write_figures
from robustbench.reports.joining import join_comparable_runs
from robustbench.reports.languages import language_figures, language_tables
from robustbench.reports.pages import write_pages
from robustbench.reports.scores import Scores
from robustbench.reports.summary import other_warnings, warnings_beside
from robustbench.reports.tables import Table, area_table, bounded, comparison_tables, texts

_MANIFEST = "merged.json"


def _side_by_side(sections: Sequence[Scores], titles: Sequence[str]) -> list[Table]:
    """The runs stay in the order given, because an order by score would suggest a ranking."""
    tables: dict[str, Table] = {}
    for scores, title in zip(sections, titles, strict=True):
        configuration = scores.configuration
        noise = next(iter(configuration.summarised), None)
        noises = listed([each.label for each in configuration.effective]) if noise == OVERALL else noise or "none"
        for metric in configuration.metrics:
            empty = Table(
                f"{metric_name(metric)} of every run and system",
                ["run", "system", "clean", "mean score", "retention", "noisers"],
                [],
                f"side-by-side.{metric.slug}",
                note="The mean score is over a run's own noisers and noise levels. Retention is that mean as "
                "a share of the clean score. Brackets are 95% confidence intervals.",
                labels=2,
            )
            table, show = tables.setdefault(metric.label, empty), partial(number, metric=metric)
            for system in scores.systems:
                clean = bounded(scores.row(metric.label, system, CLEAN, 0), "score", show)
                noisy = texts("n/a", "n/a")
                if noise:
                    summary = scores.summary(metric.label, system, noise)
                    noisy = [bounded(summary, "area", show), bounded(summary, "retention", per_cent)]
                table.rows.append([*texts(title, scores.marked(system)), clean, *noisy, ("", noises)])
    return list(tables.values())


def _causes(first: Configuration, second: Configuration) -> list[str]:
    return differences(first, second) or ["their noisy sources" if shared_metrics(first, second) else "their metrics"]


def _why_not_ranked(sections: Sequence[Scores], titles: Sequence[str]) -> list[str]:
    reasons = [
        f"“{first_title}” and “{second_title}” are not ranked against each other: they differ in "
        f"{listed(_causes(first.configuration, second.configuration))}."
        for (first, first_title), (second, second_title) in pairwise(zip(sections, titles, strict=True))
    ]
    if len(sections) > 2:
        reasons.append("No other two sections are ranked against each other either.")
    return reasons


def _write_section(scores: Scores, position: int, name: str, out: Path, paper: bool) -> dict[str, Any]:
    """Returns one section's content. For a paper, it also writes its tables and figures."""
    configuration = scores.configuration
    metrics = []
    for metric in configuration.metrics:
        tables = comparison_tables(scores, metric)
        if configuration.summarised:
            tables.insert(0, area_table(scores, metric, configuration.summarised))
        tables = [replace(table, name=f"{name}.{table.name}") for table in tables]
        subject = f"{configuration.dataset.name} {configuration.lang}"
        if paper:
            write_tables(out / "tables", tables, subject)
            write_figures(
                out / "figures" / str(position), metric_figures(scores, metric, differences=False), paper=True
            )
        details = {"warnings": warnings_beside(scores, metric), "tables": list(map(asdict, tables))}
        metrics.append(opening(scores, metric) | details)
    return {
        "metrics": metrics,
        "warnings": other_warnings(scores),
        "method": method.paragraph(scores.run),
        "signature": method.signature(scores.run),
    }


def _file_names(sections: Sequence[Scores]) -> list[str]:
    """The test set and the pair of each section. If two sections share both, the later one gets its number too."""
    names: list[str] = []
    for position, scores in enumerate(sections, start=1):
        name = f"{slug(scores.configuration.dataset.name)}.{slug(scores.configuration.lang)}"
        names.append(f"{name}.{position}" if name in names else name)
    return names


def build_merged_report(
    directories: Sequence[RunDirectory], out: Path, *, paper: bool = False
) -> tuple[Path, list[Table], list[str]]:
    """Returns the path of the HTML report, its main tables, and the reasons why some runs are not ranked together."""
    if len({directory.path.resolve() for directory in directories}) < len(directories):
        raise InputError("A run directory is given twice. Name each one once.")
    files.check_folder(out / _MANIFEST, "a merged report")
    sections = join_comparable_runs(directories)
    with files.owning(out / _MANIFEST, out.rglob("*")):
        return _write_report(sections, len(directories), out, paper or has_paper_files(out))


def _write_report(sections: Sequence[Scores], runs: int, out: Path, paper: bool) -> tuple[Path, list[Table], list[str]]:
    styles = list(dict.fromkeys(system for scores in sections for system in scores.systems))
    sections = [replace(scores, styles=styles) for scores in sections]
    titles = [
        f"{position}. {scores.configuration.dataset.name} {scores.configuration.lang}"
        for position, scores in enumerate(sections, start=1)
    ]
    files.write_json(out / _MANIFEST, {"runs": [scores.run.signature.id for scores in sections]})

    main, by_noiser = language_tables(sections), language_tables(sections, by_noiser=True)
    side_by_side, not_ranked = _side_by_side(sections, titles), _why_not_ranked(sections, titles)
    if paper:
        write_tables(out / "tables", [*main, *by_noiser, *side_by_side])
    # A stored difference is between the systems of one run, so it does not hold for runs that were joined.
    figures = language_figures(sections, differences=len(sections) == runs)
    write_figures(out / "figures", figures.charts if paper else figures.shown, paper=paper)
    images = {figure["name"]: (out / "figures" / figure["name"]).read_bytes() for figure in figures.overviews}
    content = {
        "title": f"Robustness to noise: {runs} runs",
        "tables": list(map(asdict, main)),
        "more_tables": list(map(asdict, [*by_noiser, *side_by_side])),
        "figures": figures.overviews,
        "not_ranked": not_ranked,
        "sections": [
            {"title": title} | _write_section(scores, position, name, out, paper)
            for position, (scores, title, name) in enumerate(
                zip(sections, titles, _file_names(sections), strict=True), start=1
            )
        ],
    }
    return write_pages(out, "merged", content, images), main, not_ranked
