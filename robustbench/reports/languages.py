"""Tables and figures that span several runs: language by test set by system, and a panel for each language and noiser.

Systems are compared only within a row, because each row comes from one run.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from robustbench.formats.run_directory import CLEAN, OVERALL, REAL, MetricRecord, level_text, slug
from robustbench.formats.wording import listed, metric_name, number, per_cent
from robustbench.reports.charts import Chart, Panel
from robustbench.reports.figures import score_chart, views_of
from robustbench.reports.scores import Scores
from robustbench.reports.tables import Cell, Table, texts
from robustbench.stats.significance import ALPHA

NOT_RUN = "–"
_MOST_SYSTEM_COLUMNS = 6  # with more systems than this, the systems become the rows
_PANELS_ACROSS = 3  # fill the width of a page
_VIEWS = {"score": "{}", "delta": "The change in {} from clean text", "difference": "Differences in {} between systems"}


@dataclass(frozen=True)
class _Row:
    """One run's systems on one version of its input."""

    keys: tuple[str, str, str]  # the language pair, the test set and the input
    cells: dict[str, Cell]
    best: list[str]
    significantly_worse: list[str]
    is_mean_of_noisers: bool


def _metrics(runs: Sequence[Scores]) -> list[MetricRecord]:
    """One for each label. Its signature can differ between runs, as when the target language decides the tokeniser."""
    return list({metric.label: metric for run in runs for metric in run.configuration.metrics}.values())


def _with_metric(runs: Sequence[Scores], label: str) -> Iterator[tuple[Scores, str, MetricRecord]]:
    """Each run that has the metric, with the name of its test set. A repeated set and pair gets a number."""
    seen = Counter[tuple[str, str]]()
    for run in runs:
        lang, name = run.configuration.lang, run.configuration.dataset.name
        seen[lang, name] += 1
        for metric in run.configuration.metrics:
            if metric.label == label:
                yield run, name if seen[lang, name] == 1 else f"{name} ({seen[lang, name]})", metric


def _row(run: Scores, dataset: str, metric: MetricRecord, noise: str) -> _Row:
    values, cells = {}, {}
    for system in run.systems:
        if noise == CLEAN:
            value, retention = run.row(metric.label, system, CLEAN, 0).score, math.nan
        else:
            summary = run.summary(metric.label, system, noise)
            value, retention = summary.area, summary.retention
        detail = "" if math.isnan(retention) else f"({per_cent(retention)})"
        if system in run.run.unranked:
            detail = "(not ranked)"
        else:
            values[system] = value
        cells[system] = number(value, metric), detail
    best, worse = [], []
    if len(values) > 1:
        leader = max(values, key=lambda system: metric.sign * values[system])
        tests = {system: run.test(metric.label, noise, "scores", {leader, system}) for system in values}
        worse = [system for system, test in tests.items() if test and test.p_holm <= ALPHA]
        best = [system for system in values if cells[system][0] == cells[leader][0] and system not in worse]
    name = f"{len(run.configuration.effective)} noisers" if noise == OVERALL else noise
    return _Row((run.configuration.lang, dataset, name), cells, best, worse, noise == OVERALL)


def _note(runs: Sequence[Scores], rows: Sequence[_Row], where: str) -> str:
    sentences = []
    grids = {tuple(run.configuration.levels) for run in runs if run.configuration.effective}
    if len(grids) > 1:
        sentences.append("A score under a noiser is the mean over that run's own noise levels.")
    elif grids:
        (levels,) = grids
        if len(levels) == 1:
            sentences.append(f"The noise level is p = {level_text(levels[0])}.")
        else:
            span = f"{len(levels)} noise levels from p = {level_text(levels[0])} to {level_text(levels[-1])}"
            sentences.append(f"A score under a noiser is the mean over {span}.")
    if any(row.is_mean_of_noisers for row in rows):
        sentences.append("Where the input names a number of noisers, the score is their mean.")
    if any(detail.endswith("%)") for row in rows for _, detail in row.cells.values()):
        sentences.append("Brackets give the share of the clean score that is kept.")
    if any(row.best for row in rows):
        sentences.append(
            f"The best system in each {where} is bold, and † marks those that are significantly worse than it "
            f"(paired bootstrap with Holm's correction, p-value at most {ALPHA})."
        )
    return " ".join(sentences)


def _table(runs: Sequence[Scores], rows: Sequence[_Row], subject: str, name: str) -> Table:
    systems = list(dict.fromkeys(system for row in rows for system in row.cells))
    # A key that is the same in all rows moves into the caption. The language always stays, so that a row has a name.
    varying = [key for key in range(3) if len({row.keys[key] for row in rows}) > 1] or [0]
    lang, dataset, noise = rows[0].keys
    constant = {0: lang, 1: f"test set {dataset}", 2: "no added noise" if noise == CLEAN else f"input with {noise}"}
    fixed = ", ".join(text for key, text in constant.items() if key not in varying)
    caption = f"{subject} ({fixed})" if fixed else subject
    cells = [[row.cells.get(system, (NOT_RUN, "")) for system in systems] for row in rows]
    best = [(top, systems.index(system)) for top, row in enumerate(rows) for system in row.best]
    worse = [(top, systems.index(system)) for top, row in enumerate(rows) for system in row.significantly_worse]
    keys = [[row.keys[key] for key in varying] for row in rows]
    if len(systems) > max(_MOST_SYSTEM_COLUMNS, len(rows)):
        header = ["system", *map(", ".join, keys)]
        body = [[*texts(system), *column] for system, column in zip(systems, zip(*cells, strict=True), strict=True)]
        best, worse = ([(system, row + 1) for row, system in marks] for marks in (best, worse))
        return Table(caption, header, body, name, best, worse, _note(runs, rows, "column"))
    header = [*(("language", "test set", "input")[key] for key in varying), *systems]
    body = [[*texts(*names), *values] for names, values in zip(keys, cells, strict=True)]
    best, worse = ([(row, system + len(varying)) for row, system in marks] for marks in (best, worse))
    return Table(caption, header, body, name, best, worse, _note(runs, rows, "row"), labels=len(varying))


