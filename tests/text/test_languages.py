import pytest

from robustbench.errors import InputError
from robustbench.text.languages import parse_pair, parse_source_language


@pytest.mark.parametrize(
    ("text", "source", "target"),
    [
        ("de", "de", "en"),
        ("DE", "de", "en"),
        ("deu", "de", "en"),
        ("de_DE", "de-DE", "en"),
        ("de-DE", "de-DE", "en"),
        ("de_DE.UTF-8", "de-DE", "en"),
        ("zh-CN", "zh-CN", "en"),
        ("pt-BR", "pt-BR", "en"),
        ("pt-br", "pt-BR", "en"),
        ("zh-Hant", "zh-Hant", "en"),
        ("en-de", "en", "de"),
        ("EN-DE", "en", "de"),
        ("de_en", "de", "en"),
        ("de-fr", "de", "fr"),
        ("en:pt-BR", "en", "pt-BR"),
    ],
)
def test_tags_and_pairs_are_told_apart(text, source, target):
    pair = parse_pair(text)
    assert (pair.source.tag, pair.target.tag) == (source, target)
    assert parse_pair(str(pair)) == pair


@pytest.mark.parametrize("text", ["", "german", "xx", "de-", "de:", "en", "en-DE", "../de", "x-own"])
def test_what_is_no_pair_is_refused(text):
    with pytest.raises(InputError):
        parse_pair(text)


def test_a_noiser_needs_no_target():
    assert parse_source_language("en").tag == "en"
