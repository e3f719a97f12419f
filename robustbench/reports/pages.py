"""Writes a report's content as one HTML file and as a PDF."""

import base64
import mimetypes
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from robustbench.formats import files
from robustbench.reports.typesetting import TEMPLATES, Document, write_documents


def render_html(template: str, content: Mapping[str, Any], images: Mapping[str, bytes]) -> str:
    def inline(name: str) -> str:
        return f"data:{mimetypes.guess_type(name)[0]};base64,{base64.b64encode(images[name]).decode()}"

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":"), "allow_nan": False}
    return environment.get_template(f"{template}.html").render(content, inline=inline)


def write_pages(
    folder: Path, template: str, content: Mapping[str, Any], images: Mapping[str, bytes], data: Any = None
) -> Path:
    """Returns the path of the HTML file. `data` is for its scripts."""
    files.write_text(folder / "report.html", render_html(template, {**content, "page": data}, images))
    write_documents(folder, {"report.pdf": Document.of(template, content, images)})
    return folder / "report.html"
