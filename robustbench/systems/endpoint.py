"""Runs a model behind an OpenAI-compatible server, through the official client."""

import json
import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, Json

from robustbench.errors import InputError, RobustbenchError, require
from robustbench.systems import prompts
from robustbench.systems.base import Capabilities, SystemContext
from robustbench.text.segments import Translation

_KEY = "OPENAI_API_KEY"
_FORM = "url= is the server's base address, such as http://localhost:8000/v1"


def _checked(url: str) -> str:
    """The address goes into the run's files, so it must hold no secret. The messages do not repeat it."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"openai: {_FORM}.")
    if "@" in parts.netloc or parts.query:
        raise InputError(f"openai: url= cannot hold a password or a query. Put the key in {_KEY}.")
    return url.rstrip("/").removesuffix("/chat/completions")


class EndpointSystem:
    """A chat model on an OpenAI-compatible server, as openai:MODEL,url=ADDRESS."""

    capabilities = Capabilities(remote=True)
    fingerprint = None

    def __init__(
        self,
        setting: SystemContext,
        model: str,
        *,
        url: str | None = None,
        key_env: str = _KEY,
        prompt: str | None = None,
        prompt_file: Path | None = None,
        temperature: Annotated[float, Field(ge=0, le=2)] | Literal["none"] = 0,
        max_tokens: Annotated[int, Field(ge=1)] | Literal["auto", "none"] = "auto",
        body: Json[dict[str, Any]] | None = None,
        concurrency: Annotated[int, Field(ge=1, le=256)] = 4,
        retries: Annotated[int, Field(ge=0, le=50)] = 6,
        timeout: Annotated[float, Field(gt=0, le=1e6)] = 120,
    ) -> None:
        self._openai = require("openai", "openai")
        url = url or os.environ.get("OPENAI_BASE_URL")
        self._key = os.environ.get(key_env, "").strip()
        if not self._key and key_env != _KEY:  # not named, in case it is the key itself
            raise InputError("openai: key_env= must name an environment variable that holds the key, and is set.")
        if not self._key and not url:
            raise InputError(f"openai:{model} needs a key in {_KEY}, or another server: {_FORM}.")
        self._client = self._openai.OpenAI(
            api_key=self._key or "none", base_url=url and _checked(url), max_retries=retries, timeout=timeout
        )
        self._prompt = prompts.Prompt.given(setting.pair, prompt, prompt_file) or prompts.Prompt.of(
            setting.pair, prompts.DEFAULT
        )
        self._request: dict[str, Any] = {"model": model, "extra_body": body}
        if temperature != "none":
            self._request["temperature"] = temperature
        self._max_tokens, self._concurrency = max_tokens, concurrency
        self.chunk = 16 * concurrency
        self.description = f"{model} at {self._client.base_url}"
        self.settings = {
            "url": str(self._client.base_url),
            "prompt": self._prompt.template,
            "temperature": temperature,
            "max_tokens": max_tokens,
        }

    def requests(self, texts: Sequence[str]) -> int:
        return sum(bool(text.strip()) for text in texts)

    def estimate_tokens(self, texts: Sequence[str]) -> tuple[int, int]:
        """The server's tokeniser is unknown, so this counts four bytes as a token. Reasoning tokens are left out."""
        lines = [text for text in texts if text.strip()]
        prompt_bytes = sum(len(self._prompt.fill(line).encode()) for line in lines)
        return prompt_bytes // 4, sum(len(line.encode()) for line in lines) // 4

    def _failure(self, cause: str) -> RobustbenchError:
        cause = cause.replace(self._key, "[key]") if self._key else cause
        return RobustbenchError(f"{self.description} failed: {cause:.600}\nRunning the command again resumes the work.")

    def _ask(self, text: str) -> Translation:
        # A token is at least a byte, so this stops only a model that rambles.
        limit = 128 + 2 * len(text.encode()) if self._max_tokens == "auto" else self._max_tokens
        try:
            reply = self._client.chat.completions.create(
                messages=[{"role": "user", "content": self._prompt.fill(text)}],
                **self._request,
                **({} if limit == "none" else {"max_tokens": limit}),
            )
        except self._openai.APIStatusError as error:
            if error.code == "content_filter":
                return Translation("", refused=True)
            raise self._failure(f"status {error.status_code}, {error.body or error.message}") from None
        except (self._openai.OpenAIError, json.JSONDecodeError) as error:
            raise self._failure(f"{error} {error.__cause__ or ''}") from None
        choice = (getattr(reply, "choices", None) or [None])[0]
        if choice is None or choice.message is None or not isinstance(choice.message.content, str | None):
            raise self._failure(f"its reply is no chat completion: {reply!r}")
        return Translation(
            (choice.message.content or "").strip(),
            cut_off=choice.finish_reason == "length",
            refused=bool(choice.message.refusal) or choice.finish_reason == "content_filter",
            prompt_tokens=reply.usage and reply.usage.prompt_tokens,
            completion_tokens=reply.usage and reply.usage.completion_tokens,
        )

    def translate(self, texts: Sequence[str]) -> Iterator[Translation]:
        failures: list[RobustbenchError] = []
        stopped = threading.Event()

        def ask(text: str) -> Translation | None:
            if stopped.is_set():
                return None
            try:
                return self._ask(text) if text.strip() else Translation("")
            except RobustbenchError as error:
                failures.append(error)
                stopped.set()
                return None

        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                for result in pool.map(ask, texts):
                    if result is None:
                        raise failures[0]
                    yield result
            finally:
                stopped.set()
