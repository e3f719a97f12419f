"""The prompt that asks a language model for a translation."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robustbench.errors import InputError
from robustbench.text.languages import Pair, english_name
from robustbench.text.lines import read_lines

# It does not mention noise, because a deployed system would not be warned of it either.
DEFAULT = "Translate this {source} text into {target}. Reply with the translation alone.\n\n{text}"


@dataclass(frozen=True)
class Prompt:
    template: str  # with the languages filled in

    @classmethod
    def of(cls, pair: Pair, template: str, codes: Mapping[str, str] | None = None) -> "Prompt":
        """`codes` are the model's own codes for the "source" and the "target", if it has any."""
        if "{text}" not in template:
            raise InputError("The prompt must hold {text} where the line goes. It may also hold {source} and {target}.")
        values: dict[str, str] = {}
        for side, language in {"source": pair.source, "target": pair.target}.items():
            values |= {side: english_name(language), f"{side}_code": (codes or {}).get(side, str(language))}
        return cls(re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), template))

    @classmethod
    def given(
        cls, pair: Pair, prompt: str | None, prompt_file: Path | None, codes: Mapping[str, str] | None = None
    ) -> "Prompt | None":
        """Reads the options `prompt=` and `prompt_file=`. Returns None if neither is set."""
        if prompt is not None and prompt_file is not None:
            raise InputError("Give either prompt= or prompt_file=, not both.")
        if prompt_file is not None:
            return cls.of(pair, "\n".join(read_lines(prompt_file.expanduser(), option=None)).strip("\n"), codes)
        return None if prompt is None else cls.of(pair, prompt.replace("\\n", "\n"), codes)

    def fill(self, text: str) -> str:
        return self.template.replace("{text}", text.strip())


@dataclass(frozen=True)
class Messages:
    """The messages of a request to a chat server."""

    template: str  # JSON, with {text} inside a string

    @classmethod
    def of(cls, pair: Pair, messages: Any) -> "Messages":
        template = json.dumps(messages, ensure_ascii=False)
        if "{text}" not in template:
            raise InputError("openai: one of the messages in body= must hold {text} where the line goes.")
        return cls(Prompt.of(pair, template).template)

    def fill(self, text: str) -> Any:
        return json.loads(self.template.replace("{text}", json.dumps(text.strip())[1:-1]))
