"""How a run was made: a paragraph to cite, and the signature."""

from collections.abc import Iterator, Mapping
from typing import Any

from robustbench.formats.run_directory import ANY_CHECK, Run, SystemRecord, level_text
from robustbench.formats.wording import counted, listed, metric_name

_UNITS = {"char": "character", "segment": "possible edit"}


def _pairs(values: Mapping[str, Any]) -> str:
    return "|".join(f"{key}:{value}" for key, value in values.items())


def _system(system: SystemRecord) -> str:
    parts = [system.description, _pairs(system.fingerprint or system.settings)]
    if not system.fingerprint:
        parts.append("no fingerprint")
    return "; ".join(filter(None, parts))


def signature(run: Run) -> list[tuple[str, str]]:
    configuration, own, dataset = run.configuration, run.signature, run.configuration.dataset
    data = {"name": dataset.name, "lang": configuration.lang, "segments": dataset.selection, "sha256": dataset.sha256}
    grid = {
        "p": ",".join(map(level_text, configuration.levels)) or "0",
        "seeds": ",".join(map(str, configuration.seeds)),
    }
    checks = {check.label: check.signature for check in configuration.checks if check.label != ANY_CHECK}
    entries = [
        ("run", own.id),
        ("versions", _pairs(own.versions)),
        ("data", _pairs(data)),
        ("terms of the data", dataset.terms),
        ("grid", _pairs(grid)),
        *((f"noise {noise.label}", " + ".join(map(_pairs, noise.parts))) for noise in configuration.noises),
        ("protected", ", ".join(run.protect)),
        *((f"system {system.label}", _system(system)) for system in configuration.systems),
        *((f"metric {metric.label}", metric.signature) for metric in configuration.metrics),
        ("checks", "; ".join(f"{label} ({value})" for label, value in checks.items())),
        ("bootstrap", _pairs({"intervals": own.resamples, "tests": own.test_resamples, "seed": own.resample_seed})),
    ]
    return [(name, value) for name, value in entries if value]


def usage_lines(run: Run) -> Iterator[str]:
    for label, used in run.usage.items():
        if "requests" not in used:
            continue
        cached = f" It took {counted(used['cached'], 'line')} from the cache." if used.get("cached") else ""
        yield (
            f"{label} made {counted(used['requests'], 'request')}, with {used['prompt_tokens']:,} tokens in and "
            f"{used['completion_tokens']:,} out as the server counts them; "
            f"{used['refused']:,} refused, {used['cut_off']:,} cut off.{cached}"
        )


def _noise_sentences(run: Run) -> Iterator[str]:
    configuration = run.configuration
    parts = [part for noise in configuration.noises for part in noise.parts]
    noises = [
        f"{noise.spec} (version {'+'.join(str(part['version']) for part in noise.parts)})"
        for noise in configuration.noises
    ]
    seeds = listed([str(seed) for seed in configuration.seeds])
    seeds = (
        f"Each score is the mean over the seeds {seeds}" if len(configuration.seeds) > 1 else f"The seed was {seeds}"
    )
    levels = ", ".join(map(level_text, configuration.levels))
    yield f"The source was corrupted by {listed(noises)}, at the noise levels p = {levels}."
    if units := sorted({_UNITS.get(part["unit"], part["unit"]) for part in parts if part["name"] != "like"}):
        yield f"A noiser chooses each {' or '.join(units)} with probability p."
    if any(part["name"] == "like" for part in parts):
        yield "Noise that is replayed from a profile has p times the rate that was measured in the profiled text."
    if run.protect:
        yield f"These spans were protected from noise: {listed(run.protect)}."
    yield f"{seeds}."
    yield "A system's mean score is taken over these levels, and its retention is that mean over its clean score."


def _sentences(run: Run) -> Iterator[str]:
    configuration, dataset, own = run.configuration, run.configuration.dataset, run.signature
    selection = "" if dataset.selection == "all" else f", {dataset.selection}"
    yield (
        f"We measured robustness to noise with robustbench {own.versions['robustbench']} (run {own.id}) on "
        f"{dataset.name} {configuration.lang} ({counted(dataset.segments, 'segment')}{selection}; "
        f"SHA-256 {dataset.sha256[:12]})."
    )
    if configuration.noises:
        yield from _noise_sentences(run)
    if dataset.noisy_twin:
        yield "The source was also translated as it was really written, before it was corrected."
    if configuration.real_kinds:
        yield "Each kind of real edit was then applied to the corrected source on its own."
    yield f"We report {listed([f'{metric_name(metric)} ({metric.signature})' for metric in configuration.metrics])}."
    if any(metric.consistency for metric in configuration.metrics):
        yield "Consistency takes the same system's clean output for the reference, and does not measure quality."
    if checks := [check.label for check in configuration.checks if check.label != ANY_CHECK]:
        yield f"Failure rates come from the checks {listed(checks)}, over the outputs to which each applies."
    yield f"Intervals are 95% percentile intervals from {own.resamples:,} paired bootstrap resamples of the segments."
    if len(configuration.systems) > 1:
        yield (
            f"Systems were compared by two-sided paired bootstrap tests on {own.test_resamples:,} resamples, "
            "with Holm's correction over all the tests of a metric."
        )
    yield "None of this covers the variation from retraining a system."


def paragraph(run: Run) -> str:
    return " ".join(_sentences(run))
