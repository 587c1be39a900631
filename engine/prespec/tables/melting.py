"""Between a matrix in a file and the long table that it stands for.

A matrix's column names may be samples' names, so a message gives a column's number instead.
"""

import re
from collections.abc import Collection, Sequence

import numpy as np

from prespec.errors import DataError
from prespec.tables.cells import clean, loose, unguard
from prespec.tables.joining import picked
from prespec.tables.ordering import row_codes
from prespec.tables.steps import Wide
from prespec.tables.table import Coded, Table

_FIRST_CELL = re.compile(rb'("[^"\r\n]*"|[^,;\t\r\n]*)([,;\t])')


def with_first_name(text: bytes, name: str) -> bytes:
    """Name the column of row names. In the first line, R and pandas leave its cell empty, or leave it out."""
    if not (first := _FIRST_CELL.match(text)) or loose(cell := first[1].decode().strip('"')) == loose(name):
        return text
    quoted = ('"' + name.replace('"', '""') + '"').encode()
    return quoted + (first[2] + text if cell else text[first.end(1) :])


def matrix_columns(header: Sequence[str], taken: Collection[int], wide: Wide, name: str) -> dict[int, str]:
    """The label of each column of the matrix, by its position in the header."""
    labels = {at: wide.label(unguard(clean(text))) for at, text in enumerate(header) if at not in taken}
    if not (found := {at: label for at, label in labels.items() if label is not None}):
        help = "`*` stands for any text and `?` for one character; letter case counts"
        raise DataError(f"{name} has no column that matches the pattern `{wide.pattern}`", help)
    return found


def refuse_unnamed(names: Coded, positions: Sequence[int], name: str) -> None:
    first: dict[int, int] = {}
    for code, at in zip(names.codes.tolist(), positions, strict=True):
        if code < 0:
            raise DataError(f"{name}: the name of column {at + 1} reads as missing", "rename it, or `skip` it")
        if first.setdefault(code, at) != at:
            raise DataError(f"{name}: columns {first[code] + 1} and {at + 1} have one name", "remove or rename one")


def as_matrix(table: Table, wide: Wide, row_key: Sequence[str]) -> Table:
    """One row for each value of `row_key`, which takes its other cells from the first row that has it."""
    _, first, row = np.unique(row_codes(table, row_key), return_index=True, return_inverse=True)
    names, (start, end) = table.labels(wide.names_to), wide.trimmed
    cells = np.full((len(names.levels), len(first)), -1)
    cells[names.codes, row] = np.arange(len(table))
    values = picked(table.columns[wide.values_to], cells.ravel())
    places, used = np.arange(cells.size).reshape(cells.shape), names.counts()
    matrix = {f"{start}{label}{end}": values[places[at]] for at, label in enumerate(names.levels) if label in used}
    melted = (wide.names_to, wide.values_to)
    return Table({name: column[first] for name, column in table.columns.items() if name not in melted} | matrix)
