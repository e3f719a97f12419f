"""A system as the other packages use it. Only this module knows which members of an adapter are optional."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from robustbench.errors import RobustbenchError
from robustbench.specs import limits
from robustbench.systems.base import Capabilities, System, UnfinishedError
from robustbench.systems.prompts import answer_after_reasoning
from robustbench.text.lines import one_line
from robustbench.text.segments import Translation, View

_CHUNK = 1024


@dataclass(frozen=True)
class LoadedSystem:
    adapter: System
    description: str
    fingerprint: Mapping[str, Any] | None
    clean: Callable[[str], str] = str  # the defence, which every line passes before the adapter gets it

    @classmethod
    def plain(cls, adapter: System) -> "LoadedSystem":
        """The adapter without a defence."""
        return cls(adapter, adapter.description, adapter.fingerprint)

    @property
    def capabilities(self) -> Capabilities:
        return getattr(self.adapter, "capabilities", None) or Capabilities()

    @property
    def runs_in_workers(self) -> bool:
        """Whether other processes can translate for it. They pass on their results through the cache."""
        local = not self.capabilities.remote and not self.capabilities.needs_all_lines
        return local and self.fingerprint is not None

    @property
    def precision(self) -> str | None:
        """The number format that it really computes in, if its fingerprint says so."""
        return (self.fingerprint or {}).get("precision")

    @property
    def chunk(self) -> int | None:
        return getattr(self.adapter, "chunk", _CHUNK)

    @property
    def settings(self) -> Mapping[str, Any]:
        return getattr(self.adapter, "settings", {})

    @property
    def language_codes(self) -> Mapping[str, str]:
        return getattr(self.adapter, "language_codes", {})

    @property
    def training_data(self) -> tuple[str, ...]:
        return tuple(getattr(self.adapter, "training_data", ()))

    def on_device(self, device_type: str) -> "LoadedSystem":
        """This system with the fingerprint that it will have in a worker on that type of device."""
        if self.fingerprint is None or not self.capabilities.uses_device:
            return self
        return replace(self, fingerprint={**self.fingerprint, "device": device_type})

    def may_cache(self, result: Translation) -> bool:
        """Whether a result may be stored, and whether a stored one may be used. If not, the line is asked for again.

        Earlier releases stored a server's empty and cut-off replies and its reasoning, so these are recognised too.
        """
        if result.failed or not self.capabilities.remote:
            return not result.failed
        whole = bool(result.text) and not result.refused and not result.cut_off
        return whole and answer_after_reasoning(result.text) is None

    def _checked(self, output: Translation | str) -> Translation:
        result = output if isinstance(output, Translation) else Translation(output)
        if len(result.text) > limits.REPLY:
            raise RobustbenchError(f"An output of {self.description} is over the limit of {limits.REPLY:,} characters.")
        if result.text.isprintable():  # a quick test that passes most lines: it has no line break and no surrogate
            return result
        # JSON can carry half of a surrogate pair, which UTF-8 cannot store. It becomes U+FFFD.
        text = result.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return replace(result, text=one_line(text))

    def translate(self, texts: Sequence[str]) -> Iterator[Translation]:
        """The results are final only if no error follows them. An `UnfinishedError` holds those that can be kept."""
        try:
            yield from map(self._checked, self.adapter.translate([self.clean(text) for text in texts]))
        except UnfinishedError as error:
            error.finished = {position: self._checked(result) for position, result in error.finished.items()}
            raise

    def view(self, text: str) -> View | None:
        return cast(Any, self.adapter).view(self.clean(text)) if self.capabilities.shows_input else None

    def prepare(self, texts: Sequence[str]) -> None:
        if self.capabilities.needs_all_lines:
            cast(Any, self.adapter).prepare([self.clean(text) for text in texts])

    def requests(self, texts: Sequence[str]) -> int | None:
        """How many requests to a server the lines take. It sends none."""
        return cast(Any, self.adapter).requests(texts) if self.capabilities.remote else None

    def estimate_tokens(self, texts: Sequence[str]) -> tuple[int, int] | None:
        """About how many prompt tokens and completion tokens a server will count. It sends no request."""
        estimate = getattr(self.adapter, "estimate_tokens", None)
        return estimate(texts) if estimate else None
