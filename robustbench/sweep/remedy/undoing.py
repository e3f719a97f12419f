"""Gives the defence `undo` a profile that has not seen the segments on which it is scored."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from robustbench.analysis.profile.profiling import build_profile
from robustbench.config.specs import Spec, parse_groups
from robustbench.corpora.corpus import Corpus
from robustbench.formats.profile import MIN_LINES, Profile, read_profile
from robustbench.formats.run_directory import Configuration
from robustbench.sweep.remedy.steps import Step, halves
from robustbench.systems.defences.undo import Reversal
from robustbench.text.languages import Language

_FEWEST_EDITS = 10  # with fewer, their overlap with a profile may be chance
_Pair = tuple[str, str]  # a line as it was written, and corrected


def replayed_profile(configuration: Configuration) -> str | None:
    """The file of the run's first noiser `like:FILE`."""
    specs = (spec for noise in configuration.noises for spec in parse_groups(noise.spec, composable=True)[0])
    return next((spec.argument for spec in specs if spec.name == "like"), None)


def _pairs(corpus: Corpus, segments: range) -> list[_Pair]:
    """The segments that have text in both versions. There are none if the test set has no real noise."""
    written = corpus.noisy or ()
    pairs = zip(written[segments.start : segments.stop], corpus.sources[segments.start : segments.stop], strict=False)
    return [(noisy, clean) for noisy, clean in pairs if noisy.strip() and clean.strip()]


def has_seen_reporting_segments(path: str, corpus: Corpus, language: Language) -> bool:
    """Whether a profile seems to be made from the corrections of the test set's second half.

    A profile does not keep its lines. But if it has every word and edit that recurs there, it was made from them.
    """
    profile = read_profile(Path(path).expanduser(), language)
    pairs = _pairs(corpus, halves(len(corpus.sources))[1])
    if not profile.corrected or not pairs:
        return False
    own = _profile_of(pairs, language)
    return len(own.edits) >= _FEWEST_EDITS and _counts(own) <= _counts(profile)


def _counts(profile: Profile) -> Counter[tuple[str, ...]]:
    counts: Counter[tuple[str, ...]] = Counter(
        {(edit.clean, edit.noisy, edit.place): edit.count for edit in profile.edits}
    )
    counts.update({(word,): count for word, count in profile.replay.counts.get("word", {}).items()})
    return counts


def _profile_of(pairs: Sequence[_Pair], language: Language) -> Profile:
    return build_profile([noisy for noisy, _ in pairs], [clean for _, clean in pairs], language)[0]


def learn_undo(corpus: Corpus, language: Language, path: Path | None) -> tuple[Step, Profile] | None:
    """Learns a profile from the choosing segments, to be saved at `path` if there is one.

    It returns None if there is too little real noisy text.

    On its own lines, a profile would beat every other defence. So for the choice, each half of the choosing segments
    is cleaned with a profile of the other half.
    """
    choosing, _ = halves(len(corpus.sources))
    first, second = halves(len(choosing))
    first_pairs, second_pairs = _pairs(corpus, first), _pairs(corpus, second)
    if len(first_pairs + second_pairs) < MIN_LINES or not first_pairs or not second_pairs:
        return None
    profile = _profile_of(first_pairs + second_pairs, language)
    for_first = Reversal(language, _profile_of(second_pairs, language))
    for_second = Reversal(language, _profile_of(first_pairs, language))
    for_reporting = Reversal(language, profile)

    def clean(text: str, segment: int) -> str:
        if segment in first:
            return for_first(text)
        return for_second(text) if segment in second else for_reporting(text)

    return Step("undo", None if path is None else str(Spec("undo", str(path))), clean), profile
