"""BERTScore with multilingual BERT over a `swap` sweep of 24 segments, without the time for loading."""

from pathlib import Path

from benchmarks import scoring
from benchmarks.comparison import Outcome, Row, Work, same_scores

_SEGMENTS = 24
_MODEL, _LAYER = "google-bert/bert-base-multilingual-cased", 9


def prepare(folder: Path) -> None:
    scoring.prepare(folder, _SEGMENTS)


def ours(folder: Path) -> Work:
    _, statistics = scoring.statistics_with("bertscore", folder)
    return lambda: Outcome([float(score) for rows in statistics() for score in rows[:, 0]])


def bert_score(folder: Path) -> Work:
    from bert_score import BERTScorer

    scorer = BERTScorer(model_type=_MODEL, num_layers=_LAYER, device="cpu")
    _, references, outputs = scoring.texts(folder)
    return lambda: Outcome([score for lines in outputs for score in scorer.score(lines, references)[2].tolist()])


ROWS = [Row("BERTScore", "bert-score, a call for each condition", ours, bert_score, same_scores)]
