"""Measures how machine translation degrades on noisy input.

The names in `__all__` and the command line are the public interface. All modules are internal.
"""

from typing import TYPE_CHECKING, Any

from robustbench.errors import InputError, RobustbenchError
from robustbench.version import __version__

if TYPE_CHECKING:
    from robustbench.analysis.profile.api import ProfileResult, profile
    from robustbench.api import Result, run

__all__ = ["InputError", "ProfileResult", "Result", "RobustbenchError", "__version__", "profile", "run"]


def __getattr__(name: str) -> Any:
    # On use, so that the command line starts without pandas and matplotlib.
    if name in ("Result", "run"):
        from robustbench import api

        return getattr(api, name)
    if name in ("ProfileResult", "profile"):
        from robustbench.analysis.profile import api as profiling

        return getattr(profiling, name)
    raise AttributeError(f"module 'robustbench' has no attribute '{name}'")
