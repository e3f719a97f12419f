"""One bad line never stops a system. The sample texts are model-written."""

from pathlib import Path

import pytest

from robustbench.errors import RobustbenchError
from robustbench.systems.lookup import open_function
from robustbench.systems.recovery import is_error_message, translate_chunk
from robustbench.text.segments import Translation

LINES = [f"line {number}" for number in range(40)]
NO_ANSWER = Translation("", failed=True)


def translate(engine, lines=LINES):
    finished = {}
    translate_chunk("mine", engine, lines, finished, lambda _: None)
    return finished


def expected(*bad):
    return {line: NO_ANSWER if line in bad else Translation(line) for line in LINES}


@pytest.mark.parametrize("bad", ["line 0", "line 17", "line 39"])
@pytest.mark.parametrize(
    "script",
    [
        pytest.param("awk '$0 == \"{}\" {{ exit 1 }} {{ print }}'", id="crashes"),
        pytest.param("sed '/^{}$/,$d'", id="a pipeline hides the crash"),
        pytest.param("text=$(cat); echo \"$text\" | grep -qx '{}' && exit 1; echo \"$text\"", id="reads all first"),
        pytest.param("sed '/^{}$/d'", id="drops the line"),
        pytest.param("sed '/^{}$/p'", id="writes two lines"),
        pytest.param("LC_ALL=C sed \"s/^{}$/$(printf '\\344')/\"", id="not UTF-8"),
    ],
)  # fmt: skip
def test_a_line_that_breaks_a_program_fails_alone(system, write, script, bad):
    assert translate(system(f"cmd:sh {write('engine.sh', [script.format(bad)])}")) == expected(bad)


def test_a_line_on_which_a_program_hangs_fails_alone(system, write):
    script = write("engine.sh", ['while read -r line; do [ "$line" = "line 5" ] && sleep 60; echo "$line"; done'])
    assert translate(system(f"cmd:sh {script},timeout=0.5")) == expected("line 5")


@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: None, lambda: "a" * 10**6])
def test_lines_that_break_a_function_fail_alone_and_one_warning_gives_the_cause(fault, caplog):
    bad = ["line 0", "line 1", "line 30"]
    engine = open_function(lambda lines: [fault() if line in bad else line for line in lines])
    assert translate(engine) == expected(*bad)
    assert caplog.text.count("fails on a line") == 1
    assert translate(engine, ["line 30"]) == {"line 30": NO_ANSWER}


@pytest.mark.parametrize("script", ["exit 1", "echo Loading; cat"])
def test_a_program_that_fails_on_any_line_stops_after_a_few_starts(system, write, script):
    path = write("engine.sh", ["echo >> starts", script])
    with pytest.raises(RobustbenchError, match="The command sh"):
        translate(system(f"cmd:sh {path}"))
    assert len(Path("starts").read_text()) <= 4


def test_a_crash_that_no_line_causes_is_an_error_and_the_aligned_outputs_are_kept(system):
    lines, finished = [f"line {number}" for number in range(1000)], {}
    with pytest.raises(RobustbenchError, match="given 1,000 lines and wrote 58"):
        translate_chunk("mine", system("cmd:head -n 58"), lines, finished, lambda _: None)
    assert 58 <= len(finished) < 400
    assert all(result == Translation(line) for line, result in finished.items())


def test_error_messages_among_the_outputs_fail(caplog):
    engine = open_function(lambda lines: ["Error 429: quota exceeded" if "3" in line else line for line in lines])
    assert translate(engine) == expected(*(line for line in LINES if "3" in line))
    assert "error message in place of 13 of its translations" in caplog.text


@pytest.mark.parametrize(
    "output",
    [
        "Error 429: quota exceeded",
        "[ERROR] rate limit reached, try again in 20s",
        "HTTP/1.1 503 Service Unavailable",
        "429 Too Many Requests",
        "openai.RateLimitError: Error code: 429 - {'error': {}}",
        "requests.exceptions.ConnectionError: Connection refused",
        '{"error": {"message": "You exceeded your current quota"}}',
    ],
)
def test_an_error_message_is_recognised(output):
    assert is_error_message(output, "Der Zug fährt um 12 Uhr ab.")


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("Fehler 429: Kontingent überschritten", "Error 429: quota exceeded"),
        ("خطأ ٤٠٤", "Error 404"),
        ("Fehler: Zeitüberschreitung der Verbindung", "Error: connection timed out"),
        ("fehler datei fehlt", "Error: the file is missing"),
        ("Terror kostete fünfhundert Leben.", "Terror cost 500 lives."),
        ("Fehler gab es in fünfhundert Fällen.", "Error occurred in 500 cases."),
        ("Vierhundert Gäste kamen.", "400 guests came."),
    ],
)
def test_a_translation_is_not_taken_for_an_error_message(source, output):
    assert not is_error_message(output, source)
