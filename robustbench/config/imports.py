"""Imports the user's own function or class, as a spec of the form `py:MODULE:NAME` names it."""

import pkgutil
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from robustbench.errors import InputError


def import_object(name: str) -> Any:
    """Imports `MODULE:NAME` from Python's path or from the current folder."""
    # The current folder comes last, so that a file in it cannot hide an installed module.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        with redirect_stdout(sys.stderr):  # what the module prints must not mix with the results
            return pkgutil.resolve_name(name)
    except Exception as error:  # the user's module may raise anything
        raise InputError(
            f"py:{name} cannot be imported: {error}. The form is py:MODULE:NAME, without .py. "
            "The module must be in this folder, installed, or on PYTHONPATH."
        ) from None
