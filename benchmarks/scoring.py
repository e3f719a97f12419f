"""BLEU and chrF with intervals, on the outputs of the shipped bpe model for clean text and ten levels of `swap`."""

import json
import os
from pathlib import Path
from typing import Any

from benchmarks.comparison import Outcome, Row, Work, same_scores, test_set
from robustbench.text.languages import parse_pair


def prepare(folder: Path, segments: int | None = None) -> None:
    import robustbench
    from robustbench.text.lines import read_lines

    os.environ["ROBUSTBENCH_CACHE"] = str(folder / "cache")
    run = robustbench.run("bpe", "swap", dataset=test_set("de").name, limit=segments, metric="chrf", out=folder / "run")
    outputs = [read_lines(path) for path in sorted((run.path / "outputs/bpe").iterdir())]  # clean comes first
    (folder / "outputs.json").write_text(json.dumps(outputs))


def texts(folder: Path) -> tuple[list[str], list[str], list[list[str]]]:
    """The sources, the references, and the outputs in each condition."""
    corpus, outputs = test_set("de"), json.loads((folder / "outputs.json").read_text())
    return list(corpus.sources[: len(outputs[0])]), list(corpus.references[0][: len(outputs[0])]), outputs


def statistics_with(metric: str, folder: Path) -> Any:
    """Opens a metric as a sweep does. Returns it with the call that gives its statistics for each condition."""

    from robustbench.metrics.base import Output, TestSet
    from robustbench.metrics.scorers import MetricScorer, choose_metrics
    from robustbench.progress import no_progress
    from robustbench.sweep.score import score_outputs
    from robustbench.text.segments import Translation

    sources, references, outputs = texts(folder)
    planned = MetricScorer(choose_metrics([metric], True)[0], TestSet(parse_pair("de"), sources, [references], "cpu"))

    def statistics() -> list[Any]:
        scored = [
            Output(index, source, source, Translation(lines[index]))
            for index, source in enumerate(sources)
            for lines in outputs
        ]
        rows = score_outputs(planned, scored, "", no_progress).reshape(len(sources), len(outputs), -1)
        return list(rows.swapaxes(0, 1))

    return planned.metric, statistics


def ours(folder: Path) -> Work:
    from robustbench.stats.bootstrap import Bootstrap

    statistics_with("chrf", folder)[1]()  # so that imports are not timed, as for the peer
    segments = len(texts(folder)[0])

    def work() -> Outcome:
        bootstrap, scores = Bootstrap(segments), []
        for metric, statistics in (statistics_with(name, folder) for name in ("bleu", "chrf")):
            scores += [(each.value, each.interval())[0] for each in bootstrap.estimates(metric.score, statistics())]
        return Outcome(scores)

    return work


def sacrebleu(folder: Path) -> Work:
    from sacrebleu.metrics import BLEU, CHRF

    _, references, outputs = texts(folder)
    return lambda: Outcome(
        [
            metric.corpus_score(lines, [references], n_bootstrap=1000).score
            for metric in (BLEU(), CHRF())
            for lines in outputs
        ]
    )


ROWS = [Row("BLEU and chrF with intervals", "sacrebleu, a call for each condition", ours, sacrebleu, same_scores)]
