"""The warnings that are known before anything is translated."""

import logging
from collections.abc import Iterator, Mapping, Sequence

from robustbench.corpora.corpus import Corpus
from robustbench.corpora.plausibility import corpus_warnings
from robustbench.formats.run_directory import Configuration, NoiseRecord, Notice, SystemRecord
from robustbench.metrics.base import warnings_of
from robustbench.metrics.scorers import MetricScorer
from robustbench.text.languages import Pair

log = logging.getLogger(__name__)


def _inert_noises(noises: Sequence[NoiseRecord], named: bool) -> Iterator[Notice]:
    """Only a noiser that the user named gets a warning. Reports mark all of them, from their records."""
    for noise in noises:
        if not noise.inert:
            continue
        text = (
            f"{noise.label} changes only {noise.full_share:.1%} of the tokens at p = 1, "
            "so its scores say nothing about robustness."
        )
        if named:
            yield Notice(text=text, noise=noise.label, affects_results=False)
        else:
            log.info("%s", text)


def _was_trained_on(system: SystemRecord, dataset: str, pair: Pair) -> bool:
    """The card of a multilingual model puts the pair before each name, as in de-en/wmt19."""
    trained_on = {name.lower().removeprefix(f"{pair.codes}/") for name in system.trained_on}
    # The sets wmt19/google/ar and wmt18/test-ts have the sources of wmt19 and wmt18, but wmt19/dev has other text.
    family, _, variant = dataset.lower().partition("/")
    return dataset.lower() in trained_on or (family in trained_on and variant != "dev")


def planning_notices(
    configuration: Configuration, corpus: Corpus, pair: Pair, metrics: Mapping[str, MetricScorer], named_noises: bool
) -> list[Notice]:
    notices = [Notice.from_text(text) for text in corpus_warnings(corpus, pair)]
    notices += _inert_noises(configuration.noises, named_noises)
    notices += [
        Notice(
            text=f"{system.label} was trained on {corpus.name}, according to its model card. "
            "If that included these segments, its scores are too high.",
            system=system.label,
        )
        for system in configuration.systems
        if _was_trained_on(system, corpus.name, pair)
    ]
    notices += [Notice(text=text, metric=label) for label, each in metrics.items() for text in warnings_of(each.metric)]
    return notices
