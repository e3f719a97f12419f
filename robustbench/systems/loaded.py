"""A system as a sweep uses it: an adapter, its defence, and defaults for what the adapter leaves out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from robustbench.config import limits
from robustbench.errors import RobustbenchError
from robustbench.systems.base import System
from robustbench.text.lines import one_line
from robustbench.text.segments import Translation, View

_CHUNK = 1024


@dataclass(frozen=True)
class LoadedSystem:
    adapter: System
    description: str
    fingerprint: Mapping[str, Any] | None
    clean: Callable[[str], str] = str

    @classmethod
    def plain(cls, adapter: System) -> "LoadedSystem":
        return cls(adapter, adapter.description, adapter.fingerprint)

    @property
    def chunk(self) -> int | None:
        return getattr(self.adapter, "chunk", _CHUNK)

    @property
    def settings(self) -> Mapping[str, Any]:
        return getattr(self.adapter, "settings", {})

    def translate(self, texts: Sequence[str]) -> Iterator[Translation]:
        for output in self.adapter.translate([self.clean(text) for text in texts]):
            result = output if isinstance(output, Translation) else Translation(output)
            if len(result.text) > limits.REPLY:
                raise RobustbenchError(
                    f"An output of {self.description} is over the limit of {limits.REPLY:,} characters."
                )
            yield replace(result, text=one_line(result.text))

    def view(self, text: str) -> View | None:
        return self.adapter.view(self.clean(text)) if hasattr(self.adapter, "view") else None

    def prepare(self, texts: Sequence[str]) -> None:
        if hasattr(self.adapter, "prepare"):
            self.adapter.prepare([self.clean(text) for text in texts])

    def requests(self, texts: Sequence[str]) -> int | None:
        return self.adapter.requests(texts) if hasattr(self.adapter, "requests") else None
