"""Decides whether runs can serve as evidence. The gate never passes a release on evidence that it cannot use."""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist

from robustbench.errors import InputError
from robustbench.formats.comparability import differences
from robustbench.formats.run_directory import SHIFTED, UNANSWERED, Run, RunDirectory
from robustbench.formats.wording import listed
from robustbench.gate.baseline import HARDWARE, source_checksums
from robustbench.gate.results import FailureRateTest, PairedTest

# For each kind of warning, the fault and what to do about it.
_FAULTS = {
    UNANSWERED: "gave no answer for some lines. Repeat the run's command, which asks for them again. If a "
    "line always fails, take it out of the test set",
    SHIFTED: "has outputs that look shifted against their sources. It must return one line for each line, in order",
}
_MOST_MISSING = 0.05  # a model may return nothing for a few heavily noised lines
_POWER = 0.8  # the chance that a test set of the suggested size shows the difference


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
    before, after = map(source_checksums, directories, (old, new))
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


def segments_needed(test: PairedTest, segments: int, alpha: float) -> int:
    """About how many segments like these would make the difference significant. `alpha` is that of the one test."""
    deviate = NormalDist().inv_cdf
    error = (test.high - test.low) / (2 * deviate(0.975))
    by_spread = ((deviate(1 - alpha / 2) + deviate(_POWER)) * error / test.worse_by) ** 2
    # However large a difference is, n segments that all agree give no p-value below 2 * 0.5 ** n.
    differing = test.worse_segments + test.better_segments if isinstance(test, FailureRateTest) else segments
    by_count = math.log2(2 / alpha) / max(1, differing)
    needed = segments * max(1.5, by_count, by_spread)
    step = 10 ** max(1, int(math.log10(needed)) - 1)
    return math.ceil(needed / step) * step
