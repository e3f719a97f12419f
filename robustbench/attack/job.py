"""A search over a whole test set, from the user's request to the folder of results."""

import logging
import math
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from robustbench.attack import cases
from robustbench.attack.candidates import Candidate, Edits, candidates_by_token, count_combinations, edited
from robustbench.attack.cases import BrokenShare, Case, CaseEdit, Criteria, Summary
from robustbench.attack.judge import Trial
from robustbench.attack.search import Found, Search, run_together
from robustbench.attack.target import TestedSystem
from robustbench.config import limits
from robustbench.config.progress import Progress, no_progress
from robustbench.corpora.checks import corpus_warnings
from robustbench.errors import InputError
from robustbench.formats import files
from robustbench.noisers.draws import Draws
from robustbench.sweep.cache import digest
from robustbench.sweep.request import Request
from robustbench.sweep.resolve.selection import choose_noises, choose_pair, read_corpus, select_segments
from robustbench.version import __version__

log = logging.getLogger(__name__)

DEFAULT_NOISE, DEFAULT_METRIC, DEFAULT_DROP = "mix", "chrf", "50%"
DEFAULT_QUERIES, DEFAULT_MAX_EDITS = 60, 3
_MOST_QUERIES, _MOST_EDITS = 10_000, 10
_BLOCK_QUERIES = 60_000  # the segments that are searched together may make this many
_RESUME = ".resume"


@dataclass(frozen=True)
class SearchOptions:
    """The flags that `break` has beyond those of `run`. None means the default."""

    drop: str | float | None = None
    queries: int | None = None
    max_edits: int | None = None


def _bounded(flag: str, value: int | None, default: int, most: int) -> int:
    if value is not None and not 1 <= value <= most:
        raise InputError(f"{flag} takes a number from 1 to {most:,}, not {value}.")
    return value or default


def _share(edits: int, broken: int, segments: int) -> BrokenShare:
    """With Wilson's score interval, which is still right when none or all of the segments broke."""
    z = 1.959964
    middle = (broken + z**2 / 2) / (segments + z**2)
    margin = z * math.sqrt(broken * (segments - broken) / segments + z**2 / 4) / (segments + z**2)
    share, low, high = (round(value, 6) + 0.0 for value in (broken / segments, middle - margin, middle + margin))
    return BrokenShare(edits=edits, broken=broken, share=share, low=low, high=high)


def outcome_of(target: TestedSystem, index: int, trial: Trial) -> dict[str, object]:
    """The fields of a case that depend on the system."""
    return {
        "checks": list(trial.checks),
        "clean_checks": target.judge.clean_failures[index],
        "clean_score": round(target.judge.clean_scores[index], 4),
        "score": round(trial.score, 4),
        "clean_output": target.judge.clean[index].text,
        "output": trial.output,
    }


