"""The same text in other code points, as it comes from web pages, PDFs, file systems and input methods."""

import unicodedata

from robustbench.noisers.base import AnyLanguage
from robustbench.noisers.draws import Draws
from robustbench.text.tokens import clusters

_INVISIBLE = "\u200b\u200c\u2060\ufeff\u00ad"  # zero-width space, non-joiner, word joiner, its old form; soft hyphen
_WIDE = {chr(code): chr(code + 0xFEE0) for code in range(0x21, 0x7F)}


class Invisible(AnyLanguage):
    """Puts an invisible character, such as a zero-width space, inside a word. For any language."""

    version = 1

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        characters.insert(1 + draws.below(max(1, len(characters) - 1)), draws.choice(_INVISIBLE))
        return "".join(characters)


class Decomposed(AnyLanguage):
    """Stores accented letters and Korean syllables as separate parts (Unicode NFD). For any language."""

    version = 1
    per_character = True

    def corrupt(self, token: str, draws: Draws) -> str:
        return unicodedata.normalize("NFD", token)


class FullWidth(AnyLanguage):
    """Writes ASCII letters, digits and signs in the wide forms of East Asian text. For any language."""

    version = 1
    per_character = True

    def corrupt(self, token: str, draws: Draws) -> str:
        return "".join(_WIDE.get(character, character) for character in clusters(token))
