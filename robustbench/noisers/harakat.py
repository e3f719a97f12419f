"""Random Arabic vowel marks. To add a word's correct marks, use `diacritics`."""

from robustbench.errors import UnavailableError
from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language
from robustbench.text.tokens import clusters

_SHORT_VOWELS = "\u064e\u064f\u0650"  # fatha, damma, kasra
# From hamza to yeh, without the three alefs that never carry a short vowel, and without tatweel.
_CARRIERS = {chr(code) for code in [*range(0x621, 0x63B), *range(0x641, 0x64B)]} - set("اآى")


class Harakat:
    """Adds random vowel marks to the letters of an Arabic word. For the Arabic script."""

    version = 1
    per_character = True

    def __init__(self, language: Language) -> None:
        if language.script != "Arab":
            raise UnavailableError(f"it marks Arabic letters, but {language} uses another script")

    def corrupt(self, token: str, draws: Draws) -> str:
        return "".join(each + draws.choice(_SHORT_VOWELS) if each in _CARRIERS else each for each in clusters(token))
