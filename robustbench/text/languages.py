"""Languages and pairs, from the tags that users type."""

import re
from dataclasses import dataclass

import langcodes

from robustbench.errors import InputError


@dataclass(frozen=True)
class Language:
    tag: str  # BCP 47, such as `de` or `pt-BR`

    @property
    def code(self) -> str:
        """The tag without its script and region, as data sets name their files."""
        return self.tag.split("-")[0]

    @property
    def script(self) -> str:
        """The ISO 15924 code of the script that it is most likely written in."""
        return langcodes.Language.get(self.tag).maximize().script or "Latn"

    @property
    def spaced(self) -> bool:
        """Whether spaces separate its words."""
        return self.script not in {"Hans", "Hant", "Hani", "Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"}

    def __str__(self) -> str:
        return self.tag


@dataclass(frozen=True)
class Pair:
    source: Language
    target: Language

    @property
    def code_pair(self) -> tuple[str, str]:
        return self.source.code, self.target.code

    @property
    def codes(self) -> str:
        """`pt-en` for `pt-BR:en`: the name under which data and models are found."""
        return "-".join(self.code_pair)

    def __str__(self) -> str:
        return f"{self.source}{':' if '-' in self.source.tag + self.target.tag else '-'}{self.target}"


def english_name(language: Language) -> str:
    import icu

    return str(icu.Locale.forLanguageTag(language.tag).getDisplayName(icu.Locale.getEnglish()))


def in_words(pair: Pair) -> str:
    return f"{english_name(pair.source)} into {english_name(pair.target)}"


def parse_language(text: str) -> Language:
    if not re.match(r"(?i)(?!und)[a-z]{2,3}($|[-_])", text) or not langcodes.tag_is_valid(text):
        raise InputError(
            f"'{text}' is not a language. Give a code (de), a pair (en-de), a tag (pt-BR) or a pair of tags (en:pt-BR)."
        )
    return Language(langcodes.standardize_tag(text))


def _read_pair(text: str) -> Pair:
    text = re.sub(r"\.utf-?8$", "", text.strip(), flags=re.IGNORECASE)  # as in the locale de_DE.UTF-8
    first, _, second = text.replace("_", "-").partition("-")
    if ":" in text:
        source, target = text.split(":", 1)
    elif second.isalpha() and len(second) <= 3 and _is_second_language(first, second):
        source, target = first, second
    else:
        source, target = text, "en"
    return Pair(parse_language(source), parse_language(target))


def parse_source_language(text: str) -> Language:
    """For work that needs no target, so that `en` alone is fine."""
    return _read_pair(text).source


def parse_pair(text: str) -> Pair:
    """`de` is de-en, `en-de` a pair, `pt-BR` one language, and `en:pt-BR` a pair of tags."""
    pair = _read_pair(text)
    if pair.source == pair.target or (pair.source.code == pair.target.code and ":" not in text):
        raise InputError(f"--lang {text} means {in_words(pair)}. Name a pair of two languages, such as en-de.")
    return pair


def _is_second_language(first: str, second: str) -> bool:
    if second.isupper() and not first.isupper():
        return not langcodes.tag_is_valid(f"{first}-{second}")
    # In `pt-br` and `ZH-CN` the case says nothing: a region wins only if the language is at home there.
    at_home = langcodes.tag_is_valid(first) and langcodes.Language.get(first).maximize().territory == second.upper()
    return langcodes.tag_is_valid(second) and not at_home
