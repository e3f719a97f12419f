"""The real CAMeL Tools, on a small model-written database.

CAMeL reads its data folder once, on import, so each case runs in a process of its own.
"""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest
import regex

from robustbench.noisers import arabic

has_camel = find_spec("camel_tools") is not None or str(arabic.camel_python()) != sys.executable
needs_camel = pytest.mark.skipif(not has_camel, reason="needs the extra 'arabic'")
INSTALL = "camel_data -i disambig-mle-calima-msa-r13"

# The stem as CAMeL normalises it, a reading, and its log-probability.
STEMS = [
    ("كتب", "كُتُب", -3),
    ("كتب", "كَتَبَ", -1),
    ("ذهب", "ذَهَبَ", -1),
    ("اكل", "أَكَلَ", -1),
    ("احمد", "أَحْمَد", -1),
    ("التفاحه", "التُفّاحَة", -1),
]


@pytest.fixture
def database(write):
    features = ["diac", "lex", "bw", "gloss", "pos", "pos_lex_logprob", "lex_logprob"]
    lines = ["###DEFINES###", *(f"DEFINE {name} {name}:*open*" for name in features), "###DEFAULTS###"]
    lines += [f"DEFAULT pos:{pos} diac:* lex:* bw:* gloss:*" for pos in ("noun", "digit", "punc", "latin", "foreign")]
    lines += ["###ORDER###", f"ORDER {' '.join(features)}", "###TOKENIZATIONS###", "###STEMBACKOFF###"]
    lines += ["###PREFIXES###", "\tP\tdiac: bw: gloss:", "###SUFFIXES###", "\tS\tdiac: bw: gloss:", "###STEMS###"]
    lines += [
        f"{stem}\tW\tdiac:{diac} lex:{diac} bw:{diac} gloss:x pos:noun pos_lex_logprob:{score} lex_logprob:{score}"
        for stem, diac, score in STEMS
    ]
    return write("small.db", [*lines, "###TABLE AB###", "P W", "###TABLE BC###", "W S", "###TABLE AC###", "P S"])


@pytest.fixture
def camel_folder(write, monkeypatch):
    catalogue = write("camel/catalogue.json", [json.dumps({"version": "0", "packages": {}, "components": {}})])
    monkeypatch.setenv("CAMELTOOLS_DATA", str(catalogue.parent))
    return catalogue.parent


def noise(spec, text):
    command = [sys.executable, "-m", "robustbench", "noise", spec, "--lang", "ar", "--p", "1"]
    return subprocess.run(command, input=text, capture_output=True, encoding="utf-8")


@needs_camel
def test_the_likeliest_reading_adds_its_marks_and_base_letters_stay(database, camel_folder):
    lines = ["«كتب».", "اكل احمد التفاحة", "ذهب \u0670 Zoom ٣ مجهول", "كُتب"]
    done = noise(f"diacritics,database={database}", "\n".join(lines))
    assert done.returncode == 0, done.stderr
    found = done.stdout.split("\n")
    assert found == ["«كَتَبَ».", "اَكَلَ اَحْمَد التُفّاحَة", "ذَهَبَ \u0670 Zoom ٣ مجهول", "كُتَبَ"]
    assert [regex.sub("[\u064b-\u0652]", "", line) for line in found[:3]] == lines[:3]


@needs_camel
def test_a_catalogue_without_the_database_names_the_command(camel_folder):
    done = noise("diacritics", "كتب")
    assert done.returncode == 2
    assert INSTALL in done.stderr
    assert "Traceback" not in done.stderr


def test_with_nothing_installed_the_command_is_named_and_nothing_is_fetched(tmp_path, monkeypatch):
    monkeypatch.setenv("CAMELTOOLS_DATA", str(tmp_path / "camel"))
    done = noise("diacritics", "كتب")
    assert done.returncode == 2
    assert INSTALL in done.stderr
    assert not (tmp_path / "camel").exists()
