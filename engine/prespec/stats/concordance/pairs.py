"""Complete pairs of score and target, arranged in a way that depends on neither labels nor row order."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, Integers, Mask, as_floats, check_length

FEWEST_ROWS = 4


@dataclass(frozen=True)
class Pairs:
    """Each cluster's rows lie together, sorted by `step`: the rank of the order value, or 0 without one."""

    x: Floats
    y: Floats
    step: Integers
    sizes: Integers
    dropped: int = 0

    @property
    def starts(self) -> Integers:
        return np.cumsum(self.sizes) - self.sizes

    def means(self, values: Floats) -> Floats:
        """The mean of each cluster. Means that differ only by rounding come out equal."""
        means: Floats = values[0] + np.add.reduceat(values - values[0], self.starts) / self.sizes
        if np.ptp(means) <= 4 * np.finfo(np.float64).eps * np.abs(values).max():
            means[:] = means[0]
        return means

    def of_means(self) -> "Pairs":
        """One row for each cluster."""
        return Pairs(self.means(self.x), self.means(self.y), np.zeros_like(self.sizes), np.ones_like(self.sizes))


def arrange(score: ArrayLike, target: ArrayLike, cluster: ArrayLike | None, order: ArrayLike | None) -> Pairs:
    x, y = as_floats("score", score), as_floats("target", target)
    check_length("target", len(y), len(x), "score")
    kept = np.isfinite(x) & np.isfinite(y)
    x, y = x[kept] + 0.0, y[kept] + 0.0  # adding zero gives both signs of zero the same bytes
    n = len(x)
    if n < FEWEST_ROWS:
        raise UsageError(f"agreement needs at least {FEWEST_ROWS} rows with both a score and a target, not {n}")
    codes = np.arange(n) if cluster is None else _ranks("cluster", cluster, kept)
    step = np.zeros(n, dtype=np.int64) if order is None else _ranks("order", order, kept)
    sizes = np.bincount(codes)
    if len(sizes) == n:
        rows = np.lexsort((y, x, step))
    else:
        rows = np.lexsort((y, x, step, codes))
        if order is not None and np.any((np.diff(codes[rows]) == 0) & (np.diff(step[rows]) == 0)):
            raise UsageError(
                "`order` repeats a value within a cluster",
                "use a column that tells a cluster's rows apart, or the scheme `cluster_mean`",
            )
        table = np.column_stack((step, x, y))[rows].astype("<f8", copy=False)
        spans = [slice(*ends) for ends in pairwise([0, *np.cumsum(sizes).tolist()])]
        spans.sort(key=lambda span: table[span].tobytes())
        rows = np.concatenate([rows[span] for span in spans])
        sizes = np.array([span.stop - span.start for span in spans])
    return Pairs(x[rows], y[rows], step[rows], sizes, len(kept) - n)


def _ranks(name: str, given: ArrayLike, kept: Mask) -> Integers:
    """Number the distinct values of the kept rows from 0, in ascending order."""
    # Among text in a list, numpy would otherwise turn NaN into the label "nan".
    values = np.asarray(given, dtype=object if isinstance(given, list | tuple) else None)
    if values.ndim != 1:
        raise UsageError(f"`{name}` must have 1 dimension, not {values.ndim}")
    check_length(name, len(values), len(kept), "score")
    values = values[kept]
    gap = UsageError(f"`{name}` is missing in a row that has a score and a target", "fill it in, or leave the row out")
    if values.dtype.kind != "O":
        if values.dtype.kind in "fmM" and not np.isfinite(values).all():
            raise gap
        return np.unique(values, return_inverse=True)[1]
    labels = values.tolist()
    try:
        distinct = set(labels)
        if any(map(_is_missing, distinct)):
            raise gap
        rank = {label: place for place, label in enumerate(sorted(distinct))}
    except TypeError:
        raise UsageError(f"`{name}` must hold values of one kind, such as numbers or text") from None
    return np.array([rank[label] for label in labels], dtype=np.int64)


def _is_missing(label: object) -> bool:
    try:
        return label is None or bool(label != label) or label in (np.inf, -np.inf)
    except TypeError:  # the missing value of pandas is neither true nor false
        return True
