"""Guesses the corrected form of a line, for text that has no corrections.

It mends only what can be seen in a word or a gap on its own. It is meant for counting noise: a single guess can
be wrong.
"""

import itertools
import math
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

import regex

from robustbench.errors import UnavailableError
from robustbench.noisers.real import DIGITS_FOR_LETTERS, RealEdit, classify, unaccented_forms
from robustbench.noisers.slang import standard_forms
from robustbench.profiles.fit import SampledLine, is_in_capitals
from robustbench.store.profile import KINDS, Kind
from robustbench.text.alignment import Place, pieces, place_of
from robustbench.text.languages import Language
from robustbench.text.tokens import alphabet, skeleton
from robustbench.text.words import WordFrequencies, in_case_of, is_english_i, tidy_gap, with_capital

# Frequencies are on the Zipf scale: the base-10 logarithm of the occurrences in a billion words.
_RARE = 3.0  # a more frequent word is never taken for a misspelling
_FAMILIAR = 3.5  # a less frequent word is never proposed as a correction
_COMMON = 5.0
_TYPO_MARGIN = 2.0  # a correction must be 100 times as frequent as the misspelling
_MARK_MARGIN = 1.0  # and 10 times, if only an accent or an apostrophe is missing
_LONGEST_WORD = 30
_RUN = regex.compile(r"([\p{L}ー])\1{2,}", regex.IGNORECASE)
_ROMAN_NUMERAL = regex.compile(r"[IVXLCDM]+|[ivx]+")
_NUMBER_WITH_UNIT = regex.compile(r"\d+\p{L}{1,2}|\p{L}+\d+")
# Writers of these languages join words into new ones, so an unlisted word that splits into two is no mistake.
_COMPOUNDING = {"da", "de", "fi", "hu", "is", "nb", "nl", "sv"}


