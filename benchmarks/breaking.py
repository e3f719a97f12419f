"""How many segments `robustbench break` breaks, beside random edits and random search.

python -m benchmarks.breaking [--segments 100] [--dataset mttt] [--system bpe] [--consistency]
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

from robustbench.attack.candidates import Candidate, Edits, compatible
from robustbench.attack.job import DEFAULT_QUERIES, SearchJob, SearchOptions
from robustbench.attack.judge import Trial
from robustbench.attack.search import Found, Steps, run_together
from robustbench.noisers.draws import Draws
from robustbench.sweep.request import Request

_BATCH = 10  # queries of random search at a time


def random_edits(candidates: Sequence[Sequence[Candidate]], size: int, count: int, draws: Draws) -> list[Edits]:
    """Distinct sets of `size` edits, each in a random token, from the same candidates as the search has."""
    drawn = (tuple(sorted(map(draws.choice, draws.shuffled(candidates)[:size]))) for _ in range(20 * count))
    return list(dict.fromkeys(edits for edits in drawn if edits and compatible(edits)))[:count]


def random_search(tries: list[Edits], first_trials: list[Trial]) -> Steps[Found]:
    """Stops at the first batch that breaks the segment. The trials of its first batch are added to `first_trials`."""
    for start in range(0, len(tries), _BATCH):
        batch = tries[start : start + _BATCH]
        trials = yield batch
        if start == 0:
            first_trials += trials
        for edits, trial in zip(batch, trials, strict=True):
            if trial.broken:
                return edits, trial
    return None


def compare(job: SearchJob, size: int) -> str:
    """Each method may make `size` edits, and both searches have the same budget of queries."""
    candidates = {index: job.candidates(index) for index in job.segments}
    ours = run_together({index: job.start_search(index).run(size) for index in candidates}, job.try_edits)
    first: dict[int, list[Trial]] = {index: [] for index in candidates}
    searches = {
        index: random_search(random_edits(own, size, job.queries, Draws(index)), first[index])
        for index, own in candidates.items()
    }
    found = sum(map(bool, ours.values()))
    at_random = sum(map(bool, run_together(searches, job.try_edits).values()))
    # What one try breaks is averaged over the first batch, which is steadier than a single draw.
    one_try = sum(sum(trial.broken for trial in trials) / len(trials) for trials in first.values() if trials)
    ratios = (f"{found / other:.2f}" if other else "n/a" for other in (one_try, at_random))
    return f"| {size} | {found} | {one_try:.1f} | {at_random} | {' | '.join(ratios)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--system", default="bpe")
    parser.add_argument("--dataset", help="A German test set. Default: mttt if it is installed, or else sample.")
    parser.add_argument("--segments", type=int, default=100)
    parser.add_argument("--queries", type=int, default=DEFAULT_QUERIES)
    parser.add_argument("--edits", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--consistency", action="store_true", help="Score against the clean output.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        metrics = ["consistency"] if given.consistency else []
        request = Request(
            [(None, given.system)], metrics=metrics, dataset=given.dataset, sample=given.segments, results=Path(folder)
        )
        job = SearchJob(request, SearchOptions(queries=given.queries))
        job.target.start(Path(folder))
        print(f"{job.target.label} on {len(job.segments)} segments of {job.corpus.name}, {job.queries} queries each.")
        print(f"A segment is broken when {job.target.rule}.\n")
        print("| edits | `break` | random edits | random search | ratio to random edits | ratio to random search |")
        print("|---" * 6 + "|")
        for size in given.edits:
            print(compare(job, size), flush=True)


if __name__ == "__main__":
    main()
