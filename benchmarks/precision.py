"""Each shipped model in int8 beside itself in float32, on the clean German test set and under `swap` at p = 0.5."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import sacrebleu

from benchmarks.comparison import Outcome, Row, Work, test_set
from robustbench.noisers.apply import Noise
from robustbench.store.folders import SHIPPED_MODELS
from robustbench.systems.base import SystemContext
from robustbench.text.languages import parse_pair


def translate(name: str, precision: str, _: Path) -> Work:
    from robustbench.systems.native import NativeSystem

    pair = parse_pair("de")
    system = NativeSystem(SystemContext(pair, "cpu", precision), str(SHIPPED_MODELS / "mul-en" / name))
    clean = test_set("de").sources
    noise = Noise.parse("swap", pair.source)
    noisy = [noise.apply(line, [0.5], 0)[0].text for line in clean]
    return lambda: Outcome([[each.text for each in system.translate(lines)] for lines in (clean, noisy)])


def bleu_scores(ours: Sequence[list[str]], theirs: Sequence[list[str]]) -> str:
    references = test_set("de").references
    return ", ".join(
        f"{kind} BLEU " + " : ".join(f"{sacrebleu.corpus_bleu(side, references).score:.2f}" for side in sides)
        for kind, *sides in zip(("clean", "noisy"), ours, theirs, strict=True)
    )


ROWS = [
    Row(
        f"`{name}` in int8",
        "itself in float32",
        partial(translate, name, "int8"),
        partial(translate, name, "float32"),
        bleu_scores,
    )
    for name in ("bpe", "char", "visual")
]
