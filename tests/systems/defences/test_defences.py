import pytest

import robustbench

ECHO = "py:builtins:list"  # gives its input back, so that the output is what the system saw


@pytest.mark.parametrize(
    ("options", "lang", "given", "seen"),
    [
        ("nfkc", "de", "Ｈａｕｓ ﬁnden", "Haus finden"),
        ("strip-marks", "ar", "أَنَا كِتَابٌ", "أنا كتاب"),
        ("strip-marks", "de", "u\u0308ber h\u0336ier", "über hier"),
        ("confusables", "de", "Dаs Наus, \u0406ch und Москва", "Das Haus, Ich und Москва"),
        ("confusables", "ru", "Moсквa и TED, oн", "Москва и TED, он"),
        ("spellcheck", "de", "Wir mssüen  nihct  wisesn, Kidner! 12", "Wir mssüen  nicht  wissen, Kinder! 12"),
        ("spellcheck", "fr", "l'hôtel est MAGNIFQIUE", "l'hôtel est MAGNIFIQUE"),
        ("spellcheck", "ru", "спаисбо", "спасибо"),
    ],
)
def test_a_defence_cleans_what_any_system_sees(cli, options, lang, given, seen):
    assert cli("translate", "--system", f"{ECHO},pre={options}", "--lang", lang, stdin=given).out == f"{seen}\n"


def test_spellcheck_takes_a_dictionary_for_a_language_that_it_lacks(cli, write):
    refused = cli("translate", "--system", f"{ECHO},pre=spellcheck", "--lang", "cs", stdin="x")
    assert (refused.status, "dictionary=FILE" in refused.err) == (2, True)
    words = write("cs.txt", ["Dobrý den, dobrý večer.", "ten den"])
    done = cli("translate", "--system", f"{ECHO},pre=spellcheck,dictionary={words}", "--lang", "cs", stdin="dobýr xen")
    assert done.out == "dobrý den\n"


def test_a_defended_model_is_cached_apart_and_recovers_what_its_baseline_loses(toy, write):
    model = f"model:{toy.model('bpe')}"
    systems = {"plain": model, "defended": f"{model},pre=confusables,baseline=plain"}
    files = {"src": write("toy.de", toy.sources), "ref": write("toy.en", toy.targets), "lang": "de"}
    table = robustbench.run(systems, "unicode", p=1, metric="bleu", **files).table.set_index(["system", "noise"])
    assert table.score["plain", "unicode"] < 50
    assert table.recovered["defended", "unicode"] == 1
    assert table.growth["plain", "unicode"] > 1.5
    assert table.growth["defended", "unicode"] == 1
