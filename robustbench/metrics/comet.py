"""COMET, through unbabel-comet."""

import hashlib
import logging
import warnings
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from robustbench.config.devices import resolve_hardware, retry_on_out_of_memory
from robustbench.errors import InputError, require
from robustbench.metrics.base import Scale, TestSet
from robustbench.stats.arrays import Floats

log = logging.getLogger(__name__)

Sample = dict[str, str]  # src, mt and perhaps ref
_BATCH_PIECES = {"cpu": 768, "cuda": 16_384}
_PRECISIONS = {"float32": "fp32", "bfloat16": "bf16"}


@contextmanager
def _quietly() -> Iterator[None]:
    """Lightning announces the hardware at every call, and importing COMET sets up the root logger."""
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


def _load(name: str) -> tuple[Any, Path]:
    comet = require("comet", "comet")
    path = Path(name).expanduser().absolute()  # not resolved: a hub cache links to files with other names
    try:
        if path.is_dir():
            path /= "checkpoints/model.ckpt"
        elif not path.exists() and path.suffix != ".ckpt":
            path = Path(comet.download_model(name))
        return comet.load_from_checkpoint(path), path
    except Exception as error:  # COMET raises bare Exceptions
        raise InputError(
            f"The COMET checkpoint '{name}' cannot be loaded: {error} Give a name on the Hugging Face hub that you can "
            "reach and have access to, or a folder with hparams.yaml and checkpoints/model.ckpt."
        ) from None


class Comet:
    """A learned metric: Unbabel/wmt22-comet-da, or comet:NAME for a hub name or a local checkpoint."""

    title = "COMET"
    scale = Scale(bounds=None, true_zero=False, decimals=3)
    costly = True
    columns = ("score", "segments", "truncated")

    def __init__(self, test_set: TestSet, checkpoint: str = "Unbabel/wmt22-comet-da") -> None:
        self._test_set = test_set
        self._hardware = resolve_hardware(test_set.device, test_set.precision)
        log.info("Loading the COMET checkpoint %s.", checkpoint)
        with _quietly():
            self._model, path = _load(checkpoint)
        self.needs_references = bool(self._model.requires_references())
        # A unified model, such as xCOMET, reads a reference if there is one.
        reads = self.needs_references or "ref" in self._model.hparams.get("input_segments", [])
        self._references = test_set.references if reads else []
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256")
        digest.update((path.parents[1] / "hparams.yaml").read_bytes())
        self.signature = (
            f"model:{checkpoint}|sha256:{digest.hexdigest()[:16]}|nrefs:{len(self._references)}|src:clean"
            f"|prec:{_PRECISIONS[self._hardware.precision]}|version:{metadata.version('unbabel-comet')}"
        )
        self._model.to(self._hardware.device).eval()
        # These kinds embed each text apart, so a source or reference is embedded once for the whole sweep.
        self._embeds_apart = type(self._model).__name__ in ("RegressionMetric", "ReferencelessRegression")
        self._kept: dict[str, Tensor] = {}
        if self._embeds_apart:  # its forward pass is then given the embeddings in place of pieces
            self._model.get_sentence_embedding = lambda embeddings, _: embeddings

    def _embed(self, texts: Sequence[str]) -> list[Tensor]:
        pieces = self._model.encoder.prepare_sample(list(texts)).to(self._hardware.device)
        return list(self._model.compute_sentence_embedding(pieces["input_ids"], pieces["attention_mask"]))

    def _predict(self, samples: Sequence[Sample]) -> list[float]:
        gpus = [self._hardware.device.index or 0] if self._hardware.device.type == "cuda" else []
        return list(self._model.predict(samples, gpus=len(gpus), devices=gpus or None, progress_bar=False).scores)

    @torch.inference_mode()
    def _predict_from_embeddings(self, samples: Sequence[Sample], lengths: Mapping[str, int]) -> list[float]:
        embeddings = ChainMap({}, self._kept)
        pending = sorted((text for text in lengths if text not in embeddings), key=lambda text: -lengths[text])
        while pending:
            size = max(1, _BATCH_PIECES[self._hardware.device.type] // lengths[pending[0]])
            batch, pending = pending[:size], pending[size:]
            embeddings.update(zip(batch, retry_on_out_of_memory(self._embed, batch), strict=True))
        self._kept |= {text: embeddings[text].clone() for each in samples for key, text in each.items() if key != "mt"}
        inputs = {f"{key}_input_ids": torch.stack([embeddings[each[key]] for each in samples]) for key in samples[0]}
        return list(self._model(**inputs, **{f"{key}_attention_mask": None for key in samples[0]}).score.tolist())

    def statistics(self, hypotheses: Sequence[tuple[int, str]]) -> Sequence[Sequence[float]]:
        """With several references, a segment's score is the mean over them."""
        samples = [
            {"src": self._test_set.sources[index].strip(), "mt": text.strip(), **reference}
            for index, text in hypotheses
            for reference in [{"ref": lines[index].strip()} for lines in self._references] or [{}]
        ]
        encoder, texts = self._model.encoder, list(dict.fromkeys(text for each in samples for text in each.values()))
        with _quietly(), self._hardware.autocast():
            lengths = dict(zip(texts, map(len, encoder.tokenizer(texts)["input_ids"]), strict=True))
            scores = self._predict_from_embeddings(samples, lengths) if self._embeds_apart else self._predict(samples)
        longest = [max(lengths[text] for text in each.values()) for each in samples]
        means = np.reshape(scores, (len(hypotheses), -1)).mean(1)
        truncated = np.reshape(longest, (len(hypotheses), -1)).max(1) > encoder.max_positions - 2
        return [[float(mean), 1, int(cut)] for mean, cut in zip(means, truncated, strict=True)]

    @staticmethod
    def score(totals: Floats) -> Floats:
        return totals[..., 0] / totals[..., 1]
