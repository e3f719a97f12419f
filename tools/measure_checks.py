"""Measures the checks on real data, and prints the tables of docs/results.md.

python tools/measure_checks.py references [--check invented:MODEL] [--sample N] [--split dev]
python tools/measure_checks.py hallucinations FILE [--check invented:MODEL] [--split dev]
"""

import argparse
import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from robustbench.corpora import catalogue
from robustbench.errors import RobustbenchError
from robustbench.metrics.base import Output, TestSet
from robustbench.metrics.checks.base import CheckScorer, choose_checks, open_checks
from robustbench.metrics.checks.invented import Invented
from robustbench.noisers.draws import Draws
from robustbench.specs.grammar import parse_specs
from robustbench.store import folders
from robustbench.text.languages import Pair, parse_pair
from robustbench.text.lines import read_lines
from robustbench.text.segments import Translation

MTTT = ("ar", "cs", "de", "fr", "ja", "ko", "ru", "zh")
# As plain text in the data folder.
WMT20 = [
    ("WMT20 news", "wmt20/newstest2020.de-en", "de-en"),
    ("WMT20 news", "wmt20/newstest2020.zh-en", "zh-en"),
    ("WMT20 robustness set 3", "robustness20-3-sets/robustness20-set3-deen", "de-en"),
]
LABELS = ("repetitions", "named-entities", "omission", "strong-unsupport", "full-unsupport")
NOT_FROM_TEXT = ("cut_off", "refused")  # only a system can report these

Pairs = list[tuple[str, str]]


def reference_sets(split: str) -> Iterator[tuple[str, Pair, Pairs]]:
    """Only MTTT has a development set."""
    named = [(f"MTTT {split}", f"mttt:{split}", f"{language}-en") for language in MTTT]
    if split != "dev":
        named.append(("RoCS-MT", "rocs-mt", "en-de"))
    for title, name, lang in named:
        corpus = catalogue.load(name, parse_pair(lang))
        yield title, parse_pair(lang), list(zip(corpus.sources, corpus.references[0], strict=True))
    for title, stem, lang in WMT20 if split != "dev" else []:
        sides = (read_lines(folders.data_folder() / f"{stem}.{code}") for code in lang.split("-"))
        yield title, parse_pair(lang), list(zip(*sides, strict=True))


def prepare(given: argparse.Namespace, pair: Pair, pairs: Pairs) -> tuple[dict[str, CheckScorer], list[Output]]:
    """The checks get no reference, since the text that they judge may be the reference."""
    specs = parse_specs(given.check) if given.check else choose_checks([])
    test_set = TestSet(pair, [source for source, _ in pairs], [], precision=given.precision)
    checks = open_checks([spec for spec in specs if spec.name not in NOT_FROM_TEXT], test_set)
    return checks, [Output(index, source, source, Translation(text)) for index, (source, text) in enumerate(pairs)]


def failures(given: argparse.Namespace, pair: Pair, pairs: Pairs) -> dict[str, list[bool]]:
    checks, outputs = prepare(given, pair, pairs)
    return {label: check.statistics(outputs)[:, 0].tolist() for label, check in checks.items()}


def print_row(cells: Sequence[str], header: bool = False) -> None:
    print(f"| {' | '.join(cells)} |" + (f"\n{'|---' * len(cells)}|" if header else ""), flush=True)


def measure_references(given: argparse.Namespace) -> None:
    for number, (name, pair, pairs) in enumerate(reference_sets(given.split)):
        pairs = Draws.for_segment(0, "sample", "").shuffled(pairs)[: given.sample]
        directions = [failures(given, pair, pairs)]
        if given.both_ways:
            directions.append(failures(given, Pair(pair.target, pair.source), [each[::-1] for each in pairs]))
        if number == 0:
            print_row(["set", "lines", *(f"`{label}`" for label in directions[0])], header=True)
        rates = (
            " / ".join(f"{100 * sum(failed[label]) / len(pairs):.1f}" for failed in directions)
            for label in directions[0]
        )
        print_row([f"{name}, {pair}", f"{len(pairs):,}", *rates])


def measure_hallucinations(given: argparse.Namespace) -> None:
    """Every other row is for development, and the rest are for reporting.

    `invented` gets a second line, for the threshold at which 2% of these rows without a fault fail.
    """
    with given.file.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))[0 if given.split == "dev" else 1 :: 2]
    groups = {
        "wholly detached": [row["full-unsupport"] == "1" for row in rows],
        "largely detached": [row["strong-unsupport"] == "1" for row in rows],
        "no fault labelled": [all(row[label] == "0" for label in LABELS) for row in rows],
    }
    checks, outputs = prepare(given, parse_pair("de-en"), [(row["src"], row["mt"]) for row in rows])
    print_row(["check", *groups], header=True)
    for label, scorer in checks.items():
        if isinstance(check := scorer.check, Invented):
            scores = np.nan_to_num(np.array(check.scores(outputs), dtype=float), nan=1)
            at_two_per_cent = np.quantile(scores[groups["no fault labelled"]], 0.02, method="lower")
            results = {f"{label}, threshold {each:.3f}": scores < each for each in (check.threshold, at_two_per_cent)}
        else:
            results = {label: scorer.statistics(outputs)[:, 0]}
        for name, failed in results.items():
            found = (failed[members] for members in groups.values())
            print_row([name, *(f"{each.sum()} of {each.size} ({each.mean():.1%})" for each in found)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", choices=["references", "hallucinations"])
    parser.add_argument("file", type=Path, nargs="?", help="The labelled CSV file of Guerreiro et al. 2023.")
    parser.add_argument("--check", help="The checks to measure. Default: the light ones.")
    parser.add_argument("--split", choices=["dev", "test1"], default="test1")
    parser.add_argument("--sample", type=int, help="Lines to draw from each set. Default: all.")
    parser.add_argument("--both-ways", action="store_true", help="Also with source and reference exchanged.")
    parser.add_argument("--precision", default="auto")
    given = parser.parse_args()
    if (given.data == "hallucinations") != (given.file is not None):
        parser.error("Give a FILE with hallucinations, and none with references.")
    try:
        (measure_references if given.file is None else measure_hallucinations)(given)
    except (RobustbenchError, OSError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
