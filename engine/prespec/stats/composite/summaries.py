"""Summaries and rescalings of values with gaps. What is undefined is NaN."""

import numpy as np
from scipy.special import ndtr

from prespec.stats.arguments import Floats, Integers


def varies(values: Floats) -> bool:
    """Whether values without gaps differ from one another."""
    return bool(len(values) and values.max() > values.min())


def mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def sd(values: Floats) -> float:
    known = values[~np.isnan(values)]
    if len(known) < 2:
        return np.nan
    return float(known.std(ddof=1)) if varies(known) else 0.0


def association(x: Floats, y: Floats, least: int = 2) -> tuple[float, float]:
    """Covariance and correlation over the rows that have both values, if there are `least` of them."""
    both = ~(np.isnan(x) | np.isnan(y))
    x, y = x[both], y[both]
    if len(x) < least:
        return np.nan, np.nan
    if not (varies(x) and varies(y)):
        return 0.0, np.nan
    x, y = x - x.mean(), y - y.mean()
    product = x @ y
    return float(product / (len(x) - 1)), float(np.clip(product / np.sqrt(x @ x) / np.sqrt(y @ y), -1, 1))


def group_means(values: Floats, group: Integers, size: int) -> Floats:
    means: Floats = np.bincount(group, values, size) / np.bincount(group, minlength=size)
    return means


def group_maxima(values: Floats, group: Integers, size: int) -> Floats:
    maxima = np.full(size, np.nan)
    np.fmax.at(maxima, group, values)
    return maxima


def group_medians(values: Floats, group: Integers, size: int) -> Floats:
    ordered = values[np.lexsort((values, group))]  # gaps come last within each group
    rows, known = np.bincount(group, minlength=size), np.bincount(group[~np.isnan(values)], minlength=size)
    start = np.cumsum(rows) - rows
    medians: Floats = (ordered[start + np.maximum(known - 1, 0) // 2] + ordered[start + known // 2]) / 2
    return medians


def to_unit(
    values: Floats,
    scaling: str,
    group: Integers | None = None,
    centre: float | None = None,
    spread: float | None = None,
) -> Floats:
    """Map onto [0, 1] within each group. `centre` and `spread` stand in for the sample's under `pnorm`."""
    known = ~np.isnan(values)
    result = np.full(len(values), np.nan)
    if not known.any():
        return result
    x = values[known]
    group = np.zeros(len(x), np.int64) if group is None else group[known]
    size = int(group.max()) + 1
    low, high = -group_maxima(-x, group, size)[group], group_maxima(x, group, size)[group]
    flat = low == high
    if scaling == "minmax":
        result[known] = np.where(flat, 0.5, (x - low) / (high - low))
        return result
    deviation = np.where(flat, 0.0, x - group_means(x, group, size)[group])
    if spread is None:
        variance = np.bincount(group, deviation**2) / (np.bincount(group) - 1)
        divisor = np.where(flat, 1.0, np.sqrt(variance)[group])
    else:
        divisor = np.asarray(spread or 1.0)
    result[known] = ndtr((deviation if centre is None else x - centre) / divisor)
    return result


def weighted(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted mean of the domains (first axis) that are present, and the weight that they carry."""
    coverage = (weights[:, None] * ~np.isnan(scores)).sum(axis=0)
    return np.nansum(weights[:, None] * scores, axis=0) / coverage, coverage
