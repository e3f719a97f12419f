"""`robustbench.find_breaks`: the `break` command, from Python."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from robustbench.attack.job import SearchJob, SearchOptions
from robustbench.attack.replay import Replay
from robustbench.sweep.request import Columns, Request
from robustbench.systems.function import Translator

_File = str | PathLike[str]


@dataclass(frozen=True)
class BreakResult:
    """A finished search, or a replay of its cases."""

    cases: list[dict[str, Any]]  # those that break the system, with the keys of cases.jsonl
    segments: int  # how many were searched or replayed
    shares: Mapping[int, float]  # for each number of edits, the share of segments that at most so many edits broke
    path: Path  # the folder with the cases


def _as_tuple(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    return (value,) if isinstance(value, str | PathLike) else tuple(value)


def find_breaks(
    system: str | Translator,
    noise: str | Iterable[str] | None = None,
    *,
    lang: str | None = None,
    dataset: str | None = None,
    src: _File | None = None,
    ref: _File | Iterable[_File] | None = None,
    src_column: str | None = None,
    ref_column: str | Iterable[str] | None = None,
    encoding: str = "utf-8",
    queries: int | None = None,
    max_edits: int | None = None,
    drop: str | float | None = None,
    metric: str | None = None,
    check: str | Iterable[str] | None = None,
    protect: str | Iterable[str] | None = None,
    seed: int = 0,
    limit: int | None = None,
    sample: int | None = None,
    sample_seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
    out: _File | None = None,
    replay: _File | None = None,
) -> BreakResult:
    """Searches for the smallest noise that breaks each translation, and writes the cases to a folder.

    The arguments are the flags of `robustbench break`. The system is a spec, or a function from `list[str]` to
    `list[str]`. With `replay`, it runs the cases in that folder again and writes nothing; `shares` is then empty.
    It raises `InputError` for a wrong call or input, and `RobustbenchError` if the work fails.
    """
    request = Request(
        systems=[(None, system)],
        noises=_as_tuple(noise),
        metrics=_as_tuple(metric),
        checks=_as_tuple(check),
        protect=_as_tuple(protect),
        lang=lang,
        dataset=dataset,
        source=None if src is None else Path(src),
        references=tuple(map(Path, _as_tuple(ref))),
        columns=Columns(src_column, _as_tuple(ref_column)),
        encoding=encoding,
        seed=seed,
        limit=limit,
        sample=sample,
        sample_seed=sample_seed,
        device=device,
        precision=precision,
        out=None if out is None else Path(out),
    )
    options = SearchOptions(drop, queries, max_edits)
    if replay is not None:
        stored = Replay(Path(replay), request, options)
        return BreakResult([case.model_dump() for case in stored.run()], len(stored.cases), {}, Path(replay))
    job = SearchJob(request, options)
    summary, cases = job.run()
    shares = {each.edits: each.share for each in summary.shares}
    return BreakResult([case.model_dump() for case in cases], summary.segments, shares, job.folder)
