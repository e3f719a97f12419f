"""Learns a lexicon for the noiser `natural` from noisy lines and their corrections."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from rapidfuzz.distance import Indel

from robustbench.formats.lexicon import Lexicon
from robustbench.text.alignment import align
from robustbench.text.languages import Language
from robustbench.text.spans import touching
from robustbench.text.tokens import token_spans

_LEAST_LIKENESS = 0.5  # two words that are less alike are different words, and not a word and its misspelling


def learn_lexicon(versions: Iterable[tuple[str, str]], language: Language) -> Lexicon:
    """`natural` matches whole tokens, so both a token with its punctuation and the bare word become keys."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for noisy, clean in versions:
        tokens = token_spans(clean, language)
        for change in align(clean, noisy, language):
            word, form, end = change.clean, change.noisy, change.start + len(change.clean)
            # A split word, or two words run together, is not a misspelling of one word.
            is_one_word = change.place == "word" and word.split() == [word] and form.split() == [form]
            if is_one_word and Indel.normalized_similarity(word.lower(), form.lower()) >= _LEAST_LIKENESS:
                found[word][form] += 1
                for left, right in touching(tokens, change.start + 1, end - 1):
                    if right - left > len(word):
                        found[clean[left:right]][clean[left : change.start] + form + clean[end:right]] += 1
    return {word: dict(counts.most_common()) for word, counts in sorted(found.items())}
