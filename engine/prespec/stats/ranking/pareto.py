"""Exact non-dominated sorting. Time grows with the square of the rows, and memory in step with them."""

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError
from prespec.stats.arguments import Integers, as_floats
from prespec.stats.ranking.groups import run_starts

_ROWS_PER_BLOCK = 64


def pareto_fronts(values: ArrayLike) -> Integers:
    """The front of each row, from 1, where larger values are better (Goldberg, 1989).

    A row dominates another if it is no smaller in any column and larger in one. Front 1 is dominated by no row, front
    2 by front 1 only, and so on. Equal rows share a front. Missing and infinite values count as 0.5.
    """
    matrix = as_floats("values", values, dimensions=2)
    if not matrix.shape[1]:
        raise UsageError("`values` needs at least one column")
    # Places, 0 for the best, compare exactly as the values do, and several times as fast.
    columns = np.where(np.isfinite(matrix), matrix, 0.5).T
    places = np.array([np.unique(-column, return_inverse=True)[1] for column in columns])
    order = np.lexsort(places[::-1])
    distinct = run_starts(*places[:, order])
    fronts = np.empty(order.size, np.int64)
    fronts[order] = _longest_chains(places[1:, order[distinct]])[distinct.cumsum() - 1]
    return fronts


def _longest_chains(places: Integers) -> Integers:
    """For distinct rows sorted best first, given without their first column: 1 + the last front that dominates each.

    In that order only earlier rows can dominate, and they do wherever their remaining places are no worse.
    """
    size = places.shape[1]
    narrow = np.ascontiguousarray(places, np.min_scalar_type(max(size, places.max(initial=0))))
    fronts = np.zeros(size, narrow.dtype)
    for start in range(0, size, _ROWS_PER_BLOCK):
        stop = min(start + _ROWS_PER_BLOCK, size)
        beaten_by = np.ones((stop - start, stop), np.bool_)
        for column in narrow:
            beaten_by &= column[:stop] <= column[start:stop, None]
        block = fronts[start:stop]
        block[:] = (beaten_by[:, :start] * fronts[:start]).max(axis=1, initial=0) + 1
        inner = np.tril(beaten_by[:, start:], -1)
        for row in np.flatnonzero(inner.any(axis=1)).tolist():
            block[row] = max(block[row], block[inner[row]].max() + 1)
    return fronts.astype(np.int64)
