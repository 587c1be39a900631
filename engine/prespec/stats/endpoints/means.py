"""Student's (1908) and Welch's (1947) t tests of a difference in means, case minus reference.

Values that vary by no more than their rounding count as constant: the estimate then stands with no interval or test.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError
from prespec.stats.arguments import Floats
from prespec.stats.endpoints.estimates import Alternative, Estimate, Inference
from prespec.stats.endpoints.samples import as_samples, rounding

Variance = Literal["welch", "pooled"]


@dataclass(frozen=True)
class TTest:
    difference: Estimate
    t: float
    means: tuple[Estimate, Estimate]
    """Of the case and the reference, each with a two-sided t interval from its own values."""
    sds: tuple[float, float]


def t_test(
    case: ArrayLike,
    reference: ArrayLike,
    *,
    variance: Variance = "welch",
    null_value: float = 0,
    level: float = 0.95,
    alternative: Alternative = "two_sided",
) -> TTest:
    """For independent samples. `welch` has Satterthwaite's degrees of freedom, and needs two values in each."""
    inference = Inference(level, alternative)
    if variance not in get_args(Variance):
        raise UsageError("`variance` must be `welch` or `pooled`")
    x, y = map(_Sample, as_samples(case, reference, null_value, paired=False))
    se = df = math.nan
    if variance == "welch":
        if (se := math.hypot(x.se, y.se)) > 0:
            df = 1 / sum((arm.se / se) ** 4 / (arm.n - 1) for arm in (x, y))
    elif x.n and y.n and (df := x.n + y.n - 2):
        pooled = math.hypot(*(arm.sd * math.sqrt((arm.n - 1) / df) for arm in (x, y) if arm.n > 1))
        se = pooled * math.sqrt(1 / x.n + 1 / y.n)
    difference = inference.wald((x.centre - y.centre) + (x.rest - y.rest), se, df, null_value)
    return _result(difference, null_value, x, y, inference)


def paired_t_test(
    case: ArrayLike,
    reference: ArrayLike,
    *,
    null_value: float = 0,
    level: float = 0.95,
    alternative: Alternative = "two_sided",
) -> TTest:
    """For samples whose values are paired by position."""
    inference = Inference(level, alternative)
    x, y = as_samples(case, reference, null_value, paired=True)
    with np.errstate(over="ignore"):
        changes = _Sample(x - y, rounding(x, y))
    difference = inference.wald(changes.mean, changes.se, changes.n - 1, null_value)
    return _result(difference, null_value, _Sample(x), _Sample(y), inference)


class _Sample:
    """The mean is `centre + rest`, kept apart so that a large common offset costs a difference no digits."""

    def __init__(self, values: Floats, error: Floats | None = None) -> None:
        self.n = len(values)
        self.centre = self.rest = self.sd = math.nan
        if self.n and math.isfinite(largest := float(np.abs(values).max())):
            # Dividing by a power of two is exact, and keeps squares in range. Sorted, sums ignore the rows' order.
            unit = math.ldexp(1, math.frexp(largest)[1] - 1)
            scaled = np.sort(values) / unit
            centre = float(scaled.mean())
            self.centre, self.rest = centre * unit, float((scaled - centre).mean()) * unit
            if self.n > 1:
                error = rounding(values) if error is None else error
                with np.errstate(over="ignore"):
                    constant = (values - error).max() <= (values + error).min()
                self.sd = 0.0 if constant else float((scaled - centre).std(ddof=1)) * unit
        self.mean, self.se = self.centre + self.rest, self.sd / math.sqrt(self.n or 1)


def _result(difference: Estimate, null_value: float, x: _Sample, y: _Sample, inference: Inference) -> TTest:
    both_sides = Inference(inference.level)
    first, second = (replace(both_sides.wald(arm.mean, arm.se, arm.n - 1), p=math.nan) for arm in (x, y))
    return TTest(difference, (difference.value - null_value) / difference.se, (first, second), (x.sd, y.sd))
