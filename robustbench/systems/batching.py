"""Sets the length limit of each output, and groups lines into batches for a pretrained model."""

from collections.abc import Callable, Iterator, Mapping


def output_limit(source_tokens: int) -> int:
    """About three times the source plus 64. It rises in steps of 32, so that many lines have the same limit."""
    return 32 * (3 * source_tokens // 32 + 2)


def longest_first(
    lines: Mapping[int, tuple[int, int]], size: Callable[[int], int], greedy: bool
) -> Iterator[list[int]]:
    """Yields batches of the keys of `lines`. Each value is the limit on a line's output and the length of its input.

    A greedy output can be cut to its own limit afterwards. In beam search the limit affects the result, so all the
    lines of a batch must have the same limit.
    """
    order, start = sorted(lines, key=lines.__getitem__, reverse=True), 0
    while start < len(order):
        limit, length = lines[order[start]]
        batch = [index for index in order[start : start + size(length)] if greedy or lines[index][0] == limit]
        start += len(batch)
        yield batch
