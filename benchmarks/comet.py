"""COMET over a `swap` sweep of 50 segments, without the time for loading.

The checkpoint is built here: XLM-R base under an untrained head. It costs what a real one of that size would, and its
scores mean nothing.
"""

import logging
from pathlib import Path

from benchmarks import scoring
from benchmarks.comparison import Outcome, Row, Work, same_scores

_SEGMENTS = 50


def prepare(folder: Path) -> None:
    import pytorch_lightning
    import torch
    import yaml
    from comet.models import RegressionMetric

    logging.disable(logging.WARNING)  # importing COMET sets up the root logger
    scoring.prepare(folder, _SEGMENTS)
    torch.manual_seed(0)
    model = RegressionMetric(pretrained_model="FacebookAI/xlm-roberta-base")
    (folder / "checkpoints").mkdir()
    (folder / "hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))
    state = {"state_dict": model.state_dict(), "hyper_parameters": dict(model.hparams)}
    torch.save(state | {"pytorch-lightning_version": pytorch_lightning.__version__}, folder / "checkpoints/model.ckpt")


def ours(folder: Path) -> Work:
    _, statistics = scoring.statistics_with(f"comet:{folder}", folder)
    return lambda: Outcome([float(score) for rows in statistics() for score in rows[:, 0]])


def predict(folder: Path) -> Work:
    import comet

    logging.disable(logging.WARNING)
    model = comet.load_from_checkpoint(folder / "checkpoints/model.ckpt")
    sources, references, outputs = scoring.texts(folder)

    def scores(lines: list[str]) -> list[float]:
        rows = zip(sources, lines, references, strict=True)
        samples = [{"src": source.strip(), "mt": line, "ref": reference.strip()} for source, line, reference in rows]
        return list(model.predict(samples, gpus=0, progress_bar=False).scores)

    return lambda: Outcome([score for lines in outputs for score in scores(lines)])


ROWS = [Row("COMET", "`predict`, a call for each condition", ours, predict, same_scores)]
