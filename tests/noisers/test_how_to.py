"""Follows docs/add-a-noiser.md as a reader would."""

import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/add-a-noiser.md").read_text("utf-8")
EXAMPLES = re.findall(r'^\$ echo "(.*)" \| robustbench (.*)\n(.*)', PAGE, re.MULTILINE)


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def folder(write, monkeypatch):
    monkeypatch.syspath_prepend(write("my_noise.py", blocks("python")).parent)
    yield
    sys.modules.pop("my_noise", None)


def test_the_commands_print_what_the_page_shows(cli):
    assert len(EXAMPLES) == 3
    for text, command, expected in EXAMPLES:
        assert cli(*shlex.split(command), stdin=text).out == expected


def test_the_entry_points_give_the_classes_their_names(cli, write, monkeypatch):
    (points,) = tomllib.loads(blocks("toml")[0])["project"]["entry-points"].items()
    write("site/my_noise-1.dist-info/METADATA", ["Name: my-noise"])
    rows = [f"[{points[0]}]", *(f"{name} = {target}" for name, target in points[1].items())]
    monkeypatch.syspath_prepend(write("site/my_noise-1.dist-info/entry_points.txt", rows).parents[1])
    assert cli("noise", "stutter", "--p", 1, stdin="ja").out == "j-ja"
    assert cli("noise", "contractions", "--lang", "en", "--p", 1, stdin="going to").out == "gonna"
