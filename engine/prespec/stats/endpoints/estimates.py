"""The one shape of an estimate, and the interval and test that follow from a standard error.

NaN is undefined. An infinite limit is a true one: the open end of a one-sided interval, or a ratio with no bound.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np

from prespec.errors import UsageError

Alternative = Literal["two_sided", "greater", "less"]


@dataclass(frozen=True)
class Estimate:
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    se: float = math.nan
    df: float = math.nan
    p: float = math.nan

    def exp(self) -> Self:
        """From a logarithm to its ratio, which has no standard error of its own."""
        with np.errstate(over="ignore"):
            value, low, high = np.exp([self.value, self.low, self.high]).tolist()
        return replace(self, value=value, low=low, high=high, se=math.nan)


@dataclass(frozen=True)
class Inference:
    """The level of an interval, and the side of it and of its test. A one-sided interval is open at the other end."""

    level: float = 0.95
    alternative: Alternative = "two_sided"

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise UsageError("`level` must lie between 0 and 1", "for a 95% interval, write 0.95")
        if self.alternative not in get_args(Alternative):
            raise UsageError("`alternative` must be `two_sided`, `greater` or `less`")

    @property
    def tail(self) -> float:
        """The chance beyond each closed end of the interval."""
        return (1 - self.level) / (2 if self.alternative == "two_sided" else 1)

    def critical(self, df: float = math.inf) -> float:
        from scipy.special import ndtri, stdtrit

        return -float(ndtri(self.tail) if math.isinf(df) else stdtrit(df, self.tail))

    def ends(self, low: float, high: float, least: float = -math.inf, most: float = math.inf) -> tuple[float, float]:
        return least if self.alternative == "less" else low, most if self.alternative == "greater" else high

    def p_from_tails(self, below: float, above: float) -> float:
        """From the chances of a statistic at most, and at least, as large as the one seen."""
        if self.alternative == "two_sided":
            return float(np.minimum(1, 2 * np.minimum(below, above)))
        return float(above if self.alternative == "greater" else below)

    def p(self, statistic: float, df: float = math.inf) -> float:
        """Of a t statistic, or a normal one if `df` is infinite."""
        from scipy.special import ndtr, stdtr

        both = np.array([statistic, -statistic])
        return self.p_from_tails(*(ndtr(both) if math.isinf(df) else stdtr(df, both)))

    def wald(self, value: float, se: float, df: float = math.inf, null_value: float = 0) -> Estimate:
        """With no variation, or no degrees of freedom, the value stands alone: a point is no interval."""
        value, se, df = float(value), float(se), float(df)
        if not (math.isfinite(value) and 0 < se < math.inf and df > 0):
            return Estimate(value)
        reach = self.critical(df) * se
        return Estimate(value, *self.ends(value - reach, value + reach), se, df, self.p((value - null_value) / se, df))
