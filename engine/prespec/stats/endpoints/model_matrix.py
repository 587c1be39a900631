"""A treatment-coded model matrix, and the linear functions of its coefficients that have a meaning of their own.

Columns come as R's `model.matrix` orders them. A level with no rows keeps its column, so a reference that is absent
from the data leaves what depends on it inestimable: nothing is ever re-based.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from prespec.errors import UsageError, listed
from prespec.stats.arguments import Floats, Integers, as_codes, as_floats, check_length
from prespec.stats.endpoints.coding import INTERCEPT, check_size, coding, column_names
from prespec.stats.endpoints.estimability import Estimability, vanishing
from prespec.stats.model_columns import whole_column

Setting = str | float | Mapping[str, float]
"""Where a variable is held: a factor at a level or at weights over its levels, a covariate at a number."""


class FarFromZeroError(UsageError):
    """A covariate's interactions are lost to rounding."""


@dataclass(frozen=True, eq=False)
class Factor:
    codes: Integers
    """For each row, its position in `levels`."""
    levels: tuple[str, ...]
    """The reference comes first. A level may have no rows."""

    @classmethod
    def of(cls, labels: Iterable[object], reference: object = None) -> Self:
        """From a label for each row, taken as text. The reference is by default the first in sorted order."""
        given = np.array(list(labels), dtype=object)
        if (whole_column({"labels": given}, "labels", labels=True) < 0).any():
            raise UsageError("`labels` holds a missing value", "leave such rows out first")
        texts = [str(label) for label in given]
        levels = sorted(set(texts))
        if reference is not None and str(reference) not in levels:
            raise UsageError(f"no row has the reference `{reference}`")
        levels.sort(key=lambda level: reference is None or level != str(reference))
        code = {level: position for position, level in enumerate(levels)}
        return cls(np.array([code[text] for text in texts], np.int64), tuple(levels))

    @cached_property
    def occurring(self) -> Integers:
        return np.flatnonzero(np.bincount(self.codes))


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    values: Floats
    """Rows by columns. The first is the intercept."""
    names: tuple[str, ...]
    """Such as `intercept`, `age`, `arm=active` and `arm=active:age`."""
    terms: tuple[tuple[str, ...], ...]
    spans: tuple[slice, ...]
    """The columns of each term."""
    variables: Mapping[str, Factor | Floats]
    _coding: Sequence[Mapping[str, bool]]

    @cached_property
    def space(self) -> Estimability:
        """The rank, the columns to fit, and which functions are estimable."""
        return Estimability.of(self.values)

    def coefficient(self, name: str) -> Floats:
        """The function that picks one column's coefficient."""
        return np.eye(1, len(self.names), self.names.index(name)).ravel()

    def marginal(self, at: Mapping[str, Setting]) -> Floats:
        """The function for a marginal mean or, with weights that sum to zero, a contrast (Searle et al., 1980).

        Other factors are averaged with equal weights over the levels that have rows, and other covariates stand at
        their means. A label that is not a level gives NaN, which is not estimable.
        """
        if unknown := sorted(at.keys() - self.variables.keys()):
            raise UsageError(f"the model has no variable `{unknown[0]}`")
        return self._function(self._centre | {name: self._held(name, setting) for name, setting in at.items()})

    def hypothesis(self, term: int, *, at_means: bool = False) -> Floats:
        """The type 3 hypothesis of the term at this position: independent, estimable rows, and perhaps none.

        Each level that has rows is set against the first such, with equal weights over the other factors. Covariates
        outside the term stand at zero, as in lmerTest, or at their means. With empty cells or aliased
        columns, it is the part of that hypothesis which is estimable.
        """
        names = self.terms[term]
        rest = self._centre | ({} if at_means else {name: (1.0, np.zeros(1)) for name in self._covariates})
        choices = product(*(self._steps(name, self._coding[term]) for name in reversed(names)))
        rows = [self._function(rest | dict(zip(reversed(names), choice, strict=True))) for choice in choices]
        functions = np.reshape(rows, (len(rows), len(self.names)))
        # Where margins are absent, the rows above also hold the intercept or other terms, which are not on trial.
        outside = np.ones(len(self.names), np.bool_)
        for other, span in zip(self.terms, self.spans, strict=True):
            outside[span] = not set(names) <= set(other)
        return self.space.estimable_part(vanishing(functions, functions[:, outside]))

    @property
    def _covariates(self) -> list[str]:
        return [name for name, values in self.variables.items() if not isinstance(values, Factor)]

    @cached_property
    def _centre(self) -> dict[str, tuple[float, Floats]]:
        """A variable's place is its total weight, and its weight on each level or its weighted value."""
        centre = {}
        for name, values in self.variables.items():
            if isinstance(values, Factor):
                weights = np.bincount(values.occurring, minlength=len(values.levels)) / max(len(values.occurring), 1)
            else:
                weights = np.array([values.mean() if len(values) else math.nan])
            centre[name] = (1.0, weights)
        return centre

    def _held(self, name: str, setting: Setting) -> tuple[float, Floats]:
        factor = self.variables[name]
        if isinstance(factor, Factor) != isinstance(setting, str | Mapping):
            raise UsageError(f"`{name}` must be held at {'a label' if isinstance(factor, Factor) else 'a number'}")
        if not isinstance(setting, str | Mapping):
            return 1.0, np.array([float(setting)])
        assert isinstance(factor, Factor)
        weights = {setting: 1.0} if isinstance(setting, str) else setting
        if any(weight and label not in factor.levels for label, weight in weights.items()):
            return math.nan, np.full(len(factor.levels), math.nan)
        total = math.fsum(weights.values())
        cancels = abs(total) <= 1e-9 * sum(map(abs, weights.values()))
        return 0.0 if cancels else total, np.array([weights.get(level, 0.0) for level in factor.levels])

    def _steps(self, name: str, contrasted: Mapping[str, bool]) -> list[tuple[float, Floats]]:
        factor = self.variables[name]
        if not isinstance(factor, Factor):
            return [(0.0, np.ones(1))]
        each = np.eye(len(factor.levels))[factor.occurring]
        return [(0.0, row) for row in each[1:] - each[:1]] if contrasted[name] else [(1.0, row) for row in each]

    def _function(self, places: Mapping[str, tuple[float, Floats]]) -> Floats:
        function = np.zeros(len(self.names))
        function[0] = math.prod(total for total, _ in places.values())
        for term, contrasted, span in zip(self.terms, self._coding, self.spans, strict=True):
            if scale := math.prod(total for name, (total, _) in places.items() if name not in term):
                weights = np.array([scale])
                for name in term:
                    weights = np.outer(places[name][1][contrasted.get(name, False) :], weights).ravel()
                function[span] = weights
        return function