class SearchJob:
    """Building it checks the call, so that a wrong one fails before anything is translated."""

    def __init__(self, request: Request, options: SearchOptions) -> None:
        self.queries = _bounded("--queries", options.queries, DEFAULT_QUERIES, _MOST_QUERIES)
        self.max_edits = _bounded("--max-edits", options.max_edits, DEFAULT_MAX_EDITS, _MOST_EDITS)
        self._request, pair = request, choose_pair(request)
        self.corpus, _ = select_segments(read_corpus(request, pair), request)
        limits.check("queries", len(self.corpus.sources) * self.queries, limits.SWEEP, "Use --sample or --queries.")
        self.segments = [index for index, source in enumerate(self.corpus.sources) if source.strip()]
        self.noises = choose_noises(request.noises or [DEFAULT_NOISE], pair.source, protect=request.protect)
        if not self.noises:
            raise InputError("break needs a noiser to take its edits from, such as --noise keyboard.")
        if not any(map(self.candidates, self.segments)):
            labels = ", ".join(noise.label for noise in self.noises)
            raise InputError(f"The noise ({labels}) changes nothing in this text. Choose another with --noise.")
        self._criteria = Criteria(
            lang=str(pair),
            metric=",".join(map(str, request.metrics)) or DEFAULT_METRIC,
            drop=DEFAULT_DROP if options.drop is None else str(options.drop),
            checks=list(request.checks),
        )
        self.target = TestedSystem(request, self.corpus, self._criteria)
        self._id = self._signature()
        name = re.sub("[:/]", "-", self.corpus.name)
        self.folder = request.out or request.results / f"break-{name}-{pair.codes}-{self._id[:8]}"
        self._check_folder()
        for warning in corpus_warnings(self.corpus, pair):
            log.warning("%s", warning)

    def _signature(self) -> str:
        target = self.target
        system = [target.label, dict(target.system.fingerprint or target.system.settings)]
        rule = [
            self._criteria.model_dump(),
            target.metric.signature,
            [each.signature for each in target.checks.values()],
        ]
        search = [[noise.signature() for noise in self.noises], self._request.seed, self.queries, self.max_edits]
        return digest([self.corpus.digest(), system, rule, search])[:12]

    def _check_folder(self) -> None:
        if (self.folder / cases.SUMMARY).exists():
            if cases.read_summary(self.folder).id != self._id:
                raise InputError(
                    f"{self.folder} holds a different search, which is not overwritten. Choose another --out."
                )
        elif not files.is_free(self.folder) and not (self.folder / _RESUME / self._id).is_dir():
            raise InputError(f"{self.folder} exists and is not empty. Choose a new or empty folder for --out.")

    def candidates(self, index: int) -> list[list[Candidate]]:
        return candidates_by_token(self.corpus.sources[index], self.noises, self._request.seed, self.queries)

    def start_search(self, index: int) -> Search:
        draws = Draws.for_segment(self._request.seed, "break", self.corpus.sources[index])
        return Search(self.candidates(index), self.queries, draws)

    def most_queries(self) -> list[int]:
        """For each segment that is not blank, with the query for its clean source."""
        possible = (count_combinations(self.candidates(index), self.max_edits) for index in self.segments)
        return [1 + min(count, self.queries) for count in possible]

    def try_edits(self, queries: Sequence[tuple[int, Edits]], progress: Progress = no_progress) -> list[Trial]:
        sources, language = self.corpus.sources, self.target.pair.source
        texts = [(index, edited(sources[index], edits, language)) for index, edits in queries]
        return self.target.trials(texts, progress)

    def search(self, progress: Progress = no_progress) -> Iterator[tuple[int, Found]]:
        """Each segment's index, with the fewest edits that were found to break it. The target must have started."""
        task, most, before = "Searching", len(self.segments) * self.queries, self.target.queries

        def report(_task: str, done: float, _total: float | None, _status: str) -> None:
            made = self.target.queries - before + done
            progress(task, min(made, most - 1), most, f"{made:,.0f} of at most {most:,} queries")

        size = max(1, _BLOCK_QUERIES // self.queries)
        for start in range(0, len(self.segments), size):
            block = self.segments[start : start + size]
            searches = {index: self.start_search(index).run(self.max_edits) for index in block}
            yield from run_together(searches, lambda queries: self.try_edits(queries, report)).items()
        progress(task, most, most, f"{self.target.queries - before:,} queries")

    def _case(self, index: int, edits: Edits, trial: Trial) -> Case:
        case = Case(
            segment=index + 1,
            source=self.corpus.sources[index],
            noisy=trial.noisy_source,
            references=[lines[index] for lines in self.corpus.references],
            edits=[CaseEdit(start=each.start, end=each.end, text=each.text, noise=each.noise) for each in edits],
        )
        return case.model_copy(update=outcome_of(self.target, index, trial))

    def run(self, progress: Progress = no_progress) -> tuple[Summary, list[Case]]:
        """Searches and writes the folder. The cases with the fewest edits come first, and among them the worst."""
        with files.lock_folder(self.folder):
            scratch: Path = self.folder / _RESUME / self._id
            scratch.mkdir(parents=True, exist_ok=True)
            self.target.start(scratch, progress)
            broken = [(index, *found) for index, found in self.search(progress) if found]
            broken.sort(key=lambda each: (len(each[1]), -each[2].drop, each[0]))
            found_cases = [self._case(*each) for each in broken]
            summary = self._summary(found_cases)
            cases.write_results(self.folder, summary, found_cases)
            shutil.rmtree(scratch.parent)
        if self.target.unanswered:
            log.warning(
                "%s gave no answer to %d queries. They do not count as broken.", summary.system, self.target.unanswered
            )
        return summary, found_cases

    def _summary(self, found: Sequence[Case]) -> Summary:
        return Summary(
            id=self._id,
            version=__version__,
            system=self.target.label,
            dataset=self.corpus.name,
            criteria=self._criteria,
            metric_signature=self.target.metric.signature,
            noises=[noise.label for noise in self.noises],
            protect=list(self._request.protect),
            seed=self._request.seed,
            max_queries=self.queries,
            segments=len(self.segments),
            failed_clean=sum(bool(self.target.judge.clean_failures[index]) for index in self.segments),
            queries=self.target.queries,
            shares=[
                _share(edits, sum(len(case.edits) <= edits for case in found), len(self.segments))
                for edits in range(1, self.max_edits + 1)
            ],
        )
