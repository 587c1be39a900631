"""Which linear functions of a model's coefficients the data determine, and their estimates from a fit.

A function is a row with one weight per column of the model matrix. It is estimable if it vanishes on the matrix's null
space (Searle, 1971, section 5.4), so the answer never depends on which of several aliased columns was set aside.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prespec.stats.arguments import Floats, Integers, Mask
from prespec.stats.endpoints.estimates import Estimate, Inference

ALIASED = 1e-7
"""A column is aliased if those before it explain all but this share of its length, as in R's `lm`."""
_ROUNDING = 1e-9
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Estimability:
    """Fit `matrix[:, kept]`, then ask `reduce` for any function of all the columns in terms of that fit."""

    kept: Integers
    """The columns that are independent of those before them."""
    null: Floats
    """Columns by aliased columns: combinations that are zero in every row."""
    into: Floats
    """Columns by rank: takes an estimable function to one of the fitted coefficients."""
    _means: Floats
    _triangle: Floats

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        """Any finite matrix. If its first column is all ones, the others are centred, so an offset costs no rank."""
        rows, width = matrix.shape
        means = np.zeros(width)
        if rows and width and (matrix[:, 0] == 1).all():
            means[1:] = np.where(np.ptp(matrix, axis=0) > 0, matrix.mean(axis=0), matrix[0])[1:]
        factor = np.zeros((0, width))
        for start in range(0, rows, _ROWS_AT_ONCE):
            factor = _triangle(np.vstack([factor, matrix[start : start + _ROWS_AT_ONCE] - means]))
        lengths = np.hypot.reduce(factor, axis=0, initial=0)
        kept = independent(factor / np.where(lengths > 0, lengths, 1))
        triangle, null = factor[:width], np.eye(width)[:, np.setdiff1d(np.arange(width), kept)]
        if len(kept) < width:
            basis, triangle = np.linalg.qr(factor[:, kept])
            shares = np.linalg.solve(triangle, basis.T @ factor @ null)
            null[kept] = -shares * (np.abs(shares) * lengths[kept, None] > _ROUNDING * (lengths @ null))
            null[0] -= product(means, null)
        return cls(kept, null, np.eye(width)[:, kept], means, triangle)

    @property
    def rank(self) -> int:
        return len(self.kept)

    def estimable(self, functions: Floats) -> Mask:
        """For one function, or for each row of several. One that holds NaN is not."""
        return np.asarray(np.isfinite(functions).all(axis=-1) & ~product(functions, self.null).any(axis=-1))

    def reduce(self, functions: Floats) -> Floats:
        """Estimable functions, as weights on the fitted coefficients."""
        return functions @ self.into

    def estimable_part(self, functions: Floats) -> Floats:
        """Independent rows that span the estimable combinations of these. If all are estimable, they are these."""
        part = vanishing(functions, product(functions, self.null))
        return part[independent(unit_columns(unit_columns(part).T))]

    def orthonormal(self, matrix: Floats) -> tuple[Floats, Self]:
        """Orthonormal columns with the matrix's span, and the estimability whose `reduce` suits a fit to them.

        Such a fit keeps its digits whatever the units and offsets of the covariates.
        """
        inverse = np.linalg.inv(self._triangle)
        into = self.into @ inverse
        basis = (matrix - self._means) @ into
        into[0] -= self._means @ into
        return basis, replace(self, into=into)


@dataclass(frozen=True, eq=False)
class LinearFit:
    """Fitted coefficients and their covariance, in the coordinates that `space.reduce` gives."""

    space: Estimability
    coefficients: Floats
    covariance: Floats
    df: Callable[[Floats], float] = lambda _: math.inf
    """The degrees of freedom of one reduced function. Infinite means a normal interval."""

    def estimate(self, function: Floats, inference: Inference) -> Estimate:
        """The Wald estimate of a function of all the columns; undefined if it is not estimable."""
        if not self.space.estimable(function):
            return Estimate()
        weights = self.space.reduce(function)
        # At length 1, so that a covariate's units cannot overflow the variance.
        length = float(np.hypot.reduce(weights, initial=0)) or 1.0
        value, unit = float(weights @ self.coefficients), weights / length
        variance = unit @ self.covariance @ unit
        # A sandwich can be singular, and what rounding leaves of a zero variance must not become a tiny p.
        if not variance > 1e-13 * (np.abs(unit) @ np.abs(self.covariance) @ np.abs(unit)):
            return self._without_error(weights)
        return inference.wald(value, length * math.sqrt(variance), self.df(weights))

    def _without_error(self, weights: Floats) -> Estimate:
        """With no interval beside it, what rounding leaves of a zero must not meet a rule such as `value > 0`."""
        value = float(weights @ self.coefficients)
        length, size = (float(np.hypot.reduce(each, initial=0)) for each in (weights, self.coefficients))
        return Estimate(0.0 if abs(value) < 1e-14 * length * size else value)


def product(left: Floats, right: Floats) -> Floats:
    """The matrix product, with exact zeros where its terms cancel but for rounding."""
    found = left @ right
    return np.where(np.abs(found) > _ROUNDING * (np.abs(left) @ np.abs(right)), found, 0.0)


def _triangle(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def unit_columns(matrix: Floats) -> Floats:
    lengths = np.hypot.reduce(matrix, axis=0, initial=0)
    return np.asarray(matrix / np.where(lengths > 0, lengths, 1))


def independent(columns: Floats) -> Integers:
    """Of columns of length 1 or 0, those that are not aliased with the ones before them."""
    rows, width = columns.shape
    if rows >= width and (np.abs(_triangle(columns).diagonal()) > ALIASED).all():
        return np.arange(width)
    basis = np.zeros((min(rows, width), rows))
    kept: list[int] = []
    for index, column in enumerate(columns.T):
        known, left = basis[: len(kept)], column
        for _ in range(2):  # the second pass recovers the orthogonality that the first lost
            left = left - (known @ left) @ known
        if (length := np.linalg.norm(left)) > ALIASED:
            basis[len(kept)] = left / length
            kept.append(index)
    return np.array(kept, np.int64)


def vanishing(functions: Floats, values: Floats) -> Floats:
    """Rows that span the combinations of `functions` for which the same combination of `values` is zero."""
    if not values.any():
        return functions
    return product(Estimability.of(np.vstack([np.zeros(len(values)), unit_columns(values).T])).null.T, functions)
