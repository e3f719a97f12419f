import json
import subprocess
import sys
from pathlib import Path

import pytest

import robustbench

FLAKY = """
import os

def translate(lines):
    if os.path.exists("broken"):
        raise ConnectionError("no route")
    return [line.lower() for line in lines]
"""
RUN = [
    "run",
    "--system",
    "py:flaky:translate,label=flaky",
    "--noise",
    "swap",
    "--p",
    1,
    "--limit",
    5,
    "--metric",
    "chrf",
]
STEADY = ["--system", "cmd:tr a-z A-Z,label=steady,baseline=flaky"]


@pytest.fixture(autouse=True)
def flaky(write, tmp_path, monkeypatch):
    write("flaky.py", [FLAKY])
    monkeypatch.syspath_prepend(tmp_path)


def test_kills_a_full_disk_and_crowding_change_no_result():
    tool = Path(__file__).parents[1] / "tools/torture.py"
    done = subprocess.run([sys.executable, tool, "--kills", "6"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("the same result") == 4


def test_a_failing_system_leaves_the_others_their_results_and_is_added_later(cli, write, tmp_path):
    assert cli(*RUN, *STEADY, "--out", "whole").status == 0
    broken = write("broken", [])
    done = cli(*RUN, *STEADY, "--out", "run")
    assert done.status == 1
    assert "no route" in done.err
    assert "steady" in done.out
    assert list(json.loads((tmp_path / "run/run.json").read_bytes())["failed"]) == ["flaky"]
    assert "flaky failed, and is missing" in (tmp_path / "run/report.html").read_text("utf-8")
    assert "lacks flaky" in cli("compare", "whole", "run").err

    broken.unlink()
    assert cli(*RUN, *STEADY, "--out", "run").status == 0
    assert (tmp_path / "run/run.json").read_bytes() == (tmp_path / "whole/run.json").read_bytes()


def test_a_system_that_fails_when_a_run_is_repeated_keeps_its_earlier_results(cli, write, tmp_path, no_report):
    assert cli(*RUN, *STEADY, "--out", "run").status == 0
    scores = (tmp_path / "run/scores.csv").read_bytes()
    write("broken", [])
    assert cli(*RUN, *STEADY, "--out", "run").status == 1
    assert (tmp_path / "run/scores.csv").read_bytes() == scores


def test_what_a_callable_raises_passes_through_once_the_others_are_scored(tmp_path, no_report):
    with pytest.raises(ZeroDivisionError):
        robustbench.run({"bad": lambda _: 1 / 0, "good": list}, "swap", p=1, limit=3, out="run")
    assert ",good,swap," in (tmp_path / "run/scores.csv").read_text()
