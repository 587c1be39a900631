"""The posterior of a latent Gaussian model under a prior tree, by importance sampling in the prior's own coordinates.

There every split is a standard normal score, so the very heavy tails of PC priors are visited like any other part.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError, suggestion
from prespec.stats.arguments import Floats, as_floats, check_count
from prespec.stats.variance.components import Component
from prespec.stats.variance.gaussian import GaussianLikelihood
from prespec.stats.variance.joint import JointPrior, node_log_variances
from prespec.stats.variance.model import LatentModel, Likelihood, Sampled
from prespec.stats.variance.sampler import Mixture, adapt, effective_size, normalised, pareto_k
from prespec.stats.variance.trees import PriorTree, prior_tree

VAGUE = (0.0, 1000.0)
BUDGET = 60
"""Evaluations allowed for each effective draw that is asked for."""
MOST_PARETO_K = 0.7


@dataclass(frozen=True)
class Summary:
    """`mc_error` is the Monte Carlo standard error of the median, and the other errors those of their namesakes."""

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


@dataclass(frozen=True, eq=False)
class Posterior:
    """Weighted draws. Unless `converged`, every summary is NaN and `problem` says why."""

    prior: JointPrior
    log_variances: Floats
    coefficients: dict[str, Floats]
    weights: Floats
    ess: float
    """The least effective sample size, over the weights themselves and every standard deviation."""
    pareto_k: float
    evaluations: int
    problem: str | None
    _model: LatentModel = field(repr=False)
    _blocks: Sequence[Sampled] = field(repr=False)

    @property
    def converged(self) -> bool:
        return self.problem is None

    def summary(self, values: Floats, level: float = 0.95) -> Summary:
        """Of any quantity, given its value in each draw. The interval is equal-tailed."""
        if not self.converged:
            return Summary(*[math.nan] * 10)
        used = np.flatnonzero(self.weights)
        order = used[np.argsort(values[used])]
        values, weights = values[order], self.weights[order]
        below, squares = np.cumsum(weights) - weights / 2, np.cumsum(weights**2)
        shares = np.array([0.5, (1 - level) / 2, (1 + level) / 2])
        # The error of the distribution function at each quantile, carried over to the quantile itself.
        lower = np.interp(shares, below, squares)
        doubt = np.sqrt(lower * (1 - shares) ** 2 + (squares[-1] - lower) * shares**2)
        median, low, high = np.interp(shares, below, values).tolist()
        errors = (np.interp(shares + 2 * doubt, below, values) - np.interp(shares - 2 * doubt, below, values)) / 4
        mean, sd, error = _moments(values, weights)
        return Summary(mean, median, sd, low, high, *errors.tolist(), error, (sd / error) ** 2 if error else math.inf)

    def probability(self, happened: ArrayLike) -> tuple[float, float]:
        """An event's probability and its Monte Carlo error, which is at least that of one effective draw."""
        if not self.converged:
            return math.nan, math.nan
        mean, _, error = _moments(np.asarray(happened, np.float64), self.weights)
        return min(mean, 1.0), max(error, 1 / self.ess)

    def resample(self, count: int, rng: np.random.Generator) -> tuple[Floats, dict[str, Floats], dict[str, Floats]]:
        """Equally weighted log-variances, coefficients and latent effects, by systematic resampling, in random order."""
        if not self.converged:
            raise UsageError(f"there are no draws to use. {self.problem}")
        chosen = np.searchsorted(np.cumsum(self.weights), (np.arange(count) + rng.random()) / count)
        chosen, order = np.minimum(chosen, len(self.weights) - 1), rng.permutation(count)
        starts, parts = np.cumsum([0, *(len(block.log_weight) for block in self._blocks)]), []
        for block, start, end in zip(self._blocks, starts, starts[1:], strict=False):
            if len(rows := chosen[(chosen >= start) & (chosen < end)] - start):
                parts.append([block.fixed[rows], *block.effects(rows, rng)])
        fixed, *effects = (np.concatenate(part)[order] for part in zip(*parts, strict=True))
        start, latent = len(self.coefficients), {}
        for part, values in zip(self._model.components, effects, strict=True):
            latent[part.name] = values + fixed[:, start : (start := start + part.free.shape[1])] @ part.free.T
        return self.log_variances[chosen][order], dict(zip(self.coefficients, fixed.T, strict=False)), latent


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
    rng: np.random.Generator,
) -> Posterior:
    """Sample until `draws` effective draws stand behind every standard deviation, or the budget is spent.

    `coefficients` gives normal priors as (mean, standard deviation), by default (0, 1000). The diagnostics are that
    effective size, and the Pareto shape of the largest weights, which must be under 0.7.
    """
    check_count("draws", draws)
    tree = prior or prior_tree(None, [part.name for part in components], family=family)
    by_name = {part.name: part for part in components}
    if (*by_name, *["eps"] * (family == "gaussian")) != tree.components:
        raise UsageError("the prior must be made for these components, in their order, and for this family")
    columns = {"intercept": np.ones(len(as_floats("response", response, 1)))} if intercept else {}
    columns |= {name: as_floats(name, values, 1) for name, values in fixed.items()}
    model = _model(response, columns, coefficients, tuple(components), family, trials, exposure)
    joint, centre = JointPrior(tree, components, len(model.response)), np.zeros(len(tree.components))
    likelihood: Likelihood
    if family == "gaussian":
        likelihood = GaussianLikelihood(model)
        if likelihood.perfect_fit:
            problem = "The model fits the response exactly, so the residual variance has no proper posterior."
            return Posterior(joint, np.empty((0, len(centre))), {}, np.empty(0), 0, math.nan, 0, problem, model, [])
        if joint.flat is not None:
            centre[joint.flat] = math.log(likelihood.spread)
    else:
        from prespec.stats.variance.counts import CountLikelihood

        likelihood = CountLikelihood(model)

    def evaluate(points: Floats) -> tuple[Floats, Floats, list[Sampled]]:
        log_variances, step = joint.log_variances(points), likelihood.block
        blocks = [likelihood.sample(log_variances[at : at + step], rng) for at in range(0, len(points), step)]
        log_prior = -np.square(points if joint.flat is None else np.delete(points, joint.flat, axis=1)).sum(axis=1) / 2
        return log_prior + np.concatenate([block.log_weight for block in blocks]), log_variances, blocks

    with np.errstate(all="ignore"):  # far out in the tails, weights underflow to 0
        start = Mixture(np.ones(1), centre[None], np.eye(len(centre))[None])
        proposal, spent = adapt(lambda points: evaluate(points)[0], start, rng)
        log_weights, log_variances, blocks = np.empty(0), np.empty((0, len(centre))), []
        more = max(draws, 500)
        while more > 0:
            points = proposal.draw(more, rng)
            log_target, drawn, sampled = evaluate(points)
            log_weights = np.concatenate([log_weights, log_target - proposal.log_density(points)])
            log_variances, weights = np.concatenate([log_variances, drawn]), normalised(log_weights)
            blocks += sampled
            ess, count = _least_ess(tree, log_variances, weights), len(weights)
            wanted = min(int(1.03 * count * draws / max(ess, 1)), 3 * count, BUDGET * max(draws, 500))
            more = 0 if ess >= draws else wanted - count
        shape = pareto_k(weights)
    problem = None
    if ess < draws:
        problem = f"The sampler reached only {ess:,.0f} of {draws:,} effective draws."
    elif (
        not shape < MOST_PARETO_K and weights.max() * ess > 20
    ):  # a long tail of weights that are all small is harmless
        problem = f"A few draws carry too much weight (Pareto k is {shape:.2f})."
    values = np.concatenate([block.fixed for block in blocks])
    named = {name: values[:, place] for place, name in enumerate(columns)}
    return Posterior(joint, log_variances, named, weights, ess, shape, spent + count, problem, model, blocks)


