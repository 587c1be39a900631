"""Rows grouped by their labels. A missing label, coded -1, is a level like any other."""

from collections.abc import Iterable

import numpy as np

from prespec.stats.projection import Codes, Floats

FLOOR = 5
"""The fewest observed values that a column, a stratum or a feature may be drawn from."""


def crossed(rows: int, factors: Iterable[Codes]) -> Codes:
    """The combinations of levels that occur, numbered from 0 without gaps."""
    cells = np.zeros(rows, np.intp)
    for factor in factors:
        cells = renumbered(cells * (int(factor.max(initial=0)) + 1) + factor)
    return cells


def renumbered(codes: Codes) -> Codes:
    """The same grouping of rows, numbered from 0 without gaps. No code may be negative."""
    if codes.max(initial=0) <= 8 * len(codes):  # counting is quicker than sorting
        return np.asarray((np.cumsum(np.bincount(codes) > 0) - 1)[codes], np.intp)
    return np.unique(codes, return_inverse=True)[1]


def level_count(cells: Codes) -> int:
    return int(cells.max(initial=-1)) + 1


def level_means(cells: Codes, values: Floats, levels: int = 0) -> Floats:
    """The mean at each level, and 0 at a level without rows."""
    return np.asarray(np.bincount(cells, values, levels) / np.maximum(np.bincount(cells, minlength=levels), 1))


def centred(cells: Codes, values: Floats) -> Floats:
    """Deviations from the cell means. Missing values stay missing."""
    seen = ~np.isnan(values)
    return values - level_means(cells[seen], values[seen], level_count(cells))[cells]
