"""The eight statistics of agreement, for any weighting of the clusters, from one row of sums per cluster."""

import numpy as np

from prespec.stats.arguments import Floats, Integers
from prespec.stats.concordance.pairs import Pairs

STATISTICS = ("pearson_r", "lins_ccc", "rmse", "mae", "bias", "r2", "slope", "intercept")
ERROR_PARTS = ("squared_bias", "variance_mismatch", "lack_of_correlation")
CANCELLED = 1e-4
"""A variance below this share of its mean square has lost digits, and is taken from the rows again."""


def centred(values: Floats) -> Floats:
    """Deviations from the mean, which are exactly 0 for a constant."""
    shifted = values - values[0]
    return np.asarray(shifted - shifted.mean())


def whole(pairs: Pairs) -> Floats:
    """The statistics of all the rows."""
    return _statistics(_row_moments(pairs.x, pairs.y))


def error_parts(pairs: Pairs) -> tuple[float, dict[str, float]]:
    """The mean squared error and the three parts that add up to it."""
    _, _, var_x, var_y, cov, bias, _, mse = _row_moments(pairs.x, pairs.y)
    parts = (bias**2, (np.sqrt(var_x) - np.sqrt(var_y)) ** 2, np.maximum(0, 2 * (np.sqrt(var_x * var_y) - cov)))
    return float(mse), dict(zip(ERROR_PARTS, map(float, parts), strict=True))


class ClusterSums:
    """Sums about the medians, so that a resample costs one term per cluster and not one per row."""

    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        middle = len(pairs.x) // 2
        self.centre = (np.partition(pairs.x, middle)[middle], np.partition(pairs.y, middle)[middle])
        x, y, e = pairs.x - self.centre[0], pairs.y - self.centre[1], pairs.x - pairs.y
        terms = np.array([np.ones_like(x), x, y, x * x, y * y, x * y, e, np.abs(e), e * e])
        self.sums: Floats = np.ascontiguousarray(np.add.reduceat(terms, pairs.starts, axis=1).T)

    def resampled(self, picks: Integers) -> Floats:
        """A column of statistics for each row of `picks`, which lists clusters with repeats."""
        draws, k = picks.shape
        counts = np.bincount((picks + k * np.arange(draws)[:, None]).ravel(), minlength=draws * k).reshape(draws, k)
        moments, doubtful = self._moments(counts.astype(np.float64) @ self.sums)
        for draw in doubtful:
            moments[:, draw] = self._from_rows(counts[draw])
        return _statistics(moments)

    def leaving_one_out(self) -> Floats:
        """A column of statistics for each omitted cluster. Nothing is subtracted, in case one cluster dominates."""
        totals = np.zeros_like(self.sums)
        totals[1:] += np.cumsum(self.sums[:-1], axis=0)
        totals[:-1] += np.cumsum(self.sums[:0:-1], axis=0)[::-1]
        moments, doubtful = self._moments(totals)
        for omitted in doubtful:
            moments[:, omitted] = self._from_rows((np.arange(len(totals)) != omitted).astype(np.int64))
        return _statistics(moments)

    def _moments(self, totals: Floats) -> tuple[Floats, Integers]:
        x, y, xx, yy, xy, bias, mae, mse = totals.T[1:] / totals.T[0]
        var_x, var_y = xx - x * x, yy - y * y
        moments = np.array([x + self.centre[0], y + self.centre[1], var_x, var_y, xy - x * y, bias, mae, mse])
        return moments, np.flatnonzero((var_x < CANCELLED * xx) | (var_y < CANCELLED * yy))

    def _from_rows(self, counts: Integers) -> Floats:
        repeats = np.repeat(counts, self.pairs.sizes)
        return _row_moments(np.repeat(self.pairs.x, repeats), np.repeat(self.pairs.y, repeats))


def _row_moments(x: Floats, y: Floats) -> Floats:
    dx, dy, e = centred(x), centred(y), x - y
    return np.array([term.mean() for term in (x, y, dx * dx, dy * dy, dx * dy, e, np.abs(e), e * e)])


@np.errstate(all="ignore")
def _statistics(moments: Floats) -> Floats:
    mean_x, mean_y, var_x, var_y, cov, bias, mae, mse = moments
    r, ccc = cov / (np.sqrt(var_x) * np.sqrt(var_y)), 2 * cov / (var_x + var_y + bias**2)
    slope = cov / var_x
    table = np.array([r, ccc, np.sqrt(mse), mae, bias, 1 - mse / var_y, slope, mean_y - slope * mean_x])
    table[~np.isfinite(table)] = np.nan
    table[:2] = np.clip(table[:2], -1, 1)
    return table
