"""The earlier place of `sweep.resolve.selection`, until nothing imports it from here."""

from robustbench.sweep.resolve.selection import DEFAULT_NOISERS, choose_noises, read_corpus, select_segments

__all__ = ["DEFAULT_NOISERS", "choose_noises", "read_corpus", "select_segments"]
