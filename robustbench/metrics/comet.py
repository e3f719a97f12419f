"""COMET, through the package unbabel-comet.

The model is called directly. Its own `predict` starts a Lightning trainer, which fails inside a Slurm job of several
tasks.
"""

import argparse
import hashlib
import itertools
import logging
import pickle
import re
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from pathlib import Path, PosixPath
from typing import Any

import torch
from torch import Tensor

from robustbench.errors import InputError, require
from robustbench.metrics.base import Hypotheses, ScoreScale, TestSet, mean_score, present_references
from robustbench.metrics.encoder import in_batches, quietly
from robustbench.specs.devices import resolve_hardware

log = logging.getLogger(__name__)

Sample = dict[str, str]  # with the keys src, mt and perhaps ref


def _harmless_classes() -> list[Any]:
    """Containers of settings that Lightning saves in checkpoints. Building one runs no code from the file."""
    from lightning_fabric.utilities.data import AttributeDict

    return [argparse.Namespace, AttributeDict, PosixPath]


def _explain(name: str, error: BaseException) -> str:
    """COMET reports every failed download as an unsupported model, so the cause is further down the chain."""
    from huggingface_hub.errors import GatedRepoError

    chain = [error]
    while chain[-1].__context__ is not None:
        chain.append(chain[-1].__context__)
    if any(isinstance(each, GatedRepoError) for each in chain):
        return f"It is gated. Accept its licence on the page of {name} at Hugging Face, then log in with: hf auth login"
    if isinstance(error, pickle.UnpicklingError) and (found := re.search(r"GLOBAL (\S+)", str(error))):
        return (
            f"It holds a {found[1]}. That class is not known to be safe, and loading it could run code from the file."
        )
    cause = next((each for each in chain if isinstance(each, OSError)), error)
    return (
        f"{str(cause).strip().rstrip('.')}. Give a name on the Hugging Face hub, or a folder with hparams.yaml and "
        "checkpoints/model.ckpt. A folder also needs its encoder's tokeniser from the hub or from the hub's cache."
    )


def load_checkpoint(name: str) -> tuple[Any, Path]:
    """The model, and the path of its checkpoint file."""
    comet = require("comet", "comet")
    path = Path(name).expanduser().absolute()  # not resolved, because a hub cache links to files with other names
    try:
        if path.is_dir():
            path /= "checkpoints/model.ckpt"
        elif not path.exists() and path.suffix != ".ckpt":
            path = Path(comet.download_model(name))
        with torch.serialization.safe_globals(_harmless_classes()):
            return comet.load_from_checkpoint(path), path
    except Exception as error:  # COMET raises bare Exceptions
        raise InputError(f"The COMET checkpoint '{name}' cannot be loaded. {_explain(name, error)}") from None


def _each_tensor(value: Any, change: Callable[[Tensor], Tensor]) -> Any:
    """A copy of nested tuples and mappings, with their tensors changed."""
    if isinstance(value, Mapping):
        return {key: _each_tensor(each, change) for key, each in value.items()}
    if isinstance(value, tuple):
        return tuple(_each_tensor(each, change) for each in value)
    return change(value) if isinstance(value, Tensor) else value


