"""Applies noisers to segments: chooses the tokens, and turns the changes into edits.

Every draw depends on the seed, the noiser's name, the clean segment and the token's place, and never
on p. So levels nest, and a line gets the same noise wherever it stands.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any

from robustbench.config import registry
from robustbench.config.specs import Spec, build, parse_groups
from robustbench.errors import InputError, UnavailableError, unknown
from robustbench.noisers.base import Noiser
from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language
from robustbench.text.tokens import clusters, token_spans

_ALIASES = {"cam": "cambridge", "homoglyph": "unicode"}


@dataclass(frozen=True, slots=True)
class Edit:
    """`text` stands in place of the clean segment's characters from `start` up to `end`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True, slots=True)
class Noised:
    text: str
    edits: tuple[Edit, ...]  # in order, one for each token that really changed
    tokens: int

    @classmethod
    def clean(cls, segment: str, language: Language) -> "Noised":
        return cls(segment, (), len(token_spans(segment, language)))

    @classmethod
    def observed(cls, segment: str, noisy: str, language: Language) -> "Noised":
        """A line as someone really wrote it, with its edits found by aligning the tokens."""
        old, new = _with_gaps(segment, language), _with_gaps(noisy, language)
        starts, edits = [0, *itertools.accumulate(map(len, old))], []
        for kind, first, last, new_first, new_last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            # Token against token; the last one takes all that is left over.
            count = max(1, last - first) if kind != "equal" else 0
            for step in range(count):
                before = "".join(old[first:last][step : step + 1])
                after = "".join(new[new_first:new_last][step : step + 1 if step + 1 < count else None])
                if before != after:
                    edits.append(_edit(starts[first + step], before, after))
        return cls(noisy, tuple(edits), len(token_spans(segment, language)))


def _with_gaps(segment: str, language: Language) -> list[str]:
    cuts = [0, *(start for start, _ in token_spans(segment, language)[1:]), len(segment)]
    return [segment[start:end] for start, end in itertools.pairwise(cuts)]


def noised_share(segments: Sequence[Noised]) -> float:
    return sum(min(len(each.edits), each.tokens) for each in segments) / max(1, sum(each.tokens for each in segments))


@dataclass(frozen=True)
class _Part:
    spec: Spec
    noiser: Noiser
    unit: str


@dataclass(slots=True)
class _Lot:
    """The draws of one part for one token."""

    part: _Part
    threshold: float
    state: int

    def apply(self, token: str, p: float) -> str:
        """The token may end in its gap, which only a noiser that asks for it gets to see."""
        word = token if getattr(self.part.noiser, "takes_gap", False) else token.rstrip() or token
        return self._corrupt(word, p) + token[len(word) :]

    def _corrupt(self, token: str, p: float) -> str:
        corrupt = self.part.noiser.corrupt
        if self.part.unit == "char":
            draws = Draws(self.state)
            lots = [(character, draws.uniform(), draws.bits()) for character in clusters(token)]
            return "".join(corrupt(each, Draws(state)) if draw < p else each for each, draw, state in lots)
        return corrupt(token, Draws(self.state)) if self.threshold < p else token


def _edit(start: int, clean: str, noisy: str) -> Edit:
    """The change to a token, less the clusters that it leaves alone at either end."""
    old, new = clusters(clean), clusters(noisy)
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    while old and new and old[0] == new[0]:
        start += len(old[0])
        del old[0], new[0]
    return Edit(start, start + len("".join(old)), "".join(new))


def _noised(segment: str, edits: list[Edit], tokens: int) -> Noised:
    pieces, position = [], 0
    for edit in edits:
        pieces += [segment[position : edit.start], edit.text]
        position = edit.end
    return Noised("".join(pieces) + segment[position:], tuple(edits), tokens)


def units_of(factory: type[Noiser]) -> list[str]:
    """What a draw may decide for this noiser: a token, a character or a whole sentence."""
    return ["token", *(["char"] if getattr(factory, "per_character", False) else []), "sentence"]


def _part(spec: Spec, language: Language) -> _Part:
    spec = replace(spec, name=_ALIASES.get(spec.name, spec.name))
    factory = registry.load("noiser", spec.name)
    units = units_of(factory)
    unit = spec.options.get("unit", "token")
    if unit not in units:
        raise unknown(f"{spec.name} unit", unit, units)
    try:
        return _Part(spec, build(factory, spec, language, handled=["unit"]), unit)
    except UnavailableError as error:
        raise UnavailableError(f"The noiser {spec.name} cannot be used: {error}.") from None


class Noise:
    """A noiser, or several joined by `+`. A token that two of them choose gets both edits, in order."""

    def __init__(self, specs: Sequence[Spec], language: Language) -> None:
        self.language = language
        self._parts = [_part(spec, language) for spec in specs]
        self._takes_gaps = any(getattr(part.noiser, "takes_gap", False) for part in self._parts)
        self._by_character = any(part.unit == "char" for part in self._parts)
        self.spec = "+".join(str(part.spec) for part in self._parts)
        self.label = next((spec.label for spec in specs if spec.label is not None), self.spec)
        if len({part.spec.name for part in self._parts}) < len(specs):
            raise InputError(f"{self.spec} names a noiser twice, and both would choose the same tokens.")

    @classmethod
    def parse(cls, spec: str, language: Language) -> "Noise":
        group, *others = parse_groups(spec, composable=True)
        if others:
            raise InputError(
                f"'{spec}' names several noises, where one is needed. Join noisers with +, as in swap+l33t."
            )
        return cls(group, language)

    def signature(self) -> list[dict[str, Any]]:
        return [
            {"name": part.spec.name, "version": part.noiser.version, "unit": part.unit}
            | {**part.spec.options, **getattr(part.noiser, "identity", {})}
            for part in self._parts
        ]

    def apply(self, segment: str, levels: Sequence[float], seed: int) -> list[Noised]:
        """The segment at each level of p."""
        spans = token_spans(segment, self.language)
        if self._takes_gaps and spans:
            spans = [*((start, following) for (start, _), (following, _) in itertools.pairwise(spans)), spans[-1]]
        lots = []
        for part in self._parts:
            draws = Draws.for_segment(seed, part.spec.name, segment)
            shared = draws.uniform()
            lots.append(
                [_Lot(part, shared if part.unit == "sentence" else draws.uniform(), draws.bits()) for _ in spans]
            )
        edits: list[list[Edit]] = [[] for _ in levels]
        for (start, end), token_lots in zip(spans, zip(*lots, strict=True), strict=True):
            clean = segment[start:end]
            # Most levels choose a token as a lower one did, so each choice is worked out once.
            thresholds = [0.0, 1.0] if self._by_character else [lot.threshold for lot in token_lots]
            first, final = min(thresholds), max(thresholds)
            edit, settled = None, False
            for p, found in zip(levels, edits, strict=True):
                if p <= first:
                    continue
                if not (settled and p > final):
                    token, settled = clean, p > final
                    for lot in token_lots:
                        token = lot.apply(token, p)
                    edit = _edit(start, clean, token) if token != clean else None
                if edit:
                    found.append(edit)
        return [_noised(segment, found, len(spans)) for found in edits]
