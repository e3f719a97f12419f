"""Examples made ready to show: the edits marked, and the pictures given their windows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from robustbench.errors import InputError
from robustbench.formats.run_directory import ExampleOutput, ExampleRecord
from robustbench.reports.windows import draw_windows
from robustbench.reports.wording import condition_name
from robustbench.text.segments import View


def marked(source: str, edits: Sequence[tuple[int, int, str]], *, noisy: bool) -> list[tuple[str, bool]]:
    """The clean or the noisy line, as stretches of text that are edited or not."""
    stretches, position = [], 0
    for start, end, text in edits:
        stretches += [(source[position:start], False), (text if noisy else source[start:end], True)]
        position = end
    return [stretch for stretch in [*stretches, (source[position:], False)] if stretch[0]]


def _output(output: ExampleOutput, views: Path, images: dict[str, bytes]) -> dict[str, Any]:
    shown = output.model_dump(include={"system", "clean", "noisy", "pieces"}) | {"picture": None}
    if output.picture:
        name, path = f"view{len(images)}.png", views / Path(output.picture).name
        try:
            images[name], width = draw_windows(
                [View(png=path.read_bytes(), window=output.window, stride=output.stride)]
            )
        except OSError as error:
            raise InputError(f"The picture {path} cannot be read: {error}") from None
        shown["picture"] = {"name": name, "width": width}
    return shown


def present(example: ExampleRecord, views: Path, images: dict[str, bytes]) -> dict[str, Any]:
    """The example for a template. Its pictures are added to `images`."""
    return {
        "heading": f"{condition_name(example.noise, example.p)}, line {example.line}"
        + f"; {example.note}" * bool(example.note),
        "clean": marked(example.source, example.edits, noisy=False),
        "noisy": marked(example.source, example.edits, noisy=True),
        "reference": example.reference,
        "systems": [_output(output, views, images) for output in example.systems],
    }
