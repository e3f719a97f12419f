"""All that a run's report says, as JSON, so that the HTML and the PDF say the same."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from robustbench.formats.run_directory import REAL, MetricRecord, RunDirectory
from robustbench.formats.wording import counted, metric_name
from robustbench.reports import method, tables
from robustbench.reports.costs import Costs
from robustbench.reports.diagnosis import diagnosis_tables, length_table
from robustbench.reports.examples import present
from robustbench.reports.failure_rates import FailureReport, check_title
from robustbench.reports.figures import figure_name, overview_columns, views_of
from robustbench.reports.findings import findings
from robustbench.reports.heatmap import heat_map
from robustbench.reports.level_tables import delta_tables, seed_tables
from robustbench.reports.remedies import remedy_tables
from robustbench.reports.scores import Scores
from robustbench.reports.summary import mean_definition, other_warnings, summary
from robustbench.reports.tables import Table
from robustbench.reports.terms import TERMS
from robustbench.text.languages import Language, stored_pair

_NOTES = {
    "examples": (
        "These segments are drawn at random from those that the noise changed, with a preference for lines of "
        "moderate length. The outputs play no part in the choice. Edits are marked in both lines."
    ),
    "fragile": (
        "For each system, these are the segments whose own score fell most for each changed token. "
        "They are not typical."
    ),
    "views": (
        "“Saw” shows the noisy source as the system reads it: as pieces, or as a picture with a bar under it for each "
        "window. The sign ▁ stands for a space, and a red piece is unknown to the system."
    ),
    "noisers": "Each example is a clean line, and under it the same line with noise. The edits are marked.",
    "checks": "A check looks for one kind of fault in an output, and needs no reference.",
    "statistics": (
        "Read retention beside the mean score, because a weak system has little to lose. The confidence intervals "
        "come from resampling the segments. They do not cover the variation from training a system again."
    ),
}


def opening(scores: Scores, metric: MetricRecord) -> dict[str, Any]:
    """The findings and the heat map of one metric."""
    headlines, details = findings(scores, metric)
    return {
        "name": metric_name(metric),
        "headlines": headlines,
        "details": details,
        "definition": mean_definition(scores),
        "heat": asdict(heat_map(scores, metric)),
    }


def metric_tables(directory: RunDirectory, scores: Scores, metric: MetricRecord) -> dict[str, list[Table]]:
    configuration = scores.configuration
    noises = [noise.label for noise in configuration.effective]
    if configuration.dataset.noisy_twin:
        noises.append(REAL)
    return {
        "summary": [tables.area_table(scores, metric, configuration.summarised)] if noises else [],
        "tests": tables.comparison_tables(scores, metric),
        "scores": tables.highest_level_tables(scores, metric),
        "recovered": tables.recovery_tables(scores, metric, configuration.levels),
        "seeds": seed_tables(scores, metric),
        "lengths": [length_table(directory, scores, metric)],
        "deltas": [table for noise in noises for table in delta_tables(scores, metric, noise)],
        "kinds": Costs(scores, metric).kind_tables(),
    }


def defence_tables(directory: RunDirectory, metric: MetricRecord) -> list[Table]:
    return [replace(table, name=f"{table.name}.{metric.slug}") for table in remedy_tables(directory, metric)]


def subject(scores: Scores) -> str:
    """What the captions and labels of exported tables say that the run is about."""
    return f"{scores.configuration.dataset.name} {scores.configuration.lang}"


def _plain(found: Sequence[Table]) -> list[dict[str, Any]]:
    return [asdict(table) for table in found]


def _writing(language: Language) -> dict[str, Any]:
    return {"lang": language.tag, "dir": "rtl" if language.right_to_left else "ltr", "spaced": language.spaced}


def failure_figure_name(check: MetricRecord) -> str:
    return f"failures.{check.slug}"


def _failures(scores: Scores) -> dict[str, Any] | None:
    if scores.rates is None:
        return None
    rates = FailureReport(scores.rates)
    return {
        "passed": rates.passed(),
        "tables": _plain(rates.check_tables()),
        "tests": _plain(rates.test_tables()),
        "levels": _plain(rates.level_tables()),
        "checks": [
            {
                "label": check.label,
                "title": check_title(check),
                "explanation": check.explanation,
                "image": f"{failure_figure_name(check)}.svg" if scores.configuration.effective else None,
                "tables": _plain(rates.noise_tables(check)) if scores.main_noises else [],
            }
            for check in rates.failing
        ],
    }


def _noisers(scores: Scores, examples: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Each noise with its explanation and its shortest example, as far as the run has them."""
    explanations = {noise.label: noise.explanation for noise in scores.configuration.noises}
    if scores.configuration.dataset.noisy_twin:
        explanations = {REAL: TERMS["real"]} | explanations
    found = []
    for label, explanation in explanations.items():
        own = [example for example in examples if example["noise"] == label]
        shortest = min(own, key=lambda example: sum(len(text) for text, _ in example["clean"]), default=None)
        if explanation or shortest:
            lines = shortest and {"clean": shortest["clean"], "noisy": shortest["noisy"]}
            found.append({"label": label, "explanation": explanation, "example": lines})
    return found


def report_content(directory: RunDirectory, scores: Scores, images: dict[str, bytes], *, quote: bool) -> dict[str, Any]:
    """The report's text. It quotes sources and outputs only with `quote`, and adds their pictures to `images`."""
    run, configuration, dataset = scores.run, scores.configuration, scores.configuration.dataset
    pair, levels = stored_pair(configuration.lang), configuration.levels
    quoted = {
        kind: [present(each, configuration, directory.views, images) for each in directory.read_examples(kind)]
        if quote
        else []
        for kind in ("examples", "fragile")
    }
    metrics = [
        opening(scores, metric)
        | {
            "label": metric.label,
            "decimals": metric.decimals,
            "summary": summary(directory, scores, metric),
            "remedy_tables": _plain(defence_tables(directory, metric)),
            "heat_image": f"{figure_name(metric, 'heatmap')}.svg" if len(configuration.grid) > 1 else None,
            "figures": {view: f"{figure_name(metric, view)}.svg" for view in views_of(scores, metric)},
            "tables": {name: _plain(found) for name, found in metric_tables(directory, scores, metric).items()},
        }
        for metric in configuration.metrics
    ]
    has_views = any(output["pieces"] or output["picture"] for each in quoted["examples"] for output in each["systems"])
    selection = "" if dataset.selection == "all" else f" ({dataset.selection})"
    return {
        "title": f"Robustness to noise: {dataset.name}, {configuration.lang}",
        "subject": subject(scores),
        "data": f"{dataset.description}. {counted(dataset.segments, 'segment')}{selection}.",
        "metrics": metrics,
        "segments": dataset.segments,
        "noisers": _noisers(scores, quoted["examples"]),
        "failures": _failures(scores),
        "columns": overview_columns(scores),
        "notes": _NOTES if has_views else _NOTES | {"views": ""},
        "terms": TERMS,
        "diagnosis": _plain(diagnosis_tables(directory, scores, levels[-1:])),
        "all_levels": _plain(diagnosis_tables(directory, scores, levels)) if len(levels) > 1 else [],
        "source": _writing(pair.source),
        "target": _writing(pair.target),
        **quoted,
        "method": method.paragraph(run),
        "signature": method.signature(run),
        "usage": list(method.usage_lines(run)),
        "warnings": other_warnings(scores),
    }
