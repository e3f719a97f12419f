"""Runs Typst, which draws every figure and PDF. A file is drawn again only when its data has changed."""

import hashlib
import json
import math
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from robustbench.formats import files
from robustbench.text.fonts import document_fonts, font_bytes, fonts_for

TEMPLATES = Path(__file__).parent / "templates"
# For each file that was drawn in a folder, a hash of its data and its bytes.
_RECORD = ".drawn.json"
_PIXELS_PER_INCH = 200
_OLDEST_PDF = "1.5"  # pdfLaTeX warns about a figure in any later version


def json_ready(value: Any) -> Any:
    """The value with None in place of each NaN and infinity, which JSON cannot hold."""
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: json_ready(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(each) for each in value]
    return value


@dataclass(frozen=True)
class Document:
    template: str  # the name of a .typ file in templates/, without its ending
    content: str  # JSON, so that none of the text is ever read as markup
    images: Mapping[str, bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, template: str, content: Mapping[str, Any], images: Mapping[str, bytes] | None = None) -> "Document":
        return cls(template, json.dumps(json_ready(content), ensure_ascii=False), images or {})

    def digest(self) -> bytes:
        digest = hashlib.sha256(f"{self.template}\n{self.content}".encode())
        for name, image in self.images.items():
            digest.update(name.encode() + image)
        return digest.digest()


def _read_record(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / _RECORD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _templates() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(TEMPLATES.glob("*.typ"))}


def draw(documents: Mapping[str, Document]) -> dict[str, bytes]:
    """Draws each document in the format that its name ends with: .svg, .png or .pdf."""
    import typst

    names = document_fonts("".join(document.content for document in documents.values()))
    inputs = {f"font{number}.ttf": font_bytes(name) for number, name in enumerate(names)}
    inputs["bold.ttf"] = import_module("pymupdf_fonts").myfont("notosbo")
    inputs |= _templates()
    for document in documents.values():
        inputs |= document.images
    with tempfile.TemporaryDirectory() as workspace:
        for name, content in inputs.items():
            Path(workspace, name).write_bytes(content)
        fonts = typst.Fonts(font_paths=[workspace])

        def draw_one(name: str) -> bytes:
            document = documents[name]
            options: dict[str, Any] = {"format": name.rpartition(".")[2], "ppi": _PIXELS_PER_INCH}
            if document.template == "figure":
                options["pdf_standards"] = _OLDEST_PDF
            source = str(Path(workspace, f"{document.template}.typ"))
            return bytes(typst.compile(source, font_paths=fonts, sys_inputs={"content": document.content}, **options))

        with ThreadPoolExecutor() as pool:  # Typst lets other threads run while it works
            return dict(zip(documents, pool.map(draw_one, documents), strict=True))


def write_documents(folder: Path, documents: Mapping[str, Document]) -> None:
    """Draws each document into the file of that name, whose ending is .svg, .png or .pdf."""
    tools = f"{metadata.version('typst')} {fonts_for('')}"  # a file is drawn again once more fonts are installed
    version = hashlib.sha256(tools.encode() + b"".join(_templates().values())).digest()

    def stamp(name: str) -> str:
        return hashlib.sha256(version + documents[name].digest() + (folder / name).read_bytes()).hexdigest()

    record = _read_record(folder)
    changed = {
        name: document
        for name, document in documents.items()
        if not (folder / name).exists() or record.get(name) != stamp(name)
    }
    if changed:
        for name, content in draw(changed).items():
            files.write_bytes(folder / name, content)
        record |= {name: stamp(name) for name in changed}
        files.write_json(folder / _RECORD, dict(sorted(record.items())))
