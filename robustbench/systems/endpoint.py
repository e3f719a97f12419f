"""`openai:MODEL` runs a model on an OpenAI-compatible server, through the official client."""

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
from robustbench.systems.base import Capabilities, SystemContext, UnfinishedError
from robustbench.systems.chat_client import ChatClient, ChatOptions
from robustbench.text.segments import Translation

_KEY = "OPENAI_API_KEY"
_URL_HELP = "url= is the server's base address, such as http://localhost:8000/v1"


def _checked_url(url: str) -> str:
    """The address is written to the run's files, so it must hold no secret. The messages do not repeat it."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"openai: {_URL_HELP}.")
    if "@" in parts.netloc or parts.query:
        raise InputError(f"openai: url= cannot hold a password or a query. Put the key in {_KEY}.")
    return url.rstrip("/").removesuffix("/chat/completions")


class EndpointSystem:
    """A chat model on an OpenAI-compatible server, as openai:MODEL,url=ADDRESS."""

    capabilities = Capabilities(remote=True)
    fingerprint = None

    def __init__(
        self,
        context: SystemContext,
        model: str,
        *,
        url: str | None = None,
        key_env: str = _KEY,
        prompt: str | None = None,
        prompt_file: Path | None = None,
        temperature: Annotated[float, Field(ge=0, le=2)] | Literal["auto", "none"] = "auto",
        max_tokens: Annotated[int, Field(ge=1)] | Literal["auto", "none"] = "auto",
        body: Json[dict[str, Any]] | None = None,
        concurrency: Annotated[int, Field(ge=1, le=256)] = 4,
        retries: Annotated[int, Field(ge=0, le=50)] = 6,
        timeout: Annotated[float, Field(gt=0, le=1e6)] = 120,
    ) -> None:
        openai = require("openai", "openai")
        url = url or os.environ.get("OPENAI_BASE_URL")
        key = os.environ.get(key_env, "").strip()
        if not key and key_env != _KEY:  # the message leaves out the value, in case the user typed the key itself
            raise InputError("openai: key_env= must be the name of an environment variable that holds the key.")
        if not key and not url:
            raise InputError(f"openai:{model} needs a key in {_KEY}, or another server: {_URL_HELP}.")
        client = openai.OpenAI(
            api_key=key or "none", base_url=url and _checked_url(url), max_retries=retries, timeout=timeout
        )
        given = prompts.Prompt.given(context.pair, prompt, prompt_file)
        self._prompt = given or prompts.Prompt.of(context.pair, prompts.DEFAULT)
        self._concurrency = concurrency
        self.chunk = 16 * concurrency
        self.description = f"{model} at {client.base_url}"
        options = ChatOptions(model, self._prompt, temperature, max_tokens, body, retries)
        self._chat = ChatClient(client, options, self.description, key)
        self.settings = {
            "url": str(client.base_url),
            "prompt": self._prompt.template,
            "temperature": 0 if temperature == "auto" else temperature,
            "max_tokens": max_tokens,
        }

    def requests(self, texts: Sequence[str]) -> int:
        return sum(bool(text.strip()) for text in texts)

    def estimate_tokens(self, texts: Sequence[str]) -> tuple[int, int]:
        """The server's tokeniser is unknown, so this counts four bytes as a token. Reasoning tokens are left out."""
        lines = [text for text in texts if text.strip()]
        prompt_bytes = sum(len(self._prompt.fill(line).encode()) for line in lines)
        return prompt_bytes // 4, sum(len(line.encode()) for line in lines) // 4

    def translate(self, texts: Sequence[str]) -> Iterator[Translation]:
        finished: dict[int, Translation] = {}
        failures: list[RobustbenchError] = []
        stopped = threading.Event()

        def ask(position: int) -> None:
            if stopped.is_set():
                return
            try:
                text = texts[position]
                finished[position] = self._chat.translate(text) if text.strip() else Translation("")
            except RobustbenchError as error:
                failures.append(error)
                stopped.set()

        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                for position, _ in enumerate(pool.map(ask, range(len(texts)))):
                    if position not in finished:
                        break
                    yield finished[position]
            finally:
                stopped.set()
        if failures:  # the pool has waited for the requests that were under way, so their replies are kept too
            raise UnfinishedError(str(failures[0]), finished)
