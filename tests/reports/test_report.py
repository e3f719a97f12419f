import html
import re
import shutil
from pathlib import Path

import pypdf
import pytest

import robustbench
from robustbench.reports.examples import marked

STORED = Path(__file__).parents[1] / "stored" / "v1"
AWKWARD = '<unk> & 5% $x$ #a </script> *b* "q" \\n'
LABEL = "_<b>$\\frac$ #x"


def pdf_text(path):
    return " ".join(" ".join(page.extract_text() for page in pypdf.PdfReader(path).pages).split())


@pytest.fixture
def result():
    systems = {LABEL: lambda lines: [AWKWARD] * len(lines), "pixels": f"model:{STORED / 'visual'}"}
    return robustbench.run(systems, "swap,delete", p=[0.5, 1], limit=12)


@pytest.mark.all_formats
def test_the_page_is_self_contained_with_a_plot_for_each_noise_and_metric(result):
    page = result.report.read_text("utf-8")
    assert all(target.startswith(("data:", "#")) for target in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert (
        page.split("Examples of each noise")[1].count('alt="The noisy source as rendered') == 4
    )  # what the visual model saw of two examples a noise
    assert "<mark>" in page
    assert "nrefs:1|case:mixed|eff:no|tok:13a" in page
    figures = {path.name for path in (result.path / "figures").glob("[!.]*")}
    names = (
        "{}",
        "{}.heatmap",
        "{}.delta",
        "{}.summary",
        "{}.retention",
        "{}.difference",
        "noise.swap.{}",
        "noise.delete.{}",
    )
    assert figures == {
        f"{name.format(metric)}.{ending}"
        for name in names
        for metric in ("bleu", "chrf")
        for ending in ("svg", "pdf", "png")
    } - {f"bleu.retention.{ending}" for ending in ("svg", "pdf", "png")}  # both systems have a BLEU score near 0
    assert {path.name for path in result.path.glob("tables/summary.bleu.*")} == {
        f"summary.bleu.{ending}" for ending in ("tex", "md", "csv")
    }
    assert "tok\\:13a" in (result.path / "method.md").read_text()


def test_a_notebook_shows_the_table_and_the_plots_with_no_script(result):
    shown = result._repr_html_()
    assert shown.count("data:image/svg+xml") == 2
    assert f"{result.table.score.iloc[-1]:.1f}" in shown
    assert "<script" not in shown
    assert "<style" not in shown
    assert LABEL not in shown


def test_users_text_is_shown_as_typed_in_html_and_pdf(result):
    page, pdf = result.report.read_text("utf-8"), pdf_text(result.path / "report.pdf")
    for text in (AWKWARD, LABEL):
        assert text not in page
        assert text in html.unescape(page)
        assert text in pdf


def test_both_formats_show_the_deltas_of_the_table(write):
    text = write("text.de", ["Wir sehen uns morgen am Bahnhof", "Das ist ein sehr langer Satz", "Heute ist es kalt"])
    result = robustbench.run(lambda lines: lines, "delete", src=text, ref=text, lang="de", p=0.5, metric="chrf")
    row = result.table.iloc[1]
    expected = f"{row.delta:+.1f} [{row.delta_low:+.1f}, {row.delta_high:+.1f}]".replace("-", "−")
    assert row.delta < -5
    assert expected in re.sub("<[^>]*>", "", result.report.read_text("utf-8"))
    assert expected in pdf_text(result.path / "report.pdf")


def test_a_report_is_rebuilt_from_the_run_directory_alone(result, cli, tmp_path):
    moved = result.path.rename(tmp_path / "moved")
    page = (moved / "report.html").read_bytes()
    for folder in (tmp_path / "cache", moved / "figures"):
        shutil.rmtree(folder)
    (moved / "report.html").unlink()
    assert cli("report", moved).status == 0
    assert (moved / "report.html").read_bytes() == page


@pytest.mark.all_formats
def test_a_noiser_that_did_nothing_is_not_shown_as_a_flat_curve(cli, write):
    text = write("digits.de", ["12 34 56 78"])
    result = robustbench.run(lambda lines: lines, "l33t", src=text, ref=text, lang="de", p=1, metric="bleu")
    assert re.search(r"l33t +0% +n/a", cli("report", result.path).out)
    assert "n/a: it changes only" in pdf_text(result.path / "figures/noise.l33t.bleu.pdf")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("run.json", '"complete": true', '"complete": false', "did not finish"),
        ("run.json", '"format_version": 1', '"format_version": 2', "Upgrade"),
        ("scores.csv", "chrf", "other", "lacks the row"),
        ("scores.csv", ",", ";", "not as robustbench wrote it"),
    ],
)
def test_a_run_that_cannot_be_reported_says_why(cli, name, old, new, message):
    path = robustbench.run(lambda lines: lines, "none", limit=2).path / name
    path.write_text(path.read_text().replace(old, new))
    done = cli("report", path.parent)
    assert done.status == 2
    assert message in done.err


def test_a_deletion_is_marked_in_the_clean_line_and_an_insertion_in_the_noisy():
    edits = [(1, 2, ""), (7, 7, "x")]
    assert marked("Wal und", edits, noisy=False) == [("W", False), ("a", True), ("l und", False)]
    assert marked("Wal und", edits, noisy=True) == [("W", False), ("l und", False), ("x", True)]
