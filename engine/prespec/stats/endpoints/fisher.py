"""Exact inference on one fourfold table, given its margins (Fisher, 1935; Cornfield, 1956).

Only tables near enough to have any weight are summed, so the work grows with the square root of the counts.
"""

import math
from typing import Literal, get_args

import numpy as np

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, Mask
from prespec.stats.endpoints.estimates import Alternative, Estimate, Inference
from prespec.stats.endpoints.fourfold import FourfoldTables

TwoSided = Literal["no_more_likely", "doubled"]


def fisher_exact(
    tables: FourfoldTables, *, two_sided: TwoSided = "no_more_likely", alternative: Alternative = "two_sided"
) -> float:
    """Fisher's p-value. Two-sided, it sums the tables `no_more_likely` than this, or is the smaller tail `doubled`."""
    inference = Inference(alternative=alternative)
    if two_sided not in get_args(TwoSided):
        raise UsageError("`two_sided` must be `no_more_likely` or `doubled`")
    if not len(tables):
        return math.nan
    x, m, y, n = _only(tables)
    excess, logs = _neighbours(x, m, y, n, centre=round((x + y) * m / (m + n)))
    chances = _normalised(logs)
    if inference.alternative == "two_sided" and two_sided == "no_more_likely":
        # The allowance, which is R's, keeps tables that are equally likely but for rounding.
        return min(1.0, float(chances[chances <= chances[excess == 0].sum() * (1 + 1e-7)].sum()))
    return min(1.0, inference.p_from_tails(chances[excess <= 0].sum(), chances[excess >= 0].sum()))


def conditional_odds_ratio(
    tables: FourfoldTables, *, level: float = 0.95, alternative: Alternative = "two_sided"
) -> Estimate:
    """The conditional maximum-likelihood odds ratio, with the exact interval that has equal tails.

    A zero cell makes it 0 or infinite, with one finite limit. If the margins allow no other table, it is undefined.
    """
    from scipy.optimize import brentq

    inference = Inference(level, alternative)
    if not len(tables):
        return Estimate()
    x, m, y, n = _only(tables)
    excess, logs = _neighbours(x, m, y, n, centre=x)
    if len(excess) == 1:
        return Estimate()
    start = math.log((x + 0.5) * (n - y + 0.5) / ((y + 0.5) * (m - x + 0.5)))
    se = math.sqrt(sum(1 / (cell + 0.5) for cell in (x, m - x, y, n - y)))
    reach = (abs(inference.critical()) + 2) ** 2 * se

    def solve(of: Floats | Mask, target: float) -> float:
        """The odds ratio at which `of` has this expectation."""

        def miss(log: float) -> float:
            return float(_normalised(logs + log * excess) @ of) - target

        return math.exp(brentq(miss, start - reach, start + reach, xtol=1e-13))

    least, most = excess[0] == 0, excess[-1] == 0
    value = 0.0 if least else math.inf if most else solve(excess, 0)
    low = 0.0 if least else solve(excess >= 0, inference.tail)
    high = math.inf if most else solve(excess <= 0, inference.tail)
    return Estimate(value, *inference.ends(low, high, 0))


def _only(tables: FourfoldTables) -> tuple[int, int, int, int]:
    if len(tables) > 1:
        raise UsageError("the exact methods take one table", "for several, use `odds_ratio` and `chi_square`")
    x, m, y, n = (int(count[0]) for count in tables.counts)
    return x, m, y, n


def _neighbours(x: int, m: int, y: int, n: int, centre: int) -> tuple[Floats, Floats]:
    """For the tables with about `centre` case events: their excess over `x`, and log chance up to a constant."""
    events = x + y
    smallest_cell = max(0, min(centre, m - centre, events - centre, n - events + centre))
    reach = 200 + int(40 * math.sqrt(smallest_cell))  # that root bounds the standard deviation
    k = np.arange(max(0, events - n, centre - reach), min(m, events, centre + reach) + 1, dtype=np.float64)
    steps = np.log((m - k[:-1]) * (events - k[:-1]) / (k[1:] * (n - events + k[1:])))
    return k - x, np.concatenate([[0], np.cumsum(steps)])


def _normalised(logs: Floats) -> Floats:
    weights: Floats = np.exp(logs - logs.max())
    weights /= weights.sum()
    return weights
