"""The shipped bpe model on the German test set: from text to text, without the time for loading.

Beam search takes every fourth line, since one peer is very slow at it.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks.comparison import Outcome, Row, Work, same_lines, test_set
from robustbench.nmt.vocabulary import PAD, START, UNKNOWN
from robustbench.store.folders import SHIPPED_MODELS

if TYPE_CHECKING:
    from robustbench.nmt.model import Model

_BATCH = 64
_NEVER = [PAD, UNKNOWN, START]  # which native search does not output


def _load(beam: int = 1) -> tuple["Model", list[str]]:
    from robustbench.nmt.folder import load_model

    return load_model(SHIPPED_MODELS / "mul-en/bpe"), [
        line.strip() for line in test_set("de").sources[:: 1 if beam == 1 else 4]
    ]


def _sorted_batches(model: "Model", lines: Sequence[str]) -> list[tuple[list[int], list[list[int]], int]]:
    """Each batch's line numbers, pieces and limit on the output."""
    from robustbench.nmt.model import output_limit

    pieces = [model.embedder.encode(line).units.tolist() for line in lines]
    order = sorted(range(len(lines)), key=lambda index: len(pieces[index]))
    batches = [order[start : start + _BATCH] for start in range(0, len(order), _BATCH)]
    return [(each, [pieces[i] for i in each], max(output_limit(lines[i]) for i in each)) for each in batches]


def prepare(folder: Path) -> None:
    from robustbench.nmt.cpu_search import save_as_ctranslate2

    model: Any = _load()[0]
    save_as_ctranslate2(model, model.embedder.all_vectors().detach(), folder)


def native(precision: str, beam: int, _: Path) -> Work:
    from robustbench.nmt.cpu_search import CpuSearch

    model, lines = _load(beam)
    search = CpuSearch(model, precision)
    model.translate(lines[:1], beam, search)  # this loads the model into CTranslate2
    return lambda: Outcome([each.text for each in model.translate(lines, beam, search)])


def generate(beam: int, _: Path) -> Work:
    import torch

    from benchmarks.conversion import as_pegasus

    model, lines = _load(beam)
    converted, options = as_pegasus(model), {"num_beams": beam} | ({"early_stopping": True} if beam > 1 else {})

    def work() -> Outcome:
        found: dict[int, str] = {}
        for indices, pieces, limit in _sorted_batches(model, lines):
            ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, pieces)), batch_first=True)
            outputs = converted.generate(
                ids, attention_mask=ids > 0, max_new_tokens=limit, suppress_tokens=_NEVER, **options
            )
            found |= zip(indices, model.target_vocabulary.decode(outputs.tolist()), strict=True)
        return Outcome([found[index] for index in range(len(lines))])

    return work


def ctranslate2(precision: str, beam: int, folder: Path) -> Work:
    from ctranslate2 import Translator

    model, lines = _load(beam)
    translator = Translator(str(folder), compute_type=precision)

    def work() -> Outcome:
        found: dict[int, str] = {}
        for indices, pieces, limit in _sorted_batches(model, lines):
            named = [list(map(str, row)) for row in pieces]
            outputs = translator.translate_batch(named, beam_size=beam, max_decoding_length=limit)
            texts = model.target_vocabulary.decode([list(map(int, each.hypotheses[0])) for each in outputs])
            found |= zip(indices, texts, strict=True)
        return Outcome([found[index] for index in range(len(lines))])

    return work


def _rows(search: str, beam: int) -> list[Row]:
    ours = {precision: partial(native, precision, beam) for precision in ("float32", "int8")}
    peers = [
        ("float32", "`generate`", partial(generate, beam)),
        ("float32", "CTranslate2 in float32", partial(ctranslate2, "float32", beam)),
        ("int8", "CTranslate2 in int8", partial(ctranslate2, "int8", beam)),
    ]
    return [
        Row(
            f"Native decoding in {precision}, {search}",
            f"the same weights in {name}",
            ours[precision],
            peer,
            same_lines,
        )
        for precision, name, peer in peers
    ]


ROWS = [*_rows("greedy", 1), *_rows("beam 5", 5)]
