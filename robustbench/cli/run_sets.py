"""What `robustbench run` does and prints for a suite, or for several languages and test sets."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from robustbench.cli import terminal
from robustbench.cli.dry_run import show_plan
from robustbench.cli.reporting import report_set
from robustbench.reports.build import build_report
from robustbench.several_runs import Planned, RunSetPlan, plan_several, run_several
from robustbench.specs.grammar import parse_specs
from robustbench.specs.secrets import default_label
from robustbench.sweep.request import Request

if TYPE_CHECKING:  # suites can train models, so they import torch. A run of several languages should not wait for that
    from robustbench.suites.planning import ExperimentPlan, SuitePlan, SuiteRequest


def _joined(labels: Sequence[str]) -> str:
    return ("; " if any("," in label for label in labels) else ", ").join(labels)


def _describe(plan: "ExperimentPlan") -> list[str]:
    experiment, request = plan.experiment, plan.request
    verb = "analyse" if experiment.part.analyse else "translate"
    text = str(request.source or request.dataset or "the default test set")
    if count := request.limit or request.sample:
        text += f" (at most {count:,} segments)"
    if list(request.noises) == ["none"]:
        noise = "no noise"
    else:
        noisers = " ".join(map(str, request.noises)) or "the default noisers"
        noise = f"{noisers} at p = {', '.join(map(str, request.levels))}"
    lines = [f"\n{experiment.part_name}, {experiment.pair}: {verb} {text} with {noise}"]
    if request.systems:
        labels = [
            label or spec.label or default_label(spec)
            for label, value in request.systems
            for spec in parse_specs(str(value))
        ]
        lines.append(f"  by: {_joined(labels)}")
    elif not experiment.part.analyse:
        lines.append("  by: the default systems")
    if untrained := [model.label for model in plan.models if not model.done()]:
        which = "all of these" if len(untrained) == len(request.systems) else _joined(untrained)
        lines.append(f"  to train first: {which}")
    students: dict[str, list[str]] = {}
    for model in plan.models:
        for teacher in model.missing_teachers():
            students.setdefault(f"{teacher.label} ({teacher.folder.name})", []).append(model.label)
    lines += [f"  teacher to train before {_joined(labels)}: {teacher}" for teacher, labels in students.items()]
    if plan.missing:
        lines.append("  This cannot run yet. See what is missing below.")
    if not plan.checked:
        lines.append("  It names a plug-in, which a dry run does not import. So its models and data were not checked.")
    return lines


def _show_ending(plan: RunSetPlan[Planned]) -> None:
    if plan.missing:
        terminal.result(f"\nMissing:{plan.missing}")
    terminal.result(f"\nThe results would be written to {plan.run_set.path}")


def _show_suite_plan(plan: "SuitePlan", has_users_systems: bool) -> None:
    """Only the systems from --system are opened, because a dry run must not execute code from a suite file."""
    from robustbench.suites.model_store import untrained_models

    terminal.result(plan.record.title)
    for each in plan.runs:
        terminal.result("\n".join(_describe(each)))
        if has_users_systems and not plan.outsiders and not each.missing and not each.experiment.part.analyse:
            show_plan(each.request)
    models = {model.folder: model for each in plan.runs for model in each.models}
    untrained = untrained_models(list(models.values()))
    teachers = sum(model.folder not in models for model in untrained)
    to_train = f"{len(untrained)} to train" + (f" ({teachers} of them only as a teacher)" if teachers else "")
    terminal.result(f"\nModels: {to_train}, {sum(model.done() for model in models.values())} already trained.")
    if named := dict.fromkeys(each.in_full() for each in plan.outsiders):
        terminal.result("\nCode that the suite runs, and parts that can reach the network:\n  " + "\n  ".join(named))
    _show_ending(plan)


def suite(request: "SuiteRequest", dry_run: bool, skip_missing: bool, paper: bool) -> None:
    from robustbench.suites.planning import plan_suite
    from robustbench.suites.running import run_suite

    plan = plan_suite(request)
    if dry_run:
        _show_suite_plan(plan, bool(request.flags.systems))
        return
    with terminal.progress_bars() as progress:
        run_suite(plan, partial(build_report, paper=paper), progress, skip_missing)
    report_set(plan.run_set, paper)


def several(request: Request, dry_run: bool, skip_missing: bool, paper: bool) -> None:
    """Runs a request that names several language pairs or test sets."""
    plan = plan_several(request)
    if dry_run:
        for each in plan.runs:
            terminal.result(f"\n{each.name}")
            if each.missing:
                terminal.result("This cannot run yet. See what is missing below.")
            else:
                show_plan(each.request)
        _show_ending(plan)
        return
    with terminal.progress_bars() as progress:
        run_several(plan, partial(build_report, paper=paper), progress, skip_missing)
    report_set(plan.run_set, paper)
