"""How long work tells its caller where it is. The command line draws it; the library stays silent."""

from collections.abc import Callable

# (what is being done, how much is done, out of how much or None, a few words of status)
Progress = Callable[[str, float, float | None, str], None]


def no_progress(task: str, done: float, total: float | None, status: str) -> None:
    """The `Progress` that shows nothing."""
