"""How simulated rows vary and hang together, for the kinds that compare two groups of rows.

A pilot is only ever read within arms, so its own effect never enters a rehearsal.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from prespec.analyses.planting import Setting
from prespec.errors import UsageError
from prespec.tables.columns import Column
from prespec.tables.ordering import group_codes
from prespec.tables.table import Mask, Numbers, Table

Codes = NDArray[np.intp]
USUAL_SHARE = 0.05
"""Of the variance, between clusters whose SD nobody gave."""
LOGISTIC_SD = math.pi / math.sqrt(3)
ENDS = {"sqrt": (0, math.inf), "reciprocal": (0, math.inf), "asin_sqrt": (0, math.pi / 2)}
"""The values that a transform can give."""


def units_of(table: Table, columns: Sequence[str]) -> Codes:
    """Each row's unit, from 0. With no columns to name one, the row itself."""
    return group_codes(table, columns) if columns else np.arange(len(table))


def mean_of(values: Numbers) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else math.nan


def means_by(values: Numbers, by: Codes) -> Numbers:
    """For each row, the mean of the known values at its level."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray((np.bincount(by, np.where(known, values, 0)) / np.bincount(by, known))[by])


def sd_within(values: Numbers, by: Codes) -> float:
    """Pooled over the levels; NaN if nothing varies."""
    known = ~np.isnan(values)
    squares, df = np.nansum((values - means_by(values, by)) ** 2), known.sum() - len(np.unique(by[known]))
    return math.sqrt(squares / df) if df and squares > 0 else math.nan


def as_logistic(normal: Numbers) -> Numbers:
    """The standard logistic values at the same quantiles."""
    from scipy.special import log_ndtr

    return np.asarray(log_ndtr(normal) - log_ndtr(-normal))


def usual_sd(column: Column) -> float:
    low, high = column.range or (None, None)
    if low is not None and high is not None and high > low:
        return (high - low) / 6
    return 0.1 if column.transform == "asin_sqrt" else 1


def usual_mean(column: Column, sd: float) -> float:
    """Well inside what the column can hold."""
    if column.transform in ENDS:
        return min(10 * sd, sum(ENDS[column.transform]) / 2)
    low, high = column.range or (None, None)
    if low is not None and high is not None:
        return (low + high) / 2
    return 10 if column.transform in ("log", "log2", "log10", "log1p") else 0


def assume_sd(setting: Setting, name: str, default: float, piloted: float, stated: float | None = None) -> float:
    sd = setting.assume(f"the SD of {name}", setting.assumed.sd.get(name, stated), default, piloted)
    if not sd > 0:
        raise UsageError(f"the SD of `{name}` under `rehearsal.sd` must be above 0")
    return sd


def assume_share(setting: Setting, words: str, name: str, default: float, piloted: float) -> float:
    """A pilot with no events, or nothing else, says too little."""
    share = setting.assume(words, setting.assumed.baseline.get(name), default, piloted if 0 < piloted < 1 else math.nan)
    if not 0 <= share <= 1:
        raise UsageError(f"`rehearsal.baseline` of `{name}` is {words}, from 0 to 1", "for 60%, write 0.6")
    return share


@dataclass(frozen=True)
class Pilot:
    """Each row's departure from its arm, NaN where unknown, and how fast its expectation moves with a shift."""

    arms: Codes
    residuals: Numbers
    slopes: Numbers | float = 1

    def shared(self, by: Codes) -> float:
        """The variance of a shift that each level's rows share, by moments of their cross-products."""
        known = ~np.isnan(self.residuals)
        by, residuals, slopes = by[known], self.residuals[known], (self.slopes * np.ones(len(known)))[known]
        count = len(np.unique(by))
        fitted = len(np.unique(self.arms[known])) if lies_within(by, self.arms[known]) else 1
        pairs = (np.bincount(by, slopes) ** 2).sum() - slopes @ slopes
        if count <= fitted or count == len(by) or not pairs > 0:
            return math.nan
        return float(
            ((np.bincount(by, residuals) ** 2).sum() * count / (count - fitted) - residuals @ residuals) / pairs
        )

    def latent_correlation(self, by: Codes, residual_sd: float) -> float:
        shared = float(np.maximum(self.shared(by), 0))
        return shared / (shared + residual_sd**2)


