"""What users stored with format 1 must open in every later release, and a seed must mean the same noise."""

import json
import shutil
from pathlib import Path

import pytest

from robustbench.config import registry
from robustbench.noisers.noise import Noise
from robustbench.text.languages import Language

STORED = Path(__file__).parent / "stored"
PINS = json.loads((STORED / "noise.json").read_bytes())


@pytest.fixture
def v1(tmp_path):
    return shutil.copytree(STORED / "v1", tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("pin", PINS, ids=lambda pin: f"{pin['spec']} {pin['lang']}")
def test_a_seed_gives_the_noise_that_it_gave_or_the_noiser_has_a_new_version(pin, write):
    write("data/natural-noise/de.natural", ["Bahnhof Banhof Bahnhoff", "für fuer fur"])
    noise = Noise.parse(pin["spec"], Language(pin["lang"]))
    assert [part["version"] for part in noise.signature()] == pin["versions"], "pin the new version's noise"
    assert [each.text for each in noise.apply(pin["clean"], [0.5, 1], seed=0)] == pin["noisy"]


def test_every_noiser_that_needs_no_database_is_pinned():
    assert set(registry.names("noiser")) - {pin["spec"] for pin in PINS} == {"diacritics", "like"}  # see test_like.py


@pytest.mark.parametrize("embedder", ["bpe", "visual"])
def test_a_model_folder_translates(cli, v1, embedder):
    done = cli("translate", "--system", f"model:{v1 / embedder}", stdin="drei fünf eins\nacht zwei sieben vier\n")
    assert done.out == "three five one\neight two seven four\n"


def test_a_run_directory_is_reported_and_compared(cli, v1):
    done = cli("report", "run")
    assert done.status == 0
    assert "shout" in done.out
    assert "data:image/png" in (v1 / "run/report.html").read_text("utf-8")
    assert cli("compare", "run", "run", "--old-system", "visual", "--new-system", "shout").status == 1


def test_the_translations_in_a_stored_cache_are_used(cli, v1, write, monkeypatch, no_report):
    write("shouting.py", ["def shout(lines): raise AssertionError('not cached')"])
    monkeypatch.syspath_prepend(v1)
    flags = ["--src", "text.de", "--ref", "text.en", "--lang", "de", "--noise", "swap", "--p", 1, "--out", "again"]
    assert cli("run", "--system", "py:shouting:shout,version=1,label=shout", *flags).status == 0
    for path in (v1 / "run/outputs/shout").iterdir():
        assert (v1 / "again/outputs/shout" / path.name).read_bytes() == path.read_bytes()


def test_a_suite_is_reported_and_its_file_still_belongs_to_it(cli, v1):
    assert cli("report", "suite").status == 0
    assert "12.5" in (v1 / "suite/comparison.csv").read_text("utf-8")
    assert cli("run", "suite.toml", "--out", "suite", "--dry-run").status == 0


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("run/run.json", ["report", "run"]),
        ("suite/suite.json", ["report", "suite"]),
        ("bpe/config.json", ["translate", "--system", "model:bpe"]),
        ("suite.toml", ["run", "suite.toml", "--dry-run"]),
    ],
)
def test_a_newer_format_gets_a_message(cli, v1, name, arguments):
    text = (v1 / name).read_text("utf-8")
    (v1 / name).write_text(
        text.replace('"format_version": 1', '"format_version": 2').replace("n = 1", "n = 2"), "utf-8"
    )
    done = cli(*arguments)
    assert done.status == 2
    assert "Upgrade robustbench" in done.err
