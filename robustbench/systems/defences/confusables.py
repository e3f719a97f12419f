"""`pre=confusables`: replaces look-alike letters from other scripts."""

from functools import cache

from robustbench.errors import InputError, UnavailableError
from robustbench.systems.defences.words import WORD
from robustbench.text.languages import Language
from robustbench.text.tokens import alphabet


class Confusables:
    """Puts the language's own letters in place of foreign ones that Unicode lists as confusable (UTS #39)."""

    def __init__(self, language: Language) -> None:
        import icu

        checker = icu.SpoofChecker()
        self._skeleton = cache(lambda letter: checker.getSkeleton(0, letter))
        try:
            letters = [*alphabet(language), *(letter.upper() for letter in alphabet(language))]
        except UnavailableError as error:
            raise InputError(f"pre=confusables cannot be used: {error}.") from None
        self._own = set(letters)
        self._twins: dict[str, list[str]] = {}
        for letter in letters:
            self._twins.setdefault(self._skeleton(letter), []).append(letter)

    def _twin(self, letter: str) -> str:
        if letter in self._own or not letter.isalpha():
            return letter
        twins = self._twins.get(self._skeleton(letter), [letter])
        return min(twins, key=lambda twin: twin.isupper() != letter.isupper())  # I and l share a skeleton

    def _restore(self, word: str) -> str:
        restored = "".join(map(self._twin, word))
        # A word that is foreign throughout, and would not become native throughout, is a real foreign word.
        native = self._own.intersection(word) or all(each in self._own for each in restored if each.isalpha())
        return restored if native else word

    def __call__(self, text: str) -> str:
        return WORD.sub(lambda word: self._restore(word[0]), text)
