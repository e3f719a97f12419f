import pytest

from robustbench.corpora import catalogue
from robustbench.noisers.real import by_kind, count_kinds, find_edits, typo_type
from robustbench.text.languages import Language, parse_pair

ENGLISH = Language("en")


@pytest.mark.parametrize(
    ("lang", "clean", "noisy", "kind"),
    [
        ("en", "See you tomorrow", "See u tomorrow", "abbreviation"),
        ("en", "The laboratory closed", "The lab closed", "abbreviation"),
        ("en", "Ask the project manager", "Ask the pm", "abbreviation"),
        ("en", "Bread and milk", "Bread & milk", "abbreviation"),
        ("en", "A yellow kite", "A yelolw kite", "misspelling"),
        ("en", "We met Ada", "We met ada", "case"),
        ("en", "It isn’t far", "It isnt far", "punctuation"),
        ("en", "Stop!", "Stop!!!", "punctuation"),
        ("en", "A green house", "A greenhouse", "spacing"),
        ("en", "Yes, now", "Yes,now", "spacing"),
        ("en", "It is slow", "It is slooooow", "repetition"),
        ("en", "A free ticket", "A fr33 ticket", "lookalike"),
        ("en", "A copy", "A сору", "lookalike"),
        ("en", "A ticket", "A tic\u200bket", "invisible"),
        ("en", "Well done", "Well done 🎉", "emoji"),
        ("en", "Open the door", "Open door", "dropped"),
        ("en", "It was cold", "It was like cold", "added"),
        ("en", "It was cold", "It was freezing", "other"),
        ("de", "Schöne Grüße", "Schöne Gruesse", "accents"),
        ("de", "Ich komme vielleicht", "Ich komme vllt", "abbreviation"),
        ("fr", "Le cœur a été pris", "Le coeur a été pris", "accents"),
        ("cs", "Děkuji za přání", "Děkuji za prani", "accents"),
        ("ru", "Это хорошо", "Это xopoшo", "lookalike"),
        ("ru", "Это мать", "Это Maтb", "lookalike"),
        ("ru", "Это ещё здесь", "Это еще здесь", "accents"),
        ("ar", "كتب الولد", "كَتَبَ الولد", "accents"),
        ("ar", "هذا جميل", "هذا جمييييل", "repetition"),
        ("ko", "정말 감사합니다", "정말감사합니다", "spacing"),
        ("ko", "정말 괜찮아요", "정말 괜찬아요", "misspelling"),
        ("ko", "이것은 무엇이", "이것은 무이엇", "misspelling"),
        ("ko", "책을 가지고", "책을 가고", "misspelling"),
        ("ja", "私は学校に行く。", "私は学校に行く", "punctuation"),
        ("ja", "私は学校に行く", "私学校に行く", "dropped"),
        ("ja", "私の学校", "私のののの学校", "repetition"),
        ("ja", "私の学校", "私の\u200b学校", "invisible"),
        ("zh", "我们已经到了", "我们以经到了", "misspelling"),
    ],
)
def test_an_edit_gets_its_kind(lang, clean, noisy, kind):
    assert [edit.kind for edit in find_edits(clean, noisy, Language(lang))] == [kind]


@pytest.mark.parametrize(
    ("noisy", "typo"),
    [("gardn", "delete"), ("gardden", "insert"), ("gerden", "substitute"), ("graden", "swap"), ("gerdin", "several")],
)
def test_a_misspelling_gets_its_type_of_typo(noisy, typo):
    assert typo_type("garden", noisy) == typo


def test_a_typo_in_korean_is_counted_in_syllables():
    assert typo_type("있습니다", "있니습다") == "swap"


def test_each_kind_is_applied_alone():
    lines = by_kind("Maybe the people left, Tom.", "maybe ppl lefft tom", ENGLISH)
    assert {kind: noised.text for kind, noised in lines.items()} == {
        "case": "maybe the people left, tom.",
        "dropped": "Maybe people left, Tom.",
        "abbreviation": "Maybe the ppl left, Tom.",
        "misspelling": "Maybe the people lefft, Tom.",
        "punctuation": "Maybe the people left Tom",
    }


def test_kinds_are_counted_over_lines():
    pairs = [("Hello, Tom.", "hello tom."), ("Fine", "Fine"), ("See you", "see u")]
    assert count_kinds(pairs, ENGLISH) == {"abbreviation": 1, "case": 3, "punctuation": 1}


def test_few_real_edits_are_left_as_other(real_data):
    corpus = catalogue.load("rocs-mt", parse_pair("en-de"))
    counts = count_kinds(zip(corpus.sources[:961], corpus.noisy[:961], strict=True), ENGLISH)
    assert counts["other"] <= 0.15 * sum(counts.values())
