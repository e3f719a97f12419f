"""What a system is: a list of lines in, their translations out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from robustbench.text.languages import Pair
from robustbench.text.segments import Translation


@dataclass(frozen=True)
class SystemContext:
    """What a run asks of all its systems."""

    pair: Pair
    device: str = "auto"
    precision: str = "auto"


class System(Protocol):
    """An adapter is built as `Adapter(setting, argument, **options)`, and checks all that it can there.

    The argument is passed only if the spec has one. Its options are its keyword-only parameters. It may also have:

    - `chunk`: the most lines in one call, after which they are cached. The default is 1,024, and None is all.
    - `settings`: with no fingerprint, what is known to decide the outputs beyond the spec, as JSON.
    - `view(text)`: a `View` of what it sees of a text.
    - `prepare(texts)`: told all the lines of a sweep before any system starts.
    - `requests(texts)`: how many calls to a service those lines take.
    """

    description: str

    @property
    def fingerprint(self) -> Mapping[str, Any] | None:
        """All that can change an output, as JSON. None if that cannot be known."""

    def translate(self, texts: Sequence[str]) -> Iterable[Translation | str]:
        """One for each text, in order. If they are yielded as they come, the progress bar follows."""
