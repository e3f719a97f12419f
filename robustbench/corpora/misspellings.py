"""Learns a lexicon for the noiser `natural` from noisy lines and their corrections."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

import regex

from robustbench.formats.lexicon import Lexicon
from robustbench.text.languages import Language
from robustbench.text.tokens import token_spans

_LEAST_LIKENESS = 0.5  # two words that are less alike are different words, and not a word and its misspelling
_WORD = regex.compile(r"(\p{Punctuation}*)(.*?)(\p{Punctuation}*)")


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.lower(), other.lower(), autojunk=False).ratio()


def _tokens(line: str, language: Language) -> list[str]:
    return [line[start:end] for start, end in token_spans(line, language)]


def _run_together(tokens: Sequence[str]) -> set[str]:
    return {(first + second).lower() for first, second in itertools.pairwise(tokens)}


def _matched(clean: Sequence[str], noisy: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Pairs the tokens of a changed stretch: first the most similar two, then those on either side of them."""
    scored = [
        (_likeness(word, form), left, right) for left, word in enumerate(clean) for right, form in enumerate(noisy)
    ]
    best, left, right = max(scored, key=lambda each: each[0], default=(0, 0, 0))
    if best < _LEAST_LIKENESS:
        return
    # Half of a split word, or two words run together, is not a misspelling of one word.
    if clean[left].lower() not in _run_together(noisy) and noisy[right].lower() not in _run_together(clean):
        yield clean[left], noisy[right]
    yield from _matched(clean[:left], noisy[:right])
    yield from _matched(clean[left + 1 :], noisy[right + 1 :])


def learn_lexicon(versions: Iterable[tuple[str, str]], language: Language) -> Lexicon:
    """`natural` matches whole tokens, so both a token with its punctuation and the bare word become keys."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for noisy_line, clean_line in versions:
        words, forms = _tokens(clean_line, language), _tokens(noisy_line, language)
        for kind, start, end, form_start, form_end in SequenceMatcher(None, words, forms, autojunk=False).get_opcodes():
            for word, form in _matched(words[start:end], forms[form_start:form_end]) if kind == "replace" else []:
                (before, bare, after), (_, misspelt, _) = (_WORD.fullmatch(each).groups() for each in (word, form))
                if bare and misspelt and bare != misspelt:
                    found[bare][misspelt] += 1
                    if word != bare:
                        found[word][before + misspelt + after] += 1
    return {word: dict(counts.most_common()) for word, counts in sorted(found.items())}
