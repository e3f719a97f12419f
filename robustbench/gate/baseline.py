"""A baseline: the statistics of a run without its text, so that it can be kept in a repository. See docs/compare.md.

It is a run directory that has only `run.json`, the tables of numbers, and `baseline.json` in place of the sources.
"""

from pathlib import Path

from robustbench.errors import InputError
from robustbench.formats import files
from robustbench.formats.run_directory import TABLES, Condition, Configuration, Record, Run, RunDirectory

FORMAT_VERSION, MARK = 1, "baseline.json"
HARDWARE = ("precision", "device")  # the keys of a fingerprint that a baseline keeps


class _Sources(Record):
    format_version: int = FORMAT_VERSION
    sha256: dict[str, str]  # of each condition's source text, by the name of its files


def _conditions(configuration: Configuration) -> list[Condition]:
    return [condition for level in configuration.grid for condition in configuration.conditions(*level)]


def source_checksums(directory: RunDirectory, run: Run) -> dict[str, str]:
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


def write_baseline(directory: RunDirectory, run: Run, folder: Path) -> None:
    """Replaces the baseline that the folder holds, if any."""
    files.check_folder(folder / MARK, "a baseline")
    if folder.resolve() == directory.path.resolve():
        raise InputError(f"{folder} is a baseline already.")
    baseline, sources = RunDirectory(folder), _Sources(sha256=source_checksums(directory, run))
    copies = {folder / path.relative_to(directory.path): path for path in _statistics(directory, run.configuration)}
    with files.owning(folder / MARK, unlisted=[folder / MARK, baseline.manifest, *copies]) as ledger:
        ledger.check(folder / MARK, baseline.manifest, *copies)
        for path in (baseline.manifest, folder):  # run.json goes first and comes last, so a kill leaves no mixture
            ledger.remove(path)
        files.write_json(folder / MARK, sources.model_dump())
        for copy, original in copies.items():
            files.write_bytes(copy, original.read_bytes())
        files.write_json(baseline.manifest, _without_text(run).model_dump())
