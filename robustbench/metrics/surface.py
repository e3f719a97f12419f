"""BLEU, chrF and TER.

The statistics are sacrebleu's own. Two steps are written again here for whole arrays, and the tests hold them
equal: from sums to a score, which a bootstrap needs a thousand times for each condition, and counting n-grams
against one reference, which would take most of a sweep's scoring.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from sacrebleu.metrics import BLEU, CHRF, TER

from robustbench.errors import InputError
from robustbench.metrics.base import Scale, TestSet
from robustbench.metrics.ngrams import count_ngrams, count_word_ngrams
from robustbench.stats.arrays import Floats
from robustbench.text.languages import Language

Tokeniser = Literal["13a", "intl", "char", "none", "zh", "ja-mecab", "ko-mecab"]


def bleu_scorer(target: Language, references: Sequence[Sequence[str]], **options: Any) -> BLEU:
    """sacrebleu's BLEU, with its tokeniser for the target language unless one is named."""
    try:
        return BLEU(trg_lang=target.code, references=references, force=True, **options)
    except RuntimeError:
        extra = (options.get("tokenize") or target.code)[:2]
        raise InputError(f"BLEU needs the MeCab tokeniser for {extra}. Run: pip install 'sacrebleu[{extra}]'") from None


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0)


def _split_work(test_set: TestSet, in_arrays: bool = True) -> tuple[Sequence[str] | None, Sequence[Sequence[str]]]:
    """The sole reference, if it is counted here, and the references that sacrebleu is to prepare.

    In that case sacrebleu gets one line, which is all that its signature needs.
    """
    if in_arrays and len(test_set.references) == 1:
        return test_set.references[0], [test_set.references[0][:1]]
    return None, test_set.references


class _Sacrebleu:
    scale = Scale()
    needs_references = True
    costly = False

    def __init__(self, scorer: Any) -> None:
        self._scorer = scorer
        self.signature = str(scorer.get_signature())

    def statistics(self, hypotheses: Sequence[tuple[int, str]]) -> Sequence[Sequence[float]]:
        # sacrebleu has no public call that keeps the references' n-grams and gives a segment's counts.
        scorer = self._scorer
        return [
            scorer._compute_segment_statistics(scorer._preprocess_segment(text), scorer._ref_cache[index])
            for index, text in hypotheses
        ]


class Bleu(_Sacrebleu):
    """sacrebleu's BLEU, with the tokeniser for the target language."""

    title = "BLEU"
    columns = ("length", "reference_length", *(f"{count}{n}" for count in ("correct", "total") for n in range(1, 5)))

    def __init__(self, test_set: TestSet, *, tokenize: Tokeniser | None = None, lowercase: bool = False) -> None:
        self._sole_reference, references = _split_work(test_set)
        super().__init__(bleu_scorer(test_set.pair.target, references, tokenize=tokenize, lowercase=lowercase))

    def statistics(self, hypotheses: Sequence[tuple[int, str]]) -> Sequence[Sequence[float]]:
        if not self._sole_reference:
            return super().statistics(hypotheses)
        segments, owners = np.unique([index for index, _ in hypotheses], return_inverse=True)
        references = [self._scorer._preprocess_segment(self._sole_reference[index]).split() for index in segments]
        words = [self._scorer._preprocess_segment(text).split() for _, text in hypotheses]
        counts = count_word_ngrams(words, references, owners, 4)
        totals = (np.array([len(each) for each in words])[:, None] - np.arange(4)).clip(0)
        return list(np.column_stack([totals[:, 0], counts[:, 0, 1], counts[:, :, 2], totals]).tolist())

    @staticmethod
    def score(totals: Floats) -> Floats:
        length, reference_length, correct, total = totals[..., 0], totals[..., 1], totals[..., 2:6], totals[..., 6:]
        # "exp" smoothing: the first order without a match counts half a match, the next a quarter.
        smoothed = np.where(correct > 0, correct, 0.5 ** np.cumsum(correct == 0, axis=-1))
        brevity = np.exp(np.minimum(0, 1 - _ratio(reference_length, length)))
        return 100 * brevity * _ratio(smoothed, total).prod(-1) ** 0.25 * correct.any(-1)


class Chrf(_Sacrebleu):
    """sacrebleu's chrF2."""

    def __init__(
        self, test_set: TestSet, *, word_order: Annotated[int, Field(ge=0, le=4)] = 0, lowercase: bool = False
    ) -> None:
        self._sole_reference, references = _split_work(test_set, in_arrays=not word_order)
        scorer = CHRF(word_order=word_order, lowercase=lowercase, references=references)
        super().__init__(scorer)
        self.title = "chrF" + "+" * word_order
        self.columns = [f"{count}{n + 1}" for n in range(scorer.order) for count in ("total", "reference", "correct")]

    def statistics(self, hypotheses: Sequence[tuple[int, str]]) -> Sequence[Sequence[float]]:
        if not self._sole_reference:
            return super().statistics(hypotheses)

        def characters(text: str) -> str:
            return "".join(self._scorer._preprocess_segment(text).split())

        segments, owners = np.unique([index for index, _ in hypotheses], return_inverse=True)
        references = [characters(self._sole_reference[index]) for index in segments]
        counts = count_ngrams([characters(text) for _, text in hypotheses], references, owners, self._scorer.order)
        return list(counts.reshape(len(hypotheses), -1).tolist())

    @staticmethod
    def score(totals: Floats) -> Floats:
        total, reference, correct = totals[..., 0::3], totals[..., 1::3], totals[..., 2::3]
        orders = ((total > 0) & (reference > 0)).sum(-1)
        precision, recall = (_ratio(_ratio(correct, each).sum(-1), orders) for each in (total, reference))
        weight = CHRF.BETA**2
        return 100 * _ratio((1 + weight) * precision * recall, weight * precision + recall)


class ChrfPlusPlus(Chrf):
    """sacrebleu's chrF2++, which also counts words and pairs of words."""

    def __init__(self, test_set: TestSet, *, lowercase: bool = False) -> None:
        super().__init__(test_set, word_order=2, lowercase=lowercase)


class Ter(_Sacrebleu):
    """sacrebleu's translation edit rate. Lower is better."""

    title = "TER"
    scale = Scale(higher_is_better=False, bounds=None)
    columns = ("edits", "reference_length")
    costly = True

    def __init__(
        self,
        test_set: TestSet,
        *,
        case_sensitive: bool = False,
        normalized: bool | None = None,
        asian_support: bool | None = None,
    ) -> None:
        # With sacrebleu's defaults, a line of Chinese or Japanese would be one word.
        unspaced = test_set.pair.target.code in ("zh", "ja")
        super().__init__(
            TER(
                normalized=unspaced if normalized is None else normalized,
                asian_support=unspaced if asian_support is None else asian_support,
                case_sensitive=case_sensitive,
                references=test_set.references,
            )
        )

    @staticmethod
    def score(totals: Floats) -> Floats:
        edits, length = totals[..., 0], totals[..., 1]
        return 100 * np.where(length > 0, _ratio(edits, length), edits > 0)
