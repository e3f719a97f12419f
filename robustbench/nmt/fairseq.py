"""Reads a checkpoint that Salesky et al.'s fork of fairseq wrote, and puts its weights into our Transformer."""

import math
import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import torch
from pydantic import ConfigDict, PositiveInt
from torch import Tensor, nn

from robustbench.errors import InputError
from robustbench.nmt.config import Architecture, Decoding, ModelConfig, Source
from robustbench.nmt.embedders.visrep_pictures import WIDEST_PICTURE, Drawing, VisrepEmbedder
from robustbench.nmt.model import Model
from robustbench.specs.settings import Settings

CHECKPOINT = "checkpoint_best.pt"
_BEAM = 5  # as in the authors' scripts
_MOST_OUTPUT_PIECES = 200  # fairseq's default, which their scripts keep

# fairseq's dictionary starts with <s>, <pad>, </s> and <unk>, and decoding starts from </s>.
# These are its rows for our PAD, UNKNOWN, START and END. The pieces that follow keep their numbers.
_SPECIAL_ROWS = [1, 3, 2, 2]

# From fairseq's names for the weights to ours. The rules apply in this order.
_RENAMES = {
    r"^encoder\.cnn_embedder\.embedder\.(?=\d)": "embedder.convolution.",
    r"^encoder\.cnn_embedder\.(embedder|bridge)": "embedder.projection",
    r"transformer_layers": "layers",
    r"embed_tokens": "embedding",
    r"self_attn_layer_norm": "around_attention.norm",
    r"encoder_attn_layer_norm": "around_cross.norm",
    r"final_layer_norm": "feed_forward.around.norm",
    r"layer_norm": "norm",
    r"self_attn": "attention",
    r"encoder_attn": "cross",
    r"q_proj": "query",
    r"k_proj": "key",
    r"v_proj": "value",
    r"out_proj": "output",
    r"fc1": "feed_forward.expand",
    r"fc2": "feed_forward.contract",
}
# These hold no parameters of their own. The output projection is the embedding again.
_UNUSED = ("._float_tensor", ".version", ".output_projection.weight")


class _Inert:
    """Stands in for every class and function that a checkpoint names. It keeps the state, and does nothing."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _unpickle(path: Path) -> Any:
    """PyTorch's restricted reader builds only tensors and containers, so nothing that the file names is imported."""
    is_zip = zipfile.is_zipfile(path)  # PyTorch has written zip files since 1.6, and can list the names only in those
    names = torch.serialization.get_unsafe_globals_in_checkpoint(path) if is_zip else ["argparse.Namespace"]
    with torch.serialization.safe_globals([(_Inert, name) for name in names]):
        return torch.load(path, "cpu", weights_only=True, mmap=is_zip)


def _unwrapped(value: Any) -> Any:
    """The dict inside an `argparse.Namespace`, or inside a config or a node of omegaconf."""
    while isinstance(value, _Inert):
        value = value.state.get("_content", value.state.get("_val", value.state))
    return value


class _Arguments(Settings):
    """The flags that the model was trained with. A value that our Transformer cannot follow is refused."""

    model_config = ConfigDict(extra="ignore")

    source_lang: str
    target_lang: str
    image_font_path: str
    image_font_size: PositiveInt
    image_window: PositiveInt
    image_stride: PositiveInt
    image_embed_type: Literal["1layer", "direct"]
    image_embed_normalize: bool = False
    image_bridge_relu: Literal[False] = False
    max_source_positions: PositiveInt
    encoder_embed_dim: PositiveInt
    encoder_ffn_embed_dim: PositiveInt
    encoder_attention_heads: PositiveInt
    decoder_attention_heads: PositiveInt
    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    encoder_normalize_before: Literal[True]
    decoder_normalize_before: Literal[True]
    share_decoder_input_output_embed: Literal[True]
    activation_fn: Literal["relu"] = "relu"
    no_scale_embedding: Literal[False] = False
    no_token_positional_embeddings: Literal[False] = False


def _renamed(name: str) -> str:
    for theirs, ours in _RENAMES.items():
        name = re.sub(theirs, ours, name)
    return name


