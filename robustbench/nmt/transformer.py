"""The encoder-decoder of Vaswani et al. 2017, from source vectors to target logits.

Shapes: B sentences, S source positions, T target positions, D width, H heads, K hypotheses a sentence.
"""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from robustbench.nmt.config import Architecture


def sinusoids(start: int, length: int, like: Tensor) -> Tensor:
    """Position vectors [length, D]: all the sines, then all the cosines."""
    half = like.size(-1) // 2
    rates = torch.exp(torch.arange(half, device=like.device) * (-math.log(10_000) / half))
    angles = torch.arange(start, start + length, device=like.device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class Attention(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.heads = shape.heads
        self.dropout = nn.Dropout(shape.attention_dropout)
        self.query, self.key, self.value, self.output = (nn.Linear(shape.width, shape.width) for _ in range(4))

    def _split(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self.heads, -1)).transpose(1, 2)  # [B, H, S, D / H]

    def keys_and_values(self, states: Tensor) -> tuple[Tensor, Tensor]:
        return self._split(self.key(states)), self._split(self.value(states))

    def _attend_plainly(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
        if self.training and queries.dtype != torch.float32:
            # In bfloat16 a CPU compiles a kernel for each new shape, which takes longer than these small products.
            with torch.autocast("cpu", enabled=False):
                return self._attend_plainly(queries.float(), keys.float(), values.float(), bias)
        scores = (queries * queries.size(-1) ** -0.5) @ keys.transpose(2, 3)
        return self.dropout((scores if bias is None else scores.add_(bias)).softmax(-1)) @ values

    def forward(self, states: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
        """`bias` is added to the scores: 0 where a position may be seen, and -inf where not."""
        queries = self._split(self.query(states))
        if states.is_cpu and (self.training or states.size(1) < 16):
            # On a CPU, plain products beat the fused kernel on the backward pass and on few queries.
            mixed = self._attend_plainly(queries, keys, values, bias)
        else:
            mask = None if bias is None else bias.to(queries.dtype)
            dropout = self.dropout.p if self.training else 0.0
            mixed = functional.scaled_dot_product_attention(queries, keys, values, mask, dropout)
        return self.output(mixed.transpose(1, 2).flatten(2))


class Residual(nn.Module):
    """The layer norm, dropout and skip connection around a sublayer."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width)
        self.dropout = nn.Dropout(shape.dropout)
        self.pre_norm = shape.norm == "pre"

    def enter(self, states: Tensor) -> Tensor:
        return self.norm(states) if self.pre_norm else states

    def leave(self, states: Tensor, update: Tensor) -> Tensor:
        states = states + self.dropout(update)
        return states if self.pre_norm else self.norm(states)


class FeedForward(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.around = Residual(shape)
        self.expand = nn.Linear(shape.width, shape.feed_forward)
        self.dropout = nn.Dropout(shape.activation_dropout)
        self.contract = nn.Linear(shape.feed_forward, shape.width)

    def forward(self, states: Tensor) -> Tensor:
        # Flat, so that the ReLU works in place on a tensor of its own and not on a view.
        hidden = self.expand(self.around.enter(states).flatten(0, 1)).relu_()
        return self.around.leave(states, self.contract(self.dropout(hidden)).view_as(states))


class EncoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention, self.around_attention = Attention(shape), Residual(shape)
        self.feed_forward = FeedForward(shape)

    def forward(self, states: Tensor, bias: Tensor) -> Tensor:
        inputs = self.around_attention.enter(states)
        update = self.attention(inputs, *self.attention.keys_and_values(inputs), bias)
        return self.feed_forward(self.around_attention.leave(states, update))


@dataclass
class LayerCache:
    """The keys and values that one decoder layer attends to during a search.

    Each step appends those of all K hypotheses, and they are never moved. A mask shows each hypothesis only its own
    ancestors, which is faster than copying the whole cache into a new order at every step.
    """

    source: tuple[Tensor, Tensor]  # [B, H, S, D / H] each, shared by a sentence's hypotheses
    target: Tensor  # [2, B, H, room * K, D / H]


class DecoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention, self.around_attention = Attention(shape), Residual(shape)
        self.cross, self.around_cross = Attention(shape), Residual(shape)
        self.feed_forward = FeedForward(shape)

    def forward(self, states: Tensor, causal: Tensor, memory: Tensor, bias: Tensor) -> Tensor:
        inputs = self.around_attention.enter(states)
        update = self.attention(inputs, *self.attention.keys_and_values(inputs), causal)
        states = self.around_attention.leave(states, update)
        return self._read_source(states, self.cross.keys_and_values(memory), bias)

    def step(self, states: Tensor, position: int, cache: LayerCache, bias: Tensor, ancestry: Tensor | None) -> Tensor:
        """One position for every hypothesis: [B, K, D] to [B, K, D]."""
        inputs, beam = self.around_attention.enter(states), states.size(1)
        used = cache.target[:, :, :, : (position + 1) * beam]
        for store, new in zip(used, self.attention.keys_and_values(inputs), strict=True):
            store[:, :, -beam:] = new
        states = self.around_attention.leave(states, self.attention(inputs, *used, ancestry))
        return self._read_source(states, cache.source, bias)

    def _read_source(self, states: Tensor, source: tuple[Tensor, Tensor], bias: Tensor) -> Tensor:
        update = self.cross(self.around_cross.enter(states), *source, bias)
        return self.feed_forward(self.around_cross.leave(states, update))


def padding_bias(mask: Tensor) -> Tensor:
    """[B, S], true at real positions, to the attention bias [B, 1, 1, S]."""
    return torch.where(mask, 0.0, -math.inf)[:, None, None]


def _final_norm(shape: Architecture) -> nn.Module:
    return nn.LayerNorm(shape.width) if shape.norm == "pre" else nn.Identity()


class Encoder(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.dropout = nn.Dropout(shape.dropout)
        self.layers = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.encoder_layers))
        self.norm = _final_norm(shape)
        self.positions = sinusoids  # a model from fairseq has others

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        states = self.dropout(vectors + self.positions(0, vectors.size(1), vectors))
        bias = padding_bias(mask)
        for layer in self.layers:
            states = layer(states, bias)
        return self.norm(states)  # [B, S, D]


class ScaledEmbedding(nn.Embedding):
    """Small weights, as a tied output layer needs, that come out at unit variance."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=self.embedding_dim**-0.5)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) * self.embedding_dim**0.5


class Decoder(nn.Module):
    def __init__(self, shape: Architecture, vocabulary: int) -> None:
        super().__init__()
        self.embedding = ScaledEmbedding(vocabulary, shape.width)
        self.dropout = nn.Dropout(shape.dropout)
        self.layers: Any = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.decoder_layers))
        self.norm = _final_norm(shape)
        self.positions = sinusoids  # a model from fairseq has others

    def forward(self, previous: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        """The states [B, T, D] that predict each next piece, given the true ones before it."""
        length = previous.size(1)
        states = self.dropout(self.embedding(previous) + self.positions(0, length, memory))
        causal = torch.full((length, length), -math.inf, device=memory.device).triu(1)
        bias = padding_bias(mask)
        for layer in self.layers:
            states = layer(states, causal, memory, bias)
        return self.norm(states)

    def start(self, memory: Tensor, beam: int, room: int) -> list[LayerCache]:
        caches = []
        for layer in self.layers:
            keys, values = layer.cross.keys_and_values(memory)
            sentences, heads, _, size = keys.shape
            target = keys.new_empty(2, sentences, heads, room * beam, size)
            caches.append(LayerCache((keys.contiguous(), values.contiguous()), target))
        return caches

    def step(
        self, pieces: Tensor, position: int, caches: list[LayerCache], bias: Tensor, ancestry: Tensor | None = None
    ) -> Tensor:
        """The logits [B, K, vocabulary] that follow `pieces` [B, K].

        `ancestry` [B, 1, K, (position + 1) * K] is the attention bias that hides other hypotheses' cache entries.
        """
        states = self.embedding(pieces)
        states = states + self.positions(position, 1, states)
        for layer, cache in zip(self.layers, caches, strict=True):
            states = layer.step(states, position, cache, bias, ancestry)
        return self.logits(self.norm(states))

    def logits(self, states: Tensor) -> Tensor:
        return functional.linear(states, self.embedding.weight)
