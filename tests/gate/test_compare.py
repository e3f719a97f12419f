import json
from pathlib import Path

import pytest


@pytest.fixture
def compare(cli, sweep):
    def run(old, new, *flags, **arguments):
        sweep({"engine": old}, out="old", **arguments)
        sweep({"engine": new}, out="new", **arguments)
        done = cli("compare", "old", "new", *flags)
        done.checks = {each["noise"]: each for each in json.loads(Path("new/compare.json").read_text())["checks"]}
        return done

    return run


@pytest.mark.parametrize("metric", ["chrf", "ter"])
def test_a_release_that_loses_more_under_noise_fails(compare, engines, metric):
    done = compare(engines.weak, engines.sturdy, metric=metric)
    assert done.status == 1
    assert {noise: check["regression"] for noise, check in done.checks.items()} == {"clean": False, "swap": True}
    assert "| REGRESSION |" in Path("new/compare.md").read_text()


def test_a_release_that_is_worse_on_clean_text_fails_by_the_fall_in_its_score(compare, engines):
    done = compare(engines.sturdy, engines.weak)
    clean = done.checks["clean"]
    assert (done.status, clean["regression"], done.checks["swap"]["regression"]) == (1, True, False)
    assert clean["worse_by"] == pytest.approx(100 - clean["new_score"])


def test_the_same_outputs_pass_with_p_one(compare, engines):
    done = compare(engines.sturdy, engines.sturdy)
    assert (done.status, {check["p_holm"] for check in done.checks.values()}) == (0, {1})


def test_a_better_release_passes(compare, engines):
    assert compare(engines.brittle, engines.sturdy).status == 0


def test_a_loss_must_be_above_the_threshold(cli, compare, engines):
    loss = compare(engines.sturdy, engines.brittle).checks["swap"]["worse_by"]
    assert cli("compare", "old", "new", "--threshold", loss - 0.1).status == 1
    assert cli("compare", "old", "new", "--threshold", 0, "--threshold", f"chrf={loss + 0.1}").status == 0


def test_a_loss_that_may_be_chance_passes_and_says_so(compare, engines):
    done = compare(engines.sturdy, engines.brittle, limit=3)
    assert (done.status, done.checks["swap"]["worse_by"] > 10) == (0, True)
    assert "too small to tell it from chance" in done.out


def test_runs_with_no_reference_are_compared_by_consistency(compare, engines):
    done = compare(engines.sturdy, engines.brittle, ref=None)
    assert (done.status, list(done.checks)) == (1, ["swap"])
    assert "Only consistency was measured" in done.out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"limit": 10}, "the data (text, 60 segments"),
        ({"seed": 1}, "the seeds of the noise (0 against 1)"),
        ({"p": 1}, "the levels of p (0.5, 1.0 against 1.0)"),
        ({"noise": "delete"}, "the noisers (swap against delete)"),
        ({"noise": "swap,unit=sentence,label=swap"}, "the noiser swap"),
        ({"lang": "nl"}, "the language pair"),
        ({"metric": "bleu"}, "no metric in common"),
        ({"metric": "chrf,lowercase=true,label=chrf"}, "case:lc"),
    ],
)
def test_runs_that_differ_are_refused_with_the_difference(cli, sweep, engines, change, message):
    done = cli("compare", sweep(engines.sturdy).path, sweep(engines.brittle, **change).path)
    assert (done.status, message in done.err) == (2, True)


def test_two_systems_of_one_run_are_compared_by_name(cli, sweep, engines):
    path = sweep({"v1": engines.sturdy, "v2": engines.brittle}).path
    assert cli("compare", path, path).status == 2
    assert cli("compare", path, path, "--old-system", "v1", "--new-system", "v2").status == 1
    assert cli("compare", path, path, "--old-system", "v2", "--new-system", "v1").status == 0


def test_a_new_system_is_never_left_unchecked(cli, sweep, engines):
    old, new = sweep({"prod": engines.sturdy}), sweep({"prod": engines.sturdy, "candidate": engines.brittle})
    done = cli("compare", old.path, new.path)
    assert (done.status, "--new-system" in done.err) == (2, True)
    assert cli("compare", old.path, new.path, "--new-system", "candidate").status == 1
