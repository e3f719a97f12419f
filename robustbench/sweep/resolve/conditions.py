"""Makes the source text of every condition: clean, synthetic noise, real noise, and each kind of real edit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from robustbench.corpora.corpus import Corpus
from robustbench.formats.run_directory import LEAST_SHARE, REAL, Condition, NoiseRecord, RealKind, slug
from robustbench.noisers.apply import Noise
from robustbench.noisers.edits import Noised
from robustbench.noisers.real import by_kind, count_kinds
from robustbench.sweep.sources import Sources
from robustbench.text.languages import Language


@dataclass(frozen=True)
class Grid:
    """The conditions of a run."""

    noises: Sequence[Noise]
    levels: Sequence[float]
    seeds: Sequence[int]
    has_real_noise: bool
    real_kinds: Sequence[RealKind]

    def conditions(self) -> list[Condition]:
        conditions = [Condition()]
        conditions += [
            Condition(noise.label, p, seed) for noise in self.noises for seed in self.seeds for p in self.levels
        ]
        if self.has_real_noise:
            conditions.append(Condition(REAL, None))
        return conditions + [Condition(kind.label, None) for kind in self.real_kinds]


def find_real_kinds(corpus: Corpus, language: Language) -> list[RealKind]:
    """The kinds of edit between the corrected and the written lines, most frequent first."""
    if corpus.noisy is None:
        return []
    counts = count_kinds(zip(corpus.sources, corpus.noisy, strict=True), language)
    total = sum(counts.values())
    return [
        RealKind(kind=kind, label=f"{REAL}:{kind}", edits=count, share=round(count / total, 6))
        for kind, count in sorted(counts.items(), key=lambda item: -item[1])
    ]


def _is_inert(noise: Noise, changed_share: float) -> bool:
    """Replayed noise has the rate of the user's own text, so its score is meaningful however low that rate is."""
    if [part["name"] for part in noise.signature()] == ["like"]:
        return changed_share == 0
    return changed_share < LEAST_SHARE


def _real_versions(clean: Noised, written: str, kinds: Sequence[RealKind], language: Language) -> list[Noised]:
    found: dict[str, Noised] = dict(by_kind(clean.text, written, language).items()) if kinds else {}
    return [Noised.observed(clean.text, written, language), *(found.get(kind.kind, clean) for kind in kinds)]


def make_sources(corpus: Corpus, grid: Grid, language: Language) -> tuple[Sources, list[NoiseRecord]]:
    """Also measures each noise at p = 1, whatever the run's levels, to tell whether it does anything to this text."""
    changed_at_full = [0] * len(grid.noises)
    levels = list(dict.fromkeys([*grid.levels, 1.0]))
    full = levels.index(1.0)

    def segments() -> Iterator[list[Noised]]:
        for index, line in enumerate(corpus.sources):
            versions = [Noised.clean(line, language)]
            for number, noise in enumerate(grid.noises):
                for seed in grid.seeds:
                    by_level = noise.apply(line, levels, seed)
                    changed_at_full[number] += by_level[full].changed
                    versions += by_level[: len(grid.levels)]
            if corpus.noisy is not None:
                versions += _real_versions(versions[0], corpus.noisy[index], grid.real_kinds, language)
            yield versions

    sources = Sources(grid.conditions(), len(corpus.sources), segments())
    tokens = max(1, int(sources.tokens.sum()) * len(grid.seeds))
    return sources, [
        NoiseRecord(
            label=noise.label,
            slug=slug(noise.label),
            spec=noise.spec,
            parts=noise.signature(),
            full_share=round(changed / tokens, 6),
            inert=_is_inert(noise, changed / tokens),
            explanation=noise.explanation,
        )
        for noise, changed in zip(grid.noises, changed_at_full, strict=True)
    ]
