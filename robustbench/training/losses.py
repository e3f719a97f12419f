"""The losses of a batch: the translation loss, and the distance from a teacher's encoder."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from robustbench.nmt.model import Model, pad
from robustbench.nmt.vocabulary import PAD
from robustbench.training.batches import Batch, EncodedPair


class ForwardPass:
    """One model's pass over a batch."""

    def __init__(self, model: Model, batch: Batch, units: Sequence[np.ndarray]) -> None:
        self.model, self.batch = model, batch
        padded, self.mask = pad(units, model.device)
        self.memory = model.encode(padded, self.mask)

    def predictions(self) -> tuple[Tensor, Tensor]:
        """The logits [B * T, vocabulary] at each target position, and the true pieces [B * T], padding included.

        Leaving out the padding would make the shape depend on a mask, and the CPU would have to wait for a GPU.
        """
        pieces, _ = pad([pair.pieces for pair in self.batch], self.model.device)
        states = self.model.decoder(pieces[:, :-1], self.memory, self.mask)
        return self.model.decoder.logits(states.flatten(0, 1)), pieces[:, 1:].flatten()


def translation_loss(
    student: ForwardPass, smoothing: float, teacher: ForwardPass | None = None, soft_share: float = 0
) -> Tensor:
    """Cross-entropy, summed over the target pieces. A share of each target may be the teacher's prediction."""
    logits, targets = student.predictions()
    if teacher is None or not soft_share:
        return functional.cross_entropy(logits, targets, ignore_index=PAD, reduction="sum", label_smoothing=smoothing)
    soft = teacher.predictions()[0].float().softmax(-1).mul_(soft_share)
    soft.scatter_add_(1, targets[:, None], torch.full_like(soft[:, :1], 1 - soft_share))
    losses = functional.cross_entropy(logits, soft, reduction="none", label_smoothing=smoothing)
    return (losses * (targets != PAD)).sum()


def _clean_offsets(model: Model, pair: EncodedPair) -> np.ndarray:
    """The anchors of the noisy source, as offsets in the clean one."""
    clean, noisy, growth = [0], [0], 0
    for edit in pair.noised.edits:
        clean += [edit.start, edit.end]
        noisy += [edit.start + growth, edit.start + growth + len(edit.text)]
        growth += len(edit.text) - (edit.end - edit.start)
    anchors = model.embedder.anchors(pair.noised.text)
    return np.interp(anchors, [*noisy, len(pair.noised.text)], [*clean, len(pair.text)])


def imitation_loss(student: ForwardPass, teacher: ForwardPass) -> Tensor:
    """How far each encoder state is from the teacher's state for the same stretch of text.

    It is the squared error over the variance of the teacher's states, so 1 means nothing learnt.
    """
    covering = []
    for pair in student.batch:
        starts = teacher.model.embedder.anchors(pair.text)[:, 0]
        covering.append(np.searchsorted(starts, _clean_offsets(student.model, pair), side="right") - 1)
    positions, _ = pad(covering, student.model.device)  # [B, S, n], into the teacher's positions
    sentences = torch.arange(len(positions), device=positions.device)[:, None, None]
    wanted = teacher.memory[sentences, positions].float().mean(2)  # [B, S, D]
    weights = (student.mask / student.mask.sum())[:, :, None]
    mean = (wanted * weights).sum((0, 1))
    return ((student.memory - wanted).square() * weights).sum() / ((wanted - mean).square() * weights).sum()
