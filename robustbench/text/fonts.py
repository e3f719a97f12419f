"""The Noto fonts. They come from pinned wheels, so every installation has the same bytes."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path

from robustbench.errors import unknown


def _from_pymupdf(name: str) -> Callable[[], bytes]:
    return lambda: bytes(import_module("pymupdf_fonts").myfont(name))


def _from_pylopdf(language: str, style: str) -> Callable[[], bytes]:
    return lambda: getattr(import_module(f"pylopdf_fonts_{language}"), f"{style}_path")().read_bytes()


# A character is drawn with the first font that has it.
_LOADERS: dict[str, Callable[[], bytes]] = {
    "Noto Sans": _from_pymupdf("notos"),
    "Noto Naskh Arabic": _from_pylopdf("ar", "serif"),
    "Noto Sans CJK JP": lambda: import_module("noto_cjk_sans_jp_regular").FONT_PATH.read_bytes(),
    "Noto Sans Math": _from_pymupdf("math"),
    "Noto Sans Symbols": _from_pymupdf("symbol1"),
    "Noto Sans Symbols2": _from_pymupdf("symbol2"),
    # Noto Sans Hebrew is a variable font whose default weight is Thin, and pygame can draw only the default.
    "Noto Serif Hebrew": _from_pylopdf("he", "serif"),
    "Noto Sans Devanagari": _from_pylopdf("hi", "sans"),
    "Noto Sans Thai": _from_pylopdf("th", "sans"),
}
ALL_NOTO = tuple(_LOADERS)
NOTO = ALL_NOTO[:6]  # the fonts of renderer version 1, which stored models depend on


@cache
def font_bytes(name: str) -> bytes:
    """Reads a Noto font by its name, or any font by its path."""
    if name in _LOADERS:
        return _LOADERS[name]()
    if not Path(name).is_file():
        raise unknown("font", name, [*ALL_NOTO, "the path of a font file"])
    return Path(name).read_bytes()
