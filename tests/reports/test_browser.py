"""The HTML reports in real Chromium."""

import re
import shutil
from pathlib import Path

import pypdf
import pytest

import robustbench
from robustbench.formats.run_directory import RunDirectory
from robustbench.reports.merged import build_merged_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
STORED = Path(__file__).parents[1] / "stored" / "v1"
MARKUP = "</script><img src=x onerror=alert(1)>"
PHONE = {"width": 375, "height": 667}
NUMBERS = {"eins": "one", "zwei": "two", "drei": "three", "vier": "four", "fünf": "five", "sechs": "six"}
NUMBERS |= {"sieben": "seven", "acht": "eight"}


def dictionary(lines):
    """Gives up on a line that starts with a word that it does not know."""
    return [
        " ".join(NUMBERS.get(word, "?") for word in line.split()) if line.split()[0] in NUMBERS else ""
        for line in lines
    ]


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic", "--disable-sync"])


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    systems = {"bpe": f"model:{STORED / 'bpe'}", "visual": f"model:{STORED / 'visual'}", "dictionary": dictionary}
    files = {"src": STORED / "text.de", "ref": STORED / "text.en", "out": folder / "run"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROBUSTBENCH_CACHE", str(folder / "cache"))
        patch.setattr("robustbench.reports.figures.FORMATS", ["svg"])
        return robustbench.run(systems, "swap,emoji", lang="de", p=[0.1, 1], seeds=2, metric="bleu,ter", **files)


@pytest.fixture
def visit(browser):
    """The page is opened offline, and must raise no error and ask for nothing."""
    context, faults = browser.new_context(offline=True, has_touch=True), []

    def open_page(path, view=""):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request))
        page.goto(path.absolute().as_uri() + view)
        return page

    yield open_page
    context.close()
    assert faults == []


def accessibility_faults(page):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    return [(each["id"], each["nodes"][0]["html"]) for each in axe.run(page).response["violations"]]


def stored_line(result, page, folder, condition):
    number = int(page.input_value("[name=segment]"))
    return (result.path / folder / f"{condition}.txt").read_text("utf-8").splitlines()[number - 1]


def test_the_explorer_follows_the_keyboard_and_shows_the_runs_own_lines(visit, result):
    page = visit(result.report, "#explorer?segment=2")
    page.focus("[name=noise]")
    for key in ("ArrowDown", "Tab", "End"):
        page.keyboard.press(key)
    noisy = stored_line(result, page, "sources", "emoji.p1.0.seed0")
    assert page.inner_text("#explored .noisy") == noisy
    assert page.locator("#explored .noisy mark").count() == len(noisy.split())
    outputs = [
        stored_line(result, page, f"outputs/{each}", "emoji.p1.0.seed0") for each in ("bpe", "visual", "dictionary")
    ]
    assert page.locator("#explored .output").all_text_contents() == outputs
    assert page.locator("#explored dt").all_text_contents()[1:4] == ["noisy source", "bpe saw", "visual saw"]
    page.wait_for_selector("#explored .windows rect")
    assert "unchanged" not in page.inner_text("#explored")
    page.keyboard.press("Home")
    assert page.inner_text("#explored .noisy") == stored_line(result, page, "sources", "clean")
    assert page.locator("#explored mark").count() == 0
    assert "The noise left this line unchanged." in page.inner_text("#explored")


def test_picking_a_fragile_segment_sets_its_noise_and_level(visit, result):
    fragile = RunDirectory(result.path).read_examples("fragile")[0]
    other = "swap" if fragile.noise == "emoji" else "emoji"
    page = visit(result.report, f"#explorer?noise={other}&p=0")
    page.select_option("[name=segment]", str(fragile.line))
    worst = {
        (each.noise, each.p) for each in RunDirectory(result.path).read_examples("fragile") if each.line == fragile.line
    }
    assert (page.input_value("[name=noise]"), float(page.inner_text("#level output"))) in worst
    assert page.locator("#explored .noisy mark").count() > 0


def test_the_address_restores_the_view_after_a_reload_and_after_back(visit, result):
    page = visit(result.report)

    def view():
        controls = page.eval_on_selector_all("[name]:is(select, input)", "all => all.map((each) => each.value)")
        return controls, page.inner_text("main")

    views = [view()]
    for name, value in {"metric": "ter", "view": "delta", "noise": "emoji", "sort": "disagreement"}.items():
        page.select_option(f"[name={name}]", value)
        views.append(view())
    page.fill("[name=search]", "SIEBEN")
    searched = view()
    assert len({text for _, text in [*views, searched]}) == 6
    page.reload()
    assert view() == searched
    for earlier in reversed(views):
        page.go_back()
        assert view() == earlier


