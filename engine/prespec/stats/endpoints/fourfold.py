"""Events in two arms, in one table or one for each stratum, with their ratios and chi-square test.

No constant is ever added to a cell: where a zero leaves a quantity without a value, it is NaN.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, as_floats, check_length
from prespec.stats.endpoints.estimates import Alternative, Estimate, Inference


@dataclass(frozen=True, eq=False)
class FourfoldTables:
    """Build it with `of`. It holds the strata that have both arms, since no other compares them."""

    case_events: Floats
    case_n: Floats
    reference_events: Floats
    reference_n: Floats

    @classmethod
    def of(cls, case_events: ArrayLike, case_n: ArrayLike, reference_events: ArrayLike, reference_n: ArrayLike) -> Self:
        """From four counts, or four lists with a count for each stratum."""
        x, m = as_counts("case_", case_events, case_n)
        y, n = as_counts("reference_", reference_events, reference_n)
        check_length("reference_n", len(n), len(m), "stratum")
        both = (m > 0) & (n > 0)
        return cls(x[both], m[both], y[both], n[both])

    def __len__(self) -> int:
        return len(self.case_n)

    @property
    def counts(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.case_events, self.case_n, self.reference_events, self.reference_n


def as_counts(prefix: str, events: ArrayLike, n: ArrayLike) -> tuple[Floats, Floats]:
    some, of = (
        as_floats(prefix + name, [given] if np.isscalar(given) else given)  # type: ignore[arg-type]
        for name, given in (("events", events), ("n", n))
    )
    check_length(f"{prefix}events", len(some), len(of), "stratum")
    if not ((some >= 0) & (some <= of) & (of < 2**53) & (some == np.floor(some)) & (of == np.floor(of))).all():
        raise UsageError(f"`{prefix}events` and `{prefix}n` must be whole numbers, with events from 0 to n")
    return some, of


def risk_ratio(tables: FourfoldTables, *, level: float = 0.95, alternative: Alternative = "two_sided") -> Estimate:
    """The Mantel-Haenszel risk ratio, with a Wald interval and test of its logarithm.

    The variance is that of Greenland and Robins (1985), which for one table is that of Katz et al. (1978).
    """
    inference = Inference(level, alternative)
    x, m, y, n = tables.counts
    total = m + n
    above, below = float((x * n / total).sum()), float((y * m / total).sum())
    # Their numerator, regrouped into terms that are never negative, so that nothing cancels.
    spread = float(((m * x * (n - y) + n * y * (m - x)) / total**2).sum())
    return _ratio(above, below, spread, inference)


def odds_ratio(tables: FourfoldTables, *, level: float = 0.95, alternative: Alternative = "two_sided") -> Estimate:
    """The Mantel-Haenszel odds ratio, with a Wald interval and test of its logarithm.

    The variance is that of Robins, Breslow and Greenland (1986), which for one table is that of Woolf (1955).
    """
    inference = Inference(level, alternative)
    x, m, y, n = tables.counts
    total = m + n
    r, s, agreeing = x * (n - y) / total, y * (m - x) / total, (x + n - y) / total
    above, below = float(r.sum()), float(s.sum())
    if not (above and below):
        return _ratio(above, below, math.nan, inference)
    spread = float(((agreeing * below + (1 - agreeing) * above) * (r / above + s / below)).sum()) / 2
    return _ratio(above, below, spread, inference)


def _ratio(above: float, below: float, spread: float, inference: Inference) -> Estimate:
    """The variance of the logarithm is `spread / (above * below)`."""
    if not (above and below):
        return Estimate(0.0 if below else math.inf if above else math.nan)
    return inference.wald(math.log(above / below), math.sqrt(spread / (above * below))).exp()


def chi_square(tables: FourfoldTables, *, stratified: bool = False, continuity: bool = False) -> Estimate:
    """Pearson's test of one table or, if `stratified`, that of Mantel and Haenszel (1959). It has no direction.

    With `continuity`, the excess of events over their expectation moves a half towards zero, and never past it.
    """
    if len(tables) > 1 and not stratified:
        raise UsageError("Pearson's test takes one table", "for several, pass `stratified=True`")
    x, m, y, n = tables.counts
    total, events = m + n, x + y
    variance = float((m * n * events * (total - events) / (total**2 * (total - stratified))).sum())
    if not variance:
        return Estimate()
    excess = max(abs(float(((x * n - y * m) / total).sum())) - continuity / 2, 0)
    statistic = excess**2 / variance
    return Estimate(statistic, df=1, p=math.erfc(math.sqrt(statistic / 2)))
