import random

import pytest
import torch

from robustbench.corpora import catalogue
from robustbench.nmt.embedders.convolutions import MaskedBatchNorm, sum_of_shifts
from robustbench.nmt.model import pad
from robustbench.specs import registry
from robustbench.text.languages import parse_pair

LINES = catalogue.load("sample", parse_pair("de")).sources
CPU = torch.device("cpu")


def embedder(name, texts=LINES, **options):
    kind = registry.load("embedder", name)
    settings = kind.Options(**options)
    return kind(settings, kind.learn(settings, texts), 8).eval()


@pytest.mark.parametrize(
    ("name", "options", "text", "pieces"),
    [
        ("word", {}, "Ja, l'hôtel 8.30!", "Ja , l'hôtel 8.30 !"),
        ("word", {}, "我今天去北京。", "我 今天 去 北京 。"),
        ("word", {}, "私は東京へ", "私 は 東京 へ"),
        ("ngram", {}, "ab cd", "ab▁ b▁c ▁cd"),
        ("ngram", {"order": 4}, "Ja", "Ja"),
        ("byte", {}, "aü", "61 C3 BC"),
        ("charcnn", {"character_width": 4, "filters": (4,)}, "Na gut.", "Na gut ."),
    ],
)
def test_each_embedder_cuts_text_its_own_way(name, options, text, pieces):
    cutter = embedder(name, **options)
    assert cutter.view(text).pieces == tuple(pieces.split())
    assert len(cutter.encode(text).units) == len(cutter.anchors(text)) == len(pieces.split()) + 1


@pytest.mark.parametrize("name", ["bpe", "unigram"])
def test_a_subword_vocabulary_has_the_size_asked_for(name):
    small, large = (embedder(name, vocabulary=size) for size in (100, 400))
    assert len(small.vocabulary) == 100
    assert len(large.vocabulary) == 400
    assert len(small.encode(LINES[0]).units) > len(large.encode(LINES[0]).units)


def test_bpe_dropout_runs_from_sentencepieces_own_cut_to_single_characters():
    never, sometimes, always = (embedder("bpe", vocabulary=500, coverage=1, dropout=rate) for rate in (0, 0.2, 1))
    for line in LINES[:50]:
        assert never.encode_with_dropout(line, random.Random(0)).units.tolist() == never.encode(line).units.tolist()
    assert len(always.sample(LINES[0], random.Random(0)).units) == len(LINES[0]) + 2
    cuts = {tuple(sometimes.sample(LINES[0], random.Random(seed)).units.tolist()) for seed in range(10)}
    assert len(cuts) > 5
    assert {sometimes.vocabulary.decode(list(cut)) for cut in cuts} == {LINES[0]}
    assert sometimes.encode(LINES[0]).units.tolist() == never.encode(LINES[0]).units.tolist()


