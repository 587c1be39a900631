"""What the kinds that fit a formula share. Importing this loads nothing numerical."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from prespec.errors import UsageError, joined
from prespec.gates.base import Gate, Panels
from prespec.records.results import GateResult
from prespec.stats.endpoints.coding import INTERCEPT, Terms, check_size, coding, column_names
from prespec.syntax.terms import Formula
from prespec.tables.declarations import Column, Dataset
from prespec.tables.limits import Limit
from prespec.tables.scope import NUMERIC, Scope

if TYPE_CHECKING:
    from prespec.stats.endpoints.model_matrix import Factor, ModelMatrix
    from prespec.tables.table import Numbers, Table, Values
    from prespec.tables.view import View

MEASURED = (*NUMERIC, "boolean")
_FAR = 10  # times its range from zero; a nearer covariate is not worth a trial matrix
BOOLEAN_LEVELS = ("false", "true")

Levels = Mapping[str, Sequence[str]]
"""Every factor of a model, with its declared levels or none. Any other predictor is a covariate."""


def check_formula(scope: Scope, dataset: str, formula: Formula) -> None:
    response = formula.response
    scope.column(dataset, response.name, "formula", role="outcome", types=MEASURED, offset=response.offset)
    for variable in formula.predictors:
        scope.column(dataset, variable.name, "formula", offset=variable.offset)


def terms_of(formula: Formula) -> list[list[str]]:
    return [[variable.name for variable in term.variables] for term in formula.terms]


def factors_of(formula: Formula, dataset: Dataset) -> list[str]:
    declared = dataset.declared
    return [variable.name for variable in formula.predictors if variable.factor or not declared[variable.name].numeric]


def as_numbers(table: "Table", names: Iterable[str]) -> dict[str, "Numbers"]:
    """These columns, with labels as their codes and NaN for a missing one."""
    import numpy as np

    from prespec.tables.table import Coded

    columns = {name: table.columns[name] for name in names}
    return {name: np.where(v.codes < 0, np.nan, v.codes) if isinstance(v, Coded) else v for name, v in columns.items()}


def known_levels(formula: Formula, dataset: Dataset) -> dict[str, tuple[str, ...]]:
    """The formula's `Levels`. Those of a boolean are `false` and `true`."""
    columns = {name: dataset.declared[name] for name in factors_of(formula, dataset)}
    return {name: BOOLEAN_LEVELS if of.type == "boolean" else of.levels or () for name, of in columns.items()}


def spelling(label: str, column: Column) -> str | None:
    """A value of this column as `matrix_of` names it, so that `2.0` is `2`. None if it cannot be one."""
    if column.type == "boolean":
        return label.lower() if label.lower() in BOOLEAN_LEVELS else None
    if not column.numeric:
        return label
    try:
        return _number(float(label)) if math.isfinite(float(label)) else None
    except ValueError:
        return None


def coefficients_of(terms: Terms, factors: Levels, reference: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """The coefficients whose meaning the spec fixes, each with its term (none for the intercept).

    The term's factors need declared levels. The coefficient is taken at the reference of each factor that the term
    interacts with, so those need a reference that does not depend on the data.
    """
    levels = {name: _reference_first(labels, reference.get(name)) if labels else () for name, labels in factors.items()}
    unsettled = {name for name, labels in factors.items() if not labels and name not in reference}

    def settled(term: Sequence[str]) -> bool:
        further = (set(other) - set(term) for other in terms if set(term) <= set(other))
        return not any(names & unsettled and names <= factors.keys() for names in further)

    found: dict[str, tuple[str, ...]] = {INTERCEPT: ()} if settled(()) else {}
    for term, contrasted in zip(terms, coding(terms, factors), strict=True):
        if settled(term):
            found |= dict.fromkeys(column_names(term, contrasted, levels), tuple(term))
    return found


def matrix_of(rows: "Table", terms: Terms, factors: Levels, reference: Mapping[str, str]) -> "ModelMatrix":
    """The model matrix of rows that have every predictor. Raises `UsageError` if it is too large.

    A factor with neither levels nor a reference is based on the first label that occurs.
    """
    from prespec.stats.endpoints.model_matrix import model_matrix

    variables = {
        name: _factor(rows.columns[name], factors[name], reference.get(name)) if name in factors else rows.numbers(name)
        for name in {name for term in terms for name in term}
    }
    return model_matrix(len(rows), terms, variables)


class Fits(Gate):
    """Factors whose levels nobody declared do not make the model too large to fit."""

    terms: tuple[tuple[str, ...], ...]
    factors: dict[str, tuple[str, ...]]

    def describe(self) -> str:
        return "The model's factors have few enough levels to be fitted"

    def judge(self, view: "View", panels: Panels) -> GateResult:
        levels = {name: len(labels) or view.distinct([name]) for name, labels in self.factors.items()}
        try:
            check_size(len(view.table), self.terms, levels)
        except UsageError as error:
            return GateResult(passed=False, summary=error.message)
        return GateResult(passed=True, summary="the model is small enough to fit")


@dataclass(frozen=True)
class Crossable(Limit):
    """Covariates that interact do not lie so far from zero that their interactions are lost to rounding."""

    covariates: tuple[str, ...]
    terms: Terms
    factors: Levels

    def __str__(self) -> str:
        return f"the interactions of {joined(self.covariates)} survive rounding (else centre the values)"

    def breached(self, table: "Table") -> bool:
        import numpy as np

        from prespec.stats.endpoints.model_matrix import FarFromZeroError
        from prespec.tables.table import present

        known = (values[~np.isnan(values)] for values in map(table.numbers, self.covariates))
        if not any(len(values) and np.ptp(values) < np.abs(values).min() / _FAR for values in known):
            return False
        filled = np.logical_and.reduce([present(table.columns[name]) for term in self.terms for name in term])
        try:
            matrix_of(table.take(filled), self.terms, self.factors, {})
        except UsageError as error:
            return isinstance(error, FarFromZeroError)
        return False


def _number(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def _reference_first(levels: Sequence[str], reference: str | None) -> tuple[str, ...]:
    return tuple(levels if reference is None else dict.fromkeys((reference, *levels)))


def _factor(values: "Values", declared: Sequence[str], reference: str | None) -> "Factor":
    import numpy as np

    from prespec.stats.endpoints.model_matrix import Factor
    from prespec.tables.table import Coded

    if not isinstance(values, Coded):
        numbers, codes = np.unique(values, return_inverse=True)
        labels = (declared[int(number)] if declared else _number(number) for number in numbers.tolist())
        values = Coded(codes.astype(np.int32), tuple(labels))
    levels = _reference_first(list(dict.fromkeys((*declared, *values.counts()))), reference)
    return Factor(values.positions_in(levels).astype(np.int64), levels)
