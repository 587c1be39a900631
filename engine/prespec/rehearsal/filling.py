"""Draw the columns that no analysis plants: covariates that the layout lacks, and the remaining outcomes."""

import math
from collections.abc import Callable

import numpy as np

from prespec.analyses.planting import Setting
from prespec.rehearsal.layouts import Codes, thresholds
from prespec.spec.plan import Plan
from prespec.tables.columns import Column
from prespec.tables.table import Coded, Values

Filler = Callable[[np.random.Generator], Values]


def placeholder(column: Column, rows: int) -> Values:
    """Valid under every transform."""
    if column.type in ("label", "date"):
        return Coded.of(_labels(column))[np.zeros(rows, np.intp)]
    return np.full(rows, 0.5 if column.type == "number" else 1.0)


def filler(plan: Plan, setting: Setting, name: str, units: Codes) -> Filler:
    """One value for each unit, related to nothing else."""
    column, assumed, count = setting.dataset.declared[name], setting.assumed, int(units.max()) + 1
    if column.type in ("label", "date"):
        labels = Coded.of(_labels(column))
        return lambda rng: labels[rng.integers(len(labels), size=count)[units]]
    if column.type == "boolean":
        risk = setting.assume(f"the share with {name}", assumed.baseline.get(name), 0.5)
        return lambda rng: (rng.random(count) < risk)[units].astype(float)
    low, high = _bounds(plan, name, column)
    bounded, cuts = math.isfinite(high - low), [float(cut) for cut in thresholds(plan, name)]
    middle = float(np.mean(cuts)) if cuts else (low + high) / 2 if bounded else min(max(0, low + 3), high - 3)
    mean = setting.assume(f"the mean of {name}", assumed.baseline.get(name), middle)
    spread = (high - low) / 6 if bounded else max(abs(mean) / 5, 1)
    spread = setting.assume(f"the SD of {name}", assumed.sd.get(name), spread)
    return lambda rng: np.clip(rng.normal(mean, spread, count), low, high)[units]


def _bounds(plan: Plan, name: str, column: Column) -> tuple[float, float]:
    needs = [need for each in plan.spec.analyses.values() for (_, of), need in each.ranges().items() if of == name]
    low, high = column.range or (None, None)
    lows = [-math.inf if low is None else low, *(need.low for need in needs)]
    return float(max(lows)), float(min([math.inf if high is None else high, *(need.high for need in needs)]))


def _labels(column: Column) -> tuple[str, ...]:
    return column.levels or (("2024-01-01", "2024-07-01") if column.type == "date" else ("a", "b"))
