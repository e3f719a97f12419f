"""Draws text in one font at one size with pygame, on a baseline that does not move."""

import io
import os
import struct
from functools import cache

import numpy as np
from fontTools.ttLib import TTFont, TTLibError
from numpy.typing import NDArray

from robustbench.errors import InputError
from robustbench.text.fonts import font_bytes

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # pygame would print a greeting to standard output
import pygame

# The space above and below the baseline, in em, that `_with_room` writes into each font.
_ASCENT, _DESCENT = 3, 2


def engine_version() -> str:
    return f"pygame-ce {pygame.version.ver}, SDL_ttf {'.'.join(map(str, pygame.font.get_sdl_ttf_version()))}"


def _with_room(content: bytes, font: TTFont) -> bytes:
    """The font with a taller line.

    When a mark rises above the line, SDL_ttf moves the baseline down and does not say by how much. In
    a line this tall no mark does. The offsets are those of the OpenType `hhea` and `OS/2` tables.
    """
    em = font["head"].unitsPerEm
    patched = bytearray(content)
    for table, offset in (("hhea", 4), ("OS/2", 68)):
        if table in font:
            struct.pack_into(">hh", patched, font.reader.tables[table].offset + offset, _ASCENT * em, -_DESCENT * em)
    return bytes(patched)


def _without_kerning(content: bytes, font: TTFont) -> bytes:
    """The font with its kerning hidden, since pygame has no switch for it.

    The `kern` table and the `kern` features of the `GPOS` table get a name that no shaper asks for.
    """
    patched = bytearray(content)
    records = [12 + 16 * number for number in range(len(font.reader.tables))]  # the directory of tables
    if "GPOS" in font:
        table = font.reader.tables["GPOS"].offset
        features = table + struct.unpack_from(">H", content, table + 6)[0]
        records += [features + 2 + 6 * number for number in range(struct.unpack_from(">H", content, features)[0])]
    for record in records:
        if content[record : record + 4] == b"kern":
            patched[record : record + 4] = b"kerz"
    return bytes(patched)


class Typeface:
    def __init__(self, name: str, size: int, kerning: bool = True) -> None:
        content = font_bytes(name)
        try:
            tables = TTFont(io.BytesIO(content), lazy=True)
        except TTLibError as error:
            raise InputError(f"The font '{name}' cannot be read: {error}.") from None
        # pygame draws a box for a missing glyph without reporting it, so the font's own table is read.
        self.characters = frozenset(map(chr, tables.getBestCmap()))
        if not kerning:
            content = _without_kerning(content, tables)
        pygame.font.init()
        self._font = pygame.font.Font(io.BytesIO(_with_room(content, tables)), size)
        self.advance = cache(self._advance)

    def draw(self, text: str, script: str, right_to_left: bool, above: int, below: int) -> NDArray[np.uint8]:
        """The ink [above + below, width] of a run in logical order, from 0 for none to 255."""
        self._font.set_script(script)
        self._font.set_direction(pygame.DIRECTION_RTL if right_to_left else pygame.DIRECTION_LTR)
        if not self._font.size(text)[0]:
            return np.zeros((above + below, 0), np.uint8)
        # With a background, pygame gives an 8-bit surface whose values are the coverage.
        surface = self._font.render(text, True, "white", "black")
        baseline = self._font.get_ascent()
        return pygame.surfarray.pixels2d(surface).T[baseline - above : baseline + below].copy()

    def _advance(self, cluster: str) -> float:
        """The approximate width of a grapheme cluster, in pixels."""
        return self._font.size(cluster * 8)[0] / 8


typeface = cache(Typeface)
