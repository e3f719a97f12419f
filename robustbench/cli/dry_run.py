"""What `robustbench run --dry-run` prints."""

from robustbench.cli import terminal
from robustbench.sweep.plan import Plan
from robustbench.sweep.workers import forecast


def _expected_seconds(plan: Plan, label: str, work: dict[str, forecast.Workload]) -> float | None:
    """None if the system cannot be timed from here."""
    if not work[label].lines:
        return 0
    if not forecast.can_probe(plan, label):
        return None
    try:
        return forecast.expected_seconds(plan, label, work)
    except Exception as error:  # a function or a plug-in may raise anything
        terminal.say(f"Warning: {label} failed on a few lines, so it could not be timed. {error}")
        return None


def _cells(distinct: int, work: forecast.Workload, seconds: float | None) -> dict[str, str]:
    cells = {"cached": f"{distinct - work.lines:,}", "to translate": f"{work.lines:,}"}
    if work.requests is not None:
        cells["requests"] = f"{work.requests:,}"
    if work.tokens is not None:
        cells["tokens in"], cells["tokens out"] = (f"about {count:,}" for count in work.tokens)
    if seconds is None:
        return cells | {"expected time": "not timed"}
    return cells | {"expected time": forecast.duration_in_words(seconds) if work.lines else "none"}


def show_plan(plan: Plan) -> None:
    configuration, distinct = plan.run.configuration, plan.sources.distinct_lines
    conditions = len(plan.sources.conditions)
    noises = ", ".join(noise.label for noise in configuration.noises) or "none"
    terminal.result(f"Noise: {noises}. Metrics: {', '.join(plan.metrics)}. Checks: {', '.join(plan.checks)}.")
    terminal.result(
        f"{conditions} conditions make {conditions * configuration.dataset.segments:,} lines, "
        f"of which {distinct:,} differ."
    )
    work = forecast.count_work(plan)
    seconds = {label: _expected_seconds(plan, label, work) for label in work}
    rows = {label: _cells(distinct, each, seconds[label]) for label, each in work.items()}
    columns = ["cached", "to translate", "requests", "tokens in", "tokens out", "expected time"]
    columns = [name for name in columns if any(name in cells for cells in rows.values())]
    terminal.table(
        ["system", *columns], [[label, *(cells.get(name, "") for name in columns)] for label, cells in rows.items()]
    )
    total = sum(filter(None, seconds.values()))
    if total > forecast.LONG_RUN_SECONDS:
        terminal.result(forecast.long_run_advice(total))
    elif total:
        terminal.result(f"Translating will take about {forecast.duration_in_words(total)}.")
    if total:
        terminal.result("The time comes from a few lines. It leaves out scoring, the report and systems not timed.")
    terminal.result(f"The run would be written to {plan.directory.path}")
