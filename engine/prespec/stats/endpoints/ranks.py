"""Wilcoxon's (1945) rank-sum and signed-rank tests, with the shift of Hodges and Lehmann (1963), case minus reference.

Ties share their mean rank, and differences that are equal but for rounding, as 0.3 - 0.1 and 0.5 - 0.3 are, count as
tied. The interval's ends are order statistics (Bauer, 1972); an end that the sample is too small to give is infinite.
Neither estimate nor interval depends on `null_value`.

`method` is `exact`, `normal` or `auto`, which is exact for samples under 50 with no ties or zeros. With ties, the exact
test is conditional on them, and the exact interval uses the untied distribution, which errs on the wide side.
"""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError
from prespec.stats.arguments import Floats
from prespec.stats.endpoints.estimates import Alternative, Estimate, Inference
from prespec.stats.endpoints.pairwise import ranked_sums
from prespec.stats.endpoints.rank_laws import Exact, Normal, exact_rank_sum, exact_signed_rank
from prespec.stats.endpoints.samples import as_samples, rounding

Method = Literal["auto", "exact", "normal"]
Zeros = Literal["drop", "pratt"]
_SMALL = 50
_MOST_EXACT_PAIRS = 1000
_MOST_EXACT_PRODUCT = 20_000
"""Of the smaller sample's size and the total size."""


@dataclass(frozen=True)
class RankTest:
    difference: Estimate
    statistic: float
    """W, the pairs of a case and a reference in which the case is higher, or V, the sum of the positive ranks."""
    ranked: int
    """The values that the statistic rests on: for pairs, those whose difference is not the null value."""
    exact: bool
    """Whether p is exact. Samples too large for that get the normal approximation, whatever the method."""


def rank_sum(
    case: ArrayLike,
    reference: ArrayLike,
    *,
    method: Method = "auto",
    continuity: bool = True,
    null_value: float = 0,
    level: float = 0.95,
    alternative: Alternative = "two_sided",
) -> RankTest:
    """For independent samples. The estimate is the median of all differences between a case and a reference."""
    inference = Inference(level, alternative)
    _check(method)
    x, y = map(np.sort, as_samples(case, reference, null_value, paired=False))
    m, n = len(x), len(y)
    if not (m and n):
        return RankTest(Estimate(), math.nan, m + n, exact=False)

    def ranks_at(null: float) -> Floats:
        error = np.concatenate([rounding(x, null), rounding(y)]) if null else None
        with np.errstate(over="ignore"):
            return _midranks(np.concatenate([x - null, y]), error)

    def is_exact(ranks: Floats) -> bool:
        feasible = min(m, n) * (m + n) <= _MOST_EXACT_PRODUCT
        return feasible and (method == "exact" or (method == "auto" and max(m, n) < _SMALL and _untied(ranks)))

    def law(ranks: Floats, exact: bool) -> Exact | Normal:
        if exact:
            return exact_rank_sum(ranks, m)
        return Normal(m * n / 2, math.sqrt(m * n / (m + n) * ranks.var(ddof=1)), continuity / 2)

    ranks = ranks_at(null_value)
    w, exact = float(ranks[:m].sum()) - m * (m + 1) / 2, is_exact(ranks)
    exact_ends = is_exact(ranks_at(0)) if null_value else exact
    # Between one pairwise difference and the next, a shift leaves only the ties within each arm.
    between = np.arange(1.0, m + n + 1) if exact_ends else np.concatenate([_midranks(x), m + _midranks(y)])
    rejected = law(between, exact_ends).rejected(inference) if x[0] < x[-1] or y[0] < y[-1] else None
    shift = _shift(x, -y[::-1], rejected, inference, triangle=False)
    return RankTest(Estimate(*shift, p=law(ranks, exact).p(w, inference)), w, m + n, exact)


