"""`hf:MODEL,engine=ct2`: a transformers model, converted to CTranslate2 on first use."""

import hashlib
import logging
from typing import Annotated

from pydantic import Field

from robustbench.config import folders
from robustbench.errors import InputError, require
from robustbench.formats import files
from robustbench.systems.base import SystemContext
from robustbench.systems.ctranslate import CTranslate2System
from robustbench.systems.families import loading, model_identity, model_name

log = logging.getLogger(__name__)


class ConvertedSystem(CTranslate2System):
    def __init__(
        self,
        setting: SystemContext,
        model: str,
        *,
        engine: str,
        beam: Annotated[int, Field(ge=1, le=64)] = 1,
        compute_type: str = "int8",
        prompt: str | None = None,
        source_code: str | None = None,
        target_code: str | None = None,
        revision: str | None = None,
    ) -> None:
        library, name = require("ctranslate2", "ct2"), model_name(model)
        with loading(f"hf:{model}", "ct2") as transformers:
            config = transformers.AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
            if not config.is_encoder_decoder:
                raise InputError(f"engine=ct2 takes encoder-decoder models, and {model} is a decoder only.")
            storage = "int8" if compute_type.startswith("int8") else "float32"
            key = f"{model_identity(name, revision)} {storage} {library.__version__} {transformers.__version__}"
            folder = folders.cache_folder() / "v1" / "converted" / hashlib.sha256(key.encode()).hexdigest()[:32]
            if not folder.exists():
                log.info("Converting %s to CTranslate2, once, into %s.", model, folder)
                with files.atomic_folder(folder) as partial:
                    converter = library.converters.TransformersConverter(name, revision=revision)
                    converter.convert(str(partial), quantization=storage, force=True)
                    transformers.AutoTokenizer.from_pretrained(name, revision=revision).save_pretrained(partial)
        self._tasks = getattr(config, "task_specific_params", None) or {}
        codes = {"source_code": source_code, "target_code": target_code}
        super().__init__(setting, str(folder), beam=beam, compute_type=compute_type, prompt=prompt, **codes)
        self.description = f"{model} in CTranslate2 ({self.fingerprint['precision']}, beam {beam})"
