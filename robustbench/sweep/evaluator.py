"""The one way from lines and a system to their translations. Runs, remedies and `break` all use it.

A stored answer is used only for the system that gave it. A fingerprint shows that, so such answers go into the cache
that all runs share. Other answers are kept only to resume their own job, once the system has repeated some of them.
"""

import itertools
import logging
import shutil
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from robustbench.errors import RobustbenchError
from robustbench.formats import files, folders
from robustbench.noisers.draws import Draws
from robustbench.progress import Progress, no_progress
from robustbench.sweep.cache import Cache
from robustbench.sweep.sources import batching_order
from robustbench.systems.loaded import LoadedSystem
from robustbench.systems.recovery import translate_chunk
from robustbench.text.languages import Pair
from robustbench.text.segments import Translation

log = logging.getLogger(__name__)

REPEATED_LINES = 16
_REPORT_EVERY_SECONDS = 0.2


class ResumeFolder:
    """The folder `.resume` among a job's results, with the answers of the systems that have no fingerprint."""

    def __init__(self, results: Path) -> None:
        self._results, self.path = results, results / ".resume"
        self._earlier: Path | None = None

    def keep_earlier(self) -> Path:
        """Copies the results to the first free name beside them, such as `DIR.1`. A job does this at most once."""
        if self._earlier is None:
            results = self._results.resolve()
            names = (results.with_name(f"{results.name}.{number}") for number in itertools.count(1))
            earlier = next(name for name in names if not name.exists())
            with files.atomic_folder(earlier) as copy:
                shutil.copytree(results, copy, ignore=shutil.ignore_patterns(".resume", ".*.lock"), dirs_exist_ok=True)
            self._earlier = earlier
        return self._earlier

    def set_aside(self, cache: Cache) -> Path:
        """Moves one system's answers into the copy of the earlier results, and returns that copy."""
        moved = self.keep_earlier() / cache.folder.relative_to(self._results)
        moved.parent.mkdir(parents=True, exist_ok=True)
        cache.folder.rename(moved)
        return self.keep_earlier()

    def clear(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


def _some_stored_lines(cache: Cache) -> list[str]:
    """Each file holds one call of the system. They take turns, so that a late and small call is tested too."""
    draws, groups = Draws(0), []
    for path in draws.shuffled(cache.files())[:REPEATED_LINES]:
        groups.append(draws.shuffled([line for line in cache.entries(path) if line.strip()])[:REPEATED_LINES])
    return [line for turn in itertools.zip_longest(*groups) for line in turn if line][:REPEATED_LINES]


def _entry(result: Translation) -> dict[str, Any]:
    """`failed` and `retried` are left out, because they describe one attempt and not the translation."""
    return {key: value for key, value in vars(result).items() if value is not None and key not in ("failed", "retried")}


class Evaluator:
    def __init__(
        self, label: str, system: LoadedSystem, pair: Pair, resume: ResumeFolder | None = None, *, cached: bool = True
    ) -> None:
        """A system that has no fingerprint needs `resume` to keep its answers. If `cached` is false, none are kept."""
        self.label, self.system = label, system
        # The lines with text that the system got, their tokens as a server counts them, and the lines from the cache.
        self.usage = Counter(requests=0, prompt_tokens=0, completion_tokens=0, cached=0)
        self.cache: Cache | None = None
        self._unverified: ResumeFolder | None = None
        if cached and system.fingerprint is not None:
            self.cache = Cache.under(folders.cache_folder(), "translations", [system.fingerprint, pair.stored_name])
        elif cached and resume:
            self.cache, self._unverified = Cache.under(resume.path, "translations", label), resume

    def stored(self, lines: Sequence[str]) -> dict[str, Translation]:
        entries = self.cache.read(lines) if self.cache else {}
        found = ((line, Translation(**entry)) for line, entry in entries.items())
        return {line: result for line, result in found if self.system.may_cache(result)}

    def _store(self, results: Mapping[str, Translation]) -> None:
        if self.cache:
            self.cache.write({line: _entry(each) for line, each in results.items() if self.system.may_cache(each)})

    def pending(self, lines: Sequence[str]) -> list[str]:
        """The lines that have no stored answer, in their order. It does not call the system."""
        stored = self.stored(lines)
        return [line for line in lines if line not in stored]

    def _ask(self, lines: Sequence[str], answers: dict[str, Translation], report: Callable[[int], None]) -> None:
        """Fills `answers`, which also holds what can be kept if an error is raised."""
        translate_chunk(self.label, self.system, lines, answers, report)
        sent = [answer for line, answer in answers.items() if line.strip()]
        self.usage.update(
            requests=len(sent),
            prompt_tokens=sum(answer.prompt_tokens or 0 for answer in sent),
            completion_tokens=sum(answer.completion_tokens or 0 for answer in sent),
        )

    def _chunks(self, lines: Sequence[str]) -> list[Sequence[str]]:
        size = self.system.chunk or max(1, len(lines))
        return [lines[start : start + size] for start in range(0, len(lines), size)]

    def _verify(self, cache: Cache, resume: ResumeFolder) -> None:
        """Asks for a few stored lines again. If any answer differs, none of the stored ones is used."""
        stored = self.stored(_some_stored_lines(cache))
        if not stored:
            return
        answers: dict[str, Translation] = {}
        for chunk in self._chunks(batching_order(stored)):
            again: dict[str, Translation] = {}
            self._ask(chunk, again, lambda _: None)
            answers |= {line: answer for line, answer in again.items() if not answer.failed}
        if not answers:
            raise RobustbenchError(
                f"{self.label} gave no answer for {len(stored)} lines that it translated before. Its stored "
                "translations are kept. Run the same command again when it works."
            )
        if changed := sum(answer.text != stored[line].text for line, answer in answers.items()):
            log.warning(
                "%s now translates %d of %d stored lines differently, so it starts over. The earlier run is kept in "
                "%s. If its outputs vary although the system stays the same, add version=NAME to its spec.",
                *(self.label, changed, len(answers), resume.set_aside(cache)),
            )
        else:
            log.info("%s translated %d stored lines as before, so its stored work is used.", self.label, len(answers))

    def _translate_chunk(self, lines: Sequence[str], report: Callable[[int], None]) -> dict[str, Translation]:
        translated: dict[str, Translation] = {}
        try:
            self._ask(lines, translated, report)
        except Exception:
            self._store(translated)
            raise
        try:
            self._store(translated)
        except OSError as error:
            # Stopping costs a system with chunks only one chunk. One without chunks would lose all its work.
            if self.system.chunk is not None:
                raise
            log.warning(
                "The translations of %s could not be cached, but this run still uses them. %s", self.label, error
            )
        return translated

    def translate(self, lines: Sequence[str], progress: Progress = no_progress) -> dict[str, Translation]:
        """The translation of each line. What is not stored yet is translated once, and stored a chunk at a time."""
        if self.cache and self._unverified:
            self._verify(self.cache, self._unverified)
            self._unverified = None
        lines = batching_order(lines)
        found = self.stored(lines)
        self.usage["cached"] += sum(bool(line.strip()) for line in found)
        from_cache = f", {len(found):,} from the cache" if found else ""
        task, reported = f"Translating with {self.label}", 0.0

        def report(done: int) -> None:
            nonlocal reported
            progress(task, done, len(lines), f"{done:,} of {len(lines):,} lines{from_cache}")
            reported = time.monotonic()

        def report_unstored(count: int) -> None:
            if time.monotonic() - reported > _REPORT_EVERY_SECONDS and len(found) + count < len(lines):
                report(len(found) + count)

        report(len(found))
        for chunk in self._chunks([line for line in lines if line not in found]):
            found |= self._translate_chunk(chunk, report_unstored)
            report(len(found))
        return found
