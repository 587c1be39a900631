"""The posterior of a latent Gaussian model's variances, coefficients and effects, under a prior tree.

It is the real posterior, as weighted draws, and every summary carries its Monte Carlo error. Where the diagnostics
fail or the posterior is improper, every summary is NaN and `problem` says why.
"""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from prespec.errors import UsageError, listed, suggestion
from prespec.stats.arguments import Floats, as_floats, check_count, check_length, check_share
from prespec.stats.variance.components import Component
from prespec.stats.variance.diagnostics import effective_size
from prespec.stats.variance.gaussian import GaussianLikelihood
from prespec.stats.variance.joint import JointPrior
from prespec.stats.variance.model import DEFAULT_SD, LatentModel, Likelihood
from prespec.stats.variance.reach import beyond_reach
from prespec.stats.variance.sampler import Run, sample_posterior
from prespec.stats.variance.trees import FAMILIES, RESIDUAL, PriorTree, prior_tree

INTERCEPT = "intercept"

_LARGEST = 1e40


class Summary(NamedTuple):
    """`low` and `high` bound an equal-tailed interval. The errors are Monte Carlo's: `mc_error` is the median's."""

    mean: float
    median: float
    sd: float
    low: float
    high: float
    mc_error: float
    low_error: float
    high_error: float
    mean_error: float
    ess: float


class Posterior:
    """Draws of `log_variances` (n, K) and of `coefficients`, with `weights` that sum to 1.

    `ess` is the least effective sample size over the standard deviations, the splits' weights and the coefficients,
    for their posterior means and spreads alike. `problem` is None, or a sentence that holds no value from the data.
    """

    def __init__(self, model: LatentModel, prior: JointPrior, likelihood: Likelihood, run: Run) -> None:
        self._model, self._likelihood, self._keep = model, likelihood, run.keep
        self.prior = prior
        self.problem = run.problem
        self.converged = run.problem is None
        self.ess, self.pareto_k, self.evaluations = run.ess, run.pareto_k, run.evaluations
        self.log_variances, self.weights = run.log_variances, run.weights
        self.coefficients = {name: run.keep[:, at] for at, name in enumerate(model.fixed_names)}

    def summary(self, values: ArrayLike, level: float = 0.95) -> Summary:
        """Summarise one value per draw. All NaN unless the sampler converged and the values are finite.

        A quantile's error is that of the distribution function there, carried through the quantile function
        (Woodruff, 1952, Journal of the American Statistical Association 47).
        """
        check_share("level", level)
        given = self._per_draw("values", values)
        if not (self.converged and np.isfinite(given).all()):
            return Summary(*[math.nan] * len(Summary._fields))
        order = np.argsort(given, kind="stable")
        ranked, weights = given[order], self.weights[order]
        cdf = np.cumsum(weights) - weights / 2
        shares = np.array([0.5, (1 - level) / 2, (1 + level) / 2])
        median, low, high = np.interp(shares, cdf, ranked).tolist()
        slack = 2 * np.linalg.norm(((cdf <= shares[:, None]) - shares[:, None]) * weights, axis=1)
        errors = (np.interp(shares + slack, cdf, ranked) - np.interp(shares - slack, cdf, ranked)) / 4
        mean = median + float(weights @ (ranked - median))
        sd = math.sqrt(weights @ np.square(ranked - mean))
        ess = float(effective_size(weights, (ranked - mean)[None] / (sd or 1))[0])
        return Summary._make([mean, median, sd, low, high, *errors.tolist(), sd / math.sqrt(ess), ess])

    def probability(self, mask: ArrayLike) -> tuple[float, float]:
        """The probability of an event, and its Monte Carlo error: never less than one effective draw's worth."""
        event = self._per_draw("mask", mask)
        if not self.converged or np.isnan(event).any():
            return math.nan, math.nan
        if not np.isin(event, (0, 1)).all():
            raise UsageError("`mask` must be true or false for each draw")
        value = float(self.weights[event == 1].sum() / self.weights.sum())
        return min(value, 1.0), math.hypot(np.linalg.norm(self.weights * (event - value)), self.weights @ self.weights)

    def resample(self, n: int, rng: np.random.Generator) -> tuple[Floats, dict[str, Floats], dict[str, Floats]]:
        """Equally weighted log-variances (n, K), coefficients {name: (n,)} and effects {component: (n, levels)}.

        Resampling is systematic, and the order random. All NaN unless the sampler converged.
        """
        check_count("n", n)
        names = self._model.fixed_names
        if self.converged:
            edges = np.cumsum(self.weights)[:-1]
            chosen = rng.permutation(np.searchsorted(edges, (np.arange(n) + rng.random()) / n))
            theta = self.log_variances[chosen]
            coefficients, effects = self._likelihood.effects(theta, self._keep[chosen], rng)
        else:
            theta, coefficients = np.full((n, self.prior.dimension), np.nan), np.full((n, len(names)), np.nan)
            effects = {part.name: np.full((n, part.size), np.nan) for part in self._model.components}
        return theta, dict(zip(names, coefficients.T, strict=True)), effects

    def _per_draw(self, name: str, values: ArrayLike) -> Floats:
        given = as_floats(name, values, 1)
        check_length(name, len(given), len(self.weights), "draw")
        return given


