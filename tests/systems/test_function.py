import sys

import pytest

from robustbench.errors import InputError, RobustbenchError
from robustbench.systems.base import UnfinishedError
from robustbench.text.segments import Translation

MODULE = [
    "def shout(lines):",
    "  print('busy')",
    "  return map(str.upper, lines)",
    "def fail(lines): 1 / 0",
    "def invert(lines): return (str(1 / int(line)) for line in lines)",
    "def leave(lines): raise SystemExit(0)",
    "def table(lines): return {line: line.upper() for line in lines}",
    "print('loaded')",
]


@pytest.fixture(autouse=True)
def own_module(write, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write("mine.py", MODULE)
    yield
    sys.modules.pop("mine", None)


def test_a_function_in_this_folder_is_found_and_its_prints_stay_out_of_the_results(cli):
    done = cli("translate", "--system", "py:mine:shout", stdin="a\nb\n")
    assert done.out == "A\nB\n"
    assert "busy" in done.err


def test_what_it_raises_is_reported_with_its_place(cli):
    done = cli("translate", "--system", "py:mine:fail", stdin="a\n")
    assert done.status == 1
    assert "ZeroDivisionError" in done.err
    assert "mine.py, line 4" in done.err


def test_a_generator_that_raises_hands_over_what_it_had_finished(system):
    with pytest.raises(UnfinishedError, match="ZeroDivisionError") as failure:
        list(system("py:mine:invert").translate(["2", "4", "0", "5"]))
    assert failure.value.finished == {0: Translation("0.5"), 1: Translation("0.25")}


@pytest.mark.parametrize(("name", "message"), [("leave", "raised SystemExit"), ("table", "list of strings")])
def test_an_exit_or_a_dict_is_an_error_and_not_a_result(system, name, message):
    with pytest.raises(RobustbenchError, match=message):
        list(system(f"py:mine:{name}").translate(["a"]))


def test_a_script_that_exits_on_import_is_a_wrong_input(system, write):
    write("script.py", ["raise SystemExit(0)"])
    with pytest.raises(InputError, match="exits when it is imported"):
        system("py:script:translate")
