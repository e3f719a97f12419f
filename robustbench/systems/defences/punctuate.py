"""`pre=punctuate`: mends the punctuation that hurried writers leave out or overdo."""

import regex

from robustbench.systems.defences.words import EditableLine, in_case_of
from robustbench.text.languages import Language

_FEWEST_WORDS = 3  # a shorter line is more often a title or a label than a sentence
_GAP_REPAIRS = (
    (regex.compile(r"([!?！？])[!?！？]+|([,，。])\2+"), r"\1\2"),
    (regex.compile(r"(?<!\.)\.\.(?!\.)|\.{4,}"), "..."),
    (regex.compile(r"  +"), " "),
    (regex.compile(r"^ ([,.])( |$)"), r"\1\2"),
)
# A contraction is listed only if it is not a word without its apostrophe. So "it's", "we'll" and "we're" are left out.
_CONTRACTIONS = {
    "en": "ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't shouldn't wasn't weren't won't "
    "wouldn't I'm I've he's she's that's there's what's who's they're they've they'll they'd we've you're you've "
    "you'll you'd it'll would've could've should've",
    "fr": "c'est c'était j'ai j'avais j'étais j'aime n'est n'ai qu'il qu'elle qu'on d'un d'accord aujourd'hui",
}
_ENGLISH_AUXILIARY = r"(?:is|are|was|were|does|did|can|could|should|would|will|has)"
_QUESTIONS = {
    "en": rf"(?:what|why|how|where|when|who)(?:['’]?s| {_ENGLISH_AUXILIARY}| do| many| much)\b|any(?:one|body)\b"
    rf"|{_ENGLISH_AUXILIARY} (?:i|you|he|she|it|we|they|there|this|that|anyone|someone)\b"
    r"|(?:do|have|am) (?:i|you|we)\b",
    "de": r"(?:warum|wieso|weshalb|woher|wohin)\b",
    "fr": r"(?:pourquoi|comment|combien|est-ce|qu['’]est-ce)\b",
}


class Punctuate:
    """Ends a sentence with a full stop or a question mark, shortens "!!!", and restores the apostrophe in "dont"."""

    version = 2
    basis = "built-in rules"

    def __init__(self, language: Language) -> None:
        self._language = language
        self._question = regex.compile(_QUESTIONS.get(language.base, "(?!)"), regex.IGNORECASE)
        words = _CONTRACTIONS.get(language.base, "").split()
        self._contractions = {word.replace("'", "").lower(): word for word in words}

    def _final_mark(self, line: EditableLine) -> str:
        start = max(index for index in range(1, len(line.parts), 2) if line.starts_sentence(index))
        if not self._question.match("".join(line.parts[start:])):
            return self._language.full_stop
        return " ?" if self._language.base == "fr" else "?"

    def __call__(self, text: str) -> str:
        line = EditableLine(text, self._language)
        parts = line.parts
        for index in filter(line.is_free, range(1, len(parts))):
            if index % 2 == 0:
                for pattern, replacement in _GAP_REPAIRS:
                    parts[index] = pattern.sub(replacement, parts[index])
            elif contraction := self._contractions.get(parts[index].lower()):
                parts[index] = in_case_of(parts[index], contraction, self._language)
        if len(parts) // 2 >= _FEWEST_WORDS and not parts[-1].strip() and line.is_free(len(parts) - 1):
            parts[-1] = self._final_mark(line) + parts[-1]
        return str(line)
