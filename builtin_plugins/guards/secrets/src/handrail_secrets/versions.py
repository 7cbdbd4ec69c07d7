"""Finds the part of a file that differs from an earlier version, without splitting lines."""

from collections.abc import Callable

CONTEXT_BYTES = 256
"""A secret's name, or the header of a key, may stand on an unchanged line this far away."""
_PRECISION = 256


def changed_part(data: bytes, before: bytes) -> bytes:
    """The whole lines from the first difference to the last, with some context on each side."""
    old, shorter = memoryview(before), min(len(data), len(before))
    head = _shared(lambda low, high: data.startswith(old[low:high], low), shorter)
    tail = _shared(
        lambda low, high: data.startswith(old[len(old) - high : len(old) - low], len(data) - high),
        shorter - head,
    )
    start = data.rfind(b"\n", 0, max(0, head - CONTEXT_BYTES)) + 1
    end = data.find(b"\n", len(data) - tail + CONTEXT_BYTES)
    return data[start:] if end < 0 else data[start : end + 1]


def _shared(is_same: Callable[[int, int], bool], most: int) -> int:
    """How many bytes are certainly the same, by bisection. It may be a few too few."""
    low, high = 0, most
    while high - low > _PRECISION:
        middle = (low + high) // 2
        if is_same(low, middle):
            low = middle
        else:
            high = middle
    return low
