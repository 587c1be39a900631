"""What the kinds that fit a formula share. Importing this loads nothing numerical."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from prespec.syntax.formula import Formula
from prespec.tables.declarations import Dataset
from prespec.tables.scope import NUMERIC, Scope

if TYPE_CHECKING:
    from prespec.tables.table import Numbers, Table

MEASURED = (*NUMERIC, "boolean")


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
