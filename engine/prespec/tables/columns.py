"""How a spec declares one column. Types are declared or follow from the role, never guessed."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from prespec.syntax.direction import Easier
from prespec.syntax.model import Labels, LabelSet, Model, Null, Text, invalid
from prespec.tables.steps import CentreOrAverage, Pool, Transform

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
