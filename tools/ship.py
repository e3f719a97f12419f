"""Puts a trained model into the package, with 8-bit weights, test scores and a card.

    ROBUSTBENCH_DATA=... python tools/ship.py models/de-en/bpe

The scores are those of the stored weights, decoded in float32. A model of one pair is scored on the test sets of
Tatoeba and MTTT. A model of several source languages is scored on the Tatoeba test set of each.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from robustbench.config import folders
from robustbench.corpora import catalogue
from robustbench.formats import files
from robustbench.metrics.surface import bleu_scorer
from robustbench.nmt.folder import load_model, save_model
from robustbench.nmt.model import Model
from robustbench.text.languages import Pair, parse_language, stored_pair
from robustbench.training.card import RECORD, write_card


def _scores(model: Model, name: str, pair: Pair, prefix: str = "") -> Iterator[dict[str, Any]]:
    corpus = catalogue.load(name, pair)
    scorer = bleu_scorer(pair.target, corpus.references)
    for beam in sorted({model.config.decoding.beam, 5}):
        score = scorer.corpus_score([each.text for each in model.translate(corpus.sources, beam)], None).score
        yield {"name": prefix + name, "pairs": len(corpus.sources), "beam": beam, "bleu": score}


def _test_scores(model: Model) -> Iterator[dict[str, Any]]:
    pair = stored_pair(model.config.pair)
    for code in model.config.source_languages:
        one_language = Pair(parse_language(code), pair.target)
        yield from _scores(model, "tatoeba:test", one_language, f"{one_language.codes}/")
    if not model.config.source_languages:
        yield from _scores(model, "tatoeba:test", pair)
        yield from _scores(model, "mttt:test1", pair)


def ship(trained: Path) -> Path:
    model = load_model(trained)
    destination = folders.SHIPPED_MODELS / stored_pair(model.config.pair).codes / trained.name
    with files.atomic_folder(destination) as folder:
        save_model(model, folder, "int8")
        tests = list(_test_scores(load_model(folder)))
        record = json.loads((trained / RECORD).read_bytes()) | {"storage": "int8", "tests": tests}
        files.write_json(folder / RECORD, record)
        write_card(folder, trained.name)
    return destination


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(ship(Path(argument)))
