"""Fit a scaled F distribution to many variances, so that a few outlying ones do not set the prior for the rest.

The plain fit matches the moments of the log variances (Smyth, 2004). The robust fit matches their moments after
clipping at the 5% and 90% quantiles, and gives an outlier fewer prior degrees of freedom (Phipson et al., 2016).
Conventions are those of limma 3.54 without a trend, except that two variances get the plain fit, not an error.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from prespec.stats.arguments import Floats

_LOWER, _UPPER = 0.05, 0.90
_FEWEST_FOR_ROBUST_FIT = 10


class VariancePrior(NamedTuple):
    scale: float
    df: Floats
    """One per variance, and possibly infinite."""


def fit_variance_prior(variances: Floats, df: float) -> VariancePrior:
    """The prior for one or more finite variances, each on `df` degrees of freedom. NaN if their median is 0."""
    order = np.argsort(-variances)
    descending = variances[order]
    size = descending.size
    median = float(descending[(size - 1) // 2] / 2 + descending[size // 2] / 2)
    if not 1e-12 * median > 0:
        return VariancePrior(math.nan, np.full(size, math.nan))
    if size == 1:
        return VariancePrior(median, np.zeros(1))

    # Both floors keep a variance of 0 from dominating the logarithms. They serve the prior only.
    scale, plain_df = _plain_fit(np.maximum(descending, 1e-5 * median), df)
    prior_df = np.full(size, plain_df)
    if size >= _FEWEST_FOR_ROBUST_FIT and (robust := _robust_fit(np.maximum(descending, 1e-12 * median), df, plain_df)):
        scale = robust.scale
        prior_df[order] = robust.df
    return VariancePrior(scale, prior_df)


def _plain_fit(variances: Floats, df: float) -> tuple[float, float]:
    logs = np.log(variances)
    excess = float(logs.var(ddof=1) - special.zeta(2, df / 2))
    if excess <= 0:
        return float(variances.mean()), math.inf
    half = _inverse_trigamma(excess)
    bias = special.digamma(df / 2) - math.log(df / 2) - special.digamma(half) + math.log(half)
    return float(np.exp(logs.mean() - bias)), 2 * half


def _inverse_trigamma(target: float) -> float:
    """Newton's method on 1 / trigamma, which is nearly straight and is approached from above (Smyth, 2004)."""
    x = 0.5 + 1 / target
    for _ in range(100):
        trigamma = float(special.zeta(2, x))
        step = trigamma * (trigamma / target - 1) / (2 * float(special.zeta(3, x)))
        x += step
        if abs(step) < 1e-12 * x:
            break
    return x


def _robust_fit(descending: Floats, df: float, plain_df: float) -> VariancePrior | None:
    """None where the plain fit stands: it found no excess spread, and clipping does not contradict it."""
    size = descending.size
    logs = np.log(descending[::-1])
    clipped = logs.clip(*np.interp([_LOWER * (size - 1), _UPPER * (size - 1)], np.arange(size), logs))
    mean, spread = float(clipped.mean()), float(clipped.var(ddof=1))

    if spread <= _clipped_log_moments(df, math.inf)[1]:
        scale = float(np.exp(mean - _clipped_log_moments(df, math.inf)[0]))
        ordinary = _chance_ordinary(descending, np.asarray(special.chdtrc(df, df * descending / scale), np.float64))
        return VariancePrior(scale, np.maximum.accumulate(np.where(ordinary < 1, ordinary * size * df, np.inf)))
    if math.isinf(plain_df):
        return None

    prior_df = _matching_df(df, spread, plain_df)
    scale = float(np.exp(mean - _clipped_log_moments(df, prior_df)[0]))
    ordinary = _chance_ordinary(descending, special.fdtrc(df, prior_df, descending / scale))
    if (ordinary == 1).all():
        return VariancePrior(scale, np.full(size, prior_df))
    each = ordinary * prior_df + (1 - ordinary) * _outlier_df(df, prior_df, float(descending[0] / scale))
    # A larger variance may never be shrunk harder than a smaller one: pool the leading values, then keep them rising.
    running_mean = each.cumsum() / np.arange(1, size + 1)
    least = running_mean.argmin()
    each[: least + 1] = running_mean[least]
    return VariancePrior(scale, np.maximum.accumulate(each))


