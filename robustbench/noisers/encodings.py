"""The same text in other code points, as it comes from web pages, PDFs, file systems and input methods."""

import unicodedata

from robustbench.noisers.base import AnyLanguage
from robustbench.noisers.draws import Draws
from robustbench.text.tokens import clusters

_INVISIBLE = "\u200b\u200c\u2060\ufeff\u00ad"  # zero-width space, non-joiner, word joiner, its old form; soft hyphen
_WIDE = {chr(code): chr(code + 0xFEE0) for code in range(0x21, 0x7F)}


class Invisible(AnyLanguage):
    """Puts a zero-width character or a soft hyphen inside a token. For any language."""

    version = 1

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        characters.insert(1 + draws.below(max(1, len(characters) - 1)), draws.choice(_INVISIBLE))
        return "".join(characters)


class Decomposed(AnyLanguage):
    """Writes accented letters and Korean syllables as their parts (NFD). For any language."""

    version = 1
    per_character = True

    def corrupt(self, token: str, draws: Draws) -> str:
        return unicodedata.normalize("NFD", token)


class FullWidth(AnyLanguage):
    """Writes ASCII letters, digits and signs in their full-width forms. For any language."""

    version = 1
    per_character = True

    def corrupt(self, token: str, draws: Draws) -> str:
        return "".join(_WIDE.get(character, character) for character in clusters(token))
