"""Finds what an experiment needs and this machine lacks, before anything is trained or translated."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from robustbench.config.specs import parse_specs
from robustbench.corpora.corpus import Corpus
from robustbench.errors import UnavailableError
from robustbench.metrics.scorers import choose_metrics
from robustbench.suites.experiments import Experiment
from robustbench.suites.models import PlannedModel
from robustbench.suites.representations import needs_training_text
from robustbench.sweep.request import Request
from robustbench.sweep.resolve.selection import choose_noises, read_corpus
from robustbench.systems.lookup import locate
from robustbench.training.data import locate_data, source_pairs
from robustbench.training.recipe import Data


def _lookups(
    experiment: Experiment, request: Request, data: Sequence[str], models: Sequence[PlannedModel], corpus: Corpus | None
) -> Iterator[Callable[[], object]]:
    pair = experiment.pair
    # While the test set is missing, it is not known whether it has real noise.
    has_real_noise = corpus is None or corpus.noisy is not None
    for value in request.noises:
        yield partial(choose_noises, [value], pair.source, has_real_noise)
    for metric in request.metrics:
        yield partial(choose_metrics, [metric], True)
    for model in models:
        if not model.trained:
            for each in source_pairs(model.recipe.data, model.pair):
                yield partial(locate_data, model.recipe.data, each)
    for spec in (spec for _, value in request.systems if isinstance(value, str) for spec in parse_specs(value)):
        if not experiment.part.analyse:
            yield partial(locate, spec, pair)
        elif needs_training_text(spec):
            yield partial(locate_data, Data(train=list(data)), pair)


def find_missing(
    experiment: Experiment, request: Request, data: Sequence[str] = (), models: Sequence[PlannedModel] = ()
) -> list[str]:
    """One message for each missing thing, with the command that gets it. A wrong name raises `InputError`."""
    missing, corpus = [], None
    try:
        corpus = read_corpus(request, experiment.pair)
    except UnavailableError as error:
        missing.append(str(error))
    for look_up in _lookups(experiment, request, data, models, corpus):
        try:
            look_up()
        except UnavailableError as error:
            missing.append(str(error))
    return list(dict.fromkeys(missing))
