"""Ten levels of `swap` on the German test set."""

from pathlib import Path

from benchmarks.comparison import Outcome, Row, Work, test_set
from robustbench.noisers.apply import Noise
from robustbench.text.languages import Language

LEVELS = [step / 10 for step in range(1, 11)]


def ours(_: Path) -> Work:
    lines, noise = test_set("de").sources, Noise.parse("swap", Language("de"))

    def work() -> Outcome:
        by_line = [[each.text for each in noise.apply(line, LEVELS, 0)] for line in lines]
        return Outcome(list(zip(*by_line, strict=True)))

    return work


def nlpaug(_: Path) -> Work:
    from nlpaug.augmenter.char import RandomCharAug

    lines = list(test_set("de").sources)
    # As near as it comes: one swap in a token between spaces, and no cap on the number of tokens.
    options = {
        "aug_char_max": 1,
        "aug_word_max": None,
        "min_char": 2,
        "tokenizer": str.split,
        "reverse_tokenizer": " ".join,
    }
    return lambda: Outcome([RandomCharAug("swap", aug_word_p=p, **options).augment(lines) for p in LEVELS])


def _changed(*sides: list[list[str]]) -> str:
    clean = " ".join(test_set("de").sources).split()
    shares = (
        sum(one != other for one, other in zip(clean, " ".join(levels[4]).split(), strict=True)) / len(clean)
        for levels in sides
    )
    return " : ".join(f"{share:.0%}" for share in shares) + " of the tokens changed at p = 0.5"


ROWS = [Row("Ten levels of `swap`", "nlpaug", ours, nlpaug, _changed)]
