import gzip
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import robustbench
from robustbench.errors import InputError
from robustbench.text.lines import read_lines

GERMAN = ["Bitte zahlen Sie 1250 Euro an {name}.", "", "Eine Zeile\u2028mit Trenner\tund Tab.", "Guten Morgen!"]
ENGLISH = ["Please pay 1250 euros to {name}.", "", "A line\rwith a break.", "Good morning! "]


@pytest.fixture
def augment(write):
    defaults = {"lang": "de-en", "src": write("train.de", GERMAN), "ref": write("train.en", ENGLISH), "p": 1}
    return lambda noise="swap", **arguments: robustbench.augment(noise, **defaults | {"out": "noisy"} | arguments)


def test_the_source_gets_the_noise_of_the_noise_command_and_the_reference_stays(augment, cli):
    result = augment("keyboard+spacing", p=0.5, seed=3)
    expected = cli("noise", "keyboard+spacing", "--p", "0.5", "--seed", "3", stdin=Path("train.de").read_bytes())
    assert result.source.read_bytes().decode() == expected.out
    assert result.reference.read_bytes() == Path("train.en").read_bytes()
    assert f"changed {result.noised_share:.1%}" in expected.err
    assert result.lines == 4


def test_a_function_is_a_noiser_and_protected_spans_stay(augment):
    result = augment(lambda token: "x" * len(token), protect="numbers,placeholders")
    assert read_lines(result.source)[0].startswith("xxxxx xxxxxx xxx 1250 xxxx xx {name}")


def test_windows_line_ends_and_gzip_give_the_same_copy(augment):
    Path("packed.de.gz").write_bytes(gzip.compress(("\ufeff" + "\r\n".join(GERMAN) + "\r\n\r\n").encode()))
    assert augment(src="packed.de.gz", out="other").source.read_bytes() == augment().source.read_bytes()


def test_files_of_different_lengths_leave_no_output(augment, write):
    with pytest.raises(InputError, match=r"train\.de has 4 lines and .*short\.en has 2"):
        augment(ref=write("short.en", ENGLISH[:2]))
    assert not list(Path().glob("noisy/*"))


def test_the_input_is_never_overwritten(augment):
    first = augment()
    before = first.source.read_bytes()
    with pytest.raises(InputError, match="is not overwritten"):
        augment(src=first.source, ref=first.reference)
    with pytest.raises(InputError, match="is not a folder"):
        augment(out="train.de")
    assert first.source.read_bytes() == before
    assert read_lines(Path("train.de")) == GERMAN


def test_an_empty_file_is_refused(augment, write):
    with pytest.raises(InputError, match="no line with words"):
        augment(src=write("empty.de", []), ref=write("empty.en", []))


def test_a_copy_without_noise_is_flagged(augment):
    assert augment(p=0).warnings == ("swap changed no line, so the copy is the same as the input.",)


def test_memory_does_not_grow_with_the_corpus(augment, write, monkeypatch):
    monkeypatch.setattr("robustbench.training.augmentation._BATCH_LINES", 20)
    source, reference = write("big.de", ["Wort"] * 1000), write("big.en", ["word " * 1000] * 1000)
    augment(out="warm")
    tracemalloc.start()
    augment(src=source, ref=reference)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < reference.stat().st_size / 4


def test_the_command_imports_no_heavy_library(augment):
    arguments = "augment --lang de-en --src train.de --ref train.en --noise mix --p 1 --out noisy"
    command = [sys.executable, "-X", "importtime", "-m", "robustbench", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "in 3 of 4 lines" in done.stdout
    assert not {line.rsplit("|", 1)[-1].strip() for line in done.stderr.splitlines()} & {"torch", "pandas"}


def test_a_second_copy_into_a_folder_that_is_being_written_is_refused(augment):
    def noiser(token):
        with ThreadPoolExecutor() as pool:
            refusals.append(pool.submit(augment).exception())
        return "first"

    refusals = []
    assert read_lines(augment(noiser).source)[-1] == "first first"
    assert all("Another run is writing" in str(each) for each in refusals)


def test_what_a_killed_copy_left_is_cleared(augment, monkeypatch):
    def noiser(token):
        if token == "Guten":
            left.update({path: path.read_bytes() for path in Path("noisy").glob("*.partial")})
            raise KeyboardInterrupt
        return token

    monkeypatch.setattr("robustbench.training.augmentation._BATCH_LINES", 1)
    left = {}
    with pytest.raises(KeyboardInterrupt):
        augment(noiser)
    for path, content in left.items():  # a killed process does not tidy up
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    assert list(Path("noisy").glob("*.partial"))
    assert len(read_lines(augment().source)) == 4
    assert not list(Path("noisy").glob("*.partial"))
