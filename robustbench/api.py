"""`robustbench.run`: the `run` command, from Python."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from robustbench.formats.run_directory import RunDirectory
from robustbench.reports.build import build_report, notebook_html
from robustbench.sweep.execute import execute
from robustbench.sweep.plan import make_plan
from robustbench.sweep.request import Columns, Request
from robustbench.systems.function import Translator

_File = str | PathLike[str]
_System = str | Translator


@dataclass(frozen=True, eq=False)
class Result:
    """A finished run."""

    table: pd.DataFrame  # the rows of scores.csv
    path: Path  # the run directory
    report: Path  # the HTML report
    warnings: tuple[str, ...]

    def _repr_html_(self) -> str:
        return notebook_html(RunDirectory(self.path))


def _several(value: Any) -> list[Any]:
    if value is None:
        return []
    return (
        list(value) if isinstance(value, Iterable) and not isinstance(value, str) and not callable(value) else [value]
    )


def run(
    system: _System | Iterable[_System] | Mapping[str, _System] | None = None,
    noise: str | Iterable[str] | None = None,
    *,
    lang: str | None = None,
    dataset: str | None = None,
    src: _File | None = None,
    ref: _File | Iterable[_File] | None = None,
    noisy: _File | None = None,
    src_column: str | None = None,
    ref_column: str | Iterable[str] | None = None,
    noisy_column: str | None = None,
    encoding: str = "utf-8",
    p: float | str | Iterable[float] | None = None,
    seed: int = 0,
    seeds: int = 1,
    metric: str | Iterable[str] | None = None,
    limit: int | None = None,
    sample: int | None = None,
    device: str = "auto",
    precision: str = "auto",
    workers: int | None = None,
    executor: str = "local",
    out: _File | None = None,
) -> Result:
    """Runs a sweep and writes its run directory and reports.

    The arguments are the flags of `robustbench run`. A system is a spec, or a callable from `list[str]` to
    `list[str]`; a mapping gives each system its label. Raises `InputError` for a wrong call or input, and
    `RobustbenchError` if the work fails. What a callable raises passes through, once the other systems are reported.
    """
    plan = make_plan(
        Request(
            systems=list(system.items())
            if isinstance(system, Mapping)
            else [(None, each) for each in _several(system)],
            noises=_several(noise),
            metrics=_several(metric),
            levels=_several(p),
            lang=lang,
            dataset=dataset,
            source=None if src is None else Path(src),
            references=[Path(each) for each in _several(ref)],
            noisy=None if noisy is None else Path(noisy),
            columns=Columns(src_column, _several(ref_column), noisy_column),
            encoding=encoding,
            seed=seed,
            seeds=seeds,
            limit=limit,
            sample=sample,
            device=device,
            precision=precision,
            workers=workers,
            executor=executor,
            out=None if out is None else Path(out),
        )
    )
    page, directory = execute(plan, build_report), plan.directory
    return Result(directory.read_table("scores"), directory.path, page, tuple(directory.read_run().warnings))
