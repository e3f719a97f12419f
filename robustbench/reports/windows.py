"""Draws what a visual model saw: the rendered line, enlarged, with a bar under it for each window."""

import io
from collections.abc import Sequence

from PIL import Image, ImageDraw

from robustbench.text.segments import View

ZOOM = 3
_WIDEST = 900  # pixels of a line that are shown


def _with_windows(png: bytes, window: int, stride: int) -> Image.Image:
    line = Image.open(io.BytesIO(png)).convert("RGB")
    width, tiers = min(line.width, _WIDEST), window // stride + 1
    canvas = Image.new("RGB", (width * ZOOM, line.height * ZOOM + 5 * tiers), "white")
    shown = line.crop((0, 0, width, line.height))
    canvas.paste(shown.resize((width * ZOOM, line.height * ZOOM), Image.Resampling.NEAREST))
    for number, left in enumerate(range(0, width - window + 1, stride)):
        top = line.height * ZOOM + 5 * (number % tiers)
        ImageDraw.Draw(canvas).rectangle((left * ZOOM, top, (left + window) * ZOOM - 1, top + 1), "#7fb2d4")
    return canvas


def draw_windows(views: Sequence[View]) -> tuple[bytes, int]:
    """A PNG with the views' pictures one under another, and its width before enlarging."""
    lines = [
        _with_windows(view.png, view.window, view.stride) for view in views if view.png and view.window and view.stride
    ]
    canvas = Image.new("RGB", (max(line.width for line in lines), sum(line.height for line in lines)), "white")
    top = 0
    for line in lines:
        canvas.paste(line, (0, top))
        top += line.height
    png = io.BytesIO()
    canvas.save(png, "PNG")
    return png.getvalue(), canvas.width // ZOOM
