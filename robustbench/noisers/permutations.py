"""Noisers that reorder the characters of a token."""

from robustbench.errors import UnavailableError
from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language
from robustbench.text.tokens import clusters


class _Permutation:
    def __init__(self, language: Language) -> None:
        if not language.spaced:
            raise UnavailableError(
                f"most words in {language} are too short to reorder (Salesky et al. 2021, section 5.1)"
            )


class Swap(_Permutation):
    """Swaps two neighbouring characters of a word. For languages written with spaces."""

    version = 1

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        places = [place for place in range(len(characters) - 1) if characters[place] != characters[place + 1]]
        if places:
            place = draws.choice(places)
            characters[place], characters[place + 1] = characters[place + 1], characters[place]
        return "".join(characters)


class Cambridge(_Permutation):
    """Shuffles the characters of a word, apart from the first and the last. For languages written with spaces."""

    version = 1

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        characters[1:-1] = draws.shuffled(characters[1:-1])
        return "".join(characters)
