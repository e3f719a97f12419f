"""Compares a device's results with the CPU's in float32, and measures its speed.

    python tools/gpu_check.py [--device cuda] [--limit N] [--comet CHECKPOINT]

It translates MTTT de if that is installed, else the sample, and ends with status 1 if a result is off.
"""

import argparse
import itertools
import json
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import sacrebleu
import torch

from robustbench.corpora.corpus import Corpus
from robustbench.errors import RobustbenchError
from robustbench.metrics.base import TestSet
from robustbench.metrics.comet import Comet
from robustbench.specs.devices import resolve_hardware
from robustbench.specs.grammar import parse_specs
from robustbench.store.training_record import RECORD
from robustbench.sweep.plan import read_corpus, select_segments
from robustbench.sweep.request import Request
from robustbench.systems.base import SystemContext
from robustbench.systems.lookup import open_system
from robustbench.text.languages import parse_pair
from robustbench.training.job import plan_jobs, train
from robustbench.training.recipe import resolve_recipe

PAIR = parse_pair("de")
SYSTEMS = ("bpe", "bpe,beam=5", "char", "visual")
# Rounding sometimes decides a near tie differently. These limits allow for that, but not for a wrong kernel or mask.
LEAST_EQUAL = {"float32": 0.97, "bfloat16": 0.5}
MOST_COMET_DRIFT = {"float32": 1e-3, "bfloat16": 0.02}
Finding = tuple[str, bool]


def decoding(corpus: Corpus, device: str) -> Iterator[Finding]:
    def translate(system: str, context: SystemContext) -> tuple[list[str], float, float]:
        opened = open_system(parse_specs(system)[0], context)
        list(opened.translate(corpus.sources[:8]))
        start = time.perf_counter()
        lines = [each.text for each in opened.translate(corpus.sources)]
        return lines, len(lines) / (time.perf_counter() - start), sacrebleu.corpus_bleu(lines, corpus.references).score

    for system in SYSTEMS:
        expected, slow, bleu = translate(system, SystemContext(PAIR, "cpu", "float32"))
        for precision, least in LEAST_EQUAL.items():
            lines, speed, score = translate(system, SystemContext(PAIR, device, precision))
            equal = sum(one == other for one, other in zip(lines, expected, strict=True)) / len(lines)
            measured = f"{equal:.1%} of lines equal, BLEU {score - bleu:+.2f}, {speed:,.0f} lines/s against {slow:,.0f}"
            yield f"{system} in {precision}: {measured}", equal >= least and abs(score - bleu) < 1


def training(device: str) -> Iterator[Finding]:
    """A small visual model must learn to translate number words."""
    words = {"eins": "one", "zwei": "two", "drei": "three", "vier": "four", "fünf": "five", "sechs": "six"}
    rows = [random.Random(seed).sample(list(words), 4) for seed in range(2000)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "numbers.de").write_text("\n".join(" ".join(row) for row in rows), "utf-8")
        (folder / "numbers.en").write_text("\n".join(" ".join(words[word] for word in row) for row in rows), "utf-8")
        tables = {
            "source": {"embedder": "visual", "blocks": 1},
            "target": {"vocabulary": 60},
            "transformer": {"width": 48, "feed_forward": 96, "encoder_layers": 2, "decoder_layers": 1},
            "data": {"train": [scratch]},
            "optimizer": {"learning_rate": 1e-2, "warmup_steps": 20},
            "training": {"batch_tokens": 240, "pass_tokens": 240, "minutes": 0, "steps": 300},
            "teacher": {"model": ""},
        }
        hardware = resolve_hardware(device, "auto", training=True)
        (job,) = plan_jobs(resolve_recipe(tables, "The check's recipe"), PAIR, folder / "model")
        train(job, hardware)
        record = json.loads((job.folder / RECORD).read_bytes())
    bleu = max(each["mean"] for each in record["validations"])
    yield f"training in {hardware.precision}: BLEU {bleu:.1f} on a toy task, in {record['minutes']} minutes", bleu > 80


def comet(corpus: Corpus, device: str, checkpoint: str) -> Iterator[Finding]:
    def score(where: str, precision: str) -> tuple[list[float], float]:
        metric = Comet(TestSet(PAIR, corpus.sources, corpus.references, where, precision), checkpoint)
        start = time.perf_counter()
        rows = metric.statistics([(index, line.lower()) for index, line in enumerate(corpus.references[0][:200])])
        return [row[0] for row in rows], len(rows) / (time.perf_counter() - start)

    expected, slow = score("cpu", "float32")
    for precision, most in MOST_COMET_DRIFT.items():
        scores, speed = score(device, precision)
        drift = max(abs(one - other) for one, other in zip(scores, expected, strict=True))
        yield f"COMET in {precision}: at most {drift:.0e} apart, {speed:,.0f} lines/s against {slow:,.0f}", drift < most


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--comet", metavar="CHECKPOINT", help="Also check COMET, as with Unbabel/wmt22-comet-da.")
    given = parser.parse_args()
    device, request = resolve_hardware(given.device, "auto").device, Request(limit=given.limit)
    corpus, _ = select_segments(read_corpus(request, PAIR), request)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "The CPU"
    print(f"{name} against the CPU in float32, on {len(corpus.sources):,} segments of {corpus.name}.")
    checks = [decoding(corpus, given.device), training(given.device)]
    if given.comet:
        checks.append(comet(corpus, given.device, given.comet))
    failed = False
    for text, passed in itertools.chain(*checks):
        print("ok    " if passed else "FAILED", text, flush=True)
        failed |= not passed
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except RobustbenchError as error:
        sys.exit(str(error))
