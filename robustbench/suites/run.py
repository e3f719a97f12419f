"""Carries out a suite: trains the models that it lacks, sweeps, and sets the results beside the paper's."""

import json
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from robustbench.analysis.measurements import analyse, open_embedders
from robustbench.config.progress import Progress
from robustbench.config.specs import parse_specs
from robustbench.errors import InputError
from robustbench.formats import files
from robustbench.formats.run_directory import RunDirectory
from robustbench.formats.suite_index import Measurement, UnitRecord
from robustbench.noisers.levels import parse_levels
from robustbench.suites.plan import SuitePlan, Training, UnitPlan
from robustbench.suites.training import train_here, train_on_workers
from robustbench.sweep.execute import execute
from robustbench.sweep.executors import choose_executor
from robustbench.sweep.plan import make_plan
from robustbench.sweep.selection import choose_noises, read_corpus, select_segments
from robustbench.training.card import RECORD, summary

log = logging.getLogger(__name__)

_INTERVALS = {"score": ("low", "high")} | {
    name: (f"{name}_low", f"{name}_high") for name in ("delta", "difference", "recovered")
}
_MEASURES = (*_INTERVALS, "noised_share", "retention", "growth")


def _key(measurement: Measurement) -> tuple[Any, ...]:
    return measurement.system, measurement.noise, measurement.p, measurement.metric, measurement.measure


def _beside_the_paper(
    measured: Sequence[Measurement], figures: Sequence[Measurement], shown: Callable[[Measurement], bool]
) -> list[Measurement]:
    """The measurements that the paper has a figure for, and those that are shown anyway."""
    paper = {_key(figure): figure.paper for figure in figures}
    return [
        each.model_copy(update={"paper": paper.get(_key(each))})
        for each in measured
        if _key(each) in paper or shown(each)
    ]


def _scores(directory: RunDirectory) -> Iterator[Measurement]:
    for row in directory.read_table("scores").fillna({"p": 0}).to_dict("records"):
        for measure in _MEASURES:
            value, low, high = (
                None if name is None or math.isnan(row[name]) else row[name]
                for name in (measure, *_INTERVALS.get(measure, (None, None)))
            )
            keys = {name: row[name] for name in ("system", "noise", "p", "metric")}
            yield Measurement(**keys, measure=measure, value=value, low=low, high=high)


def _training_pairs(training: Training) -> Measurement:
    pairs = sum(corpus["pairs"] for corpus in json.loads((training.folder / RECORD).read_bytes())["data"])
    return Measurement(system=training.label, noise="clean", p=0, metric="bleu", measure="training_pairs", value=pairs)


def _sweep(
    plan: UnitPlan, progress: Progress, report: Callable[[RunDirectory], object]
) -> tuple[RunDirectory, list[str], list[Measurement]]:
    train_here(plan, progress)
    sweep = make_plan(plan.request)
    execute(sweep, report, progress)
    directory, configuration = sweep.directory, sweep.run.configuration
    dataset, highest = configuration.dataset, max(configuration.levels, default=0)
    notes = [
        f"Test set: {dataset.description}; {dataset.segments:,} segments ({dataset.selection}).",
        *(f"{metric.title}: {metric.signature}" for metric in configuration.metrics),
        *(f"{training.label}: {summary(training.folder)}" for training in plan.trainings),
        *directory.read_run().warnings,
    ]
    measured = [*_scores(directory), *map(_training_pairs, plan.trainings)]
    return (
        directory,
        notes,
        _beside_the_paper(measured, plan.unit.figures, lambda each: each.measure == "score" and each.p in (0, highest)),
    )


def _analysis(plan: UnitPlan) -> tuple[list[str], list[Measurement]]:
    request, pair = plan.request, plan.unit.pair
    corpus, selection = select_segments(read_corpus(request, pair), request)
    specs = [replace(parse_specs(str(spec))[0], label=label) for label, spec in request.systems]
    embedders = open_embedders([], specs, pair, plan.data)
    noises = choose_noises(request.noises, pair.source)
    measured = list(analyse(corpus.sources, embedders, noises, parse_levels(request.levels), request.seed))
    notes = [f"Text: {corpus.description}; {len(corpus.sources):,} segments ({selection})."]
    return notes, _beside_the_paper(measured, plan.unit.figures, lambda _: not plan.unit.figures)


def run_suite(
    plan: SuitePlan, skip_missing: bool, progress: Progress, report: Callable[[RunDirectory], object]
) -> None:
    """Running it again resumes it. `report` is called with each sweep's directory."""
    ready = [each for each in plan.units if not each.missing]
    missing = "".join(f"\n  {line}" for line in dict.fromkeys(line for each in plan.units for line in each.missing))
    if missing and not (skip_missing and ready):
        advice = "Get it, or run the rest with --skip-missing." if ready else "No part can run without it."
        raise InputError(f"The suite needs what is missing here. {advice}{missing}")
    if missing:
        log.warning("%d of %d parts and pairs are left out:%s", len(plan.units) - len(ready), len(plan.units), missing)
    files.write_json(plan.directory.manifest, plan.record.model_dump())
    if ready and (executor := choose_executor(ready[0].request)):
        train_on_workers(ready, executor, progress)
    for number, each in enumerate(ready, start=1):
        unit, run = each.unit, None
        log.info("Part %s, %s (%d of %d).", unit.name, unit.pair, number, len(ready))
        if unit.part.analyse:
            notes, measurements = _analysis(each)
        else:
            directory, notes, measurements = _sweep(each, progress, report)
            run = directory.path.relative_to(plan.directory.path).as_posix()
        record = UnitRecord(
            part=unit.name,
            title=unit.part.title or unit.name,
            lang=str(unit.pair),
            position=unit.position,
            run=run,
            notes=[*unit.part.differences, *notes],
            measurements=measurements,
        )
        files.write_json(plan.directory.unit(unit.name, record.lang), record.model_dump())
