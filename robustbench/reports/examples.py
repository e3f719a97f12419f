"""Examples made ready to show: the edits marked, and the pictures given their windows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from robustbench.errors import InputError
from robustbench.formats.run_directory import Configuration, ExampleOutput, ExampleRecord
from robustbench.reports.windows import draw_windows
from robustbench.reports.wording import condition_name, number
from robustbench.text.segments import View


def marked(source: str, edits: Sequence[tuple[int, int, str]], *, noisy: bool) -> list[tuple[str, bool]]:
    """The clean or the noisy line, as stretches of text that are edited or not."""
    stretches, position = [], 0
    for start, end, text in edits:
        stretches += [(source[position:start], False), (text if noisy else source[start:end], True)]
        position = end
    return [stretch for stretch in [*stretches, (source[position:], False)] if stretch[0]]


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
