"""Runs the commands of the README and the manual, and checks that their lists and links are complete."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import robustbench
from robustbench import plugins
from robustbench.cli.main import app
from robustbench.config import registry
from robustbench.corpora import catalogue
from robustbench.text.languages import parse_pair

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *MANUAL]
SAMPLE = catalogue.load("sample", parse_pair("de"))
# These commands need a download, a server, a cluster or a plug-in, so only their flags are checked.
NEEDS_MORE = re.compile(r"t5-small|openai:|slurm|vowels|data get|--dataset|results/|TRAIN|train \w+ --lang")
NUMBER = re.compile(r"[−+]?\d+(?:\.\d+)?%?")
# The default precision depends on the processor. That changes a few translations, and moves the scores a little.
SCORE_TOLERANCE, PER_CENT_TOLERANCE = 1.5, 3


def read(name):
    return (ROOT / name).read_text("utf-8")


def blocks(name, kind):
    return re.findall(rf"```{kind}\n(.*?)```", read(name), re.DOTALL)


def robustbench_call(line):
    """The standard input and the arguments of a shell line that calls robustbench, or else None."""
    match shlex.split(line, comments=True):
        case ["robustbench", *arguments]:
            return "", arguments
        case ["echo", text, "|", "robustbench", *arguments]:
            return text, arguments
    return None


def expected_status(line):
    """The exit status that the line's comment states. Without one, the command must succeed."""
    stated = re.search(r"#.* status (\d)", line)
    return int(stated[1]) if stated else 0


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if robustbench_call(line)]


