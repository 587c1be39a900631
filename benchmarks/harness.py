"""What every benchmark shares: the clocks, the yardstick, and one row of the printed table."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

STATED_YARDSTICK = 0.275
"""Seconds that the yardstick took on the machine where the R packages were timed."""


def best_of(work: Callable[[], object], repeats: int = 7, clock: Callable[[], float] = time.process_time) -> float:
    """The least time over several calls, after one to warm up. CPU seconds unless another clock is given."""
    work()
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


@cache
def yardstick() -> float:
    def add_squares() -> int:
        total = 0
        for i in range(10_000_000):
            total += i * i
        return total

    return best_of(add_squares, repeats=3)


def stated(seconds: float) -> float:
    """A stated baseline, scaled to this machine."""
    return seconds * yardstick() / STATED_YARDSTICK


@dataclass(frozen=True)
class Row:
    workload: str
    ours: float
    peer: str
    theirs: float
    target: float | None
    """The least ratio of their time to ours that counts as met."""
    note: str = ""

    def __str__(self) -> str:
        ratio = self.theirs / self.ours
        met = "" if self.target is None else f"{self.target:.3g}x, " + ("met" if ratio >= self.target else "MISSED")
        cells = [self.workload, f"{self.ours:.3g} s", self.peer, f"{self.theirs:.3g} s", f"{ratio:.3g}x", met]
        return f"| {' | '.join([*cells, self.note])} |"
