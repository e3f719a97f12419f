"""Runs the user's own noiser, given as `py:MODULE:NAME` or passed to `robustbench.run`, and checks what it returns."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from copy import copy
from typing import Any

from robustbench.errors import InputError, RobustbenchError
from robustbench.noisers.base import Proposal
from robustbench.noisers.draws import Draws

# The first calls are made twice, to find a noiser that takes random numbers from anywhere but `draws`.
_REPEATED_CALLS = 50


def is_noiser(thing: Any) -> bool:
    """Whether a class or an object has the method of one of the two noiser protocols."""
    return hasattr(thing, "corrupt") or hasattr(thing, "propose")


def _as_corrupt(function: Any, name: str) -> Callable[[str, Draws], str]:
    """The function in a form that takes a token and draws, whether or not it uses the draws."""
    if not callable(function) or inspect.isclass(function):
        raise InputError(f"{name} is not a noiser. Give a function, or a class with the method corrupt or propose.")
    with suppress(ValueError):  # some built-in functions have no signature
        parameters = inspect.signature(function).parameters
        positional = [each for each in parameters.values() if each.kind <= each.POSITIONAL_OR_KEYWORD]
        required = [each for each in positional if each.default is each.empty]
        if len(required) > 2 or not parameters:
            raise InputError(f"{name} must take a token, or a token and draws, and return the noisy token.")
        if len(required) == 2:
            return function
        if "draws" in parameters:
            return lambda token, draws: function(token, draws=draws)
    return lambda token, draws: function(token)


def _code_hash(noiser: Any) -> dict[str, str]:
    """Changes when the user edits the function or class, so that a run does not mix the old noise with the new."""
    try:
        source = inspect.getsource(noiser if inspect.isroutine(noiser) else type(noiser))
    except (OSError, TypeError):
        return {}
    return {"code": hashlib.sha256(source.encode()).hexdigest()}


class OwnNoiser:
    """Wraps a function or a noiser object, and turns its mistakes into clear errors."""

    def __init__(self, noiser: Any, name: str) -> None:
        self._noiser, self._name, self._calls = noiser, name, 0
        self._corrupt = getattr(noiser, "corrupt", None) if is_noiser(noiser) else _as_corrupt(noiser, name)
        self.version = getattr(noiser, "version", 1)
        self.takes_gap = getattr(noiser, "takes_gap", False)
        self.identity = _code_hash(noiser) | getattr(noiser, "identity", {})

    def _call(self, method: Any, text: str, draws: Draws) -> Any:
        self._calls += 1
        try:
            with redirect_stdout(sys.stderr):  # what it prints must not mix with the noisy text
                result = method(text, copy(draws))
                again = method(text, draws) if self._calls <= _REPEATED_CALLS else result
        except RobustbenchError:
            raise
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise RobustbenchError(
                f"The noiser {self._name} raised {error!r} on {text!r:.60}, in {place.filename}, line {place.lineno}."
            ) from error
        if isinstance(result, str | list) and again != result:
            raise InputError(
                f"The noiser {self._name} gave two different results for {text!r:.60}, so its noise cannot be "
                "repeated. Take random numbers from its second argument, as in draws.choice(items), not from random."
            )
        return result

    def corrupt(self, token: str, draws: Draws) -> str:
        noisy = self._call(self._corrupt, token, draws)
        if not isinstance(noisy, str) or "\n" in noisy:
            raise RobustbenchError(
                f"The noiser {self._name} returned {noisy!r:.60} for the token {token!r:.60}. "
                "It must return one string with no line break."
            )
        return noisy

    def propose(self, segment: str, draws: Draws) -> list[Proposal]:
        return self._call(lambda *arguments: list(self._noiser.propose(*arguments)), segment, draws)
