"""Picks the segments that a report shows, and stores what each system saw of them and made of them."""

import base64
import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustbench.formats import files
from robustbench.formats.run_directory import ExampleOutput, ExampleRecord, slug
from robustbench.noisers.draws import Draws
from robustbench.sweep.plan import Plan
from robustbench.sweep.results.highlights import Highlights
from robustbench.sweep.workers.outputs import Outputs
from robustbench.text.segments import View

_EXAMPLES_FOR_EACH_NOISE = 2
_EXAMPLE_LEVEL = 0.5  # examples are taken at the level nearest to this
_READABLE = range(30, 91)  # characters of a segment that fits on one line
_EXPLORED, _EXPLORER_BYTES = 100, 4_000_000  # the most segments in the explorer, and what they may add to the page


@dataclass(frozen=True)
class _Segment:
    """One segment's text. Each list has an entry for each condition."""

    index: int
    sources: list[str]
    edits: list[str]  # as JSON
    outputs: dict[str, list[str]]  # by system


def _drawn(plan: Plan, indices: NDArray[np.intp] | Iterable[int], name: str) -> list[int]:
    """In a random order, with those that fit a line first. The outputs play no part, so this favours no system."""
    shuffled = Draws.for_segment(0, name, "examples").shuffled(list(map(int, indices)))
    return sorted(shuffled, key=lambda index: len(plan.corpus.sources[index]) not in _READABLE)


def _read_segments(plan: Plan, outputs: Mapping[str, Outputs], indices: set[int]) -> dict[int, _Segment]:
    segments = {}
    output_blocks = {system: each.blocks() for system, each in outputs.items()}
    for block in plan.sources.blocks():
        places = {}
        for index in indices.intersection(block.segments):
            column = index - block.segments.start
            places[index] = block.places[:, column].tolist()
            sources = [block.lines[place] for place in places[index]]
            segments[index] = _Segment(index, sources, [edits[column] for edits in block.edits], {})
        for system, blocks in output_blocks.items():
            translations = next(blocks)
            for index, own in places.items():
                segments[index].outputs[system] = [translations[place].text for place in own]
    return segments


def _reference(plan: Plan, index: int) -> str | None:
    return plan.corpus.references[0][index] if plan.corpus.references else None


def _example(
    plan: Plan, systems: Mapping[str, Highlights], segment: _Segment, number: int, note: str = ""
) -> ExampleRecord:
    """`number` is the position of the example's condition."""
    condition, index, outputs = plan.sources.conditions[number], segment.index, []
    for label, highlights in systems.items():
        view, picture = plan.systems[label].loaded.view(segment.sources[number]) or View(), None
        if view.png:
            picture = f"{slug(label)}.{condition.stem}.{index + 1}.png"
            files.write_bytes(plan.directory.views / picture, view.png)
        outputs.append(
            ExampleOutput(
                system=label,
                clean=segment.outputs[label][0],
                noisy=segment.outputs[label][number],
                pieces=list(view.pieces),
                picture=picture,
                window=view.window,
                stride=view.stride,
                clean_score=highlights.score(0, index),
                score=highlights.score(number, index),
                clean_failed=highlights.failed(0, index),
                failed=highlights.failed(number, index),
                unknown=list(view.unknown),
            )
        )
    return ExampleRecord(
        noise=condition.noise,
        p=condition.p,
        seed=condition.seed,
        line=index + 1,
        source=segment.sources[0],
        edits=json.loads(segment.edits[number]),
        reference=_reference(plan, index),
        systems=outputs,
        note=note,
    )


def _first_seed(plan: Plan, grid: Iterable[tuple[str, float | None]]) -> list[int]:
    """The position of the first condition of each noise and level."""
    numbers = {condition: number for number, condition in enumerate(plan.sources.conditions)}
    return [numbers[plan.run.configuration.conditions(noise, p)[0]] for noise, p in grid]


