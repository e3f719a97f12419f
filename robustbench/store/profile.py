"""The profile file, which describes the noise in a user's text. It is JSON, and quotes only words that recur."""

import hashlib
import json
import re
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, NonNegativeInt, PositiveInt, ValidationError, model_validator

from robustbench.errors import InputError
from robustbench.store.run_manifest import Record
from robustbench.text.alignment import Place
from robustbench.text.languages import Language
from robustbench.text.lines import read_bytes

FORMAT_VERSION = 1
MIN_LINES = 100  # with fewer lines, the rates are too uncertain to replay or to undo
_FILE_START = re.compile(rb'\s*{\s*"format_version": \d+,\s*"language": "\w+",\s*"corrected"')

Kind = Literal[
    "abbreviation",
    "misspelling",
    "case",
    "punctuation",
    "spacing",
    "accents",
    "repetition",
    "lookalike",
    "invisible",
    "emoji",
    "dropped",
    "added",
    "other",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
_Share = Annotated[float, Field(ge=0, le=1)]
_Text = Annotated[str, Field(pattern=r"^[^\n]*$")]  # a line feed would put the lines of a test set out of step


class KindCount(Record):
    """How often one kind of noise occurs in all the lines."""

    edits: NonNegativeInt
    lines: NonNegativeInt  # the lines that have at least one such edit
    details: dict[str, NonNegativeInt] = Field(default_factory=dict)  # for misspellings: the count of each type of typo


class FrequentEdit(Record):
    """One change that the writers made. All three counts come from the same sample of lines."""

    clean: _Text  # empty if words were added
    noisy: _Text  # empty if words were dropped
    kind: Kind
    place: Place
    count: PositiveInt  # how often `clean` was written as `noisy`
    clean_count: NonNegativeInt  # how often `clean` occurs in the corrected lines, changed or not
    noisy_count: NonNegativeInt  # how often `noisy` occurs in the written lines, as a mistake or not


class ReplayParameters(Record):
    """What the noiser `like` needs besides the frequent edits."""

    rules: dict[str, Annotated[float, Field(ge=0)]]  # the weight of each general rule, for edits not in the table
    counts: dict[Place, dict[str, PositiveInt]]  # how often the common words and gaps occur in the corrected lines
    capital_lines: _Share  # the share of the text that is in lines written entirely in capital letters
    unevenness: _Share  # 0 if edits are spread evenly over the lines, and near 1 if they crowd into a few
    lookalikes: dict[_Text, _Text] = Field(default_factory=dict)  # the character that writers put in place of a letter


class Profile(Record):
    format_version: int = FORMAT_VERSION
    language: str  # the base code, without script or region
    corrected: bool  # False if there were no corrected lines, so that the corrections are guesses
    lines: PositiveInt  # without blank lines
    tokens: PositiveInt  # of the corrected lines
    noisy_lines: NonNegativeInt  # the lines that have at least one edit
    kinds: dict[Kind, KindCount]  # a kind is missing if it cannot be seen without corrected lines
    sampled_lines: PositiveInt  # the lines that `edits` and `replay` come from
    replay: ReplayParameters
    edits: list[FrequentEdit]  # the most frequent first

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        for edit in self.edits:
            if (edit.clean or edit.place != "word") and edit.count > edit.clean_count:
                raise ValueError(f"{edit.clean!r} is changed more often than it occurs")
        return self

    def digest(self) -> str:
        """A key that the file lacks does not count, so that a stored profile keeps its digest."""
        return hashlib.sha256(self.model_dump_json(exclude_unset=True).encode()).hexdigest()


def is_profile(path: Path) -> bool:
    """Whether a file begins as a profile does. A damaged profile counts too, so that it can be made again."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return _FILE_START.match(stream.read(200)) is not None


def read_profile(path: Path, language: Language) -> Profile:
    """The profile in a file, if it is whole, is for this language, and has enough lines."""
    again = "Make it again with: robustbench profile"
    try:
        content = json.loads(read_bytes(path))
        version = content["format_version"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged, or it is not a profile. {again}") from None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} was written by a later release: its format is version {version}, and this release reads "
            f"version {FORMAT_VERSION}. Upgrade robustbench, or make the profile again with this release."
        )
    try:
        profile = Profile.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
        raise InputError(f"{path} is damaged, or it is not a profile ({cause}). {again}") from None
    if profile.language != language.base:
        raise InputError(
            f"{path} describes text in the language '{profile.language}', but the source language is '{language}'. "
            f"Make a profile of text in that language with: robustbench profile --lang {language}"
        )
    if profile.lines < MIN_LINES:
        raise InputError(
            f"{path} was made from only {profile.lines} lines, so its rates are too uncertain to use. "
            f"Make it again from at least {MIN_LINES} lines."
        )
    return profile
