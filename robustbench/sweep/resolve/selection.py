"""Finds the languages, segments, noises, levels and seeds that a request means."""

import logging
from collections.abc import Sequence

from robustbench.config import limits, registry
from robustbench.config.registry import is_dry_run
from robustbench.config.specs import Function, Spec, check_labels, parse_groups
from robustbench.corpora import catalogue
from robustbench.corpora.corpus import Corpus
from robustbench.corpora.user_files import read_user_corpus
from robustbench.errors import InputError, NotInstalledError, UnavailableError
from robustbench.formats.run_directory import CLEAN, OVERALL, REAL
from robustbench.noisers.apply import Noise, parse_levels
from robustbench.noisers.draws import Draws
from robustbench.sweep.request import Request
from robustbench.text.languages import Language, Pair, parse_pair

log = logging.getLogger(__name__)

DEFAULT_NOISERS = ("swap", "cambridge", "l33t", "unicode", "diacritics", "delete", "insert", "substitute")
DEFAULT_LEVELS = [step / 10 for step in range(1, 11)]
_ALL, _NONE, _REAL = [Spec("all")], [Spec("none")], [Spec(REAL)]


def choose_pair(request: Request) -> Pair:
    if request.dataset and request.source is None:
        return catalogue.resolve_pair(request.dataset, request.lang or None)
    return parse_pair(request.lang or "de")


def choose_levels(request: Request) -> list[float]:
    """Level 0 is left out, because the clean text is always translated."""
    return [p for p in parse_levels(request.levels) if p] if request.levels else DEFAULT_LEVELS


def choose_seeds(request: Request) -> list[int]:
    if request.seeds < 1:
        raise InputError(f"--seeds takes the number of seeds, which must be 1 or more, not {request.seeds}.")
    limits.check("seeds", request.seeds, limits.CONDITIONS)
    return list(range(request.seed, request.seed + request.seeds))


def read_corpus(request: Request, pair: Pair) -> Corpus:
    if request.source is None:
        if request.references or request.noisy or request.columns.named:
            raise InputError("--ref, --noisy and the column flags need --src, the file with the source text.")
        name = request.dataset
        if name is None:
            name = "sample" if catalogue.installed("sample", pair) and not catalogue.installed("mttt", pair) else "mttt"
            if name == "sample":
                log.info(
                    "MTTT is not installed, so this run uses the built-in sample. For MTTT: robustbench data get mttt"
                )
        return catalogue.load(name, pair)
    if request.dataset is not None:
        raise InputError("Give either --dataset or --src, not both.")
    if request.lang is None:
        raise InputError("--src needs --lang, such as --lang de for German into English or --lang en-de.")
    return read_user_corpus(request.source, request.references, request.noisy, request.columns, pair, request.encoding)


def select_segments(corpus: Corpus, request: Request) -> tuple[Corpus, str]:
    """The segments to use, in the set's order, and how they were chosen."""
    if request.limit is not None and request.sample is not None:
        raise InputError("Give either --limit or --sample, not both.")
    total = len(corpus.sources)
    count = request.sample if request.limit is None else request.limit
    if count is not None and count < 1:
        raise InputError(f"--limit and --sample take a number of segments from 1 up, not {count}.")
    if count is None or count >= total:
        return corpus, "all"
    if request.limit is not None:
        return corpus.select(range(count)), f"the first {count} of {total}"
    drawn = Draws.for_segment(request.sample_seed, "sample", "").shuffled(range(total))[:count]
    return corpus.select(sorted(drawn)), f"{count} of {total}, drawn with seed {request.sample_seed}"


def _groups(values: Sequence[str | Function]) -> list[list[Spec] | Function]:
    """Each noise that was named: a function, or specs that are joined by `+`."""
    groups: list[list[Spec] | Function] = []
    for value in values:
        groups += [value] if isinstance(value, Function) else parse_groups(value, composable=True)
    return groups


def names_its_noises(request: Request) -> bool:
    """Whether the user chose each noiser, and did not take the default set or all of them."""
    return bool(request.noises) and _ALL not in _groups(request.noises)


def _suitable(names: Sequence[str], language: Language, protect: Sequence[str]) -> list[Noise]:
    noises = []
    for name in names:
        try:
            noises.append(Noise([Spec(name)], language, protect))
        except NotInstalledError as error:
            log.info("%s\nThe run goes on without it.", error)
        except UnavailableError:
            continue  # it is meant for other languages
    return noises


def _open_noise(group: list[Spec] | Function, language: Language, protect: Sequence[str]) -> Noise:
    if isinstance(group, Function):
        return Noise.of(group.function, language, group.label, protect)
    if is_dry_run():  # the user's class is not imported, and what stands in for it has no options
        label = next((spec.label for spec in group if spec.label is not None), "+".join(map(str, group)))
        group = [Spec("py", spec.argument, label=label) if spec.name == "py" else spec for spec in group]
    return Noise(group, language, protect)


def choose_noises(
    values: Sequence[str | Function], language: Language, has_real_noise: bool = False, protect: Sequence[str] = ()
) -> list[Noise]:
    """The synthetic noises. Real noise is scored whether or not it is named."""
    groups = _groups(values)
    if not groups:
        return _suitable(DEFAULT_NOISERS, language, protect)
    if _REAL in groups and not has_real_noise:
        raise InputError(
            "--noise real needs each source line in two versions, as it was written and corrected. "
            "Pass the written one with --noisy FILE, or use --dataset rocs-mt."
        )
    groups = [group for group in groups if group != _REAL]
    if _NONE in groups:
        if len(groups) > 1:
            raise InputError("--noise none scores the test set as it is, so it cannot be combined with a noiser.")
        return []
    noises = [_open_noise(group, language, protect) for group in groups if group != _ALL]
    named = {noise.label for noise in noises}
    if _ALL in groups:
        noises += _suitable([name for name in registry.names("noiser") if name not in named], language, protect)
    check_labels("noiser", [noise.label for noise in noises])
    for label in named:
        if label in (CLEAN, REAL, OVERALL) or label.startswith(f"{REAL}:"):
            raise InputError(f"The label '{label}' is reserved. Give the noiser a different one.")
    return noises
