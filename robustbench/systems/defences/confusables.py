"""`pre=confusables`: replaces look-alike letters from other scripts."""

from functools import cache
from importlib import metadata

from robustbench.errors import UnavailableError
from robustbench.systems.defences.words import WORD
from robustbench.text.languages import Language
from robustbench.text.tokens import alphabet


class Confusables:
    """Puts the language's own letters in place of foreign ones that Unicode lists as confusable (UTS #39)."""

    version = 1

    def __init__(self, language: Language) -> None:
        import icu

        self.basis = f"PyICU {metadata.version('pyicu-wheels')}"
        checker = icu.SpoofChecker()
        self._skeleton = cache(lambda letter: checker.getSkeleton(0, letter))
        try:
            letters = [*alphabet(language), *(letter.upper() for letter in alphabet(language))]
        except UnavailableError as error:
            raise UnavailableError(f"pre=confusables cannot be used: {error}.") from None
        self._own = set(letters)
        self._lookalikes: dict[str, list[str]] = {}
        for letter in letters:
            self._lookalikes.setdefault(self._skeleton(letter), []).append(letter)

    def _own_letter(self, letter: str) -> str:
        if letter in self._own or not letter.isalpha():
            return letter
        candidates = self._lookalikes.get(self._skeleton(letter), [letter])
        return min(candidates, key=lambda each: each.isupper() != letter.isupper())  # I and l share a skeleton

    def _restore(self, word: str) -> str:
        restored = "".join(map(self._own_letter, word))
        # A word with none of the language's letters is a real foreign word, unless all its letters are look-alikes.
        native = self._own.intersection(word) or all(each in self._own for each in restored if each.isalpha())
        return restored if native else word

    def __call__(self, text: str) -> str:
        return WORD.sub(lambda word: self._restore(word[0]), text)
