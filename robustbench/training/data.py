"""Finds the pairs that a job trains and validates on."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from robustbench.config import folders
from robustbench.corpora import catalogue
from robustbench.corpora.corpus import Corpus, concatenate, read_aligned, read_folder, stem_and_language
from robustbench.errors import InputError, UnavailableError, unknown
from robustbench.text.languages import Pair
from robustbench.training.filters import check_filters, usable
from robustbench.training.recipe import Data

log = logging.getLogger(__name__)

_DEV_SETS = ("mttt:dev", "tatoeba:dev")

_Reader = Callable[[], Corpus | list[Corpus]]


def _readers(items: Sequence[str], pair: Pair, split: str, encoding: str) -> list[_Reader]:
    """Each item is a named set, a folder, or one of two files: the source, then the target."""
    readers: list[_Reader] = []
    loose, known = [], catalogue.datasets()
    for item in items:
        path = Path(item).expanduser()
        if item.partition(":")[0] in known:
            dataset, part = catalogue.find(item if ":" in item or item == "sample" else f"{item}:{split}")
            if part == dataset.splits[0]:
                raise InputError(f"{item} is a test set, and is kept out of training and validation.")
            dataset.require(pair, part)
            readers.append(partial(dataset.read, pair, part))
        elif path.is_dir():
            readers.append(partial(read_folder, path, *pair.code_pair, encoding))
        elif path.exists():
            loose.append(path)
        else:
            raise unknown("set, folder or file", item, known)
    if len(loose) % 2:
        raise InputError(f"Files come in twos, the source and then the target, and {loose[-1]} has no partner.")
    for source, target in zip(loose[::2], loose[1::2], strict=True):
        if tuple(stem_and_language(path)[1] for path in (target, source)) == pair.code_pair:
            raise InputError(f"For {pair}, give the source {target} before the target {source}.")
        readers.append(partial(read_aligned, stem_and_language(source)[0], source, [target], encoding))
    return readers


def _read(readers: Sequence[_Reader], limit: int) -> list[Corpus]:
    results = [read() for read in readers]
    corpora = [corpus for result in results for corpus in (result if isinstance(result, list) else [result])]
    return [corpus.select(range(limit)) if 0 < limit < len(corpus.sources) else corpus for corpus in corpora]


def default_training_set(pair: Pair) -> str:
    if catalogue.installed("mttt:train", pair):
        return "mttt:train"
    directories = [
        folders.data_folder() / "train" / "-".join(codes) for codes in (pair.code_pair, pair.code_pair[::-1])
    ]
    for folder in directories:
        if folder.is_dir():
            return str(folder)
    raise UnavailableError(
        f"There is no training data for {pair}: neither MTTT's nor {directories[0]}. Name your own with "
        f"--data SOURCE --data TARGET, or use MTTT. {catalogue.find('mttt')[0].how_to_get(pair, 'train')}"
    )


def locate_data(settings: Data, pair: Pair, encoding: str = "utf-8") -> tuple[list[_Reader], list[_Reader]]:
    """Checks that the training and the validation text are there, without reading them."""
    training = _readers(settings.train or [default_training_set(pair)], pair, "train", encoding)
    dev_sets = [] if settings.train else [name for name in _DEV_SETS if catalogue.installed(name, pair)]
    validation = _readers(settings.validation or dev_sets, pair, "dev", encoding)
    check_filters(settings)
    return training, validation


def _draw_validation(corpora: Sequence[Corpus], most: int) -> Corpus:
    everything = concatenate("held-out", corpora)
    count = len(everything.sources)
    return everything.select(np.random.default_rng(0).permutation(count)[: max(1, min(most, count // 20))].tolist())


def load_data(settings: Data, pair: Pair, encoding: str = "utf-8") -> tuple[list[Corpus], list[Corpus]]:
    """The training corpora and the validation sets, which share no source."""
    training, named = locate_data(settings, pair, encoding)
    corpora = _read(training, settings.limit)
    for name in settings.weights.keys() - {corpus.name for corpus in corpora}:
        raise unknown("corpus in data.weights", name, [corpus.name for corpus in corpora])
    validation = _read(named, settings.validation_segments) or [_draw_validation(corpora, settings.validation_segments)]
    sample = [catalogue.load("sample", pair)] if catalogue.installed("sample", pair) else []
    before, corpora = (
        sum(len(corpus.sources) for corpus in corpora),
        usable(corpora, settings, pair, [*validation, *sample]),
    )
    if not any(corpus.sources and settings.weights.get(corpus.name, 1) for corpus in corpora):
        raise InputError("No training pair is left after the recipe's [data] filters and the validation set.")
    kept, held = (
        ", ".join(f"{each.name} ({len(each.sources):,})" for each in group) for group in (corpora, validation)
    )
    log.info("Training data: %s, from %s pairs before filtering. Validation: %s.", kept, f"{before:,}", held)
    return corpora, validation
