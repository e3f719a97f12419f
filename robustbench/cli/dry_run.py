"""What `robustbench run --dry-run` prints. It counts the work, and calls no system."""

from collections import Counter

from robustbench.cli import terminal
from robustbench.remedies.candidates import plan_defences
from robustbench.sweep import prepare
from robustbench.sweep.noise import Sources
from robustbench.sweep.request import Request
from robustbench.sweep.translate import Evaluator


def _work(evaluator: Evaluator, sources: Sources) -> dict[str, str]:
    counts: Counter[str] = Counter()
    for block in sources.blocks:
        pending = evaluator.pending(block.lines)
        counts.update({"cached": len(block.lines) - len(pending), "to translate": len(pending)})
        if (requests := evaluator.system.requests(pending)) is not None:
            counts["requests"] += requests
        if tokens := evaluator.system.estimate_tokens(pending):
            counts.update({"tokens in": tokens[0], "tokens out": tokens[1]})
    return {name: f"{'about ' * name.startswith('tokens')}{count:,}" for name, count in counts.items()}


def show_plan(request: Request) -> None:
    sweep = prepare(request)
    configuration, sources, defences = sweep.run.configuration, sweep.sources, plan_defences(sweep)
    noises, conditions = ", ".join(noise.label for noise in configuration.noises) or "none", len(sources.conditions)
    terminal.result(f"Noise: {noises}. Metrics: {', '.join(sweep.metrics)}. Checks: {', '.join(sweep.checks)}.")
    terminal.result(
        f"{conditions} conditions make {conditions * configuration.dataset.segments:,} lines, "
        f"of which {sum(len(block.lines) for block in sources.blocks):,} differ."
    )
    rows = {label: _work(evaluator, sources) for label, evaluator in sweep.evaluators.items()}
    columns = list(dict.fromkeys(name for cells in rows.values() for name in cells))
    terminal.table(
        ["system", *columns], [[label, *(cells.get(name, "") for name in columns)] for label, cells in rows.items()]
    )
    if defences:
        terminal.result(f"For --defences, each system translates up to {defences.most_lines:,} lines more than that.")
    if not configuration.has_own_code:  # which a dry run does not import, although it decides the folder's name
        terminal.result(f"The run would be written to {sweep.directory.path}")