def _chance_ordinary(descending: Floats, tails: Floats) -> Floats:
    """The chance that each variance is no outlier: its fitted upper tail over the tail that its mid-rank implies."""
    keys = -descending
    expected = (keys.searchsorted(keys, "left") + keys.searchsorted(keys, "right")) / (2 * keys.size)
    return np.minimum(tails / expected, 1)


@cache
def _quadrature() -> tuple[Floats, Floats]:
    """The 128-point Gauss-Legendre rule on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(128)
    return (nodes + 1) / 2, weights / 2


def _clipped_log_moments(df: float, prior_df: float) -> tuple[float, float]:
    """Mean and variance of ln X for X ~ F(df, prior_df), clipped to its quantiles. Integrates over x / (1 + x)."""
    shares = np.array([_LOWER, _UPPER])
    half = df / 2
    ends = special.gammaincinv(half, shares) / half if math.isinf(prior_df) else special.fdtri(df, prior_df, shares)
    start, stop = ends / (1 + ends)
    nodes, weights = _quadrature()
    u = start + (stop - start) * nodes
    x = u / (1 - u)
    log_x = np.log(x)
    if math.isinf(prior_df):
        log_density = half * (math.log(half) - x) - math.lgamma(half)
    else:
        log_density = -(half + prior_df / 2) * np.log1p(x * (df / prior_df))
        log_density += half * math.log(df / prior_df) - special.betaln(half, prior_df / 2)
    inner = (stop - start) * weights * np.exp(log_density + (half - 1) * log_x) / (1 - u) ** 2

    mass = np.concatenate([inner, [_LOWER, 1 - _UPPER]])
    points = np.concatenate([log_x, np.log(ends)])
    mean = float(mass @ points)
    return mean, float(mass @ (points - mean) ** 2)


def _matching_df(df: float, spread: float, least: float) -> float:
    """The prior degrees of freedom, `least` or more, at which the clipped log F has variance `spread`.

    False position with the Illinois rule, on 1 / (1 + prior df) so that infinity is the end of a finite bracket.
    """

    def misfit(prior_df: float) -> float:
        return math.sqrt(_clipped_log_moments(df, prior_df)[1]) - math.sqrt(spread)

    latest, at_latest = 1 / (1 + least), misfit(least)
    if at_latest <= 0:
        return least
    other, at_other = 0.0, misfit(math.inf)
    for _ in range(100):
        # Beyond 1e12 degrees of freedom, the misfit is rounding error.
        trial = max((other * at_latest - latest * at_other) / (at_latest - at_other), 1e-12)
        at_trial = misfit(1 / trial - 1)
        if abs(trial - latest) < 1e-12 or abs(at_trial) < 1e-13:
            return 1 / trial - 1
        other, at_other = (latest, at_latest) if at_trial * at_latest < 0 else (other, at_other / 2)
        latest, at_latest = trial, at_trial
    return math.nan


def _outlier_df(df: float, prior_df: float, largest: float) -> float:
    """Two steps towards the prior degrees of freedom that would put the largest variance ratio at the median."""
    for _ in range(2):
        log_tail = _log_f_tail(df, prior_df, largest)
        if log_tail == -math.inf:
            return 0.0
        prior_df *= math.log(0.5) / log_tail if log_tail < 0 else math.nan
    return prior_df


def _log_f_tail(df: float, prior_df: float, ratio: float) -> float:
    """The log of the upper tail of F(df, prior_df), also where the tail itself is too small for a float.

    There it is the continued fraction of the incomplete beta function (DLMF 8.17.22), which so far out needs few terms.
    """
    tail = float(special.fdtrc(df, prior_df, ratio))
    if not tail < 1e-200:
        return math.log(tail)
    odds = df * ratio / prior_df
    if math.isinf(odds):
        return -math.inf
    a, b, x = prior_df / 2, df / 2, 1 / (1 + odds)
    fraction = 1.0
    for m in range(60, -1, -1):
        fraction = 1 + (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)) / fraction
        fraction = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / fraction
    return -a * math.log1p(odds) - b * math.log1p(1 / odds) - float(special.betaln(a, b)) - math.log(a * fraction)
