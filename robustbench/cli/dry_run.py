"""What `robustbench run --dry-run` prints. It counts the work, and calls no system."""

from collections import Counter

from robustbench.cli import terminal
from robustbench.sweep.evaluator import Evaluator
from robustbench.sweep.plan import Plan
from robustbench.sweep.resolve.identity import is_known


def _count(plan: Plan, evaluator: Evaluator) -> Counter[str]:
    counts: Counter[str] = Counter()
    for block in plan.sources.blocks():
        pending = evaluator.pending(block.lines)
        counts.update({"cached": len(block.lines) - len(pending), "to translate": len(pending)})
        if (requests := evaluator.system.requests(pending)) is not None:
            counts["requests"] += requests
        if tokens := evaluator.system.estimate_tokens(pending):
            counts.update({"tokens in": tokens[0], "tokens out": tokens[1]})
    return counts


def show_plan(plan: Plan) -> None:
    configuration, conditions = plan.run.configuration, len(plan.sources.conditions)
    noises = ", ".join(noise.label for noise in configuration.noises) or "none"
    terminal.result(f"Noise: {noises}. Metrics: {', '.join(plan.metrics)}. Checks: {', '.join(plan.checks)}.")
    terminal.result(
        f"{conditions} conditions make {conditions * configuration.dataset.segments:,} lines, "
        f"of which {plan.sources.distinct_lines:,} differ."
    )
    rows = {
        label: {name: f"{'about ' * name.startswith('tokens')}{count:,}" for name, count in _count(plan, each).items()}
        for label, each in plan.evaluators.items()
    }
    columns = list(dict.fromkeys(name for cells in rows.values() for name in cells))
    terminal.table(
        ["system", *columns], [[label, *(cells.get(name, "") for name in columns)] for label, cells in rows.items()]
    )
    if is_known(configuration):
        terminal.result(f"The run would be written to {plan.directory.path}")
