"""Times whole commands: start-up, and sweeps beside the same sweeps in the first release."""

import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.comparison import test_set

CHECKOUT = Path(__file__).parents[1]
FIRST_RELEASE = "437f166"


@dataclass(frozen=True)
class Cost:
    seconds: float
    processor_seconds: float
    megabytes: float  # the peak of the largest process


def run_command(arguments: Sequence[object], variables: Mapping[str, object] | None = None) -> Cost:
    command = [sys.executable, "-P", "-m", "robustbench", *map(str, arguments)]
    environment = os.environ | {
        name: str(value) for name, value in {"PYTHONPATH": CHECKOUT, **(variables or {})}.items()
    }
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=log, env=environment) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{log.read()[-2000:].decode(errors='replace')}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def _start_up() -> Iterator[str]:
    yield "| Command | Seconds | Peak MB |\n|---|---|---|"
    for arguments in (["--help"], ["noise", "swap", "--p", "0.5"]):
        costs = [run_command(arguments) for _ in range(9)]
        seconds = statistics.median(cost.seconds for cost in costs)
        yield f"| `{' '.join(arguments)}` | {seconds:.2f} | {max(cost.megabytes for cost in costs):,.0f} |"


def unpack_first_release(folder: Path) -> bool:
    """False if this checkout lacks git's history."""
    command = ["git", "-C", str(CHECKOUT), "archive", FIRST_RELEASE, "robustbench"]
    archive = subprocess.run(command, capture_output=True, check=False)
    if archive.returncode:
        return False
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")
    return True


def side_variables(code: Path, release: Path, cache: Path) -> dict[str, object]:
    """The environment for running this code with the first release's models."""
    return {"PYTHONPATH": code, "ROBUSTBENCH_CACHE": cache, "ROBUSTBENCH_MODELS": release / "robustbench" / "shipped"}


def _beside_first_release(scratch: Path, release: Path, segments: int, sample: int) -> Iterator[str]:
    """Both sides use the first release's models, and start with an empty cache."""
    work = {
        f"`cmd:cat` on {segments:,} segments": ("cat", ["--system", "cmd:cat", "--limit", segments]),
        f"The default sweep on {sample:,} segments": ("default", ["--sample", sample]),
        "The same, run again": ("default", ["--sample", sample]),
    }
    yield "| Sweep, beside the first release | Times as fast | Seconds | Processor seconds | Peak MB |"
    yield "|---|---|---|---|---|"
    for title, (name, arguments) in work.items():
        ours, theirs = (
            run_command(
                ["run", *arguments, "--out", scratch / side / name],
                side_variables(code, release, scratch / side / "cache"),
            )
            for side, code in (("ours", CHECKOUT), ("theirs", release))
        )
        yield (
            f"| {title} | **{theirs.seconds / ours.seconds:.1f}** | {ours.seconds:.1f} : {theirs.seconds:.1f} "
            f"| {ours.processor_seconds:.1f} : {theirs.processor_seconds:.1f} "
            f"| {ours.megabytes:,.0f} : {theirs.megabytes:,.0f} |"
        )


def measure(segments: int | None) -> Iterator[str]:
    """The command runs on `segments` segments, or on all, and the models on a tenth of them."""
    yield from _start_up()
    whole = len(test_set("de").sources)
    segments = min(segments or whole, whole)
    with tempfile.TemporaryDirectory() as scratch:
        release = Path(scratch, "release")
        if unpack_first_release(release):
            yield ""
            yield from _beside_first_release(Path(scratch), release, segments, max(1, segments // 10))
        else:
            print(f"The sweeps are left out: this checkout lacks the commit {FIRST_RELEASE}.", file=sys.stderr)
