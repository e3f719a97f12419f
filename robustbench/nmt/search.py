"""Batched greedy and beam search with cached keys and values.

A sentence's result depends on nothing else in its batch: each has its own length limit and its own
stopping rule. Finished sentences leave the batch. To learn which have finished the host must wait for the
device, so a GPU is asked only every few steps.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from robustbench.nmt.transformer import Decoder, padding_bias
from robustbench.nmt.vocabulary import END, START

_FIRST_ROOM = 32
_STEPS_BETWEEN_CHECKS = {"cpu": 1, "cuda": 8}
_SHARE_TO_DROP = 1 / 8  # copying the caches pays only when this share of the sentences can leave at once
_BLOCK = 32


@dataclass(frozen=True)
class Hypothesis:
    pieces: list[int]
    cut_off: bool


class _Batch:
    """The outputs so far, and the decoder's state for the sentences that are still being searched."""

    def __init__(self, decoder: Decoder, memory: Tensor, mask: Tensor, limits: Sequence[int], beam: int) -> None:
        self.decoder, self.beam = decoder, beam
        self.caches = decoder.start(memory, beam, _FIRST_ROOM)
        self.bias = padding_bias(mask)
        self.position = 0
        self.limits = torch.tensor(limits, device=memory.device)  # of the unfinished sentences
        self.sentences = torch.arange(len(limits), device=memory.device)  # their rows in the output
        self.output = torch.full((len(limits), max(limits)), END, device=memory.device)

    def logits(self, pieces: Tensor, ancestry: Tensor | None = None) -> Tensor:
        for cache in self.caches:
            if self.position * self.beam == cache.target.size(3):
                full, (*outer, room, size) = cache.target, cache.target.shape
                cache.target = full.new_empty(*outer, 2 * room, size)
                cache.target[:, :, :, :room] = full
        logits = self.decoder.step(pieces, self.position, self.caches, self.bias, ancestry).float()
        logits[..., :END] = -math.inf  # padding, unknown and start are never output
        if self.position == 0:
            logits[..., END] = -math.inf
        self.position += 1
        return logits

    def drop_finished(self, done: Tensor) -> Tensor | None:
        """Removes the finished sentences, if it is time to check and there are enough. Returns the rows that stay."""
        if self.position % _STEPS_BETWEEN_CHECKS[done.device.type] or int(done.sum()) < _SHARE_TO_DROP * len(done):
            return None
        rows, filled = (~done).nonzero()[:, 0], self.position * self.beam
        self.bias, self.limits, self.sentences = self.bias[rows], self.limits[rows], self.sentences[rows]
        for cache in self.caches:
            cache.source = (cache.source[0].index_select(0, rows), cache.source[1].index_select(0, rows))
            used = cache.target[:, :, :, :filled].index_select(1, rows)
            cache.target = cache.target[:, : len(rows)]
            cache.target[:, :, :, :filled] = used
        return rows

    def results(self, limits: Sequence[int]) -> list[Hypothesis]:
        found = [[piece for piece in row if piece != END] for row in self.output[:, : self.position].tolist()]
        return [Hypothesis(row, len(row) == most) for row, most in zip(found, limits, strict=True)]


def _largest(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk` over the last dimension. It is faster to search only the blocks that have the highest maxima."""
    if scores.size(-1) % _BLOCK or scores.size(-1) <= count * _BLOCK:
        return scores.topk(count)
    blocks = scores.unflatten(-1, (-1, _BLOCK)).amax(-1).topk(count).indices
    places = (blocks[..., None] * _BLOCK + torch.arange(_BLOCK, device=scores.device)).flatten(-2)
    best, chosen = scores.gather(-1, places).topk(count)
    return best, places.gather(-1, chosen)


def greedy_search(decoder: Decoder, memory: Tensor, mask: Tensor, limits: Sequence[int]) -> list[Hypothesis]:
    batch = _Batch(decoder, memory, mask, limits, beam=1)
    pieces = torch.full_like(batch.sentences, START)
    done = torch.zeros_like(pieces, dtype=torch.bool)
    while len(done) and batch.position < max(limits):
        pieces = _largest(batch.logits(pieces[:, None])[:, 0], 1)[1][:, 0].masked_fill(done, END)
        batch.output[batch.sentences, batch.position - 1] = pieces
        done = (pieces == END) | (batch.limits <= batch.position)
        if (rows := batch.drop_finished(done)) is not None:
            pieces, done = pieces[rows], done[rows]
    return batch.results(limits)


def beam_search(
    decoder: Decoder, memory: Tensor, mask: Tensor, limits: Sequence[int], beam: int, length_penalty: float
) -> list[Hypothesis]:
    """A sentence is done when `beam` hypotheses have ended, as in fairseq, or at its limit."""
    batch, device = _Batch(decoder, memory, mask, limits, beam), memory.device
    history = torch.full((len(limits), beam, 1), START, device=device)  # [B, K, position + 1]
    scores = torch.full((len(limits), beam), -math.inf, device=device)
    scores[:, 0] = 0
    best_ended = torch.full((len(limits),), -math.inf, device=device)  # the best score of an ended hypothesis
    ended = torch.zeros_like(batch.sentences)
    done = torch.zeros_like(ended, dtype=torch.bool)
    own_entry = torch.eye(beam, device=device).log()  # 0 for a hypothesis's own entry in the cache, -inf for the others
    ancestry = torch.empty(len(limits), beam, 0, device=device)  # [B, K, position * K]
    while len(done) and batch.position < max(limits):
        ancestry = torch.cat([ancestry, own_entry.expand(len(done), -1, -1)], dim=2)
        totals = batch.logits(history[:, :, -1], ancestry[:, None]).log_softmax(-1).add_(scores[:, :, None])
        # At most K candidates end at this step, so at least K of the best 2 K can continue.
        best, flat = _largest(totals.flatten(1), 2 * beam)
        parents = flat // totals.size(-1) + beam * torch.arange(len(done), device=device)[:, None]
        pieces, length = flat % totals.size(-1), batch.position
        candidates = torch.cat([history.flatten(0, 1)[parents], pieces[:, :, None]], dim=2)  # [B, 2 K, length + 1]

        ends = ((pieces == END) & best.isfinite() & ~done[:, None])[:, :beam]
        ended = ended + ends.sum(1)
        score, rank = (best[:, :beam] / length**length_penalty).masked_fill(~ends, -math.inf).max(1)
        cut = (batch.limits == length) & (ended == 0)  # then the best candidate is taken as it stands
        leader = candidates[torch.arange(len(done), device=device), rank.masked_fill(cut, 0), 1:]
        kept = batch.output[batch.sentences, :length]
        batch.output[batch.sentences, :length] = torch.where(((score > best_ended) | cut)[:, None], leader, kept)
        best_ended = torch.maximum(best_ended, score)
        done = done | (ended >= beam) | (batch.limits <= length)

        scores, chosen = best.masked_fill(pieces == END, -math.inf).topk(beam)
        ancestry = ancestry.flatten(0, 1)[parents.gather(1, chosen)]
        history = candidates.take_along_dim(chosen[:, :, None], dim=1)
        if (rows := batch.drop_finished(done)) is not None:
            history, scores, ancestry = history[rows], scores[rows], ancestry[rows]
            best_ended, ended, done = best_ended[rows], ended[rows], done[rows]
    return batch.results(limits)
