"""Typing errors in which the finger hits a neighbouring key on the language's own keyboard."""

import math
import unicodedata
from contextlib import suppress
from functools import cache

from robustbench.errors import UnavailableError, unknown
from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language
from robustbench.text.tokens import clusters

# The three rows of letter keys, from left to right. A full stop stands for a key that types no single letter.
_LAYOUTS = {
    "qwerty": "qwertyuiop asdfghjkl zxcvbnm",
    "qwertz": "qwertzuiopü asdfghjklöä yxcvbnm",
    "azerty": "azertyuiop qsdfghjklmù wxcvbn",
    "czech": "qwertzuiopú asdfghjklů yxcvbnm",
    "hungarian": "qwertzuiopőú asdfghjkléáű yxcvbnm",
    "spanish": "qwertyuiop asdfghjklñ zxcvbnm",
    "portuguese": "qwertyuiop asdfghjklç zxcvbnm",
    "italian": "qwertyuiopè asdfghjklòàù zxcvbnm",
    "swedish": "qwertyuiopå asdfghjklöä zxcvbnm",
    "danish": "qwertyuiopå asdfghjklæø zxcvbnm",
    "norwegian": "qwertyuiopå asdfghjkløæ zxcvbnm",
    "turkish": "qwertyuıopğü asdfghjklşi zxcvbnmöç",
    "russian": "йцукенгшщзхъ фывапролджэ ячсмитьбю",
    "ukrainian": "йцукенгшщзхї фівапролджє ячсмитьбю",
    "greek": ".ςερτυθιοπ ασδφγηξκλ ζχψωβνμ",
    "hebrew": "..קראטוןםפ שדגכעיחלךף זסבהנמצתץ",
    "arabic": "ضصثقفغعهخحجد شسيبلاتنمكط ئءؤر.ىةوزظ",
    "korean": "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔ ㅁㄴㅇㄹㅎㅗㅓㅏㅣ ㅋㅌㅊㅍㅠㅜㅡ",
}
# Letters on the row of digits, from the key 1. They can be mistyped, but no other letter is mistyped as one of them.
_DIGIT_ROWS = {"qwertz": "..........ß", "azerty": ".é....è.çà", "czech": ".ěščřžýáíé", "hungarian": ".........öüó"}
_SCRIPTS = {
    "russian": "Cyrl",
    "ukrainian": "Cyrl",
    "greek": "Grek",
    "hebrew": "Hebr",
    "arabic": "Arab",
    "korean": "Hang",
}
_BY_LANGUAGE = {
    **dict.fromkeys(["en", "nl", "pl", "id", "ro"], "qwerty"),
    **{"de": "qwertz", "fr": "azerty", "cs": "czech", "hu": "hungarian", "es": "spanish", "pt": "portuguese"},
    **{"it": "italian", "sv": "swedish", "fi": "swedish", "da": "danish", "nb": "norwegian", "no": "norwegian"},
    **{"tr": "turkish", "ru": "russian", "uk": "ukrainian", "el": "greek", "he": "hebrew", "ar": "arabic"},
    **{"ko": "korean", "nn": "norwegian", "ca": "spanish", "eu": "spanish", "gl": "spanish"},
    **dict.fromkeys(["acm", "acq", "aeb", "ajp", "apc", "ars", "ary", "arz"], "arabic"),  # varieties of Arabic
}
_BY_REGION = {"fr-CA": "qwerty", "fr-CH": "qwertz", "it-CH": "qwertz", "nl-BE": "azerty"}
_ROW_OFFSETS = {-1: -0.5, 0: 0, 1: 0.25, 2: 0.75}  # how far each row is shifted to the right, in keys
_REACH = 1.3  # keys that touch are nearer to each other than this
# The keys of letters that are typed with a modifier, where Unicode's decomposition does not give the key.
_MODIFIED = {"ł": "l", "ø": "o", "đ": "d", "ı": "i", "œ": "o", "æ": "a", "ß": "s", "ґ": "г"}
# The first key of each Korean vowel that needs Shift or two keys, by Unicode's names.
_KOREAN_VOWELS = {
    "YAE": "AE",
    "YE": "E",
    "WA": "O",
    "WAE": "O",
    "OE": "O",
    "WEO": "U",
    "WE": "U",
    "WI": "U",
    "YI": "EU",
}