def _positions(start: int, length: int, like: Tensor) -> Tensor:
    """fairseq counts positions from 2, and spaces its rates a little wider than Vaswani et al. do."""
    half = like.size(-1) // 2
    rates = torch.exp(torch.arange(half, device=like.device) * (-math.log(10_000) / (half - 1)))
    angles = torch.arange(start + 2, start + 2 + length, device=like.device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class _Dictionary(list[str]):
    """The target pieces by their numbers. Joining them needs no SentencePiece model."""

    def decode(self, pieces: Sequence[int]) -> str:
        return "".join(self[piece] for piece in pieces).replace("▁", " ").strip()


class _VisrepModel(Model):
    end_marks = 0

    def output_limit(self, text: str) -> int:
        return _MOST_OUTPUT_PIECES


@dataclass(frozen=True)
class FairseqCheckpoint:
    path: Path
    arguments: _Arguments
    weights: Mapping[str, Tensor]  # under our names

    @classmethod
    def read(cls, path: Path) -> "FairseqCheckpoint":
        try:
            stored = _unpickle(path)
            flags = _unwrapped(stored.get("args") or _unwrapped(stored["cfg"])["model"])
            weights = {_renamed(name): each for name, each in stored["model"].items() if not name.endswith(_UNUSED)}
        except Exception as error:  # a damaged or foreign pickle can raise anything
            cause = str(error).partition("WeightsUnpickler error:")[2] or f"{type(error).__name__}: {error}"
            raise InputError(
                f"{path} is damaged, or is no checkpoint of visrep ({cause.strip().splitlines()[0]})."
            ) from None
        return cls(path, _Arguments.parse(flags, f"{path} is a kind of model that robustbench cannot run"), weights)

    @property
    def font_name(self) -> str:
        """The file that the model was trained with. The folder in its path was on the authors' machine."""
        return PurePosixPath(self.arguments.image_font_path).name

    @property
    def dictionary(self) -> Path:
        return self.path.with_name(f"dict.{PurePosixPath(self.arguments.target_lang).name}.txt")

    def _config(self) -> ModelConfig:
        flags = self.arguments
        if flags.encoder_attention_heads != flags.decoder_attention_heads:
            raise ValueError("its encoder and its decoder have different numbers of heads")
        shape = Architecture(
            width=flags.encoder_embed_dim,
            feed_forward=flags.encoder_ffn_embed_dim,
            heads=flags.encoder_attention_heads,
            encoder_layers=flags.encoder_layers,
            decoder_layers=flags.decoder_layers,
        )
        most_windows = (WIDEST_PICTURE - flags.image_window) // flags.image_stride + 1
        return ModelConfig(
            pair=f"{flags.source_lang}-{flags.target_lang}",
            source=Source(embedder=flags.image_embed_type, options={}),
            transformer=shape,
            decoding=Decoding(beam=_BEAM, max_source_length=min(flags.max_source_positions, most_windows)),
        )

    def _embedder(self, font: bytes) -> VisrepEmbedder:
        flags = self.arguments
        drawing = Drawing(
            font_size=flags.image_font_size,
            height=self.weights["embedder.projection.weight"].size(1) // flags.image_window,
            window=flags.image_window,
            stride=flags.image_stride,
            arabic="Arabic" in self.font_name,  # as their code decides it
        )
        norm = nn.BatchNorm2d(1) if flags.image_embed_normalize else nn.Identity()
        layers = [nn.Conv2d(1, 1, 3, padding=1), norm, nn.ReLU()] if flags.image_embed_type == "1layer" else []
        return VisrepEmbedder(drawing, font, nn.Sequential(*layers), flags.encoder_embed_dim)

    def model(self, font: bytes) -> Model:
        try:
            lines = self.dictionary.read_text("utf-8-sig").rstrip("\n").split("\n")  # each is a piece and its count
            pieces = _Dictionary([""] * len(_SPECIAL_ROWS) + [line.split(" ")[0] for line in lines])
            table = self.weights["decoder.embedding.weight"]
            if len(table) != len(pieces):
                raise ValueError(f"{self.dictionary.name} has {len(pieces):,} pieces, but the model has {len(table):,}")
            table = torch.cat([table[_SPECIAL_ROWS], table[len(_SPECIAL_ROWS) :]])
            with torch.random.fork_rng(devices=[]):  # building a model draws weights
                model = _VisrepModel(self._config(), {}, self._embedder(font), pieces)
            model.load_state_dict({**self.weights, "decoder.embedding.weight": table})
        except (OSError, KeyError, ValueError, RuntimeError) as error:
            raise InputError(f"The model in {self.path.parent} cannot be loaded: {error}") from None
        model.encoder.positions = model.decoder.positions = _positions
        return model.eval()
