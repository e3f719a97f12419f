"""`visual`: a vector for each window on the rendered line (Salesky et al. 2021, section 2)."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator
from torch import Tensor, nn

from robustbench.config.settings import Settings
from robustbench.nmt.embedders.base import Encoded
from robustbench.nmt.rendering import Renderer
from robustbench.nmt.typeface import engine_version
from robustbench.text.fonts import NOTO
from robustbench.text.segments import View

_ANCHORS = 4  # columns sampled from the middle of a window


class VisualOptions(Settings):
    font: str = NOTO[0]
    font_size: int = Field(13, ge=4, le=128)  # pixels to the em
    window: PositiveInt = 20
    stride: PositiveInt = 10
    blocks: NonNegativeInt = 1  # the paper's c
    kernel: tuple[PositiveInt, PositiveInt] = (3, 3)  # height, width
    channels: PositiveInt = 1

    @model_validator(mode="after")
    def _windows_cover_the_line(self) -> Self:
        if self.stride > self.window:
            raise ValueError("stride must not exceed window, or text between the windows is lost")
        return self


class VisualEmbedder(nn.Module):
    """Sliding windows over the rendered line."""

    Options = VisualOptions
    fixed_units = True

    def __init__(self, options: VisualOptions, files: Mapping[str, bytes], width: int) -> None:
        super().__init__()
        self.renderer = Renderer(options.font_size, options.font)
        self.libraries = {"rasteriser": engine_version()}
        self.window, self.stride = options.window, options.stride
        self.blocks = nn.Sequential()
        channels = 1
        for _ in range(options.blocks):
            convolution = nn.Conv2d(channels, options.channels, options.kernel, padding="same", bias=False)
            channels = options.channels
            self.blocks.append(nn.Sequential(convolution, nn.BatchNorm2d(channels), nn.ReLU()))
        self.projection = nn.Linear(channels * self.renderer.height * self.window, width)
        self.norm = nn.LayerNorm(width)  # to the scale of the position vectors, like a text embedding

    @staticmethod
    def learn(options: VisualOptions, texts: Sequence[str]) -> dict[str, bytes]:
        return {}

    @property
    def requires(self) -> dict[str, Any]:
        return self.renderer.identity()

    def _strides(self, width: int) -> int:
        """How many it takes to pass the last ink. The one more at the end marks the end."""
        return -(-width // self.stride) + 1

    def _with_margins(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The line, placed so that the middles of the windows tile it."""
        height, width = pixels.shape
        canvas = np.zeros((height, (self._strides(width) - 1) * self.stride + self.window), np.uint8)
        left = (self.window - self.stride) // 2
        canvas[:, left : left + width] = pixels
        return canvas

    def encode(self, text: str) -> Encoded:
        picture = self.renderer.render(text)
        windows = sliding_window_view(self._with_margins(picture.pixels), self.window, axis=1)[:, :: self.stride]
        return Encoded(windows.swapaxes(0, 1), picture.missing)  # [S, height, window]

    def anchors(self, text: str) -> NDArray[np.int64]:
        columns = self.renderer.columns(text)
        samples = (np.arange(self._strides(len(columns)) * _ANCHORS) + 0.5) * self.stride / _ANCHORS
        return np.append(columns, len(text))[samples.astype(int).clip(max=len(columns))].reshape(-1, _ANCHORS)

    def view(self, text: str) -> View:
        png = io.BytesIO()
        Image.fromarray(255 - self._with_margins(self.renderer.render(text).pixels)).save(png, "PNG")
        return View(png=png.getvalue(), window=self.window, stride=self.stride)

    def forward(self, units: Tensor, mask: Tensor) -> Tensor:
        # Real windows only, so that padding stays out of the batch norm's statistics.
        windows = units[mask][:, None].float() / 255  # [N, 1, height, window]
        vectors = self.norm(self.projection(self.blocks(windows).flatten(1)))
        return torch.zeros(*mask.shape, vectors.size(1), dtype=vectors.dtype, device=vectors.device).index_put(
            (mask,), vectors
        )
