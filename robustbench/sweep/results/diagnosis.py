"""What went wrong in a system's outputs, and signs that its scores do not mean what they seem to."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from sacrebleu.metrics import CHRF

from robustbench.corpora.plausibility import is_decomposed
from robustbench.formats.run_directory import FLAGS, SHIFTED, UNANSWERED, Notice
from robustbench.sweep.plan import Plan
from robustbench.sweep.results.alignment import fit_other_lines, lengths_do_not_match
from robustbench.sweep.results.segments import SegmentResults

_COMPARED = 200  # pairs of lines, to tell whether outputs vary
_NOTABLE_SHARE = 0.05  # a length limit on fewer of the lines than this hardly moves a score
_SHORTEST_STOCK_OUTPUT, _FEWEST_STOCK_OUTPUTS = 15, 5  # a shorter output, such as "Thank you.", suits many sources


def diagnosis_rows(plan: Plan, results: SegmentResults) -> Iterator[dict[str, Any]]:
    configuration, sources, totals = plan.run.configuration, plan.sources, results.totals
    size, tokens = len(plan.corpus.sources), int(sources.tokens.sum())
    numbers = {condition: number for number, condition in enumerate(sources.conditions)}
    clean_length = int(totals["input_length"][0]) / size
    for noise, p in configuration.full_grid:
        chosen = [numbers[condition] for condition in configuration.conditions(noise, p)]
        sums = {name: int(values[chosen].sum()) for name, values in totals.items()}
        lines = size * len(chosen)
        yield {
            "noise": noise,
            "p": p,
            "noised_share": int(sources.changed[chosen].sum()) / max(1, tokens * len(chosen)),
            "growth": sums["input_length"] / lines / clean_length if clean_length else math.nan,
            "unknown": sums["unknown"] / max(1, sums["characters"]) if sums["counted"] else math.nan,
        } | {flag: int(results.verdicts[flag][chosen, :, 0].sum()) / lines for flag in FLAGS}


def _similarity(lines: Sequence[str]) -> float:
    """The chrF between lines that should have nothing to do with each other."""
    half = len(lines) // 2
    count = min(half, _COMPARED)
    return CHRF().corpus_score(lines[:count], [lines[half : half + count]]).score


def why_unranked(plan: Plan, clean_outputs: Sequence[str], results: SegmentResults) -> str | None:
    """Says why a system does not translate at all. Such a system can look robust, or score well in COMET."""
    size = len(clean_outputs)
    for flag, fault in {"copied": "copies its source", "empty": "gives no output"}.items():
        if 2 * (count := int(results.verdicts[flag][0, :, 0].sum())) > size:
            return f"{fault} on {count} of {size} clean segments"
    texts = zip(plan.corpus.sources, clean_outputs, strict=True)
    given = {source.strip(): output.strip() for source, output in texts if source.strip()}
    sources, outputs = list(given), list(given.values())
    if len(given) > 1 and 2 * len(set(outputs)) <= len(given):
        return f"hardly varies with its input: only {len(set(outputs)):,} of its {len(given):,} clean outputs differ"
    if len(given) <= 3 or (similarity := _similarity(outputs)) <= 50:
        return None
    # In a set that was made from one template, right translations are alike too.
    if similarity <= max(map(_similarity, [sources, *plan.corpus.references])) + 30:
        return None
    return f"hardly varies with its input: its outputs for unrelated sources are alike, at chrF {similarity:.0f}"


def _stock_output(plan: Plan, system: str, clean_outputs: Sequence[str]) -> Iterator[Notice]:
    """An error message or a refusal in words that no rule knows still comes back for many different sources."""
    given = dict(zip(plan.corpus.sources, clean_outputs, strict=True))
    counts = Counter(output for output in given.values() if len(output) >= _SHORTEST_STOCK_OUTPUT)
    for output, count in counts.most_common(1):
        if count >= max(_FEWEST_STOCK_OUTPUTS, _NOTABLE_SHARE * len(given)):
            yield Notice(
                text=f"{system} gave one and the same output for {count:,} of {len(given):,} different clean sources, "
                f"first for segment {clean_outputs.index(output) + 1:,}. If that is an error message, its scores are "
                "too low.",
                system=system,
            )


def _faulty_lines(system: str, results: SegmentResults) -> Iterator[Notice]:
    failed = {flag: results.verdicts[flag][..., 0] for flag in ("cut_off", "refused", "empty")}
    total, missing = failed["empty"].size, int(results.totals["missing"].sum())
    counts = {
        "met a length limit on": int(failed["cut_off"].sum()),
        "refused": int(failed["refused"].sum()),
        "gave no answer for": missing,
        "gave an empty output for": max(0, int((failed["empty"] & ~failed["refused"]).sum()) - missing),
    }
    for fault, count in counts.items():
        if count:
            # A model may return nothing for a few heavily noised lines. Any line that a server lost is worth knowing.
            notable = count >= _NOTABLE_SHARE * total or fault.startswith(("refused", "gave no answer"))
            text = f"{system} {fault} {count:,} of {total:,} lines. These outputs are scored as they are."
            kind = UNANSWERED if fault == "gave no answer for" else None
            yield Notice(text=text, system=system, affects_results=notable, kind=kind)


def system_notices(plan: Plan, system: str, clean_outputs: Sequence[str], results: SegmentResults) -> Iterator[Notice]:
    references = [line for lines in plan.corpus.references for line in lines]
    if references and is_decomposed(clean_outputs) != is_decomposed(references):
        yield Notice(
            text=f"The Unicode forms of {system}'s outputs and the references differ: only one side has decomposed "
            "accents. Like sacrebleu, the scores count those as different characters.",
            system=system,
        )
    yield from _faulty_lines(system, results)
    yield from _stock_output(plan, system, clean_outputs)
    for metric in plan.run.configuration.metrics:
        if "truncated" in metric.columns:
            truncated = results.statistics[metric.label][..., metric.columns.index("truncated")]
            if count := int(truncated.sum()):
                yield Notice(
                    text=f"{metric.label} read only the start of {count:,} of {system}'s {truncated.size:,} lines, "
                    "because they are too long.",
                    system=system,
                    metric=metric.label,
                    affects_results=count >= _NOTABLE_SHARE * truncated.size,
                )
    advice = "If so, its scores are wrong. It must return one line for each line, in order, and nothing else."
    if plan.systems[system].choice.uses_device(plan.pair):  # these adapters cannot lose the order of lines
        return
    if results.shifted:
        sign = "look shifted against their sources: many fit a neighbouring line better than their own"
    elif fit_other_lines(plan.corpus, clean_outputs):
        sign = "may be shifted against their sources or out of order: many fit another line better than their own"
    elif lengths_do_not_match(plan.corpus.sources, clean_outputs):
        sign = "may be shifted against their sources or out of order: their lengths do not follow those of the sources"
    else:
        return
    yield Notice(text=f"The outputs of {system} {sign}. {advice}", system=system, kind=SHIFTED)
