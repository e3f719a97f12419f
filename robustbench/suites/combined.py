"""One run over several language pairs or test sets, as in `--lang de,fr --dataset mttt,mtnt`.

It is carried out and stored as a suite with a single part.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

from robustbench.config.specs import Function, Spec, parse_groups
from robustbench.corpora import catalogue
from robustbench.errors import InputError, UnavailableError
from robustbench.formats.files import digest
from robustbench.formats.run_directory import REAL
from robustbench.formats.suite_index import SuiteDirectory, SuiteRecord
from robustbench.progress import Progress, no_progress
from robustbench.suites.definition import Part
from robustbench.suites.directories import claim_directory
from robustbench.suites.experiments import Experiment, comma_separated
from robustbench.suites.plan import ExperimentPlan, SuitePlan
from robustbench.suites.prerequisites import find_missing
from robustbench.suites.run import ReportRun, run_suite
from robustbench.sweep.request import Request
from robustbench.sweep.resolve.selection import choose_noises, read_corpus
from robustbench.text.languages import Pair, parse_pair

log = logging.getLogger(__name__)

_PART = "all"
# These fields of a request do not change its scores. Defences can be ranked later, in the same directory.
_NOT_IDENTIFYING = {"out", "results", "workers", "executor", "device", "show_examples", "defences"}


def _identity(request: Request) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [plain(each) for each in value]
        return getattr(value, "__name__", type(value).__name__) if callable(value) else str(value)

    # Defaults are left out, so that a field which a later release adds does not change the identity.
    given = {each.name: plain(getattr(request, each.name)) for each in fields(request)}
    defaults = {name: plain(getattr(Request(), name)) for name in given.keys() - _NOT_IDENTIFYING}
    return digest({name: given[name] for name in defaults if given[name] != defaults[name]})[:12]


def _experiments(request: Request, left_out: list[str]) -> list[Experiment]:
    """Each language pair on each test set that has it. What is left out is added to `left_out`."""
    datasets = comma_separated(request.dataset)
    read_pair = partial(catalogue.resolve_pair, datasets[0]) if datasets else parse_pair
    pairs = list(dict.fromkeys(map(read_pair, comma_separated(request.lang) or ["de"])))
    part = Part(title="Results", dataset=datasets)
    if not datasets:
        return [Experiment(_PART, position, pair, None, part) for position, pair in enumerate(pairs)]
    everything = [(pair, name) for pair in pairs for name in datasets]
    existing = [(pair, name) for pair, name in everything if pair.code_pair in catalogue.find(name)[0].pairs()]
    used_pairs, used_sets = {pair for pair, _ in existing}, {name for _, name in existing}
    experiments: list[Experiment] = []
    for pair, name in everything:
        # A pair or a set that would be in no experiment at all is kept, so that it is reported as missing.
        if (pair, name) not in existing and pair in used_pairs and name in used_sets:
            left_out.append(f"The test set {name} has no {pair}, so that combination is left out.")
        else:
            experiments.append(Experiment(_PART, len(experiments), pair, name, part))
    return experiments


def _one_by_one(noises: Sequence[str | Function]) -> Iterator[str | Function]:
    """Splits the values of --noise into one for each noise."""

    def written(spec: Spec) -> str:
        return str(spec if spec.label is None else replace(spec, options={**spec.options, "label": spec.label}))

    for value in noises:
        if isinstance(value, str):
            yield from ("+".join(map(written, group)) for group in parse_groups(value, composable=True))
        else:
            yield value


def _why_unsuitable(noise: str | Function, request: Request, pair: Pair) -> str:
    """Empty if the noise can be used with this test set and language."""
    try:
        if noise == REAL and read_corpus(request, pair).noisy is None:
            return f"The test set {request.dataset or 'for ' + str(pair)} has no real noise."
        choose_noises([noise], pair.source, True)
    except UnavailableError as error:
        return str(error)
    return ""


def _with_suitable_noises(
    requests: Sequence[Request], experiments: Sequence[Experiment], left_out: list[str]
) -> list[Request]:
    """Leaves a noiser out where it does not suit the language. One that suits no language stays, and is refused."""
    if not requests[0].noises:
        return list(requests)
    chosen: list[list[str | Function]] = [[] for _ in requests]
    for noise in _one_by_one(requests[0].noises):
        reasons = [_why_unsuitable(noise, each, of.pair) for each, of in zip(requests, experiments, strict=True)]
        for noises, reason, experiment in zip(chosen, reasons, experiments, strict=True):
            if reason and not all(reasons):
                left_out.append(f"The noise {noise} is left out for {experiment.name}. {reason}")
            else:
                noises.append(noise)
    return [replace(request, noises=noises or ["none"]) for request, noises in zip(requests, chosen, strict=True)]


def plan_combined(request: Request) -> SuitePlan:
    if request.source is not None:
        raise InputError(
            "--src gives one test set in one language, so --lang takes one pair. To see your own files in several "
            "languages together, make a run for each and merge them with: robustbench report DIR DIR"
        )
    left_out: list[str] = []
    experiments, identity = _experiments(request, left_out), _identity(request)
    langs = list(dict.fromkeys(str(each.pair) for each in experiments))
    name = "-".join(re.findall(r"\w+", f"{request.dataset or ''} {request.lang or ''}"))[:60]
    path = request.out or request.results / f"{name}-{identity[:8]}"
    requests = [
        replace(request, lang=str(each.pair), dataset=each.dataset, out=None, results=SuiteDirectory(path).runs)
        for each in experiments
    ]
    requests = _with_suitable_noises(requests, experiments, left_out)
    for message in left_out:
        log.info("%s", message)
    record = SuiteRecord(
        id=identity,
        name=name,
        title=f"Robustness to noise: {', '.join(langs)}",
        paper="",
        notes=left_out,
        parts={_PART: [each.name for each in experiments]},
    )
    directory = claim_directory(path, record)
    plans = [
        ExperimentPlan(experiment, each, find_missing(experiment, each))
        for experiment, each in zip(experiments, requests, strict=True)
    ]
    return SuitePlan(record, directory, plans)


def run_combined(request: Request, report: ReportRun, progress: Progress = no_progress) -> SuiteDirectory:
    """Makes the run of each pair and test set. `report` is called with the directory of each."""
    plan = plan_combined(request)
    run_suite(plan, False, progress, report)
    return plan.directory
