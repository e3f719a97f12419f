"""The `profile` command."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from robustbench.cli import options, terminal
from robustbench.config.specs import Spec


def profile(
    lang: Annotated[str, Option(metavar="PAIR", help="The language of the text, as a code (en) or a pair (en-de).")],
    noisy: Annotated[Path, Option(metavar="FILE", help="Your text as it was written, as plain lines or as a table.")],
    clean: Annotated[
        Path | None,
        Option(metavar="FILE", help="The same lines, corrected. Without them, the rates are estimated."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save the profile here, for --noise like:FILE. It quotes words of your text."),
    ] = None,
    noisy_column: options.NoisyColumn = None,
    clean_column: options.CleanColumn = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Find out which kinds of noise your own text has, and how often."""
    from robustbench.analysis.profile import summary
    from robustbench.analysis.profile.api import figure_path, make_profile
    from robustbench.formats.profile import MIN_LINES

    with terminal.progress_bars() as progress:
        content, warnings = make_profile(noisy, clean, (noisy_column, clean_column), lang, out, encoding, progress)
    terminal.result(f"{summary.headline(content)}\n")
    if rows := summary.kind_rows(content):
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
    for note in summary.notes(content):
        terminal.result(note)
    if out is not None:
        terminal.result(f"\nProfile: {out} (it quotes words of your text)\nChart:   {figure_path(out)}")
        if content.lines >= MIN_LINES:
            terminal.result(
                f"To put this noise on a test set, run with: --noise {shlex.quote(str(Spec('like', str(out))))}"
            )
    for warning in warnings:
        terminal.say(f"Warning: {warning}")
