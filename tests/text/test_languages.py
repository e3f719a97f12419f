import pytest

from robustbench.errors import InputError
from robustbench.text.languages import (
    Language,
    Pair,
    english_name,
    find_code,
    parse_language,
    parse_pair,
    parse_source_language,
    stored_pair,
)


@pytest.mark.parametrize(
    ("text", "source", "target"),
    [
        ("de", "de", "en"),
        ("DE", "de", "en"),
        ("deu", "de", "en"),
        ("de_DE", "de-DE", "en"),
        ("de-DE", "de-DE", "en"),
        ("de_DE.UTF-8", "de-DE", "en"),
        ("zh-CN", "zh-CN", "en"),
        ("pt-BR", "pt-BR", "en"),
        ("pt-br", "pt-BR", "en"),
        ("zh-Hant", "zh-Hant", "en"),
        ("es-419", "es-419", "en"),
        ("mul", "mul", "en"),
        ("zh-tw", "zh-TW", "en"),
        ("ZH-TW", "zh-TW", "en"),
        ("fr_ca", "fr-CA", "en"),
        ("pt-pt", "pt-PT", "en"),
        ("de-ch", "de-CH", "en"),
        ("nl-be", "nl-BE", "en"),
        ("sv-se", "sv-SE", "en"),
        ("nb-no", "nb-NO", "en"),
        ("sah-RU", "sah-RU", "en"),
        ("en-de", "en", "de"),
        ("EN-DE", "en", "de"),
        ("de_en", "de", "en"),
        ("en_de", "en", "de"),
        ("de-fr", "de", "fr"),
        ("de-it", "de", "it"),
        ("en-ca", "en", "ca"),
        ("es-ca", "es", "ca"),
        ("sah-ru", "sah", "ru"),
        ("hsb-de", "hsb", "de"),
        ("mul-en", "mul", "en"),
        ("eng-deu", "en", "de"),
        ("zh:tw", "zh", "tw"),
        ("es:ar", "es", "ar"),
        ("en:pt-BR", "en", "pt-BR"),
        ("en-pt_BR", "en", "pt-BR"),
        ("eng_Latn-zho_Hans", "en", "zh-Hans"),
        ("en-zho_Hans", "en", "zh-Hans"),
    ],
)
def test_tags_and_pairs_are_told_apart(text, source, target):
    pair = parse_pair(text)
    assert pair == Pair(Language(source), Language(target))
    assert parse_pair(str(pair)) == pair
    assert stored_pair(str(pair)) == pair


@pytest.mark.parametrize("text", ["", "german", "xx", "de-", "de:", "en", "en-DE", "../de", "x-own", "en-deu-Latn"])
def test_what_is_no_pair_is_refused(text):
    with pytest.raises(InputError):
        parse_pair(text)


@pytest.mark.parametrize(("text", "region", "pair"), [("es-ar", "es-AR", "es:ar"), ("ca_es", "ca-ES", "ca:es")])
def test_a_value_with_two_likely_meanings_gets_both_spellings(text, region, pair):
    with pytest.raises(InputError, match=f"{region} for .* {pair} for "):
        parse_pair(text)


def test_a_stored_pair_is_never_read_as_a_region():
    assert stored_pair("fr-ca") == Pair(Language("fr"), Language("ca"))
    assert parse_pair("fr:ca").stored_name == "fr-ca"


def test_a_noiser_needs_no_target():
    assert parse_source_language("en").tag == "en"


@pytest.mark.parametrize(
    ("text", "base", "script", "region"),
    [
        ("de", "de", "Latn", None),
        ("arb_Arab", "ar", "Arab", None),
        ("arz_Arab", "arz", "Arab", None),
        ("cmn_Hans", "zh", "Hans", None),
        ("cmn-TW", "zh", "Hant", "TW"),
        ("yue", "yue", "Hant", None),
        ("pbt_Arab", "ps", "Arab", None),
        ("sh", "sr", "Latn", None),
        ("iw", "he", "Hebr", None),
    ],
)
def test_a_tag_resolves_to_a_language_a_script_and_a_region(text, base, script, region):
    language = parse_language(text)
    assert language.base == base
    assert language.script == script
    assert language.region == region


def test_the_script_decides_the_direction():
    assert [tag for tag in ("he", "ar", "ar-Latn", "kk-Arab", "ja") if Language(tag).right_to_left] == [
        "he",
        "ar",
        "kk-Arab",
    ]


@pytest.mark.parametrize(("tag", "name"), [("pt-BR", "Portuguese (Brazil)"), ("acm", "Mesopotamian Arabic")])
def test_a_language_has_an_english_name(tag, name):
    assert english_name(Language(tag)) == name


NLLB = (
    "aka_Latn arb_Arab arz_Arab kor_Hang nno_Latn nob_Latn pbt_Arab pes_Arab prs_Arab srp_Cyrl twi_Latn "
    "zho_Hans zho_Hant"
)


@pytest.mark.parametrize(
    ("text", "codes", "expected"),
    [
        ("ko", NLLB, "kor_Hang"),
        ("ps", NLLB, "pbt_Arab"),
        ("ar", NLLB, "arb_Arab"),
        ("ar-EG", NLLB, "arb_Arab"),
        ("fa", NLLB, "pes_Arab"),
        ("fa-AF", NLLB, "prs_Arab"),
        ("zh-TW", NLLB, "zho_Hant"),
        ("no", NLLB, "nob_Latn"),
        ("tw", NLLB, "twi_Latn"),
        ("sr-Latn", NLLB, None),
        ("ary", NLLB, None),
        ("yue", NLLB, None),
        ("lb", "de_DE en_XX fr_XX", None),
        ("ar", "ar_AR en_XX", "ar_AR"),
        ("en-GB", "en_xx_simple en", "en"),
        ("ru-RU", "RU ru ru_Latn", "ru"),
        ("pt", "pt_PT pt_br", "pt_br"),
        ("sh", "sh sr", "sh"),
        ("nb", "no nn", "no"),
        ("nn", "no", None),
        ("de", "<s> ger", "ger"),
        ("zh-Hant", "zh", None),
    ],
)
def test_a_code_is_found_only_for_the_same_language_and_script(text, codes, expected):
    assert find_code(parse_language(text), codes.split()) == expected


def test_a_bare_code_can_stand_for_every_script():
    assert find_code(Language("zh-Hant"), ["zh"], any_script=True) == "zh"
    assert find_code(Language("zh-Hant"), ["zh_Hans"], any_script=True) is None
