"""Priors on a root's variance V, as distributions of t = log V.

`pc` is the exponential prior on sqrt(V) of Simpson, Rue, Riebler, Martins and Sorbye (2017, Statistical Science
32(1)). Each proper prior is a shift in t of a standard one, so a table of quantiles serves every scale.
"""

import math
from functools import lru_cache, partial

import numpy as np
from scipy import special

from prespec.stats.arguments import Floats
from prespec.stats.variance.quantiles import LINE, Law, Logs, QuantileTable
from prespec.stats.variance.trees import Variance


def log_density(variance: Variance, t: Floats) -> Floats:
    """The log density of log V. Jeffreys' is improper, and taken as 0."""
    if variance.prior == "jeffreys":
        return np.zeros_like(t)
    shift, shape = _standardised(variance)
    with np.errstate(all="ignore"):  # far in a tail the density is 0, and its logarithm -inf
        return _law(variance.prior, shape)(t - shift).density


def log_variance(variance: Variance, scores: Floats) -> Floats:
    """The quantiles of log V at standard normal scores. Under Jeffreys' prior the score is log V itself."""
    if variance.prior == "jeffreys":
        return scores
    shift, shape = _standardised(variance)
    return shift + _table(variance.prior, shape)(scores)


def _standardised(variance: Variance) -> tuple[float, float]:
    """The shift in t, and the shape (1 where there is none)."""
    first, last = variance.parameters[0], variance.parameters[-1]
    if variance.prior == "invgam":
        return math.log(last), first
    return 2 * (math.log(first) - (math.log(-math.log(last)) if variance.prior == "pc" else 0)), 1.0


@lru_cache(maxsize=32)
def _table(prior: str, shape: float) -> QuantileTable:
    sharpness = max(shape, 1)  # an inverse gamma of large shape is narrow, and lies near -log(shape)
    return QuantileTable((_law(prior, shape), LINE / math.sqrt(sharpness) - math.log(sharpness)))


def _law(prior: str, shape: float) -> Law:
    if prior == "invgam":
        return partial(_inverse_gamma, shape)
    return _exponential if prior == "pc" else _half_cauchy if prior == "hc" else _half_normal


def _exponential(t: Floats) -> Logs:
    sd = np.exp(t / 2)
    return Logs(np.log(-np.expm1(-sd)), -sd, t / 2 - sd - math.log(2))


def _half_cauchy(t: Floats) -> Logs:
    below, above = (np.log(np.arctan(np.exp(sign * t / 2)) * 2 / math.pi) for sign in (1, -1))
    return Logs(below, above, t / 2 - math.log(math.pi) - np.logaddexp(0, t))


def _half_normal(t: Floats) -> Logs:
    sd = np.exp(t / 2)
    density = (t - sd * sd - math.log(2 * math.pi)) / 2
    return Logs(np.log(special.erf(sd / math.sqrt(2))), math.log(2) + special.log_ndtr(-sd), density)


def _inverse_gamma(shape: float, t: Floats) -> Logs:
    precision = np.exp(-t)
    # A small shape puts mass where the precision underflows. There the series' first term is exact.
    far, tail = t > 40, -shape * t - math.lgamma(shape + 1)
    below = np.log(np.where(far, -np.expm1(tail), special.gammaincc(shape, precision)))
    above = np.where(far, tail, np.log(special.gammainc(shape, precision)))
    return Logs(below, above, -shape * t - precision - math.lgamma(shape))
