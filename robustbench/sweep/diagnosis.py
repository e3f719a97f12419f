"""What went wrong in the outputs, and signs that a system's scores do not mean what they seem to."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any

from sacrebleu.metrics import CHRF

from robustbench.corpora.checks import is_decomposed
from robustbench.formats.run_directory import FLAGS, Condition
from robustbench.noisers.noise import noised_share
from robustbench.stats.curves import Statistics
from robustbench.sweep.plan import Plan
from robustbench.sweep.scoring import Outputs
from robustbench.text.segments import Translation

Flags = Mapping[Condition, Sequence[Mapping[str, bool]]]
_REPEATS, _LONGEST_LOOP = 4, 8
_COMPARED = 200  # pairs of lines, to tell whether outputs vary


@lru_cache(maxsize=2**16)
def loops(text: str, spaced: bool) -> bool:
    """Whether up to eight words, or characters where there are no spaces, come four times running."""
    units = text.lower().replace(",", " ").split() if spaced else [each for each in text if not each.isdigit()]
    if len(units) - len(set(units)) < _REPEATS - 1 or max(Counter(units).values()) < _REPEATS:
        return False
    return any(
        units[start : start + size * _REPEATS] == units[start : start + size] * _REPEATS
        for size in range(1, _LONGEST_LOOP + 1)
        for start in range(len(units) - size * _REPEATS + 1)
        if units[start] == units[start + size]
    )


def flag_outputs(plan: Plan, outputs: Outputs) -> Flags:
    corpus, pair = plan.corpus, plan.pair
    # With no reference: the source's bytes, which allow for a denser script than the target's.
    usual = [
        max(map(len, lines), default=len(source.encode()))
        for source, *lines in zip(corpus.sources, *corpus.references, strict=True)
    ]
    repetitive = [loops(source, pair.source.spaced) for source in corpus.sources]

    def flags(index: int, given: str, output: Translation) -> dict[str, bool]:
        got = output.text.strip()
        return {
            "empty": bool(given) and not got,
            "copied": bool(given) and got == given,
            "looping": not repetitive[index] and loops(got, pair.target.spaced),
            "cut_off": output.cut_off,
            "too_long": len(got) > 2 * usual[index] + 20,
            "refused": output.refused,
        }

    return {
        condition: [
            flags(index, source.text.strip(), output)
            for index, (source, output) in enumerate(zip(plan.sources[condition], lines, strict=True))
        ]
        for condition, lines in outputs.items()
    }


def diagnosis_rows(plan: Plan, outputs: Outputs, flags: Flags) -> Iterator[dict[str, Any]]:
    configuration = plan.run.configuration
    clean_length = fmean(line.input_length or 0 for line in outputs[Condition()])
    for noise, p in configuration.grid:
        conditions = configuration.conditions(noise, p)
        sources = [line for condition in conditions for line in plan.sources[condition]]
        lines = [line for condition in conditions for line in outputs[condition]]
        unknown = [line.unknown for line in lines if line.unknown is not None]
        yield {
            "noise": noise,
            "p": p,
            "noised_share": noised_share(sources),
            "growth": fmean(line.input_length or 0 for line in lines) / clean_length if clean_length else math.nan,
            "unknown": sum(unknown) / max(1, sum(len(line.text) for line in sources)) if unknown else math.nan,
        } | {name: fmean(each[name] for condition in conditions for each in flags[condition]) for name in FLAGS}


def _likeness(lines: Sequence[str]) -> float:
    """The chrF between lines that should have nothing to do with each other."""
    half = len(lines) // 2
    count = min(half, _COMPARED)
    return CHRF().corpus_score(lines[:count], [lines[half : half + count]]).score


def why_unranked(plan: Plan, outputs: Outputs, flags: Flags) -> str | None:
    """Such a system is steady under noise, or pleases a learned metric, without translating."""
    clean = flags[Condition()]
    for flag, fault in {"copied": "copies its source", "empty": "gives no output"}.items():
        if 2 * (count := sum(each[flag] for each in clean)) > len(clean):
            return f"{fault} on {count} of {len(clean)} clean segments"
    texts = zip(plan.corpus.sources, outputs[Condition()], strict=True)
    given = {source.strip(): output.text.strip() for source, output in texts if source.strip()}
    sources, results = list(given), list(given.values())
    if len(given) > 1 and 2 * len(set(results)) <= len(given):
        return f"hardly varies with its input: only {len(set(results)):,} of its {len(given):,} clean outputs differ"
    if len(given) > 3 and (likeness := _likeness(results)) > max(50, _likeness(sources) + 30):
        return f"hardly varies with its input: its outputs for unrelated sources are alike, at chrF {likeness:.0f}"
    return None


def system_warnings(plan: Plan, system: str, outputs: Outputs, statistics: Mapping[str, Statistics]) -> Iterator[str]:
    clean = [line.text for line in outputs[Condition()]]
    references = [line for lines in plan.corpus.references for line in lines]
    if references and is_decomposed(clean) != is_decomposed(references):
        yield (
            f"The Unicode forms of {system}'s outputs and the references differ: only one side has decomposed accents. "
            "Like sacrebleu, the scores count those as different characters."
        )
    total = len(clean) * len(outputs)
    for flag, fault in {"cut_off": "met a length limit on", "refused": "refused"}.items():
        if count := sum(getattr(line, flag) for lines in outputs.values() for line in lines):
            yield f"{system} {fault} {count:,} of {total:,} lines. They are scored as they stand."
    for metric in plan.run.configuration.metrics:
        if "truncated" in metric.columns:
            column = metric.columns.index("truncated")
            if count := int(sum(rows[:, column].sum() for rows in statistics[metric.label].values())):
                yield f"{metric.label} read only the start of {count:,} of {system}'s {total:,} lines: they are long."
