"""Writes a report's content as one HTML file and as a PDF."""

import base64
import json
import mimetypes
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import typst

from robustbench.formats import files
from robustbench.text.fonts import NOTO, font_bytes

_TEMPLATES = Path(__file__).parent / "templates"


def render_html(template: str, content: Mapping[str, Any], images: Mapping[str, bytes]) -> str:
    def inline(name: str) -> str:
        return f"data:{mimetypes.guess_type(name)[0]};base64,{base64.b64encode(images[name]).decode()}"

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":"), "allow_nan": False}
    return environment.get_template(f"{template}.html").render(content, inline=inline)


def _pdf(template: str, content: Mapping[str, Any], images: Mapping[str, bytes]) -> bytes:
    """The text reaches Typst as JSON, so none of it is ever read as markup."""
    inputs = {f"font{number}.ttf": font_bytes(name) for number, name in enumerate(NOTO)}
    inputs |= {path.name: path.read_bytes() for path in _TEMPLATES.glob("*.typ")}
    inputs |= {"content.json": json.dumps(content).encode(), **images}
    with tempfile.TemporaryDirectory() as folder:
        for name, data in inputs.items():
            Path(folder, name).write_bytes(data)
        return typst.compile(str(Path(folder, f"{template}.typ")), font_paths=[folder])


def write_pages(
    folder: Path, template: str, content: Mapping[str, Any], images: Mapping[str, bytes], data: Any = None
) -> Path:
    """Returns the path of the HTML file. `data` is for its scripts."""
    files.write_text(folder / "report.html", render_html(template, {**content, "page": data}, images))
    files.write_bytes(folder / "report.pdf", _pdf(template, content, images))
    return folder / "report.html"
