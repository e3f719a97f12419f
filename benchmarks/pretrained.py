"""Times a `swap` sweep of t5-small on 100 segments. Unlike the script, ours also adds the noise, scores and reports."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.comparison import Outcome, Row, Work, same_lines, test_set
from robustbench.text.lines import read_lines

MODEL, SEGMENTS = "google-t5/t5-small", 100


def _sweep(system: str, out: Path, *flags: str) -> None:
    command = [sys.executable, "-m", "robustbench", "run", "--system", f"{system},label=t5", "--noise", "swap"]
    command += ["--lang", "en-de", "--dataset", test_set("en-de").name, "--limit", str(SEGMENTS), "--device", "cpu"]
    subprocess.run([*command, "--out", str(out), *flags], check=True, capture_output=True)


def _outputs(folder: Path) -> Outcome:
    """The outputs of all conditions, with the clean one first."""
    return Outcome([line for path in sorted(folder.glob("*.txt")) for line in read_lines(path)])


def prepare(folder: Path) -> None:
    """Fetches and converts the model, and writes the noisy files for the script."""
    os.environ["ROBUSTBENCH_CACHE"] = str(folder / "cache")
    _sweep(f"hf:{MODEL},engine=ct2", folder / "run", "--dry-run")
    _sweep("cmd:cat", folder / "run")


def ours(options: str, prepared: Path) -> Work:
    # This cache has the converted model, but none of its translations.
    shutil.copytree(prepared / "cache", os.environ["ROBUSTBENCH_CACHE"])

    def work() -> Outcome:
        _sweep(f"hf:{MODEL}{options}", Path("run"))
        return _outputs(Path("run/outputs/t5"))

    return work


def script(prepared: Path) -> Work:
    def work() -> Outcome:
        sources = map(str, (prepared / "run/sources").glob("*.txt"))
        command = [sys.executable, str(Path(__file__).with_name("t5_script.py")), MODEL, *sources]
        subprocess.run(command, check=True, capture_output=True)
        return _outputs(Path())

    return work


ROWS = [
    Row("A `swap` sweep of t5-small", "a script, batches of 32", partial(ours, ",beam=1"), script, same_lines),
    Row("The same with `engine=ct2`", "the same script", partial(ours, ",engine=ct2,beam=1"), script, same_lines),
]
