"""Carries out a plan. It resumes what is stored, and keeps the finished work when something fails."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from robustbench.formats import files
from robustbench.formats.remedies import learned_profile_path
from robustbench.formats.run_directory import TABLES, Notice, Run, RunDirectory
from robustbench.metrics.scorers import FUNCTION_METRIC
from robustbench.progress import Progress, no_progress
from robustbench.sweep.garbage import fewer_collections
from robustbench.sweep.plan import Plan
from robustbench.sweep.remedy.ranking import rank_defences
from robustbench.sweep.resolve.identity import check_free
from robustbench.sweep.results.directory import write_run
from robustbench.sweep.results.scoring import scoring_caches
from robustbench.sweep.workers.outputs import Outputs, hand_over_lines, translate_all

log = logging.getLogger(__name__)

T = TypeVar("T")


def _has_unanswered_lines(run: Run) -> bool:
    """Lines that were refused or got no answer are not cached, so running again asks for them."""
    return any(usage.get("failed") or usage.get("refused") for usage in run.usage.values())


def _is_up_to_date(plan: Plan, stored: Run) -> bool:
    """Whether doing the work again could change nothing."""
    planned = plan.run
    # Nothing tells whether a system without a fingerprint, or the user's own metric function, has changed.
    if any(system.fingerprint is None for system in planned.configuration.systems):
        return False
    if any(metric.kind == FUNCTION_METRIC for metric in planned.configuration.metrics):
        return False
    if stored.show_examples != planned.show_examples:
        return False
    if stored.failed or stored.signature != planned.signature or _has_unanswered_lines(stored):
        return False
    # A run of the first release has no checks. It is left as it is, because its cache may be gone.
    if stored.configuration.checks and (
        stored.configuration.checks != planned.configuration.checks or stored.sources_sha256 != planned.sources_sha256
    ):
        return False
    return stored.files_sha256 == plan.directory.digest()


def _reuse(plan: Plan, stored: Run) -> None:
    log.info("The run in %s is already finished.", plan.directory.path)
    if not stored.configuration.checks:
        log.info("It is from a release without checks. To get failure rates too, run it again with a new --out.")
    for warning in stored.warnings:
        if warning not in plan.run.warnings:
            log.warning("%s", warning)


def _differs_from_stored(plan: Plan, label: str, outputs: Outputs) -> bool:
    hashes = [hashlib.sha256() for _ in plan.sources.conditions]
    for block, translations in zip(plan.sources.blocks(), outputs.blocks(), strict=True):
        lines = [f"{translation.text}\n" for translation in translations]
        for content, places in zip(hashes, block.places.tolist(), strict=True):
            content.update("".join([lines[place] for place in places]).encode())
    paths = (plan.directory.output(label, condition) for condition in plan.sources.conditions)
    return any(
        path.exists() and hashlib.sha256(path.read_bytes()).digest() != content.digest()
        for path, content in zip(paths, hashes, strict=True)
    )


def _keep_a_copy_if_changed(plan: Plan, outputs: Mapping[str, Outputs]) -> None:
    """A command or a server can change while its spec stays the same. The earlier run is then copied aside."""
    if changed := [label for label, each in outputs.items() if _differs_from_stored(plan, label, each)]:
        copy = plan.resume.keep_earlier()
        log.warning("The outputs of %s have changed. The earlier run is kept in %s.", ", ".join(changed), copy)


def _without(plan: Plan, failures: Mapping[str, Exception]) -> Plan:
    """The plan without the systems that failed. It keeps its signature, so that running it again adds them."""
    configuration = plan.run.configuration
    systems = [
        system.model_copy(update={"baseline": None}) if system.baseline in failures else system
        for system in configuration.systems
        if system.label not in failures
    ]
    # An error's text is not stored, because it may repeat a segment or a key.
    causes = {label: type(error).__name__ for label, error in failures.items()}
    missing = [Notice(text=f"{label} failed, and is missing from these results.", system=label) for label in causes]
    changes = {"configuration": configuration.model_copy(update={"systems": systems}), "failed": causes}
    run = plan.run.model_copy(update=changes).with_notices(missing + plan.run.notices)
    return replace(plan, run=run, systems={system.label: plan.systems[system.label] for system in systems})


def _check_caches(plan: Plan) -> None:
    """No work starts that could not be kept. A cache that has all the translations may be read-only."""
    for evaluator in plan.evaluators.values():
        if evaluator.cache and any(evaluator.pending(block.lines) for block in plan.sources.blocks()):
            shared = [] if evaluator.system.fingerprint is None else [evaluator.cache]
            for cache in shared + scoring_caches(plan):
                cache.check_writable()


def _result_files(plan: Plan) -> Iterator[Path]:
    """If the user has changed one of these, the run is refused at once, and not halfway through replacing them."""
    directory = plan.directory
    yield from (directory.manifest, directory.failures, *map(directory.table, TABLES))
    yield from (directory.reference(number + 1) for number in range(len(plan.corpus.references)))
    for condition in plan.sources.conditions:
        yield directory.source(condition)
        for label in plan.systems:
            yield from (directory.output(label, condition), directory.segments(label, condition))


def _sweep(plan: Plan, finished: Run | None, ledger: files.Ledger, progress: Progress) -> dict[str, Exception]:
    """Returns the error of each system that failed. `finished` is the complete run that the directory holds, if any."""
    ledger.check(*_result_files(plan))
    if finished is None:  # a finished run that is repeated stays readable until everything is translated
        files.write_json(plan.directory.manifest, plan.run.model_dump())
    _check_caches(plan)
    outputs, failures = translate_all(plan, progress)
    for label, error in list(failures.items())[1:]:  # the first is raised
        log.warning("%s failed: %s", label, error)
    if not outputs or (finished and failures.keys() - finished.failed.keys()):
        raise next(iter(failures.values()))
    if finished:
        _keep_a_copy_if_changed(plan, outputs)
    if not plan.run.show_examples:  # an earlier run without that flag has left these
        edits = map(plan.directory.edits, plan.sources.conditions)
        for path in filter(Path.exists, [plan.directory.views, learned_profile_path(plan.directory), *edits]):
            ledger.remove(path)
    write_run(_without(plan, failures), outputs, progress)
    return failures


@fewer_collections()
def execute(plan: Plan, report: Callable[[RunDirectory], T], progress: Progress = no_progress) -> T:
    """Runs the plan, and returns what `report` makes of its directory. Running a plan again resumes it.

    `run.json` says `complete` only when all its files are there. If a system fails, the others are scored and reported
    before its error is raised.
    """
    directory = plan.directory
    hand_over_lines(plan)
    with directory.owning() as ledger:
        check_free(directory, plan.run)  # another run may have come since the plan was made
        stored = directory.read_run() if directory.manifest.exists() else None
        finished = stored if stored and stored.complete else None
        failures: dict[str, Exception] = {}
        if finished and _is_up_to_date(plan, finished):
            _reuse(plan, finished)
        else:
            failures = _sweep(plan, finished, ledger, progress)
        if plan.defences:
            try:
                rank_defences(plan, plan.defences, progress)
            except Exception as error:  # a function may raise anything, and the run is still reported
                log.warning("The defences could not be ranked. The report is written without a new ranking.")
                failures["--defences"] = error
        reported = report(directory)
        # This comes last, so that a kill or a full disk during the report loses no translation.
        if not failures and not any(usage.get("failed") for usage in directory.read_run().usage.values()):
            plan.resume.clear()
    if failures:
        raise next(iter(failures.values()))
    return reported
