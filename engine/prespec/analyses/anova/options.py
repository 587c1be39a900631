"""The options and statistics of a sequential analysis of variance."""

from collections.abc import Iterable, Mapping
from typing import Literal, Self

from pydantic import Field

from prespec.analyses.base import COUNT, NOT_NEGATIVE, SHARE, Offer, OnOneDataset
from prespec.analyses.formulas import check_formula
from prespec.errors import joined
from prespec.gates.base import Gate, Panels
from prespec.syntax.formula import FormulaText
from prespec.tables.scope import Scope


class Anova(OnOneDataset):
    """Sequential (type I) analysis of variance. Each term is tested, after those before it, against the residual."""

    kind: Literal["anova"] = Field(description="The analysis's kind.")
    formula: FormulaText = Field(
        description="Such as `yield ~ block + variety * dose`. Main effects are fitted first, in the order written. "
        "A column of numbers is one slope unless it is wrapped in `factor()`."
    )
    if_missing: Literal["drop"] = Field("drop", description="Rows that lack a model variable are left out and counted.")

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        dataset = scope.dataset(self.dataset or None)
        check_formula(scope, dataset, self.formula)
        return self.model_copy(update={"dataset": dataset})

    def allows_for(self) -> dict[str, set[str]]:
        return {self.dataset: {variable.name for variable in self.formula.predictors}}

    def describe(self) -> Iterable[str]:
        terms = joined(term.label for term in self.formula.terms) or "none"
        yield f"A sequential (type I) analysis of variance of {self.formula.response.name} in dataset {self.dataset}."
        yield f"After the mean, the terms are fitted in this order: {terms}."
        yield "Each term's F tests what it adds to those before it, against the residual mean square of the full model."
        yield "Rows that lack a model variable are left out and counted."

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        offers = {}
        for part in self.formula.terms:
            term, columns = part.label, tuple(variable.name for variable in part.variables)
            offers[f"f[{term}]"] = Offer(
                f"F for {term}", {"value": NOT_NEGATIVE, "df": COUNT, "p": SHARE}, headline=True, contrasts=columns
            )
            offers[f"df[{term}]"] = Offer(f"degrees of freedom of {term}", {"value": COUNT}, contrasts=())
            offers[f"ss[{term}]"] = Offer(f"sum of squares of {term}", {"value": NOT_NEGATIVE}, contrasts=columns)
            offers[f"ms[{term}]"] = Offer(f"mean square of {term}", {"value": NOT_NEGATIVE}, contrasts=columns)
        return offers | {
            "residual_df": Offer("residual degrees of freedom", {"value": COUNT}, headline=True, contrasts=()),
            "residual_ss": Offer("residual sum of squares", {"value": NOT_NEGATIVE}),
            "residual_ms": Offer("residual mean square", {"value": NOT_NEGATIVE}),
            "r_squared": Offer("share of variance explained", {"value": SHARE}),
            "n": Offer("number of rows analysed", {"value": COUNT}, headline=True, contrasts=()),
        }
