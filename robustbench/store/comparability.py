"""Decides whether two runs measured the same thing, so that their scores can be compared."""

from robustbench.store.run_manifest import Configuration, MetricRecord
from robustbench.store.wording import listed


def differences(one: Configuration, other: Configuration) -> list[str]:
    """Each difference in their data or noise, as a phrase for a message."""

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
        found.append(f"the noise levels ({grid(one.levels)} against {grid(other.levels)})")
    if one.seeds != other.seeds and (one.noises or other.noises):
        found.append(f"the seeds of the noise ({grid(one.seeds)} against {grid(other.seeds)})")
    return found


def _identity(metric: MetricRecord) -> tuple[str, ...]:
    """All that decides a metric's scores. Its title and explanation can change between releases."""
    return metric.label, metric.kind, metric.signature, *metric.columns


def shared_metrics(first: Configuration, *others: Configuration) -> list[MetricRecord]:
    """The metrics that all the runs have, with the same label and the same settings."""
    return [
        metric
        for metric in first.metrics
        if all(_identity(metric) in map(_identity, other.metrics) for other in others)
    ]
