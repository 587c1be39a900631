"""The options and statistics of a linear, logistic or Poisson regression."""

from collections.abc import Iterable, Mapping
from typing import Literal, Self

from pydantic import Field

from prespec.analyses.base import COUNT, NOT_NEGATIVE, SHARE, Offer
from prespec.analyses.contrasts import Contrasted
from prespec.analyses.endpoints import IF_MISSING
from prespec.analyses.formulas import check_formula
from prespec.errors import joined
from prespec.gates.base import Gate, Panels
from prespec.syntax.formula import FormulaText
from prespec.syntax.model import Text
from prespec.syntax.proving import Range
from prespec.syntax.terms import Formula
from prespec.tables.scope import NUMERIC, Scope

_POSITIVE = Range(1e-300)
_OUTCOMES = {"logistic": Range(0, 1, whole=True), "poisson": COUNT}


class Regression(Contrasted):
    """A linear, logistic or Poisson model, with coefficients, term tests, contrasts and marginal means."""

    kind: Literal["regression"] = Field(description="The analysis's kind.")
    formula: FormulaText = Field(
        description="Such as `y ~ baseline + site + arm`. A column of numbers is one slope unless it is wrapped in "
        "`factor()`."
    )
    family: Literal["linear", "logistic", "poisson"] | None = Field(
        None, description="The model. By default `linear` for an outcome of numbers, and `logistic` for a boolean."
    )
    exposure: Text | None = Field(
        None, description="For `poisson`, a column of positive times or sizes. Its logarithm is the offset."
    )
    errors: Literal["classical", "hc0", "hc1", "hc2", "hc3"] | None = Field(
        None,
        description="The standard errors: the model's own, or a sandwich that allows unequal variance. By default "
        "`classical`, or `hc1` with a `cluster`.",
    )
    cluster: Text | None = Field(None, description="Rows that share a value of this column may be correlated.")
    test_covariates_at: Literal["mean", "zero"] = Field(
        "mean",
        description="Where a term is tested, if it interacts with a covariate: at that covariate's mean, or at zero "
        "as in R's type 3 tables.",
    )
    if_missing: Literal["drop"] = Field(
        description=f"`drop` leaves out and counts the rows that lack a model variable. {IF_MISSING}"
    )

    @property
    def fixed(self) -> Formula:
        return self.formula

    @property
    def ratio(self) -> str | None:
        """What the exponential of an effect is called."""
        return {"logistic": "odds_ratio", "poisson": "rate_ratio"}.get(self.family or "")

    @property
    def natural(self) -> str | None:
        """What a marginal mean is called on the outcome's own scale."""
        return {"logistic": "probability", "poisson": "rate"}.get(self.family or "")

    @property
    def has_df(self) -> bool:
        return self.family == "linear" or self.cluster is not None

    @property
    def has_likelihood_ratios(self) -> bool:
        """They rest on the model's own variance, so they are not given beside errors that distrust it."""
        return self.family != "linear" and self.errors == "classical"

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        dataset = scope.dataset(self.dataset or None)
        check_formula(scope, dataset, self.formula)
        if self.exposure:
            scope.column(dataset, self.exposure, "exposure", types=NUMERIC)
        if self.cluster:
            scope.column(dataset, self.cluster, "cluster", role="design")
        scope.settle()
        binary = scope.datasets[dataset].declared[self.formula.response.name].type == "boolean"
        family = self.family or ("logistic" if binary else "linear")
        errors = self.errors or ("hc1" if self.cluster else "classical")
        resolved = self.model_copy(update={"dataset": dataset, "family": family, "errors": errors})
        resolved._check_choices(scope)
        return resolved.with_contrasts(scope)

    def ranges(self) -> dict[tuple[str, str], Range]:
        needs = {self.formula.response.name: _OUTCOMES.get(self.family or ""), self.exposure or "": _POSITIVE}
        return {(self.dataset, name): need for name, need in needs.items() if name and need}

    def allows_for(self) -> dict[str, set[str]]:
        return {self.dataset: {variable.name for variable in self.formula.predictors} | {self.cluster or ""} - {""}}

    def describe(self) -> Iterable[str]:
        terms = joined(term.label for term in self.formula.terms) or "a constant"
        model = "Poisson" if self.family == "poisson" else self.family
        yield f"A {model} regression of {self.formula.response.name} on {terms}, in dataset {self.dataset}."
        if self.exposure:
            yield f"The logarithm of {self.exposure} is the offset, so rates are per unit of it."
        if self.ratio:
            scale = "log odds" if self.family == "logistic" else "log rate"
            yield (
                f"Coefficients, contrasts and marginal means are on the scale of the {scale}. One that separation "
                "sends to infinity is undefined, and the others are those of the limit."
            )
        yield from self.contrasts_in_words()
        yield self._errors_in_words()
        yield self.sides_in_words()
        if self.formula.terms:
            tests = "Wald and likelihood-ratio tests" if self.has_likelihood_ratios else "a Wald test"
            place = "its mean" if self.test_covariates_at == "mean" else "zero"
            yield (
                f"Each term has {tests} of type 3, with no direction, and with any covariate that it interacts with "
                f"at {place}."
            )
        yield "Rows that lack a model variable are left out and counted."

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        offers = self.linear_offers(df=self.has_df, ratio=self.ratio)
        for target in self.targets():
            if target.sort == "mean" and self.natural:
                fields = dict.fromkeys(("value", "low", "high"), SHARE if self.family == "logistic" else NOT_NEGATIVE)
                offers[f"{self.natural}[{target.key}]"] = Offer(f"{self.natural} at {target.label}", fields)
        for term in self.formula.terms:
            offers |= self._term_offers(term.label, tuple(variable.name for variable in term.variables))
        return offers | self._fit_offers()

    def _term_offers(self, term: str, columns: tuple[str, ...]) -> dict[str, Offer]:
        fields = {"value": NOT_NEGATIVE, "df": COUNT, "p": SHARE}
        wald = {name: of for name, of in fields.items() if name != "df" or self.has_df}
        offers = {
            f"f[{term}]": Offer(f"Wald F for {term}", wald, headline=True, contrasts=columns),
            f"df[{term}]": Offer(f"degrees of freedom of {term}", {"value": COUNT}, contrasts=()),
        }
        if self.has_likelihood_ratios:
            offers[f"likelihood_ratio[{term}]"] = Offer(
                f"likelihood-ratio chi-square for {term}", fields, contrasts=columns
            )
        return offers

    def _fit_offers(self) -> dict[str, Offer]:
        if self.family == "linear":
            offers = {
                "sigma": Offer("residual standard deviation", {"value": NOT_NEGATIVE}),
                "r_squared": Offer("share of variance explained", {"value": SHARE}),
            }
        else:
            offers = {
                "deviance": Offer("residual deviance", {"value": NOT_NEGATIVE}),
                "log_likelihood": Offer("log-likelihood", {"value": Range(high=0)}),
                "dispersion": Offer("Pearson dispersion", {"value": NOT_NEGATIVE}),
                "separated": Offer("number of rows fitted perfectly", {"value": COUNT}),
            }
        # Under separation these counts depend on the outcome.
        blind = () if self.family == "linear" else None
        offers["residual_df"] = Offer("residual degrees of freedom", {"value": COUNT}, contrasts=blind)
        if self.cluster:
            offers["clusters"] = Offer("number of clusters", {"value": COUNT}, headline=True, contrasts=blind)
        return offers | {"n": Offer("number of rows analysed", {"value": COUNT}, headline=True, contrasts=())}

    def _errors_in_words(self) -> str:
        if self.cluster:
            factor = "G/(G - 1)" + " and (n - 1)/(n - k)" * (self.errors == "hc1")
            return (
                f"Standard errors are clustered by {self.cluster}, with the variance scaled by {factor}. Tests and "
                "intervals are Wald's, on t with G - 1 degrees of freedom for G clusters."
            )
        errors = "the model's own" if self.errors == "classical" else f"robust ({str(self.errors).upper()})"
        against = "t with the residual degrees of freedom" if self.has_df else "the normal distribution"
        return f"Rows are independent, and standard errors are {errors}. Tests and intervals are Wald's, on {against}."

    def _check_choices(self, scope: Scope) -> None:
        if self.exposure and self.family != "poisson":
            scope.report("S301", "only a Poisson model has an `exposure`", "exposure", help="add `family: poisson`")
        elif self.exposure == self.formula.response.name:
            scope.report("S301", "the outcome cannot be its own exposure", "exposure")
        if self.cluster and self.errors not in ("hc0", "hc1"):
            advice = "leave `errors` out, or write `hc0` or `hc1`"
            scope.report("S301", f"clustered errors cannot be `{self.errors}`", "errors", help=advice)
        if self.cluster and scope.datasets[self.dataset].declared[self.cluster].role == "treatment":
            message = f"`{self.cluster}` is a treatment, so each of its arms would be a single cluster"
            scope.report("S301", message, "cluster", help="name the unit whose rows are correlated, such as the clinic")