def test_the_character_cnn_has_kims_filters_and_two_highway_layers():
    cnn = embedder("charcnn")
    assert [(bank.in_features // 256, bank.out_features) for bank in cnn.filters] == [
        (w, min(200, 50 * w)) for w in range(1, 8)
    ]
    assert len(cnn.highways) == 2


def test_a_words_vector_from_the_cnn_depends_on_its_spelling_alone():
    cnn = embedder("charcnn", character_width=4, filters=(4, 4, 4, 4, 4))

    def vectors(*texts):
        return cnn(*pad([cnn.encode(text).units for text in texts], CPU))

    alone, among = vectors("da")[0, 0], vectors("Das Krankenhaus ist ad hoc da", "a")[0]
    assert torch.allclose(alone, among[5], atol=1e-6)
    assert not torch.allclose(alone, among[3], atol=1e-3)


@pytest.mark.parametrize(("blocks", "kernel", "size"), [(0, (3, 3), 11), (1, (13, 3), 13), (7, (3, 1), 16)])
def test_the_visual_embedder_takes_any_depth_kernel_and_size(blocks, kernel, size):
    visual = embedder("visual", blocks=blocks, kernel=kernel, font_size=size, window=15, stride=5).train()
    assert [block[0].kernel_size for block in visual.blocks] == [kernel] * blocks
    units, mask = pad([visual.encode("Guten Tag").units], CPU)
    vectors = visual(units, mask)
    (vectors * torch.randn_like(vectors)).sum().backward()
    assert vectors.shape == (1, mask.sum(), 8)
    assert all(weight.grad is not None for weight in visual.parameters())


def test_the_ocr_encoder_has_the_parameters_of_the_papers_deepest_model():
    kind = registry.load("embedder", "visual")
    plain, ocr = (
        kind(kind.Options(font_size=17, line_height="ink", convolutions=name), {}, 512) for name in ("plain", "ocr")
    )
    extra = sum(weight.numel() for weight in ocr.parameters()) - sum(weight.numel() for weight in plain.parameters())
    assert extra == pytest.approx(2.6e6, rel=0.03)
    units, mask = pad([ocr.encode("Ja").units], CPU)
    assert ocr(units, mask).shape == (1, mask.sum(), 512)


def test_the_masked_batch_norm_is_pytorchs_on_the_real_windows():
    pictures, real = torch.randn(6, 2, 30, 30) * 3 + 1, torch.tensor([True, True, False, True, False, True])
    masked, plain = MaskedBatchNorm(2), torch.nn.BatchNorm2d(2)
    assert torch.allclose(masked.normalise(pictures, real)[real], plain(pictures[real]), atol=1e-5)
    assert torch.allclose(masked.running_mean, plain.running_mean, atol=1e-5)
    assert torch.allclose(masked.running_var, plain.running_var, atol=1e-3)


def test_window_dropout_blanks_its_share_of_the_windows_in_training_only():
    visual = embedder("visual", blocks=0, window_dropout=0.25)
    units, mask = pad([visual.encode("Wort" * 500).units], CPU)

    def blank_share():
        vectors = visual(units, mask)[0]
        return float(torch.isclose(vectors, visual.norm(visual.projection.bias), atol=1e-5).all(1).float().mean())

    assert blank_share() < 0.01
    visual.train()
    torch.manual_seed(0)
    assert blank_share() == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize(("hidden", "linear"), [(0, True), (16, False)])
def test_a_hidden_layer_makes_a_window_vector_more_than_a_sum_of_its_pixels(hidden, linear):
    visual = embedder("visual", blocks=0, hidden=hidden, scale="sqrt_width")
    units, mask = pad([visual.encode("Wort").units], CPU)
    blank, half, full = (visual(units * ink, mask) for ink in (0, 0.5, 1))
    assert torch.allclose(half, (blank + full) / 2, atol=1e-4) == linear


def test_the_authors_window_vector_is_a_projection_of_dark_ink_times_the_root_of_the_width():
    visual = embedder("visual", blocks=0, background="white", scale="sqrt_width")
    blank = visual(*pad([visual.encode("").units], CPU))[0, 0]
    assert torch.allclose(blank, (visual.projection.weight.sum(1) + visual.projection.bias) * 8**0.5, atol=1e-4)


PLUGIN = """
import numpy as np
from torch import nn
from robustbench.plugins import Encoded, Settings, View

class Endings(nn.Module):
    class Options(Settings):
        letters: int = 2

    def __init__(self, options, files, width):
        super().__init__()
        self.letters, self.known = options.letters, files["source.txt"].decode().split()
        self.table = nn.Embedding(len(self.known) + 2, width)

    @staticmethod
    def learn(options, texts):
        endings = {word[-options.letters:] for text in texts for word in text.split()}
        return {"source.txt": " ".join(sorted(endings)).encode()}

    def view(self, text):
        return View(pieces=tuple(word[-self.letters:] for word in text.split()))

    def encode(self, text):
        ids = [self.known.index(each) + 2 if each in self.known else 1 for each in self.view(text).pieces]
        return Encoded(np.array([*ids, 0]))

    def forward(self, units, mask):
        return self.table(units)
"""


def test_an_embedder_from_another_package_trains_and_runs(cli, toy, write, tmp_path, monkeypatch):
    write("site/endings-1.dist-info/METADATA", ["Metadata-Version: 2.1", "Name: endings", "Version: 1"])
    write("site/endings-1.dist-info/entry_points.txt", ["[robustbench.embedders]", "endings = endings:Endings"])
    write("site/endings.py", [PLUGIN])
    monkeypatch.syspath_prepend(tmp_path / "site")
    recipe = toy.recipe("endings", tmp_path / "mine.toml")
    recipe.write_text(recipe.read_text().replace("[target]", "letters = 3\n[target]"))
    assert cli("train", recipe, "--data", toy.data).status == 0
    outputs = cli("translate", "--system", "mine", stdin="\n".join(toy.sources)).out.splitlines()
    assert sum(map(str.__eq__, outputs, toy.targets)) >= 45
    assert cli("run", "--system", "mine", "--noise", "swap", "--p", 1, "--limit", 2, "--metric", "bleu").status == 0


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("shape", [(3, 3), (5, 1), (2, 4)])
def test_the_sum_of_shifts_that_a_gpu_uses_is_a_convolution(shape):
    pictures, kernel = torch.rand(4, 1, 9, 7), torch.randn(shape)
    expected = torch.nn.functional.conv2d(pictures, kernel[None, None], padding="same")
    assert torch.allclose(sum_of_shifts(pictures, kernel), expected, atol=1e-5)
