import math
from xml.etree import ElementTree

import matplotlib

from robustbench.reports.drawing import Grid, svg
from robustbench.reports.figures import Axis, Chart, Panel, Series, Style

SVG = "{http://www.w3.org/2000/svg}"
RED = Style("#ff0000", "o", "●", "solid")


def panel(top, label="a"):
    points = [(0, 0, 0, 0), (0.5, math.nan, math.nan, math.nan), (1, top, top, top)]
    return Panel("swap", Axis("p", 0, 1), Axis("BLEU", 0, top), [Series(label, RED, points)])


def texts(chart):
    return [each.text for each in ElementTree.fromstring(svg(chart)).iter(f"{SVG}text")]


def test_a_label_stays_text_in_any_script():
    assert "_$x$ <b>& 系统 [0m" in texts(Chart([panel(1, "_$x$ <b>& 系统\x1b[0m")], columns=1))


def test_each_panel_has_its_own_ticks_and_lies_where_the_page_looks_for_it():
    chart = Chart([panel(10), panel(5000), panel(10)], columns=2)
    assert [texts(chart).count(tick) for tick in ("10", "5000")] == [2, 1]
    grid, markers = Grid.of(chart), ElementTree.fromstring(svg(chart)).iter(f"{SVG}use")
    origins = [(float(each.get("x")), float(each.get("y"))) for each in markers][:6:2]
    row = grid.title + grid.height
    assert origins == [(grid.left + x, y - grid.below) for x, y in ((0, row), (grid.width, row), (0, 2 * row))]


def test_the_users_own_matplotlib_settings_change_nothing():
    chart = Chart([panel(10)], columns=1)
    usual = svg(chart)
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black", "savefig.bbox": "tight"}):
        assert svg(chart) == usual
