"""Adaptive importance sampling of a density whose prior part is standard normal.

A mixture of Student densities is fitted to weighted draws, with tempered weights while they are too uneven to learn
from (Cappé, Douc, Guillin, Marin and Robert, 2008). Those draws are then discarded, so the final ones are independent
and exactly weighted. A share of them comes from the prior and from a widened mixture, which bounds the weights on the
plateaus that heavy-tailed priors leave (Hesterberg, 1995).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prespec.stats.arguments import Floats

_DEGREES = 8.0
_DEFENCE = (0.03, 0.07)
"""The shares of the prior and of the widened mixture."""
_WIDENING = 1.8
_MOST_ROUNDS = 40
_PARTS = 4


@dataclass(frozen=True, eq=False)
class Mixture:
    shares: Floats
    centres: Floats
    roots: Floats
    """Lower Cholesky factors of the scale matrices."""

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        part = rng.choice(len(self.shares), count, p=self.shares / self.shares.sum())
        noise = rng.standard_normal((count, self.centres.shape[1])) * np.sqrt(
            _DEGREES / rng.chisquare(_DEGREES, (count, 1))
        )
        return np.asarray(self.centres[part] + np.einsum("nij,nj->ni", self.roots[part], noise))

    def parts(self, points: Floats) -> tuple[Floats, Floats]:
        """Each part's log share and density at each point, and the squared distances."""
        size = points.shape[1]
        squares = np.square(np.linalg.inv(self.roots) @ (points.T - self.centres[:, :, None])).sum(axis=1)
        constant = (
            math.lgamma((_DEGREES + size) / 2) - math.lgamma(_DEGREES / 2) - size / 2 * math.log(_DEGREES * math.pi)
        )
        scales = np.log(self.shares) - np.log(self.roots.diagonal(axis1=1, axis2=2)).sum(axis=1) + constant
        return scales[:, None] - (_DEGREES + size) / 2 * np.log1p(squares / _DEGREES), squares

    def log_density(self, points: Floats) -> Floats:
        return _log_sum(self.parts(points)[0])

    def defended(self, prior: "Mixture") -> "Mixture":
        shares = [self.shares * (1 - sum(_DEFENCE)), prior.shares * _DEFENCE[0], self.shares * _DEFENCE[1]]
        centres, roots = [self.centres, prior.centres, self.centres], [self.roots, prior.roots, self.roots * _WIDENING]
        return Mixture(np.concatenate(shares), np.concatenate(centres), np.concatenate(roots))


def normalised(log_weights: Floats) -> Floats:
    """All zero if no weight is finite."""
    usable = np.where(np.isfinite(log_weights), log_weights, -np.inf)
    if not np.isfinite(usable.max()):
        return np.zeros(len(usable))
    weights = np.exp(usable - usable.max())
    return np.asarray(weights / weights.sum())


def effective_size(weights: Floats) -> float:
    """Kish's, of weights that add up to 1."""
    return 1 / float(weights @ weights) if weights.any() else 0.0


def adapt(log_target: Callable[[Floats], Floats], prior: Mixture, rng: np.random.Generator) -> tuple[Mixture, int]:
    """A proposal for the target, and how many evaluations it took. `prior` is where the search starts."""
    size = prior.centres.shape[1]
    count, proposal, fitted, spent = 200 + 80 * size, prior, prior, 0
    settled: list[tuple[Floats, Floats]] = []
    for _ in range(_MOST_ROUNDS):
        points = proposal.draw(count, rng)
        log_weights, spent = log_target(points) - proposal.log_density(points), spent + count
        weights, power = normalised(log_weights), 1.0
        if not weights.any():
            break
        while effective_size(weights) < count / 8 and power > 1e-12:
            power *= 0.7
            weights = normalised(power * log_weights)
        if power < 0.4:
            settled, fitted = [], _fitted(points, weights, 1, rng)
        else:
            # Rounds are pooled in proportion to what each is worth.
            settled.append((points, weights * effective_size(weights)))
            pooled = [np.concatenate(part) for part in zip(*settled[-4:], strict=True)]
            worth = float(pooled[1].sum())
            fitted = _fitted(pooled[0], pooled[1] / worth, int(np.clip(worth // (25 * size), 1, _PARTS)), rng)
            if len(settled) >= 3 and (power == 1 or len(settled) >= 8):
                break
        proposal = fitted.defended(prior) if settled else fitted
    return fitted.defended(prior), spent


def _fitted(points: Floats, weights: Floats, parts: int, rng: np.random.Generator) -> Mixture:
    """By weighted expectation-maximisation, with each scale matrix shrunk a little towards the overall one."""
    size, mean, prior_share = points.shape[1], weights @ points, 3 * points.shape[1] / effective_size(weights)
    overall = (points - mean).T * weights @ (points - mean) + 1e-14 * np.eye(size)
    if parts == 1:
        return Mixture(np.ones(1), mean[None], np.linalg.cholesky(overall)[None])
    starts = (mean + points[rng.choice(len(points), parts, p=weights)]) / 2
    mixture = Mixture(np.full(parts, 1 / parts), starts, np.tile(np.linalg.cholesky(0.7 * overall), (parts, 1, 1)))
    for _ in range(12):
        logs, squares = mixture.parts(points)
        owned = np.exp(logs - _log_sum(logs)) * weights + 1e-300
        pull, shares = owned * (_DEGREES + size) / (_DEGREES + squares), owned.sum(axis=1)
        centres = pull @ points / pull.sum(axis=1, keepdims=True)
        away = points - centres[:, None]
        scales = (away.transpose(0, 2, 1) * pull[:, None] @ away + prior_share * overall) / (shares + prior_share)[
            :, None, None
        ]
        mixture = Mixture(shares, centres, np.linalg.cholesky(scales))
    return mixture


def pareto_k(weights: Floats) -> float:
    """The shape of the largest weights' tail (Vehtari and others, 2024), by the estimate of Zhang and Stephens (2009)."""
    count = int(min(len(weights) / 5, 3 * math.sqrt(len(weights))))
    tail = np.sort(weights)[-count - 1 :]
    excess = tail[1:] - tail[0]
    if not excess[count // 4] > 0:
        return math.inf
    grid = 30 + int(math.sqrt(count))
    rates = 1 / excess[-1] + (1 - np.sqrt(grid / (np.arange(grid) + 0.5))) / (3 * excess[count // 4])
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    rate = normalised(count * (np.log(-rates / shapes) - shapes - 1)) @ rates
    return float(np.log1p(-rate * excess).mean())


def _log_sum(logs: Floats) -> Floats:
    top = logs.max(axis=0)
    return np.asarray(top + np.log(np.exp(logs - top).sum(axis=0)))
