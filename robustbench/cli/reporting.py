"""`robustbench report` and `robustbench compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from robustbench.cli import terminal
from robustbench.errors import InputError

if TYPE_CHECKING:
    from robustbench.formats.run_directory import RunDirectory


def report_run(directory: "RunDirectory") -> None:
    from robustbench.reports.build import build_report
    from robustbench.reports.findings import findings
    from robustbench.reports.method import usage_lines
    from robustbench.reports.scores import Scores
    from robustbench.reports.tables import highest_level_tables, recovery_tables

    scores = Scores.read(directory)
    terminal.say("Writing the report.")
    page = build_report(directory)
    configuration = scores.configuration
    levels = configuration.levels if len(configuration.levels) < 4 else configuration.levels[-1:]
    for metric in configuration.metrics:
        for table in highest_level_tables(scores, metric) + recovery_tables(scores, metric, levels):
            terminal.figures(table)
    terminal.result(
        "\nFindings" + ", with each score under noise as its mean over p" * bool(configuration.effective) + ":"
    )
    for sentence in [*findings(scores, configuration.metrics[0])[0], *usage_lines(scores.run)]:
        terminal.result(f"- {sentence}")
    terminal.report_paths(page)


def report(
    directories: Annotated[list[Path], Argument(metavar="DIR...", help="The directory of a suite, or those of runs.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="For a merged report. Default: results/merged.")] = None,
) -> None:
    """Rebuild the figures, tables, HTML and PDF from a run's files, or merge several runs into one report."""
    from robustbench.formats.run_directory import RunDirectory
    from robustbench.formats.suite_index import SuiteDirectory

    first, *others = directories
    if others:
        from robustbench.reports.merged import build_merged_report

        page, tables, apart = build_merged_report(list(map(RunDirectory, directories)), out or Path("results/merged"))
        for table in tables:
            terminal.figures(table)
        terminal.result("".join(f"\n{line}" for line in apart))
        terminal.report_paths(page)
    elif out is not None:
        raise InputError("--out is for merging several runs. One run's report is written in its own directory.")
    elif SuiteDirectory(first).manifest.exists():
        from robustbench.cli import suites

        suites.report(SuiteDirectory(first))
    else:
        report_run(RunDirectory(first))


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