def test_touch_and_keyboard_reach_the_values_of_a_curve(visit, result):
    page = visit(result.report, "#curves")
    rows = result.table.query("system == 'bpe' and noise == 'swap'").set_index(["metric", "p"])
    plot, values = (page.locator(f"#curves {part}:visible").first for part in (".plot", ".readout"))
    assert f"bpe: {rows.score['bleu', 0.1]:.1f} [" in values.inner_text()
    assert "seeds" in values.inner_text()
    plot.press("ArrowRight")
    assert f"bpe: {rows.score['bleu', 1]:.1f} [" in values.inner_text()
    assert f"bpe: {rows.score['bleu', 1]:.1f} [" in plot.get_attribute("aria-valuetext")
    page.select_option("[name=view]", "retention")
    assert f"bpe: {rows.retention['bleu', 1]:.1%} [" in values.inner_text()
    plot.tap(position={"x": 5, "y": 50})
    assert "At p = 0:" in values.inner_text()
    page.select_option("[name=metric]", "ter")  # which has no retention
    assert page.input_value("[name=view]") == "score"
    assert "TER" in page.locator(".findings:visible").inner_text()


def test_tables_figures_and_the_method_can_be_downloaded_and_copied(visit, result):
    page = visit(result.report)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])

    def downloaded(section, name):
        with page.expect_download() as download:
            page.locator(f"#{section} .tools > :visible", has_text=name).first.click()
        return download.value.suggested_filename, download.value.path().read_bytes()

    def copied(section, name):
        page.locator(f"#{section} button:visible", has_text=name).first.click()
        page.wait_for_selector("#status:text('Copied.')")
        return page.evaluate("byId('status').replaceChildren(), navigator.clipboard.readText()")

    for section, button, file in (
        ("statistics", "LaTeX", "tables/summary.bleu.tex"),
        ("curves", "SVG", "figures/bleu.svg"),
    ):
        name, content = downloaded(section, button)
        assert name == Path(file).name
        assert content == (result.path / file).read_bytes()
    assert downloaded("summary", "PNG")[1].startswith(b"\x89PNG")
    assert copied("statistics", "Copy table").startswith("noise\tsystem\tclean\tmean score")
    assert copied("method", "Copy paragraph").startswith("We measured robustness")


def test_on_a_phone_the_page_is_accessible_and_focus_is_never_under_a_bar(visit, result):
    page = visit(result.report, "#method?open=tests-tables.examples")
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.locator(".heat:visible").bounding_box()["width"] <= PHONE["width"] - 32
    covered = page.evaluate(
        """() => all("section :is(a, button, select, input, summary, [tabindex='0'])").reverse().filter((each) => {
            if (!each.checkVisibility()) return false;
            each.focus();
            const box = each.getBoundingClientRect();
            const middle = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
            return !each.contains(document.elementFromPoint(box.left + box.width / 2, middle));
        }).map((each) => each.outerHTML.slice(0, 80))"""
    )
    assert covered == []
    assert accessibility_faults(page) == []


def test_a_printed_table_keeps_its_last_column(visit, write):
    text = write("text.de", ["Wir sehen uns morgen am Bahnhof", "Das ist ein sehr langer Satz", "Heute ist es kalt"])
    systems = {
        f"a-system-with-a-long-name-{number}": lambda lines: [f"{each}!" for each in lines] for number in range(4)
    }
    result = robustbench.run(systems, "delete", src=text, ref=text, lang="de", p=0.5, metric="chrf")
    page = visit(result.report, "#statistics?open=deltas-tables")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins
    assert page.evaluate("Math.max(...all('table').map((each) => each.getBoundingClientRect().right))") <= 700
    page.pdf(path="printed.pdf")
    printed = re.sub(r"\s", "", "".join(each.extract_text() for each in pypdf.PdfReader("printed.pdf").pages))
    assert "tokenschanged" + "".join(systems) in printed
    assert "Copytable" not in printed


def test_arabic_runs_right_to_left_and_markup_stays_text_on_a_phone(visit, write):
    source = write("a.ar", [f"مرحبا بالعالم الكبير {number} {MARKUP}" for number in range(4)])
    systems = {MARKUP: lambda lines: [f"你好{line}" for line in lines]}
    result = robustbench.run(systems, "swap", src=source, lang="ar-zh", p=1)
    page = visit(result.report, "#explorer?open=examples.inputs")
    page.set_viewport_size(PHONE)
    assert page.evaluate("getComputedStyle(document.querySelector('.noisy')).direction") == "rtl"
    assert page.get_attribute("#explored .output", "lang") == "zh"
    assert MARKUP in page.inner_text("#explored")
    assert MARKUP in page.inner_text("#curves .readout")
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_suite_and_merged_pages_are_accessible_on_a_phone(visit, result, cli, tmp_path):
    suite = shutil.copytree(STORED / "suite", tmp_path / "suite")
    assert cli("report", suite).status == 0
    merged, *_ = build_merged_report([RunDirectory(STORED / "run"), RunDirectory(result.path)], tmp_path / "merged")
    for path in (suite / "report.html", merged):
        page = visit(path)
        page.set_viewport_size(PHONE)
        assert page.locator("button:visible", has_text="Copy table").count() > 0
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert accessibility_faults(page) == []
