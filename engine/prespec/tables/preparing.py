"""Turn a table as read into the rows that are analysed, and account for every row that is dropped."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from prespec.tables.declarations import Column, Dataset
from prespec.tables.ordering import in_canonical_order
from prespec.tables.table import Table, present
from prespec.tables.view import View


@dataclass(frozen=True)
class Prepared:
    table: Table
    view: View
    dropped: Mapping[str, int]
    """Rows dropped, by reason. Each row counts under the first reason that applies."""


def prepare(read: Table, dataset: Dataset) -> Prepared:
    """Drop excluded rows, check ranges and fix the row order.

    In a long table, one with a `feature` column, a row with no outcome says only that nothing was measured. It is
    dropped, so that the analyses give one result whether such rows are empty or left out.
    """
    table, dropped = without_excluded(read, dataset)
    listed, outcomes = table, dataset.with_role("outcome")
    if dataset.long:
        measured = np.logical_or.reduce([present(table.columns[name]) for name in outcomes])
        if not measured.all():
            dropped["no value"] = int((~measured).sum())
            table = table.take(measured)
    table = in_canonical_order(table, dataset)
    return Prepared(table, View.of(table, listed, dataset, _out_of_range(table, dataset)), dropped)


def without_excluded(table: Table, dataset: Dataset) -> tuple[Table, dict[str, int]]:
    dropped = {}
    for name, column in dataset.declared.items():
        if column.exclude and (excluded := table.labels(name).positions_in(column.exclude) >= 0).any():
            dropped[f"excluded by {name}"] = int(excluded.sum())
            table = table.take(~excluded)
    return table, dropped


def _out_of_range(table: Table, dataset: Dataset) -> tuple[str, ...]:
    """The columns with a value beyond their `range`, and the outcomes with a label that is not among their `levels`."""

    def breached(name: str, column: Column) -> bool:
        if column.role == "outcome" and column.levels:
            return not table.labels(name).counts().keys() <= set(column.levels)
        low, high = column.range or (None, None)
        below = low is not None and (table.numbers(name) < low).any()
        return bool(below or (high is not None and (table.numbers(name) > high).any()))

    return tuple(name for name, column in dataset.declared.items() if breached(name, column))
