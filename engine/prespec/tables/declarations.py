"""How a spec declares its datasets and panels. Types are declared or follow from the role, never guessed."""

import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from prespec.errors import suggestion
from prespec.syntax.direction import Easier, Neutral
from prespec.syntax.model import Digest, FilePath, Identifier, Labels, LabelSet, Model, Null, Text, invalid
from prespec.syntax.proving import Range
from prespec.tables.steps import CentreOrAverage, Joins, Pool, Transform, Wide

Role = Literal["outcome", "treatment", "design", "covariate", "feature", "id", "date", "text"]
ColumnType = Literal["label", "number", "integer", "boolean", "date"]
Bound = Annotated[float | None, BeforeValidator(lambda end: None if isinstance(end, Null) else end)]

_TYPE_OF_ROLE: dict[str, ColumnType] = {"outcome": "number", "covariate": "number", "date": "date"}


class Column(Model):
    """One column of a dataset. `name: role` is short for `name: {role: role}`."""

    role: Role = Field(description="What the column is. Gates and messages never see the values of an `outcome`.")
    levels: Labels | None = Field(
        None, description="The labels that may occur. Any other label, or an empty cell, fails the `levels` gate."
    )
    true_if: LabelSet = Field((), description="The labels that mean true. They make the column a boolean.")
    false_if: LabelSet = Field(
        (), description="The labels that mean false. A label under neither list fails the `integrity` gate."
    )
    type: ColumnType = Field(
        None,
        validate_default=True,
        description="How its cells are read. By default outcomes and covariates are numbers (labels if they have "
        "`levels`), a `date` is a date, and the rest are labels.",
    )
    exclude: LabelSet = Field((), description="Rows with one of these labels are dropped before the gates.")
    missing: LabelSet = Field(
        (), description="Codes that mean a missing value, such as `-999`, besides an empty cell and the usual `NA`."
    )
    range: Annotated[tuple[Bound, Bound] | None, Easier("absent")] = Field(
        None,
        description="The least and greatest possible value, both allowed; `null` leaves an end open. "
        "A value outside it fails the `integrity` gate. It applies before `transform` and `centre`.",
    )
    source: Text | None = Field(
        None,
        alias="from",
        description="Makes it a copy of another declared column, as that was read. A copy of an outcome is an outcome.",
    )
    transform: Transform | None = Field(
        None, description="Replaces each value. One outside the function's domain fails the `integrity` gate."
    )
    centre: CentreOrAverage | None = Field(None, description="Subtracts a mean or median, after any `transform`.")
    pool: Pool | None = Field(None, description="Gives the rare labels one label.")
    design_class: Literal["environment", "block", "coordinate"] | None = Field(
        None,
        alias="class",
        description="What a design column is to a clone, which gives up coordinates first and environments last. "
        "By default it follows from the column's name.",
    )
    letter_case: Literal["check", "ignore", "keep"] = Field(
        "check",
        description="For undeclared labels that differ only in letter case: `check` refuses the file, `ignore` takes "
        "them as one label, and `keep` as different ones.",
    )

    @property
    def numeric(self) -> bool:
        return self.type in ("number", "integer")

    @property
    def changed(self) -> bool:
        """Whether its prepared values are not those that were read."""
        return bool(self.true_if or self.transform or self.centre or self.pool)

    @property
    def as_read(self) -> Self:
        """Before its values are changed."""
        if not self.changed:
            return self
        labels = {"type": "label", "levels": (*self.false_if, *self.true_if)} if self.true_if else {}
        undone = {"true_if": (), "false_if": (), "transform": None, "centre": None, "pool": None}
        return self.model_copy(update=undone | labels)

    @property
    def alone(self) -> "Column":
        """Apart from its set, if it is one."""
        return Column.model_construct(**{field: getattr(self, field) for field in Column.model_fields})

    @property
    def as_prepared(self) -> Self:
        return self.model_copy(update={"type": "number", "range": None}) if self.transform or self.centre else self

    @field_validator("type", mode="before")
    @classmethod
    def _type_follows_role(cls, given: Any, info: ValidationInfo) -> Any:
        if given is not None:
            return given
        if info.data.get("true_if") or info.data.get("false_if"):
            return "boolean"
        return "label" if info.data.get("levels") else _TYPE_OF_ROLE.get(info.data.get("role", ""), "label")

    @model_validator(mode="after")
    def _options_suit_the_type(self) -> Self:
        if self.exclude and self.role == "outcome":
            raise invalid(
                "rows cannot be excluded by their outcome", "declare such codes under `missing`", at="exclude"
            )
        for option in ("levels", "exclude"):
            if getattr(self, option) and self.type != "label":
                raise invalid(f"`{option}` needs a column of labels", "add `type: label`", at=option)
        if self.design_class and self.role != "design":
            raise invalid("only a design column has a `class`", at="class")
        if self.levels == ():
            raise invalid("`levels` is empty, so no row could pass", "list the labels, or leave it out", at="levels")
        for option, others in (("exclude", self.levels or ()), ("missing", (*(self.levels or ()), *self.exclude))):
            if both := sorted(set(getattr(self, option)) & set(others)):
                raise invalid(f"`{both[0]}` is under `{option}` and is also declared as a label", "keep one", at=option)
        if self.range is not None:
            low, high = self.range
            if not self.numeric:
                raise invalid("`range` needs a column of numbers", "add `type: number`", at="range")
            if low is not None and high is not None and low > high:
                raise invalid("no value lies in this range", "write the least value first", at="range")
        return self

    @model_validator(mode="after")
    def _steps_suit_the_type(self) -> Self:
        if bool(self.true_if) != bool(self.false_if):
            help = "list both, so that a misspelt label cannot count as the other answer"
            raise invalid("`true_if` and `false_if` go together", help, at="true_if" if self.true_if else "false_if")
        if self.true_if and self.type != "boolean":
            raise invalid("`true_if` makes a boolean", "leave out `type`", at="type")
        for option, others in (("false_if", self.true_if), ("missing", (*self.true_if, *self.false_if))):
            if both := sorted(set(getattr(self, option)) & set(others)):
                raise invalid(f"`{both[0]}` is under `{option}` and has another meaning too", "keep one", at=option)
        for option in ("transform", "centre"):
            if getattr(self, option) and not self.numeric:
                raise invalid(f"`{option}` needs a column of numbers", "add `type: number`", at=option)
        if self.pool and (self.type != "label" or self.role not in ("design", "covariate")):
            raise invalid("`pool` needs a design column or a covariate, of labels", at="pool")
        if self.pool and self.levels:
            help = "keep `levels` here, and pool a copy that is made with `from`"
            raise invalid("the data decide which labels are left after pooling, so it has no `levels`", help, at="pool")
        if self.pool and self.pool.into in (*self.exclude, *self.missing):
            raise invalid(f"`{self.pool.into}` is excluded or missing", "pool `into` another label", at="pool")
        return self


class ColumnSet(Column):
    """Many columns declared alike, under one name."""

    columns: Labels = Field(min_length=1, description="The columns' names.")


ColumnOrRole = Annotated[
    Column,
    BeforeValidator(
        lambda given: {"role": given} if isinstance(given, str) else given, json_schema_input_type=Column | Role
    ),
]


class Dataset(Model):
    """A table of data. Columns that are not declared are not read."""

    path: FilePath = Field(
        description="A CSV, TSV (either may be gzipped) or Parquet file, relative to the spec. "
        "A sealed file need not exist before the run."
    )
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

    @property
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
    originals = [other for other, column in declared.items() if not column.source]
    if source not in originals:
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
