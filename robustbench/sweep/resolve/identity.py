"""What makes two runs the same run, and which directory a run belongs in."""

import glob
import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from robustbench.config.registry import is_dry_run
from robustbench.errors import InputError
from robustbench.formats import files
from robustbench.formats.files import digest
from robustbench.formats.run_directory import Configuration, Run, RunDirectory, Signature, SystemRecord
from robustbench.stats import bootstrap
from robustbench.stats.curves import count_tests
from robustbench.stats.significance import resamples_for
from robustbench.sweep.request import Request
from robustbench.text.languages import Pair
from robustbench.version import __version__

# These keys hold paths and prose, or follow from the others, so they can change while the scores stay the same.
_DESCRIPTIVE: dict[str, Any] = {
    "dataset": {"description", "terms"},
    "systems": {"__all__": {"description", "model", "language_codes", "trained_on"}},
    "noises": {"__all__": {"explanation"}},
    "metrics": {"__all__": {"explanation"}},
    "checks": True,
    "real_kinds": True,
}
_PARTS = {"systems": "system", "noises": "noise", "metrics": "metric"}


def _deciding(configuration: Configuration) -> dict[str, Any]:
    return configuration.model_dump(exclude=_DESCRIPTIVE)


def sign(configuration: Configuration, named_checks: bool) -> Signature:
    """The default checks do not count, so that a run which was stored without them is still the same run."""
    deciding = _deciding(configuration)
    if named_checks:
        deciding["checks"] = {check.label: check.signature for check in configuration.checks}
    libraries = {name: metadata.version(name) for name in ("sacrebleu", "numpy", "regex", "pyicu-wheels")}
    return Signature(
        id=digest(deciding)[:12],
        versions={"robustbench": __version__, "python": platform.python_version(), **libraries},
        resamples=bootstrap.RESAMPLES,
        test_resamples=resamples_for(count_tests(configuration, len(configuration.systems))),
        resample_seed=bootstrap.SEED,
    )


def is_known(configuration: Configuration) -> bool:
    """A dry run does not import the user's noisers and metrics, so it cannot tell the id of a run that has one."""
    kinds = [part["name"] for noise in configuration.noises for part in noise.parts]
    return not is_dry_run() or "py" not in [*kinds, *(metric.kind for metric in configuration.metrics)]


def _folder_prefix(dataset: str, pair: Pair) -> str:
    return f"{re.sub('[:/]', '-', dataset)}-{pair.codes}-"


def directory_for(request: Request, run: Run, pair: Pair) -> RunDirectory:
    name = _folder_prefix(run.configuration.dataset.name, pair) + run.signature.id[:8]
    return RunDirectory(request.out or request.results / name)


def outline(text_sha256: str, labels: Sequence[Sequence[str]], levels: Sequence[float], seeds: Sequence[int]) -> str:
    """What is known of a run before its systems are loaded. `labels` are those of its systems, noises and metrics."""
    return digest([text_sha256, [sorted(each) for each in labels], levels, seeds])


def _outline_of(run: Run) -> str:
    stored = run.configuration
    systems, noises, metrics = (
        [each.label for each in part] for part in (stored.systems, stored.noises, stored.metrics)
    )
    return outline(stored.dataset.sha256, [[*systems, *run.failed], noises, metrics], stored.levels, stored.seeds)


def _readable_runs(paths: Sequence[Path]) -> Iterator[Run]:
    for path in paths:
        with suppress(InputError):
            yield RunDirectory(path).read_run()


def _asked_for_auto(run: Run) -> bool:
    if run.precision is None:  # the first release did not store it, and its `auto` never chose bfloat16
        return all((each.fingerprint or {}).get("precision") != "bfloat16" for each in run.configuration.systems)
    return run.precision == "auto"


def resumed_systems(request: Request, dataset: str, pair: Pair, planned_outline: str) -> list[SystemRecord]:
    """The systems of the stored run that a request with `--precision auto` repeats, if there is one."""
    if request.precision != "auto":
        return []
    if request.out:
        runs = list(_readable_runs([request.out]))
    else:
        paths = sorted(request.results.glob(f"{glob.escape(_folder_prefix(dataset, pair))}*"))
        runs = [run for run in _readable_runs(paths) if _asked_for_auto(run) and _outline_of(run) == planned_outline]
    return [system for run in runs for system in run.configuration.systems]


def _changed_keys(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [key for key in old | new if digest(old.get(key)) != digest(new.get(key))]


def _part_difference(kind: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    name = f"the {kind} {new['label']}"
    details = [(old.get("fingerprint") or {}, new.get("fingerprint") or {})]
    for before, after in zip(old.get("parts", []), new.get("parts", []), strict=False):
        if before["version"] != after["version"]:
            return (
                f"the noiser {after['name']} has changed since then (version {before['version']}, now "
                f"{after['version']}), so its noise would differ"
            )
        details.append((before, after))
    keys = [key for pair in details for key in _changed_keys(*pair)] or _changed_keys(old, new)
    return f"{name} differs in: {', '.join(keys)}"


def _difference(stored: Configuration, planned: Configuration) -> str:
    """The first way in which two runs differ, in words."""
    old, new = _deciding(stored), _deciding(planned)
    changed = _changed_keys(old, new)
    names = {"lang": "language pair", "dataset": "test set", "levels": "list of levels", "seeds": "list of seeds"}
    for key, name in names.items():
        if key in changed:
            return f"it has another {name}"
    for key, kind in _PARTS.items():
        if [each["label"] for each in old[key]] != [each["label"] for each in new[key]]:
            return f"its {kind}s are {', '.join(each['label'] for each in old[key]) or 'none'}"
        for before, after in zip(old[key], new[key], strict=True):
            if _changed_keys(before, after):
                return _part_difference(kind, before, after)
    return "it has other checks"


def check_free(directory: RunDirectory, run: Run) -> None:
    """Raises an error unless the directory is new, empty or holds this same run."""
    path = directory.path
    if directory.manifest.exists():
        stored = directory.read_run()
        never_began = not stored.complete and files.contents(path) == [directory.manifest]
        if stored.signature.id != run.signature.id and not never_began:
            raise InputError(
                f"{path} holds a different run: {_difference(stored.configuration, run.configuration)}. "
                "It is not overwritten. Choose another --out, or delete it."
            )
    files.check_folder(directory.manifest, "a run")
