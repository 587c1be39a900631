"""The Kaplan-Meier curve with what is read from it, and the log-rank test.

Nothing is extrapolated: beyond the last follow-up a curve is undefined, unless it has already reached 0.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError
from prespec.stats.arguments import Floats
from prespec.stats.endpoints.estimates import Alternative, Estimate, Inference
from prespec.stats.endpoints.risk_sets import RiskSets, as_flags

Interval = Literal["log_log", "log"]
_ROUNDING = 1e-10
"""A product of many fractions that is this near one half is one half."""


@dataclass(frozen=True, eq=False)
class SurvivalCurve:
    """One entry for each distinct time, ascending. The limits are NaN where survival is 1 or 0."""

    time: Floats
    at_risk: Floats
    events: Floats
    survival: Floats
    se: Floats
    low: Floats
    high: Floats
    level: float

    def reaches(self, time: float) -> bool:
        """Whether the curve is known up to this time."""
        if not 0 <= time < math.inf:
            raise UsageError("a time must be a finite number of at least 0")
        return bool(len(self.time) and (time <= self.time[-1] or self.survival[-1] == 0))

    def at(self, time: float) -> Estimate:
        """The chance of no event up to and including this time."""
        if not self.reaches(time):
            return Estimate()
        if (step := int(self.time.searchsorted(time, "right")) - 1) < 0:
            return Estimate(1.0)
        return Estimate(*(float(column[step]) for column in (self.survival, self.low, self.high, self.se)))

    def at_risk_at(self, time: float) -> int:
        step = self.time.searchsorted(time)
        return int(self.at_risk[step]) if step < len(self.time) else 0

    def median(self) -> Estimate:
        """Where the curve and its limits first reach one half (Brookmeyer and Crowley, 1982)."""
        return Estimate(*map(self._halfway, (self.survival, self.low, self.high)))

    def restricted_mean(self, horizon: float) -> Estimate:
        """The area under the curve up to `horizon` (Irwin, 1949), with no small-sample factor in its variance."""
        return replace(Inference(self.level).wald(*self._area(horizon)), df=math.nan, p=math.nan)

    def restricted_mean_minus(
        self, other: "SurvivalCurve", horizon: float, alternative: Alternative = "two_sided"
    ) -> Estimate:
        (mine, my_se), (theirs, their_se) = self._area(horizon), other._area(horizon)
        return Inference(self.level, alternative).wald(mine - theirs, math.hypot(my_se, their_se))

    def minus(self, other: "SurvivalCurve", time: float, alternative: Alternative = "two_sided") -> Estimate:
        """The difference in survival. It has no interval if either curve is at 1 or 0, and so has no error."""
        mine, theirs = self.at(time), other.at(time)
        return Inference(self.level, alternative).wald(mine.value - theirs.value, math.hypot(mine.se, theirs.se))

    def _halfway(self, heights: Floats) -> float:
        """On a stretch at exactly one half, its middle, as for the median of an even number of times."""
        reached, passed = np.flatnonzero(heights <= 0.5 + _ROUNDING), np.flatnonzero(heights < 0.5 - _ROUNDING)
        if not len(reached):
            return math.nan
        return float(self.time[reached[0]] / 2 + self.time[passed[0] if len(passed) else -1] / 2)

    def _area(self, horizon: float) -> tuple[float, float]:
        if not self.reaches(horizon):
            return math.nan, math.nan
        steps = (self.time < horizon) & (self.events > 0)
        if not steps.any():
            return float(horizon), 0.0
        times = self.time[steps]
        beyond = (self.survival[steps] * np.diff(times, append=horizon))[::-1].cumsum()[::-1]
        area = float(times[0] + beyond[0])
        shares = beyond / (area or 1)  # whatever the unit of time, these can be squared
        return area, area * math.sqrt(shares**2 @ _greenwood(self.at_risk[steps], self.events[steps]))


@dataclass(frozen=True)
class LogRank:
    chi_square: float
    z: float
    """Negative if the cases had fewer events than expected."""
    p: float
    observed: int
    expected: float
    """This and `observed` are the cases' events."""
    variance: float


def kaplan_meier(
    time: ArrayLike, event: ArrayLike, *, interval: Interval = "log_log", level: float = 0.95
) -> SurvivalCurve:
    """The product-limit estimate (Kaplan and Meier, 1958), with Greenwood's errors and two-sided pointwise limits.

    `event` is false for a censored row. The limits are normal on the scale of log S, and then at most 1, or of
    log(-log S) (Kalbfleisch and Prentice, 2002, section 1.4).
    """
    if interval not in get_args(Interval):
        raise UsageError("`interval` must be `log_log` or `log`")
    critical, sets = Inference(level).critical(), RiskSets.of(time, event)
    at_risk, events = sets.at_risk[::-1], sets.events[::-1]
    survival = np.cumprod((at_risk - events) / at_risk, dtype=np.float64)
    inner = np.where((survival > 0) & (survival < 1), survival, np.nan)
    spread = np.sqrt(_greenwood(at_risk, events).cumsum())
    reach = np.array([[-critical], [critical]]) * spread
    low, high = np.minimum(inner * np.exp(reach), 1) if interval == "log" else inner ** np.exp(reach / np.log(inner))
    return SurvivalCurve(sets.times[::-1], at_risk, events, survival, inner * spread, low, high, level)


def log_rank(
    time: ArrayLike,
    event: ArrayLike,
    case: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    alternative: Alternative = "two_sided",
) -> LogRank:
    """Compare the rows where `case` is true with the rest (Mantel, 1966), summing over strata.

    The variance is hypergeometric, so it allows for ties. `less` tests for a lower hazard among the cases.
    """
    inference, sets = Inference(alternative=alternative), RiskSets.of(time, event, strata)
    cases = as_flags("case", case, len(sets.order))[sets.order]
    at_risk, events = sets.at_risk, sets.events
    share = sets.running(sets.within(cases.astype(np.float64))) / at_risk
    observed, expected = int((cases & sets.event).sum()), float(events @ share)
    variance = float((events * share * (1 - share)) @ ((at_risk - events) / np.maximum(at_risk - 1, 1)))
    z = (observed - expected) / math.sqrt(variance) if variance > 0 else math.nan
    return LogRank(z * z, z, inference.p(z), observed, expected, variance)


def _greenwood(at_risk: Floats, events: Floats) -> Floats:
    """Each step's part in the variance of log S. A step that ends the curve at 0 has none."""
    left = at_risk - events
    return np.where(left > 0, events / (at_risk * np.maximum(left, 1)), 0)
