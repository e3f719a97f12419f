"""Imports the user's own function or class, as a spec of the form `py:MODULE:NAME` names it."""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from robustbench.errors import InputError

_left_out: ContextVar[list[str] | None] = ContextVar("left_out", default=None)


@contextmanager
def importing_nothing() -> Iterator[list[str]]:
    """For a dry run: importing a module runs its code. The list receives each name that was not imported."""
    token = _left_out.set(names := list[str]())
    try:
        yield names
    finally:
        _left_out.reset(token)


def is_dry_run() -> bool:
    return _left_out.get() is not None


def _stand_in(text: str) -> str:
    """A dry run calls this only as a noiser. It changes every token, so the lines are counted generously."""
    return f"{text}?"


def import_object(name: str) -> Any:
    """Imports `MODULE:NAME` from Python's path or from the current folder. A dry run only looks for the module."""
    # The current folder comes last, so that a file in it cannot hide an installed module.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        if (left_out := _left_out.get()) is not None:
            package = name.partition(":")[0].partition(".")[0]  # looking for a module inside it would import it
            if package not in sys.modules and find_spec(package) is None:
                raise ModuleNotFoundError(f"No module named {package!r}")
            left_out.append(f"py:{name}")
            return _stand_in
        with redirect_stdout(sys.stderr):  # what the module prints must not mix with the results
            return pkgutil.resolve_name(name)
    except Exception as error:  # the user's module may raise anything
        raise InputError(
            f"py:{name} cannot be imported: {error}. The form is py:MODULE:NAME, without .py. "
            "The module must be in this folder, installed, or on PYTHONPATH."
        ) from None
