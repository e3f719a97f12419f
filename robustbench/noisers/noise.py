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
from robustbench.noisers.edits import Edit, Noised, apply_edits, is_free, noised_share
from robustbench.noisers.lookup import NoisePart, open_part, units_of
from robustbench.noisers.protection import ProtectedSpans
from robustbench.text.languages import Language
from robustbench.text.spans import Protection
from robustbench.text.tokens import has_own_conjunct_rule, token_spans

__all__ = ["Edit", "Noise", "Noised", "noised_share", "units_of"]


class Noise:
    """A noiser, or several joined by `+`.

    A token that two token noisers choose gets both edits, in order. Where a token noiser's edit overlaps a segment
    noiser's, only the segment noiser's is made. `protect` holds the values of `--protect`.
    """

    def __init__(
        self, specs: Sequence[Spec], language: Language, protect: Sequence[str] = (), *, own: Any = None
    ) -> None:
        self.language = language
        self._protection = Protection.parse(protect)
        self._parts = [open_part(spec, language, own) for spec in specs]
        self._token_parts = [part for part in self._parts if part.unit != "segment"]
        self._segment_parts = [part for part in self._parts if part.unit == "segment"]
        self.spec = "+".join(str(part.spec) for part in self._parts)
        self.label = next((spec.label for spec in specs if spec.label is not None), self.spec)
        if len({part.name for part in self._parts}) < len(specs):
            raise InputError(f"{self.spec} names a noiser twice. Both would choose the same tokens, so name it once.")

    @classmethod
    def parse(cls, spec: str, language: Language, protect: Sequence[str] = ()) -> "Noise":
        group, *others = parse_groups(spec, composable=True)
        if others:
            raise InputError(
                f"'{spec}' names several noises, but only one can be used here. Join noisers with +, as in swap+l33t."
            )
        return cls(group, language, protect)

    @classmethod
    def of(cls, noiser: Any, language: Language, label: str | None = None, protect: Sequence[str] = ()) -> "Noise":
        """Makes a noise from a function, a class or a noiser object. It gives the same noise as `py:MODULE:NAME`."""
        named = noiser if hasattr(noiser, "__qualname__") else type(noiser)
        path = f"{getattr(named, '__module__', 'builtins')}:{named.__qualname__}"
        return cls([Spec("py", path, label=label or named.__name__.strip("<>"))], language, protect, own=noiser)

    @property
    def explanation(self) -> str:
        """What the noise does, in one plain sentence for each noiser."""
        return " ".join(part.explanation for part in self._parts if part.explanation)

    def signature(self) -> list[dict[str, Any]]:
        """Everything that decides the output, apart from the language, the seed and the level."""
        protection = {"protect": list(self._protection.values)} if self._protection else {}
        return [
            {"name": part.spec.name, "version": self._version(part), "unit": part.unit}
            | {**part.spec.options, **getattr(part.noiser, "identity", {}), **protection}
            for part in self._parts
        ]

    def _version(self, part: NoisePart) -> int:
        # Noisers move whole clusters, so a new rule for a script's clusters is a new version of each of them.
        return part.noiser.version + 1 if has_own_conjunct_rule(self.language) else part.noiser.version

    def apply(self, segment: str, levels: Sequence[float], seed: int) -> list[Noised]:
        """Returns the segment at each level. One call for ten levels is much faster than ten calls."""
        tokens, rising = token_spans(segment, self.language), sorted(levels)
        protected = ProtectedSpans(segment, self._protection)
        results = noise_tokens(self._token_parts, segment, tokens, rising, seed, protected)
        if self._segment_parts and (proposed := proposed_edits(self._segment_parts, segment, seed, protected)):
            for step, p in enumerate(rising):
                if made := sorted(edit for threshold, edit in proposed if threshold < p):
                    made += [edit for edit in results[step].edits if is_free(edit, made)]
                    results[step] = apply_edits(segment, made, tokens)
        return results if rising == levels else [results[rising.index(p)] for p in levels]
