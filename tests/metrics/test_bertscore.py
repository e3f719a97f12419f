"""BERTScore on a tiny untrained BERT that is built here. benchmarks/bertscore.py compares it with bert-score."""

import pytest

import robustbench
from robustbench.metrics.base import TestSet
from robustbench.text.languages import parse_pair

transformers = pytest.importorskip("transformers", reason="needs the extra 'hf'")
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "cat", "dog", "sleeps", "runs"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    import torch

    folder = tmp_path_factory.mktemp("bert")
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    shape = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(WORDS), max_position_embeddings=16, initializer_range=0.5, **shape)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


def open_bertscore(folder, references, **options):
    from robustbench.metrics.bertscore import BertScore

    return BertScore(TestSet(parse_pair("de"), references[0], references, "cpu"), str(folder), **options)


def test_the_score_is_the_f1_of_the_best_cosines_at_the_chosen_layer(folder):
    import torch

    model = transformers.BertModel.from_pretrained(folder).eval()
    hypothesis, reference = (
        model(torch.tensor([ids]), output_hidden_states=True).hidden_states[1][0].detach()
        for ids in ([2, 7, 9, 3], [2, 5, 6, 8, 3])
    )

    def mean_best(tokens, others):
        best = [max(float(torch.cosine_similarity(token, other, 0)) for other in others) for token in tokens[1:-1]]
        return sum(best) / len(best)

    precision, recall = mean_best(hypothesis, reference), mean_best(reference, hypothesis)
    rows = open_bertscore(folder, [["the cat sleeps"]], layer=1).statistics([(0, "dog runs"), (0, "the cat sleeps")])
    assert rows[0][0] == pytest.approx(2 * precision * recall / (precision + recall), abs=1e-5)
    assert rows[1][0] == pytest.approx(1, abs=1e-5)


def test_the_best_reference_counts_an_empty_output_scores_0_and_a_long_one_is_counted(folder):
    metric = open_bertscore(folder, [["the cat"], ["dog runs"], [""]])
    best, empty, longest_that_fits, too_long = metric.statistics(
        [(0, "dog runs"), (0, " "), (0, "cat " * 14), (0, "cat " * 15)]
    )
    assert best[0] == pytest.approx(1, abs=1e-5)
    assert empty[0] == 0
    assert not longest_that_fits[2]
    assert too_long[2]


def test_a_reference_is_encoded_once(folder, monkeypatch):
    metric, encoded = open_bertscore(folder, [["the cat"]]), []
    encode = metric._encoder.encode
    monkeypatch.setattr(metric._encoder, "encode", lambda texts: encoded.extend(texts) or encode(texts))
    metric.statistics([(0, "dog")])
    metric.statistics([(0, "runs"), (0, "the cat")])
    assert encoded == ["the cat", "dog", "runs"]


def test_a_wrong_layer_or_folder_is_a_wrong_input(folder, tmp_path):
    with pytest.raises(robustbench.InputError, match="only the layers 1 to 2"):
        open_bertscore(folder, [["cat"]], layer=3)
    with pytest.raises(robustbench.InputError, match="cannot be loaded"):
        open_bertscore(tmp_path, [["cat"]])
