"""Trains the many-to-English models that the package ships, one after the other.

    ROBUSTBENCH_DATA=... python tools/family.py bpe char visual visual-robust

Every model gets the preset `multilingual` and the data in `family.toml`, so they differ only in how they read the
source, and in the noise that `visual-robust` sees. Run the command again to resume it. Then use `ship.py`.
"""

import argparse
import logging
from pathlib import Path

from robustbench.cli import terminal
from robustbench.config import folders
from robustbench.config.devices import resolve_hardware
from robustbench.config.settings import overlay, read_toml
from robustbench.text.languages import parse_pair
from robustbench.training.job import train
from robustbench.training.plan import is_done, plan_jobs
from robustbench.training.recipe import Recipe, budget, load_recipe

PAIR = parse_pair(f"{folders.SEVERAL_LANGUAGES}-en")


def family_recipe(name: str, steps: int | None = None, continue_shipped: bool = False) -> Recipe:
    training = budget(None, steps)
    if continue_shipped:
        training |= {"start_from": name, "seed": 1}  # another seed, so that the data comes in another order
    tables = overlay(read_toml(Path(__file__).with_name("family.toml")), {"training": training})
    return load_recipe(name, {"preset": "multilingual", **tables})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", help="bpe, char, visual or visual-robust")
    parser.add_argument("--out", type=Path, default=Path("family"), help="the folder for the trained models")
    parser.add_argument("--steps", type=int, help="the number of updates, in place of the preset's")
    parser.add_argument("--continue-shipped", action="store_true", help="start from the shipped weights")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    hardware = resolve_hardware("auto", "auto", training=True)
    for name in arguments.models:
        recipe = family_recipe(name, arguments.steps, arguments.continue_shipped)
        (job,) = plan_jobs(recipe, PAIR, arguments.out / name)
        if not is_done(job, overwrite=False):
            with terminal.progress_bars() as progress:
                train(job, hardware, progress)


if __name__ == "__main__":
    main()
