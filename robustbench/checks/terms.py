"""The check that the terms of a user's glossary are translated as it says."""

import hashlib
import json
import logging
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path
from unicodedata import normalize

import regex

from robustbench.checks.base import LightCheck
from robustbench.checks.glossary import read_glossary
from robustbench.metrics.base import Output, TestSet
from robustbench.text.spans import blank_out

log = logging.getLogger(__name__)

# A letter or digit of a script in which a word ends at a space or a sign.
_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]]"
_BOUNDARY = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"
_SHORTEST_INFLECTED = 4  # characters; a shorter term would be found inside other words by chance


@cache
def _pattern(term: str, whole: bool) -> regex.Pattern[str]:
    """`*` stands for any ending. Case counts only in an acronym, so that "IT" is not found in "it"."""
    words = [r"\w*".join(map(regex.escape, word.split("*"))) for word in regex.split(r"[\s-]+", term)]
    body = regex.sub("['’]", "['’]", r"[\s-]+".join(words))
    flags = regex.VERSION1 if term.isupper() else regex.VERSION1 | regex.IGNORECASE
    return regex.compile(f"{_BOUNDARY}{body}{_BOUNDARY}" if whole else body, flags)


class Term(LightCheck):
    """A term of your glossary is in the source, and its translation is not in the output."""

    title = "Glossary terms not used"

    def __init__(self, test_set: TestSet, glossary: str, *, encoding: str = "utf-8") -> None:
        super().__init__(test_set)
        self._glossary = read_glossary(Path(glossary).expanduser(), self.pair, encoding)
        content = json.dumps(self._glossary, sort_keys=True).encode()
        self.signature = f"version:1|glossary:{hashlib.sha256(content).hexdigest()[:16]}"
        # A glossary can have many thousands of terms, so only those whose first letters are in a text are tried.
        self._by_start = defaultdict(list)
        for term in self._glossary:
            self._by_start[regex.split(r"[\s*'’-]", term.casefold())[0][:4]].append(term)
        self._terms_in = lru_cache(maxsize=2**16)(self._find_terms)
        if not any(map(self._terms_in, test_set.sources)):
            log.warning("No term of %s is in the source text. Is the %s column first?", glossary, self.pair.source)

    def _find_terms(self, source: str) -> frozenset[str]:
        """Where terms overlap, as "credit card" and "card" do, only the longest counts."""
        text = blank_out(normalize("NFC", source), ["placeholders", "markup", "urls"])
        folded = text.casefold()
        starts = {folded[place : place + size] for place in range(len(folded)) for size in range(5)}
        candidates = [term for start in starts & self._by_start.keys() for term in self._by_start[start]]
        found = set()
        for term in sorted(candidates, key=lambda term: (-len(term), term)):
            text, count = _pattern(term, whole=True).subn("\0", text)
            if count:
                found.add(term)
        return frozenset(found)

    def fails(self, output: Output) -> bool | None:
        terms = self._terms_in(output.source)
        intact = terms and terms & self._terms_in(output.noisy_source)
        if not intact:
            return None
        text = normalize("NFC", output.text)
        return not all(
            any(_pattern(each, whole=len(each) < _SHORTEST_INFLECTED).search(text) for each in self._glossary[term])
            for term in intact
        )
