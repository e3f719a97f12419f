import random
import unicodedata

import numpy as np
import pytest
import torch

from robustbench.corpora import catalogue
from robustbench.errors import InputError
from robustbench.nmt.embedders.visual import VisualEmbedder, VisualOptions
from robustbench.nmt.rendering import Renderer
from robustbench.nmt.typeface import typeface
from robustbench.text.fonts import NOTO
from robustbench.text.languages import parse_pair

RENDERER = Renderer(13)


def pixels(text):
    return RENDERER.render(text).pixels


def place(part, whole):
    """The first column at which one picture stands in another."""
    starts = range(whole.shape[1] - part.shape[1] + 1)
    return next(start for start in starts if np.array_equal(whole[:, start : start + part.shape[1]], part))


@pytest.mark.parametrize("rest", ["Ǻ", "gy", "أُّ", "日本", "e" + "\u0301" * 30])
def test_the_baseline_does_not_move_with_the_content(rest):
    assert place(pixels("no"), pixels(f"no  {rest}")) == 0


def test_without_kerning_a_line_is_as_wide_as_its_letters():
    kerned, unkerned = (Renderer(40, kerning=kerning) for kerning in (True, False))
    letters = sum(unkerned.render(letter * 10).pixels.shape[1] for letter in "AV")
    assert unkerned.render("AV" * 10).pixels.shape[1] == pytest.approx(letters, abs=2)
    assert kerned.render("AV" * 10).pixels.shape[1] < letters - 20


def test_a_line_can_be_as_high_as_its_ink_plus_six_pixels():
    inked_rows = Renderer(17, line_height="ink").render("dp").pixels.any(axis=1).tolist()
    assert inked_rows == [False] * 3 + [True] * (len(inked_rows) - 6) + [False] * 3


def test_composed_and_decomposed_accents_look_the_same():
    text = "Über café 한글"
    assert np.array_equal(pixels(text), pixels(unicodedata.normalize("NFD", text)))
    assert not np.array_equal(pixels("Über"), pixels("Uber"))


def test_the_quick_layout_draws_what_the_full_one_does():
    assert np.array_equal(pixels("Wir, „Tür“ ёж 25!"), pixels("Wir, „Tür“ ёж 25!\u200b"))


def test_arabic_runs_right_to_left_with_digits_and_latin_in_order():
    line = RENDERER.render("مكتبة 25 كتاب TED")
    places = [place(pixels(word), line.pixels) for word in ("TED", "كتاب", "25", "مكتبة")]
    assert places == sorted(places)
    assert line.missing == 0


def test_arabic_letters_join():
    def gaps(text):
        inked = pixels(text).any(0)
        return (~np.trim_zeros(inked)).sum()

    assert gaps("بببب") == 0
    assert pixels("بببب").shape[1] < pixels("\u200c".join("بببب")).shape[1]


@pytest.mark.parametrize("size", [11, 13])
@pytest.mark.parametrize("text", ["\u0628\u0651\u064e", "أُّ", "يٍ", "إٍ", "Ẫ", "ệ"])
def test_stacked_marks_are_inside_the_frame(size, text):
    arabic = unicodedata.bidirectional(text[0]) == "AL"
    roomy = typeface(NOTO[arabic], size).draw(text, "Arab" if arabic else "Latn", arabic, 3 * size, 2 * size)
    assert Renderer(size).render(text).pixels.sum() == roomy.sum() > 0


def test_a_second_mark_shows():
    assert pixels("\u0628\u0651\u064e").sum() > pixels("\u0628\u0651").sum()


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("ok 🙂 𝐀", 1),
        ("a\x00b", 1),
        ("\u200b", 0),
        ("", 0),
        ("\u0301", 0),
        ("a\tb", 0),
        ("\ud800", 1),
        ("\u2067x\u2069", 0),
    ],
)
def test_any_text_gives_a_picture_and_missing_glyphs_are_counted(text, missing):
    picture = RENDERER.render(text)
    assert picture.pixels.shape[0] == RENDERER.height
    assert picture.missing == missing
    assert len(RENDERER.columns(text)) == picture.pixels.shape[1]


def test_a_character_that_the_first_font_lacks_comes_from_another():
    assert len({pixels(text).tobytes() for text in ("日", "本", "𝐀", "🙂")}) == 4


@pytest.mark.parametrize("font", ["Notto Sans", "missing/font.ttf"])
def test_an_unknown_font_is_named(font):
    with pytest.raises(InputError, match=font):
        Renderer(13, font)


@pytest.mark.parametrize(("window", "stride"), [(20, 10), (15, 15), (26, 10), (25, 5)])
@pytest.mark.parametrize("text", ["i", "Ja, ich will", "viel " * 1000 + "!"], ids=len)
def test_the_middles_of_the_windows_tile_the_whole_line(window, stride, text):
    embedder = VisualEmbedder(VisualOptions(window=window, stride=stride), {}, 8)
    windows = embedder.windows(torch.from_numpy(embedder.encode(text).units)[None])[0].numpy()
    left = (window - stride) // 2
    tiled = np.hstack(list(windows[:, :, left : left + stride]))
    line = pixels(text)
    assert windows.shape[1:] == (RENDERER.height, window)
    assert np.array_equal(tiled[:, : line.shape[1]], line)


@pytest.mark.parametrize("lang", ["ar", "cs", "de", "fr", "ja", "ko", "ru", "zh", "en-de"])
def test_the_fonts_cover_real_text_in_every_language(real_data, lang):
    lines = catalogue.load("mttt:dev", parse_pair(lang)).sources[:300]
    assert sum(RENDERER.render(line).missing for line in lines) == 0


@pytest.mark.parametrize(("word", "others"), [("Haus", ["im", "das kleine"]), ("بيت", ["في", "هذا هو"])])
def test_on_a_word_grid_a_word_has_the_same_pixels_after_any_text(word, others):
    renderer = Renderer(13, word_grid=13)
    alone = renderer.render(word).pixels
    for other in others:
        # Arabic runs from right to left, so there the first word is the one that ends the picture.
        text = f"{other} {word}" if word.isascii() else f"{word} {other}"
        pixels = renderer.render(text).pixels
        start = pixels.shape[1] - alone.shape[1]
        assert start % 13 == 0
        assert np.array_equal(pixels[:, start:], alone)
        assert len(renderer.columns(text)) == pixels.shape[1]


@pytest.mark.parametrize("size", [11, 13, 20])
def test_characters_that_are_drawn_one_by_one_give_the_pixels_of_the_whole_line(size):
    blocks = [
        (0x3001, 0x3011),
        (0x3041, 0x3096),
        (0x30A1, 0x30FC),
        (0x4E00, 0x4F00),
        (0xAC00, 0xAD00),
        (0xFF01, 0xFF5E),
    ]
    characters = [chr(code) for first, last in blocks for code in range(first, last + 1)]
    renderer, font = Renderer(size, "Noto Sans CJK JP", kerning=False), typeface("Noto Sans CJK JP", size, False)
    for seed in range(200):
        line = "".join(random.Random(seed).sample(characters, 8))
        whole = font.draw(line, "Latn", False, renderer.above, renderer.below)
        assert np.array_equal(renderer.render(line).pixels, whole), line