def _moments(values: Floats, weights: Floats) -> tuple[float, float, float]:
    """The mean, the standard deviation, and the mean's Monte Carlo error by the delta method."""
    mean = float(weights @ values)
    squares = np.square(values - mean)
    return mean, math.sqrt(weights @ squares), math.sqrt(weights**2 @ squares)


def _least_ess(tree: PriorTree, log_variances: Floats, weights: Floats) -> float:
    used, least = weights > 0, effective_size(weights)
    for node in node_log_variances(tree, log_variances[used]).values() if used.any() else ():
        _, sd, error = _moments(np.exp((node - node.max()) / 2), weights[used])
        least = min(least, (sd / error) ** 2) if error else least
    return least


def _model(
    response: ArrayLike,
    columns: Mapping[str, Floats],
    priors: Mapping[str, tuple[float, float]],
    components: tuple[Component, ...],
    family: str,
    trials: ArrayLike | None,
    exposure: ArrayLike | None,
) -> LatentModel:
    values = as_floats("response", response, 1)
    if (trials is not None) != (family == "binomial") or (exposure is not None and family != "poisson"):
        raise UsageError("`trials` is needed for the binomial family alone, and `exposure` is for the Poisson")
    given = exposure if trials is None else trials
    size = np.ones(len(values)) if given is None else as_floats("trials" if exposure is None else "exposure", given, 1)
    arrays = [values, size, *columns.values(), *(part.index for part in components)]
    if any(len(array) != len(values) or not (np.abs(array) < 1e100).all() for array in arrays):
        raise UsageError("every column needs one finite number for each row")
    if family != "gaussian" and ((values < 0) | (values != np.round(values))).any():
        raise UsageError("counts must be whole numbers, and not negative")
    if family == "binomial" and ((values > size) | (size != np.round(size))).any():
        raise UsageError("the trials must be whole numbers, and no fewer than the events")
    if family == "poisson" and (size <= 0).any():
        raise UsageError("every exposure must be positive")
    for name, (mean, sd) in priors.items():
        if name not in columns:
            raise UsageError(f"there is no coefficient `{name}`", suggestion(name, columns))
        if not (math.isfinite(mean) and 0 < sd < math.inf):
            raise UsageError(f"the prior of `{name}` needs a finite mean and a positive standard deviation")
    design = np.column_stack([np.empty((len(values), 0)), *columns.values(), *(c.free[c.index] for c in components)])
    pairs = [priors.get(name, VAGUE) for name in columns] + [VAGUE] * (design.shape[1] - len(columns))
    means, sds = np.array(pairs, float).reshape(-1, 2).T
    return LatentModel(values, design, means, sds, components, family, size)
