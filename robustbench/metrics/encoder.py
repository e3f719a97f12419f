"""A pretrained text encoder that gives a vector for each token."""

import hashlib
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor

from robustbench.errors import InputError, require
from robustbench.specs.devices import resolve_hardware, retry_on_out_of_memory
from robustbench.store.files import checksum

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

BATCH_TOKENS = {"cpu": 768, "cuda": 16_384}
_BYTE_LEVEL = ("roberta", "bart", "gpt2")  # their tokenisers cut a first word differently unless a space precedes it


@dataclass(frozen=True)
class Encoding:
    vectors: Tensor  # [tokens, width], in float32 on the CPU
    special: Tensor  # [tokens]; true for the tokens that mark the start and the end
    offsets: Sequence[tuple[int, int]]  # where each token is in the text
    truncated: bool  # whether the text was longer than the model can read


def in_batches(
    work: Callable[[Sequence[T]], list[R]], items: Sequence[T], tokens: Sequence[int], device: torch.device
) -> list[R]:
    """Items of similar length share a batch, so that little of it is padding. The results keep the items' order."""
    pending = sorted(range(len(items)), key=lambda place: -tokens[place])
    results: dict[int, R] = {}
    while pending:
        count = max(1, BATCH_TOKENS[device.type] // max(1, tokens[pending[0]]))
        batch, pending = pending[:count], pending[count:]
        results |= dict(zip(batch, retry_on_out_of_memory(work, [items[each] for each in batch]), strict=True))
    return [results[place] for place in range(len(items))]


@contextmanager
def quietly() -> Iterator[None]:
    """Lightning and transformers log many notes, and importing COMET sets up the root logger."""
    root, disabled = logging.getLogger(), logging.root.manager.disable
    handlers, level = root.handlers[:], root.level
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
        root.handlers[:] = handlers
        root.setLevel(level)


def _version(transformers: Any, name: str) -> str:
    """A hash of the files of a local model, or the commit of a model on the hub."""
    if not Path(name).is_dir():
        return Path(transformers.utils.cached_file(name, "config.json")).parent.name[:16]
    checksums = map(checksum, sorted(filter(Path.is_file, Path(name).glob("[!.]*"))))
    return hashlib.sha256(b"".join(map(bytes.fromhex, checksums))).hexdigest()[:16]


class TokenEncoder:
    """An encoder such as BERT, from the Hugging Face hub or a folder, without the layers above `layer`.

    A float as `layer` is a share of the model's depth. By default all layers are used.
    """

    def __init__(self, name: str, layer: float | None = None, device: str = "auto", precision: str = "auto") -> None:
        transformers = require("transformers", "hf")
        self._hardware = resolve_hardware(device, precision)
        source = str(Path(name).expanduser()) if name.startswith("~") else name
        log.info("Loading the encoder %s.", name)
        try:
            with quietly():
                config = transformers.AutoConfig.from_pretrained(source)
                if config.is_encoder_decoder:
                    raise ValueError("it has a decoder. Name an encoder such as BERT or XLM-RoBERTa")
                if isinstance(layer, float):
                    layer = max(1, round(layer * config.num_hidden_layers))
                if layer is not None and not 0 < layer <= config.num_hidden_layers:
                    raise ValueError(f"it has no layer {layer}, only the layers 1 to {config.num_hidden_layers}")
                config.num_hidden_layers = self.layer = layer or config.num_hidden_layers
                options = {"add_prefix_space": True} if config.model_type in _BYTE_LEVEL else {}
                self._tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
                self._model = transformers.AutoModel.from_pretrained(source, config=config)
                version = _version(transformers, source)
        except Exception as error:  # transformers passes on the errors of the hub, of JSON and of safetensors
            raise InputError(f"The encoder '{name}' cannot be loaded: {str(error).rstrip('.')}.") from None
        self._model.float().to(self._hardware.device).eval()
        # RoBERTa's positions start after the index of its padding token.
        reserved = config.pad_token_id + 1 if "roberta" in config.model_type else 0
        self._longest = min(
            self._tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512) - reserved
        )
        precision = "bf16" if self._hardware.precision == "bfloat16" else "fp32"
        self.identity = f"model:{name}|rev:{version}|layer:{self.layer}|prec:{precision}"

    @torch.inference_mode()
    def _vectors(self, ids: Sequence[list[int]]) -> list[Tensor]:
        width, padding = max(map(len, ids)), self._tokenizer.pad_token_id or 0
        padded = torch.tensor([each + [padding] * (width - len(each)) for each in ids], device=self._hardware.device)
        mask = (torch.arange(width) < torch.tensor(list(map(len, ids)))[:, None]).long().to(padded.device)
        with self._hardware.autocast():
            states = self._model(input_ids=padded, attention_mask=mask)[0].float().cpu()  # [texts, width, features]
        return [vectors[: len(each)].clone() for vectors, each in zip(states, ids, strict=True)]

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        if not texts:
            return []
        tokens = self._tokenizer(
            list(texts),
            truncation=True,
            max_length=self._longest,
            return_special_tokens_mask=True,
            return_offsets_mapping=True,
        )
        ids = tokens["input_ids"]
        vectors = in_batches(self._vectors, ids, list(map(len, ids)), self._hardware.device)
        return [
            Encoding(
                vectors[place],
                torch.tensor(tokens["special_tokens_mask"][place], dtype=torch.bool),
                tokens["offset_mapping"][place],
                bool(tokens.encodings[place].overflowing),
            )
            for place in range(len(texts))
        ]
