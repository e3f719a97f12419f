"""Runs the commands of the manual, page by page, on a few segments."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from robustbench.config import registry
from robustbench.corpora import catalogue
from robustbench.text.languages import parse_pair

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SAMPLE = catalogue.load("sample", parse_pair("de"))
# These need a download, a server, a cluster or a plug-in, so only their flags are checked.
ELSEWHERE = re.compile(r"t5-small|openai:|slurm|vowels|data get|--dataset|results/|\.\./|TRAIN|--lang (ru|ar)")


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    """Each as its standard input, its arguments and the whole line."""
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        if "robustbench" in words[:1] + words[3:4]:
            yield words[1] * (words[0] == "echo"), words[words.index("robustbench") + 1 :], line


@pytest.fixture
def desk(write, tmp_path, monkeypatch, no_report):
    """The files that the examples take the user to have."""
    german, english = ([line[:-1] for line in lines] for lines in (SAMPLE.sources, SAMPLE.references[0]))
    for name in ("test", "train", "tickets"):
        write(f"{name}.de", german)
        write(f"{name}.en", english)
    write("test.tsv", ["de\ten", *map("\t".join, zip(german, english, strict=True))])
    write("tickets.csv", ["id,text,human", "1,Guten Tag,Good day", "2,Bis morgen,See you tomorrow"])
    for name in ("release-1.sh", "release-2.sh", "bin/marian-decoder"):
        write(name, ["#!/bin/sh", "tr a-z A-Z"]).chmod(0o755)
    write("mine.toml", blocks(ROOT / "docs/training.md", "toml")[:1])
    write("engine.py", blocks(ROOT / "docs/adapters.md", "python"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    monkeypatch.delitem(sys.modules, "engine", raising=False)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))], ids=lambda page: page.stem)
def test_the_commands_of_a_page_work(page, cli, desk):
    for stdin, arguments, line in commands(page):
        if ELSEWHERE.search(line):
            arguments.append("--help")
        elif arguments[0] == "run":
            arguments += ["--dry-run"] if arguments[1][0] != "-" else ["--limit", "2"]
        elif arguments[0] == "train":
            arguments += ["--steps", "1"]
        done = cli(*arguments, stdin=stdin)
        assert done.status == (2 if "status 2" in line else 0), f"{line}\n{done.err}"
        if Path("vendor/source.txt").exists():
            shutil.copy("vendor/source.txt", "vendor/translation.txt")


def test_the_python_example_prints_a_table(capsys, no_report):
    exec(blocks(ROOT / "docs/running.md", "python")[0], {})
    assert re.search(r"mine +0\.5 +bleu", capsys.readouterr().out)


def test_every_noiser_is_in_the_manual():
    page = (ROOT / "docs/noise.md").read_text("utf-8")
    assert [name for name in registry.names("noiser") if f"\n| `{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], anchor
