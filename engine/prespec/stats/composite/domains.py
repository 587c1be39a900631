"""From a domain's columns to one oriented axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Literal

import numpy as np

from prespec.errors import UsageError, listed
from prespec.stats.arguments import Floats, Integers
from prespec.stats.composite.reducers import factor_weights, principal_component
from prespec.stats.composite.summaries import association, group_medians, varies
from prespec.stats.composite.table import Table


@dataclass(frozen=True)
class Domain:
    """Columns that measure one thing. The score rises with `anchor`, or falls if `direction` is `lower`."""

    columns: Sequence[str]
    weight: float = 1.0
    transform: Literal["none", "log1p", "log"] = "none"
    reducer: str = "pca"
    anchor: str | None = None
    direction: str = "higher"
    reference_mean: float | None = None
    reference_sd: float | None = None


@dataclass(frozen=True, eq=False)
class Axis:
    values: Floats
    anchor_correlation: float
    """Taken before `direction` is applied, so never negative."""
    screened: tuple[str, ...]


def check_choice(name: str, given: object, choices: Sequence[str]) -> None:
    if given not in choices:
        raise UsageError(f"`{name}` must be one of {listed(choices)}")


def is_finite(number: object) -> bool:
    return isinstance(number, Real) and isfinite(number)


def check_domain(name: str, domain: Domain, scaling: str) -> None:
    check_choice(f"{name}.transform", domain.transform, ("none", "log1p", "log"))
    check_choice(f"{name}.reducer", domain.reducer, ("pca", "scale", "mean", "fa"))
    check_choice(f"{name}.direction", domain.direction, ("higher", "lower"))
    if isinstance(domain.columns, str) or len(set(domain.columns)) < len(domain.columns):
        raise UsageError(f"the columns of domain `{name}` must be a list of different names")
    if not is_finite(domain.weight) or domain.weight < 0:
        raise UsageError(f"the weight of domain `{name}` must be a finite number, 0 or more")
    reference = [value for value in (domain.reference_mean, domain.reference_sd) if value is not None]
    if not all(map(is_finite, reference)) or (domain.reference_sd or 0) < 0:
        raise UsageError(f"the reference of domain `{name}` must be finite, and its sd not negative")
    if reference and scaling != "pnorm":
        raise UsageError(f"the reference of domain `{name}` has no effect unless the scaling is `pnorm`")


def domain_axis(table: Table, name: str, domain: Domain, hidden: Sequence[str], group: Integers | None) -> Axis:
    """The axis is NaN in rows where the domain has no value at all."""
    names = sorted((column for column in domain.columns if column not in hidden), key=str)
    if domain.anchor is None and names and domain.reducer in ("pca", "fa"):
        raise UsageError(f"domain `{name}` needs an anchor", "name a column that the score should rise with")
    if domain.anchor is not None and domain.anchor not in names:
        reason = "is hidden" if domain.anchor in hidden else "is not one of its columns"
        raise UsageError(f"the anchor `{domain.anchor}` of domain `{name}` {reason}")

    observed = np.zeros(table.length, np.bool_)
    block = np.empty((len(names), table.length))
    kept: list[str] = []
    for column in names:
        values = table.numbers(column)
        if domain.transform != "none":
            values = (np.log1p if domain.transform == "log1p" else np.log)(values)
            values[np.isinf(values)] = np.nan
        gaps = np.isnan(values)
        observed |= ~gaps
        if gaps.any() and not gaps.all():
            _impute(values, group)
        if varies(values):
            block[len(kept)] = values
            kept.append(column)
    screened = tuple(column for column in domain.columns if column in names and column not in kept)
    if not kept:
        return Axis(np.full(table.length, np.nan), np.nan, screened)

    if domain.anchor in screened:
        raise UsageError(f"the anchor `{domain.anchor}` of domain `{name}` is empty or constant", "choose another")
    block = block[: len(kept)]
    anchor = 0 if domain.anchor is None else kept.index(domain.anchor)
    axis = _reduce(name, block, domain.reducer, anchor)
    correlation = np.nan if domain.anchor is None else association(axis, block[anchor])[1]
    if domain.anchor is not None and not abs(correlation) >= 1e-8:
        raise UsageError(f"the anchor `{domain.anchor}` is unrelated to the axis of domain `{name}`", "choose another")
    if (correlation < 0) != (domain.direction == "lower"):
        axis = -axis
    return Axis(np.where(observed, axis, np.nan), abs(correlation), screened)


def _impute(values: Floats, group: Integers | None) -> None:
    gaps = np.isnan(values)
    if group is not None:
        values[gaps] = group_medians(values, group, int(group.max()) + 1)[group[gaps]]
        gaps = np.isnan(values)
    if gaps.any():
        known = values[~gaps]
        middle = len(known) // 2
        known.partition(middle)  # one pivot is several times faster than the two of np.median
        values[gaps] = known[middle] if len(known) % 2 else (known[:middle].max() + known[middle]) / 2


def _reduce(name: str, block: Floats, reducer: str, anchor: int) -> Floats:
    """`block` has a row for each column, and may be left standardised."""
    count, length = block.shape
    if count == 1:
        only: Floats = block[0]
        return only
    weights = np.full(count, 1 / count)
    if reducer != "mean":
        for column in block:
            column -= column.mean()
            column /= np.sqrt(column @ column / (length - 1))
            if not (np.isfinite(column[0]) and column.any()):
                raise UsageError(f"a column of domain `{name}` is too large or too small to standardise", "rescale it")
    if reducer in ("pca", "fa"):
        matrix = block @ block.T / (length - 1)
        toward = matrix[anchor]
        weights = principal_component(matrix, toward) if reducer == "pca" else factor_weights(name, matrix, toward)
    # A matrix product may round equal rows differently, and scaling a constant group would magnify that.
    axis = np.zeros(length)
    for weight, column in zip(weights, block, strict=True):
        axis += weight * column
    if reducer in ("mean", "scale") and np.ptp(axis) <= 1e-14 * max(block.max(), -block.min()):
        axis[:] = axis.mean()  # the columns cancel, and only rounding is left
    return axis
