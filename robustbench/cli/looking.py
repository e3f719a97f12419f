"""`profile`, `inspect` and `analyse`, which look at a text without translating it."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from robustbench.cli import options, terminal
from robustbench.errors import InputError
from robustbench.specs.grammar import Spec

if TYPE_CHECKING:
    from robustbench.nmt.embedders.base import Embedder
    from robustbench.text.languages import Pair


def profile(
    lang: Annotated[str, Option(metavar="PAIR", help="The language of the text, as a code (en) or a pair (en-de).")],
    noisy: Annotated[Path, Option(metavar="FILE", help="Your text as it was written, as plain lines or as a table.")],
    clean: Annotated[
        Path | None,
        Option(metavar="FILE", help="The same lines, corrected. Without them, the rates are estimated."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save the profile here, for --noise like:FILE. It quotes words that recur."),
    ] = None,
    noisy_column: options.NoisyColumn = None,
    clean_column: options.CleanColumn = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Find out which kinds of noise your own text has, and how often."""
    from robustbench.profiles import description
    from robustbench.profiles.profiling import figure_path, make_profile
    from robustbench.store.profile import MIN_LINES

    with terminal.progress_bars() as progress:
        content, warnings = make_profile(noisy, clean, (noisy_column, clean_column), lang, out, encoding, progress)
    terminal.result(f"{description.headline(content)}\n")
    if rows := description.kind_rows(content):
        terminal.table(
            ["Kind", "Edits", "Share", "Per 100 tokens", "Lines", "Examples (corrected → written)"],
            (
                [
                    row.kind,
                    f"{row.edits:,}",
                    f"{row.share:.1%}",
                    f"{row.per_100_tokens:.2f}",
                    f"{row.line_share:.0%}",
                    " | ".join(row.examples),
                ]
                for row in rows
            ),
        )
        terminal.result("")
    for note in description.notes(content):
        terminal.result(note)
    if out is not None:
        terminal.result(f"\nProfile: {out} (it quotes words that recur in your text)\nChart:   {figure_path(out)}")
        if content.lines >= MIN_LINES:
            terminal.result(
                f"To put this noise on a test set, run with: --noise {shlex.quote(str(Spec('like', str(out))))}"
            )
    terminal.warn(warnings)


_Models = Annotated[
    list[str] | None, Option("--system", metavar="NAME", help="A trained model, by its name or as model:FOLDER.")
]
_Sources = Annotated[
    list[str] | None, Option("--source", metavar="SPEC", help="An untrained embedder, as in visual,stride=5.")
]


def _embedders(
    systems: list[str] | None, sources: list[str] | None, pair: "Pair", data: list[str] | None
) -> list[dict[str, "Embedder"]]:
    """Returns the trained embedders and the untrained ones.

    The default is the pair's bpe, char and visual models. If it has no char or visual model, an untrained one is used.
    """
    from robustbench.specs.grammar import parse_specs
    from robustbench.store.folders import trained_models
    from robustbench.suites.representations import open_embedders

    if not systems and not sources:
        systems = [name for name in ("bpe", "char", "visual") if name in trained_models(pair)]
        sources = [name for name in ("char", "visual") if name not in systems]
    models, untrained = (
        [spec for value in values or [] for spec in parse_specs(value)] for values in (systems, sources)
    )
    opened = list(open_embedders(models, untrained, pair, data or []).items())
    return [dict(opened[: len(models)]), dict(opened[len(models) :])]


