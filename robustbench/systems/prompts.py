"""The prompt that asks a language model for a translation."""

import re
from dataclasses import dataclass
from pathlib import Path

from robustbench.errors import InputError
from robustbench.text.languages import Pair, english_name
from robustbench.text.lines import read_lines

# It does not mention noise, because a deployed system would not be warned of it either.
DEFAULT = "Translate this {source} text into {target}. Reply with the translation alone.\n\n{text}"


@dataclass(frozen=True)
class Prompt:
    template: str  # with the languages filled in

    @classmethod
    def of(cls, pair: Pair, template: str) -> "Prompt":
        if "{text}" not in template:
            raise InputError("The prompt must hold {text} where the line goes. It may also hold {source} and {target}.")
        languages = {"source": pair.source, "target": pair.target}
        return cls(re.sub(r"\{(source|target)\}", lambda match: english_name(languages[match[1]]), template))

    @classmethod
    def given(cls, pair: Pair, prompt: str | None, prompt_file: Path | None) -> "Prompt | None":
        """Reads the options `prompt=` and `prompt_file=`. Returns None if neither is set."""
        if prompt is not None and prompt_file is not None:
            raise InputError("Give either prompt= or prompt_file=, not both.")
        if prompt_file is not None:
            return cls.of(pair, "\n".join(read_lines(prompt_file.expanduser(), option=None)).strip("\n"))
        return None if prompt is None else cls.of(pair, prompt.replace("\\n", "\n"))

    def fill(self, text: str) -> str:
        return self.template.replace("{text}", text.strip())
