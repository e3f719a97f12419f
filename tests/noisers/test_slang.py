import pytest

from robustbench.errors import UnavailableError
from robustbench.noisers.apply import Noise
from robustbench.noisers.slang import slang_table, standard_forms
from robustbench.text.languages import Language


def noised(text, lang="en"):
    return Noise.parse("slang", Language(lang)).apply(text, [1], seed=0)[0].text


@pytest.mark.parametrize(
    ("lang", "clean", "noisy"),
    [
        ("en", "Bicycles? I don’t know, to be honest.", "Bicycles? idk, tbh."),
        ("en", "Of course, BY THE WAY", "Ofc, BTW"),
        ("de", "Kommt irgendwie zum Beispiel morgen", "Kommt iwie zb morgen"),
        ("fr", "Merveilleux, beaucoup de fleurs s'il vous plaît", "Merveilleux, bcp de fleurs svp"),
    ],
)
def test_the_longest_phrase_is_replaced_and_keeps_its_case(lang, clean, noisy):
    assert noised(clean, lang) == noisy


def test_a_part_of_a_word_is_left_alone():
    assert noised("Youthful foreigners") == "Youthful foreigners"


def test_a_language_without_a_table_is_refused():
    with pytest.raises(UnavailableError, match="de, en, fr"):
        noised("Dobrý den", "cs")


def test_ambiguous_forms_are_written_but_not_read_back():
    assert "2" in slang_table("en")["to"]
    assert "2" not in standard_forms("en")
    assert standard_forms("en")["ppl"] == "people"