def model_matrix(rows: int, terms: Sequence[Sequence[str]], variables: Mapping[str, Factor | Floats]) -> ModelMatrix:
    """From terms in fitting order, each a list of names in `variables`, whose rows must all be complete.

    Raises `UsageError` if the matrix would be too large to hold.
    """
    used = {name: _checked(name, variables, rows) for term in terms for name in term}
    levels = {name: values.levels for name, values in used.items() if isinstance(values, Factor)}
    check_size(rows, terms, {name: len(labels) for name, labels in levels.items()})
    codings = coding(terms, levels)
    names = [column_names(term, contrasted, levels) for term, contrasted in zip(terms, codings, strict=True)]
    ends = np.cumsum([1, *map(len, names)]).tolist()
    spans = tuple(map(slice, ends, ends[1:]))
    values = np.zeros((rows, ends[-1]), order="F")
    values[:, 0] = 1
    for term, contrasted, span in zip(terms, codings, spans, strict=True):
        _fill(values[:, span], [(used[name], contrasted.get(name, False)) for name in term])
    if not np.abs(values).max(initial=0) < 1e150:
        raise UsageError("a covariate, or a product of covariates, is too large to square", "change its units")
    flat = (INTERCEPT, *(name for each in names for name in each))
    matrix = ModelMatrix(values, flat, tuple(map(tuple, terms)), spans, used, codings)
    _check_offsets(matrix)
    return matrix


def _check_offsets(matrix: ModelMatrix) -> None:
    """Far from zero, a covariate's interactions look aliased, and setting them aside would fit another model."""
    crossed = {name for term in matrix.terms if len(term) > 1 for name in term}
    centred = {
        name: values - np.median(values)
        for name, values in matrix.variables.items()
        if name in crossed and not isinstance(values, Factor) and len(values)
        if 0 < np.ptp(values) < np.abs(values).min()
    }
    if not centred or matrix.space.rank == len(matrix.names):
        return
    if model_matrix(len(matrix.values), matrix.terms, {**matrix.variables, **centred}).space.rank > matrix.space.rank:
        message = f"the interactions of {listed(centred)} are lost to rounding, as the values lie so far from zero"
        raise FarFromZeroError(message, "subtract a typical value first")


def _checked(name: str, variables: Mapping[str, Factor | Floats], rows: int) -> Factor | Floats:
    if name not in variables:
        raise UsageError(f"there is no variable `{name}`")
    if isinstance(given := variables[name], Factor):
        check_length(name, len(given.codes), rows, "row")
        return Factor(as_codes(name, given.codes, 0, len(given.levels) - 1), tuple(given.levels))
    check_length(name, len(values := as_floats(name, given)), rows, "row")
    if not np.isfinite(values).all():
        raise UsageError(f"`{name}` holds a missing or infinite value", "leave such rows out first")
    return values


def _fill(block: Floats, parts: Sequence[tuple[Factor | Floats, bool]]) -> None:
    """A row has at most one entry in a term's columns: the product of its covariates, in the column of its cell."""
    rows = len(block)
    column, entry, counts, stride = np.zeros(rows, np.int64), np.ones(rows), np.ones(rows, np.bool_), 1
    for values, contrasted in parts:
        if isinstance(values, Factor):
            column += stride * (values.codes - contrasted)
            counts &= values.codes >= contrasted
            stride *= len(values.levels) - contrasted
        else:
            with np.errstate(over="ignore", invalid="ignore"):
                entry *= values
    block[counts, column[counts]] = entry[counts]
