"""The command line and the Python API fill the same request, and planning it loads nothing."""

import inspect
from pathlib import Path

import pytest

import robustbench
from robustbench.cli import breaking, run
from robustbench.sweep.plan import make_plan
from robustbench.sweep.request import Request


@pytest.mark.parametrize("function", [run.run, breaking.break_system, robustbench.run, robustbench.find_breaks])
def test_no_command_or_function_has_a_default_of_its_own(function):
    parameters = inspect.signature(function).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    assert Request.from_flags(defaults) == Request.from_flags({})


def test_one_value_and_a_list_of_it_give_the_same_request():
    flags = {"system": "cmd:cat", "noise": "swap", "p": 0.5, "lang": "fr", "ref": "a.en", "ref_column": "en"}
    request = Request.from_flags(flags)
    assert request == Request.from_flags({name: [value] for name, value in flags.items()})
    assert (request.references, request.levels, request.lang) == ((Path("a.en"),), (0.5,), "fr")


def test_planning_opens_no_system_and_makes_no_noise():
    def noiser(token):
        pytest.fail("noise was made")

    plan = make_plan(Request.from_flags({"system": "py:absent:translate", "noise": noiser, "limit": 3}))
    assert (list(plan.systems), len(plan.corpus.sources)) == (["py:absent:translate"], 3)
