"""Cox's proportional hazards model, by Newton's method on running sums: O(n p^2) a step, whatever the ties and strata.

A coefficient that the partial likelihood does not pin down is NaN: one that is aliased, and one that runs off to
infinity (a monotone likelihood; Bryson and Johnson, 1981). The others are then those of the limit.
"""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, Mask, as_floats, check_length
from prespec.stats.endpoints.estimates import Alternative, Estimate, Inference
from prespec.stats.endpoints.risk_sets import RiskSets

Ties = Literal["efron", "breslow"]

_MOST_STEPS = 100
_MOST_HALVINGS = 30
_GAIN = 1e-12
"""For each event, the gain in log-likelihood at which one more step is the last."""
_FLAT = 1e-11
"""Information below this share of the sums that it is a difference of is rounding error."""
_GROWTH = 1.1
"""At a maximum, the last step leaves a variance as it was. On the way to infinity, it multiplies it by about e."""


@dataclass(frozen=True)
class CoxFit:
    coefficients: tuple[Estimate, ...]
    """Log hazard ratios with Wald intervals and tests, one for each column."""
    log_likelihood: float
    """Its supremum, if a coefficient is infinite."""
    log_likelihood_null: float
    score_test: Estimate
    """The chi-square for all coefficients being 0."""
    converged: bool


@dataclass(frozen=True, eq=False)
class _Point:
    beta: Floats
    log_likelihood: float
    score: Floats
    covariance: Floats
    """A generalised inverse of the information."""
    informed: Mask
    """The coefficients with no part in a direction along which the likelihood is flat."""
    rank: int

    @property
    def step(self) -> Floats:
        return self.covariance @ self.score


def cox(
    time: ArrayLike,
    event: ArrayLike,
    covariates: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    ties: Ties = "efron",
    level: float = 0.95,
    alternative: Alternative = "two_sided",
) -> CoxFit:
    """Maximise the partial likelihood (Cox, 1972), with ties as in Efron (1977) or Breslow (1974).

    `covariates` is rows by columns, with no intercept. Each stratum has its own baseline hazard.
    """
    from scipy.special import chdtrc

    inference, sets = Inference(level, alternative), RiskSets.of(time, event, strata)
    columns = _checked(covariates, len(sets.order), ties)
    undefined = (Estimate(),) * columns.shape[1]
    if not sets.event.any():
        return CoxFit(undefined, math.nan, math.nan, Estimate(), converged=True)
    likelihood = _Likelihood(sets, columns, ties)
    null = likelihood.at(np.zeros(columns.shape[1]))
    assert null is not None, "every weight is 1"
    score = max(float(null.score @ null.step), 0)
    test = Estimate(score, df=null.rank, p=float(chdtrc(null.rank, score))) if null.rank else Estimate()
    if (found := _maximum(likelihood, null)) is None:
        return CoxFit(undefined, math.nan, null.log_likelihood, test, converged=False)
    best, finite = found
    parts = zip(best.beta.tolist(), best.covariance.diagonal().tolist(), likelihood.units.tolist(), finite, strict=True)
    coefficients = tuple(
        inference.wald(beta / unit, math.sqrt(variance) / unit) if exists else Estimate()
        for beta, variance, unit, exists in parts
    )
    return CoxFit(coefficients, best.log_likelihood, null.log_likelihood, test, converged=True)


def _checked(covariates: ArrayLike, rows: int, ties: Ties) -> Floats:
    if ties not in get_args(Ties):
        raise UsageError("`ties` must be `efron` or `breslow`")
    columns = as_floats("covariates", covariates, 2)
    check_length("covariates", len(columns), rows, "row")
    if not columns.shape[1] or not np.isfinite(columns).all():
        raise UsageError("`covariates` needs at least one column, and a finite number in every cell")
    return columns


