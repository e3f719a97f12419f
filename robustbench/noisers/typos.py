"""The synthetic typing errors of Karpukhin et al. 2019."""

from typing import Literal

from robustbench.noisers.base import AnyLanguage, Noiser
from robustbench.noisers.draws import Draws
from robustbench.noisers.permutations import Swap
from robustbench.text.languages import Language
from robustbench.text.tokens import alphabet, clusters


class Delete(AnyLanguage):
    """Deletes one character, unless it is the token's only one. For any language."""

    version = 1

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        if len(characters) > 1:
            del characters[draws.below(len(characters))]
        return "".join(characters)


class Insert:
    """Inserts one letter of the language's alphabet. For any language in CLDR."""

    version = 1

    def __init__(self, language: Language) -> None:
        self.alphabet = alphabet(language)

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        characters.insert(draws.below(len(characters) + 1), draws.choice(self.alphabet))
        return "".join(characters)


class Substitute:
    """Replaces one character with another letter of the alphabet. For any language in CLDR."""

    version = 1

    def __init__(self, language: Language) -> None:
        self.alphabet = alphabet(language)

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        place = draws.below(len(characters))
        while (letter := draws.choice(self.alphabet)) == characters[place]:
            pass
        characters[place] = letter
        return "".join(characters)


class Mix:
    """One of delete, insert, substitute and, where it suits, swap. For any language in CLDR."""

    version = 1

    def __init__(
        self, language: Language, *, without: Literal["delete", "insert", "substitute", "swap"] | None = None
    ) -> None:
        kinds: list[type[Noiser]] = [Delete, Insert, Substitute, *([Swap] if language.spaced else [])]
        self.kinds = [kind(language) for kind in kinds if kind.__name__.lower() != without]

    def corrupt(self, token: str, draws: Draws) -> str:
        return draws.choice(self.kinds).corrupt(token, draws)
