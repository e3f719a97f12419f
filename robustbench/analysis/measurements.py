"""What a text and its noise look like to a source embedder. No translating is needed for these."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from robustbench.analysis.embedders import Embedder, model_embedder, spec_embedder
from robustbench.config.specs import Spec, check_labels
from robustbench.errors import InputError
from robustbench.formats.run_directory import CLEAN
from robustbench.formats.suite_index import Measurement
from robustbench.noisers.noise import Edit, Noise, noised_share
from robustbench.text.languages import Pair
from robustbench.text.tokens import clusters

EDIT_KINDS = ("delete", "insert", "substitute", "swap", "other")


def open_embedders(
    models: Sequence[Spec], untrained: Sequence[Spec], pair: Pair, data: Sequence[str]
) -> dict[str, Embedder]:
    """The embedders of trained models, and untrained ones, by label."""

    def label(spec: Spec, suffix: str) -> str:
        return f"{spec}{suffix}" if spec.label is None else spec.label

    labels = [*(label(spec, " model") for spec in models), *(label(spec, "") for spec in untrained)]
    check_labels("representation", labels)
    embedders = [
        *(model_embedder(spec, pair) for spec in models),
        *(spec_embedder(spec, pair, data) for spec in untrained),
    ]
    return dict(zip(labels, embedders, strict=True))


def edit_kind(clean: str, edit: Edit) -> str:
    """The one operation that makes an edit, as Table 4 of Karpukhin et al. 2019 counts them."""
    old, new = clusters(clean[edit.start : edit.end]), clusters(edit.text)
    if len(old) == 2 and old == new[::-1]:
        return "swap"
    return {(1, 0): "delete", (0, 1): "insert", (1, 1): "substitute"}.get((len(old), len(new)), "other")


def _mean_length(embedder: Embedder, lines: Sequence[str]) -> float:
    return fmean(len(embedder.encode(line.strip()).units) - 1 for line in lines)


def _ink(embedder: Embedder, lines: Sequence[str]) -> dict[str, float]:
    """The mean darkness of a rendered line's pixels, and the share of them that are not white."""
    renderer = getattr(embedder, "renderer", None)
    if renderer is None:
        return {}
    darkness = inked = area = 0
    for line in lines:
        pixels = renderer.render(line.strip()).pixels
        darkness, inked, area = darkness + int(pixels.sum()), inked + int((pixels > 0).sum()), area + pixels.size
    return {"density": darkness / 255 / max(area, 1), "inked": inked / max(area, 1)}


def analyse(
    lines: Sequence[str], embedders: Mapping[str, Embedder], noises: Sequence[Noise], levels: Sequence[float], seed: int
) -> Iterator[Measurement]:
    lengths = {label: _mean_length(embedder, lines) for label, embedder in embedders.items()}
    for label, embedder in embedders.items():
        if not lengths[label]:
            raise InputError(f"The text has no units under {label}.")
        for measure, value in {"length": lengths[label], **_ink(embedder, lines)}.items():
            yield Measurement(system=label, noise=CLEAN, p=0, measure=measure, value=value)
    for noise in noises:
        by_level = zip(*(noise.apply(line, levels, seed) for line in lines), strict=True)
        for p, noised in zip(levels, by_level, strict=True):
            kinds = Counter(
                edit_kind(line, edit) for line, each in zip(lines, noised, strict=True) for edit in each.edits
            )
            shares = {"noised_share": noised_share(noised)} | {
                kind: kinds[kind] / max(kinds.total(), 1) for kind in EDIT_KINDS
            }
            for measure, value in shares.items():
                yield Measurement(noise=noise.label, p=p, measure=measure, value=value)
            texts = [each.text for each in noised]
            for label, embedder in embedders.items():
                for measure, value in {
                    "growth": _mean_length(embedder, texts) / lengths[label],
                    **_ink(embedder, texts),
                }.items():
                    yield Measurement(system=label, noise=noise.label, p=p, measure=measure, value=value)
