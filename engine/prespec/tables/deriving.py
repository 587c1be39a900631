"""The steps that change one column's values. None raises, and none depends on row order."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from prespec.tables import cells
from prespec.tables.declarations import Column
from prespec.tables.ordering import row_codes
from prespec.tables.steps import Centre, Pool, Transform
from prespec.tables.table import Coded, Numbers, Table, Values, present

_FUNCTIONS: dict[Transform, Callable[[Numbers], Numbers]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "logit": lambda x: np.log(x) - np.log1p(-x),
    "asin_sqrt": lambda x: np.arcsin(np.sqrt(x)),
    "asinh": np.arcsinh,
    "reciprocal": lambda x: np.where(x > 0, 1 / x, np.nan),
}


def copied(values: Values, column: Column) -> Values:
    """A column as it was read, under another declaration: its type, its `missing` codes and its labels' spellings."""
    if column.type not in ("label", "date"):
        assert not isinstance(values, Coded), "validation lets no label be copied as a number"
        return np.where(np.isin(values, cells.missing_numbers(column)), np.nan, values)
    if not isinstance(values, Coded):
        distinct, codes = np.unique(values + 0.0, return_inverse=True)
        values = _relabelled(codes, [cells.number_text(value) or None for value in distinct.tolist()])
    key = cells.spaced if column.letter_case == "keep" else cells.loose
    known = (*(column.levels or ()), *column.exclude)
    meant: dict[str, str | None] = {key(label): label for label in known} | dict.fromkeys(map(key, column.missing))
    return _relabelled(values.codes, [one if one in known else meant.get(key(one), one) for one in values.levels])


def as_boolean(labels: Coded, column: Column) -> Numbers:
    """Missing where a label is under neither list."""
    return np.select(
        [labels.positions_in(column.true_if) >= 0, labels.positions_in(column.false_if) >= 0], [1, 0], np.nan
    )


def transformed(values: Numbers, transform: Transform) -> Numbers:
    """Missing outside the transform's domain."""
    with np.errstate(all="ignore"):
        return _finite(_FUNCTIONS[transform](values))


def centred(table: Table, name: str, centre: Centre) -> Numbers:
    """Missing where a row is in no group."""
    values, result = table.numbers(name), np.full(len(table), np.nan)
    rows = np.flatnonzero(np.logical_and.reduce([present(table.columns[one]) for one in (name, *centre.by)]))
    if not len(rows):
        return result
    groups = row_codes(table, centre.by)
    rows = rows[np.lexsort((values[rows], groups[rows]))]  # sorted values also make each sum one fixed sum
    starts = np.flatnonzero(np.diff(groups[rows], prepend=-1))
    ordered, sizes = values[rows], np.diff(starts, append=len(rows))
    with np.errstate(all="ignore"):
        if centre.on == "mean":
            averages = np.add.reduceat(ordered, starts) / sizes
        else:
            averages = ordered[starts + (sizes - 1) // 2] / 2 + ordered[starts + sizes // 2] / 2
        result[rows] = ordered - np.repeat(averages, sizes)
    return _finite(result)


def pooled(table: Table, name: str, pool: Pool) -> Coded:
    labels = counted = table.labels(name)
    if pool.unit:
        first = np.unique(row_codes(table, [name, pool.unit]), return_index=True)[1]
        counted = labels[first[present(table.columns[pool.unit][first])]]
    counts = counted.counts()
    return _relabelled(labels.codes, [one if counts.get(one, 0) >= pool.below else pool.into for one in labels.levels])


def _relabelled(codes: NDArray[np.integer], labels: Sequence[str | None]) -> Coded:
    return Coded.of([*labels, None])[codes]  # the last serves code -1


def _finite(values: Numbers) -> Numbers:
    return np.where(np.isfinite(values), values, np.nan)
