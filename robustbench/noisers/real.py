"""Finds the edits between a corrected line and the line as it was really written, and decides the kind of each."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

import regex
from rapidfuzz.distance import OSA

from robustbench.noisers.edits import Edit, Noised
from robustbench.noisers.slang import slang_table
from robustbench.store.profile import KINDS, Kind
from robustbench.text.alignment import Change, Place, align, fold, has_initials, is_subsequence
from robustbench.text.languages import Language
from robustbench.text.tokens import skeleton

_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}--[©®™]]|[:;]-?[()]", regex.V1)
_INVISIBLE = regex.compile(r"\p{Cf}")
_NOT_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}&@]")
_SPACE = regex.compile(r"\s")
_REPEATED_LETTER, _REPEATED_PAIR = regex.compile(r"(.)\1+"), regex.compile(r"(..)\1+")
DIGITS_FOR_LETTERS = {"0": "o", "1": "il", "2": "z", "3": "e", "4": "a", "5": "s", "7": "t", "8": "b", "ƒ": "f"}
# Letters that Unicode does not split into a base letter and an accent, and the ways to spell accents out.
_BARE = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ـ": "", "ة": "ه", "ى": "ي"})
_SPELLED = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})


@cache
def known_short_forms(code: str) -> frozenset[tuple[str, str]]:
    """The slang table as folded pairs of a phrase and one of its forms."""
    return frozenset((fold(phrase), fold(form)) for phrase, forms in slang_table(code).items() for form in forms)


def unaccented_forms(word: str) -> set[str]:
    """The folded word with its accents left off, and with them spelled out: "fur" and "fuer" for "für"."""
    lower = unicodedata.normalize("NFC", word.lower())
    return {fold(lower).translate(_BARE), fold(lower.translate(_SPELLED))}


def _looks_alike(clean: str, noisy: str) -> bool:
    if len(clean) != len(noisy) or not any(map(str.isalpha, clean)):
        return False
    return all(
        old.lower() == new.lower()
        or old.lower() in DIGITS_FOR_LETTERS.get(new, "")
        or skeleton(old) == skeleton(new)
        or (not old.isascii() and skeleton(old.upper()) in (skeleton(new), skeleton(new.upper())))  # м written as M
        for old, new in zip(clean, noisy, strict=True)
    )


def _gap_kind(clean: str, noisy: str) -> Kind:
    if _EMOJI.findall(clean.replace("-", "")) != _EMOJI.findall(noisy.replace("-", "")):
        return "emoji"
    if _INVISIBLE.findall(clean) != _INVISIBLE.findall(noisy):
        return "invisible"
    return "spacing" if _SPACE.sub("", clean) == _SPACE.sub("", noisy) else "punctuation"


def _same_letters_kind(clean: str, noisy: str, language: Language) -> Kind | None:
    """The kind of a change that leaves the letters as they are, apart from their form."""
    old, new = language.lower(clean), language.lower(noisy)
    if old == new or language.upper(clean) == noisy:
        return "case"
    if _INVISIBLE.findall(old) != _INVISIBLE.findall(new):
        return "invisible"
    if _NOT_LETTER.sub("", old) == _NOT_LETTER.sub("", new):
        return _gap_kind(old, new)
    if unicodedata.normalize("NFKC", old) == unicodedata.normalize("NFKC", new):
        return "lookalike"  # such as full-width letters, or an accent that is stored apart from its letter
    return "accents" if unaccented_forms(old) & unaccented_forms(new) else None


def _squeezed(word: str) -> str:
    """Turns "sooo" into "so", and "hahaha" into "ha"."""
    return _REPEATED_PAIR.sub(r"\1", _REPEATED_LETTER.sub(r"\1", word))


def _letters(text: str) -> str:
    """The folded text. Folding splits each Korean syllable into its parts, and this joins them again."""
    return unicodedata.normalize("NFC", fold(text))


def _is_misspelt(old: str, new: str) -> bool:
    distance, longest = OSA.distance(old, new), max(len(old), len(new))
    # Chinese and Japanese words are so short that one wrong character can be half of a word, or all of it.
    return distance == 1 or (distance == 2 and longest >= 4) or distance <= 0.4 * longest


def _is_shortened(clean: str, noisy: str) -> bool:
    words = [_letters(word) for word in regex.split(r"[\s-]+", clean)]
    old, new = "".join(words), _letters(noisy)
    if len(old) - len(new) < 2 or old[:1] != new[:1] or old.isdigit():
        return False
    if len(words) > 1:
        return has_initials(new, words) and len(new) <= 0.7 * len(old)
    # A clipped word may get a new last letter, as in "combo".
    return len(new) <= 0.7 * len(old) and is_subsequence(new[:-1] if len(new) > 3 else new, old)


@lru_cache(maxsize=2**16)
def classify(clean: str, noisy: str, place: Place, language: Language) -> Kind:
    """The kind of one change. A change of several kinds gets the one that alters the word most."""
    if place != "word":
        return _gap_kind(clean, noisy)
    if not clean or not noisy:
        return "added" if noisy else "dropped"
    if kind := _same_letters_kind(clean, noisy, language):
        return kind
    old, new = fold(clean), fold(noisy)
    if (old, new) in known_short_forms(language.base):
        return "abbreviation"
    if _looks_alike(clean, noisy):
        return "lookalike"
    if not any(map(str.isalpha, old)):
        return "other"
    if len(new) >= len(old) + 2 and _squeezed(old) == _squeezed(new):
        return "repetition"
    if _is_shortened(clean, noisy):
        return "abbreviation"
    if _is_misspelt(old, new) or _is_misspelt(_letters(clean), _letters(noisy)):
        return "misspelling"
    return "other"


def typo_type(clean: str, noisy: str) -> str:
    """How a word was misspelt: a letter deleted, inserted or substituted, two letters swapped, or several typos."""
    old, new = _letters(clean), _letters(noisy)
    if OSA.distance(old, new) > 1:
        return "several"
    if len(old) != len(new):
        return "delete" if len(new) < len(old) else "insert"
    return "swap" if sorted(old) == sorted(new) else "substitute"


@dataclass(frozen=True, slots=True)
class RealEdit(Change):
    kind: Kind


def find_edits(clean: str, noisy: str, language: Language) -> list[RealEdit]:
    """The edits in order. They do not overlap, and together they turn the clean line into the noisy one."""
    return [
        RealEdit(each.start, each.clean, each.noisy, each.place, classify(each.clean, each.noisy, each.place, language))
        for each in align(clean, noisy, language, known_short_forms(language.base))
    ]


def by_kind(clean: str, noisy: str, language: Language) -> dict[Kind, Noised]:
    """For each kind of noise in the noisy line: the clean line with only the edits of that kind."""
    edits: dict[Kind, list[Edit]] = {}
    for edit in find_edits(clean, noisy, language):
        edits.setdefault(edit.kind, []).append(Edit(edit.start, edit.start + len(edit.clean), edit.noisy))
    return {kind: Noised.from_edits(clean, each, language) for kind, each in edits.items()}


def count_kinds(pairs: Iterable[tuple[str, str]], language: Language) -> dict[Kind, int]:
    """The number of edits of each kind that occurs in these pairs of a clean and a noisy line."""
    counts = Counter(edit.kind for clean, noisy in pairs for edit in find_edits(clean, noisy, language))
    return {kind: counts[kind] for kind in KINDS if counts[kind]}
