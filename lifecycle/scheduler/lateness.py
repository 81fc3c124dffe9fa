"""A histogram of how late handlers start."""

import mmap
from bisect import bisect_left
from collections.abc import Iterable
from datetime import timedelta
from itertools import accumulate

BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0, 3600.0, float("inf"))


class Lateness:
    """Kept in memory that forked children share, so that a prefork worker's parent can report it.

    There is no lock for a killed child to leave held. The price is a sample lost when two add at once.
    """

    def __init__(self) -> None:
        self._cells = memoryview(mmap.mmap(-1, 8 * (len(BOUNDS) + 1))).cast("d")

    def observe(self, delays: Iterable[timedelta]) -> None:
        for delay in delays:
            seconds = max(delay.total_seconds(), 0)
            self._cells[bisect_left(BOUNDS, seconds)] += 1
            self._cells[-1] += seconds

    def cumulative_counts(self) -> list[tuple[float, float]]:
        return list(zip(BOUNDS, accumulate(self._cells[:-1]), strict=True))

    def total_seconds(self) -> float:
        return self._cells[-1]
