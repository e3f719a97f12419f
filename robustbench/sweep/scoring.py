"""From the systems' outputs to per-segment statistics."""

from collections.abc import Mapping, Sequence

import numpy as np

from robustbench.config import folders
from robustbench.config.progress import Progress
from robustbench.formats.run_directory import Condition
from robustbench.stats.curves import Statistics
from robustbench.sweep.cache import Cache, digest, fill
from robustbench.sweep.measures import Measure
from robustbench.text.segments import Translation

_CHUNK = 512

Outputs = Mapping[Condition, Sequence[Translation]]


def segment_statistics(measure: Measure, system: str, outputs: Outputs, progress: Progress) -> Statistics:
    """Scores each distinct hypothesis for a segment once."""
    metric, test_set = measure.against([line.text for line in outputs[Condition()]])
    contexts = [digest(texts)[:32] for texts in zip(test_set.sources, *test_set.references, strict=True)]
    hypotheses = {
        f"{context} {lines[index].text}": (index, lines[index].text)
        for index, context in enumerate(contexts)  # segment by segment, for a metric that reuses its references
        for lines in outputs.values()
    }
    found = fill(
        Cache.under(folders.cache_folder(), "scores", [measure.choice.spec.name, metric.signature])
        if metric.costly
        else None,
        list(hypotheses),
        lambda keys: [list(map(float, row)) for row in metric.statistics([hypotheses[key] for key in keys])],
        _CHUNK,
        lambda done, _: progress(f"Scoring {system} with {measure.choice.label}", done, len(hypotheses), ""),
    )
    return {
        condition: np.array([found[f"{context} {line.text}"] for context, line in zip(contexts, lines, strict=True)])
        for condition, lines in outputs.items()
    }
