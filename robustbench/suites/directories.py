"""Chooses the directory for a suite's results, and says why an earlier one cannot be resumed."""

import logging
from contextlib import suppress
from pathlib import Path

from robustbench.errors import InputError
from robustbench.formats import files
from robustbench.formats.run_directory import slug
from robustbench.formats.suite_index import SuiteDirectory, SuiteRecord
from robustbench.suites.definition import built_in_suites

log = logging.getLogger(__name__)


def _is_from_an_earlier_file(stored: SuiteRecord, record: SuiteRecord) -> bool:
    if stored.name != record.name:
        return False
    if stored.file_hash:
        return stored.file_hash != record.file_hash
    return record.name in built_in_suites()  # each of them has changed since the first release


def _why_not_resumed(directory: SuiteDirectory, record: SuiteRecord) -> str:
    if _is_from_an_earlier_file(directory.read_suite(), record):
        cause = f"was made from an earlier version of the suite {record.name}"
    else:
        cause = "holds another suite, or this one with other settings"
    return (
        f"{directory.path} {cause}, so it cannot be resumed. `robustbench report` still opens it, and "
        "models and cached translations whose settings have not changed are used again."
    )


def claim_directory(path: Path, record: SuiteRecord) -> SuiteDirectory:
    """The directory for a suite. It must be new, be empty, or hold earlier work of this very suite."""
    directory = SuiteDirectory(path)
    files.check_folder(directory.manifest, "a suite")
    if directory.manifest.exists() and directory.read_suite().id != record.id:
        raise InputError(f"{_why_not_resumed(directory, record)} Choose another --out.")
    return directory


def default_directory(results: Path, record: SuiteRecord, scale_name: str) -> Path:
    """Its name ends in a hash, so a changed suite starts afresh. The user is told of the work that is left behind."""
    stem = "-".join(slug(name) for name in (record.name, scale_name) if name)
    path = results / f"{stem}-{record.id[:8]}"
    if not path.exists():
        for manifest in sorted(results.glob(f"{stem}-{'?' * 8}/suite.json")):
            earlier = SuiteDirectory(manifest.parent)
            with suppress(InputError):  # a damaged directory must not stop a run that does not need it
                if _is_from_an_earlier_file(earlier.read_suite(), record):
                    log.info("%s", _why_not_resumed(earlier, record))
    return path
