"""Slips of the finger on the language's own keyboard."""

import math
import unicodedata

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
_BY_LANGUAGE = {
    **dict.fromkeys(["en", "nl", "pl", "id", "ro"], "qwerty"),
    **{"de": "qwertz", "fr": "azerty", "cs": "czech", "hu": "hungarian", "es": "spanish", "pt": "portuguese"},
    **{"it": "italian", "sv": "swedish", "fi": "swedish", "da": "danish", "nb": "norwegian", "no": "norwegian"},
    **{"tr": "turkish", "ru": "russian", "uk": "ukrainian", "el": "greek", "he": "hebrew", "ar": "arabic"},
    "ko": "korean",
}
_BY_REGION = {"fr-CA": "qwerty", "fr-CH": "qwertz", "it-CH": "qwertz", "nl-BE": "azerty"}
_STAGGER = (0, 0.25, 0.75)  # of each row, in keys
_REACH = 1.3  # the keys that touch are nearer than this


def _neighbours(layout: str) -> dict[str, list[str]]:
    # NFKC turns Korean key caps into the letters that a syllable decomposes into.
    keys = {
        unicodedata.normalize("NFKC", key): (column + _STAGGER[row], row)
        for row, letters in enumerate(_LAYOUTS[layout].split())
        for column, key in enumerate(letters)
        if key != "."
    }

    def fits(key: str, other: str) -> bool:
        """In a Korean syllable, a consonant cannot stand for a vowel."""
        return layout != "korean" or unicodedata.name(key).split()[1] == unicodedata.name(other).split()[1]

    return {
        key: [other for other in keys if 0 < math.dist(place, keys[other]) < _REACH and fits(key, other)]
        for key, place in keys.items()
    }


class Keyboard:
    """Replaces one letter with that of a neighbouring key. For ar, cs, de, en, fr, ko, ru and more, or with layout=."""

    version = 1

    def __init__(self, language: Language, *, layout: str | None = None) -> None:
        layout = layout or _BY_REGION.get(language.tag) or _BY_LANGUAGE.get(language.code)
        if layout is None:
            raise UnavailableError(f"it knows no layout for {language}. Name one as layout=: {', '.join(_LAYOUTS)}")
        if layout not in _LAYOUTS:
            raise unknown("keyboard layout", layout, _LAYOUTS)
        self._near = _neighbours(layout)
        self.identity = {"layout": layout}

    def _slips(self, character: str) -> list[str]:
        if "가" <= character[0] <= "힣":
            letters = unicodedata.normalize("NFD", character)
            return [
                unicodedata.normalize("NFC", letters[:place] + other + letters[place + 1 :])
                for place, letter in enumerate(letters)
                for other in self._near.get(letter, [])
            ]
        near = self._near.get(unicodedata.normalize("NFC", character).lower(), [])
        return [key.upper() if character.isupper() else key for key in near if key.upper() != character]

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        if places := [place for place, character in enumerate(characters) if self._slips(character)]:
            place = draws.choice(places)
            characters[place] = draws.choice(self._slips(characters[place]))
        return "".join(characters)
