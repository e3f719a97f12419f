"""One run over several language pairs and test sets."""

import json
from pathlib import Path

import pypdf
import pytest

from robustbench.errors import InputError
from robustbench.reports.scores import Scores
from robustbench.reports.set_figures import language_figures
from robustbench.reports.set_report import SetReport
from robustbench.reports.set_tables import language_tables
from robustbench.several_runs import plan_several, run_several
from robustbench.sweep.request import Request

TEXT = {
    "de": ["guten Morgen liebe Leute", "wir fahren heute nach Hause", "das Wetter bleibt schön"],
    "ru": ["доброе утро дорогие друзья", "сегодня мы едем домой", "погода остаётся хорошей"],
}


@pytest.fixture(autouse=True)
def own_sets(write):
    """`talks` has German and Russian, and `chats` has only German. The right translation is the text in capitals."""
    for name, code in (("talks", "de"), ("talks", "ru"), ("chats", "de")):
        write(f"data/{name}/test.{code}-en.{code}", TEXT[code])
        write(f"data/{name}/test.{code}-en.en", map(str.upper, TEXT[code]))


def request(**changes):
    systems = [
        ("shout", lambda lines: [line.upper() for line in lines]),
        ("half", lambda lines: [line[:9].upper() for line in lines]),
    ]
    defaults = {"lang": "de,ru", "dataset": "talks,chats", "noises": ["swap,l33t,unit=char,label=leet"]}
    return Request(systems=systems, levels=[0.5, 1], **defaults | {"metrics": ["chrf"]} | changes)


def test_each_pair_runs_on_each_set_that_has_it_with_the_noisers_that_suit_it():
    plan = plan_several(request())
    run_several(plan, lambda run: None)
    directory = plan.run_set
    page = SetReport(directory).write(paper=True).read_text("utf-8")
    assert "The test set chats has no ru-en" in page
    assert "l33t cannot be used" in page
    scores = directory.read_scores()
    assert {key: set(rows.noise) for key, rows in scores.groupby(["lang", "dataset"])} == {
        ("de-en", "talks"): {"clean", "swap", "leet"},
        ("de-en", "chats"): {"clean", "swap", "leet"},
        ("ru-en", "talks"): {"clean", "swap"},
    }
    assert len((directory.path / "scores.csv").read_text("utf-8").splitlines()) == 1 + len(scores)
    assert (directory.path / "tables/languages.chrf.tex").exists()
    assert (directory.path / "figures/languages.talks.swap.chrf.svg").exists()
    assert "<script" not in SetReport(directory).notebook_html()

    runs = [Scores.read(run) for run in directory.run_directories()]
    (table,) = language_tables(runs)
    assert table.header == ["language", "test set", "input", "shout", "half"]
    assert [value for value, _ in table.rows[-2][:4]] == ["ru-en", "talks", "clean", "100.0"]
    under_swap = scores.query("lang == 'ru-en' and noise == 'swap' and system == 'shout'").score.mean()
    assert table.rows[-1][3] == (f"{under_swap:.1f}", f"({under_swap:.0f}%)")
    assert table.best[0] == (0, 3)
    assert (0, 4) not in table.best
    assert list(table.significant) == []  # three segments cannot show anything

    panels = language_figures(runs)[0]["languages.talks.chrf"].panels
    assert [(panel.title, len(panel.series)) for panel in panels] == [
        ("de-en, swap", 2),
        ("de-en, leet", 2),
        ("ru-en, swap", 2),
        ("ru-en, leet", 0),
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lang": "de,ru,ko"}, "no talks for ko-en"),
        ({"dataset": "talks,chtas"}, "Did you mean 'chats'"),
        ({"noises": ["swpa"]}, "Did you mean 'swap'"),
        ({"noises": ["real"]}, "--noise real"),
        ({"source": "text.de", "dataset": None}, "robustbench report DIR DIR"),
    ],
)
def test_a_wrong_call_is_refused_before_any_run(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run_several(plan_several(request(**changes)), lambda run: None)
    assert not (tmp_path / "results").exists()


def test_the_directory_depends_on_what_is_measured_and_not_on_how():
    path = plan_several(request()).run_set.path
    assert plan_several(request(workers=2)).run_set.path == path
    assert plan_several(request(seed=1)).run_set.path != path


def test_a_consistency_metric_is_accepted():
    assert plan_several(request(metrics=["consistency:chrf"])).missing == ""


SMALL = ["--dataset", "talks", "--system", "py:builtins:list", "--noise", "swap", "--p", 1]
SMALL += ["--metric", "chrf", "--check", "none"]


@pytest.fixture
def no_run_reports(monkeypatch):
    monkeypatch.setattr("robustbench.reports.build.build_report", lambda directory, paper: None)


def own_files(folder):
    names = (path.relative_to(folder) for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {name.as_posix() for name in names if name.parts[0] != "runs"}


def test_a_set_writes_few_files_and_is_reported_again_after_a_move(cli, no_run_reports):
    done = cli("run", *SMALL, "--lang", "de,ru", "--out", "out")
    assert done.status == 0, done.err
    pages = {"report.html", "report.pdf", "summary.pdf"}
    assert own_files("out") == {"runs.json", "scores.csv", "figures/languages.talks.chrf.svg", *pages}
    (page,) = pypdf.PdfReader("out/summary.pdf").pages
    for text in ("talks de-en", "talks ru-en", "chrF of each system"):
        assert text in " ".join(page.extract_text().split())
    Path("out").rename("moved")
    assert cli("report", "moved").out == done.out.replace("out/", "moved/")
    assert "holds other runs" in cli("run", *SMALL, "--lang", "de,ru", "--seed", 1, "--out", "moved").err


def test_a_run_that_is_skipped_is_named_in_the_report(cli, no_run_reports):
    done = cli("run", *SMALL, "--lang", "de,ko", "--skip-missing", "--out", "out")
    assert done.status == 0, done.err
    assert "something that they need is missing: ko-en talks." in Path("out/report.html").read_text("utf-8")


def test_a_set_that_was_stored_as_a_suite_is_resumed_and_keeps_no_outdated_scores(write):
    """The id is the one that the first release gave to this request."""
    record = {"format_version": 1, "id": "1090a13c1b27", "name": "", "title": "", "paper": "", "notes": []}
    write("out/suite.json", [json.dumps(record | {"parts": {"all": ["de-en", "ru-en"]}})])
    write("out/comparison.csv", ["outdated"])
    write("out/notes.txt", ["mine"])
    plan = plan_several(
        Request(systems=[(None, "py:builtins:list")], lang="de,ru", dataset="talks", noises=["none"], out=Path("out"))
    )
    run_several(plan, lambda run: None)
    assert len(plan.run_set.run_directories()) == 2
    assert own_files("out") == {"suite.json", "notes.txt"}


def test_a_set_that_did_not_finish_says_how_to_resume_it(cli):
    def stop(run):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_several(plan_several(request(out=Path("out"), noises=["none"])), stop)
    assert "did not finish. Repeat their command" in cli("report", "out").err
