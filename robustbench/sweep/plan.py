"""Checks a request and resolves it into a plan. Every wrong call fails here, before any translating."""

import logging
import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from robustbench.config import folders, limits
from robustbench.config.specs import Spec
from robustbench.corpora.checks import corpus_warnings
from robustbench.corpora.corpus import Corpus
from robustbench.errors import InputError
from robustbench.formats import files, run_directory
from robustbench.formats.run_directory import REAL, Condition, Configuration, Run, RunDirectory, slug
from robustbench.metrics.base import TestSet
from robustbench.noisers.levels import parse_levels
from robustbench.noisers.noise import Noise, Noised, noised_share
from robustbench.stats import bootstrap
from robustbench.stats.comparisons import count_tests
from robustbench.stats.significance import resamples_for
from robustbench.sweep.cache import Cache, digest
from robustbench.sweep.entrants import Entrant, choose_systems
from robustbench.sweep.executors import Executor, Slurm, choose_executor
from robustbench.sweep.measures import Measure, choose_metrics, open_measure
from robustbench.sweep.request import Request
from robustbench.sweep.selection import choose_noises, read_corpus, select_segments
from robustbench.sweep.translating import batching_order
from robustbench.systems.base import SystemContext
from robustbench.systems.loaded import LoadedSystem
from robustbench.text.languages import Pair, in_words, parse_pair
from robustbench.version import __version__

log = logging.getLogger(__name__)

DEFAULT_LEVELS = [step / 10 for step in range(1, 11)]


@dataclass(frozen=True)
class Plan:
    run: Run
    directory: RunDirectory
    corpus: Corpus
    sources: Mapping[Condition, Sequence[Noised]]  # the clean condition comes first
    systems: Mapping[str, LoadedSystem]
    measures: Mapping[str, Measure]
    setting: SystemContext
    executor: Executor | None
    shared_out: Mapping[str, Spec]  # the systems that its workers run

    @property
    def pair(self) -> Pair:
        return self.setting.pair

    @property
    def scratch(self) -> Path:
        """The cache of systems that have no fingerprint. It goes when the run is complete."""
        return self.directory.path / ".resume"

    def cache(self, label: str) -> Cache:
        fingerprint, lang = self.systems[label].fingerprint, self.run.configuration.lang
        if fingerprint is None:
            return Cache.under(self.scratch, "translations", label)
        return Cache.under(folders.cache_folder(), "translations", [fingerprint, lang])

    def distinct_lines(self) -> list[str]:
        return batching_order(segment.text for segments in self.sources.values() for segment in segments)


def _corrupt(
    corpus: Corpus, noise: Noise, levels: Sequence[float], seeds: Sequence[int]
) -> tuple[dict[Condition, Sequence[Noised]], run_directory.NoiseRecord]:
    sources: dict[Condition, Sequence[Noised]] = {}
    at_full: list[Noised] = []
    for seed in seeds:
        *by_level, full = zip(*(noise.apply(line, [*levels, 1.0], seed) for line in corpus.sources), strict=True)
        sources |= {Condition(noise.label, p, seed): lines for p, lines in zip(levels, by_level, strict=True)}
        at_full += full
    share = noised_share(at_full)
    return sources, run_directory.NoiseRecord(
        label=noise.label,
        slug=slug(noise.label),
        spec=noise.spec,
        parts=noise.signature(),
        full_share=round(share, 6),
        inert=share < run_directory.LEAST_SHARE,
    )


def _open_systems(
    entrants: Sequence[Entrant], setting: SystemContext, executor: Executor | None
) -> tuple[dict[str, LoadedSystem], dict[str, Spec]]:
    systems, shared_out = {}, {}
    for each in entrants:
        engine = executor and each.open_for_workers(setting, executor.device)
        if engine and isinstance(each.system, Spec):
            shared_out[each.label] = each.system
        elif executor:
            log.info(
                "%s runs in this process. Workers take models, and commands or functions with version=.", each.label
            )
        systems[each.label] = engine or each.open(setting)
    return systems, shared_out


def _signature(configuration: Configuration) -> run_directory.Signature:
    # Descriptions hold paths and prose, which can change while the scores cannot.
    deciding = configuration.model_dump(
        exclude={
            "dataset": {"description", "terms"},
            "systems": {"__all__": {"description", "model", "language_codes", "trained_on"}},
            "noises": {"__all__": {"explanation"}},
            "metrics": {"__all__": {"explanation"}},
            "checks": True,
            "real_kinds": True,
        }
    )
    libraries = {name: metadata.version(name) for name in ("sacrebleu", "numpy", "regex", "pyicu-wheels")}
    return run_directory.Signature(
        id=digest(deciding)[:12],
        versions={"robustbench": __version__, "python": platform.python_version(), **libraries},
        resamples=bootstrap.RESAMPLES,
        test_resamples=resamples_for(count_tests(configuration, len(configuration.systems))),
        resample_seed=bootstrap.SEED,
    )


