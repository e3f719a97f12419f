"""Writes a run directory from the systems' outputs."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from robustbench.formats import files
from robustbench.formats.failures import write_failures
from robustbench.formats.run_directory import Notice
from robustbench.progress import Progress
from robustbench.stats.bootstrap import Bootstrap
from robustbench.stats.curves import Curves, Statistics
from robustbench.stats.rows import SystemResults, length_rows, write_tables
from robustbench.sweep.plan import Plan
from robustbench.sweep.results import diagnosis
from robustbench.sweep.results.examples import write_examples
from robustbench.sweep.results.highlights import Highlights
from robustbench.sweep.results.segments import SegmentResults, score_system
from robustbench.sweep.workers.outputs import Outputs

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Summary:
    """What is kept of a system once its files for each segment are written."""

    results: SystemResults
    highlights: Highlights
    unranked: str | None  # the reason why it is left out of rankings
    notices: list[Notice]


def _write_inputs(plan: Plan) -> None:
    for number, references in enumerate(plan.corpus.references, start=1):
        files.write_lines(plan.directory.reference(number), references)
    with files.growing_files() as append:
        for block in plan.sources.blocks():
            for condition, places, edits in zip(plan.sources.conditions, block.places, block.edits, strict=True):
                append(plan.directory.source(condition), [block.lines[place] for place in places.tolist()])
                if plan.run.show_examples:
                    append(plan.directory.edits(condition), edits)


def _summarise(plan: Plan, system: str, outputs: Outputs, segments: SegmentResults, bootstrap: Bootstrap) -> _Summary:
    configuration = plan.run.configuration

    def by_condition(values: NDArray[Any]) -> Statistics:
        return dict(zip(plan.sources.conditions, values, strict=True))

    statistics = {label: by_condition(values) for label, values in segments.statistics.items()}
    results = SystemResults(
        curves=[
            Curves.estimate(configuration, metric, by_condition(values[metric.label]), bootstrap)
            for metrics, values in (
                (configuration.metrics, segments.statistics),
                (configuration.checks, segments.verdicts),
            )
            for metric in metrics
        ],
        diagnosis=list(diagnosis.diagnosis_rows(plan, segments)),
        lengths=[
            row
            for metric in configuration.metrics
            for row in length_rows(configuration, metric, statistics[metric.label], plan.sources.tokens)
        ],
    )
    return _Summary(
        results,
        Highlights(plan, segments),
        diagnosis.why_unranked(plan, outputs.clean, segments),
        list(diagnosis.system_notices(plan, system, outputs.clean, segments)),
    )


def write_run(plan: Plan, outputs: Mapping[str, Outputs], progress: Progress) -> None:
    directory, configuration = plan.directory, plan.run.configuration
    files.write_json(directory.manifest, plan.run.model_dump())
    _write_inputs(plan)
    bootstrap = Bootstrap(len(plan.corpus.sources), plan.run.signature.test_resamples)
    summaries = {
        system: _summarise(plan, system, each, score_system(plan, system, each, progress), bootstrap)
        for system, each in outputs.items()
    }
    write_tables(directory, configuration, {system: each.results for system, each in summaries.items()})
    if plan.run.show_examples:
        write_examples(plan, outputs, {system: each.highlights for system, each in summaries.items()})
    write_failures(directory, configuration, quote=plan.run.show_examples)

    unranked = {system: each.unranked for system, each in summaries.items() if each.unranked}
    notices = [
        Notice(text=f"{system} {reason}. It is not ranked.", system=system) for system, reason in unranked.items()
    ]
    notices += [notice for each in summaries.values() for notice in each.notices]
    for notice in notices:
        log.warning("%s", notice.text)
    usage = {system: each.usage for system, each in outputs.items() if each.usage}
    finished = {"complete": True, "unranked": unranked, "usage": usage, "files_sha256": directory.digest()}
    run = plan.run.model_copy(update=finished).with_notices(plan.run.notices + notices)
    files.write_json(directory.manifest, run.model_dump())
