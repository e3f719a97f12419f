"""Runs a CTranslate2 model."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Any

import sentencepiece
from pydantic import Field

from robustbench.config.devices import resolve_hardware
from robustbench.errors import InputError, require, unknown
from robustbench.systems.base import Capabilities, SystemContext
from robustbench.systems.families import Direction, find_direction, folder_hash, loading, longest_first, output_limit
from robustbench.systems.prompts import Prompt
from robustbench.text.segments import Translation, View

_ADAPTER_VERSION = 1
_LONGEST = 512  # tokens in or out: the positions that Marian models have
_BATCH_TOKENS = 4096


class _SentencePieces:
    """The part of a transformers tokeniser that is used here, for a model from Marian, OpenNMT or fairseq."""

    def __init__(self, source: Path, target: Path) -> None:
        self._source, self._target = (sentencepiece.SentencePieceProcessor(str(path)) for path in (source, target))

    def split(self, text: str, special: bool) -> list[str]:
        return list(self._source.encode(text, out_type=str))

    def join(self, pieces: list[str]) -> str:
        return str(self._target.decode_pieces(pieces)).replace("▁", " ")


class _Tokenizer:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    def split(self, text: str, special: bool) -> list[str]:
        return list(self._tokenizer.convert_ids_to_tokens(self._tokenizer.encode(text, add_special_tokens=special)))

    def join(self, pieces: list[str]) -> str:
        return str(self._tokenizer.decode(self._tokenizer.convert_tokens_to_ids(pieces), skip_special_tokens=True))


class CTranslate2System:
    """An encoder-decoder model converted to CTranslate2, as ct2:FOLDER."""

    capabilities = Capabilities(shows_input=True, uses_device=True)
    _tasks: Mapping[str, Any] = MappingProxyType({})  # those that a T5 model's config lists, where that is at hand

    def __init__(
        self,
        setting: SystemContext,
        folder: str,
        *,
        tokenizer: str | None = None,
        beam: Annotated[int, Field(ge=1, le=64)] = 1,
        compute_type: str = "default",
        prompt: str | None = None,
        source_code: str | None = None,
        target_code: str | None = None,
    ) -> None:
        path, device = Path(folder).expanduser(), resolve_hardware(setting.device, setting.precision).device
        if not (path / "model.bin").is_file():
            raise InputError(f"ct2:{folder} is no CTranslate2 model: there is no {path / 'model.bin'}.")
        library, given = require("ctranslate2", "ct2"), Prompt.given(setting.pair, prompt, None)
        if compute_type == "default" and setting.precision != "auto":
            compute_type = setting.precision
        if compute_type not in (types := ["default", *library.get_supported_compute_types(device.type)]):
            raise unknown(f"compute_type on this {device.type}:", compute_type, types)
        models = [path / name for name in ("source.spm", "target.spm")]
        self._pieces: _Tokenizer | _SentencePieces
        identity = {}
        with loading(f"ct2:{folder}", "ct2") as transformers:
            if tokenizer is not None or (path / "tokenizer_config.json").is_file():
                own = transformers.AutoTokenizer.from_pretrained(
                    str(Path(tokenizer).expanduser()) if tokenizer else path, trust_remote_code=False
                )
                self._direction = find_direction(own, setting.pair, given, source_code, target_code, self._tasks)
                self._pieces = _Tokenizer(own)
                vocabulary = hashlib.sha256(json.dumps(own.get_vocab(), sort_keys=True).encode()).hexdigest()
                identity = {"tokenizer": vocabulary, "transformers": metadata.version("transformers")}
            elif all(model.is_file() for model in models):
                self._direction, self._pieces = Direction(given or Prompt("{text}")), _SentencePieces(*models)
            else:
                raise InputError(
                    f"{path} has no tokeniser. Add tokenizer=MODEL, with the hub name or folder that it was converted "
                    "from, or put its SentencePiece models there as source.spm and target.spm."
                )
            self._translator = library.Translator(
                str(path), device.type, device_index=device.index or 0, compute_type=compute_type
            )
        self._beam = beam
        self.description = f"the CTranslate2 model in {path} ({self._translator.compute_type}, beam {beam})"
        self.fingerprint = {
            "adapter": f"ct2 {_ADAPTER_VERSION}",
            "model": folder_hash(path),
            **asdict(self._direction),
            "prompt": self._direction.prompt.template,
            "beam": beam,
            "device": device.type,
            "precision": self._translator.compute_type,
            "ctranslate2": library.__version__,
            **identity,
        }

    def translate(self, texts: Sequence[str]) -> list[Translation]:
        lengths = [len(self.view(text).pieces) for text in texts]
        inputs = {
            index: self._pieces.split(self._direction.prompt.fill(text), True)
            for index, text in enumerate(texts)
            if text.strip()
        }
        shapes = {index: (min(output_limit(lengths[index]), _LONGEST), len(each)) for index, each in inputs.items()}
        results, first = [Translation("", input_length=0)] * len(texts), self._direction.target_token
        for batch in longest_first(shapes, lambda length: _BATCH_TOKENS // (length + 1) + 1, self._beam == 1):
            outputs = self._translator.translate_batch(
                [inputs[index] for index in batch],
                target_prefix=[[first]] * len(batch) if first else None,
                beam_size=self._beam,
                max_input_length=_LONGEST,
                max_decoding_length=shapes[batch[0]][0],
            )
            for index, output in zip(batch, outputs, strict=True):
                limit, length = shapes[index]
                pieces = output.hypotheses[0][:limit]
                results[index] = Translation(
                    self._pieces.join(pieces[bool(first) :]).strip(),
                    cut_off=length > _LONGEST or len(pieces) >= limit,
                    input_length=lengths[index],
                )
        return results

    def view(self, text: str) -> View:
        return View(pieces=tuple(self._pieces.split(text.strip(), False)))
