"""Reads the reply of an OpenAI-compatible server. Servers differ in small ways, which this module evens out."""

import json
import re
from dataclasses import dataclass
from typing import Any

from robustbench.systems.reasoning import answer_after_reasoning

_LENGTH_REASONS = ("length", "model_length", "max_tokens")
_ERROR_REASONS = re.compile("error|abort|cancel|insufficient")


@dataclass(frozen=True)
class Reply:
    text: str = ""  # the answer, without any reasoning
    cut_off: bool = False
    refused: bool = False
    has_reasoning: bool = False
    problem: str | None = None  # why this is not an answer, if it is not
    said: str = ""  # the server's own words about the problem
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


def _text(content: Any) -> str:
    if isinstance(content, list):  # typed parts, of which some may be reasoning
        return "".join(part["text"] for part in content if part["type"] == "text")
    return "" if content is None else content


def _read(body: dict[str, Any], source: str) -> Reply:
    if body.get("error") and not body.get("choices"):  # gateways report some errors with the status 200
        return Reply(problem="an error", said=str(body["error"]))
    choice, usage = body["choices"][0], body.get("usage") or {}
    reason = str(choice.get("finish_reason")).lower()
    message = choice.get("message") or {}
    content = _text(message.get("content"))
    answer = answer_after_reasoning(content, source)
    text = content.strip() if answer is None else answer
    refused = bool(message.get("refusal")) or reason.startswith("content_filter")
    problem = None
    if choice.get("error") or _ERROR_REASONS.search(reason):
        text, problem = "", f"the finish reason '{reason:.40}'"
    elif not text and not refused:
        problem = "an empty reply"
    prompt_tokens, shown = usage.get("prompt_tokens"), usage.get("completion_tokens") or 0
    # Gemini counts its reasoning only in the total.
    completion_tokens = max(shown, (usage.get("total_tokens") or 0) - prompt_tokens) if prompt_tokens else shown
    return Reply(
        text,
        cut_off=reason in _LENGTH_REASONS,
        refused=refused,
        has_reasoning=bool(
            answer is not None
            or completion_tokens > shown > 0
            or message.get("reasoning")
            or message.get("reasoning_content")
            or (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        ),
        problem=problem,
        prompt_tokens=prompt_tokens,
        completion_tokens=completion_tokens,
    )


def read_reply(body: str, source: str) -> Reply:
    try:
        return _read(json.loads(body), source)
    except (ValueError, LookupError, TypeError, AttributeError):
        return Reply(problem="a reply that is not a chat completion", said=body)
