from pathlib import Path

import pytest

RUN = ["run", "--noise", "swap", "--p", "0.1,0.2,1", "--limit", 8, "--metric", "chrf", "--system", "files:away,label=s"]


@pytest.fixture
def handed(cli, no_report):
    done = cli(*RUN)
    assert done.status == 2
    assert "Not scored yet: Translate the" in done.err
    assert not Path("results").exists()
    return Path("away/source.txt").read_text().splitlines()


@pytest.mark.parametrize(("start", "end", "last"), [("", "\n", "\n"), ("\ufeff", "\r\n", ""), ("", "\n", "\n\n\n")])
def test_the_same_command_scores_what_was_translated_elsewhere(cli, handed, start, end, last):
    Path("away/translation.txt").write_bytes((start + end.join(handed).upper() + last).encode())
    assert cli(*RUN, "--out", "r").status == 0
    sources = {path.name: path.read_text() for path in Path("r/sources").iterdir()}
    assert sorted(handed) == sorted({line for text in sources.values() for line in text.splitlines()})
    assert all(Path("r/outputs/s", name).read_text() == text.upper() for name, text in sources.items())


def test_a_corrected_translation_is_not_hidden_by_the_cache(cli, handed, write):
    for name in ("first", "second"):
        write("away/translation.txt", [f"{name} {line}" for line in handed])
        assert cli(*RUN, "--out", name).status == 0
        assert Path(name, "outputs/s/clean.txt").read_text().startswith(name)


def test_a_missing_line_or_other_noise_is_refused_and_nothing_is_overwritten(cli, handed, write):
    write("away/translation.txt", handed[1:])
    assert f"has {len(handed) - 1}." in cli(*RUN).err
    write("away/translation.txt", handed)
    done = cli(*RUN, "--seed", 1)
    assert done.status == 2
    assert "written for other data or noise" in done.err
    assert Path("away/source.txt").read_text().splitlines() == handed
