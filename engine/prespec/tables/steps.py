"""How a spec declares the steps that prepare a dataset. `docs/preparing.md` gives their order."""

import math
from fnmatch import fnmatchcase
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from prespec.syntax.conditions import ConditionText
from prespec.syntax.model import Identifier, LabelSet, Model, PositiveCount, Text, invalid

Transform = Literal["log", "log2", "log10", "log1p", "sqrt", "logit", "asin_sqrt", "asinh", "reciprocal"]


class Scale(NamedTuple):
    noun: str
    domain: str
    low: float = -math.inf
    high: float = math.inf


SCALES: dict[Transform, Scale] = {
    "log": Scale("natural logarithm", "above 0", 0),
    "log2": Scale("logarithm to base 2", "above 0", 0),
    "log10": Scale("logarithm to base 10", "above 0", 0),
    "log1p": Scale("natural logarithm after adding 1", "above -1", -1),
    "sqrt": Scale("square root", "at least 0", 0),
    "logit": Scale("logit", "above 0 and below 1", 0, 1),
    "asin_sqrt": Scale("arcsine square root, in radians", "from 0 to 1", 0, 1),
    "asinh": Scale("inverse hyperbolic sine", "a number"),
    "reciprocal": Scale("reciprocal", "above 0", 0),
}


class Centre(Model):
    """Subtracts an average from each value. `centre: median` is short for `centre: {on: median}`."""

    on: Literal["mean", "median"] = Field(description="The average, taken over the values that are present.")
    by: LabelSet = Field((), description="Take it within each group of these columns. By default over all rows.")


CentreOrAverage = Annotated[
    Centre,
    BeforeValidator(
        lambda given: {"on": given} if isinstance(given, str) else given,
        json_schema_input_type=Centre | Literal["mean", "median"],
    ),
]


class Pool(Model):
    """Gives the rare labels of a column one label. Outcomes have no part in the counting."""

    below: PositiveCount = Field(description="A label is rare if its count is below this.")
    into: Text = Field("other", description="The label that the rare ones get.")
    unit: Text | None = Field(
        None, description="Count the distinct values of this column. By default rows are counted."
    )


class Join(Model):
    """Adds to each row the columns of its one partner in another dataset."""

    dataset: Identifier = Field(description="The other dataset. A repeated key there fails its `integrity` gate.")
    on: LabelSet = Field(min_length=1, description="The columns, declared in both, that partners share.")
    if_unmatched: Literal["fail", "drop"] = Field(
        "fail", description="For a row here with no partner: `fail` the `integrity` gate, or `drop` and count it."
    )
    if_unused: Literal["fail", "add", "ignore"] = Field(
        "fail",
        description="For a row there with no row here: `fail` the `integrity` gate, `add` a row whose own cells are "
        "missing, or `ignore` and count it.",
    )


Joins = Annotated[
    tuple[Join, ...],
    BeforeValidator(
        lambda given: (given,) if isinstance(given, dict) else given, json_schema_input_type=list[Join] | Join
    ),
]


class Wide(Model):
    """A matrix, read as one row for each of its cells."""

    pattern: Text = Field(
        description="The names of the matrix's columns, where `*` is any text and `?` any one character. "
        "A declared column never matches."
    )
    names_to: Text = Field(description="The declared column that gets those names.")
    values_to: Text = Field(description="The declared column that gets the cells.")
    rows_to: Text | None = Field(
        None, description="The declared column that gets the row names, where a text file's first column has no name."
    )
    skip: LabelSet = Field((), description="Names or patterns of columns that match, but are no part of the matrix.")
    trim: bool = Field(False, description="Cut from each name the pattern's fixed start and end, as in `LFQ *`.")

    @model_validator(mode="after")
    def _is_a_pattern(self) -> Self:
        if not {"*", "?"} & set(self.pattern):
            raise invalid("this pattern matches only one name", "write `*` for any text, as in `S*`", at="pattern")
        if self.names_to == self.values_to or self.rows_to in (self.names_to, self.values_to):
            raise invalid("the names and the values need a column each", at="values_to")
        return self

    @property
    def trimmed(self) -> tuple[str, str]:
        """What is cut from the start and from the end of a name."""
        fixed = self.pattern.replace("?", "*").split("*")
        return (fixed[0], fixed[-1]) if self.trim else ("", "")

    def label(self, name: str) -> str | None:
        """The label that a column of this name gives, if it is one of the matrix's."""

        def fits(pattern: str) -> bool:
            return fnmatchcase(name, pattern.replace("[", "[[]"))

        if not name or not fits(self.pattern) or any(map(fits, self.skip)):
            return None
        return name.removeprefix(self.trimmed[0]).removesuffix(self.trimmed[1])


class Population(Model):
    """Some of a dataset's prepared rows. A gate or an analysis names it as its `dataset`."""

    dataset: Identifier = Field(
        "", description="The dataset or population that it is drawn from. May be left out where there is one dataset."
    )
    where: ConditionText = Field(
        description='The condition that its rows meet, such as `age >= 50 and site in ["A", "B"]`. It may not name '
        "an outcome. A row for which it is unknown is left out."
    )
