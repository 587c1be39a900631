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
            codes, size = values.codes + 1, len(values.levels) + 1
        else:
            distinct, positions = np.unique(values, return_inverse=True)
            codes, size = positions.astype(np.int32), len(distinct)
        if span * size >= 2**62:
            combined, span = np.unique(combined, return_inverse=True)[1], len(table)
        combined *= size
        combined += codes
        span *= size
    return combined


def in_canonical_order(table: Table, dataset: Dataset) -> Table:
    """Sort by the key and, where that leaves ties, by every other column."""
    for columns in (dataset.key, dict.fromkeys([*dataset.key, *sorted(table.columns)])):
        codes = row_codes(table, columns)
        if (codes[1:] > codes[:-1]).all():
            return table
        order = np.argsort(codes)
        if np.diff(codes[order]).all():
            break
    return table.take(order)
