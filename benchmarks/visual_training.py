"""Compares the training loop with the first release's, for a small visual model in float32.

python -m benchmarks.visual_training
"""

import json
import tempfile
from pathlib import Path

from benchmarks.sweep import CHECKOUT, FIRST_RELEASE, run_command, unpack_first_release

# The first release has all of these settings, so both sides train the same model on the same pairs.
_RECIPE = """
source = { embedder = "visual", font_size = 11, window = 14, stride = 6, blocks = 0 }
transformer = { width = 128, feed_forward = 384, encoder_layers = 3 }
data = { max_words = 10, validation_segments = 1 }
training = { minutes = 0, steps = 200, batch_tokens = 1500, pass_tokens = 750 }
teacher = { model = "" }
"""


def _pieces_a_second(code: Path, recipe: Path, out: Path) -> float:
    run_command(["train", recipe, "--precision", "float32", "--out", out], {"PYTHONPATH": code})
    record = json.loads((out / "training.json").read_bytes())
    return float(record["target_pieces"] / record["validations"][-1]["seconds"])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if not unpack_first_release(scratch / "release"):
            raise SystemExit(f"This checkout lacks the commit {FIRST_RELEASE}.")
        recipe = scratch / "recipe.toml"
        recipe.write_text(_RECIPE, "utf-8")
        ours = _pieces_a_second(CHECKOUT, recipe, scratch / "ours")
        theirs = _pieces_a_second(scratch / "release", recipe, scratch / "theirs")
    print(f"{ours / theirs:.2f} times as fast. Target pieces a second: {ours:,.0f} : {theirs:,.0f}.")


if __name__ == "__main__":
    main()
