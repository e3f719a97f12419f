"""The losses of a batch: the translation loss, and the distance from a teacher's encoder."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from robustbench.nmt.model import Model, pad, to_device
from robustbench.nmt.vocabulary import PAD
from robustbench.noisers.edits import Noised
from robustbench.training.batches import Batch


class ForwardPass:
    """One model's pass over a batch."""

    def __init__(self, model: Model, batch: Batch) -> None:
        self.model, self.batch = model, batch
        self.mask = to_device(batch.mask, model.device)
        self.memory = model.encode(to_device(batch.units, model.device), self.mask)

    def predictions(self) -> tuple[Tensor, Tensor]:
        """The logits [B * T, vocabulary] at each target position, and the true pieces [B * T], padding included.

        Leaving out the padding would make the shape depend on a mask, and the CPU would have to wait for a GPU.
        """
        pieces = to_device(self.batch.pieces, self.model.device)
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


def _clean_offsets(model: Model, text: str, noised: Noised) -> np.ndarray:
    """The anchors of the noisy source, as offsets in the clean one."""
    clean, noisy, growth = [0], [0], 0
    for edit in noised.edits:
        clean += [edit.start, edit.end]
        noisy += [edit.start + growth, edit.start + growth + len(edit.text)]
        growth += len(edit.text) - (edit.end - edit.start)
    anchors = model.embedder.anchors(noised.text)
    return np.interp(anchors, [*noisy, len(noised.text)], [*clean, len(text)])


def imitation_loss(student: ForwardPass, teacher: ForwardPass) -> Tensor:
    """How far each encoder state is from the teacher's state for the same stretch of text.

    It is the squared error over the variance of the teacher's states, so 1 means nothing learnt.
    """
    covering = []
    for text, noised in zip(student.batch.texts, student.batch.noised, strict=True):
        starts = teacher.model.embedder.anchors(text)[:, 0]
        covering.append(np.searchsorted(starts, _clean_offsets(student.model, text, noised), side="right") - 1)
    positions, _ = pad(covering, student.model.device)  # [B, S, n], into the teacher's positions
    sentences = torch.arange(len(positions), device=positions.device)[:, None, None]
    wanted = teacher.memory[sentences, positions].float().mean(2)  # [B, S, D]
    weights = (student.mask / student.mask.sum())[:, :, None]
    mean = (wanted * weights).sum((0, 1))
    return ((student.memory - wanted).square() * weights).sum() / ((wanted - mean).square() * weights).sum()
