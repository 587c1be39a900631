"""Number and order rows by their content, so that nothing depends on where a row stood in its file."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from prespec.tables.declarations import Dataset
from prespec.tables.table import Coded, Table


def row_codes(table: Table, columns: Iterable[str]) -> NDArray[np.int64]:
    """One integer per row, equal where `columns` are equal and rising with them. Missing is a value like any other."""
    combined, span = np.zeros(len(table), np.int64), 1
    for name in columns:
        values = table.columns[name]
        if isinstance(values, Coded):
            codes, size, offset = values.codes, len(values.levels) + 1, 1
        else:
            distinct, positions = np.unique(values, return_inverse=True)
            codes, size, offset = positions.astype(np.int32), len(distinct), 0
        if span * size >= 2**62:
            combined, span = np.unique(combined, return_inverse=True)[1], len(table)
        combined *= size
        combined += codes
        combined += offset
        span *= size
    return combined


def first_rows(codes: NDArray[np.int64]) -> NDArray[np.intp]:
    """One row for each code that occurs, in order of code."""
    if len(codes) and (most := codes.max()) < 4 * len(codes) < 2**31:  # few enough to index directly, with no sort
        row = np.full(most + 1, -1, np.int32)
        row[codes] = np.arange(len(codes), dtype=np.int32)
        return row[row >= 0].astype(np.intp)
    return np.unique(codes, return_index=True)[1]


def count_distinct(codes: NDArray[np.int64]) -> int:
    if len(codes) and (most := codes.max()) < 16 * len(codes):
        seen = np.zeros(most + 1, np.bool_)
        seen[codes] = True
        return int(np.count_nonzero(seen))
    return len(first_rows(codes))


def group_codes(table: Table, columns: Iterable[str]) -> NDArray[np.intp]:
    """As `row_codes`, but from 0 with none left out."""
    return np.unique(row_codes(table, columns), return_inverse=True)[1]


def in_canonical_order(table: Table, dataset: Dataset) -> Table:
    """Sort by the key and, where that leaves ties, by every other column."""
    for columns in (dataset.key, dict.fromkeys([*dataset.key, *sorted(table.columns)])):
        codes = row_codes(table, columns)
        if (codes[1:] > codes[:-1]).all():
            return table
        if len(order := first_rows(codes)) == len(codes):
            return table.take(order)
    return table.take(np.argsort(codes))
