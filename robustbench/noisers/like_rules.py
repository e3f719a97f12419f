"""The general rules of the noiser `like`. They stand in for the edits that a profile's table does not list.

A table cannot hold the misspelling of a word that the profiled text never used. So the profile also measures how
often rare words and gaps get each sort of edit, and these rules make such edits at that rate.
"""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import regex

from robustbench.formats.profile import FrequentEdit
from robustbench.noisers.casual import Emoji
from robustbench.noisers.draws import Draws
from robustbench.noisers.encodings import Invisible
from robustbench.text.alignment import Place
from robustbench.text.languages import Language
from robustbench.text.tokens import clusters

PLAIN_MARKS = str.maketrans(dict(zip("„“”«»‚‘’–—", '"""""\'\'\'--', strict=True)) | {"…": "..."})
MARK = regex.compile(r"\p{Punctuation}")
_VOWEL = regex.compile(r"(?<=.)[aeiouаеиоуыэюя]", regex.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Site:
    """A word or a gap of a clean line."""

    text: str
    place: Place
    first: bool = False  # whether it is the line's first word


@dataclass(frozen=True)
class Rule:
    """A general edit: where it can happen, and what it does to the text there."""

    applies: Callable[[Site], bool]
    make: Callable[[str, Draws], str]  # gives "" for a word that is dropped


def _for_words(applies: Callable[[str], object], make: Callable[[str, Draws], str]) -> Rule:
    """A rule for each word of which `applies` is true."""
    return Rule(lambda site: site.place == "word" and bool(applies(site.text)), make)


def _for_gaps(applies: Callable[[str], object], make: Callable[[str, Draws], str]) -> Rule:
    """A rule for each gap of which `applies` is true."""
    return Rule(lambda site: site.place != "word" and bool(applies(site.text)), make)


def _at_random_letter(change: Callable[[str, Draws], str]) -> Callable[[str, Draws], str]:
    def make(word: str, draws: Draws) -> str:
        letters = clusters(word)
        # Writers seldom get the first letter wrong.
        place = 1 + draws.below(len(letters) - 1) if len(letters) > 1 else 0
        letters[place] = change(letters[place], draws)
        return "".join(letters)

    return make


def _swap(word: str, draws: Draws) -> str:
    letters = clusters(word)
    place = draws.below(len(letters) - 1)
    return "".join([*letters[:place], letters[place + 1], letters[place], *letters[place + 2 :]])


def _shorten(word: str, draws: Draws) -> str:
    """Keeps only the first few letters of the word, or leaves out its vowels."""
    letters = clusters(word)
    clipped = "".join(letters[: min(len(letters) - 2, 2 + draws.below(3))])
    return draws.choice([form for form in (clipped, _VOWEL.sub("", word)) if len(form) <= len(word) - 2])


def _without_accents(word: str) -> str:
    return unicodedata.normalize("NFC", regex.sub(r"\p{Mn}", "", unicodedata.normalize("NFD", word)))


def _change_mark(gap: str, draws: Draws) -> str:
    def other_mark(mark: regex.Match[str]) -> str:
        return draws.choice([each for each in (2 * mark[0], ",", ".") if each != mark[0]])

    return MARK.sub(other_mark, gap, count=1)


def _spelling_rules(letters: str) -> dict[str, Rule]:
    """`letters` are those that a writer may hit by mistake."""

    def has_letters(count: int) -> Callable[[str], bool]:
        return lambda word: word[0].isalpha() and len(clusters(word)) >= count

    delete = _at_random_letter(lambda letter, draws: "")
    insert = _at_random_letter(lambda letter, draws: letter + draws.choice([letter, draws.choice(letters or letter)]))
    substitute = _at_random_letter(lambda letter, draws: draws.choice(letters.replace(letter, "") or letter))
    return {
        "delete": _for_words(has_letters(2), delete),
        "insert": _for_words(has_letters(1), insert),
        "substitute": _for_words(has_letters(1), substitute),
        "swap": _for_words(has_letters(2), _swap),
        "several": _for_words(has_letters(4), lambda word, draws: substitute(delete(word, draws), draws)),
        "abbreviation": _for_words(has_letters(4), _shorten),
        "repetition": _for_words(has_letters(1), _at_random_letter(lambda each, draws: each * (3 + draws.below(3)))),
        "split": _for_words(has_letters(2), _at_random_letter(lambda letter, draws: f" {letter}")),
        "accents": _for_words(lambda word: _without_accents(word) != word, lambda word, _: _without_accents(word)),
    }


def _case_rules(language: Language) -> dict[str, Rule]:
    def has_capital(site: Site) -> bool:
        return site.place == "word" and site.text != site.text.lower()

    return {
        "lower_first": Rule(lambda site: site.first and has_capital(site), lambda word, _: language.lower(word)),
        "lower": Rule(lambda site: not site.first and has_capital(site), lambda word, _: language.lower(word)),
        "upper": _for_words(lambda word: word != word.upper(), lambda word, _: language.upper(word)),
        "capitalise": _for_words(lambda word: word[0].islower(), lambda word, _: language.upper(word[0]) + word[1:]),
    }


def _punctuation_rules() -> dict[str, Rule]:
    return {
        "drop_apostrophe": _for_words(MARK.search, lambda word, _: MARK.sub("", word)),
        "plain_marks": Rule(
            lambda site: site.text != site.text.translate(PLAIN_MARKS), lambda text, _: text.translate(PLAIN_MARKS)
        ),
        "drop_marks": _for_gaps(MARK.search, lambda gap, _: " " if " " in gap else ""),
        "change_mark": _for_gaps(MARK.search, _change_mark),
        "stray_space": _for_gaps(MARK.search, lambda gap, _: gap.replace(" ", "") if " " in gap else f" {gap}"),
        "join": Rule(lambda site: site.place == "between" and site.text == " ", lambda gap, _: ""),
    }


def general_rules(language: Language, edits: Sequence[FrequentEdit]) -> dict[str, Rule]:
    """The rules by name. Some take their material, such as the words that writers add, from the table of edits."""
    added, other = ([edit.noisy for edit in edits if edit.kind == kind] for kind in ("added", "other"))
    lookalikes = {
        old: new
        for edit in reversed(edits)
        if edit.kind == "lookalike" and len(edit.clean) == len(edit.noisy)
        for old, new in zip(edit.clean, edit.noisy, strict=True)
        if old.lower() != new.lower()
    }
    letters = "".join(filter(str.isalpha, "".join(edit.clean for edit in edits if edit.kind == "misspelling").lower()))
    space, emoji = " " if language.spaced else "", Emoji(language)
    return {
        **_spelling_rules(letters[:1000]),
        **_case_rules(language),
        **_punctuation_rules(),
        "lookalike": _for_words(
            lambda word: any(letter in lookalikes for letter in word),
            lambda word, _: "".join(lookalikes.get(letter, letter) for letter in word),
        ),
        "invisible": _for_words(bool, Invisible(language).corrupt),
        "emoji": Rule(lambda site: site.place == "end", lambda gap, draws: emoji.corrupt(gap + space, draws)),
        "dropped": _for_words(bool, lambda word, _: ""),
        "added": _for_words(lambda word: added, lambda word, draws: word + space + draws.choice(added)),
        "other": _for_words(lambda word: other, lambda word, draws: draws.choice(other)),
    }
