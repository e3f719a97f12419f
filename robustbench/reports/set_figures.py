"""The figures of a set of runs, with a panel for each language and noiser."""

from collections.abc import Sequence
from dataclasses import replace

from robustbench.reports.figures import Chart, Panel, score_chart, views_of
from robustbench.reports.scores import Scores
from robustbench.reports.set_tables import metrics_of, with_metric
from robustbench.store.run_manifest import slug
from robustbench.store.wording import metric_name

_PANELS_ACROSS = 3  # fill the width of a page
_VIEWS = {"score": "{}", "delta": "The change in {} from clean text", "difference": "Differences in {} between systems"}


def _sides(panels: dict[tuple[str, str], Panel]) -> tuple[list[str], list[str]]:
    """The language pairs and the noisers."""
    return list(dict.fromkeys(lang for lang, _ in panels)), list(dict.fromkeys(noise for _, noise in panels))


def _grid(panels: dict[tuple[str, str], Panel], caption: str) -> Chart:
    """The languages run down and the noisers across, or the other way if the noisers are too many for that."""
    langs, noises = _sides(panels)
    if len(langs) == 1 or len(noises) == 1:
        return Chart.wrapped(list(panels.values()), _PANELS_ACROSS, caption)

    def panel(lang: str, noise: str) -> Panel:
        if (lang, noise) in panels:
            return panels[lang, noise]
        neighbour = next(each for key, each in panels.items() if key[0] == lang)
        return replace(neighbour, title=f"{lang}, {noise}", series=[], note="not run for this language")

    if len(noises) <= max(len(langs), _PANELS_ACROSS):
        return Chart([panel(lang, noise) for lang in langs for noise in noises], len(noises), caption)
    return Chart([panel(lang, noise) for noise in noises for lang in langs], len(langs), caption)


def language_figures(
    runs: Sequence[Scores], prefix: str = "", *, differences: bool = True
) -> tuple[dict[str, Chart], dict[str, Chart]]:
    """The figures that a report shows, and the further ones for a paper, by file name.

    There is one for each test set, metric and view. The first metric also gets one for each noiser alone.
    """
    styles = list(dict.fromkeys(system for run in runs for system in run.systems))
    shown, further, metrics = dict[str, Chart](), dict[str, Chart](), metrics_of(runs)
    for metric in metrics:
        panels: dict[tuple[str, str], dict[tuple[str, str], Panel]] = {}  # by test set and view, then pair and noise
        for run, dataset, own in with_metric([replace(run, styles=styles) for run in runs], metric.label):
            for view in views_of(run, own):
                if view not in _VIEWS or (view == "difference" and not differences):
                    continue
                lang = run.configuration.lang
                for noise, panel in zip(run.configuration.noises, score_chart(run, own, view).panels, strict=True):
                    titled = replace(panel, title=f"{lang}, {noise.label}")
                    panels.setdefault((dataset, view), {})[lang, noise.label] = titled
        for (dataset, view), found in panels.items():
            caption = f"{_VIEWS[view].format(metric_name(metric))} on {dataset}. Bands are 95% confidence intervals."
            stem, ending = f"{prefix}languages.{slug(dataset)}", metric.slug + ("" if view == "score" else f".{view}")
            (shown if view == "score" else further)[f"{stem}.{ending}"] = _grid(found, caption)
            langs, noises = _sides(found)
            if metric is metrics[0] and len(langs) > 1 and len(noises) > 1:
                for label in noises:
                    of_noise = [panel for key, panel in found.items() if key[1] == label]
                    further[f"{stem}.{slug(label)}.{ending}"] = Chart.wrapped(of_noise, _PANELS_ACROSS, caption)
    return shown, further
