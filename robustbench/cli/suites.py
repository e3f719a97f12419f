"""What `robustbench run SUITE` does and prints."""

from robustbench.cli import terminal
from robustbench.formats.suite_index import SuiteDirectory
from robustbench.reports.build import build_report
from robustbench.reports.suite import build_suite_report, unit_table
from robustbench.suites.plan import SuitePlan, SuiteRequest, plan_suite
from robustbench.suites.run import run_suite


def _show_plan(plan: SuitePlan) -> None:
    terminal.result(plan.record.title)
    for each in plan.units:
        unit, request = each.unit, each.request
        noise = "no noise" if list(request.noises) == ["none"] else " ".join(request.noises) or "the default noisers"
        levels = "" if noise == "no noise" else f" at p = {', '.join(map(str, request.levels))}"
        systems = ", ".join(str(label) for label, _ in request.systems) or (
            "" if unit.part.analyse else "the default systems"
        )
        verb, text = (
            "analyse" if unit.part.analyse else "translate",
            request.source or request.dataset or "the default set",
        )
        terminal.result(
            f"\n{unit.name}, {unit.pair}: {verb} {text} with {noise}{levels}"
            + (f"\n  by: {systems}" if systems else "")
        )
        if lacking := [training.label for training in each.trainings if not training.done]:
            terminal.result(f"  to train first: {', '.join(lacking)}")
        if each.missing:
            terminal.result("  cannot run yet")
    models = {training.folder: training.done for each in plan.units for training in each.trainings}
    terminal.result(f"\nModels: {len(models) - sum(models.values())} to train, {sum(models.values())} already trained.")
    if missing := dict.fromkeys(line for each in plan.units for line in each.missing):
        terminal.result("\nMissing:" + "".join(f"\n  {line}" for line in missing))
    terminal.result(f"\nThe results would be written to {plan.directory.path}")


def report(directory: SuiteDirectory) -> None:
    page, paper = build_suite_report(directory), directory.read_suite().paper
    for unit in directory.read_units():
        terminal.figures(unit_table(unit, paper))
    terminal.report_paths(page)


def run(request: SuiteRequest, dry_run: bool, skip_missing: bool) -> None:
    plan = plan_suite(request)
    if dry_run:
        _show_plan(plan)
        return
    with terminal.progress_bars() as progress:
        run_suite(plan, skip_missing, progress, build_report)
    report(plan.directory)