def _explored(plan: Plan, systems: Mapping[str, Highlights], segment: _Segment, numbers: list[int]) -> dict[str, Any]:
    """A segment's distinct noisy forms, the clean one first, and which of them each noise gives at each level."""
    forms: dict[str, int] = {}  # the first condition that gives each text
    levels: dict[str, list[int]] = {}
    for number in numbers:
        forms.setdefault(segment.sources[number], number)
        levels.setdefault(plan.sources.conditions[number].noise, []).append(list(forms).index(segment.sources[number]))

    def output(label: str, number: int) -> dict[str, Any]:
        view = plan.systems[label].loaded.view(segment.sources[number]) or View()
        shown: dict[str, Any] = {"text": segment.outputs[label][number]}
        if view.png:
            shown |= {"png": base64.b64encode(view.png).decode(), "window": view.window, "stride": view.stride}
        elif view.pieces:
            shown["pieces"] = view.pieces
        if view.unknown:
            shown["unknown"] = view.unknown
        highlights = systems[label]
        return shown | {
            "score": highlights.score(number, segment.index),
            "failed": highlights.failed(number, segment.index),
        }

    return {
        "line": segment.index + 1,
        "source": segment.sources[0],
        "reference": _reference(plan, segment.index),
        "levels": list(levels.values())[1:],
        "forms": [
            {"edits": json.loads(segment.edits[number]), "outputs": [output(label, number) for label in systems]}
            for number in forms.values()
        ],
    }


def _in_turn(lists: Iterable[Sequence[int]]) -> list[int]:
    """The first of each list, then the second of each, and so on, without repeats."""
    rounds = itertools.zip_longest(*lists)
    return list(dict.fromkeys(index for indices in rounds for index in indices if index is not None))


def _write_explorer(
    plan: Plan, systems: Mapping[str, Highlights], segments: Sequence[_Segment], fragile: Sequence[ExampleRecord]
) -> None:
    numbers = _first_seed(plan, plan.run.configuration.grid)
    worst = {example.line - 1: {"noise": example.noise, "p": example.p} for example in reversed(fragile)}
    failing = {index for highlights in systems.values() for index in highlights.failing}
    explored: list[dict[str, Any]] = []
    size = 0
    for segment in segments:
        entry = _explored(plan, systems, segment, numbers)
        entry |= {"fragile": segment.index in worst, "failing": segment.index in failing}
        if segment.index in worst:
            entry["worst"] = worst[segment.index]
        size += len(json.dumps(entry, separators=(",", ":")))
        if size > _EXPLORER_BYTES and explored:
            break
        explored.append(entry)
    explored.sort(key=lambda entry: entry["fragile"])
    files.write_text(plan.directory.explorer, json.dumps(explored, ensure_ascii=False, separators=(",", ":")))


def write_examples(plan: Plan, outputs: Mapping[str, Outputs], systems: Mapping[str, Highlights]) -> None:
    configuration, sources = plan.run.configuration, plan.sources
    middle = min(configuration.levels, key=lambda level: abs(level - _EXAMPLE_LEVEL), default=None)
    drawn = []  # the position of a condition, and a segment
    for number in _first_seed(plan, [(noise, p) for noise, p in configuration.grid if p in (middle, None)]):
        changed = _drawn(plan, np.flatnonzero(sources.changed[number]), sources.conditions[number].noise)
        drawn += [(number, index) for index in sorted(changed[:_EXAMPLES_FOR_EACH_NOISE])]
    fragile = [(system, each) for system, highlights in systems.items() for each in highlights.fragile]
    fragile_indices = [each.segment for _, each in fragile]
    explored = []
    if len(configuration.grid) > 1:
        with_text = (index for index, line in enumerate(plan.corpus.sources) if line.strip())
        failing = _in_turn(highlights.failing for highlights in systems.values())
        explored = _in_turn([_drawn(plan, with_text, "explorer")[:_EXPLORED], fragile_indices, failing])[:_EXPLORED]
    segments = _read_segments(plan, outputs, {*(index for _, index in drawn), *fragile_indices, *explored})

    examples = {
        "examples": [_example(plan, systems, segments[index], number) for number, index in drawn],
        "fragile": [
            _example(plan, {system: systems[system]}, segments[each.segment], each.condition, each.note)
            for system, each in fragile
        ],
    }
    for kind, records in examples.items():
        files.write_json(plan.directory.examples(kind), [record.model_dump() for record in records])
    _write_explorer(plan, systems, [segments[index] for index in explored], examples["fragile"])
