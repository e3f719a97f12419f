"""Follows docs/add-a-file-format.md as a reader would."""

import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[3] / "docs/add-a-file-format.md").read_text("utf-8")


def block(kind):
    return re.search(rf"```{kind}\n(.*?)\n```", PAGE, re.DOTALL)[1]


@pytest.fixture
def run(cli, write, monkeypatch, no_report):
    """Installs the page's package as pip would, and returns a function that runs the page's last command."""
    ((group, points),) = tomllib.loads(block("toml"))["project"]["entry-points"].items()
    rows = [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    write("site/pairs_reader-0.1.dist-info/entry_points.txt", rows)
    write("site/pairs_reader-0.1.dist-info/METADATA", ["Name: pairs-reader"])
    monkeypatch.syspath_prepend(write("site/pairs_reader.py", [block("python")]).parent)
    yield lambda: cli(*shlex.split(block("console").splitlines()[-1].removeprefix("$ robustbench")))
    sys.modules.pop("pairs_reader", None)


def test_the_run_reads_what_the_page_says(run, write):
    write("menu.pairs", [block("text")])
    done = run()
    assert done.status == 0, done.err
    assert "1 of 3 segments" in done.err
    sources = Path("pairs-test/sources/clean.txt").read_text("utf-8")
    assert sources == "Öffne die Datei im Editor.\nSpeichere alle Änderungen.\n"
    assert Path("pairs-test/references/1.txt").read_text() == "Open the file in the editor.\nSave all your changes.\n"


def test_a_damaged_file_gives_the_readers_message(run, write):
    write("menu.pairs", [block("text"), "a line of another form"])
    done = run()
    assert done.status == 2
    assert "menu.pairs, line 5" in done.err