def check_free(directory: RunDirectory, run: Run) -> None:
    path = directory.path
    if directory.manifest.exists():
        stored = directory.read_run()
        never_began = not stored.complete and files.contents(path) == [directory.manifest]
        if stored.signature.id != run.signature.id and not never_began:
            raise InputError(
                f"{path} holds a different run, which is not overwritten. Choose another --out, or delete it."
            )
    elif not files.is_free(path):
        raise InputError(f"{path} exists and is not a run directory. Choose a new or empty folder for --out.")


def make_plan(request: Request) -> Plan:
    pair = parse_pair(request.lang or "de")
    levels = [p for p in parse_levels(request.levels) if p] if request.levels else DEFAULT_LEVELS
    if request.seeds < 1:
        raise InputError(f"--seeds takes a number of draws from 1 up, not {request.seeds}.")
    limits.check("seeds", request.seeds, limits.CONDITIONS)
    seeds = list(range(request.seed, request.seed + request.seeds))
    corpus, selection = select_segments(read_corpus(request, pair), request)
    choices = choose_metrics(request.metrics, bool(corpus.references))
    noises = choose_noises(request.noises, pair.source, corpus.noisy is not None)
    if not (noises and levels) and not corpus.noisy and all(choice.consistency for choice in choices):
        raise InputError("With no reference and no noise there is nothing to score. Give --ref, or a noiser.")
    entrants = choose_systems(request, pair)
    limits.check_sweep(corpus.sources, 1 + len(noises) * len(levels) * len(seeds))
    executor = choose_executor(request, any(each.is_model(pair) for each in entrants))
    setting = SystemContext(pair, request.device, request.precision)

    # Only now come the slow steps: loading models, and corrupting the set.
    systems, shared_out = _open_systems(entrants, setting, executor)
    scoring_device = "auto" if isinstance(executor, Slurm) else request.device  # metrics run in this process
    test_set = TestSet(pair, corpus.sources, corpus.references, scoring_device, request.precision)
    measures = {choice.label: open_measure(choice, test_set) for choice in choices}
    sources: dict[Condition, Sequence[Noised]] = {
        Condition(): [Noised.clean(line, pair.source) for line in corpus.sources]
    }
    noise_records = []
    for noise in noises if levels else []:
        noisy, record = _corrupt(corpus, noise, levels, seeds)
        sources |= noisy
        noise_records.append(record)
    if corpus.noisy:
        twins = zip(corpus.sources, corpus.noisy, strict=True)
        sources[Condition(REAL, None)] = [Noised.observed(clean, noisy, pair.source) for clean, noisy in twins]

    configuration = Configuration(
        lang=str(pair),
        dataset=run_directory.DatasetRecord(
            name=corpus.name,
            description=corpus.description,
            terms=corpus.terms,
            segments=len(corpus.sources),
            references=len(corpus.references),
            selection=selection,
            sha256=corpus.digest(),
            noisy_twin=corpus.noisy is not None,
        ),
        systems=[each.record(systems[each.label]) for each in entrants],
        noises=noise_records,
        levels=levels if noise_records else [],
        seeds=seeds,
        metrics=[measure.record() for measure in measures.values()],
    )
    warnings = corpus_warnings(corpus, pair) + [
        f"{noise.label} changes only {noise.full_share:.1%} of the tokens at p = 1, "
        "so its scores say nothing about robustness."
        for noise in noise_records
        if noise.inert
    ]
    warnings += [
        f"{each.label} was trained on {corpus.name}, so its scores there are too high."
        for each in entrants
        if each.has_seen(corpus.name, pair)
    ]
    run = Run(complete=False, configuration=configuration, signature=_signature(configuration), warnings=warnings)
    name = re.sub("[:/]", "-", corpus.name)
    directory = RunDirectory(request.out or request.results / f"{name}-{pair.codes}-{run.signature.id[:8]}")
    check_free(directory, run)

    size = f"{len(corpus.sources):,} segment" + "s" * (len(corpus.sources) > 1)
    log.info("Test set: %s, %s, %s. %s.", corpus.name, in_words(pair), size, corpus.description)
    for label, system in systems.items():
        log.info("System %s: %s.", label, system.description)
    for warning in warnings:
        log.warning("%s", warning)
    return Plan(run, directory, corpus, sources, systems, measures, setting, executor, shared_out)