class _Likelihood:
    def __init__(self, sets: RiskSets, columns: Floats, ties: Ties) -> None:
        self.sets, self.firsts = sets, sets.steps[sets.strata]
        self.lengths = np.diff(self.firsts, append=len(sets.order))
        # A row censored before every event has no part, so the values of one at risk spare the sums its outliers.
        idle = np.repeat(sets.running(sets.events, earlier=True) == 0, sets.sizes)
        rows = np.where(idle, np.repeat(sets.order[self.firsts], self.lengths), sets.order)
        x = np.ascontiguousarray(columns[rows].T)
        # A power of two rescales exactly. Centring within strata changes no coefficient, and spares the digits.
        self.units = np.ldexp(1.0, np.frexp(np.abs(x).max(axis=1))[1] - 1)
        x /= self.units[:, None]
        x -= np.repeat(np.add.reduceat(x, self.firsts, axis=1) / self.lengths, self.lengths, axis=1)
        self.x, self.total = x, x @ sets.event
        counts = sets.events.astype(np.int64)
        self.step_of = np.repeat(np.arange(len(counts)), counts)
        rank = np.arange(len(self.step_of)) - (counts.cumsum() - counts)[self.step_of]
        # For each event, the share of the events tied with it that is taken to have left the risk set.
        self.gone = rank / counts[self.step_of] * (ties == "efron")

    def at(self, beta: Floats) -> _Point | None:
        """None where the hazards within a stratum differ by more than a float can hold."""
        sets, eta = self.sets, beta @ self.x
        eta -= np.repeat(np.maximum.reduceat(eta, self.firsts), self.lengths)
        weights = np.exp(eta)
        totals = self._over_risk_sets(weights)
        if not totals.min() > 1e-280:
            return None
        means = self._over_risk_sets(self.x * weights) / totals
        hazard, spared = (np.bincount(self.step_of, share / totals, len(sets.steps)) for share in (1, self.gone))
        # A row's expected events gather its weight in every risk set, so no p-by-p sum is kept for each time.
        cumulative = np.repeat(sets.running(hazard.astype(np.float64), earlier=True), sets.sizes)
        expected = weights * (cumulative - sets.event * np.repeat(spared, sets.sizes))
        squares = (self.x * expected) @ self.x.T
        log_likelihood = float(eta[sets.event].sum() - np.log(totals).sum())
        return _Point(beta, log_likelihood, self.total - means.sum(axis=1), *_inverse(squares, means @ means.T))

    def _over_risk_sets(self, rows: Floats) -> Floats:
        """One sum for each event."""
        sums = self.sets.running(self.sets.within(rows))[..., self.step_of]
        if self.gone.any():
            sums -= self.gone * self.sets.within(rows * self.sets.event)[..., self.step_of]
        return sums


def _inverse(squares: Floats, squared_means: Floats) -> tuple[Floats, Mask, int]:
    lengths = np.sqrt(np.where(squares.diagonal() > 1e-200, squares.diagonal(), 1))
    values, vectors = np.linalg.eigh((squares - squared_means) / np.outer(lengths, lengths))
    kept = values > _FLAT
    root = vectors[:, kept] / np.sqrt(values[kept]) / lengths[:, None]
    return root @ root.T, (vectors[:, ~kept] ** 2).sum(axis=1) < 1e-10, int(kept.sum())


def _maximum(likelihood: _Likelihood, point: _Point) -> tuple[_Point, Mask] | None:
    """The last point, and which of its coefficients have settled. None if there is no convergence."""
    for count in range(_MOST_STEPS):
        last = point.score @ point.step <= _GAIN * len(likelihood.step_of)
        if (later := _climbed(likelihood, point, 5 * 2.0**count)) is None:
            return None
        if last:
            return later, later.informed & (later.covariance.diagonal() < _GROWTH * point.covariance.diagonal())
        point = later
    return None


def _climbed(likelihood: _Likelihood, point: _Point, reach: float) -> _Point | None:
    """No log hazard moves by more than `reach`: a rare level's first step would land where all is flat."""
    step = point.step
    step = step / max(1, np.abs(step @ likelihood.x).max() / reach)
    least = point.log_likelihood - 1e-13 * (1 + abs(point.log_likelihood))
    for halvings in range(_MOST_HALVINGS):
        if (later := likelihood.at(point.beta + step / 2**halvings)) and later.log_likelihood >= least:
            return later
    return None
