"""A risk, and the difference of two, with intervals that stay valid when events are few or none."""

import math
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from prespec.errors import UsageError
from prespec.stats.arguments import Floats
from prespec.stats.endpoints.estimates import Alternative, Estimate, Inference
from prespec.stats.endpoints.fourfold import FourfoldTables, as_counts

RiskInterval = Literal["wilson", "clopper_pearson"]
DifferenceInterval = Literal["miettinen_nurminen", "newcombe", "sato"]


def proportion(
    events: int,
    n: int,
    *,
    interval: RiskInterval = "wilson",
    level: float = 0.95,
    alternative: Alternative = "two_sided",
) -> Estimate:
    """A share, with Wilson's (1927) score interval, uncorrected, or the exact one of Clopper and Pearson (1934)."""
    from scipy.special import betainccinv, betaincinv

    inference = Inference(level, alternative)
    as_counts("", [events], [n])
    if interval not in get_args(RiskInterval):
        raise UsageError("`interval` must be `wilson` or `clopper_pearson`")
    if not n:
        return Estimate()
    if interval == "wilson":
        low, high = _wilson(events, n, inference.critical())
    else:
        low = float(betaincinv(events, n - events + 1, inference.tail)) if events else 0.0
        high = float(betainccinv(events + 1, n - events, inference.tail)) if events < n else 1.0
    return Estimate(events / n, *inference.ends(low, high, 0, 1))


def _wilson(events: float, n: float, z: float) -> tuple[float, float]:
    def lower(x: float) -> float:
        return (x + z * (z / 2 - math.sqrt(x * (n - x) / n + z * z / 4))) / (n + z * z) if x or z < 0 else 0.0

    return lower(events), 1 - lower(n - events)


def risk_difference(
    tables: FourfoldTables,
    *,
    interval: DifferenceInterval = "miettinen_nurminen",
    null_value: float = 0,
    level: float = 0.95,
    alternative: Alternative = "two_sided",
) -> Estimate:
    """Case minus reference, with Mantel-Haenszel weights over strata, and a test that it equals `null_value`.

    - `miettinen_nurminen` (1985) inverts the score test, with the N / (N - 1) factor and no skewness correction.
    - `newcombe` (1998, method 10) combines Wilson's limits, for one table. Having no test, it takes that score test.
    - `sato` (1989) is a Wald interval and test, cut off at -1 and 1. For one table it is the plain Wald interval.
    """
    inference = Inference(level, alternative)
    if interval not in get_args(DifferenceInterval):
        raise UsageError("`interval` must be `miettinen_nurminen`, `newcombe` or `sato`")
    if interval == "newcombe" and len(tables) > 1:
        raise UsageError("Newcombe's interval takes one table", "for several, use `miettinen_nurminen` or `sato`")
    if not -1 < null_value < 1:
        raise UsageError("`null_value` must lie between -1 and 1")
    if not len(tables):
        return Estimate()
    score, z = _Score(tables), inference.critical()
    if interval == "sato":
        wald = inference.wald(score.difference, _sato_se(tables, score.difference), null_value=null_value)
        low, high = np.clip([wald.low, wald.high], -1, 1).tolist()
        return replace(wald, low=low, high=high)
    low, high = _newcombe(tables, z) if interval == "newcombe" else (score.limit(z), score.limit(-z))
    excess, se = score.at(null_value)
    # With no events, or only events, a null of 0 has no variance, and the data lie exactly on it.
    return Estimate(score.difference, *inference.ends(low, high, -1, 1), p=inference.p(excess / se) if se else 1.0)


class _Score:
    def __init__(self, tables: FourfoldTables) -> None:
        # Arithmetic on scalars is several times quicker than on arrays of one.
        self.counts = x, m, y, n = tuple(count[0] if len(tables) == 1 else count for count in tables.counts)
        weights = m * n / (m + n)
        self.difference = min(1.0, max(-1.0, float(((x * n - y * m) / (m + n)).sum() / weights.sum())))
        self.factors = (weights / weights.sum()) ** 2 * (m + n) / (m + n - 1)

    def at(self, null: float) -> tuple[float, float]:
        """How far the difference lies above `null`, and its standard error if that is the truth."""
        if abs(null) == 1:
            return self.difference - null, 0.0
        x, m, y, n = self.counts
        q = _restricted_risk(x, m, y, n, null)
        variance = (self.factors * ((q + null) * (1 - q - null) / m + q * (1 - q) / n)).sum()
        return self.difference - null, math.sqrt(max(variance, 0))

    def limit(self, z: float) -> float:
        """The null whose score is `z`. As an angle, the score stays finite where its variance is zero."""
        from scipy.optimize import brentq

        end = -math.copysign(1, z)
        if self.difference == end:
            return end
        return float(brentq(lambda null: math.atan2(*self.at(null)) - math.atan(z), end, self.difference, xtol=1e-15))


def _restricted_risk(x: Floats, m: Floats, y: Floats, n: Floats, null: float) -> Floats:
    """The likeliest reference risk, given that the case risk is `null` above it: the middle root of a cubic."""
    total = m + n
    b = ((m + 2 * n) * null - total - x - y) / total
    c = ((n * null - total - 2 * y) * null + x + y) / total
    d = y * null * (1 - null) / total
    radius = np.sqrt(np.maximum(b * b / 9 - c / 3, 1e-30))
    cosine = np.minimum(1, np.maximum(-1, (b**3 / 27 - b * c / 6 + d / 2) / radius**3))
    q = 2 * radius * np.cos((np.pi + np.arccos(cosine)) / 3) - b / 3
    # Rare events bring two roots close, which costs the closed form half its digits. Newton's steps restore them.
    for _ in range(2):
        p = q + null
        value = (x - m * p) * q * (1 - q) + (y - n * q) * p * (1 - p)
        slope = (x - m * p) * (1 - 2 * q) + (y - n * q) * (1 - 2 * p) - m * q * (1 - q) - n * p * (1 - p)
        safe = abs(value) < -1e-6 * slope
        q = q - safe * value / (safe * slope + (1 - safe))
    # Exactly, so that a table with no events, or only events, has no variance at a null of 0.
    return np.minimum(min(1, 1 - null), np.maximum(max(0, -null), q)) if null else (x + y) / total


def _newcombe(tables: FourfoldTables, z: float) -> tuple[float, float]:
    x, m, y, n = (float(count[0]) for count in tables.counts)
    (p_low, p_high), (q_low, q_high), p, q = _wilson(x, m, z), _wilson(y, n, z), x / m, y / n
    down, up = math.hypot(p - p_low, q_high - q), math.hypot(p_high - p, q - q_low)
    return max(-1, p - q - math.copysign(down, z)), min(1, p - q + math.copysign(up, z))


def _sato_se(tables: FourfoldTables, difference: float) -> float:
    x, m, y, n = tables.counts
    total = m + n
    p = float(((m * m * y - n * n * x + m * n * (n - m) / 2) / total**2).sum())
    q = float(((x * (n - y) + y * (m - x)) / (2 * total)).sum())
    # Where the two terms cancel, what is left is rounding error.
    spread = difference * p + q
    return math.sqrt(spread) / float((m * n / total).sum()) if spread > 1e-13 * q else 0.0
