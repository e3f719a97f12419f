"""The one-page summary. It is `summary.pdf`, and the opening of the HTML and PDF reports."""

from dataclasses import asdict
from typing import Any

from robustbench.formats.run_directory import OVERALL, MetricRecord, Notice, RunDirectory, level_text
from robustbench.formats.wording import listed
from robustbench.reports.costs import Costs
from robustbench.reports.failure_rates import failure_sentences, failure_summary_tables
from robustbench.reports.figures import figure_name
from robustbench.reports.findings import cost_sentences, verdict_sentences
from robustbench.reports.headline import headline
from robustbench.reports.remedies import remedy_sentences
from robustbench.reports.scores import Scores
from robustbench.reports.terms import TERMS, metric_definition


def _notices(scores: Scores) -> list[Notice]:
    """The warnings, without those that the verdict gives in its own words."""
    said = [f"{system} {reason}" for system, reason in scores.run.unranked.items()]
    return [notice for notice in scores.run.notices if not notice.text.startswith(tuple(said))]


def warnings_beside(scores: Scores, metric: MetricRecord) -> list[str]:
    """The warnings that change how the results in this metric must be read."""
    others = {other.label for other in scores.configuration.metrics if other != metric}
    return [notice.text for notice in _notices(scores) if notice.affects_results and notice.metric not in others]


def other_warnings(scores: Scores) -> list[str]:
    return [notice.text for notice in _notices(scores) if not notice.affects_results]


def mean_definition(scores: Scores) -> str:
    configuration = scores.configuration
    if not configuration.effective:
        return ""
    levels = listed([level_text(p) for p in configuration.levels])
    if len(configuration.levels) > 1:
        sentence = f"A score under a noiser is the mean over the noise levels p = {levels}."
    else:
        sentence = f"A score under a noiser is taken at the noise level p = {levels}."
    if OVERALL in configuration.summarised:
        count = len(configuration.effective)
        sentence += f" The overall score {scores.where(OVERALL)} is the mean over the {count} noisers."
    return sentence


def _definitions(scores: Scores, metric: MetricRecord) -> str:
    configuration, sentences = scores.configuration, [metric_definition(metric)]
    if configuration.dataset.noisy_twin:
        sentences.append(TERMS["real"])
    if configuration.effective:
        sentences += ["A noiser adds one kind of error to clean text.", TERMS["level"]]
        if scores.replayed:
            sentences.append(TERMS["replayed"])
        sentences.append(mean_definition(scores))
    sentences.append(TERMS["p-value"] if len(scores.ranked) > 1 else TERMS["interval"])
    return " ".join(sentences)


def summary(directory: RunDirectory, scores: Scores, metric: MetricRecord) -> dict[str, Any]:
    """The summary in one metric, as the templates need it."""
    chart = Costs(scores, metric).chart() if scores.main_noises else None
    shown = {name for name, _ in chart.groups} if chart else set()
    return {
        "headline": headline(scores, metric),
        "verdict": list(verdict_sentences(scores, metric)),
        "warnings": warnings_beside(scores, metric),
        "costs": list(cost_sentences(scores, metric)),
        "chart": asdict(chart) if chart else None,
        "image": f"{figure_name(metric, 'summary')}.svg" if chart else None,
        "noisers": [
            (noise.label, noise.explanation)
            for noise in scores.configuration.effective
            if noise.explanation and noise.label in shown
        ],
        "failures": failure_sentences(scores),
        "failure_tables": [asdict(table) for table in failure_summary_tables(scores)],
        "remedies": remedy_sentences(directory, metric),
        "definitions": _definitions(scores, metric),
    }
