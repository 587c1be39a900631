"""The parts of a variance model: its latent components and its coefficients."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from prespec.syntax.direction import Neutral
from prespec.syntax.model import FilePath, Model, Text, invalid
from prespec.syntax.terms import Formula
from prespec.tables.declarations import Column

Factors = tuple[tuple[str, str | None], ...]
"""What a coefficient multiplies: columns, each a slope or the indicator of one level."""


class Component(Model):
    """A set of latent effects, one for each level of a column, with one variance."""

    model: Literal["iid", "rw1", "rw2", "besag", "generic0"] = Field(
        "iid",
        description="Independent effects, a random walk, neighbours on a graph, or your own precision matrix.",
    )
    column: Text = Field(
        "",
        description="The column of levels; by default the component's name. Unless they are `iid`, levels are whole "
        "numbers, from 1 for a graph or a matrix, or else stand in the order of the column's `levels`.",
    )
    sum_to_zero: bool | None = Field(None, description="Centre the effects. By default true, except for `generic0`.")
    linear_constraint: bool = Field(False, description="For `rw2`: also remove the linear trend.")
    scale: bool = Field(True, description="Scale the effects so that their typical variance is the component's.")
    graph: Annotated[FilePath | None, Neutral()] = Field(
        None,
        description="For `besag`: a table of edges, or a neighbour list. Frozen in the lock.",
    )
    precision: Annotated[FilePath | None, Neutral()] = Field(
        None, description="For `generic0`: a square table of numbers, positive semi-definite. Frozen in the lock."
    )

    @model_validator(mode="after")
    def _options_suit_the_model(self) -> Self:
        for option, model in (("graph", "besag"), ("precision", "generic0")):
            if getattr(self, option) is None and self.model == model:
                raise invalid(f"a `{model}` component needs a `{option}`", at="model")
            if getattr(self, option) is not None and self.model != model:
                raise invalid(f"only a `{model}` component takes a `{option}`", at=option)
        if self.linear_constraint and (self.model != "rw2" or self.sum_to_zero is False):
            raise invalid("only an `rw2` that sums to zero takes a linear constraint", at="linear_constraint")
        return self


class Coefficient(Model):
    """A normal prior on a coefficient. Covariates are neither centred nor standardised."""

    mean: float = Field(0, description="Its mean.")
    sd: float = Field(1000, gt=0, description="Its standard deviation.")


def coefficients_of(formula: Formula, declared: Mapping[str, Column]) -> Iterator[tuple[str, Factors]]:
    """Each by name, such as `dose` or `arm=active:dose`. A label's first declared level is its reference."""
    for term in formula.terms:
        choices = (
            [(variable.name, level) for level in (declared[variable.name].levels or (None, None))[1:]]
            for variable in term.variables
        )
        for factors in product(*choices):
            yield ":".join(name if level is None else f"{name}={level}" for name, level in factors), factors
