"""Keeps noise off the protected spans of a segment, such as its numbers and placeholders."""

from collections.abc import Sequence

import regex

from robustbench.noisers.edits import Edit
from robustbench.text.spans import Protection, Span, touching

_REACH = 100  # characters on each side of an edit in which it can change a span
_NO_SPACE_BEFORE = regex.compile(rf"\S{{0,{_REACH}}}", regex.REVERSE)
_NO_SPACE_AFTER = regex.compile(rf"\S{{0,{_REACH}}}")


class ProtectedSpans:
    """The protected spans of one segment."""

    def __init__(self, segment: str, protection: Protection) -> None:
        self._segment, self._protection = segment, protection
        self._spans = protection.spans(segment) if protection else []

    def __bool__(self) -> bool:
        return bool(self._spans)

    def free_part(self, start: int, end: int) -> tuple[int, int]:
        """The longest unprotected part of a token, such as `Hello` in `<b>Hello</b>`. It may be empty."""
        cuts = [start, *(cut for span in touching(self._spans, start + 1, end - 1) for cut in span), end]
        parts = [
            (left, right)
            for left, right in zip(cuts[::2], cuts[1::2], strict=True)
            if self._segment[left:right].strip()
        ]
        return max(parts, key=lambda part: part[1] - part[0], default=(start, start))

    def allow(self, edit: Edit) -> bool:
        """Whether an edit leaves every span as it is. A letter put directly after a URL would become part of it."""
        if not self._spans:
            return True
        # Only a span with no space between it and the edit can be affected.
        left = edit.start - len(_NO_SPACE_BEFORE.match(self._segment, 0, edit.start)[0])
        right = _NO_SPACE_AFTER.match(self._segment, edit.end).end()
        near = touching(self._spans, left, right)
        if not near:
            return True
        if any(start < edit.end and edit.start < end for start, end in near):
            return False
        # Searching the whole line after each edit would take quadratic time, so only the stretch around it is searched.
        left, right = min(left, near[0][0]) - _REACH, max(right, near[-1][1]) + _REACH
        around = touching(self._spans, left, right)
        left, right = max(0, min(left, around[0][0])), max(right, around[-1][1])
        if self._keeps(edit, near, left, right):
            return True
        needs_whole_line = not self._keeps(Edit(edit.start, edit.start, ""), near, left, right)
        return needs_whole_line and self._keeps(edit, near, 0, len(self._segment))

    def _keeps(self, edit: Edit, spans: Sequence[Span], left: int, right: int) -> bool:
        """Whether the spans are still found between `left` and `right` after the edit."""
        noisy = self._segment[left : edit.start] + edit.text + self._segment[edit.end : right]
        growth = len(edit.text) - (edit.end - edit.start)
        shifts = [growth - left if start >= edit.end else -left for start, _ in spans]
        moved = {(start + shift, end + shift) for (start, end), shift in zip(spans, shifts, strict=True)}
        return moved <= set(self._protection.spans(noisy))
