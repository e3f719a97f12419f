"""What a system returns for one segment."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Translation:
    text: str
    cut_off: bool = False  # the input or the output reached a length limit
    refused: bool = False
    input_length: int | None = None  # in the system's own units: pieces, characters or windows
    unknown: int | None = None  # characters that the system cannot represent
    prompt_tokens: int | None = None  # as counted by a paid service
    completion_tokens: int | None = None
    failed: bool = False  # the system gave no answer, so the next run asks again
    retried: bool = False  # the first reply was empty or an error, so the line was asked for again


@dataclass(frozen=True)
class View:
    """What a system saw: pieces of text, or a picture and the windows that slide over it."""

    pieces: tuple[str, ...] = ()
    png: bytes | None = None
    window: int | None = None
    stride: int | None = None
    unknown: tuple[int, ...] = ()  # the positions of the pieces that the system cannot represent
