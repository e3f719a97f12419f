"""Runs a Python function, which comes from the Python API or from the spec `py:MODULE:FUNCTION`."""

import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import redirect_stdout

from robustbench.config.registry import import_object
from robustbench.errors import InputError, RobustbenchError
from robustbench.systems.base import Capabilities, SystemContext, UnfinishedError
from robustbench.systems.recovery import Attempt, count_aligned
from robustbench.text.segments import Translation

Translator = Callable[[list[str]], Iterable[str]]


class FunctionSystem:
    description = "a Python callable"
    capabilities = Capabilities()
    fingerprint = None

    def __init__(self, function: Translator) -> None:
        self._function = function

    def _outputs(self, texts: Sequence[str]) -> Iterator[str]:
        result = self._function(list(texts))
        wrong = "A system must return a list of strings, and this one gave"
        # A dict would give its keys, which are usually the sources, and a set has no order.
        if not isinstance(result, Iterable) or isinstance(result, str | Mapping | Set):
            raise RobustbenchError(f"{wrong} {result!r:.80}.")
        for number, output in enumerate(result, 1):
            if not isinstance(output, str):
                raise RobustbenchError(f"{wrong} {output!r:.80} for line {number:,}.")
            yield output

    def translate(self, texts: Sequence[str]) -> list[str]:
        return list(self._outputs(texts))


class ImportedSystem(FunctionSystem):
    """A function from list[str] to list[str] in this folder or on Python's path, as py:MODULE:FUNCTION."""

    def __init__(self, context: SystemContext, name: str) -> None:
        try:
            function = import_object(name)
        except SystemExit:
            raise InputError(
                f"py:{name} cannot be imported, because its module exits when it is imported. "
                'Put the code that runs it as a script under `if __name__ == "__main__":`.'
            ) from None
        if not callable(function):
            raise InputError(f"py:{name} is not a function. The form is py:MODULE:FUNCTION.")
        super().__init__(function)
        self._name = name
        self.description = f"the Python function {name}"

    def _run(self, texts: Sequence[str]) -> Attempt:
        attempt = Attempt()
        try:
            with redirect_stdout(sys.stderr):  # what the function prints must not mix with the results
                for output in self._outputs(texts):
                    attempt.outputs.append(output)
        except InputError:
            raise
        except RobustbenchError as error:
            attempt.fault = str(error)
        except (Exception, SystemExit) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            attempt.fault = (
                f"The Python function {self._name} raised {error!r} in {place.filename}, line {place.lineno}."
            )
        if attempt.fault is None and len(attempt.outputs) != len(texts):
            attempt.fault = (
                f"The Python function {self._name} was given {len(texts):,} lines "
                f"and returned {len(attempt.outputs):,}."
            )
        return attempt

    def translate(self, texts: Sequence[str]) -> list[str]:
        attempt = self._run(texts)
        if attempt.fault is not None:
            kept = attempt.outputs[: count_aligned(texts, attempt, self._run)]
            raise UnfinishedError(attempt.fault, dict(enumerate(map(Translation, kept))))
        return attempt.outputs
