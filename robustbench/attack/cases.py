"""The folder that `break` writes: a summary, and the cases as a regression set. See docs/break.md."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from robustbench.errors import InputError
from robustbench.formats import files
from robustbench.formats.run_directory import Record
from robustbench.sweep.failures import spreadsheet_text
from robustbench.text.lines import one_line, read_lines

FORMAT_VERSION = 1
SUMMARY, CASES, TABLE = "break.json", "cases.jsonl", "cases.csv"


class CaseEdit(Record):
    """`text` replaces the source's characters from `start` up to `end`."""

    start: int
    end: int
    text: str
    noise: str


class Case(Record):
    """A source, and a noisy form of it that broke the translation. Only these two are needed to run it again."""

    segment: int | None = None  # counted from 1, among the segments that were searched
    source: str
    noisy: str
    references: list[str] = Field(default_factory=list)
    edits: list[CaseEdit] = Field(default_factory=list)
    checks: list[str] = Field(default_factory=list)  # those that fail only with the noise
    clean_checks: list[str] = Field(default_factory=list)  # those that fail without it
    clean_score: float | None = None
    score: float | None = None
    clean_output: str = ""
    output: str = ""


class Criteria(Record):
    """What counts as broken. A replay takes it from the search."""

    lang: str
    metric: str
    drop: str
    checks: list[str]  # the values of --check


class BrokenShare(Record):
    """The segments that this many edits, or fewer, broke."""

    edits: int
    broken: int
    share: float
    low: float  # the bounds of a 95% confidence interval
    high: float


class Summary(Record):
    format_version: int = FORMAT_VERSION
    id: str  # a hash of all that decides the result
    version: str
    system: str
    dataset: str
    criteria: Criteria
    metric_signature: str
    noises: list[str]
    protect: list[str]
    seed: int
    max_queries: int  # for each segment
    segments: int  # that are not blank
    failed_clean: int  # segments whose clean translation already fails a check
    queries: int
    shares: list[BrokenShare]


def write_results(folder: Path, summary: Summary, cases: Sequence[Case]) -> None:
    # The summary comes first, since it marks the folder as one that the same command may write again.
    files.write_json(folder / SUMMARY, summary.model_dump())
    records = (case.model_dump(exclude=set() if case.references else {"references"}) for case in cases)
    files.write_lines(folder / CASES, (json.dumps(record, ensure_ascii=False) for record in records))
    columns = ["segment", "edits", "noise", "checks", "clean_score", "score"]
    files.write_table(
        folder / TABLE,
        [*columns, "source", "noisy_source", "reference", "clean_output", "output"],
        map(_table_row, cases),
    )


def _table_row(case: Case) -> list[object]:
    noises = " ".join(dict.fromkeys(edit.noise for edit in case.edits))
    texts = (case.source, case.noisy, "".join(case.references[:1]), case.clean_output, case.output)
    facts = [case.segment, len(case.edits), noises, " ".join(case.checks), case.clean_score, case.score]
    return [*facts, *(spreadsheet_text(one_line(text)) for text in texts)]


def read_summary(folder: Path) -> Summary:
    return Summary.read(folder / SUMMARY, "folder that `break` wrote", FORMAT_VERSION)


def read_cases(folder: Path) -> list[Case]:
    path, cases = folder / CASES, []
    for number, line in enumerate(read_lines(path, option=None), start=1):
        if not line.strip():
            continue
        try:
            values = json.loads(line)
            json.dumps(values, ensure_ascii=False).encode()  # refuses half of a surrogate pair
        except ValueError as error:
            raise InputError(f"{path}, line {number} is not valid JSON: {error}.") from None
        cases.append(Case.parse(values, f"{path}, line {number}"))
        if len(cases[-1].references) != len(cases[0].references):
            raise InputError(f"{path}, line {number}: every case must have the same number of references.")
    return cases
