"""Priors on the weights of one split (Fuglstad, Hem, Knight, Rue and Riebler, 2020, Bayesian Analysis 15(4)).

A PC prior is exponential in the distance from its base model, truncated at the largest distance there is. All work
is on the logit of the first child's weight, since a PC prior can put much of its mass where w rounds to 0 or 1.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial

import numpy as np
from scipy import special

from prespec.errors import UsageError
from prespec.stats.arguments import Floats
from prespec.stats.variance.distances import Distance, Spectrum
from prespec.stats.variance.quantiles import HALF_LINE, LINE, Logs, QuantileTable
from prespec.stats.variance.trees import Split, Weight

_LOG_2, _LOG_3 = math.log(2), math.log(3)
_ROUNDING = 1e-12


class SplitPrior(ABC):
    """The prior on the weights of K children. Sequences hold one flat array per child, or per score."""

    @abstractmethod
    def marginal(self, logits: Floats) -> Logs:
        """The distribution of the logit of the first child's weight."""

    @abstractmethod
    def log_weights(self, scores: Sequence[Floats]) -> list[Floats]:
        """The K log weights at K - 1 independent standard normal scores. The first weight rises with the first."""

    def log_density(self, log_weights: Sequence[Floats]) -> Floats:
        """The log density of the weights times their product, which is the Jacobian to log-variances."""
        return self.marginal(log_weights[0] - log_weights[1]).density


class DirichletSplit(SplitPrior):
    """Symmetric, with even chances that a child's odds lie within a factor of 3 of those of an equal share."""

    def __init__(self, children: int) -> None:
        self.children = children
        self.concentration = _concentration(children)

    def marginal(self, logits: Floats) -> Logs:
        return _logit_beta(self.concentration, (self.children - 1) * self.concentration, logits)

    def log_weights(self, scores: Sequence[Floats]) -> list[Floats]:
        # Each child in turn takes an independent Beta share of what is left.
        weights, left = [], np.zeros_like(scores[0])
        for position, score in enumerate(scores, start=1):
            taken, rest = _log_shares(_beta_table(self.concentration, self.children - position)(score))
            weights.append(left + taken)
            left = left + rest
        return [*weights, left]

    def log_density(self, log_weights: Sequence[Floats]) -> Floats:
        a, size = self.concentration, self.children
        return np.asarray(math.lgamma(size * a) - size * math.lgamma(a) + a * np.sum(log_weights, axis=0))


class EndSplit(SplitPrior):
    """PC0 or PC1: one child's share is shrunk to 0, with the `rate` that gives the stated median.

    Distances are measured along that child's share, which for PC1 is the second.
    """

    def __init__(self, split: Split, spectrum: Spectrum) -> None:
        self._mirrored = split.weight.prior == "pc1"
        self._distance = Distance(spectrum.exchanged() if self._mirrored else spectrum)
        self.singular_base = self._distance.singular
        self.distance_at_median = self._distance.at(_median_logit(split.weight) * (-1 if self._mirrored else 1))
        self.distance_at_far_end = self._distance.far_end
        self.rate = self._rate(split)

    def marginal(self, logits: Floats) -> Logs:
        if self._mirrored:
            return _truncated(self._distance, self.rate, -logits).mirrored()
        return _truncated(self._distance, self.rate, logits)

    def log_weights(self, scores: Sequence[Floats]) -> list[Floats]:
        return _log_shares(self._table(scores[0]))

    @cached_property
    def _table(self) -> QuantileTable:
        return QuantileTable((self.marginal, LINE))

    def _rate(self, split: Split) -> float:
        median, end = self.distance_at_median, self.distance_at_far_end
        if end == math.inf:
            return _LOG_2 / median
        if median / end > 0.5 + _ROUNDING:
            halfway = special.expit(_solve(lambda logit: self._distance.at(logit) - end / 2, -100, 100))
            limit = math.floor(halfway * 1e6 + 1e-6) / 1e6  # rounded so that the figure shown is allowed
            shrunk, other = split.children[::-1] if self._mirrored else split.children
            raise UsageError(
                f"the median of `{split.key}` is out of reach on this layout: the share of `{shrunk}` can have a "
                f"median of at most {limit:g}, and that of `{other}` at least {1 - limit:g}",
                "move the median within that limit, or use `pcm`",
            )
        if median / end > 0.5 - _ROUNDING:
            return 0.0
        return _solve(lambda rate: _mass(rate, median) / _mass(rate, end) - 0.5, 0, 1 / median)


