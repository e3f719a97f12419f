import string
from pathlib import Path

import icu
import pytest
import regex

from robustbench.noisers.apply import Noise
from robustbench.text.languages import Language, english_name, find_code, parse_language, parse_pair
from robustbench.text.tokens import alphabet, clusters, has_simple_clusters


@pytest.fixture
def russian_machine():
    """ICU takes its default locale from LANG when the process starts."""
    before = icu.Locale(icu.Locale.getDefault().getName())
    icu.Locale.setDefault(icu.Locale("ru_RU"))
    alphabet.cache_clear()
    english_name.cache_clear()
    yield
    icu.Locale.setDefault(before)


@pytest.mark.parametrize("tag", ["ar-Latn", "ru-Latn", "ht", "ace-Latn"])
def test_an_alphabet_that_cldr_lacks_is_the_scripts_own_on_any_machine(russian_machine, tag):
    assert "".join(alphabet(Language(tag))) == string.ascii_lowercase


def test_every_flores_code_resolves_to_its_own_script_on_any_machine(russian_machine):
    codes = Path(__file__).with_name("flores200.txt").read_text("ascii").split()
    for code in codes:
        language = parse_language(code)
        assert parse_pair(f"mul-{code}").target == language
        assert language.script == code[-4:]
        assert regex.match(r"\p{Latin}", english_name(language))
        letter = regex.compile("|".join(rf"\p{{Script_Extensions={each}}}" for each in language.unicode_scripts))
        letters = alphabet(language)
        assert sum(bool(letter.match(each)) for each in letters) > 0.9 * len(letters), code
        assert find_code(language, codes) == code


def test_the_quick_test_for_simple_clusters_agrees_with_unicodes_rules():
    simple = "".join(filter(has_simple_clusters, map(chr, range(0x20, 0x10000))))
    assert len(simple) > 30_000
    assert regex.findall(r"\X", simple) == list(simple)


def test_letters_are_inserted_in_the_script_of_the_tag():
    (noised,) = Noise.parse("insert", Language("kk-Arab")).apply("1 2 3", [1], 0)
    assert len(regex.findall(r"\p{Arabic}", noised.text)) == 3


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("ශ්\u200dරී.", ["ශ්\u200dරී", "."]),
        ("ද\u200d්ධ", ["ද\u200d්ධ"]),
        ("මල්ලි", ["ම", "ල්", "ලි"]),  # without a joiner, the virama is visible and there is no conjunct
        ("ಕನ್ನಡ", ["ಕ", "ನ್ನ", "ಡ"]),
        ("ខ្មែរ", ["ខ្មែ", "រ"]),
        ("ဗုဒ္ဓ", ["ဗု", "ဒ္ဓ"]),
        ("धर्म", ["ध", "र्म"]),
        ("й\u0301ö", ["й\u0301", "ö"]),
    ],
)
def test_a_conjunct_is_one_cluster(word, expected):
    assert clusters(word) == expected


@pytest.mark.parametrize(
    ("name", "tag", "version"),
    [
        ("swap", "si", 2),
        ("swap", "hi", 1),
        ("case", "tr", 2),
        ("case", "de", 1),
        ("mix", "ar-Latn", 2),
        ("insert", "ko-Hang", 2),
        ("mix", "ko", 1),
    ],
)
def test_a_noiser_has_a_new_version_only_for_the_languages_whose_noise_changed(name, tag, version):
    assert Noise.parse(name, Language(tag)).signature()[0]["version"] == version
