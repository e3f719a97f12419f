"""`robustbench.run`: the `run` command, from Python."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from robustbench.config.specs import Function
from robustbench.errors import InputError
from robustbench.formats.run_directory import RunDirectory
from robustbench.formats.run_set import RunSet, runs_in
from robustbench.noisers.building import is_noiser
from robustbench.reports.build import build_report, notebook_html
from robustbench.reports.remedies import remedy_frame
from robustbench.reports.set_report import SetReport
from robustbench.several_runs import plan_several, run_several
from robustbench.sweep.execute import execute
from robustbench.sweep.plan import make_plan
from robustbench.sweep.request import Columns, Request
from robustbench.systems.function import Translator

_File = str | PathLike[str]
_System = str | Translator
_Part = str | Callable[..., Any]  # a noiser, a metric or a defence
_Parts = _Part | Iterable[_Part] | Mapping[str, _Part]


@dataclass(frozen=True, eq=False)
class Result:
    """A finished run."""

    table: pd.DataFrame  # the rows of scores.csv
    path: Path  # the run directory
    report: Path  # the HTML report
    warnings: tuple[str, ...]

    @property
    def remedies(self) -> pd.DataFrame:
        """The ranking that `defences=` asked for, with a row for each system, metric and defence."""
        return remedy_frame(runs_in(self.path))

    def _repr_html_(self) -> str:
        run_set = RunSet.find(self.path)
        return SetReport(run_set).notebook_html() if run_set else notebook_html(RunDirectory(self.path))


def _several(value: Any) -> list[Any]:
    """An argument that takes one value or several, as a list."""
    if value is None:
        return []
    if isinstance(value, Iterable) and not isinstance(value, str) and not callable(value):
        return list(value)
    return [value]


def _labelled(value: Any) -> list[tuple[str | None, Any]]:
    return list(value.items()) if isinstance(value, Mapping) else [(None, each) for each in _several(value)]


def _part(kind: str, label: str | None, value: Any) -> str | Function:
    """A noiser, a metric or a defence as a request holds it."""
    if isinstance(value, str):
        return value if label is None else '{},label="{}"'.format(value, label.replace('"', '""'))
    if not callable(value) and not (kind == "noiser" and is_noiser(value)):
        raise InputError(f"A {kind} is a spec or a function, not {value!r}.")
    name = getattr(value, "__name__", type(value).__name__).strip("<>")
    return Function(value, name if label is None else label)


def run(
    system: _System | Iterable[_System] | Mapping[str, _System] | None = None,
    noise: _Parts | None = None,
    *,
    lang: str | Iterable[str] | None = None,
    dataset: str | Iterable[str] | None = None,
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
    metric: _Parts | None = None,
    check: str | Iterable[str] | None = None,
    protect: str | Iterable[str] | None = None,
    defences: _Parts | None = None,
    limit: int | None = None,
    sample: int | None = None,
    sample_seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
    workers: int | None = None,
    executor: str = "local",
    examples: bool = True,
    paper: bool = False,
    out: _File | None = None,
) -> Result:
    """Runs a sweep and writes its run directory and reports.

    The arguments are the flags of `robustbench run`. `examples=False` is `--no-examples`.

    Systems, noisers, metrics and defences are specs or functions. Give one, a list, or a mapping from a label to each.

    - A system takes a list of lines, and returns a list of their translations.
    - A noiser takes a token, and returns its noisy form.
    - A metric takes a hypothesis and a reference, and returns a number.
    - A defence takes a line, and returns it cleaned.

    It raises `InputError` for a wrong call or input, and `RobustbenchError` if the work fails. An exception from a
    system's function passes through, once the other systems have been reported.
    """
    request = Request(
        systems=_labelled(system),
        noises=[_part("noiser", *each) for each in _labelled(noise)],
        metrics=[_part("metric", *each) for each in _labelled(metric)],
        checks=_several(check),
        protect=_several(protect),
        defences=[_part("defence", *each) for each in _labelled(defences)],
        levels=_several(p),
        lang=",".join(_several(lang)) or None,
        dataset=",".join(_several(dataset)) or None,
        source=None if src is None else Path(src),
        references=[Path(each) for each in _several(ref)],
        noisy=None if noisy is None else Path(noisy),
        columns=Columns(src_column, _several(ref_column), noisy_column),
        encoding=encoding,
        seed=seed,
        seeds=seeds,
        limit=limit,
        sample=sample,
        sample_seed=sample_seed,
        device=device,
        precision=precision,
        workers=workers,
        executor=executor,
        show_examples=examples,
        out=None if out is None else Path(out),
    )
    report = partial(build_report, paper=paper)
    if request.has_several_parts:
        several = plan_several(request)
        run_several(several, report)
        run_set, page = several.run_set, SetReport(several.run_set).write(paper=paper)
        return Result(run_set.read_scores(), run_set.path, page, tuple(run_set.read_warnings()))
    plan = make_plan(request)
    page, directory = execute(plan, report), plan.directory
    return Result(directory.read_table("scores"), directory.path, page, tuple(directory.read_run().warnings))
