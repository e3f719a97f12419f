"""The check for hallucinations: outputs that are detached from their source. See docs/checks.md."""

from collections.abc import Sequence
from itertools import product
from statistics import fmean

from robustbench.checks.similarity import Similarity, similarities
from robustbench.errors import InputError
from robustbench.metrics.base import Output, TestSet
from robustbench.metrics.encoder import TokenEncoder
from robustbench.text.languages import Pair

DEFAULT_MODEL = "sentence-transformers/LaBSE"
_DEPTH = 0.75  # of the encoder's layers; the last ones blur the words of a sentence into one another

# Each encoder has its own range of cosines. These model-written pairs put them all on one scale, on which a literal
# translation scores about 1 and an unrelated sentence about 0.
_ANCHORS = {
    "Der Zug nach Hamburg fährt heute zwanzig Minuten später ab.": (
        "The train to Hamburg leaves twenty minutes late today."
    ),
    "Meine Schwester hat im Garten drei Apfelbäume gepflanzt.": "My sister planted three apple trees in the garden.",
    "Das Parlament wird im Herbst über das neue Gesetz abstimmen.": "Parliament will vote on the new law in autumn.",
    "Bitte ändern Sie Ihr Passwort nach der ersten Anmeldung.": "Please change your password after the first login.",
    "Wir wissen noch nicht, warum diese Zellen so schnell wachsen.": (
        "We do not yet know why these cells grow so fast."
    ),
    "Die Suppe war zu salzig, aber das Brot schmeckte gut.": "The soup was too salty, but the bread tasted good.",
    "Wie viel kostet eine kleine Wohnung in dieser Stadt?": "How much does a small flat cost in this city?",
    "Er konnte nicht schlafen, weil der Hund die ganze Nacht bellte.": (
        "He could not sleep because the dog barked all night."
    ),
}
# A short text is little evidence, and is often an idiom. So every pair counts as having this many more tokens, which
# are translated literally.
_PRIOR_TOKENS = 6


def default_threshold(pair: Pair) -> float:
    """Good translations between distant languages are freer, and the encoders align them less well."""
    languages = (pair.source, pair.target)
    if any(language.script == "Jpan" for language in languages):
        return 0.2
    if not all(language.spaced for language in languages):
        return 0.35
    return 0.55 if all(language.script == "Latn" for language in languages) else 0.45


class Invented:
    """The output is detached from the source (a hallucination), as a multilingual sentence encoder judges it."""

    title = "Invented content"
    costly = True

    def __init__(self, test_set: TestSet, model: str = DEFAULT_MODEL, *, threshold: float | None = None) -> None:
        if threshold is not None and not 0 < threshold < 1:
            raise InputError(f"invented: threshold={threshold} must lie between 0 and 1.")
        self.threshold = default_threshold(test_set.pair) if threshold is None else threshold
        self._encoder = TokenEncoder(model, _DEPTH, test_set.device, test_set.precision)
        self.signature = f"version:1|{self._encoder.identity}|threshold:{self.threshold}"
        found = similarities(self._encoder, list(product(_ANCHORS, _ANCHORS.values())))
        related = [found.pop(pair).value for pair in _ANCHORS.items()]
        self._related, self._unrelated = fmean(related), fmean(each.value for each in found.values())
        if min(related) <= self._unrelated:
            raise InputError(
                f"invented:{model} cannot tell a translation from an unrelated sentence. Name a multilingual "
                f"sentence encoder, such as {DEFAULT_MODEL}."
            )

    def _score(self, similarity: Similarity) -> float:
        scaled = (similarity.value - self._unrelated) / (self._related - self._unrelated)
        return (similarity.tokens * scaled + _PRIOR_TOKENS) / (similarity.tokens + _PRIOR_TOKENS)

    def scores(self, outputs: Sequence[Output]) -> list[float | None]:
        """An output is compared with the clean source, which holds what the writer meant."""
        pairs = [(each.source, each.text) for each in outputs]
        found = similarities(self._encoder, [pair for pair in pairs if all(map(_has_letters, pair))])
        return [self._score(found[pair]) if pair in found else None for pair in pairs]

    def failed(self, outputs: Sequence[Output]) -> list[bool | None]:
        return [None if score is None else score < self.threshold for score in self.scores(outputs)]


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
