"""BERTScore (Zhang et al. 2020): each token is matched with the most similar token of the other text."""

from collections.abc import Sequence
from dataclasses import replace

from torch.nn.functional import normalize

from robustbench.metrics.base import Hypotheses, ScoreScale, TestSet, mean_score, present_references
from robustbench.metrics.encoder import Encoding, TokenEncoder

# The layers that the package bert-score uses for these models.
_LAYERS = {
    "bert-base-multilingual-cased": 9,
    "distilbert-base-multilingual-cased": 5,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
    "mdeberta-v3-base": 10,
    "bert-base-uncased": 9,
    "distilbert-base-uncased": 5,
    "bert-base-chinese": 8,
    "roberta-base": 10,
    "roberta-large": 17,
    "deberta-xlarge-mnli": 40,
}
_CACHE_BYTES = 2**29  # for the vectors of references; about 7,000 sentences with the default model
_CHUNK = 512  # hypotheses whose vectors are in memory at once


def _f1(hypothesis: Encoding, reference: Encoding) -> float:
    """The special tokens can be matched, but are not counted themselves. An empty text scores 0."""
    if hypothesis.special.all() or reference.special.all():
        return 0.0
    cosines = hypothesis.vectors @ reference.vectors.T
    precision = float(cosines.amax(1)[~hypothesis.special].mean())
    recall = float(cosines.amax(0)[~reference.special].mean())
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


class BertScore:
    """A learned metric: the F1 of BERTScore, with multilingual BERT or with bertscore:MODEL."""

    title = "BERTScore"
    scale = ScoreScale(bounds=None, true_zero=False, decimals=3)  # unrelated sentences score far above 0
    needs_references = True
    costly = True
    columns = ("score", "segments", "truncated")
    score = staticmethod(mean_score)

    def __init__(
        self, test_set: TestSet, model: str = "google-bert/bert-base-multilingual-cased", *, layer: int | None = None
    ) -> None:
        layer = _LAYERS.get(model.rstrip("/").rpartition("/")[2]) if layer is None else layer
        self._test_set, self._encoder = test_set, TokenEncoder(model, layer, test_set.device, test_set.precision)
        self._references: dict[str, Encoding] = {}
        self._cached_bytes = 0
        self.signature = f"{self._encoder.identity}|nrefs:{len(test_set.references)}|idf:no|rescaled:no"

    def _encode(self, hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, Encoding]:
        """A reference is encoded once for all conditions and systems, as long as the cache has room."""
        if self._cached_bytes > _CACHE_BYTES:
            self._references, self._cached_bytes = {}, 0
        new = [text for text in dict.fromkeys([*references, *hypotheses]) if text not in self._references]
        found = {
            text: replace(each, vectors=normalize(each.vectors, dim=1))
            for text, each in zip(new, self._encoder.encode(new), strict=True)
        }
        for text in found.keys() & set(references):
            self._references[text] = found[text]
            self._cached_bytes += found[text].vectors.nbytes
        return self._references | found

    def statistics(self, hypotheses: Hypotheses) -> list[list[float]]:
        """With several references, a segment gets its best score."""
        rows: list[list[float]] = []
        for start in range(0, len(hypotheses), _CHUNK):
            chunk = [
                (text.strip(), [line.strip() for line in present_references(self._test_set, index)])
                for index, text in hypotheses[start : start + _CHUNK]
            ]
            encodings = self._encode([text for text, _ in chunk], [line for _, lines in chunk for line in lines])
            for text, lines in chunk:
                best = max(_f1(encodings[text], encodings[line]) for line in lines)
                rows.append([best, 1, any(encodings[each].truncated for each in (text, *lines))])
        return rows
