"""What the adapters `hf` and `ct2` share: finding a pretrained model, telling it its languages, and batching.

A model is a local folder or a name on the Hugging Face Hub. Each family of models names languages in its own way.
"""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from robustbench.errors import InputError, RobustbenchError, require, unknown
from robustbench.store.files import checksum
from robustbench.systems.prompts import Prompt
from robustbench.text.languages import Language, Pair, english_name, find_code, is_language


def folder_hash(folder: Path) -> str:
    """A hash of the files that a loader may read. Subfolders and the state of a trainer are left out."""
    digest = hashlib.sha256()
    for path in sorted(folder.glob("[!.]*")):
        if path.is_file() and path.suffix not in (".md", ".pt", ".pth", ".log"):
            digest.update(path.name.encode() + bytes.fromhex(checksum(path)))
    return digest.hexdigest()


def model_name(model: str) -> str:
    """The folder or the hub name that transformers gets for `hf:MODEL`."""
    folder = Path(model).expanduser()
    if not folder.is_dir() and (model.startswith((".", "/", "~")) or model.count("/") > 1):
        raise InputError(f"hf:{model}: there is no such folder.")
    return str(folder) if folder.is_dir() else model


def config_file(name: str, revision: str | None) -> Path:
    if Path(name).is_dir():
        return Path(name) / "config.json"
    return Path(require("huggingface_hub", "hf").hf_hub_download(name, "config.json", revision=revision))


def model_identity(name: str, revision: str | None) -> str:
    """A text that changes whenever the model's files change."""
    if Path(name).is_dir():
        return folder_hash(Path(name))
    # The hub's cache keeps each file in a folder that is named after its commit.
    return f"{name}@{config_file(name, revision).parent.name}"


@contextmanager
def loading(what: str) -> Iterator[None]:
    """Reports any error inside the block as a wrong input."""
    try:
        yield
    except RobustbenchError:
        raise
    except Exception as error:  # the loaders of several hundred architectures have no error type in common
        raise InputError(f"{what} cannot be loaded: {str(error).strip():.500}") from None


def import_transformers(extra: str) -> Any:
    transformers = require("transformers", extra)
    transformers.logging.set_verbosity_error()
    return transformers


# Tokens that name the source and the target: `__de__` in M2M100, `deu_Latn` in NLLB, `de_DE` and `en_XX` in mBART.
_BOTH_SIDES = (r"__([a-z]{2,3})__", r"([a-z]{3}_[A-Z][a-z]{3})", r"([a-z]{2})_[A-Z]{2}")
# Tokens that stand before the source text and name the target: `>>deu<<` in Marian, `<2de>` in MADLAD.
# MADLAD also has tokens for regions and scripts, such as `<2RU>`, which begin with a capital letter.
_PREFIXES = (r">>([a-z][\w-]*)<<", r"<2([a-z]\w*)>")
_MARIAN_SPELLINGS = {"jap": "ja", "pob": "pt-BR"}
# Seed-X has no chat template, and its files list no languages. Both the prompt and the codes are from its model card.
_SEED_X_PROMPT = "Translate the following {source} sentence into {target}:\n{text} <{target_code}>"
_SEED_X_CODES = "ar cs da de en es fi fr hr hu id it ja ko ms nb nl no pl pt ro ru sv th tr uk vi zh"
_SEED_X_SHAPE = ("mistral", 65269)  # its type, and the size of its vocabulary


