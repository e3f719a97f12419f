"""Puts a trained model into the package, with 8-bit weights, test scores and a card.

    ROBUSTBENCH_DATA=... python tools/ship.py models/mul-en/bpe

The scores are those of the stored weights in float32, on the test sets of MTTT and Tatoeba in each source language.
"""

import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from robustbench.corpora import catalogue
from robustbench.metrics.surface import bleu_scorer
from robustbench.nmt.cpu_search import CpuSearch
from robustbench.nmt.folder import load_model, save_model
from robustbench.nmt.model import Model
from robustbench.store import files, folders
from robustbench.store.training_record import RECORD
from robustbench.text.languages import Pair, parse_language, stored_pair
from robustbench.training.card import write_card


def _test_scores(model: Model) -> Iterator[dict[str, Any]]:
    search, trained = CpuSearch(model), stored_pair(model.config.pair)
    target, codes = trained.target, model.config.source_languages or [trained.source.code]
    for name, code in itertools.product(["mttt:test1", "tatoeba:test"], codes):
        pair = Pair(parse_language(code), target)
        corpus = catalogue.load(name, pair)
        outputs = [each.text for each in model.translate(corpus.sources, search=search)]
        bleu = bleu_scorer(target, corpus.references).corpus_score(outputs, None).score
        yield {"name": f"{pair.codes}/{name}", "pairs": len(outputs), "beam": model.config.decoding.beam, "bleu": bleu}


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
