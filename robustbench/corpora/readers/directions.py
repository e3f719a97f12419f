"""Matches the languages that a bilingual file states with the pair that the user asked for."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeGuard

from robustbench.corpora.readers.base import Contents, InputFile
from robustbench.errors import InputError
from robustbench.text.languages import Language, Pair, find_code, is_language

LanguageTags = tuple[str | None, str | None]  # the tags of a file's source and target, where it states them
_VARIANT = re.compile(r"[a-z]{2,3}[-_](?:[a-z]{4}|(?:[a-z]{4}[-_])?(?:[a-z]{2}|\d{3}))", re.IGNORECASE)


def _code(tag: str) -> str:
    return re.split("[-_@.]", tag.strip())[0]


def names_language(tag: str, language: Language) -> bool:
    """Whether a tag such as `de-AT` or gettext's `sr_RS@latin` names the language, in any region or script."""
    code = _code(tag)
    return find_code(Language(language.base), [code], any_script=True) is not None


def _stated(tag: str | None) -> str | None:
    """The tag, if it names a language. Templates hold such tags as LANGUAGE and `und`."""
    return tag if tag and is_language(_code(tag)) else None


def _fits(direction: LanguageTags, pair: Pair) -> bool:
    """A side whose language is not stated fits any language. If the pair has one language, only its source counts."""
    source, target = map(_stated, direction)
    if source and not names_language(source, pair.source):
        return False
    if pair.source == pair.target:
        return bool(source) or not (target and names_language(target, pair.source))
    return not target or names_language(target, pair.target)


def _reversed(direction: LanguageTags, pair: Pair) -> bool:
    """Whether the file's targets are the sources of the pair."""
    return not _fits(direction, pair) and _fits((direction[1], direction[0]), pair)


def _is_variant(tag: str | None) -> TypeGuard[str]:
    """Whether a tag names a region or a script."""
    return tag is not None and _VARIANT.fullmatch(tag) is not None


def _one_variant(directions: list[LanguageTags], *languages: Language) -> list[LanguageTags]:
    """Where a file has several variants of a language, such as pt-BR and pt-PT, keeps the closest one."""
    for side, language in enumerate(languages):
        closest = find_code(language, filter(_is_variant, (each[side] for each in directions)))
        if closest is not None:
            directions = [
                each for each in directions if not _is_variant(tag := each[side]) or tag.lower() == closest.lower()
            ]
    return directions


def choose_directions(directions: Iterable[LanguageTags], pair: Pair) -> list[LanguageTags]:
    """In a file with several pairs of languages, those to read. If none suits, `orient` will say so."""
    stated = list(dict.fromkeys(directions))
    if forward := [each for each in stated if _fits(each, pair)]:
        return _one_variant(forward, pair.source, pair.target)
    return _one_variant([each for each in stated if _reversed(each, pair)], pair.target, pair.source) or stated[:1]


def _script_warnings(file: InputFile, direction: LanguageTags, source: Language, target: Language) -> list[str]:
    """A bare tag such as `sr` says nothing about the script, but `zh-TW` and `sr-Latn` do."""
    return [
        f"{file} has its text in {tag}, which uses another script than {language}. Check --lang."
        for tag, language in zip(direction, (source, target), strict=True)
        if _is_variant(tag) and names_language(tag, language) and find_code(language, [tag]) is None
    ]


def orient(file: InputFile, contents: Contents) -> Contents:
    """The contents with the pair's source language as their source. A bilingual file serves both directions."""
    pair, direction = file.pair, (contents.source_language, contents.target_language)
    source, target = map(_stated, direction)
    if not contents.targets or not (source or any(text.strip() for texts in contents.targets for text in texts)):
        return contents
    languages = (pair.source, pair.target)  # of the file's sources and targets
    if _reversed(direction, pair):
        contents = replace(contents, sources=contents.targets[0], targets=[contents.sources])
        languages = (pair.target, pair.source)
    elif not _fits(direction, pair):
        origin = f" from {source}" if source else ""
        goal = f" into {target}" if target else ""
        raise InputError(f"{file} holds translations{origin}{goal}, but --lang is {pair}.")
    warnings = [*contents.warnings, *_script_warnings(file, (source, target), *languages)]
    # PO files seldom state the language of their messages, because it is nearly always English.
    if target and not source and languages[0].base != "en" and pair.source != pair.target:
        warnings.append(f"{file} does not state its source language. It is taken to be {languages[0]}, as in --lang.")
    return replace(contents, warnings=warnings)
