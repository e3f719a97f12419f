"""Writes a report's content as one HTML file and as a PDF."""

import base64
import gzip
import mimetypes
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from robustbench.formats import files
from robustbench.reports.exports import table_files
from robustbench.reports.latex import latex_text
from robustbench.reports.tables import Table
from robustbench.reports.typesetting import TEMPLATES, Document, write_documents


def _data_url(content: bytes, media_type: str | None) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _text_url(text: str) -> str:
    return _data_url(text.encode(), "application/octet-stream")


def render_html(template: str, content: Mapping[str, Any], images: Mapping[str, bytes]) -> str:
    def inline(name: str) -> str:
        return _data_url(images[name], mimetypes.guess_type(name)[0])

    def packed(name: str) -> str:
        """An image for the page's download buttons, compressed to keep the page small."""
        return base64.b64encode(gzip.compress(images[name], compresslevel=6, mtime=0)).decode()

    def exported(table: Mapping[str, Any]) -> dict[str, str]:
        return table_files(Table(**table), content.get("subject", ""))

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"text_url": _text_url, "latex": latex_text, "files": exported}
    environment.globals |= {"inline": inline, "packed": packed}
    return environment.get_template(f"{template}.html").render(content)


def write_pages(folder: Path, template: str, content: Mapping[str, Any], images: Mapping[str, bytes]) -> Path:
    """Writes report.html and report.pdf from the two templates of this name. Returns the path of the HTML file."""
    files.write_text(folder / "report.html", render_html(template, content, images))
    write_documents(folder, {"report.pdf": Document.of(template, content, images)})
    return folder / "report.html"
