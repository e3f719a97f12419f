"""Learns a lexicon for the noiser `natural` from noisy lines and their corrections."""

import itertools
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import regex

from robustbench.text.languages import Language
from robustbench.text.tokens import token_spans

_LEAST_LIKENESS = 0.5  # below it, one word was put for another, which is rewording
_WORD = regex.compile(r"(\p{Punctuation}*)(.*?)(\p{Punctuation}*)")


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.lower(), other.lower(), autojunk=False).ratio()


def _tokens(line: str, language: Language) -> list[str]:
    return [line[start:end] for start, end in token_spans(line, language)]


def _run_together(tokens: Sequence[str]) -> set[str]:
    return {(first + second).lower() for first, second in itertools.pairwise(tokens)}


def _matched(clean: Sequence[str], noisy: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The most alike pair of tokens in a changed stretch, and then those on either side of it."""
    scored = [
        (_likeness(word, form), left, right) for left, word in enumerate(clean) for right, form in enumerate(noisy)
    ]
    best, left, right = max(scored, key=lambda each: each[0], default=(0, 0, 0))
    if best < _LEAST_LIKENESS:
        return
    # Half of a split word, or two words run together, is no misspelling of one word.
    if clean[left].lower() not in _run_together(noisy) and noisy[right].lower() not in _run_together(clean):
        yield clean[left], noisy[right]
    yield from _matched(clean[:left], noisy[:right])
    yield from _matched(clean[left + 1 :], noisy[right + 1 :])


def learn_lexicon(clean: Sequence[str], noisy: Sequence[str], language: Language) -> dict[str, list[str]]:
    """Each word with its misspellings. `natural` matches whole tokens, so both the token and its bare word are keys."""
    found: dict[str, set[str]] = {}
    for line, twin in zip(clean, noisy, strict=True):
        words, forms = _tokens(line, language), _tokens(twin, language)
        for kind, start, end, twin_start, twin_end in SequenceMatcher(None, words, forms, autojunk=False).get_opcodes():
            for word, form in _matched(words[start:end], forms[twin_start:twin_end]) if kind == "replace" else []:
                (before, bare, after), (_, misspelt, _) = (_WORD.fullmatch(each).groups() for each in (word, form))
                if bare and misspelt and bare != misspelt:
                    found.setdefault(bare, set()).add(misspelt)
                    found.setdefault(word, set()).add(before + misspelt + after)
    return {word: sorted(forms) for word, forms in sorted(found.items())}
