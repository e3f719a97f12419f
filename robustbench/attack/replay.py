"""Runs the cases of an earlier search again, as a regression test of a system."""

from dataclasses import replace
from pathlib import Path

from robustbench.attack.cases import CASES, Case, read_cases, read_summary
from robustbench.attack.job import SearchOptions
from robustbench.attack.judge import Judge
from robustbench.config import limits
from robustbench.corpora.corpus import Corpus
from robustbench.errors import InputError, RobustbenchError
from robustbench.progress import Progress, no_progress
from robustbench.sweep.request import Request
from robustbench.text.languages import parse_pair, stored_pair


class Replay:
    """The search's rule for what is broken applies, unless the request gives another metric, drop or checks."""

    def __init__(self, folder: Path, request: Request, options: SearchOptions) -> None:
        kept = ("systems", "metrics", "checks", "lang", "device", "precision")
        if replace(Request(), **{name: getattr(request, name) for name in kept}) != request or (
            replace(options, drop=None) != SearchOptions()
        ):
            raise InputError(
                "--replay takes its text and its edits from the folder, and writes nothing. It goes only with "
                "--system, --metric, --drop, --check, --device, --precision and --dry-run."
            )
        folder = folder.parent if folder.is_file() else folder
        summary = read_summary(folder)
        stored, self._metric_signature = summary.criteria, summary.metric_signature
        if request.lang and parse_pair(request.lang) != stored_pair(stored.lang):
            raise InputError(f"The cases in {folder} are for {stored.lang}, and --lang is {request.lang}.")
        if "py:" in stored.metric and not request.metrics:
            raise InputError(
                f"These cases were judged by Python code, which is run only if you name it: --metric {stored.metric}"
            )
        criteria = stored.model_copy(
            update={
                "metric": ",".join(map(str, request.metrics)) or stored.metric,
                "drop": stored.drop if options.drop is None else str(options.drop),
                "checks": list(request.checks) or stored.checks,
            }
        )
        self.cases = read_cases(folder)
        if not self.cases and any(share.broken for share in summary.shares):
            raise InputError(f"{folder / CASES} is empty, although the search found cases. Every system would pass.")
        limits.check_lines([max(case.source, case.noisy, key=len) for case in self.cases], str(folder / CASES))
        references = tuple(zip(*(case.references for case in self.cases), strict=True))
        corpus = Corpus(folder.name, tuple(case.source for case in self.cases), references)
        # A search that broke nothing leaves an empty set, which every system passes.
        self.judge = Judge(request, corpus, criteria) if self.cases else None

    def run(self, progress: Progress = no_progress) -> list[Case]:
        """The cases that break this system, each with the system's own outputs and scores."""
        if self.judge is None:
            return []
        self.judge.start(None, progress)
        # A system must not pass by becoming as bad on the clean source as it was on the noisy one.
        same_scale = not self.judge.metric.consistency and self.judge.metric.signature == self._metric_signature
        for index, case in enumerate(self.cases):
            self.judge.expect_at_least(index, case.clean_score if same_scale else None, case.clean_checks)
        trials = self.judge.trials(list(enumerate(case.noisy for case in self.cases)), progress)
        if self.judge.unanswered:
            raise RobustbenchError(
                f"{self.judge.label} gave no answer to {self.judge.unanswered:,} lines. Run the command again."
            )
        return [
            case.model_copy(update=self.judge.outcome(index, trial))
            for index, (case, trial) in enumerate(zip(self.cases, trials, strict=True))
            if trial.broken
        ]
