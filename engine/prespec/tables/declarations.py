"""How a spec declares its datasets and panels. What concerns one column alone is in `columns`."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from prespec.errors import suggestion
from prespec.syntax.direction import Easier, Neutral
from prespec.syntax.model import Digest, FilePath, Identifier, LabelSet, Model, Text, invalid
from prespec.syntax.proving import Range
from prespec.tables.columns import Column, ColumnOrRole, ColumnSet, ColumnType, Role
from prespec.tables.steps import Joins, Wide

__all__ = ["Column", "ColumnSet", "ColumnType", "Dataset", "Panel", "Role"]

_SHEET = "The sheet to read, if the file is a workbook. By default, the only one that has the columns."


class Dataset(Model):
    """A table of data. Columns that are not declared are not read."""

    path: FilePath = Field(
        description="A CSV, TSV, Parquet, Excel, SPSS, Stata or SAS file, relative to the spec. "
        "A sealed file need not exist before the run."
    )
    sheet: Text | None = Field(None, description=_SHEET)
    access: Literal["sealed", "open"] = Field(
        "sealed", description="`sealed` outcomes stay unseen until the run. An `open` dataset is frozen in the lock."
    )
    sha256: Annotated[Digest | None, Easier("absent")] = Field(
        None, description="Pins the file's exact bytes. Any other file is refused."
    )
    key: LabelSet = Field(
        (), description="Columns that together name one row. An empty or repeated key fails the `integrity` gate."
    )
    columns: dict[Text, ColumnOrRole] = Field(default_factory=dict, description="Columns by their name in the file.")
    column_sets: dict[Identifier, ColumnSet] = Field(
        default_factory=dict, description="Groups of columns that are declared alike."
    )
    wide: Wide | None = Field(None, description="For a matrix, with a column for each sample or feature.")
    join: Joins = Field((), description="Another dataset whose columns are added to this one, or a list of them.")

    @property
    def sealed(self) -> bool:
        return self.access == "sealed"

    @property
    def long(self) -> bool:
        """Whether each row is one measurement of one feature."""
        return bool(self.with_role("feature") and self.with_role("outcome"))

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        vars(copy).pop("declared", None)
        return copy

    @cached_property
    def declared(self) -> Mapping[str, Column]:
        """Every column, those of the sets included, in order of name."""
        in_sets = {name: group for group in self.column_sets.values() for name in group.columns}
        return dict(sorted({**self.columns, **in_sets}.items()))

    @property
    def as_read(self) -> Self:
        """The table that its file gives: melted, but with no copies, joined columns or changed values."""
        copies = {name: column.source for name, column in self.columns.items() if column.source}
        read = self._with_each(lambda column: column.as_read)
        columns = {name: column for name, column in read.columns.items() if name not in copies}
        key = tuple(sorted({copies.get(name, name) for name in self.key}))
        return read.model_copy(update={"columns": columns, "key": key, "join": ()})

    @property
    def plain(self) -> bool:
        """Whether its prepared columns are simply those of its file."""
        return not self.wide and self.as_read == self

    @property
    def as_prepared(self) -> Self:
        """Its own columns, as gates and analyses get them."""
        return self._with_each(lambda column: column.as_prepared).model_copy(update={"join": (), "wide": None})

    @property
    def without_ranges(self) -> Self:
        return self._with_each(lambda column: column.model_copy(update={"range": None}))

    def _with_each(self, change: Callable[[Column], Column]) -> Self:
        parts: dict[str, Mapping[str, Column]] = {"columns": self.columns, "column_sets": self.column_sets}
        return self.model_copy(
            update={field: {name: change(column) for name, column in part.items()} for field, part in parts.items()}
        )

    def beside(self, other: "Dataset") -> Self:
        """With the further columns of another. It is sealed if either is."""
        own = self.declared.keys()
        sets = {
            name: group
            for name, group in other.column_sets.items()
            if name not in self.column_sets and own.isdisjoint(group.columns)
        }
        placed = own | {name for group in sets.values() for name in group.columns}
        columns = {name: column.alone for name, column in other.declared.items() if name not in placed}
        access = other.access if other.sealed else self.access
        return self.model_copy(
            update={"columns": self.columns | columns, "column_sets": self.column_sets | sets, "access": access}
        )

    def with_range(self, name: str, needed: Range) -> Self:
        """The same, but that a column with no range has this one. So has the rest of its set, if it is in one."""
        sets = (("column_sets", key) for key, group in self.column_sets.items() if name in group.columns)
        field, key = next(sets, ("columns", name))
        parts = getattr(self, field)
        if not (column := parts[key]).numeric:
            return self
        ends = tuple(float(end) if math.isfinite(end) else None for end in (needed.low, needed.high))
        ranged = column.model_copy(
            update={"range": column.range or ends, "type": "integer" if needed.whole else column.type}
        )
        return self.model_copy(update={field: {**parts, key: ranged}})

    def with_role(self, role: Role) -> list[str]:
        return [name for name, column in self.declared.items() if column.role == role]

    @model_validator(mode="after")
    def _columns_are_consistent(self) -> Self:
        seen = set(self.columns)
        for group in self.column_sets.values():
            if twice := sorted(seen.intersection(group.columns)):
                raise invalid(f"column `{twice[0]}` is declared twice", at="column_sets")
            seen.update(group.columns)
        if not seen:
            raise invalid("this dataset declares no columns", "add `columns`, such as `columns: {yield: outcome}`")
        declared = self.declared
        for name in self.key:
            if name not in declared:
                raise invalid(f"key column `{name}` is not declared", suggestion(name, declared), at="key")
            if declared[name].role == "outcome":
                raise invalid(f"the outcome `{name}` cannot be part of the key", at="key")
        return self

    @model_validator(mode="after")
    def _steps_are_consistent(self) -> Self:
        declared = self.declared
        if any(group.source for group in self.column_sets.values()):
            raise invalid("a set of columns cannot be a copy", "declare each copy under `columns`", at="column_sets")
        for name, column in self.columns.items():
            if column.source:
                _check_copy(name, column, column.source, declared)
        if changed := [name for name in self.key if declared[name].pool or declared[name].centre]:
            raise invalid(f"`{changed[0]}` is pooled or centred, so it cannot name a row", at="key")
        if len({join.dataset for join in self.join}) < len(self.join):
            raise invalid("a dataset is joined twice", "keep one", at="join")
        if self.wide:
            _check_wide(self.wide, self.as_read)
        return self


def _check_copy(name: str, copy: Column, source: str, declared: Mapping[str, Column]) -> None:
    if source not in declared or declared[source].source:
        originals = [other for other, column in declared.items() if not column.source]
        message = f"`{name}` is copied from `{source}`, which is not a declared column of the file"
        raise invalid(message, suggestion(source, originals), at="columns")
    original, kind = declared[source].as_read, copy.as_read.type
    if (original.role == "outcome") != (copy.role == "outcome"):
        message = f"`{name}` is a copy of `{source}`, so both are outcomes or neither is"
        raise invalid(message, "gates and populations see the values of any other role", at="columns")
    if kind not in (original.type, "label") and not (kind == "number" and original.type in ("integer", "boolean")):
        message = f"`{source}` is read with the type {original.type}, so its copy `{name}` cannot have the type {kind}"
        raise invalid(message, "a copy has the same `type`, or `label`", at="columns")


def _check_wide(wide: Wide, read: Dataset) -> None:
    declared = read.declared
    for name in filter(None, (wide.names_to, wide.values_to, wide.rows_to)):
        if name not in declared:
            raise invalid(f"`{name}` is not declared, or is a copy", "declare it under `columns`", at="wide")
    if declared[wide.names_to].role == "outcome" or declared[wide.names_to].type != "label":
        raise invalid(f"`{wide.names_to}` gets columns' names, so it holds labels and is no outcome", at="wide")
    if len(declared) == 2:
        raise invalid("no column says what a row of the matrix is", "declare its feature or ID column", at="wide")
    if read.key and wide.names_to not in read.key:
        raise invalid(f"each row of the file becomes many, so the key needs `{wide.names_to}`", at="key")


class Panel(Model):
    """A list of features, frozen in the lock."""

    path: Annotated[FilePath, Neutral()] = Field(
        description="A table with the columns `feature`, `frozen_direction` (1 or -1, the expected sign of case minus "
        "reference) and, to be scored, `rank_weight` (positive). Best first. It must lie inside the project."
    )
    sheet: Annotated[Text | None, Neutral()] = Field(None, description=_SHEET)
