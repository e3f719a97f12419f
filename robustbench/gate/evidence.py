"""Decides whether runs can serve as evidence, and stores one as a baseline.

The gate never passes a release on evidence that it cannot use. A baseline is a run directory without its text, so that
it can be kept in a repository: it has only `run.json`, the tables of numbers, and `baseline.json` for the sources.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from robustbench.errors import InputError
from robustbench.store import files
from robustbench.store.comparability import differences
from robustbench.store.run_directory import RunDirectory
from robustbench.store.run_manifest import SHIFTED, UNANSWERED, Condition, Configuration, Record, Run
from robustbench.store.run_tables import TABLES
from robustbench.store.wording import listed

# For each kind of warning, the fault and what to do about it.
_FAULTS = {
    UNANSWERED: "gave no answer for some lines. Repeat the run's command, which asks for them again. If a "
    "line always fails, take it out of the test set",
    SHIFTED: "has outputs that look shifted against their sources. It must return one line for each line, in order",
}
_MOST_MISSING = 0.05  # a model may return nothing for a few heavily noised lines

FORMAT_VERSION, MARK = 1, "baseline.json"
HARDWARE = ("precision", "device")  # the keys of a fingerprint that a baseline keeps


def read_whole(directory: RunDirectory) -> Run:
    run = directory.read_finished()
    if run.failed:
        raise InputError(f"The run in {directory.path} lacks {', '.join(run.failed)}, which failed. Run it again.")
    return run


def _faults(directory: RunDirectory, run: Run, system: str) -> Iterator[str]:
    for notice in run.notices:
        # The first release did not store which system a warning is about.
        about_it = notice.system == system or (notice.system is None and f" {system} " in f" {notice.text}")
        if about_it and notice.kind in _FAULTS:
            yield _FAULTS[notice.kind]
    if system in run.unranked:
        yield run.unranked[system]
    rows = directory.read_table("diagnosis")
    if (missing := rows[rows.system == system][["empty", "refused"]].max(axis=1).mean()) >= _MOST_MISSING:
        yield f"gave an empty output or a refusal for {missing:.0%} of the lines"


def unusable(directory: RunDirectory, run: Run, systems: Sequence[str]) -> list[str]:
    """A sentence for each of the systems whose scores do not measure how it translates."""
    first_faults = {system: next(_faults(directory, run, system), None) for system in systems}
    return [f"In {directory.path}, {system} {fault}." for system, fault in first_faults.items() if fault]


def check_baseline(directory: RunDirectory, run: Run, systems: Sequence[str]) -> None:
    """A baseline with wrongly low scores would let any release pass."""
    if faults := unusable(directory, run, systems):
        raise InputError(" ".join(["This run cannot serve as a baseline, because its scores are unreliable.", *faults]))


def check_same_input(directories: Sequence[RunDirectory], old: Run, new: Run) -> None:
    if found := differences(old.configuration, new.configuration):
        raise InputError(f"The runs cannot be compared. They differ in {'; in '.join(found)}.")
    if old.sources_sha256 and old.sources_sha256 == new.sources_sha256:
        return
    # That checksum also changes with the order of the noisers, so those of the single conditions decide.
    before, after = map(_source_checksums, directories, (old, new))
    differ = before != after if before and after else bool(old.sources_sha256 and new.sources_sha256)
    if differ:
        raise InputError(
            "The runs cannot be compared. Their settings are equal, but their noisy sources differ. A noiser, or a "
            "file that it reads, has changed between them. Run both systems again."
        )


def hardware_notes(old: Run, new: Run, pair: tuple[str, str]) -> list[str]:
    before, after = (
        next(system.fingerprint or {} for system in run.configuration.systems if system.label == label)
        for run, label in zip((old, new), pair, strict=True)
    )
    changes = [
        f"the {key} ({before[key]} against {after[key]})"
        for key in HARDWARE
        if key in before and key in after and before[key] != after[key]
    ]
    return [f"The old and the new {pair[1]} differ in {listed(changes)}, which can change scores."] if changes else []


class _Sources(Record):
    format_version: int = FORMAT_VERSION
    sha256: dict[str, str]  # of each condition's source text, by the name of its files


def _conditions(configuration: Configuration) -> list[Condition]:
    return [condition for level in configuration.grid for condition in configuration.conditions(*level)]


def _source_checksums(directory: RunDirectory, run: Run) -> dict[str, str]:
    """A checksum of what the systems were given in each condition. A run that lost its text has none."""
    paths = {condition.stem: directory.source(condition) for condition in _conditions(run.configuration)}
    if all(path.exists() for path in paths.values()):
        return {stem: files.checksum(path) for stem, path in paths.items()}
    stored = directory.path / MARK
    return _Sources.read(stored, "baseline", FORMAT_VERSION).sha256 if stored.exists() else {}


def _without_text(run: Run) -> Run:
    """A warning can quote a segment, and so can a system's prompt. Neither is kept."""
    configuration = run.configuration
    systems = [
        system.model_copy(
            update={
                "fingerprint": {key: value for key, value in (system.fingerprint or {}).items() if key in HARDWARE},
                "spec": None,
                "description": system.label,
                "settings": {},
                "model": None,
            }
        )
        for system in configuration.systems
    ]
    dataset = configuration.dataset.model_copy(update={"description": configuration.dataset.name})
    return Run(
        complete=True,
        configuration=configuration.model_copy(update={"systems": systems, "dataset": dataset}),
        signature=run.signature,
        warnings=[],
        sources_sha256=run.sources_sha256,
        show_examples=False,
    )


def _statistics(directory: RunDirectory, configuration: Configuration) -> list[Path]:
    paths = [directory.table(name) for name in TABLES if directory.table(name).exists()]
    return paths + [
        directory.segments(system.label, condition)
        for system in configuration.systems
        for condition in _conditions(configuration)
    ]


def save_baseline(directory: RunDirectory, folder: Path) -> None:
    """Replaces the baseline that the folder holds, if any."""
    run = read_whole(directory)
    check_baseline(directory, run, [system.label for system in run.configuration.systems])
    files.check_folder(folder / MARK, "a baseline")
    if folder.resolve() == directory.path.resolve():
        raise InputError(f"{folder} is a baseline already.")
    baseline, sources = RunDirectory(folder), _Sources(sha256=_source_checksums(directory, run))
    copies = {folder / path.relative_to(directory.path): path for path in _statistics(directory, run.configuration)}
    with files.owning(folder / MARK, unlisted=[folder / MARK, baseline.manifest, *copies]) as ledger:
        ledger.check(folder / MARK, baseline.manifest, *copies)
        for path in (baseline.manifest, folder):  # run.json goes first and comes last, so a kill leaves no mixture
            ledger.remove(path)
        files.write_json(folder / MARK, sources.model_dump())
        for copy, original in copies.items():
            files.write_bytes(copy, original.read_bytes())
        files.write_json(baseline.manifest, _without_text(run).model_dump())