class Comet:
    """A learned metric: Unbabel/wmt22-comet-da, or comet:NAME for a hub name or a local checkpoint."""

    title = "COMET"
    scale = ScoreScale(bounds=None, true_zero=False, decimals=3)
    costly = True
    columns = ("score", "segments", "truncated")
    score = staticmethod(mean_score)

    def __init__(self, test_set: TestSet, checkpoint: str = "Unbabel/wmt22-comet-da") -> None:
        self._test_set = test_set
        self._hardware = resolve_hardware(test_set.device, test_set.precision)
        log.info("Loading the COMET checkpoint %s.", checkpoint)
        with quietly():
            self._model, path = load_checkpoint(checkpoint)
        self._model.to(self._hardware.device).eval()
        # A unified model, such as CometKiwi or xCOMET, joins these texts into one input. The others embed each apart.
        self._joined = list(self._model.hparams.get("input_segments", []))
        self.needs_references = bool(self._model.requires_references())
        self._reads_references = bool(test_set.references) and (self.needs_references or "ref" in self._joined)
        self._reuses_embeddings = type(self._model).__name__ in ("RegressionMetric", "ReferencelessRegression")
        self._embeddings: dict[str, Tensor] = {}  # of sources and references, which recur in every condition
        if self._reuses_embeddings:  # its forward pass is then given embeddings in place of tokens
            self._model.get_sentence_embedding = lambda embeddings, _: embeddings
        self._limit_autocast_to_encoder()

        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256")
        digest.update((path.parents[1] / "hparams.yaml").read_bytes())
        references = len(test_set.references) if self._reads_references else 0
        precision = "bf16,head:fp32" if self._hardware.precision == "bfloat16" else "fp32"
        self.signature = (
            f"model:{checkpoint}|sha256:{digest.hexdigest()[:16]}|nrefs:{references}|src:clean"
            f"|prec:{precision}|version:{metadata.version('unbabel-comet')}"
        )
        if self._joined:
            self.signature += "|input:joined"
        if references > 1 and not all(line.strip() for lines in test_set.references for line in lines):
            self.signature += "|blank:skipped"

    def _limit_autocast_to_encoder(self) -> None:
        """In bfloat16, the head could only give scores in steps of 0.004."""
        forward = self._model.encoder.forward

        def encode(*arguments: Any, **options: Any) -> Any:
            with self._hardware.autocast():
                states = forward(*arguments, **options)
            return _each_tensor(states, lambda each: each.float() if each.is_floating_point() else each)

        self._model.encoder.forward = encode

    def _embed(self, texts: Sequence[str]) -> list[Tensor]:
        tokens = self._model.encoder.prepare_sample(list(texts)).to(self._hardware.device)
        return list(self._model.compute_sentence_embedding(tokens["input_ids"], tokens["attention_mask"]))

    def _predict(self, samples: Sequence[Sample]) -> list[float]:
        batch = _each_tensor(self._model.prepare_for_inference(samples), lambda each: each.to(self._hardware.device))
        return list(self._model.predict_step(batch)["scores"].tolist())

    def _predict_from_embeddings(self, samples: Sequence[Sample], lengths: Mapping[str, int]) -> list[float]:
        new = [text for text in lengths if text not in self._embeddings]
        embedded = in_batches(self._embed, new, [lengths[text] for text in new], self._hardware.device)
        embeddings = ChainMap(dict(zip(new, embedded, strict=True)), self._embeddings)
        for sample in samples:
            self._embeddings |= {text: embeddings[text].clone() for key, text in sample.items() if key != "mt"}
        inputs = {f"{key}_input_ids": torch.stack([embeddings[each[key]] for each in samples]) for key in samples[0]}
        return list(self._model(**inputs, **{f"{key}_attention_mask": None for key in samples[0]}).score.tolist())

    def _input_length(self, sample: Sample, lengths: Mapping[str, int]) -> int:
        """The tokens of the longest input that the encoder gets. `lengths` count two special tokens for each text."""
        if not self._joined:
            return max(lengths[text] for text in sample.values())
        parts = [lengths[text] - 2 for key, text in sample.items() if key in self._joined]
        return 2 + sum(parts) + int(self._model.encoder.size_separator) * (len(parts) - 1)

    @torch.inference_mode()
    def statistics(self, hypotheses: Hypotheses) -> list[list[float]]:
        """With several references, a segment's score is the mean over them."""
        groups = []
        for index, text in hypotheses:
            sample = {"src": self._test_set.sources[index].strip(), "mt": text.strip()}
            references = present_references(self._test_set, index) if self._reads_references else []
            groups.append([sample | {"ref": line.strip()} for line in references] or [sample])
        samples = [sample for group in groups for sample in group]
        encoder, texts = self._model.encoder, list(dict.fromkeys(text for each in samples for text in each.values()))
        with quietly():
            lengths = dict(zip(texts, map(len, encoder.tokenizer(texts)["input_ids"]), strict=True))
            sizes = [self._input_length(sample, lengths) for sample in samples]
            if self._reuses_embeddings:
                scores = self._predict_from_embeddings(samples, lengths)
            else:
                scores = in_batches(self._predict, samples, sizes, self._hardware.device)
        limit = encoder.max_positions if self._joined else encoder.max_positions - 2
        results, rows = zip(scores, sizes, strict=True), []
        for group in groups:
            own_scores, own_sizes = zip(*itertools.islice(results, len(group)), strict=True)
            rows.append([sum(own_scores) / len(group), 1, int(max(own_sizes) > limit)])
        return rows
