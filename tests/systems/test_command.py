import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import robustbench
from robustbench.errors import InputError, RobustbenchError
from robustbench.systems.base import UnfinishedError

needs_proc = pytest.mark.skipif(not Path("/proc").is_dir(), reason="looks at /proc")


@pytest.fixture
def command(write):
    def spec(*code):
        script = write("my engine.py", ["import os, subprocess, sys, time", *code])
        return f"cmd:{shlex.quote(sys.executable)} {shlex.quote(str(script))}"

    return spec


def texts(engine, lines):
    return [output.text for output in engine.translate(lines)]


def test_it_is_started_once_for_a_sweep_of_any_size(command, no_report):
    spec = command("open('starts', 'a').write('x')", "for line in sys.stdin: print(line.upper(), end='')")
    path = robustbench.run({"shout": spec}, "swap,delete", metric="bleu").path
    source, output = ((path / name / "delete.p0.7.seed0.txt").read_text() for name in ("sources", "outputs/shout"))
    assert output == source.upper()
    assert Path("starts").read_text() == "x"


def test_reading_everything_first_and_flooding_standard_error_do_not_deadlock(command, system):
    spec = command("sys.stderr.write('x' * 3_000_000)", "text = sys.stdin.read()", "sys.stdout.write(text)")
    lines = [f"Größe {number} " * 20 for number in range(8000)]
    assert texts(system(f"{spec},timeout=60"), lines) == lines


def test_blank_lines_and_stray_line_breaks_keep_the_lines_aligned(command, system):
    spec = command("for line in sys.stdin.read().splitlines():", "  if line.strip(): print(f'<{line}>', end='\\r\\n')")
    assert texts(system(spec), ["a", "", "b\u2028c", " ", "d\re"]) == ["<a>", "", "<b c>", "", "<d e>"]


def test_a_byte_order_mark_and_a_missing_last_line_feed_change_nothing(system, write):
    script = write("engine.sh", [r"printf '\357\273\277a\n\nc'"])
    assert texts(system(f"cmd:sh {script}"), ["1", "2", "3"]) == ["a", "", "c"]


def test_a_pattern_picks_the_translations_out_of_other_output(command, system):
    spec = command("for n, line in enumerate(sys.stdin): print(f'S-{n}\\t{line}D-{n}\\t-0.5\\t{line.upper()}', end='')")
    assert texts(system(spec + r",pattern=^D-\d+\t\S+\t(.*)"), ["a", "b"]) == ["A", "B"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("print('one')", "was given 2 lines and wrote 1"),
        ("print('a\\nb\\nc')", "was given 2 lines and wrote 3"),
        ("print('a\\nb'); sys.exit(3)", "ended with status 3 after 2 of 2"),
        ("os.abort()", "ended with status"),
        ("while True: print('again')", "was stopped"),
        ("while True: print('again' * 999, end='')", "over the limit"),
        ("sys.stdout.buffer.write(b'\\xe4\\n\\xe4\\n')", "other than UTF-8 in line 1"),
    ],
)
def test_a_failure_shows_the_end_of_standard_error(command, cli, code, message):
    spec = command("print('early\\n' * 500 + 'out of memory', file=sys.stderr)", code)
    done = cli("translate", "--system", spec, stdin="a\nb\n")
    assert done.status == 1
    assert done.out == ""
    assert message in done.err
    assert done.err.endswith("out of memory\n")
    assert done.err.count("early") < 30


def has_ended(pid):
    state = Path(f"/proc/{pid}/cmdline")
    for _ in range(100):
        try:
            if not state.read_text():
                return True
        except OSError:
            return True
        time.sleep(0.1)
    return False


@needs_proc
def test_a_command_that_hangs_is_stopped_with_its_children(system, write):
    script = write("hang.sh", ["sleep 300 &", "echo $! >&2", "wait"])
    with pytest.raises(RobustbenchError, match=r"wrote nothing for 1 seconds .* after 0 of 2") as failure:
        texts(system(f"cmd:sh {script},timeout=1"), ["a", "b"])
    assert has_ended(str(failure.value).split()[-1])


