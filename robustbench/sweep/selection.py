"""Chooses the segments and the noises that a request means."""

import logging
from collections.abc import Sequence

from robustbench.config import registry
from robustbench.config.specs import Spec, check_labels, parse_groups
from robustbench.corpora import catalogue
from robustbench.corpora.corpus import Corpus
from robustbench.corpora.own import read_user_corpus
from robustbench.errors import InputError, UnavailableError
from robustbench.formats.run_directory import CLEAN, OVERALL, REAL
from robustbench.noisers.draws import Draws
from robustbench.noisers.noise import Noise
from robustbench.sweep.request import Request
from robustbench.text.languages import Language, Pair

log = logging.getLogger(__name__)

DEFAULT_NOISERS = ("swap", "cambridge", "l33t", "unicode", "diacritics", "delete", "insert", "substitute")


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
    drawn = Draws.for_segment(request.seed, "sample", "").shuffled(range(total))[:count]
    return corpus.select(sorted(drawn)), f"{count} of {total}, drawn with seed {request.seed}"


def choose_noises(values: Sequence[str], language: Language, has_twin: bool = False) -> list[Noise]:
    groups = [group for value in values for group in parse_groups(value, composable=True)]
    if [Spec(REAL)] in groups:  # a twin is scored whether or not it is named
        if not has_twin:
            raise InputError(
                "--noise real needs a set with a noisy twin: --dataset rocs-mt, or --src with --noisy FILE."
            )
        groups = [group for group in groups if group != [Spec(REAL)]] or [[Spec("none")]]
    if [Spec("none")] in groups:
        if len(groups) > 1:
            raise InputError("--noise none scores the set as it stands, and goes with no other noiser.")
        return []
    everything = [Spec("all")] in groups
    noises = [Noise(group, language) for group in groups if group != [Spec("all")]]
    named = {noise.label for noise in noises}
    for name in registry.names("noiser") if everything else () if groups else DEFAULT_NOISERS:
        try:
            if name not in named:
                noises.append(Noise([Spec(name)], language))
        except UnavailableError as error:
            log.info("%s It is left out.", error)
    check_labels("noiser", [noise.label for noise in noises])
    for label in named & {CLEAN, REAL, OVERALL}:
        raise InputError(f"The label '{label}' is reserved. Give the noiser another.")
    return noises
