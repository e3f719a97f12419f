"""The `augment` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from robustbench.cli import options, terminal
from robustbench.cli.filters import Protect


def augment(
    lang: options.Lang,
    src: Annotated[Path, Option(metavar="FILE", help="The source text: plain lines, a table, TMX, XLIFF, PO or SRT.")],
    noise: Annotated[str, Option(metavar="SPEC", help="The noiser, such as mix, keyboard+case or like:traffic.json.")],
    p: Annotated[str, Option("--p", metavar="LEVEL", help="The noise level, from 0 to 1.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the two new files. Nothing is overwritten.")],
    ref: Annotated[Path | None, Option(metavar="FILE", help="Its translation, which is copied unchanged.")] = None,
    src_column: options.SourceColumn = None,
    ref_column: options.ReferenceColumns = None,
    seed: options.Seed = 0,
    protect: Protect = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Write a noisy copy of a parallel corpus, to train your own system on."""
    from robustbench.corpora.readers.base import Columns
    from robustbench.noisers.levels import parse_level
    from robustbench.noisers.noise import Noise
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
    for warning in result.warnings:
        terminal.say(f"Warning: {warning}")
