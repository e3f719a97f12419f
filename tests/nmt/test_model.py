import itertools

import numpy as np
import pytest
import torch

from robustbench.nmt.folder import load_model
from robustbench.nmt.model import pad

EMBEDDERS = ["bpe", "unigram", "char", "word", "ngram", "byte", "charcnn", "visual"]


@pytest.mark.parametrize("embedder", EMBEDDERS)
@pytest.mark.parametrize("beam", [1, 4])
def test_each_embedder_learns_a_small_task(toy, embedder, beam):
    outputs = load_model(toy.model(embedder)).translate(toy.sources, beam)
    assert sum(output.text == target for output, target in zip(outputs, toy.targets, strict=True)) >= 45


@pytest.mark.parametrize("embedder", EMBEDDERS)
@pytest.mark.parametrize("beam", [1, 4])
def test_a_line_is_translated_the_same_alone_and_in_a_batch(toy, embedder, beam):
    model = load_model(toy.model(embedder))
    lines = ["Ja.", "zwei drei " * 75, "", "*", "Q-7", *toy.sources[:6]]
    assert model.translate(lines, beam) == [model.translate([line], beam)[0] for line in lines]


@pytest.mark.parametrize("embedder", EMBEDDERS)
def test_blank_gives_blank_and_a_cut_input_is_reported(toy, embedder):
    blank, long, short = load_model(toy.model(embedder)).translate([" \t", "eins " * 1030, toy.sources[0]])
    assert blank.text == ""
    assert not blank.cut_off
    assert long.cut_off
    assert not short.cut_off
    assert long.input_length > 1024


@pytest.mark.parametrize(
    ("embedder", "unknown"), [(name, 0 if name in ("byte", "visual") else 5) for name in EMBEDDERS]
)
def test_unknown_characters_are_counted_one_by_one(toy, embedder, unknown):
    assert load_model(toy.model(embedder)).translate(["eins ждушь zwei"])[0].unknown == unknown


@pytest.mark.parametrize("embedder", ["bpe", "unigram", "char"])
def test_tokenisers_do_not_normalise(toy, embedder):
    model = load_model(toy.model(embedder))
    assert "".join(model.embedder.view("ｅｉｎｓ  ﬁ").pieces).lstrip("▁") == "ｅｉｎｓ▁▁ﬁ"


def test_anchors_point_at_the_text_that_a_position_stands_for(toy):
    text = "eins sieben acht"
    subwords, visual = (load_model(toy.model(name)).embedder for name in ("bpe", "visual"))
    starts = subwords.anchors(text)[:, 0].tolist()
    assert [text[start:end].strip() for start, end in itertools.pairwise(starts)] == [
        piece.lstrip("▁") for piece in subwords.view(text).pieces
    ]
    anchors = visual.anchors(text)
    assert len(anchors) == len(visual.encode(text).units)
    assert np.unique(anchors).tolist() == list(range(len(text) + 1))


def test_padding_stays_out_of_the_visual_batch_norm(toy):
    embedder = load_model(toy.model("visual")).embedder.train()
    units, mask = pad([embedder.encode(text).units for text in ("eins", "sieben acht")], torch.device("cpu"))
    inked = units.masked_fill(~mask[:, :, None, None], 255)
    assert torch.equal(embedder(units, mask), embedder(inked, mask))
    longer, longer_mask = torch.cat([units, units], dim=1), torch.cat([mask, torch.zeros_like(mask)], dim=1)
    assert torch.allclose(embedder(units, mask)[mask], embedder(longer, longer_mask)[longer_mask], atol=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("embedder", EMBEDDERS)
@pytest.mark.parametrize("beam", [1, 4])
def test_cuda_translates_like_the_cpu(toy, embedder, beam):
    model = load_model(toy.model(embedder))
    assert model.translate(toy.sources, beam) == model.cuda().translate(toy.sources, beam)
