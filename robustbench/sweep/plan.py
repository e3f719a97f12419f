"""Checks a request and turns it into a plan. Every wrong call fails here, before anything is translated."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from robustbench.checks.base import CheckScorer, check_records, choose_checks, open_checks
from robustbench.config import limits
from robustbench.corpora.corpus import Corpus
from robustbench.formats.remedies import learned_profile_path
from robustbench.formats.run_directory import Configuration, DatasetRecord, Run, RunDirectory
from robustbench.metrics.base import TestSet
from robustbench.metrics.scorers import MetricScorer, choose_metrics
from robustbench.sweep.evaluator import Evaluator, ResumeFolder
from robustbench.sweep.garbage import fewer_collections
from robustbench.sweep.remedy.candidates import Candidates, plan_defences
from robustbench.sweep.request import Request
from robustbench.sweep.resolve import identity, selection
from robustbench.sweep.resolve.conditions import Grid, find_real_kinds, make_sources
from robustbench.sweep.resolve.notices import planning_notices
from robustbench.sweep.resolve.systems import PlannedSystem, choose_systems, open_systems
from robustbench.sweep.sources import Sources
from robustbench.sweep.workers.executors import Executor, choose_executor
from robustbench.systems.base import SystemContext
from robustbench.text.languages import Pair, in_words

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    run: Run
    directory: RunDirectory
    pair: Pair
    corpus: Corpus
    sources: Sources  # the conditions. Their text is in a temporary file
    systems: Mapping[str, PlannedSystem]  # these three by label
    metrics: Mapping[str, MetricScorer]
    checks: Mapping[str, CheckScorer]
    executor: Executor | None  # None if no workers were asked for and there is at most one GPU
    defences: Candidates | None  # None if no defences are to be ranked
    resume: ResumeFolder
    evaluators: Mapping[str, Evaluator]  # by the label of their system


def _dataset_record(corpus: Corpus, how_selected: str) -> DatasetRecord:
    return DatasetRecord(
        name=corpus.name,
        description=corpus.description,
        terms=corpus.terms,
        segments=len(corpus.sources),
        references=len(corpus.references),
        selection=how_selected,
        sha256=corpus.digest(),
        noisy_twin=corpus.noisy is not None,
    )


def _announce(run: Run, pair: Pair) -> None:
    dataset = run.configuration.dataset
    size = "1 segment" if dataset.segments == 1 else f"{dataset.segments:,} segments"
    log.info("Test set: %s, %s, %s. %s.", dataset.name, in_words(pair), size, dataset.description)
    for system in run.configuration.systems:
        log.info("System %s: %s.", system.label, system.description)
    for warning in run.warnings:
        log.warning("%s", warning)


@fewer_collections()
def make_plan(request: Request) -> Plan:
    # The quick steps come first, so that a mistake in the call is reported at once.
    pair = selection.choose_pair(request)
    levels, seeds = selection.choose_levels(request), selection.choose_seeds(request)
    corpus, how_selected = selection.select_segments(selection.read_corpus(request, pair), request)
    has_real_noise = corpus.noisy is not None
    metric_choices = choose_metrics(request.metrics, bool(corpus.references))
    check_specs = choose_checks(request.checks)
    noises = selection.choose_noises(request.noises, pair.source, has_real_noise, request.protect)
    if not noises or not levels:
        noises, levels = [], []
    system_choices = choose_systems(request, pair)
    limits.check_sweep(corpus.sources, 1 + len(noises) * len(levels) * len(seeds))
    executor = choose_executor(request, any(choice.uses_device(pair) for choice in system_choices))

    # The slow steps load the models and make the noise.
    dataset = _dataset_record(corpus, how_selected)
    labels = [[each.label for each in part] for part in (system_choices, noises, metric_choices)]
    resumed = identity.resumed_systems(
        request, corpus.name, pair, identity.outline(dataset.sha256, labels, levels, seeds)
    )
    context = SystemContext(pair, request.device, request.precision)
    systems = open_systems(system_choices, context, executor.device if executor else None, resumed)
    scoring_device = "auto" if executor and executor.on_other_machines else request.device
    test_set = TestSet(pair, corpus.sources, corpus.references, scoring_device, request.precision)
    metrics = {choice.label: MetricScorer(choice, test_set) for choice in metric_choices}
    checks = open_checks(check_specs, test_set)
    # Lines that were handed over in files are translated elsewhere, perhaps by hand, so no lines are added to them.
    handed_over = any(system.loaded.capabilities.needs_all_lines for system in systems.values())
    real_kinds = [] if handed_over else find_real_kinds(corpus, pair.source)
    sources, noise_records = make_sources(corpus, Grid(noises, levels, seeds, has_real_noise, real_kinds), pair.source)

    configuration = Configuration(
        lang=pair.stored_name,
        dataset=dataset,
        systems=[system.record() for system in systems.values()],
        noises=noise_records,
        levels=levels,
        seeds=seeds,
        metrics=[metric.record for metric in metrics.values()],
        checks=check_records(checks),
        real_kinds=real_kinds,
    )
    run = Run(
        complete=False,
        configuration=configuration,
        signature=identity.sign(configuration, named_checks=bool(request.checks)),
        warnings=[],
        sources_sha256=sources.sha256,
        precision=request.precision,
        protect=list(request.protect),
        show_examples=request.show_examples,
    ).with_notices(planning_notices(configuration, corpus, pair, metrics, selection.names_its_noises(request)))
    directory = identity.directory_for(request, run, pair)
    if identity.is_known(configuration):
        identity.check_free(directory, run)
    _announce(run, pair)
    profile_path = learned_profile_path(directory) if request.show_examples else None  # a profile holds words
    defences = plan_defences(request.defences, configuration, corpus, pair.source, profile_path, handed_over)
    resume = ResumeFolder(directory.path)
    evaluators = {label: Evaluator(label, system.loaded, pair, resume) for label, system in systems.items()}
    return Plan(run, directory, pair, corpus, sources, systems, metrics, checks, executor, defences, resume, evaluators)
