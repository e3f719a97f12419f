"""Measures, by seeded simulation, how often the intervals cover and how often equal systems are called different.

    python tools/calibrate.py results/mttt-de-en

The run's segments stand for a whole population, so its own results are the true ones. Each trial draws a test set from
them. Two equal systems are made by swapping the outputs of the run's first and last system at random, segment by
segment. It uses the run's first metric and its first two noisers. docs/results.md has the results.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sacrebleu.metrics import BLEU

from robustbench.stats.bootstrap import Bootstrap, Estimate
from robustbench.stats.curves import Curves, compare_systems, count_tests
from robustbench.stats.significance import ALPHA, resamples_for
from robustbench.store.run_directory import RunDirectory
from robustbench.store.run_manifest import OVERALL
from robustbench.text.lines import read_lines

SIZES, TRIALS = (20, 200, 2000), 1000


def quantities(curves: Curves) -> dict[str, Estimate]:
    noise, levels = curves.configuration.effective[0].label, curves.configuration.levels
    area = curves.area(OVERALL)
    return {
        "clean score": curves.clean,
        "delta": curves.at(noise, levels[(len(levels) - 1) // 2]) - curves.clean,
        "area": area,
        "retention": curves.retention(area),
        "half point": curves.half_point(noise),
    }


def simulate(directory: RunDirectory, size: int) -> dict[str, float]:
    whole = directory.read_finished().configuration
    configuration, metric = whole.model_copy(update={"noises": whole.effective[:2]}), whole.metrics[0]
    conditions = [each for level in configuration.grid for each in configuration.conditions(*level)]
    first, last = (
        np.array([statistics[condition] for condition in conditions])
        for statistics in (directory.read_statistics(whole.systems[place].label, metric) for place in (0, -1))
    )  # [conditions, segments, columns]

    def curves(rows: np.ndarray, bootstrap: Bootstrap) -> Curves:
        return Curves.estimate(configuration, metric, dict(zip(conditions, rows, strict=True)), bootstrap)

    truth = quantities(curves(first, Bootstrap(whole.dataset.segments, 1)))
    intervals, tests = Bootstrap(size), Bootstrap(size, resamples_for(count_tests(configuration, 2)))
    random, outcomes = np.random.RandomState(size), defaultdict(list)
    for _ in range(TRIALS):
        drawn, swapped = random.randint(whole.dataset.segments, size=size), random.rand(size, 1) < 0.5
        one, other = first[:, drawn], last[:, drawn]
        for name, estimate in quantities(curves(one, intervals)).items():
            low, high = estimate.interval()
            outcomes[f"covers the {name}"].append(low <= truth[name].value <= high)
        equals = {"a": np.where(swapped, one, other), "b": np.where(swapped, other, one)}
        found = compare_systems({name: curves(rows, tests) for name, rows in equals.items()})
        for test in found:
            outcomes[f"one '{test.test}' test rejects, uncorrected"].append(test.p_value <= ALPHA)
        outcomes[f"any of {len(found)} tests rejects, corrected"].append(any(test.p_holm <= ALPHA for test in found))
    return {name: float(np.mean(values)) for name, values in outcomes.items()}


def beside_sacrebleu(directory: RunDirectory) -> Iterator[float]:
    """The width of our BLEU interval over that of sacrebleu's, for each system on clean text and one noise."""
    configuration = directory.read_finished().configuration
    references = [read_lines(directory.reference(number + 1)) for number in range(configuration.dataset.references)]
    scorer, table = BLEU(references=references), directory.read_table("scores")
    shown = table.noise.isin(["clean", configuration.effective[0].label]) & table.p.isin([0, 0.2, 0.5, 1])
    for row in table[shown & (table.metric == "bleu")].itertuples():
        output = directory.output(row.system, configuration.conditions(row.noise, row.p)[0])
        yield (row.high - row.low) / 2 / scorer.corpus_score(read_lines(output), None, n_bootstrap=1000)._ci


if __name__ == "__main__":
    run = RunDirectory(Path(sys.argv[1]))
    results = [simulate(run, size) for size in SIZES]
    print("| Segments |", " | ".join(f"{size:,}" for size in SIZES), "|")
    for outcome in results[0]:
        print(f"| {outcome} |", " | ".join(f"{each[outcome]:.1%}" for each in results), "|")
    ratios = list(beside_sacrebleu(run))
    print(
        f"Width over sacrebleu's: {min(ratios):.2f} to {max(ratios):.2f}, mean {np.mean(ratios):.2f} of {len(ratios)}"
    )
