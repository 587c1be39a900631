"""The posterior of the log-variances by adaptive importance sampling.

A mixture proposal is moved towards the posterior through tempered weights (Korba and Portier, 2022, AISTATS),
pooling recent rounds by the balance heuristic (Cornuet, Marin, Mira and Robert, 2012, Scandinavian Journal of
Statistics 39). It is then frozen, and only draws from the frozen proposal count. If their weights are poor they
train a new proposal and are discarded. A share of every proposal is as wide as the prior (Hesterberg, 1995,
Technometrics 37). No sampler can rule out a narrow mode far from everything that it tried.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from prespec.stats.arguments import Floats
from prespec.stats.variance.diagnostics import effective_size, halves_gap, normalised, pareto_k
from prespec.stats.variance.joint import JointPrior, node_log_variances
from prespec.stats.variance.mixture import Mixture, fit_mixture
from prespec.stats.variance.model import Likelihood

EVALUATIONS_PER_DRAW = 100
"""The default budget, for each effective draw asked for and at least 2,000 of them."""

_BLOCK = 1_000
_DEFENSIVE = 0.04
_MOST_ROUNDS = 60
_WORST_K = 0.7
_WORST_GAP = 4.5


@dataclass(frozen=True, eq=False)
class Run:
    """Weighted draws, which mean nothing if there is a `problem`. `keep` is the likelihood's."""

    log_variances: Floats
    keep: Floats
    weights: Floats
    ess: float
    pareto_k: float
    evaluations: int
    problem: str | None

    @staticmethod
    def failed(problem: str, variances: int, coefficients: int, evaluations: int = 0) -> "Run":
        theta, keep = np.full((1, variances), np.nan), np.full((1, coefficients), np.nan)
        return Run(theta, keep, np.ones(1), 0.0, math.nan, evaluations, problem)


def sample_posterior(
    prior: JointPrior,
    likelihood: Likelihood,
    *,
    coefficients: int,
    draws: int,
    budget: int | None = None,
    rng: np.random.Generator,
) -> Run:
    """Sample until every standard deviation, weight and coefficient has `draws` effective draws behind it.

    `budget` limits the evaluations of the likelihood, adaptation included. The last block may overrun it.
    """
    sampler = _Sampler(prior, likelihood, coefficients, budget or EVALUATIONS_PER_DRAW * max(draws, 2_000), rng)
    try:
        return sampler.run(draws)
    except _NotComputableError:
        problem = "The likelihood could not be computed for some of the variances that the prior allows."
        return Run.failed(problem, prior.dimension, coefficients, sampler.evaluations)


class _NotComputableError(Exception):
    pass


class _Chart(Protocol):
    """Coordinates to sample in, with a proposal that covers the prior in them."""

    defensive: Mixture

    def place(self, points: Floats) -> tuple[Floats, Floats]:
        """The log-variances, and the prior's log density in these coordinates up to a constant."""
        ...


class _Scores:
    """The prior's own coordinates, in which its heavy tails are those of a standard normal."""

    def __init__(self, prior: JointPrior, level: float) -> None:
        self._prior = prior
        self._proper = np.array([at != prior.flat for at in range(prior.dimension)])
        spread = np.diag(np.where(self._proper, 1.0, 3.0))
        self.defensive = Mixture.single(np.where(self._proper, 0.0, level), spread, 10.0)

    def place(self, points: Floats) -> tuple[Floats, Floats]:
        return self._prior.log_variances(points), -np.square(points[:, self._proper]).sum(axis=1) / 2


class _Ratios:
    """The best known log-variance, and the others' differences from it with their tails drawn in by asinh.

    Data that fix one variance and leave another vague make a thin curved ridge of the prior's coordinates. Here
    it is straight.
    """

    def __init__(self, prior: JointPrior, theta: Floats, weights: Floats) -> None:
        self._prior = prior
        low, self._centre, high = np.quantile(theta, [0.1, 0.5, 0.9], axis=0, weights=weights, method="inverted_cdf")
        self._anchor = int(np.argmin(high - low))
        self._others = np.arange(prior.dimension) != self._anchor
        self.defensive = Mixture.single(np.zeros(prior.dimension), 2 * np.eye(prior.dimension), 4.0)

    def locate(self, theta: Floats) -> Floats:
        moved = theta - self._centre
        return np.asarray(np.where(self._others, np.arcsinh((moved - moved[:, [self._anchor]]) / 2), moved))

    def place(self, points: Floats) -> tuple[Floats, Floats]:
        inside = np.clip(points, -20, 20)
        theta = self._centre + inside[:, [self._anchor]] + 2 * np.sinh(inside) * self._others
        density = self._prior.log_density(theta) + np.log(np.cosh(inside)) @ self._others
        return theta, np.where((inside == points).all(axis=1), density, -np.inf)


