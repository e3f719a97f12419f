"""The earlier place of `sweep.workers.translating`, until nothing imports it from here."""

from robustbench.sweep.workers.translating import batching_order, translate_lines, translation_cache

__all__ = ["batching_order", "translate_lines", "translation_cache"]
