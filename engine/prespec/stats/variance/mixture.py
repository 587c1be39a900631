"""Mixtures of multivariate t distributions, fitted to weighted points, as proposals for importance sampling.

The fit is weighted EM (Cappe, Douc, Guillin, Marin and Robert, 2008, Statistics and Computing 18). A poor fit
costs time and never correctness, since the weights use the density that was really drawn from.
"""

import math
from dataclasses import dataclass

import numpy as np

from prespec.stats.arguments import Floats

_MOST_PARTS = 10
_POINTS_PER_DIMENSION = 700


@dataclass(frozen=True, eq=False)
class Mixture:
    """Part g is means[g] + roots[g] @ t, with t spherical on `freedom[g]` degrees of freedom."""

    shares: Floats
    means: Floats
    roots: Floats
    freedom: Floats

    @staticmethod
    def single(mean: Floats, root: Floats, freedom: float) -> "Mixture":
        return Mixture(np.ones(1), mean[None], root[None], np.array([freedom]))

    def blended(self, other: "Mixture", share: float) -> "Mixture":
        """This mixture, with `share` of the mass given to another."""
        return Mixture(
            np.concatenate([self.shares * (1 - share), other.shares * share]),
            np.concatenate([self.means, other.means]),
            np.concatenate([self.roots, other.roots]),
            np.concatenate([self.freedom, other.freedom]),
        )

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        parts = rng.choice(len(self.shares), n, p=self.shares)
        points = rng.standard_normal((n, self.means.shape[1]))
        points *= np.sqrt(self.freedom[parts] / rng.chisquare(self.freedom[parts]))[:, None]
        return np.asarray(self.means[parts] + np.einsum("nij,nj->ni", self.roots[parts], points))

    def log_density(self, points: Floats) -> Floats:
        terms = self.log_terms(points)
        top = terms.max(axis=0)
        return np.asarray(top + np.log(np.exp(terms - top).sum(axis=0)))

    def log_terms(self, points: Floats) -> Floats:
        """(parts, n): each part's share times its density."""
        d = points.shape[1]
        white = np.linalg.inv(self.roots) @ (np.ascontiguousarray(points.T) - self.means[:, :, None])
        constants = np.log(self.shares) - np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1)
        constants += [
            math.lgamma((v + d) / 2) - math.lgamma(v / 2) - d / 2 * math.log(v * math.pi) for v in self.freedom
        ]
        freedom = self.freedom[:, None]
        distances = np.einsum("gdn,gdn->gn", white, white)
        return np.asarray(constants[:, None] - (freedom + d) / 2 * np.log(1 + distances / freedom))


def fit_mixture(points: Floats, weights: Floats, rng: np.random.Generator) -> Mixture:
    """As many parts as the weights, which sum to 1, can support, and a wide one over them all."""
    d, effective = points.shape[1], 1 / (weights @ weights)
    # Thinning in proportion to weight keeps every heavy point.
    chance = np.minimum(weights * d * _POINTS_PER_DIMENSION, 1)
    chosen = rng.random(len(weights)) < chance
    points, weights = points[chosen], weights[chosen] / chance[chosen]
    weights = weights / weights.sum()
    centre = weights @ points
    overall = (points - centre).T * weights @ (points - centre)
    overall += np.diag(1e-9 * np.diagonal(overall) + 1e-20 * (1 + centre**2))
    root = np.linalg.cholesky(overall)

    parts = int(np.clip(effective / (15 + d * (d + 3)), 1, _MOST_PARTS))
    freedom = 8.0 + 2 * d  # the mismatch between a t and a normal grows with the dimension
    means = points[rng.choice(len(points), parts, p=weights)]
    mixture = Mixture(np.full(parts, 1 / parts), means, np.tile(root, (parts, 1, 1)), np.full(parts, freedom))
    columns = np.ascontiguousarray(points.T)
    for _ in range(12 if parts > 1 else 1):
        terms = mixture.log_terms(points)
        owned = np.exp(terms - terms.max(axis=0)) + 1e-12
        owned *= weights / owned.sum(axis=0)
        shares = owned.sum(axis=1)
        owned /= shares[:, None]
        means = owned @ points
        offsets = columns - means[:, :, None]
        spreads = (offsets * owned[:, None]) @ offsets.transpose(0, 2, 1)
        # A part that rests on few points borrows the others' shape, so that it cannot collapse.
        borrowed = (d / (d + 1 / np.square(owned).sum(axis=1)))[:, None, None]
        spreads += borrowed * (np.tensordot(shares, spreads, 1) - spreads) + 1e-5 * overall
        mixture = Mixture(shares / shares.sum(), means, np.linalg.cholesky(spreads), mixture.freedom)
    return mixture.blended(Mixture.single(centre, 1.5 * root, 4.0), 0.15)
