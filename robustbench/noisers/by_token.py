"""Applies token noisers to a segment: chooses the tokens at each level, and has the noisers change them."""

import itertools
from bisect import bisect_right
from collections.abc import Sequence

from robustbench.noisers.draws import Draws
from robustbench.noisers.edits import Edit, Noised, smallest_edit
from robustbench.noisers.lookup import NoisePart
from robustbench.noisers.protection import ProtectedSpans
from robustbench.text.tokens import clusters

# A noiser chooses a token at every level above the threshold. The state starts the random numbers that it then gets.
_Choice = tuple[float, int]


def _choices(part: NoisePart, segment: str, count: int, seed: int) -> list[_Choice]:
    """The part's choice for each of `count` tokens."""
    draws = Draws.for_segment(seed, part.name, segment)
    for_sentence = draws.uniform()
    if part.unit == "sentence":
        return [(for_sentence, state) for state in draws.many_bits(count)]
    return draws.uniforms_and_bits(count)


def _takes_gap(part: NoisePart) -> bool:
    return getattr(part.noiser, "takes_gap", False)


def _corrupt(part: NoisePart, token: str, choice: _Choice, p: float) -> str:
    """The token after one part has had its turn. Only a part that asks for it sees the space after the token."""
    threshold, state = choice
    word = token if _takes_gap(part) else token.rstrip() or token
    if part.unit == "char":
        characters = clusters(word)
        choices = Draws(state).uniforms_and_bits(len(characters))
        noisy = "".join(
            part.noiser.corrupt(character, Draws(own_state)) if own_threshold < p else character
            for character, (own_threshold, own_state) in zip(characters, choices, strict=True)
        )
    else:
        noisy = part.noiser.corrupt(word, Draws(state)) if threshold < p else word
    return noisy + token[len(word) :]


def _changes_by_level(
    parts: Sequence[NoisePart], segment: str, spans: Sequence[tuple[int, int]], levels: Sequence[float], seed: int
) -> list[list[tuple[int, str]]]:
    """For each level, the tokens whose form may differ from the level below, as (index, noisy form)."""
    choices = [_choices(part, segment, len(spans), seed) for part in parts]
    changes: list[list[tuple[int, str]]] = [[] for _ in levels]
    by_character = any(part.unit == "char" for part in parts)
    if len(parts) == 1 and not by_character:
        # The usual case: a token changes once, at the first level above its threshold.
        for index, (start, end), choice in zip(itertools.count(), spans, choices[0]):
            step = bisect_right(levels, choice[0])
            if step < len(levels) and start < end:
                changes[step].append((index, _corrupt(parts[0], segment[start:end], choice, levels[step])))
        return changes
    for index, (start, end), token_choices in zip(itertools.count(), spans, zip(*choices, strict=True)):
        first_levels = {bisect_right(levels, threshold) for threshold, _ in token_choices}
        for step, p in enumerate(levels):
            if (by_character or step in first_levels) and start < end:
                token = segment[start:end]
                for part, choice in zip(parts, token_choices, strict=True):
                    token = _corrupt(part, token, choice, p)
                changes[step].append((index, token))
    return changes


def noise_tokens(
    parts: Sequence[NoisePart],
    segment: str,
    tokens: Sequence[tuple[int, int]],
    levels: Sequence[float],
    seed: int,
    protected: ProtectedSpans,
) -> list[Noised]:
    """The segment at each level. The levels must be in rising order, because each one builds on the one before."""
    spans = tokens
    if tokens and any(map(_takes_gap, parts)):
        spans = [*((start, following) for (start, _), (following, _) in itertools.pairwise(tokens)), tokens[-1]]
    if has_protection := bool(protected):
        spans = [protected.free_part(*span) for span in spans]
    # The text before the first token, the first token, the text before the second token, and so on.
    cuts = [0, *itertools.chain.from_iterable(spans), len(segment)]
    pieces = [segment[start:end] for start, end in itertools.pairwise(cuts)]
    edits: list[Edit | None] = [None] * len(spans)
    noised, results = Noised(segment, (), len(spans)), []
    for changes in _changes_by_level(parts, segment, spans, levels, seed):
        is_new = False
        for index, noisy in changes:
            if noisy != pieces[2 * index + 1]:
                start, end = spans[index]
                clean = segment[start:end]
                edit = smallest_edit(start, clean, noisy)
                is_made = noisy != clean and (not has_protection or protected.allow(edit))
                edits[index], pieces[2 * index + 1] = (edit, noisy) if is_made else (None, clean)
                is_new = True
        if is_new:
            noised = Noised("".join(pieces), tuple(filter(None, edits)), len(spans))
        results.append(noised)
    return results