@dataclass(frozen=True)
class LanguageTokens:
    """What a model's files say about its languages. The dicts map each token to the language code inside it."""

    both_sides: Mapping[str, str] = field(default_factory=dict)
    prefixes: Mapping[str, str] = field(default_factory=dict)
    declared_source: str | None = None  # a Marian model's own languages
    declared_target: str | None = None
    is_t5: bool = False
    t5_pairs: Sequence[str] = ()  # the pairs that a T5 model's configuration lists, if that is available

    @classmethod
    def in_vocabulary(cls, vocabulary: Collection[str]) -> "LanguageTokens":
        # A few ordinary pieces, such as `en_US`, can look like codes. mBART has the shortest real list, of 25.
        return cls(
            _find_tokens(vocabulary, _BOTH_SIDES, at_least=25),
            _find_tokens(vocabulary, _PREFIXES),
            is_t5="<extra_id_0>" in vocabulary,
        )

    @classmethod
    def in_tokenizer(cls, tokenizer: Any, pairs: Sequence[str] = ()) -> "LanguageTokens":
        vocabulary = [*tokenizer.get_vocab(), *getattr(tokenizer, "lang_token_to_id", [])]
        return cls(
            _find_tokens(vocabulary, _BOTH_SIDES) if hasattr(tokenizer, "src_lang") else {},
            _find_tokens(vocabulary, _PREFIXES),
            getattr(tokenizer, "source_lang", None),
            getattr(tokenizer, "target_lang", None),
            "<extra_id_0>" in vocabulary,
            pairs,
        )


@dataclass(frozen=True)
class Direction:
    """How a model is told its languages."""

    prompt: Prompt
    source_token: str | None = None  # the tokeniser adds it to the source
    target_token: str | None = None  # the output must start with it
    codes: Mapping[str, str] = field(default_factory=dict)  # the codes that were chosen, for the run's record

    @property
    def fingerprint(self) -> dict[str, str | None]:
        return {"prompt": self.prompt.template, "source_token": self.source_token, "target_token": self.target_token}


def _find_tokens(vocabulary: Iterable[str], patterns: Sequence[str], at_least: int = 2) -> dict[str, str]:
    for pattern in patterns:
        found = {match[0]: match[1] for match in map(re.compile(pattern).fullmatch, vocabulary) if match}
        if len(found) >= at_least:
            return dict(sorted(found.items()))
    return {}


def _choose_token(tokens: Mapping[str, str], language: Language, named: str | None, option: str) -> str:
    by_code = {code: token for token, code in tokens.items()}
    if named is not None:
        if named not in tokens and named not in by_code:
            raise unknown(option, named, tokens)
        return by_code.get(named, named)
    # OPUS-MT has both `cmn` and `cmn_Hans`. The code that names the script gives that script reliably.
    with_script = [code for code in by_code if re.search("_[A-Z][a-z]{3}$", code)]
    by_code = {_MARIAN_SPELLINGS.get(code, code): token for code, token in by_code.items()}
    code = find_code(language, with_script) or find_code(language, by_code)
    if code is None:
        raise InputError(
            f"The model has no code for {language}, which is {english_name(language)} in the script {language.script}. "
            f"To use another of its codes, add {option}=CODE. Its codes are: {', '.join(tokens)}."
        )
    return by_code[code]


def _covers(declared: str, language: Language) -> bool:
    """Whether a code that a Marian model declares may stand for the language. It may if it names a group."""
    from langcodes.data_dicts import MACROLANGUAGES
    from langcodes.registry_parser import parse_registry

    code = _MARIAN_SPELLINGS.get(declared, declared)
    if not re.fullmatch("[a-z]{2,3}", code) or not is_language(code):  # a name such as ROMANCE
        return True
    if find_code(language, [code], any_script=True):
        return True
    macrolanguage = MACROLANGUAGES.get(language.code)  # `sh` for `hr`, and `zh` for `yue`
    if macrolanguage and Language(macrolanguage).base == Language(code).base:
        return True
    groups = (entry for entry in parse_registry() if entry.get("Scope") in ("collection", "special"))
    return any(entry["Subtag"] == code for entry in groups)  # such as `gem` for the Germanic languages, or `mul`


def _check_declared(declared: str | None, language: Language, named: str | None, side: str) -> None:
    if declared and named != declared and not any(_covers(code, language) for code in declared.split("+")):
        raise InputError(
            f"The model's {side} language is {declared}, but this run's is {language}. Check --lang. "
            f"To use the model anyway, add {side}_code={declared}."
        )


