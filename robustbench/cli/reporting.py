"""`robustbench report` and `robustbench compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from robustbench.cli import terminal
from robustbench.errors import InputError

if TYPE_CHECKING:
    from robustbench.formats.run_directory import RunDirectory


def report_run(directory: "RunDirectory", *, examples: bool = True) -> None:
    from robustbench.reports.build import build_report
    from robustbench.reports.findings import findings
    from robustbench.reports.method import usage_lines
    from robustbench.reports.scores import Scores
    from robustbench.reports.tables import highest_level_tables, recovery_tables

    scores = Scores.read(directory)
    terminal.say("Writing the report.")
    page = build_report(directory) if examples else build_report(directory, examples=False)
    configuration = scores.configuration
    levels = configuration.levels if len(configuration.levels) < 4 else configuration.levels[-1:]
    for metric in configuration.metrics:
        for table in highest_level_tables(scores, metric) + recovery_tables(scores, metric, levels):
            terminal.figures(table)
    if configuration.effective:
        terminal.result("\nFindings (a score under noise is the mean over the noise levels):")
    else:
        terminal.result("\nFindings:")
    for sentence in [*findings(scores, configuration.metrics[0])[0], *usage_lines(scores.run)]:
        terminal.result(f"- {sentence}")
    terminal.report_paths(page)


def _runs_in(path: Path) -> list["RunDirectory"]:
    from robustbench.formats.run_directory import RunDirectory
    from robustbench.formats.suite_index import SuiteDirectory

    suite = SuiteDirectory(path)
    return suite.run_directories() if suite.manifest.exists() else [RunDirectory(path)]


def report(
    directories: Annotated[
        list[Path], Argument(metavar="DIR...", help="The directory of a run or of a suite. Several are merged.")
    ],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where a merged report is written. Default: results/merged.")
    ] = None,
    no_examples: Annotated[
        bool, Option("--no-examples", help="Quote no source text or translation, which may be private or offensive.")
    ] = False,
) -> None:
    """Write the figures, tables, HTML and PDF of a run again, or merge several runs into one report."""
    from robustbench.formats.run_directory import RunDirectory
    from robustbench.formats.suite_index import SuiteDirectory

    first, *others = directories
    if others:
        from robustbench.reports.merged import build_merged_report

        runs = [run for path in directories for run in _runs_in(path)]
        page, tables, not_ranked = build_merged_report(runs, out or Path("results/merged"))
        for table in tables:
            terminal.figures(table)
        terminal.result("".join(f"\n{line}" for line in not_ranked))
        terminal.report_paths(page)
    elif out is not None:
        raise InputError("--out is for merging several runs. One run's report is written in its own directory.")
    elif SuiteDirectory(first).manifest.exists():
        from robustbench.cli import suites
        from robustbench.reports.build import build_report

        if no_examples:  # the suite's own report quotes nothing, but it links to those of its runs
            for run in _runs_in(first):
                build_report(run, examples=False)
        suites.report(SuiteDirectory(first))
    else:
        report_run(RunDirectory(first), examples=not no_examples)


def compare(
    old: Annotated[Path, Argument(metavar="OLD", help="The run directory of the release that you have.")],
    new: Annotated[Path, Argument(metavar="NEW", help="That of the candidate, on the same data and noise.")],
    threshold: Annotated[
        list[str] | None,
        Option(
            metavar="[METRIC=]POINTS", help="The loss that you accept, as in 0.5 or comet=0.005. Repeats. Default: 0."
        ),
    ] = None,
    metric: Annotated[list[str] | None, Option(metavar="LABEL", help="Check only this metric. Repeats.")] = None,
    alpha: Annotated[float, Option(metavar="LEVEL", help="The level of significance, for all checks together.")] = 0.05,
    old_system: Annotated[str | None, Option(metavar="LABEL", help="Where the labels do not pair the systems.")] = None,
    new_system: Annotated[str | None, Option(metavar="LABEL", help="Likewise.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For compare.md and compare.json. Default: NEW.")] = None,
) -> None:
    """Test whether the new system is worse on clean text, or loses more under any noiser.

    The exit status is 1 if a loss is both significant and above the threshold.
    """
    from robustbench.formats.run_directory import RunDirectory
    from robustbench.gate.compare import compare_runs

    gate = compare_runs(
        RunDirectory(old),
        RunDirectory(new),
        old_system=old_system,
        new_system=new_system,
        metrics=metric or [],
        thresholds=threshold or [],
        alpha=alpha,
    )
    paths = gate.write(out or new)
    for table in gate.tables():
        terminal.figures(table)
    terminal.result("\n" + "\n".join([*gate.notes, "", gate.verdict(), f"Written to {paths[0]} and {paths[1]}"]))
    if gate.failed:
        raise Exit(1)
