"""Applies one or more noisers to a segment, at any number of levels.

Random draws depend on the seed, the noiser's name, the clean segment and the place in it. They never depend on the
level p. As a result, levels nest (a token that is noisy at one level is noisy at all higher ones), and a segment gets
the same noise in any file.
"""

from collections.abc import Sequence
from typing import Any

from robustbench.config.specs import Spec, parse_groups
from robustbench.errors import InputError
from robustbench.noisers.by_segment import proposed_edits
from robustbench.noisers.by_token import noise_tokens
from robustbench.noisers.edits import Edit, Noised, apply_edits, noised_share, overlap
from robustbench.noisers.lookup import explanation_of, open_part, units_of
from robustbench.text.languages import Language
from robustbench.text.tokens import token_spans

__all__ = ["Edit", "Noise", "Noised", "noised_share", "units_of"]


class Noise:
    """A noiser, or several joined by `+`.

    A token that two token noisers choose gets both edits, in order. Where a token noiser's edit overlaps a segment
    noiser's, only the segment noiser's is made.
    """

    def __init__(self, specs: Sequence[Spec], language: Language) -> None:
        self.language = language
        self._parts = [open_part(spec, language) for spec in specs]
        self._token_parts = [part for part in self._parts if part.unit != "segment"]
        self._segment_parts = [part for part in self._parts if part.unit == "segment"]
        self.spec = "+".join(str(part.spec) for part in self._parts)
        self.label = next((spec.label for spec in specs if spec.label is not None), self.spec)
        if len({part.spec.name for part in self._parts}) < len(specs):
            raise InputError(f"{self.spec} names a noiser twice. Both would choose the same tokens, so name it once.")

    @classmethod
    def parse(cls, spec: str, language: Language) -> "Noise":
        group, *others = parse_groups(spec, composable=True)
        if others:
            raise InputError(
                f"'{spec}' names several noises, but only one can be used here. Join noisers with +, as in swap+l33t."
            )
        return cls(group, language)

    @property
    def explanation(self) -> str:
        """What the noise does, in one plain sentence for each noiser."""
        return " ".join(filter(None, (explanation_of(part.noiser) for part in self._parts)))

    def signature(self) -> list[dict[str, Any]]:
        """Everything that decides the output, apart from the language, the seed and the level."""
        return [
            {"name": part.spec.name, "version": part.noiser.version, "unit": part.unit}
            | {**part.spec.options, **getattr(part.noiser, "identity", {})}
            for part in self._parts
        ]

    def apply(self, segment: str, levels: Sequence[float], seed: int) -> list[Noised]:
        """Returns the segment at each level. One call for ten levels is much faster than ten calls."""
        tokens, rising = token_spans(segment, self.language), sorted(levels)
        results = noise_tokens(self._token_parts, segment, tokens, rising, seed)
        if self._segment_parts and (proposed := proposed_edits(self._segment_parts, segment, seed)):
            for step, p in enumerate(rising):
                if made := [edit for threshold, edit in proposed if threshold < p]:
                    made += [edit for edit in results[step].edits if not any(overlap(edit, each) for each in made)]
                    results[step] = apply_edits(segment, made, tokens)
        by_level = dict(zip(rising, results, strict=True))
        return [by_level[p] for p in levels]