class Speller:
    """Guesses the standard spelling of one word, from word frequencies and Unicode's properties."""

    def __init__(self, language: Language) -> None:
        self._language, self._words = language, WordFrequencies(language)
        self.has_word_list = self._words.available
        try:
            self._alphabet = alphabet(language)
        except UnavailableError:
            self._alphabet = ()
        self._own_letters = {*self._alphabet, *(letter.upper() for letter in self._alphabet)}

    def zipf(self, word: str) -> float:
        """The word's frequency, or 0 if it is not listed."""
        frequency = self._words.share(word)
        return math.log10(frequency) + 9 if frequency else 0.0

    def is_common(self, word: str) -> bool:
        return self.zipf(word) >= _COMMON

    def _best(self, word: str, candidates: Iterable[str], margin: float) -> str | None:
        """The most frequent candidate, if it is frequent enough and beats the word by the margin."""
        best = max(sorted(candidates), key=self.zipf, default=None)
        return best if best and self.zipf(best) >= max(_FAMILIAR, self.zipf(word) + margin) else None

    @cached_property
    def _letters_by_shape(self) -> dict[tuple[str, bool], str]:
        """The language's own letter for each look-alike shape and case."""
        letters = sorted(self._own_letters, reverse=True)
        return {(skeleton(letter), letter.isupper()): letter for letter in letters if letter.lower() != letter.upper()}

    def with_own_letters(self, word: str) -> str:
        """The word with the language's own letters in place of look-alike characters."""
        word = unicodedata.normalize("NFC", word)
        if self._language.spaced and regex.search(r"[０-ｚ\p{Math}]", word):
            return unicodedata.normalize("NFKC", word)
        foreign = {letter for letter in word if letter.isalpha()} - self._own_letters
        if foreign and (by_shape := self._letters_by_shape):
            own = {letter: by_shape.get((skeleton(letter), letter.isupper()), letter) for letter in foreign}
            guess = "".join(own.get(letter, letter) for letter in word)
            mixed = not self._own_letters.isdisjoint(word)
            if self._own_letters.issuperset(own.values()) and (mixed or (len(word) > 2 and self.is_common(guess))):
                return guess
        digits = sum(map(str.isdigit, word))
        if 0 < digits <= len(word) - 2 and digits <= 4 and not _NUMBER_WITH_UNIT.fullmatch(word):
            letters = itertools.product(*(DIGITS_FOR_LETTERS.get(each, each) for each in word))
            return self._best(word, map("".join, letters), _TYPO_MARGIN) or word
        return word

    def _squeezed(self, word: str) -> str | None:
        if not _RUN.search(word) or _ROMAN_NUMERAL.fullmatch(word) or word.lower() == "www":
            return None
        single, double = _RUN.sub(r"\1", word), _RUN.sub(r"\1\1", word)
        return self._best(word, [single, double], 0.1) if self.has_word_list else single

    @cached_property
    def _marked_words(self) -> dict[str, list[str]]:
        """The familiar words that have an accent or an apostrophe, by their form without it."""
        words: dict[str, list[str]] = {}
        for word, frequency in self._words.shares.items():
            if frequency >= 10 ** (_FAMILIAR - 9) and not (word.isascii() and word.isalpha()):
                for bare in unaccented_forms(word) - {word}:
                    words.setdefault(bare, []).append(word)
        return words

    def _one_typo_away(self, word: str) -> Iterator[str]:
        # A listed word with another last letter is more often an inflected form than a typo.
        for place in range(len(word) - 1 if self.zipf(word) else len(word) + 1):
            head, tail = word[:place], word[place:]
            yield head + tail[1:]
            yield head + tail[1:2] + tail[:1] + tail[2:]
            for letter in self._alphabet:
                yield head + letter + tail
                yield head + letter + tail[1:]

    def _two_words(self, word: str) -> str | None:
        if self._language.base in _COMPOUNDING or self.zipf(word) or self._language.right_to_left:
            return None
        cuts = [(word[:place], word[place:]) for place in range(2, len(word) - 2)]
        return next((" ".join(cut) for cut in cuts if all(map(self.is_common, cut))), None)

    def respelled(self, word: str, may_be_name: bool) -> str | None:
        """The word with its repeated letters, missing marks or one typo mended, or None if it seems right."""
        if squeezed := self._squeezed(word):
            return squeezed
        if may_be_name or not self.has_word_list or not word.isalpha() or len(word) > _LONGEST_WORD:
            return None
        lower = self._language.lower(word)
        guess = self._best(lower, self._marked_words.get(lower.casefold(), ()), _MARK_MARGIN)
        # Arabic and Hebrew join one-letter words to the next word, so most rare words are one letter from a common one.
        suspect = not self.zipf(word) if self._language.right_to_left else self.zipf(word) < _RARE
        if not guess and len(word) >= 4 and suspect:
            listed = filter(self._words.shares.__contains__, self._one_typo_away(lower.casefold()))
            guess = self._best(lower, listed, _TYPO_MARGIN) or self._two_words(lower)
        return guess and in_case_of(word, guess, self._language)


_INVISIBLE = regex.compile(r"[\u200b\u2060\ufeff\u00ad]")
# The joiners are part of the spelling in Persian and in Indic scripts, and of emoji.
_STRAY_JOINER = regex.compile(r"(?<=\p{Cased})[\u200c\u200d]")
_EMOJI = regex.compile(
    r" ?(?:[\p{Extended_Pictographic}\p{Regional_Indicator}--[©®™]][\p{Emoji_Modifier}\ufe0f\u200d]*"
    r"|(?<= )[:;]-?[()]+)",
    regex.V1,
)
_REPEATED_MARK = regex.compile(r"([!?！？؟,，،、。])\1+")
_SPACE_BEFORE_MARK = regex.compile(r"^ (?=[!?])")  # which is right in French


