"""Give each row the columns of its one partner in another table. Row order never decides."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from prespec.tables.cells import loose, spaced
from prespec.tables.declarations import Column, Dataset
from prespec.tables.ordering import row_codes
from prespec.tables.table import Coded, Table, Values, present

Rows = NDArray[np.intp]


def partners(table: Table, other: Table, on: Sequence[str]) -> Rows:
    """For each row, the first row of `other` with its key, or -1."""
    both = Table({name: stacked(table.columns[name], other.columns[name]) for name in on})
    codes = row_codes(both, on)
    here, (keys, first) = codes[: len(table)], np.unique(codes[len(table) :], return_index=True)
    at = np.searchsorted(keys, here)
    found = (np.append(keys, -1)[at] == here) & np.logical_and.reduce([present(table.columns[name]) for name in on])
    return np.where(found, np.append(first, -1)[at], -1)


def spelt_like(other: Table, table: Table, on: Sequence[str], sides: Sequence[Dataset]) -> Table:
    """`other`, with its keys spelt as in `table`. Each file was read alone, so one label may have two spellings."""
    columns = dict(other.columns)
    for name in on:
        pair, theirs = [side.declared[name] for side in sides], columns[name]
        if isinstance(theirs, Coded) and (twins := _twins(theirs.levels, table.labels(name).levels, pair)):
            columns[name] = Coded.of([*(twins.get(label, label) for label in theirs.levels), None])[theirs.codes]
    return Table(columns)


def _twins(theirs: Sequence[str], ours: Sequence[str], pair: Sequence[Column]) -> dict[str, str]:
    """As within a file, spellings are one label if that is declared, or if letter case is ignored."""
    cases = {column.letter_case for column in pair}
    declared = {loose(label) for column in pair for label in (*(column.levels or ()), *column.exclude)}
    if "keep" in cases or not (declared or "ignore" in cases):
        return {}
    alike: dict[str, tuple[list[str], list[str]]] = {}
    for side, labels in enumerate((theirs, ours)):
        for label in labels:
            if (shared := loose(label)) not in declared:
                shared = spaced(label).casefold() if "ignore" in cases else label
            alike.setdefault(shared, ([], []))[side].append(label)
    return {there[0]: here[0] for there, here in alike.values() if len(there) == len(here) == 1}


def beside(table: Table, other: Table, rows: Rows) -> Table:
    """With the further columns of `other`, which are missing where a row is -1."""
    further = {name: picked(values, rows) for name, values in other.columns.items() if name not in table.columns}
    return Table({**table.columns, **further})


def with_keys(table: Table, keys: Table) -> Table:
    """With one more row for each of these keys, missing in every other column."""
    nowhere = np.full(len(keys), -1)
    return Table(
        {
            name: stacked(values, keys.columns[name] if name in keys.columns else picked(values, nowhere))
            for name, values in table.columns.items()
        }
    )


def picked(values: Values, rows: Rows) -> Values:
    if isinstance(values, Coded):
        return Coded(np.append(values.codes, np.int32(-1))[rows], values.levels)
    return np.append(values, np.nan)[rows]


def stacked(first: Values, second: Values) -> Values:
    if isinstance(first, Coded) and isinstance(second, Coded):
        levels = tuple(sorted({*first.levels, *second.levels}))
        return Coded(np.concatenate([first.positions_in(levels), second.positions_in(levels)]), levels)
    assert not isinstance(first, Coded), "validation lets only columns of one type be matched"
    assert not isinstance(second, Coded), "likewise"
    return np.concatenate([first, second])
