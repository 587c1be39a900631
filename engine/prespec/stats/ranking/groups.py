"""Statistics within numbered groups of rows.

Sums run in row order, so two groups that hold the same values in the same order get exactly the same answer.
"""

import numpy as np

from prespec.stats.arguments import Floats, Integers, Mask


def run_starts(*keys: Integers | Floats) -> Mask:
    """Which rows differ, in any key, from the row before."""
    starts = np.zeros(len(keys[0]), np.bool_)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def sums(group: Integers, values: Floats | Mask, size: int = 0) -> Floats:
    return np.bincount(group, values, size).astype(np.float64, copy=False)


def ratio(above: Floats, below: Floats | Integers) -> Floats:
    """NaN where `below` is 0."""
    quotient: Floats = np.divide(above, below, out=np.full(above.shape, np.nan), where=below != 0)
    return quotient


def means(group: Integers, values: Floats | Mask, size: int = 0) -> Floats:
    """NaN for a group with no rows."""
    return ratio(sums(group, values, size), np.bincount(group, minlength=size))


def medians(group: Integers, values: Floats, size: int = 0) -> Floats:
    """NaN for a group with no rows."""
    counts = np.bincount(group, minlength=size)
    ascending = values[_order_within(group, values)]
    filled = counts > 0
    first, n = (counts.cumsum() - counts)[filled], counts[filled]
    middle = np.full(counts.size, np.nan)
    middle[filled] = (ascending[first + (n - 1) // 2] + ascending[first + n // 2]) / 2
    return middle


def mid_ranks(group: Integers, values: Floats) -> Floats:
    """Each row's ascending rank in its group, from 1, with ties averaged."""
    order = _order_within(group, values)
    counts = np.bincount(group)
    first = np.flatnonzero(run_starts(group[order], values[order]))
    tied = np.diff(first, append=order.size)
    ranks = np.empty(order.size)
    ranks[order] = np.repeat(first + (tied + 1) / 2, tied)
    ranks -= (counts.cumsum() - counts)[group]
    return ranks


def _order_within(group: Integers, values: Floats) -> Integers:
    by_value = values.argsort()
    # In 16 bits or fewer, numpy's stable sort is a radix sort.
    narrow = group.astype(np.min_scalar_type(group.max(initial=0)))
    return by_value[narrow[by_value].argsort(kind="stable")]