class Guesser:
    """Guesses corrections in one language. `kinds` holds the kinds of noise that it can see in that language."""

    def __init__(self, language: Language) -> None:
        self._language, self.speller = language, Speller(language)
        self._slang = standard_forms(language.base)
        is_visible = {
            "abbreviation": bool(self._slang),
            "misspelling": self.speller.has_word_list,
            "accents": self.speller.has_word_list,
            "case": language.cased,
        } | dict.fromkeys(["dropped", "added", "other"], False)
        self.kinds: tuple[Kind, ...] = tuple(kind for kind in KINDS if is_visible.get(kind, True))
        self._word = lru_cache(maxsize=2**18)(self._guess_word)
        self._gap = lru_cache(maxsize=2**14)(self._guess_gap)

    def _classified(self, guess: str, text: str, place: Place) -> tuple[str, Kind | None]:
        """The guess and its kind of noise. If the guess changes too much to be trusted, the text stays as it is."""
        kind = None if guess == text else classify(guess, text, place, self._language)
        return (guess, kind) if kind in self.kinds else (text, None)

    def _guess_word(self, word: str, first: bool, alone: bool, in_capitals: bool) -> tuple[str, Kind | None]:
        """`alone` is false for a part of an address, a hashtag or the like, which is not respelled."""
        guess = _STRAY_JOINER.sub("", _INVISIBLE.sub("", word))
        if not alone:
            return self._classified(guess, word, "word")
        if guess.isupper() and (in_capitals or (len(guess) > 2 and self.speller.is_common(guess))):
            guess = self._language.lower(guess)
        is_lower = guess[1:] == guess[1:].lower() and (first or guess[0] == guess[0].lower())
        if (standard := self._slang.get(guess.lower())) and (is_lower or len(guess) > 2):
            guess = standard
        else:
            guess = self.speller.with_own_letters(guess)
            is_noun = self._language.base == "de" and guess.istitle()
            guess = self.speller.respelled(guess, may_be_name=not (is_lower or is_noun)) or guess
        is_pronoun = is_english_i(guess.partition(" ")[0], self._language)
        if is_pronoun or (first and self._language.cased and guess.islower()):
            guess = with_capital(guess, self._language)
        # NFC takes some ordinary letters apart, such as U+09DF in Bengali, and reorders marks. That mends nothing.
        is_right = len(guess) >= len(word) and guess == unicodedata.normalize("NFC", word)
        return self._classified(word if is_right else guess, word, "word")

    def _guess_gap(self, gap: str, place: Place, needs_full_stop: bool) -> tuple[str, Kind | None]:
        guess = tidy_gap(_REPEATED_MARK.sub(r"\1", _EMOJI.sub("", _INVISIBLE.sub("", gap))))
        if self._language.base != "fr":
            guess = _SPACE_BEFORE_MARK.sub("", guess)
        if guess != gap and place == "between":
            guess = guess or (" " if self._language.spaced else "")
        elif guess != gap:
            guess = guess.lstrip() if place == "start" else guess.rstrip()
        return self._classified(self._language.full_stop if needs_full_stop and not guess else guess, gap, place)

    def _stands_alone(self, parts: Sequence[str], index: int) -> bool:
        before, after = parts[index - 1], parts[index + 1]
        if before == after == " " or not self._language.spaced:
            return True
        opens = (index == 1 or " " in before) and not before.endswith(("#", "@", "/"))
        return opens and (index == len(parts) - 2 or " " in after)

    def line(self, noisy: str) -> SampledLine:
        """The line with its guessed correction, and the edits between them."""
        parts, in_capitals = pieces(noisy, self._language), is_in_capitals(noisy)
        clean, edits, start = [], [], 0
        for index, part in enumerate(parts):
            place = place_of(index, parts)
            if place == "word":
                guess, kind = self._word(part, index == 1, self._stands_alone(parts, index), in_capitals)
            else:
                # A line of one or two words is more often a title or a greeting than a sentence.
                guess, kind = self._gap(part, place, place == "end" and len(parts) > 5)
            if kind:
                edits.append(RealEdit(start, guess, part, place, kind))
            clean.append(guess)
            start += len(guess)
        return SampledLine("".join(clean), noisy, edits)