@needs_proc
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_children_of_a_command_end_when_the_run_is_killed(write, ending):
    script = write("slow.sh", ["sleep 300 &", "echo $!", "wait"])
    code = (
        "import time; from robustbench.systems.command import CommandSystem\n"
        f"outputs = CommandSystem(None, 'sh {script}').translate(['a'])\n"
        "print(next(outputs), flush=True); time.sleep(300)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as run:
        child = int(run.stdout.readline())
        run.send_signal(ending)
    assert has_ended(child)


@pytest.mark.parametrize(
    ("script", "kept"),
    [
        pytest.param("head -n 58; once && exit 1", 58, id="crash"),
        pytest.param("head -n 58; once && kill -9 $$", 58, id="killed"),
        pytest.param("head -n 58", 58, id="a pipeline hides the crash"),
        pytest.param("head -n 58; once && printf 'line 5' && exit 1", 58, id="half a line"),
        pytest.param("head -n 58; once && echo 'Out of memory' && exit 1", 58, id="an error on standard output"),
        pytest.param(r"head -n 58; once && printf '\344\n'", 58, id="not UTF-8"),
        pytest.param("once && head -n 58; exit 1", 0, id="it no longer starts"),
        pytest.param("once && head -n 58 | sed 7d; exit 1", 0, id="a dropped line, and it no longer starts"),
        pytest.param("echo Loading; head -n 58; once && exit 1", 0, id="a banner"),
        pytest.param("echo Loading; once && head -n 58; exit 1", 0, id="a banner, and it no longer starts"),
        pytest.param("head -n 58 | grep -v 'line 7$'; once && exit 1", 0, id="a dropped line"),
        pytest.param("head -n 58 | sed '7p'; once && exit 1", 0, id="an added line"),
    ],
)
def test_after_a_crash_the_outputs_that_are_known_to_be_aligned_are_handed_over(system, write, script, kept):
    path = write("engine.sh", ["once() { mkdir crashed 2>/dev/null; }", script, "exit 0"])
    lines = ["", *(f"line {number}" for number in range(1, 61))]
    with pytest.raises(UnfinishedError) as failure:
        texts(system(f"cmd:sh {path}"), lines)
    finished = {position: result.text for position, result in failure.value.finished.items()}
    assert finished == {number: f"line {number}" for number in range(1, kept + 1)}


@pytest.mark.parametrize(
    "words",
    ["sh echo.sh --api-key {}", "sh echo.sh --key={}", "sh echo.sh -H 'Authorization: Bearer {}'", "KEY={} sh echo.sh",
     "./gone --key {}", "sh echo.sh {} | cat", "sh echo.sh '{}"],
)  # fmt: skip
def test_no_message_repeats_a_key_in_the_arguments(system, write, words):
    write("echo.sh", ['echo "$0: unknown arguments: $*" >&2', "exit 2"])
    with pytest.raises(RobustbenchError) as failure:
        texts(system("cmd:" + words.format("sk-planted-key")), ["a"])
    assert "planted" not in str(failure.value)


def test_the_description_names_only_the_program_and_its_own_words_start_a_new_line(system, write):
    write("echo.sh", ['echo "$0: $* $(cat)" >&2', "exit 2"])
    engine = system("cmd:sh echo.sh --api-key sk-planted-key")
    assert engine.description == "the command sh"
    with pytest.raises(RobustbenchError) as failure:
        texts(engine, ["private"])
    assert str(failure.value).splitlines() == [
        "The command sh ended with status 2 after 0 of 1 lines.",
        "The end of its standard error:",
        "echo.sh: --api-key [hidden] private",
    ]


def test_no_shell_reads_the_command(command, system):
    spec = command("print(sys.argv[1:])")
    assert texts(system(f"{spec} $HOME '*' a;b"), ["x"]) == ["['$HOME', '*', 'a;b']"]
    for wrong, message in ((f"{spec} | tee log", "no shell"), ("cmd:./gone", "not an executable"), ("cmd:'a", "split")):
        with pytest.raises(InputError, match=message):
            system(wrong)


def test_it_is_cached_only_under_a_version_that_the_user_vouches_for(command, no_report):
    spec = command("open('starts', 'a').write('x')", "sys.stdout.write(sys.stdin.read())")
    for option, starts in (("", 1), ("", 2), (",version=1", 3), (",version=1,timeout=99", 3), (",version=2", 4)):
        robustbench.run(spec + option, "none", limit=3)
        assert len(Path("starts").read_text()) == starts
