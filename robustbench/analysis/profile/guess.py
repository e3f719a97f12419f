"""Guesses the corrected form of a line, for text that has no corrections.

It mends only what can be seen in a word or a gap on its own. It is meant for counting noise: a single guess can
be wrong.
"""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import regex

from robustbench.analysis.profile.edits import RealEdit
from robustbench.analysis.profile.fit import is_in_capitals
from robustbench.analysis.profile.kinds import classify
from robustbench.analysis.profile.sample import SampledLine
from robustbench.analysis.profile.spelling import Speller
from robustbench.formats.profile import KINDS, Kind
from robustbench.noisers.slang import standard_forms
from robustbench.systems.defences.truecase import ENGLISH_I
from robustbench.systems.defences.words import with_capital
from robustbench.text.alignment import Place, pieces, place_of
from robustbench.text.languages import Language

_INVISIBLE = regex.compile(r"[\u200b\u2060\ufeff\u00ad]")
# The joiners are part of the spelling in Persian and in Indic scripts, and of emoji.
_STRAY_JOINER = regex.compile(r"(?<=\p{Cased})[\u200c\u200d]")
_EMOJI = regex.compile(
    r" ?(?:[\p{Extended_Pictographic}\p{Regional_Indicator}--[©®™]][\p{Emoji_Modifier}\ufe0f\u200d]*"
    r"|(?<= )[:;]-?[()]+)",
    regex.V1,
)
_GAP_REPAIRS = (
    (regex.compile(r"([!?！？؟,，،、。])\1+"), r"\1"),
    (regex.compile(r"(?<!\.)\.\.(?!\.)|\.{4,}"), "..."),
    (regex.compile(r"  +"), " "),
    (regex.compile(r"^ ([,.])( |$)"), r"\1\2"),
)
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
        is_pronoun = self._language.base == "en" and ENGLISH_I.fullmatch(guess.partition(" ")[0])
        if is_pronoun or (first and self._language.cased and guess.islower()):
            guess = with_capital(guess, self._language)
        # NFC takes some ordinary letters apart, such as U+09DF in Bengali, and reorders marks. That mends nothing.
        is_right = len(guess) >= len(word) and guess == unicodedata.normalize("NFC", word)
        return self._classified(word if is_right else guess, word, "word")

    def _guess_gap(self, gap: str, place: Place, needs_full_stop: bool) -> tuple[str, Kind | None]:
        guess = _EMOJI.sub("", _INVISIBLE.sub("", gap))
        for pattern, replacement in _GAP_REPAIRS:
            guess = pattern.sub(replacement, guess)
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
