"""Puts a prompt into the chat template of a transformers model, and takes the answer out of the model's reply."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from robustbench.errors import InputError
from robustbench.systems.reasoning import answer_after_reasoning, opening_at_end

# Some templates tell the model today's date. The real date would change the outputs from one day to the next.
# The date is written into the template's text, because transformers 5 does not pass a function on to a template.
_FIXED_DATE = datetime(2025, 1, 1)
_DATE_CALL = re.compile(r"""strftime_now\(\s*("[^"]*"|'[^']*')\s*\)""")


def _with_fixed_date(template: str) -> str:
    """For example, `strftime_now("%Y")` becomes `"2025"`."""
    return _DATE_CALL.sub(lambda call: _FIXED_DATE.strftime(call[1]), template)


def codes_in_template(tokenizer: Any) -> list[str]:
    """TranslateGemma's template writes the prompt itself, from two of the language codes that it lists."""
    template = tokenizer.get_chat_template()
    return re.findall(r'"([a-z]{2,3}(?:-\w+)*)": "', template) if "source_lang_code" in template else []


class ChatTemplate:
    def __init__(self, tokenizer: Any, model: str, codes: Mapping[str, str]) -> None:
        """`codes` has the "source" and the "target" for a template that takes codes, and is otherwise empty."""
        self._tokenizer, self._model = tokenizer, model
        self._codes = {f"{side}_lang_code": code for side, code in codes.items()}
        self.example = self.apply("{text}")
        added = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self._special_tokens = {*tokenizer.all_special_tokens, *added}

    def apply(self, prompt: str) -> str:
        content = [{"type": "text", "text": prompt, **self._codes}] if self._codes else prompt
        try:
            return str(
                self._tokenizer.apply_chat_template(
                    [{"role": "user", "content": content}],
                    add_generation_prompt=True,
                    tokenize=False,
                    enable_thinking=False,
                    chat_template=_with_fixed_date(self._tokenizer.get_chat_template()),
                )
            )
        except Exception as error:  # a template is a program, and may raise anything
            raise InputError(
                f"The chat template of hf:{self._model} does not accept a single message from the user: {error}\n"
                "To use the model without its template, add chat=false, and give the whole prompt with prompt_file=."
            ) from None

    def answer_after_reasoning(self, output: list[int], source: str) -> str | None:
        """The text after the reasoning. It is empty if the reasoning never ends, and None if there is no reasoning."""
        # The markers around the reasoning can be special tokens, so those are removed only afterwards.
        reply = opening_at_end(self.example) + self._tokenizer.decode(output, skip_special_tokens=False)
        answer = answer_after_reasoning(reply, source)
        if answer is None:
            return None
        for token in self._special_tokens:
            answer = answer.replace(token, "")
        return answer.strip()