def _inputs(run: Scores, metric: MetricRecord, by_noiser: bool) -> list[str]:
    configuration = run.configuration
    noises = [noise.label for noise in configuration.effective]
    if len(noises) > 1 and not by_noiser:
        noises = [OVERALL]
    if configuration.dataset.noisy_twin:
        noises.append(REAL)
    return noises if metric.consistency else [CLEAN, *noises]  # consistency on clean text is perfect by definition


def language_tables(runs: Sequence[Scores], prefix: str = "", *, by_noiser: bool = False) -> list[Table]:
    """For each metric, language by test set by system. The noisers are averaged, unless `by_noiser` is true."""
    if by_noiser and all(len(run.configuration.effective) < 2 for run in runs):
        return []
    tables = []
    for metric in _metrics(runs):
        rows = [
            _row(run, dataset, own, noise)
            for run, dataset, own in _with_metric(runs, metric.label)
            for noise in _inputs(run, own, by_noiser)
        ]
        if by_noiser:
            subject, name = f"{metric_name(metric)} under each noiser", f"{prefix}languages.by-noiser.{metric.slug}"
        else:
            subject, name = f"{metric_name(metric)} of each system", f"{prefix}languages.{metric.slug}"
        if rows:
            tables.append(_table(runs, rows, subject, name))
    return tables


def _wrapped(panels: Sequence[Panel], caption: str) -> Chart:
    rows = math.ceil(len(panels) / _PANELS_ACROSS)
    return Chart(panels, math.ceil(len(panels) / rows), caption)


def _grid(panels: dict[tuple[str, str], Panel], caption: str) -> Chart:
    """The languages run down and the noisers across, or the other way if the noisers are too many for that."""
    langs, noises = (list(dict.fromkeys(key[side] for key in panels)) for side in (0, 1))
    if len(langs) == 1 or len(noises) == 1:
        return _wrapped(list(panels.values()), caption)

    def panel(lang: str, noise: str) -> Panel:
        if (lang, noise) in panels:
            return panels[lang, noise]
        neighbour = next(each for key, each in panels.items() if key[0] == lang)
        return replace(neighbour, title=f"{lang}, {noise}", series=[], note="not run for this language")

    if len(noises) <= max(len(langs), _PANELS_ACROSS):
        return Chart([panel(lang, noise) for lang in langs for noise in noises], len(noises), caption)
    return Chart([panel(lang, noise) for noise in noises for lang in langs], len(langs), caption)


@dataclass(frozen=True)
class LanguageFigures:
    charts: dict[str, Chart]  # by file name
    overviews: list[dict[str, str]]  # the `name` and the `description` of those that a report shows

    @property
    def shown(self) -> dict[str, Chart]:
        names = {figure["name"] for figure in self.overviews}
        return {name: chart for name, chart in self.charts.items() if f"{name}.svg" in names}


def language_figures(runs: Sequence[Scores], prefix: str = "", *, differences: bool = True) -> LanguageFigures:
    """One figure for each test set, metric and view. The first metric also gets one for each noiser alone."""
    styles = list(dict.fromkeys(system for run in runs for system in run.systems))
    charts, overviews, metrics = {}, [], _metrics(runs)
    for metric in metrics:
        panels: dict[tuple[str, str], dict[tuple[str, str], Panel]] = {}  # by test set and view, then pair and noise
        for run, dataset, own in _with_metric([replace(run, styles=styles) for run in runs], metric.label):
            for view in views_of(run, own):
                if view not in _VIEWS or (view == "difference" and not differences):
                    continue
                lang = run.configuration.lang
                for noise, panel in zip(run.configuration.noises, score_chart(run, own, view).panels, strict=True):
                    titled = replace(panel, title=f"{lang}, {noise.label}")
                    panels.setdefault((dataset, view), {})[lang, noise.label] = titled
        for (dataset, view), found in panels.items():
            subject = f"{_VIEWS[view].format(metric_name(metric))} on {dataset}"
            caption = f"{subject}. Bands are 95% confidence intervals."
            stem, ending = f"{prefix}languages.{slug(dataset)}", metric.slug + ("" if view == "score" else f".{view}")
            charts[f"{stem}.{ending}"] = _grid(found, caption)
            langs, noises = (list(dict.fromkeys(key[side] for key in found)) for side in (0, 1))
            if view == "score":
                description = f"{subject} against the noise level, for {listed(langs)} under {listed(noises)}"
                overviews.append({"name": f"{stem}.{ending}.svg", "description": description})
            if metric is metrics[0] and len(langs) > 1 and len(noises) > 1:
                for label in noises:
                    of_noise = [panel for key, panel in found.items() if key[1] == label]
                    charts[f"{stem}.{slug(label)}.{ending}"] = _wrapped(of_noise, caption)
    return LanguageFigures(charts, overviews)
