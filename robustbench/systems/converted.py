"""`hf:MODEL,engine=ct2` converts a transformers model to CTranslate2 on first use, and runs it there."""

import hashlib
import json
import logging
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Annotated

from pydantic import Field

from robustbench.config import folders
from robustbench.errors import InputError, require
from robustbench.formats import files
from robustbench.systems import hub, pieces
from robustbench.systems.base import SystemContext
from robustbench.systems.ctranslate import ComputeType, CTranslate2System, resolve_compute_type
from robustbench.systems.families import t5_pairs

log = logging.getLogger(__name__)

_DECODING = "decoding.json"  # the settings of the original model that CTranslate2 does not take over


def _convert(name: str, revision: str | None, storage: str, folder: Path) -> None:
    transformers = hub.import_transformers("ct2")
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
        library, name = require("ctranslate2", "ct2"), hub.model_name(model)
        require("tokenizers", "ct2")
        storage = "int8" if resolve_compute_type(context, compute_type).startswith("int8") else "float32"
        with hub.loading(f"hf:{model}"):
            self._original = json.loads(hub.config_file(name, revision).read_bytes())
            versions = f"{library.__version__} {metadata.version('transformers')}"
            key = f"{hub.model_identity(name, revision)} {storage} {versions} {_DECODING}"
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