class MedianSplit(SplitPrior):
    """PCM: shrunk to the median, with half the mass on each side and one `rate` for both.

    The density jumps at the median unless both ends are equally far. At the median itself it is the upper side's.
    """

    def __init__(self, split: Split, spectrum: Spectrum) -> None:
        self._base = _median_logit(split.weight)
        self._down, self._up = Distance(spectrum.exchanged(), -self._base), Distance(spectrum, self._base)
        self.singular_base = False
        self.distance_at_0, self.distance_at_1 = self._down.far_end, self._up.far_end
        self.concentration = split.weight.concentration or 0.5
        self.rate = self._rate(split)

    def marginal(self, logits: Floats) -> Logs:
        lower, logs = logits < self._base, np.empty((3, logits.size))
        logs[:, lower], logs[:, ~lower] = self._lower(logits[lower]), self._upper(logits[~lower])
        return Logs(*logs)

    def log_weights(self, scores: Sequence[Floats]) -> list[Floats]:
        return _log_shares(self._table(scores[0]))

    @cached_property
    def _table(self) -> QuantileTable:
        return QuantileTable((self._lower, self._base - HALF_LINE[::-1]), (self._upper, self._base + HALF_LINE))

    def _lower(self, logits: Floats) -> Logs:
        return self._half(self._down, -logits).mirrored()

    def _upper(self, logits: Floats) -> Logs:
        return self._half(self._up, logits)

    def _half(self, distance: Distance, logits: Floats) -> Logs:
        below, above, density = _truncated(distance, self.rate, logits)
        return Logs(np.log1p(np.exp(below)) - _LOG_2, above - _LOG_2, density - _LOG_2)

    def _rate(self, split: Split) -> float:
        sides = [(side.at(side.base + _LOG_3), side.far_end) for side in (self._down, self._up)]

        def within(rate: float) -> float:
            return sum(_mass(rate, near) / _mass(rate, end) for near, end in sides) / 2

        if (least := within(0)) > self.concentration + _ROUNDING:
            raise UsageError(
                f"the concentration of `{split.key}` is out of reach on this layout: with this median it must be "
                f"at least {math.ceil(least * 1e6) / 1e6:g}",
                "raise the concentration",
            )
        if least >= self.concentration:
            return 0.0
        enough = -2 * math.log1p(-self.concentration) / min(near for near, _ in sides)
        return _solve(lambda rate: within(rate) - self.concentration, 0, enough)


def pc_split(split: Split, spectrum: Spectrum) -> EndSplit | MedianSplit:
    """The PC prior of a split, or a `UsageError` that gives the limit if the layout cannot support it."""
    if np.abs(spectrum.values - 0.5).max() < 1e-7:
        first, second = split.children
        raise UsageError(
            f"`{first}` and `{second}` have the same covariance on this layout, so `{split.key}` can have no PC prior",
            "drop one of them, or use `dirichlet`",
        )
    return MedianSplit(split, spectrum) if split.weight.prior == "pcm" else EndSplit(split, spectrum)


def _median_logit(weight: Weight) -> float:
    median, complement = weight.median, weight.reflected().median
    if median is None or complement is None:
        raise UsageError(f"a `{weight.prior}` prior needs a median")
    return math.log(median) - math.log(complement)


def _mass(rate: float, distance: float) -> float:
    """The integral of exp(-rate d) from 0 to a distance, which may be infinite."""
    return -math.expm1(-rate * distance) / rate if rate else distance


def _truncated(distance: Distance, rate: float, logits: Floats) -> Logs:
    """The distribution of logit w when its distance is exponential, truncated at the far end."""
    travel = distance.travel(logits)
    decay, total = rate * np.exp(travel.distance), math.log(_mass(rate, distance.far_end))
    below = travel.distance + np.log(special.exprel(-decay)) - total
    above = -decay
    if distance.far_end < math.inf:
        above = above + travel.remaining + np.log(special.exprel(-rate * np.exp(travel.remaining))) - total
    return Logs(below, above, travel.slope - decay - total)


def _log_shares(logits: Floats) -> list[Floats]:
    """log w and log(1 - w)."""
    excess = np.log1p(np.exp(-np.abs(logits)))
    return [np.minimum(logits, 0) - excess, np.minimum(-logits, 0) - excess]


def _logit_beta(a: float, b: float, logits: Floats) -> Logs:
    log_w, log_rest = _log_shares(logits)
    density = a * log_w + b * log_rest - special.betaln(a, b)
    with np.errstate(divide="ignore"):
        # Beyond 40 the first term of the series is exact, and w may underflow.
        below = np.where(logits < -40, density - math.log(a), np.log(special.betainc(a, b, np.exp(log_w))))
        above = np.where(logits > 40, density - math.log(b), np.log(special.betainc(b, a, np.exp(log_rest))))
    return Logs(below, above, density)


@cache
def _beta_table(concentration: float, others: int) -> QuantileTable:
    return QuantileTable((partial(_logit_beta, concentration, others * concentration), LINE))


@cache
def _concentration(children: int) -> float:
    ends = special.expit(np.array([-_LOG_3, _LOG_3]) - math.log(children - 1))
    if children == 2:
        return 1.0
    return _solve(lambda a: float(np.diff(special.betainc(a, (children - 1) * a, ends))[0]) - 0.5, 0.1, 2)


def _solve(function: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq

    return float(brentq(function, low, high, xtol=1e-16 * (high - low), rtol=1e-14, maxiter=500))
