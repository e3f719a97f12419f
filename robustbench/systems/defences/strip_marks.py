"""`pre=strip-marks`: removes combining marks."""

import unicodedata

import regex


def strip_marks(text: str) -> str:
    """Drops the marks that are no part of a composed letter. So vowel marks go, and ü, й and أ stay."""
    return regex.sub(r"\p{Nonspacing_Mark}", "", unicodedata.normalize("NFC", text))
