"""A test of the correlation that hands whole clusters of targets to other clusters of scores."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prespec.stats.arguments import Floats, Integers
from prespec.stats.concordance.intervals import blocks
from prespec.stats.concordance.moments import centred, whole
from prespec.stats.concordance.pairs import Pairs

Scheme = Literal["trajectory", "cluster_mean"]
MOST_TABULATED = 1000
"""Up to this many clusters in a stratum, the products of all pairs of them are worked out once."""


@dataclass(frozen=True)
class Permutation:
    scheme: Scheme
    observed: float = math.nan
    p: float = math.nan
    mc_error: float = math.nan
    """0 when every arrangement was tried."""
    arrangements: float = math.nan
    """Infinite when there are more than a float can hold."""
    exact: bool = False


class Stratum:
    """Clusters seen at the same steps, as one row each of scores and of targets scaled to unit total length."""

    def __init__(self, x: Floats, y: Floats) -> None:
        self.x, self.y, self.size = x, y, len(x)
        self.products = x @ y.T if self.size <= MOST_TABULATED else None

    def contribution(self, picks: Integers) -> Floats:
        """Its part of r for each row of `picks`, which says whose targets each cluster gets."""
        if self.products is None:
            return np.array([(self.x * self.y[row]).sum() for row in picks])
        return np.asarray(self.products[np.arange(self.size), picks].sum(axis=1))

    def enumerated(self) -> Floats:
        orders = itertools.permutations(range(self.size))
        counts = blocks(math.factorial(self.size), self.size)
        return np.concatenate([self.contribution(np.array(list(itertools.islice(orders, n)))) for n in counts])

    def drawn(self, draws: int, rng: np.random.Generator) -> Floats:
        unmoved = (np.tile(np.arange(self.size), (count, 1)) for count in blocks(draws, self.size))
        return np.concatenate([self.contribution(rng.permuted(picks, axis=1)) for picks in unmoved])


def stratify(pairs: Pairs) -> list[Stratum]:
    x, y = (values / np.sqrt((values**2).sum()) for values in (centred(pairs.x), centred(pairs.y)))
    starts: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    steps = pairs.step.tolist()
    for start, size in zip(pairs.starts.tolist(), pairs.sizes.tolist(), strict=True):
        starts[tuple(steps[start : start + size])].append(start)
    tables = (np.add.outer(first, np.arange(len(shared))) for shared, first in starts.items())
    return [Stratum(x[rows], y[rows]) for rows in tables]


def p_value(null: Floats, observed: float, *, exact: bool) -> float:
    extreme = int(np.count_nonzero(np.abs(null) >= abs(observed) - 1e-12))
    return extreme / len(null) if exact else (extreme + 1) / (len(null) + 1)


def permute(pairs: Pairs, scheme: Scheme, draws: int, rng: np.random.Generator) -> tuple[Permutation, Floats]:
    """The test, and r under each arrangement tried."""
    if scheme == "cluster_mean":
        pairs = pairs.of_means()
    observed = float(whole(pairs)[0])
    if math.isnan(observed):
        return Permutation(scheme), np.empty(0)
    strata = stratify(pairs)
    arrangements = math.prod(float(factor) for stratum in strata for factor in range(1, stratum.size + 1))
    if draws == 0:
        return Permutation(scheme, observed, arrangements=arrangements), np.empty(0)
    exact = bool(arrangements <= draws)
    null = np.zeros(1 if exact else draws)
    for stratum in strata:
        if exact or stratum.size == 1:
            null = np.add.outer(null, stratum.enumerated()).ravel()
        else:
            null += stratum.drawn(draws, rng)
    p = p_value(null, observed, exact=exact)
    error = 0.0 if exact else math.sqrt(p * (1 - p) / draws)
    return Permutation(scheme, observed, p, error, arrangements, exact), np.clip(null, -1, 1)
