"""Keeps noise off the protected spans of a segment, such as its numbers and placeholders."""

import regex

from robustbench.noisers.edits import Edit
from robustbench.text.spans import Protection

_NO_SPACE_BEFORE = regex.compile(r"\S*", regex.REVERSE)
_NO_SPACE_AFTER = regex.compile(r"\S*")


class ProtectedSpans:
    """The protected spans of one segment."""

    def __init__(self, segment: str, protection: Protection) -> None:
        self._segment, self._protection = segment, protection
        self._spans = protection.spans(segment) if protection else []

    def __bool__(self) -> bool:
        return bool(self._spans)

    def free_part(self, start: int, end: int) -> tuple[int, int]:
        """The longest unprotected part of a token, such as `Hello` in `<b>Hello</b>`. It may be empty."""
        cuts = [start, *(cut for span in self._spans if span[0] < end and start < span[1] for cut in span), end]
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
        near = [(start, end) for start, end in self._spans if start <= right and left <= end]
        if not near:
            return True
        if any(start < edit.end and edit.start < end for start, end in near):
            return False
        noisy = self._segment[: edit.start] + edit.text + self._segment[edit.end :]
        shift = len(noisy) - len(self._segment)
        moved = {(start + shift, end + shift) if start >= edit.end else (start, end) for start, end in near}
        return moved <= set(self._protection.spans(noisy))
