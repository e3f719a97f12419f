"""Runs a Python callable."""

import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from pathlib import Path

from robustbench.errors import InputError, RobustbenchError
from robustbench.systems.base import Capabilities, SystemContext

Translator = Callable[[list[str]], Iterable[str]]


class FunctionSystem:
    description = "a Python callable"
    capabilities = Capabilities()
    fingerprint = None

    def __init__(self, function: Translator) -> None:
        self._function = function

    def translate(self, texts: Sequence[str]) -> list[str]:
        result = self._function(list(texts))
        outputs = list(result) if isinstance(result, Iterable) and not isinstance(result, str) else None
        if outputs is None or not all(isinstance(output, str) for output in outputs):
            raise RobustbenchError(f"A system must return a list of strings, and this one gave {result!r:.80}.")
        return outputs


class ImportedSystem(FunctionSystem):
    """A function from list[str] to list[str] in this folder or on Python's path, as py:MODULE:FUNCTION."""

    def __init__(self, setting: SystemContext, name: str) -> None:
        # As `python -m` would have it; but last, so that a file here hides no installed module.
        sys.path += [str(Path.cwd())] * (str(Path.cwd()) not in sys.path)
        try:
            function = pkgutil.resolve_name(name)
        except Exception as error:  # the module is the user's, and may raise anything
            raise InputError(
                f"py:{name} cannot be imported: {error}. Its module must be in this folder, installed or on PYTHONPATH."
            ) from None
        if not callable(function):
            raise InputError(f"py:{name} is not a function. The form is py:MODULE:FUNCTION.")
        super().__init__(function)
        self.description = f"the Python function {name}"

    def translate(self, texts: Sequence[str]) -> list[str]:
        try:
            with redirect_stdout(sys.stderr):  # what it prints is no part of the results
                return super().translate(texts)
        except RobustbenchError:
            raise
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise RobustbenchError(
                f"T{self.description[1:]} raised {error!r} in {place.filename}, line {place.lineno}."
            ) from error
