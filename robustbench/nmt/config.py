"""What `config.json` in a model folder holds."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from robustbench.specs.settings import Settings

FORMAT_VERSION = 1


class Architecture(Settings):
    width: PositiveInt
    feed_forward: PositiveInt
    heads: PositiveInt
    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    norm: Literal["pre", "post"] = "pre"
    dropout: float = Field(0.0, ge=0, lt=1)  # on the embeddings and on the output of each sublayer
    attention_dropout: float = Field(0.0, ge=0, lt=1)  # on the attention weights
    activation_dropout: float = Field(0.0, ge=0, lt=1)  # on the hidden units of the feed-forward layers

    @model_validator(mode="after")
    def _width_divides(self) -> Self:
        if self.width % self.heads or self.width % 2:
            raise ValueError("width must be even and a multiple of heads")
        return self


class Decoding(Settings):
    beam: int = Field(1, ge=1, le=64)
    # A hypothesis is ranked by its log-probability over its length to this power.
    length_penalty: float = Field(1.0, ge=0)
    # Longer input is cut here, in pieces, characters or windows, and the cut is reported.
    max_source_length: int = Field(1024, ge=2)


class Source(Settings):
    embedder: str
    options: dict[str, Any]
    # What the embedder relies on outside the folder, such as fonts. It must match on load.
    requires: dict[str, Any] = Field(default_factory=dict)


class ModelConfig(Settings):
    format_version: int = FORMAT_VERSION
    pair: str
    # The languages that a model of several source languages reads. Its pair then starts with `mul`.
    source_languages: list[str] = Field(default_factory=list)
    source: Source
    transformer: Architecture
    decoding: Decoding
