"""The options and statistics of a linear mixed model."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations_with_replacement
from typing import Literal, NamedTuple, Self

from pydantic import Field

from prespec.analyses.base import ANY, COUNT, NOT_NEGATIVE, SHARE, Offer
from prespec.analyses.contrasts import Contrasted
from prespec.analyses.endpoints import IF_MISSING
from prespec.analyses.formulas import check_formula, known_levels, terms_of
from prespec.analyses.mixed.gates import Linked
from prespec.errors import UsageError, joined
from prespec.gates.base import Gate, Panels
from prespec.stats.endpoints.coding import INTERCEPT, check_size, coding, column_names
from prespec.stats.mixed.limits import check_parameters
from prespec.syntax.formula import MixedFormulaText
from prespec.syntax.model import Labels, Text
from prespec.syntax.proving import Range
from prespec.syntax.terms import Formula, RandomTerm, Term
from prespec.tables.scope import Scope


class Component(NamedTuple):
    """An entry of a random term's covariance matrix."""

    name: str
    label: str
    term: int
    row: int
    column: int


class Mixed(Contrasted):
    """A linear mixed model, fitted by REML, with Satterthwaite's degrees of freedom."""

    kind: Literal["mixed"] = Field(description="The analysis's kind.")
    formula: MixedFormulaText = Field(
        description="Fixed terms and at least one random term, such as `yield ~ water * variety + (1 | block / water)` "
        "or `y ~ arm * time + (1 + time | subject)`."
    )
    if_missing: Literal["drop"] = Field(
        description=f"With `drop`, rows that lack a model variable are left out and counted. {IF_MISSING}"
    )
    method: Literal["reml"] = Field("reml", description="Variances are estimated by restricted maximum likelihood.")
    df: Literal["satterthwaite"] = Field("satterthwaite", description="The degrees of freedom of every t and F.")
    test_covariates_at: Literal["mean", "zero"] = Field(
        "zero",
        description="Where a term is tested, if it interacts with a covariate: at zero, as in lmerTest, or at "
        "that covariate's mean.",
    )
    random_factors: dict[Text, Labels] = Field(
        default_factory=dict,
        description="Filled in from the dataset: the factors on the left of a `|`, with their levels, reference first.",
    )

    @property
    def fixed(self) -> Formula:
        return self.formula.fixed

    @property
    def groups(self) -> list[Term]:
        return list(dict.fromkeys(term.group for term in self.formula.random))

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        dataset = scope.dataset(self.dataset or None)
        check_formula(scope, dataset, Formula(self.fixed.response, (Term(self.formula.variables[1:]),)))
        scope.settle()
        for variable in (variable for group in self.groups for variable in group.variables):
            if scope.datasets[dataset].declared[variable.name].role == "outcome":
                message = f"`{variable.name}` is an outcome, so it cannot group the rows"
                scope.report("S103", message, "formula", offset=variable.offset)
        known = self.model_copy(update={"dataset": dataset}).with_contrasts(scope)
        known = known.model_copy(update={"random_factors": known._random_factors(scope)})
        scope.settle()
        known._check_components(scope)
        return known

    def slopes(self, term: RandomTerm) -> list[list[str]]:
        return terms_of(Formula(self.fixed.response, term.slopes))

    def unreduced(self, term: RandomTerm) -> int | None:
        """Which slope has an effect for its reference level too: with no intercept, the first that is a factor."""
        lone = (at for at, (name, *more) in enumerate(self.slopes(term)) if name in self.random_factors and not more)
        return None if term.intercept else next(lone, None)

    def effects(self, term: RandomTerm) -> list[str]:
        """The names of a random term's columns."""
        slopes, names = self.slopes(term), [INTERCEPT] * term.intercept
        for at, (slope, contrasted) in enumerate(zip(slopes, coding(slopes, self.random_factors), strict=True)):
            whole = dict.fromkeys(slope, False)
            names += column_names(slope, whole if at == self.unreduced(term) else contrasted, self.random_factors)
        return names

    def components(self) -> Iterator[Component]:
        for at, term in enumerate(self.formula.random):
            group = term.group.label
            for (row, one), (column, other) in combinations_with_replacement(enumerate(self.effects(term)), 2):
                if row != column:
                    name, label = f"covariance[{one},{other}|{group}]", f"covariance of {one} and {other} by {group}"
                elif term.intercept and not row:
                    name, label = f"variance[{group}]", f"variance of the intercept by {group}"
                else:
                    name, label = f"variance[{one}|{group}]", f"variance of the effect of {one} by {group}"
                yield Component(name, label, at, row, column)

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        offers = {}
        for term, columns in zip(self.fixed.terms, terms_of(self.fixed), strict=True):
            fields = {"value": NOT_NEGATIVE, "df": NOT_NEGATIVE, "p": SHARE}
            offers[f"f[{term.label}]"] = Offer(f"F for {term.label}", fields, headline=True, contrasts=tuple(columns))
            offers[f"df[{term.label}]"] = Offer(f"degrees of freedom of {term.label}", {"value": COUNT}, contrasts=())
        offers |= self.linear_offers(df=True)
        for part in self.components():
            offers[part.name] = Offer(part.label, {"value": NOT_NEGATIVE if part.row == part.column else ANY})
        offers["residual_variance"] = Offer("residual variance", {"value": NOT_NEGATIVE})
        offers["reml_criterion"] = Offer("REML criterion", {"value": ANY})
        offers["singular"] = Offer("the fit lies on the boundary", {"value": Range(0, 1, whole=True)}, boolean=True)
        for label in (group.label for group in self.groups):
            offers[f"groups[{label}]"] = Offer(f"number of levels of {label}", {"value": COUNT}, contrasts=())
        return offers | {"n": Offer("number of rows analysed", {"value": COUNT}, headline=True, contrasts=())}

    def describe(self) -> Iterable[str]:
        yield f"A linear mixed model of {self.fixed.response.name} in dataset {self.dataset}, fitted by REML."
        yield f"Beside the intercept, the fixed terms are: {joined(term.label for term in self.fixed.terms) or 'none'}."
        for term in self.formula.random:
            effects = ["intercept" if name == INTERCEPT else f"effect of {name}" for name in self.effects(term)]
            together = ", which may be correlated" * (len(effects) > 1)
            yield f"Each level of {term.group.label} has its own random {joined(effects)}{together}."
        yield "Random terms and residuals are normal and independent of one another, and residuals have one variance."
        yield (
            "Each fixed term has a type 3 F test, with equal weights over the other factors and with covariates at "
            f"{'zero' if self.test_covariates_at == 'zero' else 'their means'}."
        )
        yield (
            "Every t and F has Satterthwaite's degrees of freedom. A variance estimated as zero is taken as known, so "
            "tests then have the degrees of freedom of the model without it."
        )
        yield from self.contrasts_in_words()
        yield self.sides_in_words() + " An F test has no side." * (self.alternative != "two_sided")
        yield "Rows that lack a model variable are left out and counted; the other rows of their groups are kept."

    def allows_for(self) -> dict[str, set[str]]:
        return {self.dataset: {variable.name for variable in self.formula.variables[1:]}}

    def named_labels(self) -> dict[tuple[str, str], tuple[str, ...]]:
        declared = {(self.dataset, name): tuple(levels) for name, levels in self.random_factors.items()}
        return super().named_labels() | declared

    def gates(self) -> dict[str, Gate]:
        if len(self.groups) == 1:
            return super().gates()
        terms = tuple(
            (tuple(variable.name for variable in term.group.variables), len(self.effects(term)))
            for term in self.formula.random
        )
        return super().gates() | {"random_size": Linked(dataset=self.dataset, terms=terms)}

    def _random_factors(self, scope: Scope) -> dict[str, tuple[str, ...]]:
        slopes = Formula(self.fixed.response, tuple(slope for term in self.formula.random for slope in term.slopes))
        factors = {}
        for name, levels in known_levels(slopes, scope.datasets[self.dataset]).items():
            if levels:
                factors[name] = tuple(dict.fromkeys((self.reference.get(name, levels[0]), *levels)))
            else:
                advice = (
                    f"declare the column's `levels`; for one slope, make it numbers; or write `(1 | group / {name})`"
                )
                scope.report("S102", f"a random effect of `{name}` needs to know its levels", "formula", help=advice)
        if self.random_factors and self.random_factors != factors:
            advice = "leave it out, and declare `levels` on the columns"
            scope.report("S301", "`random_factors` differs from what is declared", "random_factors", help=advice)
        return factors

    def _check_components(self, scope: Scope) -> None:
        counts = {name: len(levels) for name, levels in self.random_factors.items()}
        try:
            for term in self.formula.random:
                check_size(0, self.slopes(term), counts)
            check_parameters(len(self.effects(term)) for term in self.formula.random)
        except UsageError as error:
            scope.refuse("S301", error.message, "formula", help=error.help)
        if not all(map(self.effects, self.formula.random)):
            scope.report("S301", "a random term has no effects, since its factor has one level", "formula")
        names = [part.name for part in self.components()]
        if repeated := [name for name in names if names.count(name) > 1]:
            advice = "copy the column under another name, with `from`"
            scope.report("S301", f"two variances would both be called `{repeated[0]}`", "formula", help=advice)
