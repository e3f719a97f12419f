"""One report on several runs. Systems are ranked together only where their runs measured the same thing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from robustbench.errors import InputError
from robustbench.formats import files
from robustbench.formats.run_directory import CLEAN, OVERALL, Run, RunDirectory
from robustbench.reports import method
from robustbench.reports.comparability import differences, shared_metrics
from robustbench.reports.content import opening
from robustbench.reports.exports import write_tables
from robustbench.reports.figures import figure_name, write_figures
from robustbench.reports.pages import write_pages
from robustbench.reports.scores import Scores
from robustbench.reports.tables import Table, area_table, bounded, comparison_tables, texts
from robustbench.reports.wording import listed, metric_name, number, per_cent
from robustbench.stats.bootstrap import Bootstrap
from robustbench.stats.comparisons import SystemSummary, compare_systems, count_tests
from robustbench.stats.curves import Curves
from robustbench.stats.significance import resamples_for

_MARK = "merged.json"


@dataclass(frozen=True)
class _Member:
    directory: RunDirectory
    scores: Scores


def _grouped(members: Sequence[_Member]) -> list[list[_Member]]:
    groups: list[list[_Member]] = []
    for member in members:
        own = member.scores.configuration
        for group in groups:
            if not differences(group[0].scores.configuration, own) and shared_metrics(
                own, *(each.scores.configuration for each in group)
            ):
                group.append(member)
                break
        else:
            groups.append([member])
    return groups


def _labels(group: Sequence[_Member]) -> dict[str, tuple[_Member, str]]:
    """Each system under its name in the group: with its run's folder, where two runs use one label."""
    counts = Counter(label for member in group for label in member.scores.systems)
    names = [member.directory.path.resolve().name for member in group]
    names = names if len(set(names)) == len(names) else [f"run {number + 1}" for number in range(len(group))]
    return {
        label if counts[label] == 1 else f"{label} ({name})": (member, label)
        for member, name in zip(group, names, strict=True)
        for label in member.scores.systems
    }


def _joined(group: Sequence[_Member]) -> Scores:
    """As if the group's systems had been in one run. The tests between them are made from the segments' figures."""
    first, systems = group[0].scores, _labels(group)
    if len(group) == 1:
        return first
    records = [
        member.scores.configuration.systems[member.scores.systems.index(label)].model_copy(
            update={"label": name, "baseline": None}
        )
        for name, (member, label) in systems.items()
    ]
    metrics = shared_metrics(*(member.scores.configuration for member in group))
    configuration = first.configuration.model_copy(update={"systems": records, "metrics": metrics})
    segments, resamples = configuration.dataset.segments, resamples_for(count_tests(configuration, len(systems)))
    bootstrap, tests = Bootstrap(segments, resamples), []
    for metric in metrics:
        standings = {
            name: SystemSummary.of(Curves.read(member.directory, label, metric, bootstrap))
            for name, (member, label) in systems.items()
        }
        tests += compare_systems(standings, metric, segments)

    def renamed(table: str) -> dict[Any, Any]:
        return {
            (key[0], name, *key[2:]): row
            for name, (member, label) in systems.items()
            for key, row in getattr(member.scores, table).items()
            if key[1] == label
        }

    run = Run(
        complete=True,
        configuration=configuration,
        signature=first.run.signature.model_copy(
            update={"test_resamples": resamples, "id": "+".join(each.scores.run.signature.id for each in group)}
        ),
        warnings=list(dict.fromkeys(warning for member in group for warning in member.scores.run.warnings)),
        unranked={
            name: member.scores.run.unranked[label]
            for name, (member, label) in systems.items()
            if label in member.scores.run.unranked
        },
    )
    return Scores(run, renamed("rows"), renamed("summaries"), tests, list(systems))


def _side_by_side(sections: Sequence[Scores], titles: Sequence[str]) -> list[Table]:
    """In the order given, since an order by score would be a ranking."""
    tables: dict[str, Table] = {}
    for scores, title in zip(sections, titles, strict=True):
        noise = next(iter(scores.configuration.summarised), None)
        noises = (
            listed([each.label for each in scores.configuration.effective]) if noise == OVERALL else noise or "none"
        )
        for metric in scores.configuration.metrics:
            caption = f"{metric_name(metric)}; the area is the mean over a run's own noisers and levels [95% interval]"
            table = tables.setdefault(
                metric.label, Table(caption, ["run", "system", "clean", "area", "retention", "noisers"], [])
            )
            for system in scores.systems:
                show, row = partial(number, metric=metric), noise and scores.summary(metric.label, system, noise)
                table.rows.append(
                    [
                        *texts(title, scores.marked(system)),
                        bounded(scores.row(metric.label, system, CLEAN, 0), "score", show),
                        *(
                            [bounded(row, "area", show), bounded(row, "retention", per_cent)]
                            if row
                            else texts("n/a", "n/a")
                        ),
                        ("", noises),
                    ]
                )
    return list(tables.values())


def build_merged_report(directories: Sequence[RunDirectory], out: Path) -> tuple[Path, list[Table], list[str]]:
    """Returns the path of the HTML report, the tables that set the runs side by side, and why some are not ranked."""
    if len({directory.path.resolve() for directory in directories}) < len(directories):
        raise InputError("A run directory is given twice.")
    if not files.is_free(out) and not (out / _MARK).exists():
        raise InputError(f"{out} exists and is not a merged report. Choose a new or empty folder for --out.")
    sections = [_joined(group) for group in _grouped([_Member(each, Scores.read(each)) for each in directories])]
    styles = list(dict.fromkeys(system for scores in sections for system in scores.systems))
    sections = [replace(scores, styles=styles) for scores in sections]
    titles = [
        f"{place}. {each.configuration.dataset.name} {each.configuration.lang}"
        for place, each in enumerate(sections, start=1)
    ]
    apart = [
        f"“{titles[earlier]}” and “{titles[later]}” are not ranked against each other: they differ in "
        f"{listed(differences(sections[earlier].configuration, sections[later].configuration) or ['their metrics'])}."
        for earlier, later in zip(range(len(sections)), range(1, len(sections)), strict=False)
    ]
    if len(sections) > 2:
        apart.append("Nor is any other section ranked against another.")
    files.write_json(out / _MARK, {"runs": [scores.run.signature.id for scores in sections]})
    beside, images, shown = _side_by_side(sections, titles), {}, []
    exported = {"side-by-side": beside}
    for place, (scores, title) in enumerate(zip(sections, titles, strict=True), start=1):
        folder, metrics = out / "figures" / str(place), []
        write_figures(scores, folder, differences=False)
        for metric in scores.configuration.metrics:
            name = f"{place}.{figure_name(metric)}.svg" if scores.configuration.noises else None
            if name:
                images[name] = (folder / f"{figure_name(metric)}.svg").read_bytes()
            tables = [area_table(scores, metric, scores.configuration.summarised)] * bool(
                scores.configuration.summarised
            )
            tables += comparison_tables(scores, metric)
            exported[f"{place}.{metric.slug}"] = tables
            metrics.append(opening(scores, metric) | {"figure": name, "tables": list(map(asdict, tables))})
        shown.append(
            {"title": title, "metrics": metrics, "warnings": scores.run.warnings}
            | {"method": method.paragraph(scores.run), "signature": method.signature(scores.run)}
        )
    write_tables(out / "tables", exported)
    content = {
        "title": f"Robustness to noise: {len(directories)} runs",
        "apart": apart,
        "beside": list(map(asdict, beside)),
        "sections": shown,
    }
    return write_pages(out, "merged", content, images), beside, apart
