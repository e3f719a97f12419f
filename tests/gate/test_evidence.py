"""The gate never passes on evidence that it cannot use, and a baseline holds no text."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from robustbench.corpora import catalogue
from robustbench.text.languages import parse_pair

SOURCES = catalogue.load("sample", parse_pair("de")).sources


def sturdy(lines):
    return [line.upper() for line in lines]


def leaves_one_unanswered(lines):
    if SOURCES[0] in lines:
        raise ValueError("a line that it cannot read")
    return sturdy(lines)


def swallows_errors(lines):
    return ["" if number % 5 == 0 else line.upper() for number, line in enumerate(lines)]


def shifts(lines):
    return sturdy([*lines[1:], lines[0]])


def spoils(count):
    """It is perfect, but for the first few clean segments."""
    return lambda lines: [line[:9].upper() if line in SOURCES[:count] else line.upper() for line in lines]


def verdict():
    return json.loads(Path("new/compare.json").read_bytes())


def change_run(folder, change):
    path = Path(folder, "run.json")
    change(run := json.loads(path.read_bytes()))
    path.write_text(json.dumps(run))


@pytest.fixture
def run(sweep):
    return lambda system, out, **more: sweep({"engine": system}, out=out, **{"p": 0.5} | more)


@pytest.mark.parametrize(
    ("system", "fault"),
    [(swallows_errors, "an empty output or a refusal for 2"), (shifts, "look shifted"), (list, "copies its source")],
)
def test_an_unhealthy_baseline_is_neither_compared_nor_saved(cli, run, system, fault):
    run(system, "old"), run(sturdy, "new")
    for arguments in (["old", "new"], ["old", "--save-baseline", "baseline"]):
        done = cli("compare", *arguments)
        assert done.status == 2
        assert fault in done.err
    assert not Path("baseline").exists()
    assert cli("compare", "new", "old").status == 1
    assert cli("compare", "old", "--min", "chrf=0").status == 2


def test_one_unanswered_line_stops_a_pass_on_either_side(cli, run):
    run(leaves_one_unanswered, "old"), run(sturdy, "new")
    for done in (cli("compare", "old", "new"), cli("compare", "new", "old")):
        assert done.status == 2
        assert "gave no answer" in done.err + done.out


@pytest.mark.parametrize("stored", ["with other words", "without its kind", "as text alone"])
def test_an_unhealthy_run_is_known_by_the_kind_of_its_warning_or_by_an_earlier_releases_words(cli, run, stored):
    def change(run):
        (notice,) = (each for each in run["warning_details"] if each["kind"] == "shifted")
        if stored == "with other words":
            notice["text"] = "Something is odd."
        else:
            del notice["kind"]
        run.update(warnings=[notice["text"]], warning_details=[] if stored == "as text alone" else [notice])

    run(shifts, "old", limit=20)
    change_run("old", change)
    assert "look shifted" in cli("compare", "old", "--save-baseline", "baseline").err


def test_runs_whose_noiser_read_other_data_are_refused_but_the_order_of_the_noisers_does_not_matter(cli, run):
    data = {"ending": "x"}

    def suffix(token):
        return token + data["ending"]

    run(sturdy, "old", noise=[suffix, "swap"]), run(sturdy, "reordered", noise=["swap", suffix])
    data["ending"] = "yyyyyy"
    run(sturdy, "new", noise=[suffix, "swap"])
    assert cli("compare", "old", "--save-baseline", "baseline").status == 0
    for old in ("old", "baseline"):
        assert cli("compare", old, "reordered").status == 0
        done = cli("compare", old, "new")
        assert done.status == 2
        assert "noisy sources differ" in done.err


def test_another_precision_is_named(cli, run):
    for out, precision in (("old", "float32"), ("new", "int8")):
        run(sturdy, out)
        fingerprint = {"precision": precision, "device": "cpu"}
        change_run(out, lambda run, new=fingerprint: run["configuration"]["systems"][0].update(fingerprint=new))
    cli("compare", "old", "--save-baseline", "baseline")
    assert "differ in the precision (float32 against int8), which" in cli("compare", "baseline", "new").out


def test_a_fall_above_the_threshold_that_may_be_chance_does_not_pass_and_the_suggested_size_decides_it(cli, run, write):
    run(sturdy, "old"), run(spoils(3), "new")
    assert cli("compare", "old", "new", "--threshold", 10).status == 0
    assert "may be chance" in cli("compare", "old", "new").out
    assert verdict()["passed"]

    done = cli("compare", "old", "new", "--threshold", 0.5)
    assert done.status == 2
    assert (verdict()["passed"], verdict()["regression"]) == (False, False)
    assert Path("new/compare.md").read_text().startswith("## Cannot tell")
    assert len(ElementTree.parse("new/compare.xml").findall(".//error")) == 1

    needed = int(re.search(r"about (\d+) such segments", done.out)[1])
    assert needed <= 300
    more = (SOURCES[:60] * 5)[:needed]
    larger = {"src": write("more.de", more), "ref": write("more.en", sturdy(more))}
    run(sturdy, "large-old", **larger), run(spoils(3), "large-new", **larger)
    assert cli("compare", "large-old", "large-new", "--threshold", 0.5).status == 1


def test_a_set_on_which_nothing_could_fail_passes_no_fall(cli, run):
    run(sturdy, "old", limit=4), run(spoils(4), "new", limit=4)
    assert cli("compare", "old", "new", "--test", "scores").status == 2
    assert cli("compare", "new", "old", "--test", "scores").status == 0


def test_a_check_that_has_changed_is_not_passed_over_if_outputs_fail_it(cli, run):
    def change_signatures(run):
        for check in run["configuration"]["checks"]:
            check["signature"] += "|other"

    run(sturdy, "old"), run(sturdy, "same", check="none")
    run(lambda lines: [line if line == SOURCES[0] else line.upper() for line in lines], "new", check="none")
    change_run("old", change_signatures)
    assert cli("compare", "old", "same").status == 0
    done = cli("compare", "old", "new")
    assert done.status == 2
    assert "cannot be compared: copied" in done.out
    assert cli("compare", "old", "new", "--test", "scores").status == 0


def test_a_baseline_gives_the_verdict_of_its_run_and_holds_no_word_of_it(cli, run):
    def quote(run):
        run["warnings"].append(f"A line is odd: {SOURCES[0]}")
        run["configuration"]["systems"][0].update(spec=SOURCES[1], settings={"prompt": SOURCES[2]})
        run["configuration"]["systems"][0].update(description=SOURCES[3], fingerprint={"prompt": SOURCES[4]})

    run(spoils(1), "old"), run(spoils(30), "new")
    change_run("old", quote)
    assert cli("compare", "old", "--save-baseline", "baseline").status == 0
    assert cli("compare", "old", "new").status == 1
    expected = verdict()
    assert cli("compare", "baseline", "new").status == 1
    assert verdict() == expected
    stored = " ".join(path.read_text("utf-8") for path in Path("baseline").rglob("*") if path.is_file()).lower()
    words = {word for line in SOURCES[:60] for word in re.findall(r"[a-z]{6,}", line.lower())}
    assert len(words) > 100
    assert not words & set(re.findall("[a-z]+", stored))


def test_only_a_release_that_passes_becomes_the_baseline_and_the_users_files_stay(cli, run, write):
    for out, spoilt in (("old", 20), ("worse", 50), ("new", 0)):
        run(spoils(spoilt), out, check="none")
    cli("compare", "old", "--save-baseline", "baseline")
    notes = write("baseline/NOTES.txt", ["Mine"])
    assert cli("compare", "baseline", "worse", "--save-baseline", "baseline").status == 1
    assert Path("baseline/scores.csv").read_bytes() == Path("old/scores.csv").read_bytes()
    assert cli("compare", "baseline", "new", "--save-baseline", "baseline").status == 0
    assert Path("baseline/scores.csv").read_bytes() == Path("new/scores.csv").read_bytes()
    assert notes.exists()
    assert "does not hold a baseline" in cli("compare", "new", "--save-baseline", "old").err
