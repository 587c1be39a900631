"""DeLong's interval for the area under the ROC curve, and the paired comparison of two areas, in n log n.

Larger scores speak for a case, ties count a half, and an area is never flipped. An infinite score ranks beyond all
others. With fewer than two rows in a class, or no variation among the placements, the value stands alone.
"""

import math
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, Integers, as_floats, check_length
from prespec.stats.endpoints.estimates import Alternative, Estimate, Inference
from prespec.stats.roc import twice_below

Interval = Literal["wald", "logit"]


def delong(
    cases: ArrayLike,
    references: ArrayLike,
    *,
    interval: Interval = "wald",
    level: float = 0.95,
    alternative: Alternative = "two_sided",
) -> Estimate:
    """The area with its standard error (DeLong, DeLong and Clarke-Pearson, 1988), tested against one half.

    The interval and test are normal on the area's own scale, cut to [0, 1], or on its logit.
    """
    from scipy.special import expit, logit

    if interval not in get_args(Interval):
        raise UsageError("`interval` must be `wald` or `logit`")
    inference = Inference(level, alternative)
    area, se = _mean_and_error(*_placements(_scores("cases", cases), _scores("references", references)))
    if interval == "wald" or not se > 0:
        return _cut(inference.wald(area, se, null_value=0.5), 0)
    odds = inference.wald(logit(area), se / (area * (1 - area)))
    return replace(odds, value=area, low=float(expit(odds.low)), high=float(expit(odds.high)), se=se)


def delong_difference(
    cases: ArrayLike, references: ArrayLike, *, level: float = 0.95, alternative: Alternative = "two_sided"
) -> Estimate:
    """The first marker's area minus the second's. Each class is rows by two columns, one for each marker."""
    inference, classes = (
        Inference(level, alternative),
        (_scores("cases", cases, 2), _scores("references", references, 2)),
    )
    for name, scores in zip(("cases", "references"), classes, strict=True):
        check_length(f"each row of {name}", scores.shape[1], 2, "marker")
    first, second = (_placements(classes[0][:, marker], classes[1][:, marker]) for marker in (0, 1))
    return _cut(inference.wald(*_mean_and_error(first[0] - second[0], first[1] - second[1])), -1)


def _scores(name: str, given: ArrayLike, dimensions: int = 1) -> Floats:
    if np.isnan(scores := as_floats(name, given, dimensions)).any():
        raise UsageError(f"`{name}` holds a missing score", "leave such rows out first")
    return scores


def _placements(cases: Floats, references: Floats) -> tuple[Integers, Integers]:
    """For each row, twice the number of the other class below it. Whole numbers, so no variation is exactly none."""
    orders = np.argsort(cases), np.argsort(references)
    ascending = cases[orders[0]], references[orders[1]]
    placements = np.empty_like(orders[0]), np.empty_like(orders[1])
    for own in (0, 1):
        placements[own][orders[own]] = twice_below(ascending[1 - own], ascending[own])
    return placements


def _mean_and_error(cases: Integers, references: Integers) -> tuple[float, float]:
    m, n = len(cases), len(references)
    mean = int(cases.sum()) / (2 * m * n) if m and n else math.nan
    if min(m, n) < 2:
        return mean, math.nan
    return mean, math.sqrt(cases.var(ddof=1) / (m * n * n) + references.var(ddof=1) / (n * m * m)) / 2


def _cut(estimate: Estimate, least: float) -> Estimate:
    low, high = np.clip([estimate.low, estimate.high], least, 1).tolist()
    return replace(estimate, low=low, high=high)
