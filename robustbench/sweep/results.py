"""Scores the translations, and writes the run directory."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from robustbench.config.progress import Progress
from robustbench.formats import files
from robustbench.formats.run_directory import Condition
from robustbench.stats.bootstrap import Bootstrap
from robustbench.stats.comparisons import SystemSummary, compare_systems
from robustbench.stats.curves import Curves, Statistics
from robustbench.sweep import diagnosis, rows
from robustbench.sweep.examples import Translations, fragile_segments, write_examples
from robustbench.sweep.plan import Plan
from robustbench.sweep.scoring import Outputs, segment_statistics
from robustbench.sweep.translating import usage
from robustbench.text.segments import Translation

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Scored:
    """What is kept of a system once its per-segment files are written."""

    curves: Mapping[str, Curves]  # by metric
    diagnosis: list[rows.Row]
    lengths: list[rows.Row]
    fragile: list[tuple[Condition, int, str]]
    unranked: str | None
    warnings: list[str]


def _write_inputs(plan: Plan) -> None:
    for number, references in enumerate(plan.corpus.references, start=1):
        files.write_lines(plan.directory.reference(number), references)
    for condition, segments in plan.sources.items():
        files.write_lines(plan.directory.source(condition), (segment.text for segment in segments))
        edits = ([[edit.start, edit.end, edit.text] for edit in segment.edits] for segment in segments)
        files.write_lines(plan.directory.edits(condition), (json.dumps(each, ensure_ascii=False) for each in edits))


def _write_outputs(
    plan: Plan, system: str, outputs: Outputs, flags: diagnosis.Flags, statistics: Mapping[str, Statistics]
) -> None:
    for condition, lines in outputs.items():
        files.write_lines(plan.directory.output(system, condition), (line.text for line in lines))
        facts: list[dict[str, Any]] = [
            {"line": index + 1, "tokens": source.tokens, "noised_tokens": len(source.edits)}
            | {"input_length": line.input_length, "unknown": line.unknown}
            | {name: int(flag) for name, flag in flags[condition][index].items()}
            for index, (source, line) in enumerate(zip(plan.sources[condition], lines, strict=True))
        ]
        columns, table = list(facts[0]), [list(each.values()) for each in facts]
        for metric in plan.run.configuration.metrics:
            columns += [f"{metric.label}.{name}" for name in metric.columns]
            for row, values in zip(table, statistics[metric.label][condition].tolist(), strict=True):
                row += [int(value) if value.is_integer() else value for value in values]
        files.write_table(plan.directory.segments(system, condition), columns, table)


def _score(
    plan: Plan, system: str, translated: Mapping[str, Translation], bootstrap: Bootstrap, progress: Progress
) -> _Scored:
    configuration = plan.run.configuration
    outputs = {condition: [translated[each.text] for each in segments] for condition, segments in plan.sources.items()}
    statistics = {
        label: segment_statistics(measure, system, outputs, progress) for label, measure in plan.measures.items()
    }
    flags = diagnosis.flag_outputs(plan, outputs)
    _write_outputs(plan, system, outputs, flags, statistics)
    tokens = [line.tokens for line in plan.sources[Condition()]]
    # BLEU says little about one segment, so any other metric picks the fragile ones.
    judge = min(configuration.metrics, key=lambda metric: metric.kind == "bleu")
    return _Scored(
        {
            metric.label: Curves.estimate(configuration, metric, statistics[metric.label], bootstrap)
            for metric in configuration.metrics
        },
        list(diagnosis.diagnosis_rows(plan, outputs, flags)),
        [
            row
            for metric in configuration.metrics
            for row in rows.length_rows(configuration, metric, statistics[metric.label], tokens)
        ],
        fragile_segments(plan, judge, statistics[judge.label]),
        diagnosis.why_unranked(plan, outputs, flags),
        list(diagnosis.system_warnings(plan, system, outputs, statistics)),
    )


def _write_tables(plan: Plan, scored: Mapping[str, _Scored]) -> None:
    configuration = plan.run.configuration
    tables: dict[str, list[rows.Row]] = {name: [] for name in ("scores", "summary", "diagnosis", "lengths", "tests")}
    for system in configuration.systems:
        own, versus = scored[system.label], configuration.versus(system)
        key = {
            "dataset": configuration.dataset.name,
            "lang": configuration.lang,
            "system": system.label,
            "versus": versus,
        }
        tables["diagnosis"] += [key | row for row in own.diagnosis]
        tables["lengths"] += [key | row for row in own.lengths]
        for metric, curves in own.curves.items():
            other = None if versus is None else scored[versus].curves[metric]
            found = rows.score_rows(curves, other, system.baseline is not None)
            tables["scores"] += [key | facts | row for facts, row in zip(own.diagnosis, found, strict=True)]
            tables["summary"] += [key | row for row in rows.summary_rows(curves)]
    for record in configuration.metrics:
        standings = {label: SystemSummary.of(each.curves[record.label]) for label, each in scored.items()}
        tables["tests"] += map(asdict, compare_systems(standings, record, configuration.dataset.segments))
    for name, table in tables.items():
        rows.write_rows(plan.directory, name, table)


def write_run(plan: Plan, translations: Translations, progress: Progress) -> None:
    directory = plan.directory
    files.write_json(directory.manifest, plan.run.model_dump())
    _write_inputs(plan)
    bootstrap = Bootstrap(len(plan.corpus.sources), plan.run.signature.test_resamples)
    scored = {
        system: _score(plan, system, translated, bootstrap, progress) for system, translated in translations.items()
    }
    _write_tables(plan, scored)
    write_examples(plan, translations, {system: each.fragile for system, each in scored.items()})

    unranked = {system: each.unranked for system, each in scored.items() if each.unranked}
    warnings = [f"{system} {reason}. It is not ranked." for system, reason in unranked.items()]
    warnings += [warning for each in scored.values() for warning in each.warnings]
    for warning in warnings:
        log.warning("%s", warning)
    served = {
        label: usage(translations[label]) for label, engine in plan.systems.items() if engine.requests([]) is not None
    }
    finished = {"complete": True, "warnings": plan.run.warnings + warnings, "unranked": unranked, "usage": served}
    files.write_json(
        directory.manifest, plan.run.model_copy(update=finished | {"files_sha256": directory.digest()}).model_dump()
    )
