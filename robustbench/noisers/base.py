"""What a noiser is: a rule for one token. Which tokens it meets is decided in `noise`."""

from typing import Protocol

from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language


class Noiser(Protocol):
    """Keyword-only parameters of `__init__` are its options.

    It may also set:

    - `per_character = True`, if `corrupt` makes sense on a single character.
    - `takes_gap = True`, to be given each token with the space up to the next one.
    - `identity`, a dict of what else decides its output, for the run's signature.
    """

    version: int  # raised whenever a seed comes to mean other noise

    def __init__(self, language: Language) -> None:
        """Raises `UnavailableError` if it does not suit the language."""

    def corrupt(self, token: str, draws: Draws) -> str:
        """The noisy form of a chosen token, or the token itself if the rule does not apply."""


class AnyLanguage:
    """A base for the noisers that suit every language and have no options."""

    def __init__(self, language: Language) -> None:
        pass
