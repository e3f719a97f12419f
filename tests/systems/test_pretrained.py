"""The choice of language codes. The lists of NLLB, M2M100 and mBART-50 are the real ones, from transformers."""

import pytest

from robustbench.errors import InputError
from robustbench.systems.pretrained import LanguageTokens, find_direction
from robustbench.text.languages import parse_pair

OPUS = ">>cmn<< >>cmn_Hans<< >>cmn_Hant<< >>yue<< >>sh<< >>hr<< >>no<< >>nn<< >>pt<< >>pt_BR<< >>fra<< >>ara<< >>arz<<"


@pytest.fixture(scope="module")
def models(zoo):
    families = ["nllb", "m2m100", "mbart50", "madlad"]
    tokenizers = {name: zoo.transformers.AutoTokenizer.from_pretrained(zoo(name)) for name in families}
    found = {name: LanguageTokens.in_tokenizer(tokenizer) for name, tokenizer in tokenizers.items()}
    return found | {"opus": LanguageTokens.in_vocabulary(OPUS.split())}


def codes(model, pair, source_code=None):
    return find_direction(model, parse_pair(pair), None, source_code, None).codes


@pytest.mark.parametrize(
    ("family", "language", "expected"),
    [
        ("nllb", "ko", "kor_Hang"),
        ("nllb", "ps", "pbt_Arab"),
        ("nllb", "ar", "arb_Arab"),
        ("nllb", "zh", "zho_Hans"),
        ("nllb", "zh-TW", "zho_Hant"),
        ("nllb", "no", "nob_Latn"),
        ("nllb", "sr-Latn", None),
        ("m2m100", "pt-BR", "__pt__"),
        ("m2m100", "nb", "__no__"),
        ("m2m100", "fil", "__tl__"),
        ("mbart50", "ja", "ja_XX"),
        ("mbart50", "lb", None),
        ("madlad", "en-GB", "<2en>"),
        ("madlad", "ru-RU", "<2ru>"),
        ("madlad", "ru-Latn", "<2ru_Latn>"),
        ("madlad", "fr-CA", "<2fr_CA>"),
        ("madlad", "sr-Latn", "<2sh>"),
        ("opus", "sh", ">>sh<<"),
        ("opus", "nb", ">>no<<"),
        ("opus", "fr", ">>fra<<"),
        ("opus", "ar", ">>ara<<"),
        ("opus", "zh", ">>cmn_Hans<<"),
        ("opus", "pt-BR", ">>pt_BR<<"),
        ("opus", "bs", None),
    ],
)
def test_a_language_gets_its_own_code_or_is_refused(models, family, language, expected):
    if expected is None:
        with pytest.raises(InputError, match=f"no code for {language}"):
            codes(models[family], f"de:{language}")
    else:
        assert codes(models[family], f"de:{language}")["target"] == expected


@pytest.mark.parametrize(("language", "expected"), [("pt-BR", ">>pob<<"), ("pt", ">>por<<"), ("pt-PT", ">>por<<")])
def test_opus_mt_has_a_code_of_its_own_for_brazilian_portuguese(language, expected):
    assert codes(LanguageTokens.in_vocabulary([">>por<<", ">>pob<<"]), f"en:{language}") == {"target": expected}


@pytest.mark.parametrize("token", ["arz_Arab", "azb_Arab", "kas_Deva", "nno_Latn", "prs_Arab", "twi_Latn", "yue_Hant"])
def test_a_flores_code_gives_itself_and_not_a_related_language(models, token):
    assert codes(models["nllb"], f"{token}:en")["source"] == token


@pytest.mark.parametrize(
    ("declared", "language"),
    [("sh", "sh"), ("sh", "hr"), ("no", "nb"), ("deu", "de"), ("zho", "zh-TW"), ("jap", "ja"), ("fr+es", "es"),
     ("gem", "nl"), ("mul", "fi"), ("ROMANCE", "it")],
)  # fmt: skip
def test_a_marian_model_accepts_the_language_that_it_declares(declared, language):
    assert codes(LanguageTokens(declared_source=declared, declared_target="eng"), f"{language}:en") == {}


@pytest.mark.parametrize(("declared", "language"), [("deu", "fr"), ("fr+es", "de"), ("nb", "nn"), ("ceb", "tl")])
def test_a_marian_model_refuses_another_language_unless_the_user_insists(declared, language):
    with pytest.raises(InputError, match=f"target language is {declared[:2]}"):
        codes(LanguageTokens(declared_target=declared), f"en:{language}")
    with pytest.raises(InputError, match=f"source language is {declared[:2]}"):
        codes(LanguageTokens(declared_source=declared), f"{language}:en")
    assert codes(LanguageTokens(declared_source=declared), f"{language}:en", source_code=declared) == {}
