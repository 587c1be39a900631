"""Intervals from leaving clusters out and from drawing them again."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from prespec.stats.arguments import Floats
from prespec.stats.concordance.moments import STATISTICS, ClusterSums

BLOCK = 1 << 17
"""Picks held in memory at once."""


@dataclass(frozen=True)
class Interval:
    """NaN stands for whatever is undefined or does not apply to the method."""

    low: float = math.nan
    high: float = math.nan
    se: float = math.nan
    """Of the jackknife, on the scale that it works on; of a bootstrap, the standard deviation of the draws."""
    df: float = math.nan
    mc_error: float = math.nan
    """The Monte Carlo standard error of the less certain end of a percentile interval."""


def _fisher(r: Floats) -> Floats:
    return np.arctanh(np.where(np.abs(r) > 1 - 1e-12, np.nan, r))


Transform = Callable[[Floats], Floats]
SCALES: dict[str, tuple[Transform, Transform]] = {
    "pearson_r": (_fisher, np.tanh),
    "lins_ccc": (_fisher, np.tanh),
    "rmse": (np.log, np.exp),
    "mae": (np.log, np.exp),
    "r2": (lambda r2: np.log1p(-r2), lambda z: -np.expm1(z)),
}


@np.errstate(all="ignore")
def jackknife(name: str, estimate: float, without: Floats, level: float) -> Interval:
    """A t interval whose degrees of freedom shrink when few clusters account for the spread."""
    forward, back = SCALES.get(name, (np.positive, np.positive))
    z = forward(np.append(without, estimate))
    if not np.isfinite(z).all():
        return Interval()
    k, deviations = len(without), z[:-1] - z[:-1].mean()
    largest = np.abs(deviations).max()
    if largest < 1e-14:
        return Interval(estimate, estimate, 0.0)
    squares = (deviations / largest) ** 2
    se = largest * np.sqrt((k - 1) / k * squares.sum())
    df = min(k - 1, squares.sum() ** 2 / (squares**2).sum())
    reach = stdtrit(df, (1 + level) / 2) * se
    low, high = sorted(back(np.array([z[-1] - reach, z[-1] + reach])).tolist())
    return Interval(low, high, float(se), float(df))


def percentile(draws: Floats, level: float) -> Interval:
    """Quantiles of the defined draws. An end's error is how far one binomial deviation in rank moves it."""
    ordered = np.sort(draws[np.isfinite(draws)])
    count = len(ordered)
    if count == 0:
        return Interval()
    if count == 1:
        return Interval(float(ordered[0]), float(ordered[0]))
    tail = (1 - level) / 2
    shares = np.array([[tail], [1 - tail]]) + math.sqrt(tail * (1 - tail) / count) * np.array([-1, 0, 1])
    below, ends, above = np.interp(shares * (count - 1), np.arange(count), ordered).T
    error = float((above - below).max() / 2)
    return Interval(float(ends[0]), float(ends[1]), float(ordered.std(ddof=1)), mc_error=error)


def blocks(draws: int, width: int) -> Iterator[int]:
    """How many draws of `width` picks to make at a time."""
    most = max(1, BLOCK // width)
    return (min(most, draws - done) for done in range(0, draws, most))


def resample(sums: ClusterSums, draws: int, rng: np.random.Generator) -> Floats:
    """A row for each statistic and a column for each draw."""
    k = len(sums.sums)
    tables = [sums.resampled(rng.integers(k, size=(count, k))) for count in blocks(draws, k)]
    return np.hstack([np.empty((len(STATISTICS), 0)), *tables])
