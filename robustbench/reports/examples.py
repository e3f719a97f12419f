"""Examples made ready to show: the edits marked, and the pictures given their windows."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import regex

from robustbench.errors import InputError
from robustbench.formats.run_directory import Configuration, ExampleOutput, ExampleRecord
from robustbench.formats.wording import condition_name, number
from robustbench.reports.windows import draw_windows
from robustbench.text.segments import View

# A character with no shape, unless it joins the parts of an emoji. segment.js has the same pattern.
_INVISIBLE = regex.compile(r"(?<![\p{Extended_Pictographic}\p{Emoji_Modifier}\uFE0F])\p{Cf}")
# A letter with its marks, or a run of joined Arabic letters. The PDF would draw them apart if a mark split them.
_SHAPED_TOGETHER = regex.compile(r"(?:(?=\p{Joining_Type=D})\X(?=[\p{Joining_Type=D}\p{Joining_Type=R}]))*\X")


def _visible(edit: str) -> str:
    return _INVISIBLE.sub(lambda found: f"[U+{ord(found[0]):04X}]", edit)


def marked(source: str, edits: Sequence[tuple[int, int, str]], *, noisy: bool) -> list[tuple[str, bool]]:
    """The clean or the noisy line, as stretches of text that are edited or not."""
    line, position, edited = "", 0, set[int]()
    for start, end, text in edits:
        line += source[position:start]
        shown = text if noisy else source[start:end]
        edited.update(range(len(line), len(line) + len(shown)))
        line, position = line + shown, end
    shapes = _SHAPED_TOGETHER.finditer(line + source[position:])
    stretches = []
    for is_edited, group in itertools.groupby(shapes, key=lambda shape: not edited.isdisjoint(range(*shape.span()))):
        text = "".join(shape[0] for shape in group)
        stretches.append((_visible(text) if is_edited else text, is_edited))
    return stretches


def _picture(output: ExampleOutput, views: Path, images: dict[str, bytes]) -> dict[str, Any] | None:
    if not output.picture:
        return None
    name, path = f"view{len(images)}.png", views / Path(output.picture).name
    try:
        images[name], width = draw_windows([View(png=path.read_bytes(), window=output.window, stride=output.stride)])
    except OSError as error:
        raise InputError(f"The picture {path} cannot be read: {error}") from None
    return {"name": name, "width": width}


def present(
    example: ExampleRecord, configuration: Configuration, views: Path, images: dict[str, bytes]
) -> dict[str, Any]:
    """The example as a template needs it. Its pictures are added to `images`."""
    metric, titles = configuration.segment_metric, {check.label: check.title for check in configuration.checks}

    def judged(text: str, score: float | None, failed: Sequence[str]) -> dict[str, Any]:
        return {
            "text": text,
            "score": "" if score is None else f"{metric.title} {number(score, metric)}",
            "failed": [titles.get(label, label) for label in failed],
        }

    heading = f"{condition_name(example.noise, example.p)}, line {example.line}"
    return {
        "noise": example.noise,
        "heading": f"{heading}; {example.note}" if example.note else heading,
        "clean": marked(example.source, example.edits, noisy=False),
        "noisy": marked(example.source, example.edits, noisy=True),
        "reference": example.reference,
        "systems": [
            {
                "system": output.system,
                "clean": judged(output.clean, output.clean_score, output.clean_failed),
                "noisy": judged(output.noisy, output.score, output.failed),
                "pieces": [(piece, place in output.unknown) for place, piece in enumerate(output.pieces)],
                "picture": _picture(output, views, images),
            }
            for output in example.systems
        ],
    }
