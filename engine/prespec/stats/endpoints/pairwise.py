"""Order statistics of the sums of two sorted samples, exactly, in memory that grows only with the samples.

Each row of the table of sums is sorted, so those still in question are one run in each row. Pivots from a sample of
them shorten the runs (Monahan, 1984) until the rest can be listed. The pivots affect the time, never the answer.
"""

import math
from collections.abc import Sequence

import numpy as np

from prespec.stats.arguments import Floats, Integers

_FEW = 100_000
_GOLDEN = (math.sqrt(5) - 1) / 2


def ranked_sums(a: Floats, b: Floats, ranks: Sequence[int], *, triangle: bool = False) -> list[float]:
    """The sums `a[i] + b[j]` at these ranks, counted from 0. With `triangle`, only sums with `j >= i` count."""
    if len(a) > len(b):
        a, b = b, a
    start = np.arange(len(a)) if triangle else np.zeros(len(a), np.int64)
    stop = np.full(len(a), len(b))
    with np.errstate(over="ignore"):
        if (stop - start).sum() <= _FEW:
            sums = _listed(a, b, start, stop) if triangle else np.add.outer(a, b).ravel()
            sums.sort()  # quicker than a partition at several ranks
            return [float(sums[rank]) for rank in ranks]
        found = {rank: _select(a, b, start, stop, rank) for rank in set(ranks)}
    return [found[rank] for rank in ranks]


def _listed(a: Floats, b: Floats, start: Integers, stop: Integers) -> Floats:
    lengths = stop - start
    columns = np.arange(lengths.sum()) + np.repeat(stop - np.cumsum(lengths), lengths)
    return np.asarray(np.repeat(a, lengths) + b[columns])


def _select(a: Floats, b: Floats, start: Integers, stop: Integers, rank: int) -> float:
    while (stop - start).sum() > max(_FEW // 10, 2 * len(b)):
        for pivot in _pivots(a, b, start, stop, rank):
            below = _boundary(a, b, start, stop, pivot)
            if rank < (below - start).sum():
                stop = below
                break
            through = _boundary(a, b, start, stop, math.nextafter(pivot, math.inf))
            if rank < (passed := int((through - start).sum())) or pivot == math.inf:
                return pivot
            start, rank = through, rank - passed
    return float(np.partition(_listed(a, b, start, stop), rank)[rank])


def _pivots(a: Floats, b: Floats, start: Integers, stop: Integers, rank: int) -> list[float]:
    """Two of the sums in question that very likely enclose the one sought."""
    ends = np.cumsum(stop - start)
    size, total = min(_FEW, max(1000, len(b))), int(ends[-1])
    # One from each of `size` equal stretches, at places that cannot fall in step with the rows.
    steps = np.arange(size)
    picks = np.minimum(((steps + steps * _GOLDEN % 1) * (total / size)).astype(np.int64), total - 1)
    rows = np.searchsorted(ends, picks, side="right")
    sample = np.sort(a[rows] + b[stop[rows] - (ends[rows] - picks)])
    centre, reach = rank / total * size, math.sqrt(size)
    return [float(sample[int(min(max(at, 0), size - 1))]) for at in (centre - reach, centre + reach)]


def _boundary(a: Floats, b: Floats, start: Integers, stop: Integers, pivot: float) -> Integers:
    """Where in each run the sums reach `pivot`."""
    at = np.clip(np.searchsorted(b, pivot - a), start, stop)
    # `pivot - a` rounds otherwise than `a + b`. Where that shows, bisect on the sums themselves.
    late = (at > start) & (a + b[at - 1] >= pivot)
    early = (at < stop) & (a + b.take(at, mode="clip") < pivot)
    rows = np.flatnonzero(late | early)
    low, high = np.where(late, start, at)[rows], np.where(late, at, stop)[rows]
    while len(rows):
        middle = (low + high) // 2
        short = a[rows] + b[middle] < pivot
        low, high = np.where(short, middle + 1, low), np.where(short, high, middle)
        at[rows], going = low, low < high
        rows, low, high = rows[going], low[going], high[going]
    return at
