"""`pre=expand-slang`: writes chat abbreviations out in full."""

import hashlib
import json

from robustbench.errors import UnavailableError
from robustbench.noisers.slang import standard_forms
from robustbench.systems.defences.words import EditableLine, with_capital
from robustbench.text.languages import Language


class ExpandSlang:
    """Writes chat spellings such as "ppl" and "idk" in full, from a model-written table. For de, en and fr."""

    version = 1

    def __init__(self, language: Language) -> None:
        self._language, self._standard = language, standard_forms(language.base)
        if not self._standard:
            raise UnavailableError(f"pre=expand-slang has tables for de, en and fr, and none for {language}.")
        self.basis = f"table {hashlib.sha256(json.dumps(self._standard).encode()).hexdigest()[:12]}"

    def __call__(self, text: str) -> str:
        line, in_capitals = EditableLine(text, self._language), text.isupper()
        for index in line.free_words():
            word = line.parts[index]
            standard = self._standard.get(word.lower().replace("’", "'"))
            if standard is None:
                continue
            if self._language.base == "en":  # the table is in lower case
                standard = " ".join(
                    each.capitalize() if each.partition("'")[0] == "i" else each for each in standard.split()
                )
            if word.islower():
                line.parts[index] = standard
            elif in_capitals:
                line.parts[index] = self._language.upper(standard)
            elif word.istitle() and line.starts_sentence(index):  # any other capital may belong to a name
                line.parts[index] = with_capital(standard, self._language)
        return str(line)
