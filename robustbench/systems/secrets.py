"""Keeps keys out of the descriptions and the messages of a system."""

import hashlib
import re
from collections.abc import Iterable

_SHORTEST = 6  # a shorter value is no key, and hiding it would garble the message
_ORDINARY_PATH_PART = re.compile(r"|[a-z]{1,12}|v\d[a-z\d]{0,7}")  # such as api or v1beta


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def possible_keys(path: str) -> list[str]:
    """The parts of an address's path that may be a key. Some gateways put one there."""
    return [part for part in path.split("/") if not _ORDINARY_PATH_PART.fullmatch(part)]


def hide(text: str, secrets: Iterable[str]) -> str:
    """A program or a server may repeat in its error message what it was given."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST:
            text = text.replace(secret, "[hidden]")
    return text
