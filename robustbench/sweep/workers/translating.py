"""Has a system translate the lines that its cache lacks, and stores them a chunk at a time."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from robustbench.config import folders
from robustbench.config.progress import Progress
from robustbench.errors import RobustbenchError
from robustbench.sweep.cache import Cache
from robustbench.systems.base import UnfinishedError
from robustbench.systems.loaded import LoadedSystem
from robustbench.text.languages import Pair
from robustbench.text.segments import Translation

log = logging.getLogger(__name__)

Timing = Callable[[int, float], None]  # is told that so many characters took so many seconds

_REPORT_EVERY_SECONDS = 0.2


def translation_cache(system: LoadedSystem, pair: Pair) -> Cache | None:
    """The cache that all runs share. A system without a fingerprint has none."""
    if system.fingerprint is None:
        return None
    return Cache.under(folders.cache_folder(), "translations", [system.fingerprint, pair.stored_name])


def _entry(result: Translation) -> dict[str, Any]:
    # These two describe one attempt and not the translation, and the first release cannot read them.
    left_out = ("failed", "retried")
    return {name: value for name, value in vars(result).items() if value is not None and name not in left_out}


def _store(cache: Cache | None, system: LoadedSystem, results: Mapping[str, Translation]) -> None:
    if cache:
        cache.write({line: _entry(result) for line, result in results.items() if system.may_cache(result)})


def _read(cache: Cache, system: LoadedSystem, lines: Sequence[str]) -> dict[str, Any]:
    if system.capabilities.remote:  # the first release also stored a server's faulty answers
        return cache.read(lines, lambda entry: system.may_cache(Translation(**entry)))
    return cache.read(lines)


def untranslated(cache: Cache, system: LoadedSystem, lines: Sequence[str]) -> list[str]:
    """The lines that the cache lacks, in their order."""
    stored = _read(cache, system, lines)
    return [line for line in lines if line not in stored]


def _counts_now_and_then(outputs: Iterator[Translation], results: list[Translation]) -> Iterator[int]:
    """Collects the outputs in `results`, and yields their number a few times a second."""
    reported = time.monotonic()
    for output in outputs:
        results.append(output)
        if time.monotonic() - reported > _REPORT_EVERY_SECONDS:
            yield len(results)
            reported = time.monotonic()


def _translate_chunk(
    label: str,
    system: LoadedSystem,
    texts: Sequence[str],
    cache: Cache | None,
    report: Callable[[int], None],
    timing: Timing,
) -> dict[str, Translation]:
    results: list[Translation] = []
    timed, since = 0, time.monotonic()
    try:
        for count in _counts_now_and_then(system.translate(texts), results):
            if count < len(texts):
                report(count)
            # A system with no chunks is timed while it works. The wait for its first line is its start-up time.
            if system.chunk is None:
                if timed:
                    timing(sum(map(len, texts[timed:count])), time.monotonic() - since)
                timed, since = count, time.monotonic()
    except UnfinishedError as error:
        _store(cache, system, {texts[position]: result for position, result in error.finished.items()})
        raise
    if len(results) != len(texts):
        raise RobustbenchError(f"The system {label} was given {len(texts)} lines and returned {len(results)}.")
    translated = dict(zip(texts, results, strict=True))
    try:
        _store(cache, system, translated)
    except OSError as error:
        # Stopping costs a system with chunks only one chunk. One without chunks would lose all its work.
        if system.chunk is not None:
            raise
        log.warning("The translations of %s could not be cached, but this run still uses them. %s", label, error)
    timing(sum(map(len, texts[timed:])), time.monotonic() - since)
    return translated


def translate_lines(
    label: str,
    system: LoadedSystem,
    lines: Sequence[str],
    cache: Cache | None,
    progress: Progress,
    timing: Timing = lambda characters, seconds: None,
) -> dict[str, Translation]:
    """Returns the translation of each line. The lines must be distinct, and are best given in `batching_order`."""
    found = {line: Translation(**entry) for line, entry in _read(cache, system, lines).items()} if cache else {}
    from_cache = f", {len(found):,} from the cache" if found else ""
    pending = [line for line in lines if line not in found]

    def report(unstored: int = 0) -> None:
        done = len(found) + unstored
        progress(f"Translating with {label}", done, len(lines), f"{done:,} of {len(lines):,} lines{from_cache}")

    report()
    size = system.chunk or max(1, len(pending))
    for start in range(0, len(pending), size):
        found |= _translate_chunk(label, system, pending[start : start + size], cache, report, timing)
        report()
    return found
