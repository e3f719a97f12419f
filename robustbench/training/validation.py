"""Measures a model on the validation sets, and says which validation was the best."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import torch

from robustbench.corpora.corpus import Corpus
from robustbench.metrics.surface import bleu_scorer
from robustbench.nmt.model import Model
from robustbench.noisers.edits import Noised
from robustbench.text.languages import Language
from robustbench.training.batches import EncodedPair, group_by_length, target_pieces
from robustbench.training.losses import ForwardPass, translation_loss
from robustbench.training.recipe import Training


class Validator:
    def __init__(self, sets: Sequence[Corpus], target: Language, settings: Training) -> None:
        self.sets, self.settings = sets, settings
        self.scorers = [bleu_scorer(target, corpus.references) for corpus in sets]

    def __call__(self, model: Model) -> dict[str, Any]:
        """Greedy BLEU on each set and its mean, with the mean loss if the recipe chooses the weights by it."""
        scores = {}
        for corpus, scorer in zip(self.sets, self.scorers, strict=True):
            outputs = [translation.text for translation in model.translate(corpus.sources, beam=1)]
            scores[corpus.name] = scorer.corpus_score(outputs, None).score
        results: dict[str, Any] = {"bleu": scores, "mean": fmean(scores.values())}
        if self.settings.best_by == "loss":
            results["loss"] = fmean(self._loss(model, corpus) for corpus in self.sets)
        return results

    @torch.no_grad()
    def _loss(self, model: Model, corpus: Corpus) -> float:
        """The training loss for each target piece, without dropout."""
        model.eval()
        most = model.config.decoding.max_source_length
        sides = zip(map(str.strip, corpus.sources), map(str.strip, corpus.references[0]), strict=True)
        pairs = [
            EncodedPair(
                source, Noised(source, (), 0), model.embedder.encode(source).units[:most], target_pieces(model, target)
            )
            for source, target in sides
        ]
        losses = [
            translation_loss(ForwardPass(model, batch), self.settings.label_smoothing)
            for batch in group_by_length(pairs, self.settings)
        ]
        return float(sum(losses)) / sum(len(pair.pieces) - 1 for pair in pairs)


def validation_score(validation: Mapping[str, Any]) -> float:
    """A number that is higher for a better validation. The loss is recorded only when the recipe chooses by it."""
    return float(-validation["loss"] if "loss" in validation else validation["mean"])


def best_validation(validations: Sequence[Mapping[str, Any]]) -> Mapping[str, Any]:
    """The one whose weights are kept, which is the latest of those that are equally good."""
    return max(reversed(validations), key=validation_score)
