"""What a gate may know of a dataset: labels, counts and which cells are filled.

A view is built without the outcomes' values, so no gate can use or reveal one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from prespec.tables.declarations import Dataset
from prespec.tables.ordering import count_distinct, first_rows, row_codes
from prespec.tables.table import Coded, Table, present


@dataclass(frozen=True)
class View:
    dataset: Dataset
    table: Table
    """The prepared rows. Each outcome is replaced by a label that says only whether it is present."""
    listed: Table
    """The same, with the rows of a long table that hold no value."""
    out_of_range: tuple[str, ...]
    faults: tuple[str, ...] = ()
    """What else its preparation found wrong, in words that hold no value."""
    others: Mapping[str, "View"] = field(default_factory=dict)
    """For a gate that compares datasets, the views of all of them."""

    @classmethod
    def of(cls, table: Table, listed: Table, dataset: Dataset, out_of_range: tuple[str, ...]) -> Self:
        def blind(rows: Table) -> Table:
            hidden = {
                name: Coded(present(rows.columns[name]).astype(np.int32) - 1, ("present",))
                for name in dataset.with_role("outcome")
            }
            return Table({**rows.columns, **hidden})

        return cls(dataset, blind(table), blind(listed), out_of_range)

    def empty(self, columns: Sequence[str]) -> int:
        """Rows with an empty cell in any of the columns."""
        return int((~np.logical_and.reduce([present(self.table.columns[name]) for name in columns])).sum())

    def distinct(self, columns: Sequence[str]) -> int:
        """How many different combinations of these columns occur."""
        return count_distinct(row_codes(self.table, columns))

    def counts(self, column: str, unit: str | None = None) -> dict[str, int]:
        """Rows, or distinct units, per label. A row with no unit belongs to none."""
        labels = self.table.labels(column)
        if unit is None:
            return labels.counts()
        first = _first_rows(self.table, [column, unit])
        return labels[first[present(self.table.columns[unit][first])]].counts()

    def missing(self, column: str, by: str | None) -> list[tuple[int, int]]:
        """Cells missing and cells in all, for each label of `by` or for the whole table.

        In a long table an absent row is a missing outcome too: every feature that the file lists is due for
        every unit that it lists.
        """
        rows, key = self.listed, self.dataset.key or [*self.dataset.with_role("feature"), *self.dataset.with_role("id")]
        grouping = [by] if by else []
        group = np.unique(row_codes(rows, grouping), return_inverse=True)[1]

        def distinct_in_group(columns: list[str]) -> NDArray[np.intp]:
            return np.bincount(group[_first_rows(rows, [*grouping, *columns])])

        due = np.bincount(group)
        features = [name for name in key if self.dataset.declared[name].role == "feature"]
        units = [name for name in key if name not in features]
        if features and units and self.dataset.declared[column].role == "outcome":
            # A group of features is due for every unit, a group of units for every feature, and any other in itself.
            of_features, of_units = (
                len(_first_rows(rows, [*grouping, *part])) == len(_first_rows(rows, part)) for part in (features, units)
            )
            features_due = len(_first_rows(rows, features)) if of_units else distinct_in_group(features)
            units_due = len(_first_rows(rows, units)) if of_features and not of_units else distinct_in_group(units)
            due = np.maximum(due, features_due * units_due)
        filled = np.bincount(group[present(rows.columns[column])], minlength=len(due))
        return list(zip((due - filled).tolist(), due.tolist(), strict=True))


def _first_rows(table: Table, columns: Sequence[str]) -> NDArray[np.intp]:
    """One row for each combination of the columns that occurs."""
    return first_rows(row_codes(table, columns))
