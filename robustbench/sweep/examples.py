"""Picks the report's examples, and stores what each system saw of them."""

import base64
import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from robustbench.formats import files
from robustbench.formats.run_directory import Condition, ExampleOutput, ExampleRecord, MetricRecord, slug
from robustbench.noisers.draws import Draws
from robustbench.noisers.noise import Noised
from robustbench.stats.curves import Statistics, scorer
from robustbench.sweep.plan import Plan
from robustbench.text.segments import Translation, View

Translations = Mapping[str, Mapping[str, Translation]]  # by system and line

_EACH = 2  # examples of each noise
_FRAGILE = 3  # for each system
_LEVEL = 0.5
_READABLE = range(30, 91)  # characters
_EXPLORED, _EXPLORER_BYTES = 30, 4_000_000  # the most segments, and what they may add to the page


def _drawn(plan: Plan, indices: Iterable[int], name: str) -> list[int]:
    """Those that fit a line come first. The outputs play no part, so the draw favours no system."""
    shuffled = Draws.for_segment(0, name, "examples").shuffled(list(indices))
    return sorted(shuffled, key=lambda index: len(plan.corpus.sources[index]) not in _READABLE)


def _example(plan: Plan, translations: Translations, condition: Condition, index: int, note: str = "") -> ExampleRecord:
    clean, noisy, outputs = plan.corpus.sources[index], plan.sources[condition][index], []
    for label, translated in translations.items():
        view, picture = plan.systems[label].view(noisy.text) or View(), None
        if view.png:
            picture = f"{slug(label)}.{condition.stem}.{index + 1}.png"
            files.write_bytes(plan.directory.views / picture, view.png)
        outputs.append(
            ExampleOutput(
                system=label,
                clean=translated[clean].text,
                noisy=translated[noisy.text].text,
                pieces=list(view.pieces),
                picture=picture,
                window=view.window,
                stride=view.stride,
            )
        )
    return ExampleRecord(
        noise=condition.noise,
        p=condition.p,
        seed=condition.seed,
        line=index + 1,
        source=clean,
        edits=[(edit.start, edit.end, edit.text) for edit in noisy.edits],
        reference=plan.corpus.references[0][index] if plan.corpus.references else None,
        systems=outputs,
        note=note,
    )


def fragile_segments(plan: Plan, metric: MetricRecord, statistics: Statistics) -> list[tuple[Condition, int, str]]:
    """The segments that lost the most for each changed token, each in its worst condition, with a note."""
    seed = plan.run.configuration.seeds[0]
    conditions = [condition for condition in statistics if condition.seed in (seed, None)]
    scores = np.array([scorer(metric)(statistics[condition]) for condition in conditions])  # [conditions, segments]
    edits = np.array([[len(line.edits) for line in plan.sources[condition]] for condition in conditions])
    losses = np.where(edits > 0, metric.sign * (scores[0] - scores) / np.maximum(edits, 1), 0)
    losses[:, [line.tokens < 5 for line in plan.sources[Condition()]]] /= 1000  # any edit ruins a short line
    found = []
    for index in np.argsort(-losses.max(0), kind="stable")[:_FRAGILE].tolist():
        worst = int(losses[:, index].argmax())
        if losses[worst, index] > 0:
            before, after = (f"{scores[row, index]:.{metric.decimals}f}" for row in (0, worst))
            changed = "1 token changed" if edits[worst, index] == 1 else f"{edits[worst, index]} tokens changed"
            found.append((conditions[worst], index, f"{changed}: {metric.title} from {before} to {after}"))
    return found


def _explored(plan: Plan, translations: Translations, index: int) -> dict[str, Any]:
    """A segment's distinct noisy forms, the clean one first, and which of them each noise gives at each level."""
    configuration = plan.run.configuration
    forms: dict[str, Noised] = {}
    levels: dict[str, list[int]] = {}
    for noise, p in configuration.grid:
        noised = plan.sources[configuration.conditions(noise, p)[0]][index]
        forms.setdefault(noised.text, noised)
        levels.setdefault(noise, []).append(list(forms).index(noised.text))

    def seen(label: str, text: str) -> dict[str, Any]:
        view, shown = plan.systems[label].view(text) or View(), {"text": translations[label][text].text}
        if view.png:
            return shown | {"png": base64.b64encode(view.png).decode(), "window": view.window, "stride": view.stride}
        return shown | ({"pieces": view.pieces} if view.pieces else {})

    return {
        "line": index + 1,
        "source": plan.corpus.sources[index],
        "reference": plan.corpus.references[0][index] if plan.corpus.references else None,
        "levels": list(levels.values())[1:],
        "forms": [
            {
                "edits": [[edit.start, edit.end, edit.text] for edit in noised.edits],
                "outputs": [seen(label, text) for label in translations],
            }
            for text, noised in forms.items()
        ],
    }


def _explorer(plan: Plan, translations: Translations, fragile: Sequence[int]) -> list[dict[str, Any]]:
    drawn = _drawn(plan, (index for index, line in enumerate(plan.corpus.sources) if line.strip()), "explorer")
    mixed = [index for pair in itertools.zip_longest(drawn, fragile) for index in pair if index is not None]
    segments: list[dict[str, Any]] = []
    size = 0
    for index in list(dict.fromkeys(mixed))[:_EXPLORED]:
        segment = _explored(plan, translations, index) | {"fragile": index in fragile}
        size += len(json.dumps(segment, separators=(",", ":")))
        if size > _EXPLORER_BYTES and segments:
            break
        segments.append(segment)
    return sorted(segments, key=lambda segment: segment["fragile"])


def write_examples(
    plan: Plan, translations: Translations, fragile: Mapping[str, Sequence[tuple[Condition, int, str]]]
) -> None:
    configuration, directory = plan.run.configuration, plan.directory
    middle = min(configuration.levels, key=lambda level: abs(level - _LEVEL), default=None)
    drawn = []
    for condition in (configuration.conditions(noise, p)[0] for noise, p in configuration.grid if p in (middle, None)):
        changed = (index for index, segment in enumerate(plan.sources[condition]) if segment.edits)
        drawn += [
            _example(plan, translations, condition, index)
            for index in sorted(_drawn(plan, changed, condition.noise)[:_EACH])
        ]
    worst = [
        _example(plan, {system: translations[system]}, *each) for system, found in fragile.items() for each in found
    ]
    for kind, examples in {"examples": drawn, "fragile": worst}.items():
        files.write_json(directory.examples(kind), [example.model_dump() for example in examples])
    explored = _explorer(plan, translations, [example.line - 1 for example in worst]) if configuration.grid[1:] else []
    files.write_text(directory.explorer, json.dumps(explored, ensure_ascii=False, separators=(",", ":")))
