"""Applies segment noisers: collects the edits that they propose, and decides between those that overlap."""

from bisect import insort
from collections.abc import Iterator, Sequence

from robustbench.errors import RobustbenchError
from robustbench.noisers.base import Proposal
from robustbench.noisers.draws import Draws
from robustbench.noisers.edits import Edit, is_free
from robustbench.noisers.lookup import NoisePart
from robustbench.noisers.protection import ProtectedSpans


def _proposals(part: NoisePart, segment: str, seed: int) -> Iterator[Proposal]:
    for proposal in part.noiser.propose(segment, Draws.for_segment(seed, part.name, segment)):
        if not (
            isinstance(proposal, Proposal)
            and 0 <= proposal.start <= proposal.end <= len(segment)
            and isinstance(proposal.text, str)
            and "\n" not in proposal.text
            and proposal.threshold >= 0
        ):
            raise RobustbenchError(
                f"The noiser {part.name} proposed {proposal!r:.100} for a segment of {len(segment)} characters. "
                "A Proposal needs a span inside the segment, a string with no line break, and a threshold of 0 or more."
            )
        if proposal.threshold < 1 and proposal.text != segment[proposal.start : proposal.end]:
            yield proposal


def proposed_edits(
    parts: Sequence[NoisePart], segment: str, seed: int, protected: ProtectedSpans
) -> list[tuple[float, Edit]]:
    """The edits that are made at p = 1, each with its threshold.

    Of two that overlap, the one with the lower threshold wins. An edit is therefore never undone at a higher level.
    """
    proposals = [proposal for part in parts for proposal in _proposals(part, segment, seed)]
    accepted = []
    left_to_right: list[Edit] = []
    for proposal in sorted(proposals, key=lambda each: each.threshold):
        edit = Edit(proposal.start, proposal.end, proposal.text)
        if is_free(edit, left_to_right) and protected.allow(edit):
            insort(left_to_right, edit)
            accepted.append((proposal.threshold, edit))
    return accepted
