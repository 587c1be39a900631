"""What a one-way analysis of variance says about rows that share a cluster."""

import math

import numpy as np

from prespec.stats.arguments import Floats
from prespec.stats.concordance.moments import centred
from prespec.stats.concordance.pairs import Pairs

LIMIT = 1.96
"""Limits of agreement are conventionally this many standard deviations, whatever the intervals' level."""


def clustering(pairs: Pairs) -> tuple[float, float]:
    """The intraclass correlation of the score, and the design effect."""
    n, k = len(pairs.x), len(pairs.sizes)
    if k == n:
        return math.nan, 1.0
    if k == 1 or np.ptp(pairs.x) == 0:
        return math.nan, math.nan
    between, within = _components(pairs, pairs.x)
    icc = float(np.divide(between, between + within))
    return icc, 1 + (_weighted_size(pairs) - 1) * icc


def row_limits(pairs: Pairs) -> tuple[float, float]:
    """Limits of agreement for the error of a single row."""
    errors = pairs.x - pairs.y
    if 1 < len(pairs.sizes) < len(errors):
        return _limits(errors, sum(_components(pairs, errors)))
    return _limits(errors, float(errors.var(ddof=1)))


def cluster_limits(pairs: Pairs) -> tuple[float, float]:
    """Limits of agreement for the mean error of a cluster."""
    means = pairs.means(pairs.x - pairs.y)
    return _limits(means, float(means.var(ddof=1)) if len(means) > 1 else math.nan)


def _limits(errors: Floats, variance: float) -> tuple[float, float]:
    centre, reach = float(errors.mean()), LIMIT * math.sqrt(variance)
    return centre - reach, centre + reach


def _weighted_size(pairs: Pairs) -> float:
    return float(pairs.sizes @ pairs.sizes) / len(pairs.x)


def _components(pairs: Pairs, values: Floats) -> tuple[float, float]:
    """The variance between clusters, never negative, and the variance within them."""
    n, k = len(values), len(pairs.sizes)
    deviations = centred(values)
    means = pairs.means(deviations)
    between = float((pairs.sizes * means**2).sum()) / (k - 1)
    within = float(((deviations - np.repeat(means, pairs.sizes)) ** 2).sum()) / (n - k)
    return max(0.0, (between - within) * (k - 1) / (n - _weighted_size(pairs))), within