def session(page):
    """Each `$` command of a page's console blocks, with the lines of output that the page shows for it."""
    text = "".join(blocks(page, "console")).replace("\\\n", "")
    steps = [step.splitlines() for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
    return [(line, [row for row in shown if row]) for line, *shown in steps]


def words_of(line):
    """A line without the values of its numbers, and without the marks that depend on them."""
    return re.sub("[*†]", "", NUMBER.sub("0", line)).split()


def numbers_of(line):
    return [float(number.replace("−", "-").rstrip("%")) for number in NUMBER.findall(line)]


def roughly_the_numbers_of(line):
    tolerances = [PER_CENT_TOLERANCE if "%" in number else SCORE_TOLERANCE for number in NUMBER.findall(line)]
    return [pytest.approx(value, abs=most) for value, most in zip(numbers_of(line), tolerances, strict=True)]


def assert_prints(output, shown):
    for line in shown:
        printed = [numbers_of(row) for row in output.splitlines() if words_of(row) == words_of(line)]
        assert roughly_the_numbers_of(line) in printed, f"{line}\nis not in\n{output}"


@pytest.mark.skipif(shutil.which("make") is None, reason="needs make")
def test_the_first_command_of_the_readme_prints_its_table(cli, no_report):
    ((line, shown),) = session("README.md")
    environment = {"PATH": os.environ["PATH"]}  # without the variables of the make that runs the tests
    script = subprocess.check_output([*shlex.split(line), "--dry-run"], cwd=ROOT, env=environment, text=True)
    _, *arguments = shlex.split(script.replace("\\\n", "").splitlines()[-1])

    done = cli(*arguments, "--noise", "swap")  # one noiser of the seven, to keep the test short

    assert done.status == 0, done.err
    assert_prints(done.out, shown[:4])  # the title, the header, and the rows clean and swap


def test_the_tutorial_prints_what_it_shows(cli, write, tmp_path, monkeypatch, no_report):
    shutil.copytree(ROOT / "robustbench/corpora/sample", "robustbench/corpora/sample")
    write("results/tutorial/my_engine.py", blocks("docs/tutorial.md", "python"))
    monkeypatch.setattr(sys, "path", list(sys.path))  # py: adds the current folder
    steps = session("docs/tutorial.md")
    assert len(steps) > 10
    for line, shown in steps:
        if line.startswith("cd "):
            monkeypatch.chdir(line.removeprefix("cd "))
        elif call := robustbench_call(line):
            stdin, arguments = call
            done = cli(*arguments, stdin=stdin)
            assert done.status == expected_status(line), f"{line}\n{done.err}"
            assert_prints(done.out, shown)
        else:
            subprocess.run(shlex.split(line), check=True)


@pytest.fixture
def users_files(write, tmp_path, monkeypatch, no_report):
    """The files that the examples expect the user to have."""
    german, english = ([line[:-1] for line in lines] for lines in (SAMPLE.sources, SAMPLE.references[0]))
    for name in ("test", "train", "corrected"):
        write(f"{name}.de", german)
    for name in ("written", "tickets"):
        write(f"{name}.de", map(str.lower, german))
    for name in ("test", "train", "tickets"):
        write(f"{name}.en", english)
    write("test.tsv", ["de\ten", *map("\t".join, zip(german, english, strict=True))])
    write("tickets.csv", ["id,text,human", "1,Guten Tag,Good day", "2,Bis morgen,See you tomorrow"])
    for name in ("translate.sh", "release-1.sh", "release-2.sh", "bin/marian-decoder"):
        write(name, ["#!/bin/sh", "tr a-z A-Z"]).chmod(0o755)
    write("mine.toml", blocks("docs/training.md", "toml")[:1])
    for module, page in {"engine": "adapters", "my_metric": "metrics"}.items():
        write(f"{module}.py", blocks(f"docs/{page}.md", "python"))
        monkeypatch.delitem(sys.modules, module, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    monkeypatch.syspath_prepend(tmp_path)


def flags_for_a_quick_run(line, arguments):
    if NEEDS_MORE.search(line):
        return ["--help"]
    if arguments[0] == "run" and not arguments[1].startswith("-"):  # a suite
        return ["--dry-run"]
    if arguments[0] == "run":
        return ["--limit", "2"] if "--p" in arguments else ["--limit", "2", "--p", "1"]
    if arguments[0] == "train":
        return ["--steps", "1"]
    return []


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_the_commands_of_a_page_work(page, cli, users_files):
    for line in commands(page):
        stdin, arguments = robustbench_call(line)
        done = cli(*arguments, *flags_for_a_quick_run(line, arguments), stdin=stdin)
        assert done.status == expected_status(line), f"{line}\n{done.err}"
        if Path("vendor/source.txt").exists():
            shutil.copy("vendor/source.txt", "vendor/translation.txt")


@pytest.mark.parametrize(
    ("page", "row"), [("running", r"mine +0\.5 +bleu"), ("python", r"swap +0\.5 +\d"), ("profile", r"case +\d+")]
)
def test_the_python_example_of_a_page_prints_a_table(page, row, capsys, users_files):
    exec(blocks(f"docs/{page}.md", "python")[0], {})
    assert re.search(row, capsys.readouterr().out)


def test_the_metric_in_the_guide_is_that_of_the_example_package():
    assert blocks("docs/extending.md", "python")[0] in read("examples/plugin/robustbench_example.py")
    assert blocks("docs/extending.md", "toml")[0] in read("examples/plugin/pyproject.toml")


def test_the_embedder_in_the_guide_trains_and_shows_its_pieces(cli, toy, write, tmp_path, monkeypatch):
    write("site/first_letters.py", blocks("docs/extending.md", "python")[1:])
    write("site/mine-1.dist-info/METADATA", ["Name: mine"])
    write("site/mine-1.dist-info/entry_points.txt", ["[robustbench.embedders]", "initials = first_letters:Initials"])
    monkeypatch.syspath_prepend(tmp_path / "site")
    recipe = toy.recipe("initials", tmp_path / "initials.toml")

    trained = cli("train", recipe, "--data", toy.data, "--steps", 1)

    assert trained.status == 0, trained.err
    assert "clean (2): d f" in cli("inspect", "drei fünf", "--system", "initials").out


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("docs/noise.md", registry.names("noiser")),
        ("docs/metrics.md", registry.names("metric")),
        ("docs/checks.md", registry.names("check")),
        ("docs/defences.md", registry.names("defence")),
        ("docs/systems.md", registry.names("system")),
        ("docs/training.md", registry.names("embedder")),
        ("docs/commands.md", list(typer.main.get_command(app).commands)),
    ],
    ids=["noisers", "metrics", "checks", "defences", "systems", "embedders", "commands"],
)
def test_a_reference_page_has_a_row_for_every_name(page, names):
    text = read(page)
    assert [name for name in names if not re.search(rf"^\| \[?`{re.escape(name)}[`:]", text, re.MULTILINE)] == []


def test_the_python_reference_has_every_public_name():
    text = read("docs/python.md")
    assert [name for name in [*robustbench.__all__, *plugins.__all__] if f"`{name}`" not in text] == []


def test_the_overview_lists_every_page_in_the_order_of_the_site():
    in_site = re.findall(r"- (\S+\.md)", read("mkdocs.yml"))
    in_overview = re.findall(r"\]\(([\w-]+\.md)\) \|", read("docs/index.md"))
    assert sorted(["index.md", *in_site]) == [page.name for page in MANUAL]
    assert in_overview == in_site


def test_the_map_of_packages_has_every_package():
    packages = [path.parent.name for path in (ROOT / "robustbench").glob("*/__init__.py")]
    assert [name for name in packages if f"| `{name}` |" not in read("CONTRIBUTING.md")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], anchor
