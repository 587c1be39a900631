"""The null distributions of Wilcoxon's two statistics, given the ranks: exact, or normal with the exact variance."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from prespec.stats.arguments import Floats
from prespec.stats.endpoints.estimates import Inference


@dataclass(frozen=True)
class Normal:
    mean: float
    sd: float
    correction: float

    def p(self, statistic: float, inference: Inference) -> float:
        from scipy.special import ndtr

        if not self.sd:
            return math.nan
        excess = statistic - self.mean
        return inference.p_from_tails(*ndtr((self.correction + np.array([excess, -excess])) / self.sd))

    def rejected(self, inference: Inference) -> int:
        """How many of the values 0, 1, 2 and so on are too small for the test to accept."""
        return max(0, math.ceil(self.mean - self.correction - inference.critical() * self.sd))


@dataclass(frozen=True, eq=False)
class Exact:
    chances: Floats
    """Of 0, `step`, twice `step` and so on."""
    step: float

    def p(self, statistic: float, inference: Inference) -> float:
        if np.count_nonzero(self.chances) == 1:
            return math.nan
        at = round(statistic / self.step)
        return min(1.0, inference.p_from_tails(self.chances[: at + 1].sum(), self.chances[at:].sum()))

    def rejected(self, inference: Inference) -> int:
        """As `Normal.rejected`, for untied ranks. As in R, a tail that equals the level counts only at 0."""
        below = np.cumsum(self.chances) / inference.tail
        return max(int((below < 1 - 1e-10).sum()), int(below[0] <= 1 + 1e-10))


def exact_rank_sum(ranks: Floats, m: int) -> Exact:
    """Of the sum of `m` of these ranks, less m (m + 1) / 2."""
    scores, step = _whole(ranks)
    fewer = min(m, len(ranks) - m)
    chances = _subset_sums(scores, fewer)
    if fewer < m:  # the sum of the others is the total less this one
        chances = np.concatenate([np.zeros(sum(scores) + 1 - len(chances)), chances[::-1]])
    return Exact(chances[round(m * (m + 1) / 2 / step) :], step)


def exact_signed_rank(ranks: Floats) -> Exact:
    """Of the sum of these ranks, each taken with a chance of a half."""
    scores, step = _whole(ranks)
    return Exact(_signed_sums(scores), step)


def _whole(ranks: Floats) -> tuple[tuple[int, ...], float]:
    step = 0.5 if (ranks % 1).any() else 1.0
    return tuple((np.sort(ranks) / step).astype(int).tolist()), step


@lru_cache(maxsize=32)
def _subset_sums(scores: tuple[int, ...], size: int) -> Floats:
    ways = np.zeros((size + 1, sum(scores[-size:]) + 1))
    ways[0, 0] = 1
    for seen, score in enumerate(scores, start=1):
        # Only subsets that can still grow to `size` matter, and only the sums that they can have reached.
        least, most = max(1, size - len(scores) + seen), min(seen, size)
        reach = sum(scores[seen - most : seen]) + 1
        ways[least : most + 1, score:reach] += ways[least - 1 : most, : reach - score].copy()
    return np.asarray(ways[size] / ways[size].sum())


@lru_cache(maxsize=32)
def _signed_sums(scores: tuple[int, ...]) -> Floats:
    ways, reach = np.zeros(sum(scores) + 1), 1
    ways[0] = 1
    for score in scores:
        ways[score : score + reach] += ways[:reach].copy()
        reach += score
    return ways / 2.0 ** len(scores)
