"""Carries out a plan: resumes what there is, has the systems translate, and keeps what a failure leaves."""

import itertools
import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from robustbench.config.progress import Progress, no_progress
from robustbench.errors import WaitingError
from robustbench.formats import files
from robustbench.formats.run_directory import Condition, Run, RunDirectory
from robustbench.sweep.examples import Translations
from robustbench.sweep.plan import Plan, check_free
from robustbench.sweep.results import write_run
from robustbench.sweep.shards import translate_on_workers
from robustbench.sweep.translating import translate_lines

log = logging.getLogger(__name__)

T = TypeVar("T")


def _prepare(plan: Plan, lines: list[str]) -> None:
    """All that the user must supply is asked for at once."""
    wanted = []
    for engine in plan.systems.values():
        try:
            engine.prepare(lines)
        except WaitingError as error:
            wanted.append(str(error))
    if wanted:
        raise WaitingError("\n".join(dict.fromkeys(wanted)))


def _keep_if_changed(plan: Plan, translations: Translations) -> None:
    """A command or a service can change behind its spec. The run that measured it before is then copied aside."""

    def changed(system: str, condition: Condition) -> bool:
        stored = plan.directory.output(system, condition)
        fresh = "".join(f"{translations[system][each.text].text}\n" for each in plan.sources[condition])
        return stored.exists() and stored.read_bytes() != fresh.encode()

    if systems := [system for system in translations if any(changed(system, each) for each in plan.sources)]:
        path = plan.directory.path.resolve()
        names = (path.with_name(f"{path.name}.{number}") for number in itertools.count(1))
        aside = next(name for name in names if not name.exists())
        with files.atomic_folder(aside) as folder:
            shutil.copytree(path, folder, ignore=shutil.ignore_patterns(plan.scratch.name), dirs_exist_ok=True)
        log.warning("The outputs of %s have changed. The earlier run is kept in %s.", ", ".join(systems), aside)


def _translate(plan: Plan, lines: Sequence[str], progress: Progress) -> tuple[Translations, dict[str, Exception]]:
    """One system's failure does not stop the others."""
    translations, failures = {}, dict[str, Exception]()
    if plan.executor:
        failures |= translate_on_workers(plan, plan.executor, lines, progress)
    for label, system in plan.systems.items():
        try:
            if label not in failures:
                translations[label] = translate_lines(label, system, lines, plan.cache(label), progress)
        except Exception as error:  # a callable or a plug-in may raise anything
            failures[label] = error
            if len(plan.systems) > 1:
                log.warning("%s failed. The other systems go on.", label)
    return translations, failures


def _without(plan: Plan, failures: Mapping[str, Exception]) -> Plan:
    """The signature stays that of the whole plan, so that running it again adds what is missing."""
    configuration = plan.run.configuration
    systems = [
        each.model_copy(update={"baseline": None}) if each.baseline in failures else each
        for each in configuration.systems
        if each.label not in failures
    ]
    causes = {label: (str(error) or repr(error)).splitlines()[0] for label, error in failures.items()}
    missing = [f"{label} failed, and is missing from these results: {cause}" for label, cause in causes.items()]
    changes = {"configuration": configuration.model_copy(update={"systems": systems}), "failed": causes}
    run = plan.run.model_copy(update=changes | {"warnings": missing + plan.run.warnings})
    return replace(plan, run=run, systems={each.label: plan.systems[each.label] for each in systems})


def _stands(plan: Plan, earlier: Run) -> bool:
    """Whether doing the work again could change nothing."""
    known = all(system.fingerprint is not None for system in plan.systems.values())
    same = (earlier.configuration, earlier.signature) == (plan.run.configuration, plan.run.signature)
    return known and same and earlier.files_sha256 == plan.directory.digest()


def _sweep(plan: Plan, lines: Sequence[str], earlier: Run | None, progress: Progress) -> dict[str, Exception]:
    if earlier is None:  # a finished run that is repeated stays readable until all is translated
        files.write_json(plan.directory.manifest, plan.run.model_dump())
    if plan.scratch.exists():
        log.warning("Resuming an unfinished run. If a system has changed since, delete %s first.", plan.scratch)
    translations, failures = _translate(plan, lines, progress)
    if not translations or (earlier and failures.keys() - earlier.failed.keys()):
        raise next(iter(failures.values()))
    if earlier:
        _keep_if_changed(plan, translations)
    write_run(_without(plan, failures), translations, progress)
    if not failures:
        shutil.rmtree(plan.scratch, ignore_errors=True)
    return failures


def execute(plan: Plan, report: Callable[[RunDirectory], T], progress: Progress = no_progress) -> T:
    """Running a plan again resumes it. `run.json` says `complete` only when all its files are there.

    If a system fails, the others are scored and reported before its error is raised.
    """
    directory, lines, failures = plan.directory, plan.distinct_lines(), {}
    _prepare(plan, lines)
    with files.lock_folder(directory.path, "Wait for it, or choose another --out."):
        check_free(directory, plan.run)  # another run may have come since the plan was made
        earlier = directory.read_run() if directory.manifest.exists() else None
        if earlier and _stands(plan, earlier):
            log.info("The run in %s is finished already.", directory.path)
            for warning in earlier.warnings[len(plan.run.warnings) :]:
                log.warning("%s", warning)
        else:
            failures = _sweep(plan, lines, earlier if earlier and earlier.complete else None, progress)
        reported = report(directory)
    for error in failures.values():
        raise error
    return reported