def inspect(
    text: Annotated[str, Argument(metavar="TEXT", help="One line in the source language.")],
    system: _Models = None,
    source: _Sources = None,
    noise: Annotated[
        str | None, Option(metavar="SPEC", help="The noiser. Default: swap, or delete for a script without spaces.")
    ] = None,
    p: Annotated[str, Option("--p", metavar="LEVEL", help="The probability that a token gets noise.")] = "1.0",
    lang: options.Lang = "de",
    seed: options.Seed = 0,
    data: options.TrainingData = None,
    out: Annotated[Path, Option(metavar="FILE", help="The PNG file for the picture.")] = Path("inspect.png"),
) -> None:
    """Show how models split one line into pieces or windows, with and without noise."""
    from robustbench.noisers.apply import Noise, parse_level
    from robustbench.reports.quotes import draw_windows
    from robustbench.store import files
    from robustbench.text.languages import parse_pair

    pair, level, clean = parse_pair(lang), parse_level(p), text.strip()
    if not clean or "\n" in clean or clean.encode(errors="ignore").decode() != clean:
        raise InputError("TEXT must be one line of UTF-8 text that is not blank.")
    if out.suffix.lower() != ".png":
        raise InputError(f"--out {out} must end in .png.")
    chosen = Noise.parse(noise or ("swap" if pair.source.spaced else "delete"), pair.source)
    lines = {"clean": clean, "noisy": chosen.apply(clean, [level], seed)[0].text}
    trained, untrained = _embedders(system, source, pair, data)
    views = []
    terminal.result(f"clean: {clean}\nnoisy: {lines['noisy']}  ({chosen.label}, p = {level})")
    for label, embedder in (trained | untrained).items():
        terminal.result(f"\n{label}")
        for name, line in lines.items():
            view, encoded = embedder.view(line), embedder.encode(line)
            # An untrained embedder has no vocabulary, so it would count every character as unknown.
            unknown = (
                f", {encoded.unknown} unknown characters"
                if encoded.unknown > 0 and (view.png or label in trained)
                else ""
            )
            shown = f"windows of {view.window} pixels, {view.stride} apart" if view.png else " ".join(view.pieces)
            terminal.result(f"  {name} ({len(encoded.units) - 1}{unknown}): {shown}")
            views += [view] if view.png else []
    if views:
        with files.owning(out):
            files.write_bytes(out, draw_windows(views)[0])
        terminal.result(f"\nPicture, clean above noisy: {out}")


def analyse(
    system: _Models = None,
    source: _Sources = None,
    noise: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="Noisers to apply. A set that comes with real noise is always measured with it."),
    ] = None,
    p: Annotated[
        list[str] | None, Option("--p", metavar="LEVELS", help="The levels of noise, as in 0.5,1.0. Default: 1.0.")
    ] = None,
    lang: options.OptionalLang = None,
    dataset: options.Dataset = None,
    src: options.OwnSource = None,
    noisy: Annotated[
        Path | None, Option(metavar="FILE", help="The same text as people really wrote it, before it was corrected.")
    ] = None,
    src_column: options.SourceColumn = None,
    noisy_column: options.NoisyColumn = None,
    encoding: options.Encoding = "utf-8",
    seed: options.Seed = 0,
    data: options.TrainingData = None,
) -> None:
    """Measure a text without translating it.

    It reports how long the text is for each model, how much longer noise makes it, its pixel density when it is drawn,
    and the kinds of edit that the noise makes.
    """
    from robustbench.corpora.plausibility import text_warnings
    from robustbench.noisers.apply import parse_levels
    from robustbench.reports.set_tables import measurement_table
    from robustbench.store.wording import counted
    from robustbench.suites import representations
    from robustbench.sweep.plan import choose_noises, choose_pair, read_corpus
    from robustbench.sweep.request import DEFAULT_LANG, Request

    request = Request.from_flags(locals() | {"lang": lang or (DEFAULT_LANG if src else None)})
    pair, levels = choose_pair(request), parse_levels(p or ["1.0"])
    corpus = read_corpus(request, pair)
    terminal.warn([*corpus.warnings, *text_warnings("source", corpus.sources, pair.source)])
    noises = choose_noises(noise or ["none"], pair.source, corpus.noisy is not None)
    trained, untrained = _embedders(system, source, pair, data)
    measured = list(representations.analyse(corpus, pair, trained | untrained, noises, levels, seed))
    size = counted(len(corpus.sources), "segment")
    terminal.report_table(measurement_table(f"{corpus.name} {pair}, {size}", measured))
