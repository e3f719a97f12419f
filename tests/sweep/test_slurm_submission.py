"""What is sent to Slurm, seen by stand-ins for its commands."""

import os
import signal
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest

from robustbench.sweep.executors import choose_executor, run_tasks
from robustbench.sweep.request import Request

pytest.importorskip("submitit")

COMMANDS = {
    "sbatch": 'env > environment; cp "$1" script; echo "Submitted batch job 7"',
    "squeue": "cat queue",
    "scancel": 'echo "$1" > cancelled',
    "srun": "",
}


@dataclass
class NeverDone:
    name: str = "a task"

    def done(self):
        return False


@pytest.fixture
def submit(write, tmp_path, monkeypatch):
    for name, script in COMMANDS.items():
        write(f"bin/{name}", ["#!/bin/sh", script]).chmod(0o755)
    write("queue", [])
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")

    def run(spec, tick=lambda: None):
        run_tasks(choose_executor(Request(executor=f"{spec},retries=0")), [NeverDone()], tick)

    return run


def test_a_job_has_a_wckey_only_if_one_is_given(submit):
    submit("slurm")
    assert "--wckey" not in Path("script").read_text()
    submit("slurm,wckey=mine")
    assert "--wckey=mine" in Path("script").read_text()


def test_a_job_does_not_inherit_the_ids_of_the_job_that_submits_it(submit, monkeypatch):
    for name in ("SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID", "SLURM_CONF", "SBATCH_ACCOUNT"):
        monkeypatch.setenv(name, "1")
    submit("slurm")
    passed = {line.partition("=")[0] for line in Path("environment").read_text().splitlines()}
    assert not passed & {"SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID"}
    assert passed >= {"SLURM_CONF", "SBATCH_ACCOUNT"}
    assert os.environ["SLURM_ARRAY_JOB_ID"] == "1"


def test_the_tasks_are_not_left_in_the_cache_because_they_may_hold_a_key(submit, write):
    seen = []

    def finish():
        seen.extend(Path("cache").rglob("*.pkl"))
        write("queue", [])

    write("queue", ["7_0 running"])
    submit("slurm", tick=finish)
    assert seen
    assert not list(Path("cache").rglob("*.pkl"))


def test_sigterm_cancels_the_jobs(submit, write):
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("only the main thread can handle a signal")
    write("queue", ["7_0 running"])
    with pytest.raises(SystemExit) as ending:
        submit("slurm", tick=lambda: signal.raise_signal(signal.SIGTERM))
    assert ending.value.code == 143
    assert Path("cancelled").read_text() == "7\n"
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