class Groupings:
    """Normal effects of clusters, strata and whatever else has an SD under `rehearsal.sd`, new in each replicate."""

    def __init__(self, setting: Setting, pilot: Pilot, strata: Iterable[str] = ()) -> None:
        self.setting, table, assumed = setting, setting.table, setting.assumed
        declared = setting.dataset.declared
        labels = {name for name, of in declared.items() if of.type == "label" and of.role != "outcome"}
        labels |= {*strata, *assumed.clusters, *setting.dataset.with_role("design")} & declared.keys()
        parts = {key: [key] if key in declared else key.split(":") for key in (*assumed.sd, *assumed.clusters, *strata)}
        self.clusters = set(assumed.clusters)
        for name in setting.dataset.with_role("design"):  # a pilot's clusters need not be named
            by, found = group_codes(table, [name]), any(words.startswith(_between(name)) for words in setting.piloted)
            shared = pilot.shared(by) if lies_within(by, pilot.arms) and pilot.arms.any() else math.nan
            if setting.cloned and math.isfinite(shared):
                self.clusters.add(name)
            if found or shared > 0 or name in self.clusters:
                parts.setdefault(name, [name])
        self.parts = {key: columns for key, columns in parts.items() if labels.issuperset(columns)}
        levels = {key: group_codes(table, columns) for key, columns in sorted(self.parts.items())}
        self.levels = dict(sorted(levels.items(), key=lambda item: item[1].max()))
        self.piloted: dict[str, float] = {}
        for key, by in self.levels.items():
            outer = np.nansum([variance for one, variance in self.piloted.items() if lies_within(by, levels[one])])
            variance = float(np.maximum(pilot.shared(by) - outer, 0))
            self.piloted[key] = setting.shared(variance) if key in self.clusters else variance
        self.sds: dict[str, float] = {}

    def left_of(self, variance: float) -> float:
        """What they leave of a pilot's variance. Moments from few levels can overshoot, so never under a hundredth."""
        return float(np.maximum(variance - np.nansum(list(self.piloted.values())), variance / 100))

    def assume(self, units: str, residual_sd: float) -> None:
        assumed, usual = self.setting.assumed, residual_sd * math.sqrt(USUAL_SHARE / (1 - USUAL_SHARE))
        for key, variance in self.piloted.items():
            words, default = f"{_between(key)} in {units},", usual * (key in self.clusters)
            self.sds[key] = self.setting.assume(words, assumed.sd.get(key), default, math.sqrt(variance))

    def sd(self, keys: Collection[str] | None = None) -> float:
        return math.hypot(*(sd for key, sd in self.sds.items() if keys is None or key in keys))

    def draw(self, rng: np.random.Generator, keys: Collection[str] | None = None) -> Numbers:
        total = np.zeros(len(self.setting.table))
        for key, by in self.levels.items():
            if keys is None or key in keys:
                total += self.sds[key] * rng.standard_normal(by.max() + 1)[by]
        return total


class Noise:
    """Standard normal for each row, and correlated between the rows of one `id`, or of one pair."""

    def __init__(
        self, setting: Setting, piloted: Callable[[Codes], float], pair: Sequence[str] = (), case: Mask | None = None
    ) -> None:
        """`piloted` gives a pilot's correlation within these units."""
        self.rows, columns = len(setting.table), pair or setting.dataset.with_role("id")
        self.units = units_of(setting.table, columns)
        self.correlation, self.signs = 0.0, np.ones(self.rows)
        grouped = not pair and any(name in setting.assumed.sd for name in columns)
        if self.units.max() + 1 < self.rows and not grouped:
            words = f"the correlation between rows of one {' and '.join(columns)}"
            found = float(np.clip(piloted(self.units), -0.99 if pair else 0, 0.99))
            self.correlation = setting.assume(
                words, setting.assumed.correlation, 0.5, found if pair else setting.shared(found)
            )
        if self.correlation < 0:
            if not pair or case is None:
                raise UsageError("`rehearsal.correlation` can be negative only between the two values of a pair")
            self.signs[case] = -1

    def draw(self, rng: np.random.Generator) -> Numbers:
        own, shared = rng.standard_normal(self.rows), abs(self.correlation)
        if not shared:
            return own
        common = self.signs * rng.standard_normal(self.units.max() + 1)[self.units]
        return np.asarray(math.sqrt(1 - shared) * own + math.sqrt(shared) * common)


@dataclass(frozen=True)
class Blurred:
    """The law of a logistic or extreme-value variable plus a normal one, by quadrature."""

    cdf: Callable[[Numbers], Numbers]
    sd: float

    @cached_property
    def _table(self) -> tuple[Numbers, Numbers]:
        nodes = np.linspace(-6, 6, 121) if self.sd else np.zeros(1)
        weights, grid = np.exp(-(nodes**2) / 2), np.linspace(-1, 1, 4001) * (20 + 6 * self.sd)
        return grid, np.maximum.accumulate(self.cdf(grid[:, None] - self.sd * nodes) @ (weights / weights.sum()))

    def below(self, values: Numbers) -> Numbers:
        return np.asarray(np.clip(np.interp(values, *self._table), 1e-12, 1 - 1e-12))

    def quantile(self, shares: Numbers | float) -> Numbers:
        return np.asarray(np.interp(shares, *self._table[::-1]))


def _between(key: str) -> str:
    return f"the SD between levels of {key},"


def lies_within(inner: Codes, outer: Codes) -> bool:
    """Whether each level of `inner` lies in one level of `outer`."""
    of_level = np.zeros(inner.max(initial=0) + 1, np.intp)
    of_level[inner] = outer
    return bool((of_level[inner] == outer).all())
