"""How each family of transformers models is told the languages, read from its tokeniser."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import langcodes

from robustbench.errors import InputError, RobustbenchError, require, unknown
from robustbench.systems.prompts import Prompt
from robustbench.text.languages import Language, Pair, english_name

# The tokens that name a language: M2M100's __de__, NLLB's deu_Latn, mBART's de_DE and en_XX.
_BOTH_SIDES = (r"__([a-z]{2,3})__", r"([a-z]{3}_[A-Z][a-z]{3})", r"([a-z]{2})_[A-Z]{2}")
# Those that go before the source and name the target: Marian's >>deu<<, MADLAD's <2de>.
_PREFIXES = (r">>(\w+)<<", r"<2(\w+)>")


@dataclass(frozen=True)
class Direction:
    prompt: Prompt
    source_token: str | None = None  # for the tokeniser's src_lang
    target_token: str | None = None  # that the output must start with


def _tokens(vocabulary: Sequence[str], patterns: Sequence[str]) -> dict[str, str]:
    """Each language token, with the tag inside it."""
    for pattern in patterns:
        found = {match[0]: match[1] for match in map(re.compile(pattern).fullmatch, vocabulary) if match}
        if len(found) > 1:
            return found
    return {}


def _token(tokens: Mapping[str, str], language: Language, named: str | None, option: str) -> str:
    if named is not None:
        for token, tag in tokens.items():
            if named in (token, tag):
                return token
        raise unknown(option, named, tokens)
    by_tag = {tag.replace("_", "-"): token for token, tag in tokens.items() if langcodes.tag_is_valid(tag)}
    # Up to 9, langcodes' distances are between forms of one language, such as ar and arb.
    best, _ = langcodes.closest_match(language.tag, sorted(by_tag), max_distance=9)
    if best not in by_tag:
        raise InputError(
            f"The model has no code for {language}. Name one as {option}=CODE: {', '.join(sorted(tokens))}."
        )
    return by_tag[best]


def _check_marian(tokenizer: Any, pair: Pair) -> None:
    for side, language in (("source", pair.source), ("target", pair.target)):
        own = getattr(tokenizer, f"{side}_lang", None) or ""
        if re.fullmatch("[a-z]{2}", own) and langcodes.standardize_tag(own) != language.code:
            raise InputError(f"The model's {side} language is {own}, and this run's is {language}. Check --lang.")


def _t5_prompt(pair: Pair, tasks: Mapping[str, Any]) -> Prompt:
    trained = [name.removeprefix("translation_").replace("_to_", "-") for name in tasks if "translation_" in name]
    if trained and pair.codes not in trained:
        raise InputError(f"The model was trained on {', '.join(trained)}, not {pair}. Check --lang, or give prompt=.")
    source, target = (english_name(Language(code)) for code in pair.code_pair)
    return Prompt(f"translate {source} to {target}: {{text}}")


def find_direction(
    tokenizer: Any,
    pair: Pair,
    prompt: Prompt | None,
    source_code: str | None,
    target_code: str | None,
    tasks: Mapping[str, Any],
) -> Direction:
    """Also sets the tokeniser's source language. `tasks` are those that a T5 config lists."""
    vocabulary, bare = sorted(tokenizer.get_vocab()), Prompt("{text}")
    if tokens := _tokens([*vocabulary, *getattr(tokenizer, "lang_token_to_id", [])], _BOTH_SIDES):
        source = _token(tokens, pair.source, source_code, "source_code")
        tokenizer.src_lang = source.strip("_")
        return Direction(prompt or bare, source, _token(tokens, pair.target, target_code, "target_code"))
    _check_marian(tokenizer, pair)
    if tokens := _tokens(vocabulary, _PREFIXES):
        target = _token(tokens, pair.target, target_code, "target_code")
        return Direction(Prompt(f"{target} {(prompt or bare).template}"))
    if source_code or target_code:
        raise InputError("The model has no language codes, so source_code= and target_code= do not apply.")
    return Direction(prompt or (_t5_prompt(pair, tasks) if "<extra_id_0>" in vocabulary else bare))


def output_limit(source_tokens: int) -> int:
    """In steps of 32, so that the lines of a batch can share a limit that is still each one's own."""
    return 32 * (3 * source_tokens // 32 + 2)


def longest_first(
    lines: Mapping[int, tuple[int, int]], size: Callable[[int], int], greedy: bool
) -> Iterator[list[int]]:
    """Batches of the keys of `lines`, whose values are a limit on the output and the length of the input.

    A greedy output can be cut to its own limit afterwards. In beam search the limit shapes the result, so a batch
    shares it.
    """
    order, start = sorted(lines, key=lines.__getitem__, reverse=True), 0
    while start < len(order):
        limit, length = lines[order[start]]
        batch = [index for index in order[start : start + size(length)] if greedy or lines[index][0] == limit]
        start += len(batch)
        yield batch


def folder_hash(folder: Path) -> str:
    """Of the files that a loader may read; a trainer's state and subfolders are left out."""
    digest = hashlib.sha256()
    for path in sorted(folder.glob("[!.]*")):
        if path.is_file() and path.suffix not in (".md", ".pt", ".pth", ".log"):
            with path.open("rb") as stream:
                digest.update(path.name.encode() + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def model_name(model: str) -> str:
    """What transformers is given for `hf:MODEL`: a folder, or a name on the hub."""
    folder = Path(model).expanduser()
    if not folder.is_dir() and (model.startswith((".", "/", "~")) or model.count("/") > 1):
        raise InputError(f"hf:{model}: there is no such folder.")
    return str(folder) if folder.is_dir() else model


def model_identity(name: str, revision: str | None) -> str:
    if Path(name).is_dir():
        return folder_hash(Path(name))
    # In a hub cache, a file lies in a folder that is named for its commit.
    config = require("transformers", "hf").utils.cached_file(name, "config.json", revision=revision)
    return f"{name}@{Path(config).parent.name}"


@contextmanager
def loading(what: str, extra: str) -> Iterator[Any]:
    """Yields transformers, kept quiet. Whatever fails inside is a wrong input."""
    transformers = require("transformers", extra)
    transformers.logging.set_verbosity_error()
    try:
        yield transformers
    except RobustbenchError:
        raise
    except Exception as error:  # the loaders of some hundred architectures share no error type
        raise InputError(f"{what} cannot be loaded: {str(error).strip():.500}") from None