def _neighbours(layout: str) -> dict[str, list[str]]:
    """For each letter of the layout, the letters on the keys that touch its key."""
    rows = {-1: _DIGIT_ROWS.get(layout, ""), **dict(enumerate(_LAYOUTS[layout].split()))}
    places = {
        key: (column + _ROW_OFFSETS[row], row)
        for row, letters in rows.items()
        for column, key in enumerate(letters)
        if key != "."
    }
    return {
        key: [other for other in places if other not in rows[-1] and 0 < math.dist(place, places[other]) < _REACH]
        for key, place in places.items()
    }


def _usual_layout(language: Language) -> str:
    layout = _BY_REGION.get(f"{language.base}-{language.region}") or _BY_LANGUAGE.get(language.base)
    if layout is not None and _SCRIPTS.get(layout, "Latn") in language.unicode_scripts:
        return layout
    if layout is not None and language.script == "Latn":  # such as Arabic or Russian typed in Latin letters
        return "qwerty"
    raise UnavailableError(f"it knows no layout for {language}. Choose one with layout=, from: {', '.join(_LAYOUTS)}")


class Keyboard:
    """Replaces one letter with the letter on a neighbouring key. For 36 languages, or any with layout=."""

    version = 2

    def __init__(self, language: Language, *, layout: str | None = None) -> None:
        layout = layout or _usual_layout(language)
        if layout not in _LAYOUTS:
            raise unknown("keyboard layout", layout, _LAYOUTS)
        self._near = _neighbours(layout)
        # The layout decides which capital a key types: a Turkish keyboard has one key for ı and I, and one for i and İ.
        self._case_rules = Language("tr" if layout == "turkish" else "en")
        self._typos = cache(self._other_characters)
        self.identity = {"layout": layout}

    def _jamo_typos(self, jamo: str) -> list[str]:
        """The Korean letters on neighbouring keys that can stand at the same place in a syllable."""
        _, place, name = unicodedata.name(jamo).split()  # such as HANGUL JONGSEONG RIEUL-KIYEOK
        first_key = _KOREAN_VOWELS.get(name) or name.removeprefix("SSANG").partition("-")[0]
        typos = []
        for key in self._near.get(unicodedata.lookup(f"HANGUL LETTER {first_key}"), []):
            with suppress(KeyError):  # a consonant cannot stand in the place of a vowel, or the reverse
                typos.append(unicodedata.lookup(unicodedata.name(key).replace("LETTER", place)))
        return typos

    def _find_typos(self, character: str) -> list[str]:
        """All that a character can be mistyped as. Marks that are typed after the letter, as in Arabic, stay."""
        composed = unicodedata.normalize("NFC", character)
        letter, marks = composed[0], composed[1:]
        parts = unicodedata.normalize("NFD", letter)
        if "가" <= letter <= "힣" or "ㄱ" <= letter <= "ㅣ":
            return [
                unicodedata.normalize("NFC", parts[:place] + other + parts[place + 1 :]) + marks
                for place, jamo in enumerate(parts)
                for other in self._jamo_typos(jamo)
            ]
        key = self._case_rules.lower(letter)
        if key not in self._near:
            key = _MODIFIED.get(key) or unicodedata.normalize("NFD", key)[0]
        near = self._near.get(key, [])
        return [(self._case_rules.upper(other) if letter.isupper() else other) + marks for other in near]

    def _other_characters(self, character: str) -> list[str]:
        return [typo for typo in self._find_typos(character) if typo != character]

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        if places := [place for place, character in enumerate(characters) if self._typos(character)]:
            place = draws.choice(places)
            characters[place] = draws.choice(self._typos(characters[place]))
        return "".join(characters)
