"""What each noiser does to a chosen token."""

import hashlib
import string
from collections import Counter

import pytest

from robustbench.noisers.draws import Draws
from robustbench.specs import registry
from robustbench.text.languages import Language

GERMAN = set(string.ascii_lowercase + "äöüß")


def results(name, token, language="de", count=600, **options):
    noiser = registry.load("noiser", name)(Language(language), **options)
    return Counter(noiser.corrupt(token, Draws.for_segment(seed, name, token)) for seed in range(count))


def test_swap_takes_any_neighbours_the_edges_and_punctuation_included():
    found = results("swap", "Ort.")
    assert set(found) == {"rOt.", "Otr.", "Or.t"}
    assert min(found.values()) > 160
    assert set(results("swap", "a")) == {"a"}


def test_cambridge_shuffles_the_interior_of_four_characters_or_more():
    assert set(results("cambridge", "Blume")) == {"Blume", "Blmue", "Bulme", "Bumle", "Bmlue", "Bmule"}
    assert [set(results("cambridge", token)) for token in ("a", "ab", "abc")] == [{"a"}, {"ab"}, {"abc"}]


@pytest.mark.parametrize("name", ["swap", "cambridge"])
def test_permutations_keep_every_letter(name):
    assert {"".join(sorted(token)) for token in results(name, "Bananenkiste")} == {"".join(sorted("Bananenkiste"))}


def test_l33t_replaces_either_case():
    assert set(results("l33t", "abefiostvzABEFIOSTVZäx", count=1)) == {"483ƒ1057\\/2" * 2 + "äx"}


def test_unicode_crosses_between_cyrillic_and_latin():
    assert set(results("unicode", "аеосьмнВМНОСЯж", "ru", 1)) == {"aeocbMHBMHOCRж"}
    (twins,) = results("unicode", "aceopxyABCEHKMOPTXn", count=1)
    assert [ord(letter) for letter in twins] == [
        0x430, 0x441, 0x435, 0x43E, 0x440, 0x445, 0x443, 0x410, 0x412, 0x421, 0x415, 0x41D, 0x41A, 0x41C, 0x41E, 0x420,
        0x422, 0x425, ord("n"),
    ]  # fmt: skip


def test_delete_takes_one_character_and_never_the_last_one_left():
    assert set(results("delete", "Wal")) == {"al", "Wl", "Wa"}
    assert set(results("delete", "a")) == {"a"}


def test_insert_puts_any_letter_of_the_alphabet_at_any_place():
    expected = {"12"[:place] + letter + "12"[place:] for place in range(3) for letter in GERMAN}
    assert set(results("insert", "12", count=2000)) == expected


def test_substitute_puts_another_letter_of_the_alphabet():
    assert set(results("substitute", "a")) == GERMAN - {"a"}
    assert set(results("substitute", "1", "ru")) == set("абвгдеёжзийклмнопрстуфхцчшщъыьэюя")


def test_mix_takes_the_four_kinds_equally():
    kinds = Counter()
    for token, count in results("mix", "12345", count=4000).items():
        kinds[len(token), token.isdigit()] += count
    assert set(kinds) == {(4, True), (6, False), (5, False), (5, True)}
    assert all(count == pytest.approx(1000, abs=100) for count in kinds.values())


def test_the_generator_is_splitmix64():
    draws = Draws(0)
    assert [draws.bits(), draws.bits()] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@pytest.mark.parametrize("count", [0, 1, 300])
def test_many_numbers_at_once_equal_the_same_numbers_one_by_one(count):
    at_once, one_by_one = Draws(2**64 - 1), Draws(2**64 - 1)
    assert list(at_once.many_bits(count)) == [one_by_one.bits() for _ in range(count)]
    assert at_once.bits() == one_by_one.bits()


def test_mix_can_leave_one_kind_out():
    assert {len(token) for token in results("mix", "12345", without="delete")} == {5, 6}
    assert {len(token) for token in results("mix", "12345", without="swap") if token.isdigit()} == {4}


def test_harakat_puts_a_short_vowel_on_bare_arabic_letters_only():
    found = results("harakat", "كِتاب5a", "ar")
    assert set(found) == {f"كِت{first}اب{second}5a" for first in "\u064e\u064f\u0650" for second in "\u064e\u064f\u0650"}


def test_natural_merges_repeated_keys_and_drops_the_word_itself(write):
    write("data/natural-noise/de.natural", ["\ufeffHaus Hauss Haus Hauss\r", "", "Haus\tHuas", "nur nur"])
    found = results("natural", "Haus")
    assert set(found) == {"Hauss", "Huas"}
    assert min(found.values()) > 250
    assert [set(results("natural", token, count=3)) for token in ("haus", "Haus.", "nur")] == [
        {"haus"},
        {"Haus."},
        {"nur"},
    ]


def test_natural_takes_the_users_own_lexicon(cli, write):
    lexicon = write("my list.txt", ["casa caza"])
    assert cli("noise", f"natural:{lexicon}", "--lang", "es", "--p", 1, stdin="mi casa\n").out == "mi caza\n"


def test_natural_matches_a_word_whether_its_accents_are_composed_or_not(write):
    write("data/natural-noise/de.natural", ["fu\u0308r fuer", "schön schoen"])
    assert [set(results("natural", token, count=1)) for token in ("für", "scho\u0308n")] == [{"fuer"}, {"schoen"}]


def test_natural_chooses_misspellings_as_often_as_they_were_counted(write):
    write("data/natural-noise/de.natural", ["Haus\tHauss\t9", "Haus\tHuas\t1"])
    assert results("natural", "Haus", count=1000)["Hauss"] == pytest.approx(900, abs=30)


def test_counts_are_part_of_a_lexicons_identity_only_if_it_has_any(write):
    def identity(*rows):
        return registry.load("noiser", "natural")(Language("de"), str(write("lexicon", rows))).identity["lexicon"]

    assert identity("Haus Huas Hauss") == hashlib.sha256(b'{"Haus": ["Hauss", "Huas"]}').hexdigest()
    assert identity("Haus\tHuas\t2", "Haus\tHauss\t1") != identity("Haus\tHuas\t3", "Haus\tHauss\t1")
