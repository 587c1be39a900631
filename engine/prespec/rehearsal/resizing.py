"""Give a layout more or fewer independent units, in the same proportions by arm."""

from dataclasses import dataclass

import numpy as np

from prespec.analyses.variation import lies_within, units_of
from prespec.errors import UsageError
from prespec.rehearsal.layouts import Codes, check_rows
from prespec.tables.declarations import Dataset
from prespec.tables.ordering import group_codes
from prespec.tables.table import Coded, Table, Values


@dataclass(frozen=True)
class Units:
    table: Table
    dataset: Dataset
    column: str | None
    of_row: Codes
    by_arm: list[Codes]

    @classmethod
    def of(cls, table: Table, dataset: Dataset, column: str | None, group: str | None) -> "Units":
        of_row = units_of(table, [column] if column else [])
        arm = np.zeros(of_row.max() + 1, np.intp)
        if group:
            arm[of_row] = arms = group_codes(table, [group])
            arm *= (arm[of_row] == arms).all()  # a unit with several arms is in none
        return cls(table, dataset, column, of_row, [np.flatnonzero(arm == one) for one in np.unique(arm)])

    @property
    def size(self) -> int:
        return min(map(len, self.by_arm))

    @property
    def words(self) -> str:
        equal = len(set(map(len, self.by_arm))) == 1
        where = "" if len(self.by_arm) == 1 else " in each arm" if equal else " in the smallest arm"
        return (f"units ({self.column})" if self.column else "rows") + where

    @property
    def resizable(self) -> bool:
        return self._fixed() is None

    def resized(self, size: int) -> Table:
        """Units are taken in turn, and again under new names once they run out."""
        if size == self.size:
            return self.table
        if why := self._fixed():
            raise UsageError(f"{why}, so the size cannot change", "name another `rehearsal.unit`, or try no other size")
        check_rows(len(self.table) * size // self.size)
        copies = np.zeros(self.of_row.max() + 1, np.intp)
        for units in self.by_arm:
            whole, rest = divmod(round(len(units) * size / self.size), len(units))
            copies[units] = whole + (np.arange(len(units)) < rest)
        each = copies[self.of_row]
        rows = np.repeat(np.arange(len(each)), each)
        copy = np.arange(len(rows)) - (np.cumsum(each) - each)[rows]
        columns = dict(self.table.take(rows).columns)
        return Table(columns | {name: _renamed(columns[name], copy) for name in self._naming()})

    def _fixed(self) -> str | None:
        if self.column and self.dataset.declared[self.column].levels:
            return f"`{self.column}` declares its levels"
        if self.dataset.key and self._naming().isdisjoint(self.dataset.key):
            return "no column of the key can name a new unit"
        return None

    def _naming(self) -> set[str]:
        """The columns that tell a unit from its copy, with the groupings that lie within a unit."""
        declared = self.dataset.declared
        names = {*self.dataset.with_role("id"), *filter(None, [self.column])}
        free = [name for name, of in declared.items() if of.role in ("design", "text") and not of.levels]
        for name in free if self.of_row.any() else ():
            if declared[name].type == "label" and lies_within(group_codes(self.table, [name]), self.of_row):
                names.add(name)
        if names.isdisjoint(self.dataset.key):
            names.update([name for name in self.dataset.key if name in free][-1:])
        return names


def _renamed(values: Values, copy: Codes) -> Values:
    if not isinstance(values, Coded):
        return values + copy * (np.nanmax(values) - np.nanmin(values) + 1)
    labels = [f"{label} ({at + 1})" if at else label for at in range(copy.max() + 1) for label in values.levels]
    return Coded.of([*labels, None])[np.where(values.codes < 0, -1, copy * len(values.levels) + values.codes)]
