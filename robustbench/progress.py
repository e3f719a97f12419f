"""How a long task reports its progress. The command line shows it, and the library itself prints nothing."""

from collections.abc import Callable

# The arguments are: the task, how much is done, the total (None if it is unknown), and a few words of status.
Progress = Callable[[str, float, float | None, str], None]


def no_progress(task: str, done: float, total: float | None, status: str) -> None:
    """The `Progress` that shows nothing."""
