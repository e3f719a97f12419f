"""The tokenisers of a CTranslate2 model, which takes and returns lists of pieces instead of text."""

import hashlib
import json
import re
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any, Protocol

from robustbench.errors import require
from robustbench.systems.pretrained import (
    Direction,
    LanguageTokens,
    import_transformers,
    is_first_mbart,
    set_source_language,
)
from robustbench.text.lines import read_lines

END = "</s>"
_FIRST_MBART_LANGUAGES = 25
_NOT_TEXT = re.compile(r"<unk>|<pad>|<s>|<mask>|madeupword\d+")  # fairseq fills up a vocabulary with made-up words


class Tokenizer(Protocol):
    languages: LanguageTokens
    identity: Mapping[str, str]  # what it adds to the fingerprint
    starts_with_language: bool  # whether the decoder's first token is the target's code

    def split(self, text: str) -> list[str]:
        """The pieces of the text alone."""

    def encode(self, text: str, direction: Direction) -> list[str]:
        """The model's whole input for the text, with the prompt, the language tokens and the end token."""

    def decode(self, pieces: list[str]) -> str: ...


def _identity(vocabulary: Mapping[str, int]) -> dict[str, str]:
    digest = hashlib.sha256(json.dumps(vocabulary, sort_keys=True).encode()).hexdigest()
    return {"tokenizer": digest, "transformers": metadata.version("transformers")}


class TransformersTokenizer:
    def __init__(self, name: str) -> None:
        self._tokenizer = import_transformers("ct2").AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        self.languages = LanguageTokens.in_tokenizer(self._tokenizer)
        self.identity: Mapping[str, str] = _identity(self._tokenizer.get_vocab())
        self.starts_with_language = is_first_mbart(self._tokenizer)

    def split(self, text: str) -> list[str]:
        return list(self._tokenizer.convert_ids_to_tokens(self._tokenizer.encode(text, add_special_tokens=False)))

    def encode(self, text: str, direction: Direction) -> list[str]:
        set_source_language(self._tokenizer, direction)
        return list(self._tokenizer.convert_ids_to_tokens(self._tokenizer.encode(direction.prompt.fill(text))))

    def decode(self, pieces: list[str]) -> str:
        return str(self._tokenizer.decode(self._tokenizer.convert_tokens_to_ids(pieces), skip_special_tokens=True))


class SavedT5Tokenizer:
    """Runs a T5 tokeniser that transformers has saved. Importing transformers itself would take seconds."""

    starts_with_language = False
    # The spaces that transformers removes when `clean_up_tokenization_spaces` is set, in its order.
    _LOOSE_SPACES = (r" ([.?!,])", r" (') ", r" (n't|'m|'s|'ve|'re)")

    def __init__(self, folder: Path) -> None:
        self._tokenizer: Any = require("tokenizers", "ct2").Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._cleans = json.loads((folder / "tokenizer_config.json").read_bytes()).get("clean_up_tokenization_spaces")
        self._vocabulary = self._tokenizer.get_vocab()
        self.languages = LanguageTokens.in_vocabulary(self._vocabulary)
        self.identity: Mapping[str, str] = _identity(self._vocabulary)

    def split(self, text: str) -> list[str]:
        return list(map(self._tokenizer.id_to_token, self._tokenizer.encode(text, add_special_tokens=False).ids))

    def encode(self, text: str, direction: Direction) -> list[str]:
        return list(map(self._tokenizer.id_to_token, self._tokenizer.encode(direction.prompt.fill(text)).ids))

    def decode(self, pieces: list[str]) -> str:
        text = self._tokenizer.decode([self._vocabulary[piece] for piece in pieces if piece in self._vocabulary])
        if self._cleans:
            for pattern in self._LOOSE_SPACES:
                text = re.sub(pattern, r"\1", text)
        return str(text)


def _source_vocabulary(folder: Path) -> list[str]:
    for side in ("shared", "source"):
        if (path := folder / f"{side}_vocabulary.json").is_file():
            return list(json.loads(path.read_bytes()))
        if (path := folder / f"{side}_vocabulary.txt").is_file():  # as older converters wrote it
            return read_lines(path, option=None)
    return []


class SentencePieceTokenizer:
    """Builds from `source.spm` and `target.spm` the same input that the model's transformers tokeniser would build."""

    def __init__(self, folder: Path, needs_end: bool) -> None:
        from sentencepiece import SentencePieceProcessor

        self._source = SentencePieceProcessor(str(folder / "source.spm"))
        self._target = SentencePieceProcessor(str(folder / "target.spm"))
        self._end = [END] if needs_end else []
        self.languages = LanguageTokens.in_vocabulary(_source_vocabulary(folder))
        self.identity: Mapping[str, str] = {"tokenizer": "sentencepiece 2"}
        self.starts_with_language = len(self.languages.both_sides) == _FIRST_MBART_LANGUAGES

    def split(self, text: str) -> list[str]:
        return list(self._source.encode(text, out_type=str))

    def encode(self, text: str, direction: Direction) -> list[str]:
        text = direction.prompt.fill(text)
        if direction.source_token is not None and self.starts_with_language:
            return [*self.split(text), END, direction.source_token]
        if direction.source_token is not None:
            return [direction.source_token, *self.split(text), END]
        # SentencePiece would cut a token such as `>>fra<<` into several pieces.
        if self.languages.prefixes:
            token = direction.codes["target"]
            return [token, *self.split(text.removeprefix(token)), *self._end]
        return [*self.split(text), *self._end]

    def decode(self, pieces: list[str]) -> str:
        kept = [piece for piece in pieces if not _NOT_TEXT.fullmatch(piece) and piece not in self.languages.both_sides]
        return str(self._target.decode_pieces(kept)).replace("▁", " ")