def variance_posterior(
    response: ArrayLike,
    components: Sequence[Component],
    prior: PriorTree | None = None,
    *,
    fixed: Mapping[str, ArrayLike] = MappingProxyType({}),
    intercept: bool = True,
    coefficients: Mapping[str, tuple[float, float]] = MappingProxyType({}),
    family: str = "gaussian",
    trials: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    draws: int = 4000,
    budget: int | None = None,
    rng: np.random.Generator,
) -> Posterior:
    """Fit the model of Hem, Fuglstad and Riebler (2024, Journal of Statistical Software 110(3)).

    Covariates in `fixed` enter as they are. `coefficients` gives normal priors as (mean, standard deviation), by
    default (0, 1000). Missing values are refused. Sampling goes on until there are `draws` effective draws, or until
    `budget` evaluations of the likelihood are spent: by default 100 per draw, and at least 200,000.
    """
    check_count("draws", draws)
    if budget is not None:
        check_count("budget", budget)
    if family not in FAMILIES:
        raise UsageError(f"there is no family `{family}`", suggestion(family, FAMILIES))
    if not components:
        raise UsageError("a model needs at least one component")
    tree = prior or prior_tree(None, [part.name for part in components], family=family)
    if (RESIDUAL in tree.components) != (family == "gaussian"):
        raise UsageError(f"the prior was not made for the {family} family", f"only a gaussian model has `{RESIDUAL}`")
    y = _column("response", response)
    size = _size(y, family, trials, exposure)
    names, design, mean, sd = _fixed_effects(len(y), fixed, intercept, coefficients)
    joint = JointPrior(tree, components, len(y))
    ordered = sorted(components, key=lambda part: tree.components.index(part.name))
    model = LatentModel(y, design, names, mean, sd, ordered, family, size)

    likelihood: Likelihood
    if family == "gaussian":
        likelihood = gaussian = GaussianLikelihood(model)
        if problem := _improper(gaussian, joint) or _default_conflict(model, coefficients):
            return Posterior(model, joint, likelihood, Run.failed(problem, joint.dimension, len(names)))
    else:
        from prespec.stats.variance.counts import CountLikelihood

        likelihood = CountLikelihood(model)
    with threadpool_limits(1):  # on many small matrices, more threads only wait for each other
        run = sample_posterior(joint, likelihood, coefficients=len(names), draws=draws, budget=budget, rng=rng)
    return Posterior(model, joint, likelihood, run)


def _improper(likelihood: GaussianLikelihood, prior: JointPrior) -> str | None:
    if likelihood.saturated and prior.flat is not None:
        return "The coefficients alone fit every row, so under Jeffreys' prior the posterior is improper."
    # An inverse gamma on the residual alone vanishes at 0 faster than the likelihood can grow.
    guarded = any(root.key == RESIDUAL and root.variance.prior == "invgam" for root in prior.tree.roots)
    if likelihood.perfect_fit and not guarded:
        return "The model fits the response exactly, so the residual variance cannot be estimated."
    return None


def _default_conflict(model: LatentModel, stated: Mapping[str, tuple[float, float]]) -> str | None:
    """A default prior is meant to be vague. If the data lie far outside it, the variances would absorb the gap."""
    beyond = beyond_reach(model.response, model.design, model.design_mean, model.design_sd)
    far = [name for name, is_far in zip(model.fixed_names, beyond, strict=False) if is_far and name not in stated]
    if not far:
        return None
    return f"The data lie far outside the default prior of {listed(far)}: state a wider one, or rescale the response."


def _column(name: str, values: ArrayLike, rows: int | None = None) -> Floats:
    column = as_floats(name, values, 1).copy()
    if rows is not None:
        check_length(name, len(column), rows, "row")
    if not column.size or not np.isfinite(column).all():
        raise UsageError(f"`{name}` must be one or more finite numbers", "drop the rows with missing values")
    if (largest := np.abs(column).max()) and not 1 / _LARGEST < largest < _LARGEST:
        raise UsageError(f"`{name}` is on too extreme a scale", "change its units")
    return column


def _size(y: Floats, family: str, trials: ArrayLike | None, exposure: ArrayLike | None) -> Floats | None:
    for name, given, owner in (("trials", trials, "binomial"), ("exposure", exposure, "poisson")):
        if given is not None and family != owner:
            raise UsageError(f"only the {owner} family takes `{name}`")
    if family == "gaussian":
        return None
    if np.any((y < 0) | (y != np.floor(y))):
        raise UsageError(f"a {family} response must be whole numbers, none negative")
    if family == "poisson":
        size = np.ones(len(y)) if exposure is None else _column("exposure", exposure, len(y))
        if np.any(size <= 0):
            raise UsageError("`exposure` must be positive")
        return size
    if trials is None:
        raise UsageError("the binomial family needs `trials`")
    size = _column("trials", trials, len(y))
    if np.any((size < y) | (size != np.floor(size))):
        raise UsageError("`trials` must be whole numbers, none less than its response")
    return size


def _fixed_effects(
    rows: int, fixed: Mapping[str, ArrayLike], intercept: bool, priors: Mapping[str, tuple[float, float]]
) -> tuple[tuple[str, ...], Floats, Floats, Floats]:
    """Names, columns, prior means and standard deviations. Sorted, so that a mapping's order cannot matter."""
    if INTERCEPT in fixed:
        raise UsageError(f"a covariate may not be named `{INTERCEPT}`")
    columns = {INTERCEPT: np.ones(rows)} if intercept else {}
    columns |= {name: _column(name, fixed[name], rows) for name in sorted(fixed)}
    for name, stated in priors.items():
        if name not in columns:
            raise UsageError(f"there is no coefficient `{name}`", suggestion(name, columns))
        pair = as_floats(name, stated, 1)
        if len(pair) != 2 or not (abs(pair[0]) < _LARGEST and 1 / _LARGEST < pair[1] < _LARGEST):
            raise UsageError(f"the prior of `{name}` must be a finite mean and a positive standard deviation")
    mean, sd = np.array([priors.get(name, (0, DEFAULT_SD)) for name in columns], dtype=np.float64).reshape(-1, 2).T
    return tuple(columns), np.column_stack([np.empty((rows, 0)), *columns.values()]), mean, sd
