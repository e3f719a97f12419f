"""Whether two runs measured the same thing."""

from robustbench.formats.run_directory import Configuration, MetricRecord
from robustbench.reports.wording import listed


def differences(one: Configuration, other: Configuration) -> list[str]:
    """How their data and noise differ, in words."""

    def data(each: Configuration) -> str:
        dataset = each.dataset
        return f"{dataset.name}, {dataset.segments:,} segments ({dataset.selection}), SHA-256 {dataset.sha256[:8]}"

    def grid(values: list[float] | list[int]) -> str:
        return ", ".join(map(str, values)) or "none"

    found = []
    if one.lang != other.lang:
        found.append(f"the language pair ({one.lang} against {other.lang})")
    elif one.dataset.sha256 != other.dataset.sha256:
        found.append(f"the data ({data(one)} against {data(other)})")
    ours, theirs = ({noise.label: noise.parts for noise in each.noises} for each in (one, other))
    if ours.keys() != theirs.keys():
        found.append(f"the noisers ({listed(list(ours)) or 'none'} against {listed(list(theirs)) or 'none'})")
    elif one.lang == other.lang:
        found += [
            f"the noiser {label} ({ours[label]} against {theirs[label]})"
            for label in ours
            if ours[label] != theirs[label]
        ]
    if one.levels != other.levels:
        found.append(f"the levels of p ({grid(one.levels)} against {grid(other.levels)})")
    if one.seeds != other.seeds and (one.noises or other.noises):
        found.append(f"the seeds of the noise ({grid(one.seeds)} against {grid(other.seeds)})")
    return found


def shared_metrics(first: Configuration, *others: Configuration) -> list[MetricRecord]:
    """Those that all have under the same label and signature."""
    return [metric for metric in first.metrics if all(metric in other.metrics for other in others)]
