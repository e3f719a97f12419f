"""The ways of hurried and informal writing."""

import regex

from robustbench.errors import UnavailableError
from robustbench.noisers.base import AnyLanguage
from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language
from robustbench.text.tokens import clusters

_EMOJI = ("😂", "❤️", "🤣", "👍", "😭", "🙏", "😊", "🥰", "😍", "🔥", "🎉", "🤔", "😅", "🙄", "👀", "✨")
_PLAIN = dict(zip("„“”«»‚‘’–—，、。！？：；（）「」،؟؛", '"""""\'\'\'--,,.!?:;()"",?;', strict=True)) | {"…": "..."}
# Not between two digits, where it is part of a number.
_PUNCTUATION = regex.compile(r"(?:(?<!\d)|(?!.\d))[\p{Punctuation}--[%#&@*/\\§]](?!\p{Mark})", regex.V1)


class Case:
    """Writes a token in lower case, in capitals, or with its first letter's case turned. For scripts with case."""

    version = 1

    def __init__(self, language: Language) -> None:
        if language.script not in ("Latn", "Cyrl", "Grek", "Armn"):
            raise UnavailableError(f"{language} is written with no capital letters")

    def corrupt(self, token: str, draws: Draws) -> str:
        turned = regex.sub(r"\p{Cased}", lambda letter: letter[0].swapcase(), token, count=1)
        return draws.choice(sorted({token.lower(), token.upper(), turned} - {token}) or [token])


class Spacing(AnyLanguage):
    """Joins a token to the next, or splits it with a space. For any language."""

    version = 1
    takes_gap = True

    def corrupt(self, token: str, draws: Draws) -> str:
        word = token.rstrip()
        characters, forms = clusters(word), [word] * (word != token)
        if len(characters) > 1:
            characters.insert(1 + draws.below(len(characters) - 1), " ")
            forms.append("".join(characters) + token[len(word) :])
        return draws.choice(forms or [token])


class Punctuation(AnyLanguage):
    """Drops one punctuation mark, doubles it, or types it as plain ASCII. For any language."""

    version = 1

    def corrupt(self, token: str, draws: Draws) -> str:
        marks = list(_PUNCTUATION.finditer(token))
        if not marks:
            return token
        mark = draws.choice(marks)
        forms = [2 * mark[0], *([""] if len(token) > 1 else []), *([_PLAIN[mark[0]]] if mark[0] in _PLAIN else [])]
        return token[: mark.start()] + draws.choice(forms) + token[mark.end() :]


class Repeat(AnyLanguage):
    """Types one letter two to four times. For any language."""

    version = 1

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        if places := [place for place, character in enumerate(characters) if character[0].isalpha()]:
            characters[draws.choice(places)] *= 2 + draws.below(3)
        return "".join(characters)


class Emoji(AnyLanguage):
    """Puts an emoji at the end of a token. For any language."""

    version = 1

    def corrupt(self, token: str, draws: Draws) -> str:
        return token + draws.choice(_EMOJI)
