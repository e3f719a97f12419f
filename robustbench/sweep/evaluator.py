"""The one way from lines and a system to their translations. Runs, remedies and `break` all use it.

A stored answer is used only for the system that gave it. A fingerprint shows that, so such answers go into the cache
that all runs share. Other answers are kept only to resume their own job, once the system has repeated some of them.
"""

import itertools
import logging
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from robustbench.config import folders
from robustbench.config.progress import Progress, no_progress
from robustbench.errors import RobustbenchError
from robustbench.formats import files
from robustbench.noisers.draws import Draws
from robustbench.sweep.cache import Cache
from robustbench.sweep.sources import batching_order
from robustbench.systems.base import UnfinishedError
from robustbench.systems.loaded import LoadedSystem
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
                shutil.copytree(results, copy, ignore=shutil.ignore_patterns(".resume", ".lock"), dirs_exist_ok=True)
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


class Evaluator:
    def __init__(
        self, label: str, system: LoadedSystem, pair: Pair, resume: ResumeFolder | None = None, *, cached: bool = True
    ) -> None:
        """A system that has no fingerprint needs `resume` to keep its answers. If `cached` is false, none are kept."""
        self.label, self.system = label, system
        self.asked = self.reused = 0  # the lines with text that the system got, and those that came from the cache
        self.cache: Cache | None = None
        self._unverified: ResumeFolder | None = None
        if cached and system.fingerprint is not None:
            self.cache = Cache.under(folders.cache_folder(), "translations", [system.fingerprint, pair.stored_name])
        elif cached and resume:
            self.cache, self._unverified = Cache.under(resume.path, "translations", label), resume

    def _stored(self, lines: Sequence[str]) -> dict[str, Translation]:
        entries = self.cache.read(lines) if self.cache else {}
        found = ((line, Translation(**entry)) for line, entry in entries.items())
        return {line: result for line, result in found if self.system.may_cache(result)}

    def _store(self, results: Mapping[str, Translation]) -> None:
        # `failed` and `retried` describe one attempt, and not the translation.
        entries = {
            line: {
                name: value
                for name, value in vars(result).items()
                if name not in ("failed", "retried") and value is not None
            }
            for line, result in results.items()
            if self.system.may_cache(result)
        }
        if self.cache:
            self.cache.write(entries)

    def pending(self, lines: Sequence[str]) -> list[str]:
        """The lines that have no stored answer, in their order. It does not call the system."""
        stored = self._stored(lines)
        return [line for line in lines if line not in stored]

    def _ask(self, lines: Sequence[str], report: Callable[[int], None] = lambda count: None) -> dict[str, Translation]:
        results: list[Translation] = []
        reported = time.monotonic()
        for result in self.system.translate(lines):
            results.append(result)
            if time.monotonic() - reported > _REPORT_EVERY_SECONDS and len(results) < len(lines):
                report(len(results))
                reported = time.monotonic()
        if len(results) != len(lines):
            raise RobustbenchError(f"The system {self.label} was given {len(lines)} lines and returned {len(results)}.")
        self.asked += sum(bool(line.strip()) for line in lines)
        return dict(zip(lines, results, strict=True))

    def _chunks(self, lines: Sequence[str]) -> list[Sequence[str]]:
        size = self.system.chunk or max(1, len(lines))
        return [lines[start : start + size] for start in range(0, len(lines), size)]

    def _verify(self, cache: Cache, resume: ResumeFolder) -> None:
        """Asks for a few stored lines again. If any answer differs, none of the stored ones is used."""
        stored = self._stored(_some_stored_lines(cache))
        if not stored:
            return
        answers = {
            line: answer
            for part in self._chunks(batching_order(stored))
            for line, answer in self._ask(part).items()
            if not answer.failed
        }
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
        try:
            translated = self._ask(lines, report)
        except UnfinishedError as error:
            self._store({lines[position]: result for position, result in error.finished.items()})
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
        found = self._stored(lines)
        self.reused += sum(bool(line.strip()) for line in found)
        from_cache = f", {len(found):,} from the cache" if found else ""

        def report(unstored: int = 0) -> None:
            done = len(found) + unstored
            progress(
                f"Translating with {self.label}", done, len(lines), f"{done:,} of {len(lines):,} lines{from_cache}"
            )

        report()
        for chunk in self._chunks([line for line in lines if line not in found]):
            found |= self._translate_chunk(chunk, report)
            report()
        return found
