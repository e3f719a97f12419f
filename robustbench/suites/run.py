"""Carries out a suite: trains the models that it lacks, makes each run, and records the results beside the paper's."""

import json
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from robustbench.config.specs import parse_specs
from robustbench.errors import InputError, UnavailableError
from robustbench.formats.run_directory import CLEAN, RunDirectory
from robustbench.formats.suite_index import ExperimentRecord, Measurement
from robustbench.noisers.apply import parse_levels
from robustbench.progress import Progress
from robustbench.suites.experiments import Experiment
from robustbench.suites.models import PlannedModel
from robustbench.suites.plan import ExperimentPlan, SuitePlan
from robustbench.suites.representations import analyse, open_embedders
from robustbench.suites.training import train_here, train_on_workers
from robustbench.sweep.execute import execute
from robustbench.sweep.plan import make_plan
from robustbench.sweep.resolve.selection import choose_noises, read_corpus, select_segments
from robustbench.sweep.workers.executors import choose_executor
from robustbench.training.card import RECORD, summary

log = logging.getLogger(__name__)

ReportRun = Callable[[RunDirectory], object]

# The columns of scores.csv that a paper can give numbers for, each with the columns of its interval.
_MEASURES = {
    "score": ("low", "high"),
    **{name: (f"{name}_low", f"{name}_high") for name in ("delta", "difference", "recovered", "retention")},
    "noised_share": ("", ""),
    "growth": ("", ""),
}


def _key(measurement: Measurement) -> tuple[str, str, float, str, str]:
    return measurement.system, measurement.noise, measurement.p, measurement.metric, measurement.measure


def _beside_the_paper(
    measured: Sequence[Measurement], published: Sequence[Measurement], always_kept: Callable[[Measurement], bool]
) -> list[Measurement]:
    """The measurements for which the paper gives a number, and those that are kept in any case."""
    numbers = {_key(each): each.paper for each in published}
    return [
        each.model_copy(update={"paper": numbers.get(_key(each))})
        for each in measured
        if _key(each) in numbers or always_kept(each)
    ]


def _under_run_labels(experiment: Experiment, labels: Sequence[str]) -> list[Measurement]:
    """The paper's numbers. Where --system gives an entry's stand-in, they go under the stand-in's label."""
    entries = [system.entry for system in experiment.systems if system.first_of_grid]
    renamed = {each.label: each.stand_in for each in entries if each.stand_in in labels and each.label not in labels}
    return [each.model_copy(update={"system": renamed.get(each.system, each.system)}) for each in experiment.published]


def _scores(directory: RunDirectory) -> Iterator[Measurement]:
    for row in directory.read_table("scores").fillna({"p": 0}).to_dict("records"):
        keys = {name: row[name] for name in ("system", "noise", "p", "metric")}
        for measure, interval in _MEASURES.items():
            cells = (row.get(name, math.nan) for name in (measure, *interval))
            value, low, high = (None if math.isnan(cell) else cell for cell in cells)
            yield Measurement(**keys, measure=measure, value=value, low=low, high=high)


def _training_pairs(model: PlannedModel) -> Measurement:
    pairs = sum(corpus["pairs"] for corpus in json.loads((model.folder / RECORD).read_bytes())["data"])
    return Measurement(system=model.label, noise=CLEAN, p=0, metric="bleu", measure="training_pairs", value=pairs)


def _record(plan: ExperimentPlan, run: str | None, notes: list[str], kept: list[Measurement]) -> ExperimentRecord:
    experiment = plan.experiment
    return ExperimentRecord(
        part=experiment.part_name,
        title=experiment.part.title or experiment.part_name,
        lang=str(experiment.pair),
        dataset=experiment.dataset_among_several,
        position=experiment.position,
        run=run,
        notes=[*experiment.part.differences, *notes],
        measurements=kept,
    )


def _translate(plan: ExperimentPlan, progress: Progress, report: ReportRun) -> ExperimentRecord:
    train_here(plan.models, plan.request.device, progress)
    sweep = make_plan(plan.request)
    execute(sweep, report, progress)
    run = sweep.directory.read_run()
    configuration, dataset = run.configuration, run.configuration.dataset
    notes = [
        f"Test set: {dataset.description}; {dataset.segments:,} segments ({dataset.selection}).",
        *(f"{metric.title}: {metric.signature}" for metric in configuration.metrics),
        *(f"{model.label}: {summary(model.folder)}" for model in plan.models),
        *(notice.text for notice in run.notices),
    ]
    labels, highest = [system.label for system in configuration.systems], max(configuration.levels, default=0)
    published = _under_run_labels(plan.experiment, labels)
    measured = [*_scores(sweep.directory), *map(_training_pairs, plan.models)]
    kept = _beside_the_paper(measured, published, lambda each: each.measure == "score" and each.p in (0, highest))
    # The paper's numbers for a system that was not run, as after --system, get rows of their own.
    kept += [each for each in published if each.system not in labels]
    return _record(plan, sweep.directory.path.relative_to(plan.request.results.parent).as_posix(), notes, kept)


def _analyse(plan: ExperimentPlan) -> ExperimentRecord:
    request, pair, published = plan.request, plan.experiment.pair, plan.experiment.published
    corpus, selection = select_segments(read_corpus(request, pair), request)
    specs = [replace(parse_specs(str(spec))[0], label=label) for label, spec in request.systems]
    embedders = open_embedders([], specs, pair, plan.data)
    noises = choose_noises(request.noises, pair.source, corpus.noisy is not None)
    measured = list(analyse(corpus, pair, embedders, noises, parse_levels(request.levels), request.seed))
    notes = [f"Text: {corpus.description}; {len(corpus.sources):,} segments ({selection})."]
    return _record(plan, None, notes, _beside_the_paper(measured, published, lambda _: not published))


def _runnable(plan: SuitePlan, skip_missing: bool) -> list[ExperimentPlan]:
    ready = [each for each in plan.experiments if not each.missing]
    if not plan.missing:
        return ready
    messages = "".join(f"\n  {message}" for message in plan.missing)
    if not ready:
        raise InputError(f"Nothing can run, because the following is missing.{messages}")
    if not skip_missing:
        raise InputError(f"The following is missing. Get it, or run the rest with --skip-missing.{messages}")
    total = len(plan.experiments)
    log.warning("%d of %d experiments are left out, because this is missing:%s", total - len(ready), total, messages)
    return ready


def run_suite(plan: SuitePlan, skip_missing: bool, progress: Progress, report: ReportRun) -> None:
    """Calling it again resumes the suite. `report` is called with the directory of each run."""
    ready = _runnable(plan, skip_missing)
    plan.directory.write_suite(plan.record)
    models = [model for each in ready for model in each.models]
    if models and (executor := choose_executor(ready[0].request)):
        train_on_workers(models, executor, progress)
    for number, each in enumerate(ready, start=1):
        experiment = each.experiment
        part = f"{experiment.part_name}, " if len(plan.record.parts) > 1 else ""
        log.info("Experiment %d of %d: %s%s.", number, len(ready), part, experiment.name)
        try:
            record = _analyse(each) if experiment.part.analyse else _translate(each, progress, report)
        except UnavailableError as error:  # only a download can tell whether a published model exists
            if not skip_missing:
                raise UnavailableError(f"{error} To leave this experiment out, add --skip-missing.") from None
            log.warning("This experiment is left out. %s", error)
            continue
        plan.directory.write_experiment(record)
