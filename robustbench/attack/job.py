"""A search over a whole test set, from the user's request to the folder of results."""

import logging
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from robustbench.attack import cases
from robustbench.attack.cases import BrokenShare, Case, CaseEdit, Criteria, Summary
from robustbench.attack.judge import Judge, Trial
from robustbench.attack.search import Edits, Search, edited, edits_by_token, rank
from robustbench.config import limits
from robustbench.config.registry import is_dry_run
from robustbench.corpora.plausibility import corpus_warnings
from robustbench.errors import InputError, RobustbenchError
from robustbench.formats import files
from robustbench.formats.files import digest
from robustbench.noisers.draws import Draws
from robustbench.progress import Progress, no_progress
from robustbench.sweep.evaluator import ResumeFolder
from robustbench.sweep.request import Request
from robustbench.sweep.resolve.selection import choose_noises, choose_pair, read_corpus, select_segments
from robustbench.version import __version__

log = logging.getLogger(__name__)

DEFAULT_NOISE, DEFAULT_METRIC, DEFAULT_DROP = "mix", "chrf", "50%"
DEFAULT_QUERIES, DEFAULT_MAX_EDITS = 60, 3
_MOST_QUERIES, _MOST_EDITS = 10_000, 10
_BLOCK_QUERIES = 60_000  # the segments that are searched together may make this many

_Break = tuple[int, Edits, Trial]  # with the index of its segment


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
        if not any(edits_by_token(source, self.noises, request.seed, self.queries) for source in self.corpus.sources):
            labels = ", ".join(noise.label for noise in self.noises)
            raise InputError(f"The noise ({labels}) changes nothing in this text. Choose another with --noise.")
        self._criteria = Criteria(
            lang=str(pair),
            metric=",".join(map(str, request.metrics)) or DEFAULT_METRIC,
            drop=DEFAULT_DROP if options.drop is None else str(options.drop),
            checks=list(request.checks),
        )
        self.judge = Judge(request, self.corpus, self._criteria)
        self._id = self._signature()
        name = re.sub("[:/]", "-", self.corpus.name)
        self.folder = request.out or request.results / f"break-{name}-{pair.codes}-{self._id[:8]}"
        self._resume = ResumeFolder(self.folder)
        self._check_folder()
        for warning in corpus_warnings(self.corpus, pair):
            log.warning("%s", warning)

    def _signature(self) -> str:
        judge = self.judge
        system = [judge.label, dict(judge.system.fingerprint or judge.system.settings)]
        rule = [
            self._criteria.model_dump(),
            judge.metric.signature,
            [each.record.signature for each in judge.checks.values()],
        ]
        search = [[noise.signature() for noise in self.noises], self._request.seed, self.queries, self.max_edits]
        return digest([self.corpus.digest(), system, rule, search])[:12]

    def _check_folder(self) -> None:
        mark = self.folder / cases.SUMMARY
        if not (self._resume.path.is_dir() and files.contents(self.folder) == [self._resume.path]):
            files.check_folder(mark, "the results of a search")
        # A dry run has stand-ins for the user's functions, so it cannot know the id.
        if mark.exists() and not is_dry_run() and cases.read_summary(self.folder).id != self._id:
            raise InputError(f"{self.folder} holds a different search, which is not overwritten. Choose another --out.")

    def _start_search(self, index: int) -> Search:
        source, seed = self.corpus.sources[index], self._request.seed
        possible = edits_by_token(source, self.noises, seed, self.queries)
        return Search(possible, self.max_edits, self.queries, Draws.for_segment(seed, "break", source))

    def _search(self, segments: Sequence[int], progress: Progress) -> list[_Break]:
        """The segments of a block are searched in step, so that each round is one large batch for the system."""
        task, most, before = "Searching", len(segments) * self.queries, self.judge.queries

        def report(_task: str, done: float, _total: float | None, _status: str) -> None:
            made = self.judge.queries - before + done
            progress(task, min(made, most - 1), most, f"{made:,.0f} of at most {most:,} queries")

        found: list[_Break] = []
        size, language = max(1, _BLOCK_QUERIES // self.queries), self.noises[0].language
        for start in range(0, len(segments), size):
            searches = {index: self._start_search(index) for index in segments[start : start + size]}
            while asked := [(index, edits) for index, search in searches.items() for edits in search.next_batch()]:
                queries = [(index, edited(self.corpus.sources[index], edits, language)) for index, edits in asked]
                for (index, edits), trial in zip(asked, self.judge.trials(queries, report), strict=True):
                    searches[index].record(edits, trial)
            found += [(index, *search.best) for index, search in searches.items() if search.best]
        progress(task, most, most, f"{self.judge.queries - before:,} queries")
        return sorted(found, key=lambda each: rank(*each[1:]))

    def _case(self, index: int, edits: Edits, trial: Trial) -> Case:
        return Case(
            segment=index + 1,
            source=self.corpus.sources[index],
            noisy=trial.noisy_source,
            references=[lines[index] for lines in self.corpus.references],
            edits=[CaseEdit(**vars(each)) for each in edits],
            **self.judge.outcome(index, trial),
        )

    def run(self, progress: Progress = no_progress) -> tuple[Summary, list[Case]]:
        """Searches and writes the folder. The cases with the fewest edits come first, and among them the worst."""
        judge, replaced = self.judge, [self.folder / cases.SUMMARY, self.folder / cases.TABLE]
        with files.owning(self.folder / cases.SUMMARY, unlisted=replaced) as ledger:
            self._check_folder()  # another search may have come since
            ledger.check(*replaced)
            earlier = cases.read_cases(self.folder) if (self.folder / cases.CASES).exists() else []
            judge.start(self._resume, progress)
            answered = [index for index in self.segments if not judge.clean[index].translation.failed]
            if not answered:
                raise RobustbenchError(f"{judge.label} gave no answer for any clean segment.")
            found = [self._case(*each) for each in self._search(answered, progress)]
            summary = self._summary(answered, found)
            if ledger.may_replace(self.folder / cases.CASES) and earlier and earlier != found:
                log.warning("The cases have changed. The earlier ones are kept in %s.", self._resume.keep_earlier())
            cases.write_results(self.folder, ledger, summary, found)
            if judge.unanswered:
                log.warning(
                    "%s gave no answer to %d queries, which are not counted. Repeat the command to ask for them again.",
                    *(judge.label, judge.unanswered),
                )
            else:
                self._resume.clear()
        return summary, found

    def _summary(self, segments: Sequence[int], found: Sequence[Case]) -> Summary:
        return Summary(
            id=self._id,
            version=__version__,
            system=self.judge.label,
            dataset=self.corpus.name,
            criteria=self._criteria,
            metric_signature=self.judge.metric.signature,
            noises=[noise.label for noise in self.noises],
            protect=list(self._request.protect),
            seed=self._request.seed,
            max_queries=self.queries,
            segments=len(segments),
            failed_clean=sum(bool(self.judge.clean_failures[index]) for index in segments),
            queries=self.judge.queries,
            shares=[
                _share(edits, sum(len(case.edits) <= edits for case in found), len(segments))
                for edits in range(1, self.max_edits + 1)
            ],
        )
