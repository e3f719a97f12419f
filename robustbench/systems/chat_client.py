"""Asks a chat server to translate one line, and deals with the ways in which that can go wrong."""

import logging
import re
import threading
import time
from dataclasses import dataclass, replace
from typing import Any, Literal

from robustbench.errors import RobustbenchError, require
from robustbench.systems import reasoning
from robustbench.systems.chat_reply import Reply, read_reply
from robustbench.systems.prompts import Prompt
from robustbench.text.segments import Translation

log = logging.getLogger(__name__)

_NOT_ABOUT_THE_LINE = (401, 402, 404, 429)  # the key, the bill, the model's name and the rate limit
_ABOUT_THE_LINE = ("content_filter", "content_policy_violation", "invalid_prompt", "context_length_exceeded")
_UNSUPPORTED = re.compile("unsupported|not support|deprecated|only|not allowed|not permitted", re.IGNORECASE)


@dataclass(frozen=True)
class ChatOptions:
    model: str
    prompt: Prompt
    temperature: float | Literal["auto", "none"]
    max_tokens: int | Literal["auto", "none"]
    body: dict[str, Any] | None
    retries: int


class ChatClient:
    """Several threads share one client. It remembers what it has learnt about the server from earlier replies."""

    def __init__(self, client: Any, options: ChatOptions, description: str, key: str) -> None:
        self._openai = require("openai", "openai")
        self._client, self._options, self._description, self._key = client, options, description, key
        self._temperature = {"auto": 0, "none": None}.get(str(options.temperature), options.temperature)
        self._limit_field = "max_tokens"
        self._reasons: bool | None = None  # None until a reply has shown whether the model reasons
        self._control_line = "Hello."  # replaced by a line that the server has answered
        self._warned: set[str] = set()
        self._lock = threading.Lock()

    def _hide_key(self, message: str) -> str:
        return (message.replace(self._key, "[key]") if self._key else message).encode(errors="replace").decode()

    def _failure(self, cause: str) -> RobustbenchError:
        return RobustbenchError(
            f"{self._description} failed: {self._hide_key(cause):.600}\nRun the command again to resume the work."
        )

    def _warn_once(self, topic: str, message: str) -> None:
        with self._lock:
            if topic not in self._warned:
                self._warned.add(topic)
                log.warning("%s %.600s", self._description, self._hide_key(message))

    def _limit(self, line: str, with_reasoning: bool) -> int | None:
        if self._options.max_tokens != "auto":
            return None if self._options.max_tokens == "none" else self._options.max_tokens
        # A token is at least one byte long, so this limit stops only a model that does not stop by itself.
        return 128 + 2 * len(line.encode()) + (reasoning.EXTRA_TOKENS if with_reasoning else 0)

    def _send(self, line: str, limit: int | None) -> Reply:
        """Sends one request. If the server rejects a field that the user did not choose, it is sent without it."""
        temperature, limit_field = self._temperature, self._limit_field
        fields = {"temperature": temperature, limit_field: limit}
        try:
            body = self._client.chat.completions.with_raw_response.create(
                model=self._options.model,
                messages=[{"role": "user", "content": self._options.prompt.fill(line)}],
                extra_body=self._options.body,
                **{name: value for name, value in fields.items() if value is not None},
            ).text
        except self._openai.APIStatusError as error:
            complaint = str(error.body or error.message) if error.status_code in (400, 422) else ""
            unsupported, automatic = _UNSUPPORTED.search(complaint), self._options.max_tokens == "auto"
            if temperature is not None and unsupported and "temperature" in complaint:
                if self._options.temperature != "auto":
                    raise self._failure(f"it rejects the temperature. Set temperature=none. {complaint}") from None
                self._warn_once("temperature", "does not accept temperature 0, so its outputs may differ between runs.")
                self._temperature = None
            elif limit and unsupported and limit_field == "max_tokens" and "max_completion_tokens" in complaint:
                self._limit_field, self._reasons = "max_completion_tokens", True  # as OpenAI's reasoning models ask
                limit = self._limit(line, with_reasoning=True)
            elif limit and automatic and re.search("max_(completion_|new_)?tokens|in the completion", complaint):
                limit = None  # our limit is more than the model allows, or than its context has room for
            else:
                raise
            return self._send(line, limit)
        except self._openai.OpenAIError as error:
            raise self._failure(f"{error} {error.__cause__ or ''}") from None
        reply = read_reply(body, line)
        if reply is None:
            raise self._failure(f"its reply is not a chat completion: {body}")
        return reply

    def _ask(self, line: str, replies: list[Reply]) -> Reply:
        """Asks until there is an answer or no retry is left. Every reply is added to `replies`, for the token count."""

        def send(with_reasoning: bool) -> Reply:
            replies.append(self._send(line, self._limit(line, with_reasoning)))
            return replies[-1]

        for attempt in range(self._options.retries + 1):
            had_room = bool(self._reasons)
            reply = send(had_room)
            may_reason = reply.has_reasoning or not reply.text or self._reasons is None
            if reply.cut_off and self._options.max_tokens == "auto" and may_reason and not had_room:
                longer = send(with_reasoning=True)
                if longer.has_reasoning or not reply.text:
                    reply = longer
                self._reasons = bool(self._reasons or longer.has_reasoning)
            if reply.has_reasoning:
                self._reasons = True
            if reply.problem is None or reply.cut_off:
                break
            if attempt < self._options.retries:
                self._warn_once("retry", f"gave {reply.problem} for a line. Such lines are asked for again.")
                time.sleep(min(0.05 * 2**attempt, 5))
        return reply

    def _server_works(self) -> bool:
        """Tells a problem with one line from a problem with the server, by asking for a line that should work."""
        try:
            reply = self._ask(self._control_line, [])
        except self._openai.APIStatusError:
            return False
        return reply.problem is None or reply.cut_off

    def translate(self, line: str) -> Translation:
        """Raises an error only if the problem is not limited to this line."""
        replies: list[Reply] = []
        try:
            reply = self._ask(line, replies)
        except self._openai.APIStatusError as error:
            cause = f"status {error.status_code}, {error.body or error.message}"
            if error.code not in _ABOUT_THE_LINE and (
                error.status_code in _NOT_ABOUT_THE_LINE or not self._server_works()
            ):
                raise self._failure(cause) from None
            self._warn_once("status", f"did not translate a line, and the run goes on. It answered with {cause}")
            reply = Reply(refused=True) if error.status_code < 500 else Reply(problem=cause)
        else:
            if reply.problem is None and not reply.refused:
                self._control_line = line
            elif reply.cut_off:
                self._warn_once(
                    "limit", "used up its tokens before it gave a translation. Raise max_tokens=, or set it to none."
                )
            elif reply.problem is not None and not self._server_works():
                raise self._failure(f"it keeps giving {reply.problem}.")
        retried = any(each.problem is not None and not each.cut_off for each in replies[:-1])
        result = Translation(
            reply.text, reply.cut_off, reply.refused, failed=reply.problem is not None, retried=retried
        )
        if all(each.prompt_tokens is None for each in replies):
            return result
        return replace(
            result,
            prompt_tokens=sum(each.prompt_tokens or 0 for each in replies),
            completion_tokens=sum(each.completion_tokens or 0 for each in replies),
        )
