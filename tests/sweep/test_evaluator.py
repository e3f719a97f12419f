"""A stored answer is used only for the system that gave it."""

from pathlib import Path

import pytest

import robustbench
from robustbench.sweep.cache import ResumeFolder
from robustbench.sweep.translate import REPEATED_LINES, Evaluator
from robustbench.systems.base import Capabilities, UnfinishedError
from robustbench.systems.loaded import LoadedSystem
from robustbench.text.languages import parse_pair
from robustbench.text.segments import Translation

LINES = [f"zeile {number:03}" for number in range(100)]


class Engine:
    """A system with no fingerprint. It crashes after `lasts` lines, and gives no answer for those in `unanswered`."""

    description, fingerprint, capabilities = "an engine", None, Capabilities(remote=True)

    def __init__(self, answer=str.upper, lasts=None, unanswered=()):
        self.answer, self.lasts, self.unanswered, self.asked = answer, lasts, unanswered, []

    def translate(self, texts):
        self.asked += texts
        answers = [Translation("", failed=True) if t in self.unanswered else Translation(self.answer(t)) for t in texts]
        if self.lasts is not None and len(texts) > self.lasts:
            raise UnfinishedError("It crashed.", dict(enumerate(answers[: self.lasts])))
        return answers


def translate(engine, lines=LINES, folder="job"):
    evaluator = Evaluator("mine", LoadedSystem.plain(engine), parse_pair("de"))
    evaluator.resume_from(ResumeFolder(Path(folder)))
    return [each.text for _, each in sorted(evaluator.translate(lines).items())]


@pytest.fixture
def crashed():
    with pytest.raises(UnfinishedError):
        translate(Engine(lasts=60))


def test_the_same_system_repeats_a_few_lines_and_keeps_the_rest(crashed):
    assert translate(engine := Engine()) == [line.upper() for line in LINES]
    assert engine.asked[REPEATED_LINES:] == LINES[60:]
    assert not Path("job.1").exists()


def test_another_system_starts_over_and_the_earlier_work_can_still_be_resumed(crashed, caplog):
    assert translate(Engine(str.title)) == [line.title() for line in LINES]
    assert "job.1" in caplog.text
    assert translate(engine := Engine(), folder="job.1") == [line.upper() for line in LINES]
    assert len(engine.asked) == REPEATED_LINES + 40


def test_a_change_that_shows_only_in_a_late_and_small_call_is_noticed():
    translate(Engine())
    translate(Engine(), ["tipfeler"])
    assert translate(Engine(lambda line: line.upper().replace("TIPFELER", "TYPO")), ["tipfeler"]) == ["TYPO"]


@pytest.mark.parametrize("down", [Engine(lasts=0), Engine(unanswered=LINES[:60])])
def test_a_system_that_cannot_repeat_its_lines_neither_gets_nor_loses_the_stored_ones(crashed, down):
    with pytest.raises(robustbench.RobustbenchError):
        translate(down)
    translate(engine := Engine())
    assert len(engine.asked) == REPEATED_LINES + 40


@pytest.fixture
def run_with(monkeypatch, sweep):
    def run(engine, **arguments):
        monkeypatch.setattr("robustbench.sweep.translate.open_function", LoadedSystem.plain)
        monkeypatch.setattr(Engine, "__call__", None, raising=False)
        return sweep({"mine": engine}, **{"out": "run", "check": "none", "p": 1} | arguments)

    return run


def test_a_finished_run_with_an_unanswered_line_is_not_completed_by_another_system(run_with):
    run_with(Engine(unanswered=[Path("text.de").read_text().splitlines()[0]]))
    first = Path("run/scores.csv").read_text()
    run_with(Engine(str.title))
    run_with(Engine(str.title), out="fresh")
    assert Path("run/scores.csv").read_text() == Path("fresh/scores.csv").read_text() != first
    assert Path("run.1/scores.csv").read_text() == first
    assert not Path("run.2").exists()


def test_a_ranking_of_defences_that_was_interrupted_is_not_resumed_by_another_system(run_with):
    def picky(line):
        if line.endswith("!!"):
            raise ValueError("It crashed.")
        return line.upper()

    defences = {"shout": lambda line: f"{line}!!"}
    with pytest.raises(ValueError, match="crashed"):
        run_with(Engine(picky), defences=defences)
    again, fresh = (run_with(Engine(str.title), defences=defences, out=out) for out in ("run", "fresh"))
    assert again.remedies.equals(fresh.remedies)
