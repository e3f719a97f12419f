"""`ct2:FOLDER` runs an encoder-decoder model in CTranslate2. `hf:MODEL,engine=ct2` first converts one for it."""

import ctypes
import hashlib
import json
import logging
import re
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from robustbench.errors import InputError, RobustbenchError, require, unknown
from robustbench.specs.cores import available_cores, instruction_set
from robustbench.store import files, folders
from robustbench.systems import pieces, pretrained
from robustbench.systems.base import Capabilities, SystemContext
from robustbench.systems.pretrained import find_direction, folder_hash, loading, longest_first, output_limit, t5_pairs
from robustbench.systems.prompts import Prompt
from robustbench.text.segments import Translation, View

log = logging.getLogger(__name__)

_ADAPTER_VERSION = 1
_BATCH_TOKENS = 4096
_MOST_BATCHES_AT_ONCE = 8  # each takes memory, so any further cores share the work on a batch
# CTranslate2 has no error type for a lack of memory. These are its own message, and those of CUDA, cuBLAS and oneDNN.
_OUT_OF_MEMORY = re.compile("failed to allocate|out of memory|ALLOC_FAILED|bad_alloc")

ComputeType = Literal[
    "float32", "float16", "bfloat16", "int16", "int8", "int8_float32", "int8_float16", "int8_bfloat16"
]


def _special_tokens(folder: Path) -> tuple[bool, str | None]:
    """Whether CTranslate2 adds an end token to the source, and the token with which it starts the decoder, if any."""
    # A model from before CTranslate2 3.0 has no such file, and adds by itself all that it needs.
    path = folder / "config.json"
    config = json.loads(path.read_bytes()) if path.is_file() else {}
    return config.get("add_source_eos", False), config.get("decoder_start_token", "<s>")


def _device(context: SystemContext) -> tuple[str, int]:
    if context.device == "cpu":
        return "cpu", 0
    from robustbench.specs.devices import resolve_hardware  # it imports torch, which takes seconds

    device = resolve_hardware(context.device, "auto").device
    return device.type, device.index or 0


def resolve_compute_type(context: SystemContext, asked: str | None) -> str:
    """The type in full. CTranslate2 would otherwise choose it by the device and by how the model is stored."""
    precisions = ("auto", "float32", "bfloat16", "int8")
    if context.precision not in precisions:
        raise unknown("precision", context.precision, precisions)
    name = asked or context.precision
    return {"auto": "float32", "int8": "int8_float32"}.get(name, name)


def _load_cublas() -> None:
    """CTranslate2 asks the system for cuBLAS 12. It finds the copy that pip installs only if that is loaded already."""
    for folder in sys.path:
        with suppress(OSError):
            ctypes.CDLL(str(Path(folder, "nvidia", "cublas", "lib", "libcublas.so.12").absolute()))
            return


