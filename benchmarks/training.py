"""Target pieces a second in training the preset `small` from scratch, on the default German data, in float32."""

import json
import random
from pathlib import Path
from typing import Any

from benchmarks.comparison import Outcome, Row, Work
from robustbench.store.folders import SHIPPED_MODELS
from robustbench.text.languages import parse_pair

_PAIRS, _STEPS = 20_000, 30
_BATCH = 64  # sentences, for the peer


def prepare(folder: Path) -> None:
    from robustbench.training.data import load_data
    from robustbench.training.recipe import load_recipe

    corpora, _ = load_data(load_recipe("bpe", {}).data, parse_pair("de"), "utf-8")
    pairs = [pair for corpus in corpora for pair in zip(corpus.sources, corpus.references[0], strict=True)]
    (folder / "pairs.json").write_text(json.dumps(random.Random(0).sample(pairs, min(_PAIRS, len(pairs)))))


def _setup(folder: Path) -> tuple[Any, Any, list[tuple[str, str]]]:
    """The recipe, an untrained model with the shipped vocabularies, and the pairs."""
    import torch

    from robustbench.nmt.folder import load_model
    from robustbench.nmt.model import Model
    from robustbench.training.recipe import load_recipe

    torch.manual_seed(0)
    shipped = load_model(SHIPPED_MODELS / "mul-en/bpe")
    recipe = load_recipe("bpe", {"training": {"steps": _STEPS, "minutes": 0}})
    return recipe, Model(shipped.config, shipped.files), json.loads((folder / "pairs.json").read_text())


def _size(model: Any) -> int:
    return sum(weight.numel() for weight in model.parameters())


def ours(folder: Path) -> Work:
    from robustbench.progress import no_progress
    from robustbench.specs.devices import resolve_hardware
    from robustbench.training.batches import TrainingData, TrainingPair
    from robustbench.training.checkpoint import Checkpoint
    from robustbench.training.loop import Loop
    from robustbench.training.optimizers import build_optimizers

    recipe, model, pairs = _setup(folder)
    checkpoint = Checkpoint(model, build_optimizers(model, recipe.optimizer, 1))
    data = TrainingData([TrainingPair(*each) for each in pairs])
    hardware = resolve_hardware("cpu", "float32")
    loop = Loop(recipe, checkpoint, None, hardware, data, lambda _: {"bleu": {}, "mean": 0}, lambda: None)

    def work() -> Outcome:
        loop.run("bpe", no_progress)
        return Outcome(_size(model), checkpoint.state.tokens)

    return work


def plain(folder: Path) -> Work:
    import torch
    from torch import nn

    from robustbench.nmt.transformer import sinusoids
    from robustbench.nmt.vocabulary import END, START

    recipe, native, pairs = _setup(folder)
    shape, source, target = recipe.transformer, native.embedder.embedding, native.decoder.embedding
    layers = shape.encoder_layers, shape.decoder_layers
    transformer = nn.Transformer(
        shape.width, shape.heads, *layers, shape.feed_forward, 0, batch_first=True, norm_first=True
    )
    model = nn.ModuleList([source, target, transformer])
    optimizer = torch.optim.Adam(model.parameters())

    def padded(rows: list[list[int]]) -> torch.Tensor:
        return nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), batch_first=True)

    def embedded(table: nn.Module, ids: torch.Tensor) -> torch.Tensor:
        return table(ids) + sinusoids(0, ids.size(1), target.weight)

    def work() -> Outcome:
        tokens = 0
        while tokens < _STEPS * recipe.training.batch_tokens:
            batch = random.Random(tokens).sample(pairs, _BATCH)
            given = padded([native.embedder.encode(line).units.tolist() for line, _ in batch])
            wanted = padded([[START, *native.target_vocabulary.encode(line), END] for _, line in batch])
            states = transformer(
                embedded(source, given),
                embedded(target, wanted[:, :-1]),
                tgt_mask=nn.Transformer.generate_square_subsequent_mask(wanted.size(1) - 1),
                src_key_padding_mask=given == 0,
                memory_key_padding_mask=given == 0,
            )
            logits = (states @ target.weight.T).flatten(0, 1)
            nn.functional.cross_entropy(logits, wanted[:, 1:].flatten(), ignore_index=0).backward()
            optimizer.step()
            optimizer.zero_grad()
            tokens += int((wanted[:, 1:] > 0).sum())
        return Outcome(_size(model), tokens)

    return work


ROWS = [
    Row("Training `small`", "`torch.nn.Transformer`, shuffled", ours, plain, lambda a, b: f"{a:,} : {b:,} parameters")
]
