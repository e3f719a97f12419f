"""The protocol for a defence, which takes a line and returns it cleaned."""

from typing import Protocol


class Defence(Protocol):
    """It is built as `Defence(language, argument, **options)`. The argument is passed only if the spec has one.

    It raises `UnavailableError` if it cannot work for the language. Two attributes are optional:

    - `suits_language`: false if it can run, but would damage the language. `--defences all` then leaves it out.
    - `identity`: more entries for the system's fingerprint, such as the hash of a file.
    """

    version: int  # increase it whenever an output changes, because cached translations depend on it
    basis: str  # what else decides its output, such as a library and its version

    def __call__(self, text: str) -> str: ...
