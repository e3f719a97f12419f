"""Has a system translate lines, each distinct one once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from robustbench.config.progress import Progress
from robustbench.errors import RobustbenchError
from robustbench.sweep.cache import Cache, fill
from robustbench.systems.loaded import LoadedSystem
from robustbench.text.segments import Translation


def batching_order(lines: Iterable[str]) -> list[str]:
    """Each line once, longest first. Neighbours batch well, and a resumed run forms the same batches."""
    return sorted(set(lines), key=lambda line: (-len(line), line))


def translate_lines(
    label: str, engine: LoadedSystem, lines: Sequence[str], cache: Cache | None, progress: Progress
) -> dict[str, Translation]:
    """The translation of each of the distinct lines, as one line."""
    counts = {"done": 0, "cached": 0}

    def report(done: int, cached: int) -> None:
        counts.update(done=done, cached=cached)
        status = f"{done:,} of {len(lines):,} lines" + (f", {cached:,} from the cache" if cached else "")
        progress(f"Translating with {label}", done, len(lines), status)

    def compute(texts: Sequence[str]) -> list[dict[str, Any]]:
        results: list[dict[str, Any]] = []
        for result in engine.translate(texts):
            results.append({name: value for name, value in asdict(result).items() if value is not None})
            if len(results) < len(texts):
                report(counts["done"] + 1, counts["cached"])
        if len(results) != len(texts):
            raise RobustbenchError(f"The system {label} was given {len(texts)} lines and returned {len(results)}.")
        return results

    found = fill(cache, lines, compute, engine.chunk or max(1, len(lines)), report)
    return {line: Translation(**entry) for line, entry in found.items()}


def usage(translations: Mapping[str, Translation]) -> dict[str, int]:
    """What the distinct lines took of a service, whether now or when they were cached."""
    results = [result for line, result in translations.items() if line.strip()]
    return {"requests": len(results)} | {
        name: sum(getattr(result, name) or 0 for result in results)
        for name in ("prompt_tokens", "completion_tokens", "refused", "cut_off")
    }
