"""Carries out a suite: trains the models that it lacks, makes each run, and records the results beside the paper's."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from robustbench.noisers.apply import parse_levels
from robustbench.progress import Progress, no_progress
from robustbench.several_runs import ReportRun, make_each, make_run
from robustbench.specs.grammar import parse_specs
from robustbench.store.run_directory import RunDirectory
from robustbench.store.run_manifest import CLEAN
from robustbench.store.run_set import ExperimentRecord, Measurement, RunSet
from robustbench.store.training_record import RECORD
from robustbench.suites.definition import Experiment
from robustbench.suites.model_store import PlannedModel, train_here, train_on_workers
from robustbench.suites.planning import ExperimentPlan, SuitePlan
from robustbench.suites.representations import analyse, open_embedders
from robustbench.sweep.executors import choose_executor
from robustbench.sweep.plan import choose_noises, read_corpus, select_segments
from robustbench.training.card import summary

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


def _translate(plan: ExperimentPlan, run_set: RunSet, report: ReportRun, progress: Progress) -> ExperimentRecord:
    train_here(plan.models, plan.request.device, progress)
    directory = make_run(plan.request, report, progress)
    run = directory.read_run()
    configuration, dataset = run.configuration, run.configuration.dataset
    notes = [
        f"Test set: {dataset.description}; {dataset.segments:,} segments ({dataset.selection}).",
        *(f"{metric.title}: {metric.signature}" for metric in configuration.metrics),
        *(f"{model.label}: {summary(model.folder)}" for model in plan.models),
        *(notice.text for notice in run.notices),
    ]
    labels, highest = [system.label for system in configuration.systems], max(configuration.levels, default=0)
    published = _under_run_labels(plan.experiment, labels)
    measured = [*_scores(directory), *map(_training_pairs, plan.models)]
    kept = _beside_the_paper(measured, published, lambda each: each.measure == "score" and each.p in (0, highest))
    # The paper's numbers for a system that was not run, as after --system, get rows of their own.
    kept += [each for each in published if each.system not in labels]
    return _record(plan, run_set.relative(directory), notes, kept)


def _analyse(plan: ExperimentPlan) -> ExperimentRecord:
    request, pair, published = plan.request, plan.experiment.pair, plan.experiment.published
    corpus, selection = select_segments(read_corpus(request, pair), request)
    specs = [replace(parse_specs(str(spec))[0], label=label) for label, spec in request.systems]
    embedders = open_embedders([], specs, pair, plan.data)
    noises = choose_noises(request.noises, pair.source, corpus.noisy is not None)
    measured = list(analyse(corpus, pair, embedders, noises, parse_levels(request.levels), request.seed))
    notes = [f"Text: {corpus.description}; {len(corpus.sources):,} segments ({selection})."]
    return _record(plan, None, notes, _beside_the_paper(measured, published, lambda _: not published))


def run_suite(plan: SuitePlan, report: ReportRun, progress: Progress = no_progress, skip_missing: bool = False) -> None:
    """Calling it again resumes the suite. `report` is called with the directory of each run."""
    ready, run_set = plan.ready(skip_missing), plan.run_set

    def make(each: ExperimentPlan) -> None:
        is_analysis = each.experiment.part.analyse
        run_set.write_experiment(_analyse(each) if is_analysis else _translate(each, run_set, report, progress))

    run_set.write_record(plan.record)
    models = [model for each in ready for model in each.models]
    if models and (executor := choose_executor(ready[0].request)):
        train_on_workers(models, executor, progress)
    make_each(ready, make, skip_missing)
