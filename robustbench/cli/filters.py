"""`noise`, `augment` and `translate`, which pass a text through a noiser or a system and score nothing."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from robustbench.cli import options, terminal
from robustbench.errors import InputError
from robustbench.specs import limits

if TYPE_CHECKING:
    from robustbench.text.languages import Language


def _read_input(language: "Language", encoding: str, column: str | None) -> tuple[list[str], str | None]:
    """The segments of standard input. If it is plain text, then also all of it, with its mark and its line ends."""
    from robustbench.corpora.plausibility import text_warnings
    from robustbench.corpora.readers.base import Columns, InputFile, PlainLines
    from robustbench.corpora.readers.detection import find_reader
    from robustbench.corpora.user_files import read_contents
    from robustbench.text.languages import Pair

    columns = Columns(column, flags=["--src-column"])
    file = InputFile(Path("Standard input"), Pair(language, language), encoding, columns, sys.stdin.buffer.read())
    contents = read_contents(file)
    limits.check_lines(contents.sources, str(file))
    terminal.warn([*contents.warnings, *text_warnings("input", contents.sources, language)])
    return list(contents.sources), file.content.decode(encoding) if isinstance(find_reader(file), PlainLines) else None


def noise(
    spec: Annotated[
        str, Argument(metavar="SPEC", help="The noiser, such as swap, swap+l33t, l33t,unit=char or py:MODULE:NAME.")
    ],
    p: Annotated[
        str,
        Option("--p", metavar="LEVEL", help="The noise level: the probability that a token is chosen, from 0 to 1."),
    ],
    lang: options.Lang = "de",
    seed: options.Seed = 0,
    encoding: options.Encoding = "utf-8",
    protect: options.Protect = None,
    src_column: options.SourceColumn = None,
) -> None:
    """Add noise to each line of standard input."""
    from robustbench.noisers.apply import Noise, parse_level
    from robustbench.noisers.edits import noised_share
    from robustbench.text.languages import parse_source_language

    level, chosen = parse_level(p), Noise.parse(spec, parse_source_language(lang), protect or ())
    segments, plain = _read_input(chosen.language, encoding, src_column)
    text = "".join(f"{segment}\n" for segment in segments) if plain is None else plain
    lines = text.removeprefix("\ufeff").split("\n")
    # A byte order mark and Windows line ends are kept in the output, but they do not affect the noise.
    noised = [chosen.apply(line.removesuffix("\r"), [level], seed)[0] for line in lines]
    noisy = (each.text + "\r" if line.endswith("\r") else each.text for each, line in zip(noised, lines, strict=True))
    if text.startswith("\ufeff"):
        sys.stdout.write("\ufeff")
    sys.stdout.write("\n".join(noisy))
    sys.stdout.flush()
    tokens = sum(each.tokens for each in noised)
    terminal.say(f"{chosen.label} changed {noised_share(noised):.1%} of {tokens:,} tokens.")


def translate(
    system: Annotated[str, Option(metavar="SPEC", help="The system, such as visual, bpe,beam=5 or model:FOLDER.")],
    lang: options.Lang = "de",
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    encoding: options.Encoding = "utf-8",
    src_column: options.SourceColumn = None,
) -> None:
    """Translate each line of standard input."""
    from robustbench.specs.grammar import parse_specs
    from robustbench.specs.secrets import default_label
    from robustbench.sweep.translate import Evaluator
    from robustbench.systems.base import SystemContext
    from robustbench.systems.lookup import open_system
    from robustbench.text.languages import parse_pair

    spec, *others = parse_specs(system)
    if others:
        raise InputError("translate takes one system. To compare several, use robustbench run.")
    pair, label = parse_pair(lang), default_label(spec)
    opened = open_system(spec, SystemContext(pair, device, precision))
    terminal.say(f"System {label}: {opened.description}.")
    lines, _ = _read_input(pair.source, encoding, src_column)
    translations = Evaluator(label, opened, pair, cached=False).translate(lines)
    sys.stdout.writelines(f"{translations[line].text}\n" for line in lines)
    sys.stdout.flush()
    faults = {"cut_off": "reached a length limit", "refused": "were refused", "failed": "got no answer"}
    for flag, fault in faults.items():
        if count := sum(getattr(translations[line], flag) for line in lines):
            terminal.say(f"Warning: {count} of {len(lines)} lines {fault}.")


def augment(
    lang: options.Lang,
    src: options.SourceText,
    noise: Annotated[str, Option(metavar="SPEC", help="The noiser, such as mix, keyboard+case or like:traffic.json.")],
    p: Annotated[str, Option("--p", metavar="LEVEL", help="The noise level, from 0 to 1.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the two new files. Nothing is overwritten.")],
    ref: Annotated[Path | None, Option(metavar="FILE", help="Its translation, which is copied unchanged.")] = None,
    src_column: options.SourceColumn = None,
    ref_column: options.ReferenceColumns = None,
    seed: options.Seed = 0,
    protect: options.Protect = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Write a noisy copy of a parallel corpus, to train your own system on."""
    from robustbench.corpora.readers.base import Columns
    from robustbench.noisers.apply import Noise, parse_level
    from robustbench.text.languages import parse_pair
    from robustbench.training.augmentation import CorpusFiles, write_noised_copy

    pair, level = parse_pair(lang), parse_level(p)
    chosen = Noise.parse(noise, pair.source, protect or ())
    corpus = CorpusFiles(pair, src, ref, Columns(src_column, ref_column or []), encoding)
    with terminal.progress_bars() as progress:
        result = write_noised_copy(chosen, level, seed, corpus, out, progress)
    lines = f"{result.changed_lines:,} of {result.lines:,} lines"
    terminal.result(f"The noise changed {result.noised_share:.1%} of the tokens, in {lines}.")
    terminal.result(f"Source:    {result.source}\nReference: {result.reference}")
    terminal.warn(result.warnings)
