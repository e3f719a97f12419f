"""How a run was made: a paragraph to cite, and the signature."""

from collections.abc import Mapping
from typing import Any

from robustbench.formats.run_directory import Run, level_text
from robustbench.reports.wording import counted, listed, metric_name


def _pairs(values: Mapping[str, Any]) -> str:
    return "|".join(f"{key}:{value}" for key, value in values.items())


def signature(run: Run) -> list[tuple[str, str]]:
    configuration, own, dataset = run.configuration, run.signature, run.configuration.dataset
    data = {"name": dataset.name, "lang": configuration.lang, "segments": dataset.selection, "sha256": dataset.sha256}
    grid = {
        "p": ",".join(map(level_text, configuration.levels)) or "0",
        "seeds": ",".join(map(str, configuration.seeds)),
    }
    return [
        ("run", own.id),
        ("versions", _pairs(own.versions)),
        ("data", _pairs(data)),
        *([("terms of the data", dataset.terms)] if dataset.terms else []),
        ("grid", _pairs(grid)),
        *((f"noise {noise.label}", " + ".join(map(_pairs, noise.parts))) for noise in configuration.noises),
        *(
            (
                f"system {system.label}",
                "; ".join(
                    filter(
                        None,
                        [
                            system.description,
                            _pairs(system.fingerprint or system.settings),
                            "no fingerprint" * (not system.fingerprint),
                        ],
                    )
                ),
            )
            for system in configuration.systems
        ),
        *((f"metric {metric.label}", metric.signature) for metric in configuration.metrics),
        ("bootstrap", _pairs({"intervals": own.resamples, "tests": own.test_resamples, "seed": own.resample_seed})),
    ]


def usage_lines(run: Run) -> list[str]:
    return [
        f"{label}: {counted(used['requests'], 'request')}, with {used['prompt_tokens']:,} tokens in and "
        f"{used['completion_tokens']:,} out as the server counts them; "
        f"{used['refused']:,} refused, {used['cut_off']:,} cut off."
        for label, used in run.usage.items()
    ]


def paragraph(run: Run) -> str:
    configuration, dataset, own = run.configuration, run.configuration.dataset, run.signature
    selection = "" if dataset.selection == "all" else f", {dataset.selection}"
    sentences = [
        f"We measured robustness to noise with robustbench {own.versions['robustbench']} (run {own.id}) on "
        f"{dataset.name} {configuration.lang} ({counted(dataset.segments, 'segment')}{selection}; "
        f"SHA-256 {dataset.sha256[:12]})."
    ]
    if configuration.noises:
        noises = [
            f"{noise.spec} (version {'+'.join(str(part['version']) for part in noise.parts)})"
            for noise in configuration.noises
        ]
        units = listed(
            sorted(
                {part["unit"].replace("char", "character") for noise in configuration.noises for part in noise.parts}
            )
        )
        seeds = listed(list(map(str, configuration.seeds)))
        sentences.append(
            f"The source was corrupted by {listed(noises)}, choosing each {units} with probability "
            f"p = {', '.join(map(level_text, configuration.levels))}, "
            + (
                f"and each score is the mean over the seeds {seeds}."
                if configuration.seeds[1:]
                else f"with seed {seeds}."
            )
        )
        sentences.append(
            "A system's area is its mean score over these levels, and its retention is that area over its clean score."
        )
    if dataset.noisy_twin:
        sentences.append("The set's own noisy form of the source was scored as well.")
    sentences.append(
        f"We report {listed([f'{metric_name(metric)} ({metric.signature})' for metric in configuration.metrics])}."
    )
    if any(metric.consistency for metric in configuration.metrics):
        sentences.append(
            "Consistency takes the same system's clean output for the reference, and is no measure of quality."
        )
    sentences.append(
        f"Intervals are 95% percentile intervals from {own.resamples:,} paired bootstrap resamples of the segments."
    )
    if configuration.systems[1:]:
        sentences.append(
            f"Systems were compared by two-sided paired bootstrap tests on {own.test_resamples:,} resamples, "
            "with Holm's correction over all the tests of a metric."
        )
    return " ".join([*sentences, "None of this covers the variation from retraining a system."])
