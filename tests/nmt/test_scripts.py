"""Hebrew, Devanagari and Thai, which version 2 of the renderer added."""

import numpy as np
import pytest

from robustbench.errors import InputError
from robustbench.nmt.embedders.visual import VisualEmbedder, VisualOptions
from robustbench.nmt.rendering import Renderer
from robustbench.nmt.typeface import typeface
from robustbench.text.fonts import ALL_NOTO, font_bytes

FIRST, SECOND = Renderer(20, version=1), Renderer(20, version=2)
LINES = ["שָׁלוֹם, עולם 25!", "स्त्री कि धर्म क्\u200dष।", "พรุ่งนี้น้ำที่ปู่"]


def width(text, renderer=SECOND):
    return renderer.render(text).pixels.shape[1]


@pytest.mark.parametrize("text", LINES)
def test_only_version_2_has_their_letters(text):
    assert FIRST.render(text).missing > 0
    assert SECOND.render(text).missing == 0
    assert len(SECOND.columns(text)) == width(text)


def test_the_devanagari_vowel_i_is_drawn_before_its_consonant():
    with_k, with_b = (SECOND.render(text).pixels[-14:] for text in ("कि", "बि"))  # the rows below the top line
    assert np.array_equal(with_k[:, :4], with_b[:, :4])
    assert not np.array_equal(with_k[:, :4], SECOND.render("क").pixels[-14:, :4])


@pytest.mark.parametrize("own_font", [False, True])
def test_devanagari_is_shaped_in_any_font_that_has_it(tmp_path, own_font):
    (tmp_path / "font.ttf").write_bytes(font_bytes("Noto Sans Devanagari"))
    renderer = Renderer(20, str(tmp_path / "font.ttf"), version=2) if own_font else SECOND
    assert width("aर्म", renderer) <= width("aम", renderer) + 1  # the r becomes a hook above the m


def test_a_joiner_changes_the_form_of_a_conjunct():
    assert len({SECOND.render(f"क्{joiner}ष").pixels.tobytes() for joiner in ("", "\u200c", "\u200d")}) == 3


def test_hebrew_runs_from_right_to_left_with_its_digits_in_order():
    offsets = list(dict.fromkeys(SECOND.columns("אב 25 גד")))
    assert offsets == [7, 6, 5, 3, 4, 2, 1, 0]


@pytest.mark.parametrize(
    ("text", "font", "script"), [("นี้ปู่ญุ", "Noto Sans Thai", "Thai"), ("र्कीट्टृ", "Noto Sans Devanagari", "Deva")]
)
def test_stacked_marks_are_inside_the_frame(text, font, script):
    assert SECOND.render(text).pixels.sum() == typeface(font, 20).draw(text, script, False, 60, 40).sum()


def test_too_many_marks_on_one_letter_are_counted_as_missing():
    assert SECOND.render("ก" + "้" * 30).missing == 26


@pytest.mark.parametrize("text", ["Grüße, ёж, Ελλάδα!", "كِتَاب 25 TED", "東京へ行く。한국어", "a\u200db 🙂 𝐀"])
def test_the_other_scripts_have_the_same_pixels_in_both_versions(text):
    assert np.array_equal(FIRST.render(text).pixels, SECOND.render(text).pixels)


@pytest.mark.parametrize(
    ("texts", "version", "fonts"),
    [(["Haus"] * 200 + LINES[:1], 1, ALL_NOTO[:6]), (["Haus"] * 50 + LINES[:1], 2, ALL_NOTO), ([], 2, ALL_NOTO)],
)
def test_a_model_takes_version_2_only_if_its_text_needs_it(texts, version, fonts):
    options = VisualOptions()
    requires = VisualEmbedder(options, VisualEmbedder.learn(options, texts), 8).requires
    assert requires["renderer_version"] == version
    assert tuple(requires["fonts"]) == fonts


def test_a_later_version_gets_a_message():
    with pytest.raises(InputError, match="Upgrade"):
        Renderer(20, version=3)
