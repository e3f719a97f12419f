"""Decides which pairs are used for training. With all its options on, this is the WMT filter of Salesky et al. 2021."""

from collections.abc import Container, Sequence
from dataclasses import replace

from robustbench.corpora.corpus import Corpus
from robustbench.text.languages import Pair, likely_languages
from robustbench.training.recipe import Data


def usable(
    corpora: Sequence[Corpus],
    settings: Data,
    pair: Pair,
    held_out: Sequence[Corpus],
    banned_targets: Container[str] = (),
) -> list[Corpus]:
    """The trimmed pairs that pass the recipe's filters, whose source is not held out and whose target is not banned."""
    banned = {source.strip() for other in held_out for source in other.sources}
    # Counting words says nothing about a language that is written without spaces.
    ratio = settings.max_ratio if pair.source.spaced and pair.target.spaced else 0
    seen: set[tuple[str, str]] = set()

    def passes(sides: tuple[str, str]) -> bool:
        shorter, longer = sorted(len(side.split()) for side in sides)
        if not shorter or longer > settings.max_words or (ratio and longer > ratio * shorter):
            return False
        if sides[0] in banned or sides[1] in banned_targets or sides in seen:
            return False
        if settings.deduplicate:
            seen.add(sides)
        return not settings.language_id or tuple(next(iter(likely_languages(side))) for side in sides) == pair.code_pair

    filtered = []
    for corpus in corpora:
        trimmed = zip(map(str.strip, corpus.sources), map(str.strip, corpus.references[0]), strict=True)
        kept = list(filter(passes, trimmed))
        filtered.append(
            replace(
                corpus, sources=tuple(source for source, _ in kept), references=(tuple(target for _, target in kept),)
            )
        )
    return filtered
