"""`pre=nfkc`: Unicode's compatibility normalisation."""

import unicodedata


def nfkc(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
