"""Follows docs/add-a-system.md."""

import re
import shlex
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/add-a-system.md").read_text("utf-8")


def blocks(kind):
    return re.findall(rf"```{kind}\n(.*?)```", PAGE, re.DOTALL)


def test_the_examples_print_what_the_page_shows(cli, write, tmp_path, monkeypatch):
    write("my_system.py", blocks("python"))
    write("words.txt", ["guten good", "morgen morning"])
    # This is what `pip install .` leaves behind.
    write("my_system-1.0.dist-info/METADATA", ["Name: my-system", "Version: 1.0"])
    entry = blocks("toml")[0].splitlines()[-1].replace('"', "")
    write("my_system-1.0.dist-info/entry_points.txt", ["[robustbench.systems]", entry])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "my_system", raising=False)
    assert len(blocks("console")) == 2
    for block in blocks("console"):
        command, expected = block.splitlines()
        _, _, text, _, _, *arguments = shlex.split(command)
        assert cli(*arguments, stdin=text).out == f"{expected}\n"
