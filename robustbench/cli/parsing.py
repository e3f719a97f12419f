"""The rules about flags that hold for every command."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from robustbench.cli import terminal
from robustbench.config.imports import importing_nothing
from robustbench.errors import InputError

# A parser keeps the last value of a repeated flag. For these flags, that would drop some of the user's input.
_INPUTS = "--src --ref --noisy --clean --src-column --noisy-column --clean-column --dataset --lang --noise --system"


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for flag, count in Counter(each.opts[0] for each in given if not each.multiple).items():
            if count > 1 and flag in _INPUTS.split():
                raise InputError(f"{flag} was given {count} times, but this command takes it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        if not ctx.params.get("dry_run"):
            return super().invoke(ctx)
        with importing_nothing() as left_out:
            super().invoke(ctx)
        if left_out:
            terminal.result(
                f"A dry run imports no py: module, so this code was not tested: {', '.join(dict.fromkeys(left_out))}. "
                "A py: noiser is counted as if it changed every token that it chooses."
            )
        return None
