"""Judge a population's condition in every row at once, in the three-valued logic of rules."""

import operator
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prespec.syntax.conditions import Check, Condition, Term, checks
from prespec.tables.declarations import Dataset
from prespec.tables.table import Coded, Table, present

FALSE, UNKNOWN, TRUE = -1, 0, 1
"""In this order, `and` is the least of its parts, `or` the greatest, and `not` the negative."""

_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}


def truths(condition: Condition, table: Table) -> NDArray[np.int8]:
    if isinstance(condition, Check):
        return _checked(condition, table)
    parts = (truths(part, table) for part in condition.parts)
    if condition.word == "not":
        return -next(parts)
    return reduce(np.minimum if condition.word == "and" else np.maximum, parts)


def absent_labels(condition: Condition, table: Table, dataset: Dataset) -> Iterator[str]:
    """With no `levels` to check it against, a misspelt label would quietly choose the wrong rows."""
    declared = dataset.declared
    for check in checks(condition):
        if (column := declared[check.column.text]).type == "label" and not column.levels:
            found = {*table.labels(check.column.text).levels, column.pool and column.pool.into}  # of the whole file
            for term in check.against:
                if term.kind != "column" and term.text not in found:
                    yield f"`where` names {term.text}, which no row has as its {check.column.text}"


def _checked(check: Check, table: Table) -> NDArray[np.int8]:
    values = table.columns[check.column.text]
    if check.operator == "is missing":
        return np.where(present(values), FALSE, TRUE).astype(np.int8)
    against = check.against or (Term("boolean", "true"),)
    sides = [table.columns[term.text] if term.kind == "column" else term for term in (check.column, *against)]
    texts = {
        text for side in sides for text in ([side.text] if isinstance(side, Term) else getattr(side, "levels", ()))
    }
    ranked = {text: rank for rank, text in enumerate(sorted(texts))}  # ISO dates sort as text

    def numbers(side: Any) -> Any:
        if isinstance(side, Coded):
            return np.array([*map(ranked.get, side.levels), np.nan], float)[side.codes]
        if not isinstance(side, Term):
            return side
        if isinstance(values, Coded):
            return ranked[side.text]
        return float(side.text == "true" if side.kind == "boolean" else side.text)

    left, *others = map(numbers, sides)
    if check.operator == "in":
        holds = np.isin(left, others)
    else:
        holds = _COMPARE.get(check.operator, operator.eq)(left, others[0])
    return np.where(np.isnan(left) | np.isnan(others[0]), UNKNOWN, np.where(holds, TRUE, FALSE)).astype(np.int8)
