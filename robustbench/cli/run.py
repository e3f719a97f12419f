"""`robustbench run`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from robustbench.cli import options, reporting, terminal
from robustbench.errors import InputError

if TYPE_CHECKING:
    from robustbench.formats.run_directory import RunDirectory
    from robustbench.sweep.plan import Plan


def _show_plan(plan: "Plan") -> None:
    lines, conditions = plan.distinct_lines(), len(plan.sources)
    noises = ", ".join(noise.label for noise in plan.run.configuration.noises) or "none"
    terminal.result(f"Noise: {noises}. Metrics: {', '.join(plan.measures)}.")
    terminal.result(
        f"{conditions} conditions make {conditions * len(plan.corpus.sources):,} lines, of which {len(lines):,} differ."
    )
    rows = []
    for label, engine in plan.systems.items():
        cached = plan.cache(label).read(lines)
        pending = [line for line in lines if line not in cached]
        requests = engine.requests(pending)
        rows.append((label, f"{len(cached):,}", f"{len(pending):,}", "" if requests is None else f"{requests:,}"))
    shown = 4 if any(row[3] for row in rows) else 3
    terminal.table(["system", "cached", "to translate", "requests"][:shown], [row[:shown] for row in rows])
    terminal.result(f"The run would be written to {plan.directory.path}")


def run(
    suite: Annotated[
        str | None, Argument(metavar="[SUITE]", help="salesky2021, karpukhin2019, or a TOML file.")
    ] = None,
    system: Annotated[
        list[str] | None, Option(metavar="SPEC", help="Systems to measure. Default: bpe,char,visual.")
    ] = None,
    noise: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="Noisers, or all, or none. Default: the standard ones that suit the language."),
    ] = None,
    lang: Annotated[
        str | None, Option(metavar="PAIR", help="de (the default) means de-en; en-de names a pair.")
    ] = None,
    dataset: options.Dataset = None,
    src: Annotated[
        Path | None, Option(metavar="FILE", help="Your own text: one segment a line, or a TSV, CSV, JSONL or TMX file.")
    ] = None,
    ref: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Its reference translation. Repeats. With none, consistency is measured."),
    ] = None,
    noisy: Annotated[
        Path | None, Option(metavar="FILE", help="The source as it was really written, scored as noise real.")
    ] = None,
    src_column: options.SourceColumn = None,
    ref_column: options.ReferenceColumns = None,
    noisy_column: Annotated[str | None, Option(metavar="NAME", help="The same for the noisy twin.")] = None,
    encoding: options.Encoding = "utf-8",
    p: Annotated[
        list[str] | None, Option("--p", metavar="LEVELS", help="As in 0.1,0.5,1.0. Default: 0.1 to 1.0 in tenths.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Decides the noise. Default: 0.")] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Draws of the noise to average, from --seed up. Default: 1.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC", help="bleu, chrf, chrf++, ter, comet[:NAME] or consistency[:METRIC]. Default: bleu,chrf."
        ),
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", help="Use the first N segments.")] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Use N segments, drawn with --seed.")] = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    workers: Annotated[
        int | None, Option(metavar="N", help="Processes or jobs at once. Default: one for each GPU, or 8 on Slurm.")
    ] = None,
    executor: Annotated[
        str, Option(metavar="SPEC", help="local, or slurm with options, as in slurm,partition=gpu,gpus=1,cpus=4.")
    ] = "local",
    dry_run: Annotated[bool, Option("--dry-run", help="Check the call and count the work, but do none.")] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: results/DATASET-PAIR-HASH.")] = None,
    part: Annotated[list[str] | None, Option(metavar="NAME", help="With a suite: only these parts.")] = None,
    scale: Annotated[str | None, Option(metavar="NAME", help="With a suite: one of its scales, such as small.")] = None,
    skip_missing: Annotated[
        bool, Option("--skip-missing", help="With a suite: leave out what lacks its data.")
    ] = False,
    data: options.TrainingData = None,
    minutes: options.Minutes = None,
    steps: options.Steps = None,
) -> None:
    """Corrupt a test set, translate it, score it and write a report.

    A SPEC is name[:argument][,key=value...]. Several go in one flag, with commas, or the flag repeats.
    A suite also trains the models that it lacks. Running a command again resumes it.
    """
    from robustbench.corpora.readers.columns import Columns
    from robustbench.sweep.execute import execute
    from robustbench.sweep.plan import make_plan
    from robustbench.sweep.request import Request

    request = Request(
        systems=[(None, each) for each in system or []],
        noises=noise or [],
        metrics=metric or [],
        levels=p or [],
        lang=lang,
        dataset=dataset,
        source=src,
        references=ref or [],
        noisy=noisy,
        columns=Columns(src_column, ref_column or [], noisy_column),
        encoding=encoding,
        seed=seed or 0,
        seeds=1 if seeds is None else seeds,
        limit=limit,
        sample=sample,
        device=device,
        precision=precision,
        workers=workers,
        executor=executor,
        out=out,
    )
    if suite is not None:
        from robustbench.cli import suites
        from robustbench.suites.plan import SuiteRequest

        asked = SuiteRequest(suite, request, part or [], scale, data or [], minutes, steps, seed, seeds)
        suites.run(asked, dry_run, skip_missing)
        return
    if part or scale or skip_missing or data or minutes is not None or steps is not None:
        raise InputError(
            "--part, --scale, --skip-missing, --data, --minutes and --steps go with a suite. "
            "For a test set, use --dataset."
        )
    plan = make_plan(request)
    if dry_run:
        _show_plan(plan)
        return
    with ExitStack() as bars:

        def report(directory: "RunDirectory") -> None:
            bars.close()
            reporting.report_run(directory)

        execute(plan, report, bars.enter_context(terminal.progress_bars()))
