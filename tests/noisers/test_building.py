"""The user's own noisers, as `py:MODULE:NAME` and as plain functions."""

import importlib
import sys

import pytest

import robustbench
from robustbench.noisers.apply import Noise
from robustbench.text.languages import Language

GERMAN = Language("de")
MODULE = '''
import random
print("loading")

def shout(token):
    """Writes a word in capitals."""
    print("shouting")
    return token.upper()

def tail(token, draws):
    return token + draws.choice("xyz")

class Stutter:
    def __init__(self, language, *, times: int = 1):
        self.times = times

    def corrupt(self, token, draws):
        return f"{token[0]}-" * self.times + token

class NoLanguage:
    def corrupt(self, token, draws): ...

def unseeded(token): return token + str(random.random())
def silent(token): pass
def two_lines(token): return token + "\\n"
def crash(token): return token[99]
def three(token, draws, level): ...
number = 3
'''


@pytest.fixture(autouse=True)
def module(write, monkeypatch):
    monkeypatch.syspath_prepend(write("my_noise.py", [MODULE]).parent)
    yield
    sys.modules.pop("my_noise", None)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("py:my_noise:shout", "GUTEN TAG\n"),
        ("py:my_noise:Stutter,times=2", "g-g-guten T-T-Tag\n"),
        ("py:my_noise:Stutter+py:my_noise:shout+l33t", "G-GU73N 7-74G\n"),
        ("py:builtins:str.title", "Guten Tag\n"),
    ],
)
def test_a_function_or_class_is_a_noiser_and_what_it_prints_stays_out_of_the_text(cli, spec, expected):
    assert cli("noise", spec, "--p", 1, stdin="guten Tag\n").out == expected


def test_a_function_gives_the_same_noise_by_name_and_as_an_object():
    line = "eins zwei drei vier fünf sechs sieben acht"
    by_name, as_object = Noise.parse("py:my_noise:tail", GERMAN), Noise.of(sys.modules["my_noise"].tail, GERMAN)
    half, whole = by_name.apply(line, [0.5, 1], 0)
    assert as_object.apply(line, [0.5, 1], 0) == [half, whole]
    assert set() < set(half.edits) < set(whole.edits)
    assert as_object.label == "tail"


def test_a_run_takes_a_noiser_object_that_has_no_version(no_report):
    stutter = importlib.import_module("my_noise").Stutter(GERMAN)
    result = robustbench.run(list, stutter, p=1, limit=1, metric="chrf")
    (noisy,) = result.path.glob("sources/*.p1.0.seed0.txt")
    assert noisy.read_text("utf-8").startswith("D-Der B-Bus")


def test_its_docstring_explains_it():
    assert Noise.parse("py:my_noise:shout", GERMAN).explanation == "Writes a word in capitals."


def test_editing_the_function_changes_the_signature(write):
    before = Noise.parse("py:my_noise:shout", GERMAN).signature()
    write("my_noise.py", [MODULE.replace("upper", "swapcase")])
    importlib.reload(sys.modules["my_noise"])
    assert Noise.parse("py:my_noise:shout", GERMAN).signature() != before


@pytest.mark.parametrize(
    ("spec", "status", "message"),
    [
        ("py", 2, "py:MODULE:NAME"),
        ("py:my_noise.py:shout", 2, "without .py"),
        ("py:my_noise:missing", 2, "no attribute 'missing'"),
        ("py:my_noise", 2, "is not a noiser"),
        ("py:my_noise:number", 2, "is not a noiser"),
        ("py:my_noise:three", 2, "must take a token"),
        ("py:my_noise:NoLanguage", 2, "__init__(self, language)"),
        ("py:my_noise:shout,times=2", 2, "Only a class"),
        ("py:my_noise:Stutter,times=often", 2, "times=often is not valid"),
        ("py:my_noise:unseeded", 2, "draws.choice"),
        ("py:my_noise:silent", 1, "returned None"),
        ("py:my_noise:two_lines", 1, "no line break"),
        ("py:my_noise:crash", 1, "IndexError"),
    ],
)
def test_a_mistake_gets_a_message_that_names_it(cli, spec, status, message):
    done = cli("noise", spec, "--p", 1, stdin="guten Tag\n")
    assert done.status == status
    assert message in " ".join(done.err.split())
    assert done.out == ""