def t5_pairs(config: Mapping[str, Any]) -> list[str]:
    """The pairs that a T5 model was trained on, from its config.json."""
    tasks = config.get("task_specific_params") or {}
    return [name.removeprefix("translation_").replace("_to_", "-") for name in tasks if "translation_" in name]


def _t5_prompt(pair: Pair, trained: Sequence[str]) -> Prompt:
    if trained and pair.base_codes not in trained:
        raise InputError(f"The model was trained on {', '.join(trained)}, not {pair}. Check --lang, or give prompt=.")
    return Prompt(
        f"translate {english_name(Language(pair.source.base))} to {english_name(Language(pair.target.base))}: {{text}}"
    )


def find_direction(
    model: LanguageTokens, pair: Pair, prompt: Prompt | None, source_code: str | None, target_code: str | None
) -> Direction:
    """`prompt`, `source_code` and `target_code` are the options of the same names, if the user gave them."""
    plain = prompt or Prompt("{text}")
    if model.both_sides:
        source = _choose_token(model.both_sides, pair.source, source_code, "source_code")
        target = _choose_token(model.both_sides, pair.target, target_code, "target_code")
        return Direction(plain, source, target, {"source": source, "target": target})
    _check_declared(model.declared_source, pair.source, source_code, "source")
    if model.prefixes:
        for token in model.prefixes:
            if plain.template.startswith(token):  # the user has put the code in the prompt
                return Direction(plain, codes={"target": token})
        target = _choose_token(model.prefixes, pair.target, target_code, "target_code")
        return Direction(Prompt(f"{target} {plain.template}"), codes={"target": target})
    _check_declared(model.declared_target, pair.target, target_code, "target")
    if source_code not in (None, model.declared_source) or target_code not in (None, model.declared_target):
        raise InputError("The model has no language codes, so source_code= and target_code= do not apply.")
    return Direction(_t5_prompt(pair, model.t5_pairs) if model.is_t5 and prompt is None else plain)


def codes_for_prompt(
    offered: Iterable[str], pair: Pair, source_code: str | None, target_code: str | None
) -> dict[str, str]:
    """The codes of a decoder-only model. If it offers none, these are only the ones that the user gave."""
    tokens, sides = {code: code for code in offered}, {"source": source_code, "target": target_code}
    if not tokens:
        return {side: named for side, named in sides.items() if named}
    return {side: _choose_token(tokens, getattr(pair, side), named, f"{side}_code") for side, named in sides.items()}


def seed_x_prompt(name: str, config: Any) -> tuple[str | None, list[str]]:
    """The prompt and the language codes of Seed-X, if the model is that one."""
    if "seed-x" in name.lower() or (config.model_type, getattr(config, "vocab_size", 0)) == _SEED_X_SHAPE:
        return _SEED_X_PROMPT, _SEED_X_CODES.split()
    return None, []


def set_source_language(tokenizer: Any, direction: Direction) -> None:
    if direction.source_token is not None:
        tokenizer.src_lang = direction.source_token.strip("_")


def is_first_mbart(tokenizer: Any) -> bool:
    """The first mBART starts its decoder with the target's code. Later families put `</s>` before the code."""
    return type(tokenizer).__name__.removesuffix("Fast") == "MBartTokenizer"


def output_limit(source_tokens: int) -> int:
    """About three times the source plus 64. It rises in steps of 32, so that many lines have the same limit."""
    return 32 * (3 * source_tokens // 32 + 2)


def longest_first(
    lines: Mapping[int, tuple[int, int]], size: Callable[[int], int], greedy: bool
) -> Iterator[list[int]]:
    """Yields batches of the keys of `lines`. Each value is the limit on a line's output and the length of its input.

    A greedy output can be cut to its own limit afterwards. In beam search the limit affects the result, so all the
    lines of a batch must have the same limit.
    """
    order, start = sorted(lines, key=lines.__getitem__, reverse=True), 0
    while start < len(order):
        limit, length = lines[order[start]]
        batch = [index for index in order[start : start + size(length)] if greedy or lines[index][0] == limit]
        start += len(batch)
        yield batch
