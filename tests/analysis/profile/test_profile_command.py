import json
from pathlib import Path

import pytest

import robustbench
from robustbench.analysis.profile import sample
from robustbench.analysis.profile.build import build_profile
from robustbench.text.languages import Language

# Each pair has 10 tokens. The first has one abbreviation and a missing full stop, and the second has one slip.
CLEAN = ["Can you send the parcel to the new office today.", "We hope that your order will come to you soon."] * 60
NOISY = ["Can u send the parcel to the new office today", "We hope that your oredr will come to you soon."] * 60


@pytest.fixture
def flags(write):
    return ["--lang", "en-de", "--noisy", write("raw.en", NOISY), "--clean", write("fixed.en", CLEAN)]


def test_the_command_prints_saves_and_draws_the_kinds(cli, flags):
    done = cli("profile", *flags, "--out", "traffic.json")
    assert done.status == 0
    assert "180 edits in 120 lines: 15.0 per 100 tokens" in done.out
    assert "you → u" in done.out
    assert "swap 100%" in done.out
    assert Path("traffic.kinds.png").read_bytes().startswith(b"\x89PNG")
    edits = json.loads(Path("traffic.json").read_bytes())["edits"]
    assert {"clean": "you", "noisy": "u", "kind": "abbreviation", "place": "word"} | {
        "count": 60,
        "clean_count": 120,
        "noisy_count": 60,
    } in edits


def test_raw_text_alone_gives_estimates_and_names_what_cannot_be_seen(cli, flags):
    done = cli("profile", *flags[:4])
    assert "180 edits in 120 lines" in done.out
    assert "cannot be seen without corrected lines: dropped, added, other" in done.out


def test_the_python_function_takes_lines_and_gives_a_table():
    result = robustbench.profile(iter(NOISY), iter(CLEAN), lang="en")
    assert dict(zip(result.table.kind, result.table.per_100_tokens, strict=True)) == {
        "abbreviation": 5.0,
        "misspelling": 5.0,
        "punctuation": 5.0,
    }
    assert result.path is None
    assert result.warnings == ()


def test_a_table_is_read_by_its_column(write):
    table = write("raw.csv", ["id,en", *(f"{number},{line}" for number, line in enumerate(NOISY))])
    assert robustbench.profile(table, CLEAN, lang="en").table.edits.sum() == 180


def test_a_large_file_is_streamed_with_the_same_result(write, monkeypatch):
    monkeypatch.setattr("robustbench.analysis.profile.api._SMALL_FILE_BYTES", 100)
    monkeypatch.delattr("robustbench.analysis.profile.api.read_segments")
    assert robustbench.profile(write("raw.en", NOISY), write("fixed.en", CLEAN), lang="en").table.edits.sum() == 180


def test_a_missing_value_among_the_lines_is_named():
    with pytest.raises(robustbench.InputError, match=r"Line 2 .* nan"):
        robustbench.profile(["Hello", float("nan")], ["Hello", "there"], lang="en")


def test_blank_lines_and_spaces_at_the_ends_are_not_noise():
    profile, _ = build_profile([" Good day. ", "", "Bye.", ""], ["Good day.", "", "Bye."], Language("en"))
    assert profile.lines == 2
    assert profile.noisy_lines == 0


def test_rates_cover_all_lines_when_the_table_comes_from_a_sample(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_CHARACTERS", 2000)
    profile, _ = build_profile(NOISY, CLEAN, Language("en"))
    assert profile.kinds["abbreviation"].edits == 60
    assert 38 <= profile.sampled_lines <= 44  # the lines have 46 or 48 characters
    assert max(edit.count for edit in profile.edits) < 40


@pytest.mark.parametrize(
    ("noisy", "clean", "message"),
    [(NOISY, CLEAN[:-1], "noisy text has 120 lines, and the clean text has fewer"), ([""], [""], "no text to profile")],
)
def test_unusable_text_is_refused(cli, write, noisy, clean, message):
    done = cli("profile", "--lang", "en", "--noisy", write("a.en", noisy), "--clean", write("b.en", clean))
    assert done.status == 2
    assert message in done.err


def test_another_file_is_not_overwritten(cli, flags):
    done = cli("profile", *flags, "--out", "raw.en")
    assert done.status == 2
    assert Path("raw.en").read_text("utf-8").splitlines() == NOISY


@pytest.mark.parametrize(
    ("noisy", "clean", "warning"),
    [
        (NOISY[:10], CLEAN[:10], "only 10 lines"),
        (NOISY, CLEAN[::-1], "no counterpart"),
        (["Können Sie das Paket heute noch schicken?"] * 100, None, "Few of the words are common in English"),
    ],
)
def test_doubtful_text_gets_a_warning(noisy, clean, warning):
    (found,) = robustbench.profile(noisy, clean, lang="en").warnings
    assert warning in found
