"""The system of the stored run and cases. It translates word by word, and stops at a word that it does not know."""

from itertools import takewhile

GERMAN = "Wir kaufen heute Anna sucht noch Hier fehlen leider Morgen kommen etwa Stühle Lampen Tassen Bücher Kisten"
ENGLISH = "We buy today Anna seeks another Here lack sadly Tomorrow come about chairs lamps cups books boxes"
WORDS = dict(zip(GERMAN.split(), ENGLISH.split(), strict=True))


def gloss(lines):
    rows = (takewhile(lambda word: word in WORDS or word.isdigit(), line.removesuffix(".").split()) for line in lines)
    return [" ".join(WORDS.get(word, word) for word in row) + "." for row in rows]