class CTranslate2System:
    """An encoder-decoder model converted to CTranslate2, as ct2:FOLDER."""

    capabilities = Capabilities(shows_input=True, uses_device=True)
    _max_length = 512  # tokens in the input or the output; Marian models have this many positions

    def __init__(
        self,
        context: SystemContext,
        folder: str,
        *,
        tokenizer: str | None = None,
        beam: Annotated[int, Field(ge=1, le=64)] = 1,
        compute_type: ComputeType | None = None,
        prompt: str | None = None,
        source_code: str | None = None,
        target_code: str | None = None,
    ) -> None:
        self._path = path = Path(folder).expanduser()
        self._device, self._compute_type = _device(context), resolve_compute_type(context, compute_type)
        if not (path / "model.bin").is_file():
            raise InputError(f"ct2:{folder} is not a CTranslate2 model: there is no {path / 'model.bin'}.")
        library, given = require("ctranslate2", "ct2"), Prompt.given(context.pair, prompt, None)
        device = context.worker_device or self._device[0]
        with loading(f"ct2:{folder}"):
            self._adds_end, self._decoder_start = _special_tokens(path)
            self._tokenizer = self._load_tokenizer(path, tokenizer)
            self._direction = find_direction(self._tokenizer.languages, context.pair, given, source_code, target_code)
            self._prefix = self._decoder_prefix()
        # Cores gain more by decoding a batch each than by sharing the work on one.
        self._cores = available_cores() if device == "cpu" else 1
        self._batches_at_once = min(self._cores, _MOST_BATCHES_AT_ONCE)
        if context.worker_device is None:  # otherwise only the workers load the model
            _ = self._translator
        self._beam = beam
        self.language_codes = self._direction.codes
        self.description = f"the CTranslate2 model in {path} ({self._compute_type}, beam {beam})"
        self.fingerprint = {
            "adapter": f"ct2 {_ADAPTER_VERSION}",
            "model": folder_hash(path),
            **self._direction.fingerprint,
            "beam": beam,
            "device": device,
            "precision": self._compute_type,
            "ctranslate2": library.__version__,
            **self._tokenizer.identity,
        }
        if device == "cpu" and self._compute_type != "float32":
            self.fingerprint["processor"] = instruction_set()
        # Earlier releases gave these two kinds of model a wrong input, so their cached outputs must not be used.
        if self._adds_end or self._decoder_start is None:
            self.fingerprint["special_tokens"] = 2

    @cached_property
    def _translator(self) -> Any:
        library, (device, index) = require("ctranslate2", "ct2"), self._device
        if device == "cuda":
            _load_cublas()
        threads = {"inter_threads": self._batches_at_once, "intra_threads": self._cores // self._batches_at_once}
        with loading(f"ct2:{self._path}"), ThreadPoolExecutor(1) as other_thread:
            if self._compute_type not in (types := library.get_supported_compute_types(device, index)):
                raise InputError(
                    f"CTranslate2 cannot compute in {self._compute_type} on this {'GPU' if device == 'cuda' else 'CPU'}"
                    f". Set compute_type= to one of: {', '.join(sorted(types))}."
                )
            # Loading sets OpenMP's number of threads for the thread that does it, which would slow PyTorch down here.
            return other_thread.submit(
                library.Translator,
                str(self._path),
                device,
                device_index=index,
                compute_type=self._compute_type,
                **threads,
            ).result()

    def _load_tokenizer(self, folder: Path, name: str | None) -> pieces.Tokenizer:
        if name is not None:
            return pieces.TransformersTokenizer(str(Path(name).expanduser()))
        has_sentencepiece = (folder / "source.spm").is_file() and (folder / "target.spm").is_file()
        # transformers cannot load those two files without Marian's vocab.json.
        if (folder / "tokenizer_config.json").is_file() and (
            (folder / "vocab.json").is_file() or not has_sentencepiece
        ):
            return pieces.TransformersTokenizer(str(folder))
        if has_sentencepiece:
            # OpenNMT's models, whose decoder starts with `<s>`, are trained without `</s>` after the source.
            return pieces.SentencePieceTokenizer(folder, needs_end=self._adds_end or self._decoder_start != "<s>")
        raise InputError(
            f"{folder} has no tokeniser. Add tokenizer=MODEL, with the hub name or the folder that it was converted "
            "from. Or put its SentencePiece models in the folder as source.spm and target.spm."
        )

    def _decoder_prefix(self) -> list[str]:
        """The tokens that the decoder must start with, apart from a start token that CTranslate2 adds."""
        token = self._direction.target_token
        if self._decoder_start is not None:
            return [token] if token else []
        if token is None:
            raise InputError(
                "The model was converted without a start token for its decoder, and it has no language code that "
                "could be used as one. Set decoder_start_token in its config.json."
            )
        return [token] if self._tokenizer.starts_with_language else [pieces.END, token]

    def _encode(self, text: str) -> list[str]:
        source = self._tokenizer.encode(text, self._direction)
        return source[:-1] if self._adds_end and source[-1:] == [pieces.END] else source

    def _generate(self, sources: list[list[str]], limit: int) -> list[list[str]]:
        """Translates a batch. If the memory runs out, it translates each half of the batch in turn."""
        try:
            results = self._translator.translate_batch(
                sources,
                target_prefix=[self._prefix] * len(sources) if self._prefix else None,
                beam_size=self._beam,
                max_input_length=self._max_length,
                max_decoding_length=limit,
            )
        except (MemoryError, RuntimeError) as error:
            if missing := re.search(r"Library (\S*cublas\S*?(\d+)(?:\.dll)?) is not found", str(error)):
                raise InputError(
                    f"CTranslate2 needs {missing[1]} to run on a GPU, and PyTorch has not brought that version of "
                    f"cuBLAS. Run: pip install nvidia-cublas-cu{missing[2]}. Or use --device cpu."
                ) from None
            if not isinstance(error, MemoryError) and not _OUT_OF_MEMORY.search(str(error)):
                raise RobustbenchError(f"CTranslate2 failed on {self.description}: {error}") from None
            if len(sources) == 1:
                raise RobustbenchError(
                    "CTranslate2 ran out of memory on a single segment. Free some memory, or try compute_type=int8, "
                    "a smaller beam= or --device cpu."
                ) from None
            middle = len(sources) // 2
            return self._generate(sources[:middle], limit) + self._generate(sources[middle:], limit)
        return [result.hypotheses[0] for result in results]

    def translate(self, texts: Sequence[str]) -> list[Translation]:
        sources = {index: self._encode(text) for index, text in enumerate(texts) if text.strip()}
        lengths = {index: len(self.view(texts[index]).pieces) for index in sources}
        shapes = {
            index: (min(output_limit(lengths[index]), self._max_length), len(source))
            for index, source in sources.items()
        }
        # An output repeats the prefix, except for a first token that has served as the decoder's start token.
        repeated = len(self._prefix) - 1 if self._decoder_start is None else len(self._prefix)
        results = [Translation("", input_length=0)] * len(texts)
        share = -(-len(sources) // self._batches_at_once)  # so that no core is left without a batch

        def size(length: int) -> int:
            return min(share, _BATCH_TOKENS // (length + 1) + 1)

        def generate(batch: list[int]) -> list[list[str]]:
            return self._generate([sources[index] for index in batch], shapes[batch[0]][0])

        batches = list(longest_first(shapes, size, self._beam == 1))
        with ThreadPoolExecutor(self._batches_at_once) as pool:
            generated = list(pool.map(generate, batches))
        for batch, outputs in zip(batches, generated, strict=True):
            for index, output in zip(batch, outputs, strict=True):
                limit, length = shapes[index]
                results[index] = Translation(
                    self._tokenizer.decode(output[repeated:limit]).strip(),
                    cut_off=length > self._max_length or len(output) >= limit,
                    input_length=lengths[index],
                )
        return results

    def view(self, text: str) -> View:
        return View(pieces=tuple(self._tokenizer.split(text.strip())))


_DECODING = "decoding.json"  # the settings of the original model that CTranslate2 does not take over


def _convert(name: str, revision: str | None, storage: str, folder: Path) -> None:
    transformers = pretrained.import_transformers("ct2")
    config = transformers.AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    if not config.is_encoder_decoder:
        raise InputError(f"engine=ct2 takes encoder-decoder models, and {name} is a decoder only.")
    log.info("Converting %s to CTranslate2. This is done once, and the result is kept in %s.", name, folder)
    with files.atomic_folder(folder) as partial:
        converter = require("ctranslate2", "ct2").converters.TransformersConverter(name, revision=revision)
        converter.convert(str(partial), quantization=storage, force=True)
        transformers.AutoTokenizer.from_pretrained(name, revision=revision).save_pretrained(partial)
        try:
            generation = transformers.GenerationConfig.from_pretrained(name, revision=revision)
        except OSError:  # older models keep these settings in config.json
            generation = config
        (partial / _DECODING).write_text(json.dumps({"beam": getattr(generation, "num_beams", None) or 1}))


class ConvertedSystem(CTranslate2System):
    def __init__(
        self,
        context: SystemContext,
        model: str,
        *,
        engine: str,
        beam: Annotated[int, Field(ge=1, le=64)] | None = None,
        compute_type: ComputeType | None = None,
        prompt: str | None = None,
        source_code: str | None = None,
        target_code: str | None = None,
        revision: str | None = None,
    ) -> None:
        library, name = require("ctranslate2", "ct2"), pretrained.model_name(model)
        require("tokenizers", "ct2")
        storage = "int8" if resolve_compute_type(context, compute_type).startswith("int8") else "float32"
        with pretrained.loading(f"hf:{model}"):
            self._original = json.loads(pretrained.config_file(name, revision).read_bytes())
            versions = f"{library.__version__} {metadata.version('transformers')}"
            key = f"{pretrained.model_identity(name, revision)} {storage} {versions} {_DECODING}"
            folder = folders.cache_folder() / "v1" / "converted" / hashlib.sha256(key.encode()).hexdigest()[:32]
            if not folder.exists():
                _convert(name, revision, storage, folder)
        beam = beam or int(json.loads((folder / _DECODING).read_bytes())["beam"])
        self._max_length = min(self._max_length, self._original.get("max_position_embeddings") or self._max_length)
        codes = {"source_code": source_code, "target_code": target_code}
        super().__init__(context, str(folder), beam=beam, compute_type=compute_type, prompt=prompt, **codes)
        self.description = f"{model} in CTranslate2 ({self.fingerprint['precision']}, beam {beam})"

    def _load_tokenizer(self, folder: Path, name: str | None) -> pieces.Tokenizer:
        tokenizer: pieces.Tokenizer
        kind = json.loads((folder / "tokenizer_config.json").read_bytes()).get("tokenizer_class", "")
        if kind.startswith("T5Tokenizer") and (folder / "tokenizer.json").is_file():
            tokenizer = pieces.SavedT5Tokenizer(folder)
        else:
            tokenizer = pieces.TransformersTokenizer(str(folder))
        tokenizer.languages = replace(tokenizer.languages, t5_pairs=t5_pairs(self._original))
        return tokenizer
