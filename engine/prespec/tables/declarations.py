"""How a spec declares its datasets and panels. Types are declared or follow from the role, never guessed."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from prespec.errors import suggestion
from prespec.syntax.direction import Easier, Neutral
from prespec.syntax.model import Digest, FilePath, Identifier, Labels, LabelSet, Model, Null, Text, invalid
from prespec.syntax.proving import Range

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
        "A value outside it fails the `integrity` gate.",
    )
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

    @field_validator("type", mode="before")
    @classmethod
    def _type_follows_role(cls, given: Any, info: ValidationInfo) -> Any:
        if given is not None:
            return given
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


class Panel(Model):
    """A list of features, frozen in the lock."""

    path: Annotated[FilePath, Neutral()] = Field(
        description="A table with the columns `feature`, `frozen_direction` (1 or -1, the expected sign of case minus "
        "reference) and, to be scored, `rank_weight` (positive). Best first. It must lie inside the project."
    )
