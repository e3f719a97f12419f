import pytest
import torch

from robustbench.config.devices import int8_products_overflow
from robustbench.config.folders import SHIPPED_MODELS
from robustbench.corpora import catalogue
from robustbench.nmt import quantized
from robustbench.nmt.folder import load_model
from robustbench.nmt.model import output_limit
from robustbench.nmt.quantized import QuantizedSearch
from robustbench.text.languages import parse_pair


@pytest.mark.parametrize("embedder", ["bpe", "word", "byte", "char", "charcnn", "visual"])
@pytest.mark.parametrize("beam", [1, 4])
def test_eight_bits_give_nearly_the_translations_of_float32(toy, embedder, beam):
    model = load_model(toy.model(embedder))
    pairs = zip(
        model.translate(toy.sources, beam, QuantizedSearch(model)), model.translate(toy.sources, beam), strict=True
    )
    assert sum(ours == theirs for ours, theirs in pairs) >= 48


@pytest.mark.parametrize("seven_bits", [int8_products_overflow(), True], ids=["this processor", "without VNNI"])
def test_a_shipped_model_keeps_most_of_its_translations(monkeypatch, seven_bits):
    # On a processor without VNNI, weights of all 8 bits keep only 156 of these 200 lines.
    monkeypatch.setattr(quantized, "int8_products_overflow", lambda: seven_bits)
    model, lines = load_model(SHIPPED_MODELS / "de-en/bpe"), catalogue.load("sample", parse_pair("de")).sources
    pairs = zip(model.translate(lines, 1, QuantizedSearch(model)), model.translate(lines, 1), strict=True)
    assert sum(ours == theirs for ours, theirs in pairs) >= 175


def test_lines_keep_their_order_across_several_tables_of_vectors(toy, monkeypatch):
    model = load_model(toy.model("char"))
    lines = ["", *toy.sources[:12], " "]
    expected = model.translate(lines, 1, QuantizedSearch(model))
    monkeypatch.setattr(quantized, "_TABLE_POSITIONS", 100)
    assert model.translate(lines, 1, QuantizedSearch(model)) == expected


def test_each_line_has_its_own_length_limit(monkeypatch):
    model = load_model(SHIPPED_MODELS / "de-en/bpe")
    lines = ["Ich habe heute keine Zeit für dich.", "Wir gehen morgen mit den Kindern in die Stadt."]
    monkeypatch.setattr(
        "robustbench.nmt.model.output_limit", lambda text: 2 if text == lines[0] else output_limit(text)
    )
    limited, whole = model.translate(lines, 1, QuantizedSearch(model))
    assert limited.cut_off
    assert len(model.target_vocabulary.encode(limited.text)) == 2
    assert not whole.cut_off


def test_threads_change_no_translation_and_stay_available_to_pytorch(toy, monkeypatch):
    model = load_model(toy.model("char"))
    monkeypatch.setattr(quantized, "_BATCH_HYPOTHESES", 12)
    expected = model.translate(toy.sources, 1, QuantizedSearch(model))
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        assert model.translate(toy.sources, 1, QuantizedSearch(model)) == expected
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)
