"""Puts a trained model into the package: 8-bit weights, test scores and a card.

    ROBUSTBENCH_DATA=... python tools/ship.py models/de-en/bpe

The scores are those of the stored weights, on the test sets of Tatoeba and MTTT.
"""

import json
import sys
from pathlib import Path

from robustbench.config import folders
from robustbench.corpora import catalogue
from robustbench.formats import files
from robustbench.metrics.surface import bleu_scorer
from robustbench.nmt.folder import load_model, save_model
from robustbench.text.languages import parse_pair
from robustbench.training.card import RECORD, write_card


def ship(trained: Path) -> Path:
    model = load_model(trained)
    pair = parse_pair(model.config.pair)
    record = json.loads((trained / RECORD).read_bytes()) | {"storage": "int8", "tests": []}
    destination = folders.SHIPPED_MODELS / pair.codes / trained.name
    with files.atomic_folder(destination) as folder:
        save_model(model, folder, "int8")
        stored = load_model(folder)
        for name in ("tatoeba:test", "mttt:test1"):
            corpus = catalogue.load(name, pair)
            scorer = bleu_scorer(pair.target, corpus.references)
            for beam in sorted({model.config.decoding.beam, 5}):
                score = scorer.corpus_score([each.text for each in stored.translate(corpus.sources, beam)], None).score
                record["tests"].append({"name": name, "pairs": len(corpus.sources), "beam": beam, "bleu": score})
        files.write_json(folder / RECORD, record)
        write_card(folder, trained.name)
    return destination


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(ship(Path(argument)))
