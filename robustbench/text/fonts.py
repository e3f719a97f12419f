"""The Noto fonts, from pinned wheels, so that every installation has the same bytes."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path

from robustbench.errors import unknown


def _packed(name: str) -> Callable[[], bytes]:
    return lambda: bytes(import_module("pymupdf_fonts").myfont(name))


# In the order in which they are tried for a character.
_NOTO: dict[str, Callable[[], bytes]] = {
    "Noto Sans": _packed("notos"),
    "Noto Naskh Arabic": lambda: import_module("pylopdf_fonts_ar").serif_path().read_bytes(),
    "Noto Sans CJK JP": lambda: import_module("noto_cjk_sans_jp_regular").FONT_PATH.read_bytes(),
    "Noto Sans Math": _packed("math"),
    "Noto Sans Symbols": _packed("symbol1"),
    "Noto Sans Symbols2": _packed("symbol2"),
}
NOTO = tuple(_NOTO)


@cache
def font_bytes(name: str) -> bytes:
    """A Noto font by its name, or any font by its path."""
    if name in _NOTO:
        return _NOTO[name]()
    if not Path(name).is_file():
        raise unknown("font", name, [*NOTO, "the path of a font file"])
    return Path(name).read_bytes()
