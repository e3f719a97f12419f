"""The source side of Salesky et al.'s checkpoints. It must draw a line exactly as their code, `visrep`, does.

It differs from the embedder `visual`: there is one font, no shaping and no fixed baseline, and no window marks the end.
"""

import io
import unicodedata
from importlib import metadata
from typing import Any

import numpy as np
from arabic_reshaper import ArabicReshaper
from bidi.algorithm import get_display
from fontTools.ttLib import TTFont, TTLibError
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from robustbench.errors import InputError
from robustbench.nmt.embedders.base import Encoded
from robustbench.nmt.typeface import pygame
from robustbench.specs.settings import Settings
from robustbench.text.segments import View

_DPI = 120
_MARGIN = 3  # pixels. The setting `image_pad_size` in a checkpoint says 2, but their code does not use it
_RESHAPER = {"delete_harakat": False, "RIAL SIGN": True}
# python-bidi stops with an error at characters of these classes, so no model was trained on them.
_UNORDERED_CLASSES = ("", "LRI", "RLI", "FSI", "PDI")
WIDEST_PICTURE = 16_383  # their code cuts a picture here
_WIDEST_DRAWING = 20_000  # wider than that, so that the cut is noticed. pygame's widths overflow at 32,768


class Drawing(Settings):
    font_size: int  # in points
    height: int  # these three in pixels
    window: int
    stride: int
    arabic: bool


class VisrepEmbedder(nn.Module):
    def __init__(self, drawing: Drawing, font: bytes, convolution: nn.Module, width: int) -> None:
        from pygame import freetype

        super().__init__()
        self.drawing = drawing
        freetype.init()
        try:
            TTFont(io.BytesIO(font), lazy=True)  # pygame would fail with a SystemError
        except TTLibError as error:
            raise InputError(f"The font cannot be read ({error}). Give a .ttf or .otf file with font=.") from None
        self._font = freetype.Font(io.BytesIO(font), drawing.font_size, resolution=_DPI)
        self._reshaper = ArabicReshaper(_RESHAPER) if drawing.arabic else None
        version = ".".join(map(str, freetype.get_version()))
        self.libraries = {"rasteriser": f"pygame-ce {pygame.version.ver}, FreeType {version}"}
        if drawing.arabic:
            self.libraries |= {name: metadata.version(name) for name in ("arabic-reshaper", "python-bidi")}
        self.convolution = convolution
        self.projection = nn.Linear(drawing.height * drawing.window, width)

    def _in_drawing_order(self, text: str) -> str:
        if self._reshaper is None:
            return text
        text = "".join(each for each in text if unicodedata.bidirectional(each) not in _UNORDERED_CLASSES)
        return get_display(self._reshaper.reshape(text))

    def _advance(self, character: str) -> float:
        (metrics,) = self._font.get_metrics(character)
        return metrics[4] if metrics else self._font.get_rect(character).width  # a missing glyph is drawn as a box

    def _draw(self, characters: str) -> NDArray[np.uint8]:
        """Black on white. The top of the ink is at the margin, and what hangs below the picture is lost."""
        window, stride = self.drawing.window, self.drawing.stride
        characters = characters[: np.cumsum(list(map(self._advance, characters))).searchsorted(_WIDEST_DRAWING)]
        width = max(window, self._font.get_rect(characters).width + 2 * _MARGIN)
        if width % window:  # their rule, which decides the number of windows
            width += window - (width - stride) % window
        surface = pygame.Surface((width, self.drawing.height), depth=32)
        surface.fill("white")
        self._font.render_to(surface, (_MARGIN, _MARGIN), characters, "black")
        return pygame.surfarray.array_red(surface).T

    def windows(self, picture: NDArray[np.uint8]) -> NDArray[Any]:
        """A picture [height, width] to its windows [S, height, window]."""
        return sliding_window_view(picture, self.drawing.window, axis=1)[:, :: self.drawing.stride].swapaxes(0, 1)

    def encode(self, text: str) -> Encoded:
        characters = self._in_drawing_order(text)
        missing = sum(not metrics for metrics in self._font.get_metrics(characters))
        return Encoded(self.windows(self._draw(characters)), missing)

    def view(self, text: str) -> View:
        png = io.BytesIO()
        Image.fromarray(self._draw(self._in_drawing_order(text))).save(png, "PNG")
        return View(png=png.getvalue(), window=self.drawing.window, stride=self.drawing.stride)

    def forward(self, units: Tensor, mask: Tensor) -> Tensor:
        pictures = units.flatten(0, 1)[:, None] / 255  # [B * S, 1, height, window]
        vectors = self.projection(self.convolution(pictures).flatten(1))
        return (vectors * vectors.size(1) ** 0.5).unflatten(0, mask.shape)