def signed_rank(
    case: ArrayLike,
    reference: ArrayLike,
    *,
    method: Method = "auto",
    continuity: bool = True,
    zeros: Zeros = "drop",
    null_value: float = 0,
    level: float = 0.95,
    alternative: Alternative = "two_sided",
) -> RankTest:
    """For samples paired by position. The estimate is the median of the Walsh averages of the differences.

    The test leaves out differences of zero before ranking or, as Pratt (1959) does, after. The estimate and its
    interval keep them, since leaving them out would push both away from zero.
    """
    inference = Inference(level, alternative)
    _check(method)
    if zeros not in get_args(Zeros):
        raise UsageError("`zeros` must be `drop` or `pratt`")
    x, y = as_samples(case, reference, null_value, paired=True)
    n, halves = len(x), x / 2 - y / 2  # halves cannot overflow, and a Walsh average is the sum of two
    if not n:
        return RankTest(Estimate(), math.nan, 0, exact=False)

    def signed_ranks_at(null: float) -> Floats:
        with np.errstate(over="ignore"):
            shifted, error = halves - null / 2, rounding(x, y, null) / 2
        kept = np.abs(shifted) > error
        skipped = n - kept.sum() if zeros == "pratt" else 0
        return np.copysign(skipped + _midranks(np.abs(shifted[kept]), error[kept]), shifted[kept])

    def is_exact(signed: Floats) -> bool:
        plain = n < _SMALL and len(signed) == n and _untied(np.abs(signed))
        return n <= _MOST_EXACT_PAIRS and (method == "exact" or (method == "auto" and plain))

    def law(ranks: Floats, exact: bool) -> Exact | Normal:
        if exact:
            return exact_signed_rank(ranks)
        return Normal(ranks.sum() / 2, math.sqrt(np.sort(ranks**2).sum()) / 2, continuity / 2)

    signed = signed_ranks_at(null_value)
    v, exact = float(signed[signed > 0].sum()), is_exact(signed)
    exact_ends = is_exact(signed_ranks_at(0)) if null_value else exact
    # Between one Walsh average and the next, a shift leaves only the ties of equal differences.
    tied = _midranks(halves, rounding(x, y) / 2)
    between = np.arange(1.0, n + 1) if exact_ends else tied
    rejected = law(between, exact_ends).rejected(inference) if np.ptp(tied) else None
    ordered = np.sort(halves)
    shift = _shift(ordered, ordered, rejected, inference, triangle=True)
    return RankTest(Estimate(*shift, p=law(np.abs(signed), exact).p(v, inference)), v, len(signed), exact)


def _check(method: Method) -> None:
    if method not in get_args(Method):
        raise UsageError("`method` must be `auto`, `exact` or `normal`")


def _midranks(values: Floats, error: Floats | None = None) -> Floats:
    """Neighbours that lie within their errors of each other are tied."""
    order = np.argsort(values) if error is None else np.lexsort((error, values))
    ordered, slack = values[order], np.zeros(len(values)) if error is None else error[order]
    edges = np.flatnonzero(np.concatenate([[True], (ordered - slack)[1:] > (ordered + slack)[:-1], [True]]))
    ranks = np.empty(len(values))
    ranks[order] = np.repeat((edges[:-1] + edges[1:] + 1) / 2, np.diff(edges))[: len(values)]
    return ranks


def _untied(ranks: Floats) -> bool:
    return len(np.unique(ranks)) == len(ranks)


def _shift(
    a: Floats, b: Floats, rejected: int | None, inference: Inference, *, triangle: bool
) -> tuple[float, float, float]:
    """The median of the sums, and those that stand `rejected` from each end. With None there is no interval."""
    last = (len(a) * (len(a) + 1) // 2 if triangle else len(a) * len(b)) - 1
    inward = min((rejected or 1) - 1, last)
    lower, upper, low, high = ranked_sums(a, b, [last // 2, (last + 1) // 2, inward, last - inward], triangle=triangle)
    if rejected is None:
        return lower / 2 + upper / 2, math.nan, math.nan
    return lower / 2 + upper / 2, *inference.ends(*((low, high) if rejected else (-math.inf, math.inf)))
