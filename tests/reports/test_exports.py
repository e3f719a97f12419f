import csv
import html
from pathlib import Path

from markdown_it import MarkdownIt

from robustbench.reports.exports import markdown, write_tables
from robustbench.store.wording import Table, texts

AWKWARD = ["a_b & 5% $x$ #1", "\\input{x} ~^", "[1] *b* `c` | <i>d</i>", "a--b https://x.y @z", "![e](f) &amp;"]
TABLE = Table("_a_ 100%", ["#", "b|c"], [[(text, ""), ("−1.5", "[−2.0, +1.0]")] for text in AWKWARD])


def test_markdown_renders_as_the_text_that_was_given():
    page = MarkdownIt("commonmark").enable("table").render(markdown(TABLE))
    for text in AWKWARD:
        assert f"<td>{html.escape(text, quote=False)}</td>" in page
    assert "<p>_a_ 100%</p>" in page


def test_markdown_marks_the_best_and_the_significant():
    table = Table("", ["", "a", "b"], [texts("x", "2.0", "1.0")], best=[(0, 1)], significant=[(0, 2)], note="Why.")
    assert markdown(table).endswith("| x | **2.0** | 1.0† |\n\nWhy.\n")


def test_a_table_is_written_under_its_name_with_the_subject_in_its_label():
    write_tables(Path(), [Table("Tests", ["a"], [texts("1")], name="tests.bleu")], subject="mttt de-en")
    assert {path.name for path in Path().iterdir()} == {"tests.bleu.tex", "tests.bleu.md", "tests.bleu.csv"}
    assert r"\label{tab:mttt.de-en.tests.bleu}" in Path("tests.bleu.tex").read_text()


def test_in_csv_a_value_is_a_number_and_no_text_is_a_formula():
    write_tables(Path(), [Table("", ["=a", "b"], [texts("@SUM(1)", "−1,234.5"), texts("-x", "+2.0")], "t")])
    with Path("t.csv").open() as stream:
        assert list(csv.reader(stream)) == [["'=a", "b"], ["'@SUM(1)", "-1234.5"], ["'-x", "2.0"]]