class _Batch(NamedTuple):
    points: Floats
    theta: Floats
    keep: Floats
    log_target: Floats
    log_weights: Floats


class _Sampler:
    def __init__(
        self, prior: JointPrior, likelihood: Likelihood, coefficients: int, budget: int, rng: np.random.Generator
    ) -> None:
        self._prior, self._likelihood, self._coefficients = prior, likelihood, coefficients
        self._budget, self._rng = budget, rng
        self._round = max(600, 20 * prior.dimension * (prior.dimension + 3))
        self.evaluations = 0

    def run(self, draws: int) -> Run:
        chart: _Chart
        chart, proposal = self._start()
        proposal = self._adapt(chart, proposal)
        pilot = max(_BLOCK, 2 * self._round)
        batch = self._draw(chart, proposal, pilot)
        ridge = self._ridge(batch)
        if (ridge or _kish(batch.log_weights) < 0.35 * pilot) and self._prior.dimension > 1:
            ratios, rival = self._straightened(batch)
            # Along a ridge the weights look better than they are, since its far end is seldom drawn.
            if _kish(self._draw(ratios, rival, pilot).log_weights) > (0.4 if ridge else 1.2) * _kish(batch.log_weights):
                chart, proposal = ratios, rival
            batch = self._draw(chart, proposal, _BLOCK)

        refits = 0
        patience = 2.5 * max(draws, _BLOCK)
        while True:
            run = self._judge(batch, draws)
            if run.problem is None or self.evaluations >= self._budget:
                return run
            n = len(batch.points)
            needed = n * draws / max(run.ess, 1)
            slow = n >= patience / 3 and needed > n + patience
            if (slow or (n >= patience and run.ess >= draws)) and self.evaluations + 2 * patience < self._budget:
                refits += 1
                if refits == 3 and isinstance(chart, _Scores):
                    chart, proposal = self._straightened(batch)
                else:
                    proposal = self._fit(chart, batch.points, _tempered(batch.log_weights, n / 20)[0])
                batch = self._draw(chart, proposal, _BLOCK)
                patience *= 2
            else:
                more = min(max(1.03 * needed - n, n / 10, 200), 2 * n, self._budget - self.evaluations)
                batch = _joined([batch, self._draw(chart, proposal, int(more))])

    def _ridge(self, batch: _Batch) -> bool:
        """Whether some variance is known far better than the total that it is part of."""
        tree, weights = self._prior.tree, _tempered(batch.log_weights, self._round / 4)[0]
        widths = {
            key: np.ptp(np.quantile(node, [0.1, 0.9], weights=weights, method="inverted_cdf"))
            for key, node in node_log_variances(tree, batch.theta).items()
        }
        return any(widths[name] < widths[root.key] / 4 for root in tree.roots for name in tree.members(root.key))

    def _straightened(self, batch: _Batch) -> tuple[_Ratios, Mixture]:
        weights = _tempered(batch.log_weights, self._round / 4)[0]
        chart = _Ratios(self._prior, batch.theta, weights)
        return chart, self._adapt(chart, self._fit(chart, chart.locate(batch.theta), weights))

    def _start(self) -> tuple[_Scores, Mixture]:
        """Scan the roots' common scale, since the data may lie far out in the prior, and start at every peak."""
        prior = self._prior
        flat = prior.flat is not None
        line = np.arange(-240.0, 240, 3) if flat else np.sinh(np.linspace(-4.3, 9, 80))
        points = np.zeros((len(line), prior.dimension))
        points[:, : len(prior.tree.roots)] = line[:, None]
        heights = self._evaluate(_Scores(prior, 0.0), points)[2]
        best = int(np.argmax(heights))
        chart = _Scores(prior, line[best])
        around = np.pad(heights, 1, constant_values=-np.inf)
        peaks = np.flatnonzero((heights > around[:-2]) & (heights >= around[2:]))
        proposal = chart.defensive
        for count, at in enumerate(peaks[np.argsort(-heights[peaks])[:3]]):
            spread = np.ones(prior.dimension)
            spread[: len(prior.tree.roots)] = 1.5 if flat else 1 + abs(line[at]) / 3
            proposal = proposal.blended(Mixture.single(points[at], np.diag(spread), 5.0), 0.6 / (1 + 2 * count))
        return chart, proposal

    def _adapt(self, chart: _Chart, proposal: Mixture) -> Mixture:
        """Refit until the pooled weights have needed no tempering three times, or eight if they are still uneven."""
        recent: list[tuple[Mixture, _Batch]] = []
        settled, stop = 0, self.evaluations + self._budget / 6
        for _ in range(_MOST_ROUNDS):
            recent = [*recent[-5:], (proposal, self._draw(chart, proposal, self._round))]
            pool = _joined([batch for _, batch in recent])
            density = np.logaddexp.reduce([used.log_density(pool.points) for used, _ in recent], axis=0)
            weights, power = _tempered(pool.log_target - density, self._round / 3)
            proposal = self._fit(chart, pool.points, weights)
            settled += power == 1
            even = _kish(recent[-1][1].log_weights) > 0.4 * self._round
            if settled >= (3 if even else 8) or self.evaluations >= stop:
                break
        return proposal

    def _fit(self, chart: _Chart, points: Floats, weights: Floats) -> Mixture:
        return fit_mixture(points, weights, self._rng).blended(chart.defensive, _DEFENSIVE)

    def _draw(self, chart: _Chart, proposal: Mixture, n: int) -> _Batch:
        batches = []
        for start in range(0, n, _BLOCK):
            points = proposal.draw(min(_BLOCK, n - start), self._rng)
            theta, keep, target = self._evaluate(chart, points)
            batches.append(_Batch(points, theta, keep, target, target - proposal.log_density(points)))
        batch = _joined(batches)
        if n >= 200 and not np.isfinite(batch.log_weights).any():
            raise _NotComputableError
        return batch

    def _evaluate(self, chart: _Chart, points: Floats) -> tuple[Floats, Floats, Floats]:
        self.evaluations += len(points)
        with np.errstate(over="ignore", divide="ignore"):
            theta, density = chart.place(points)
        theta = np.clip(theta, -1e15, 1e15)
        log_weight, keep = self._likelihood.sample(theta, self._rng)
        target = np.where(density == -np.inf, -np.inf, density + log_weight)
        if not np.all(target < np.inf):
            raise _NotComputableError
        return theta, keep, target

    def _judge(self, batch: _Batch, draws: int) -> Run:
        everything = normalised(batch.log_weights)
        # Draws with no weight to speak of may hold values that overflow, so they are dropped.
        live = everything > 1e-30
        theta, keep, weights = batch.theta[live], batch.keep[live], everything[live]
        nodes = node_log_variances(self._prior.tree, theta)
        values = [np.exp(np.minimum(node, 500) / 2) for node in nodes.values()]
        values += [
            np.exp(nodes[child] - nodes[split.key]) for split in self._prior.tree.splits for child in split.children
        ]
        reported = np.vstack([*values, keep[:, : self._coefficients].T])
        # A posterior standard deviation is reported too, and leans on the tails more than a mean does.
        offsets = reported - (reported @ weights)[:, None]
        squares = np.square(offsets / np.maximum(np.abs(offsets).max(axis=1, keepdims=True), 1e-300))
        ess = min(float(effective_size(weights, np.vstack([reported, squares])).min()), float(1 / (weights @ weights)))
        k = pareto_k(everything)
        problem = None
        if not (ess >= draws and np.isfinite(reported).all()):
            problem = f"The sampler spent its budget without reaching {draws:,} effective draws."
        # The shape ignores scale: a tail that ends within a few times the mean weight is harmless.
        elif not k <= _WORST_K and everything.max() > 10 * everything.mean():
            problem = "A few draws carry too much of the weight, so part of the posterior may have been missed."
        elif not halves_gap(weights, reported) <= _WORST_GAP:
            problem = "The two halves of the sampler's run disagree."
        return Run(theta, keep, weights, ess, k, self.evaluations, problem)


def _joined(batches: list[_Batch]) -> _Batch:
    return _Batch(*(np.concatenate(columns) for columns in zip(*batches, strict=True)))


def _kish(log_weights: Floats) -> float:
    weights = normalised(log_weights)
    return float(1 / (weights @ weights))


def _tempered(log_weights: Floats, effective: float) -> tuple[Floats, float]:
    """The weights raised to the highest power, at most 1, that leaves so many effective draws; and that power."""
    if _kish(log_weights) >= effective:
        return normalised(log_weights), 1.0
    low, high = -60.0, 0.0
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (middle, high) if _kish(math.exp(middle) * log_weights) >= effective else (low, middle)
    return normalised(math.exp(low) * log_weights), math.exp(low)
