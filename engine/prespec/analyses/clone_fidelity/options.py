"""The options and statistics of the check of a conditional clone."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, Self

from pydantic import Field

from prespec.analyses.base import COUNT, NOT_NEGATIVE, SHARE, Offer, OnOneDataset
from prespec.analyses.formulas import MEASURED, check_formula
from prespec.errors import joined
from prespec.gates.base import Gate, Panels
from prespec.syntax.direction import Moves
from prespec.syntax.formula import FormulaText
from prespec.syntax.model import LabelSet, Share
from prespec.syntax.proving import Range
from prespec.tables.declarations import Dataset
from prespec.tables.scope import Scope

CHECKS = {
    "allocation": "check that the clones keep the allocation",
    "missing_cells": "check that the clones keep the missing cells",
    "blocking": "check that the clones keep the design's effects",
    "treatment": "check that the clones keep the treatment means",
    "strict": "strict check of the clones",
}


def cloned_columns(dataset: Dataset) -> list[str]:
    return [
        name
        for name, column in dataset.declared.items()
        if column.role in ("outcome", "covariate") and column.type in MEASURED
    ]


class CloneFidelity(OnOneDataset):
    """Draws conditional clones of a designed experiment, and checks that a linear model finds the same in them."""

    kind: Literal["clone_fidelity"] = Field(description="The analysis's kind.")
    formula: FormulaText = Field(
        description="The model fitted to the real table and to each clone, such as `yield ~ site / block + variety`."
    )
    treatments: LabelSet = Field(
        (), description="Every `treatment` column of the dataset: their level means are compared. May be left out."
    )
    ladder: Literal["hierarchy", "levels"] = Field(
        "hierarchy",
        description="How design columns leave a stratum that is too small. `hierarchy` gives up coordinates, blocks "
        "and then environments, and carries their effects as shifts. `levels` gives up the column with the most "
        "levels first, and carries nothing.",
    )
    clones: int = Field(20, ge=1, le=1000, description="How many clones the medians are taken over.")
    f_floor: Annotated[Share, Moves({"blocking": -1, "strict": -1})] = Field(
        0.5, description="The share of a term's real F that the clones' median must reach, if the real F is 2 or more."
    )
    correlation_floor: Annotated[Share, Moves({"treatment": -1, "strict": -1})] = Field(
        0.7, description="The least median correlation of clone and real treatment means, if a treatment is detected."
    )

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        name = scope.dataset(self.dataset or None)
        dataset = scope.datasets[name]
        check_formula(scope, name, self.formula)
        scope.settle()
        treatments, cloned = dataset.with_role("treatment"), cloned_columns(dataset)
        if dataset.long:
            scope.refuse("S103", f"this needs one column for each outcome, but `{name}` has a `feature` column")
        if not treatments:
            scope.column(name, None, "treatments", role="treatment")
        elif self.treatments and list(self.treatments) != treatments:
            scope.report(
                "S103", f"`treatments` must be every treatment column of `{name}`", "treatments", help="leave it out"
            )
        for variable in self.formula.predictors:
            role = dataset.declared[variable.name].role
            if role not in ("treatment", "design") and (variable.factor or variable.name not in cloned):
                message = f"a clone does not keep the levels of `{variable.name}`, which has the role `{role}`"
                advice = "give it the role `design` or `treatment`"
                scope.report("S103", message, "formula", help=advice, offset=variable.offset)
        return self.model_copy(update={"dataset": name, "treatments": tuple(treatments)})

    def describe(self) -> Iterable[str]:
        terms = joined(term.label for term in self.formula.terms) or "none"
        yield f"A check of what conditional clones of dataset {self.dataset} keep of {self.formula.response.name}."
        yield f"Clones drawn by the {self.ladder} ladder: {self.clones}. Outcomes and covariates are drawn jointly."
        yield f"The real table and each clone get a sequential analysis of variance, with these terms: {terms}."
        yield "Allocation and missing cells: both must be exactly the real table's in every clone."
        yield f"Blocking: a design term with a real F of 2 or more must keep {self.f_floor:g} of it, in the median."
        yield (
            f"Treatment: the level means of {joined(self.treatments)} must keep their spread within a factor of 2. "
            "If a treatment term has a real F of 2 or more, they must also correlate with the real means at "
            f"{self.correlation_floor:g} or more; of two levels, the same one must lead in most clones."
        )
        yield (
            "Strict: besides all that, every term must meet the floor and stay at or under twice (its real F + 1), "
            "the residual mean square must stay within a factor of 2, and no clone may copy the real rows."
        )

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        truth = {"value": Range(0, 1, whole=True)}
        offers = {name: Offer(words, truth, headline=True, boolean=True) for name, words in CHECKS.items()}
        for term in (term.label for term in self.formula.terms):
            offers[f"f_original[{term}]"] = Offer(f"real F for {term}", {"value": NOT_NEGATIVE})
            offers[f"f_clone[{term}]"] = Offer(f"clones' median F for {term}", {"value": NOT_NEGATIVE})
        for column in self.treatments:
            means = f"clone and real means of {column}"
            offers[f"correlation[{column}]"] = Offer(f"median correlation of {means}", {"value": Range(-1, 1)})
            offers[f"spread[{column}]"] = Offer(f"median ratio of the spreads of {means}", {"value": NOT_NEGATIVE})
            offers[f"same_top[{column}]"] = Offer(
                f"share of clones with the real top level of {column}", {"value": SHARE}
            )
        return offers | {
            "residual_ratio": Offer("median ratio of clone to real residual mean square", {"value": NOT_NEGATIVE}),
            "n": Offer("number of rows in the model", {"value": COUNT}),
        }
