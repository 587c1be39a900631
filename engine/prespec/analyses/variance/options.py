"""The options and statistics of Bayesian variance partitioning."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, SerializeAsAny

from prespec.analyses.base import ANY, COUNT, NOT_NEGATIVE, SHARE, FrozenFile, Offer, OnOneDataset
from prespec.analyses.formulas import check_formula
from prespec.analyses.priors import Prior
from prespec.analyses.variance.gates import Layout
from prespec.analyses.variance.limits import WithinPrior
from prespec.analyses.variance.parts import Coefficient, Component, coefficients_of
from prespec.analyses.variance.structures import freeze_graph, freeze_precision
from prespec.errors import Diagnostic, Place, UsageError, joined, percent, suggestion
from prespec.gates.base import Gate, Panels
from prespec.stats.variance.trees import PriorTree
from prespec.syntax.formula import FormulaText
from prespec.syntax.model import Identifier, Labels, Probability, Slug, Text, invalid, tidy
from prespec.syntax.proving import Range
from prespec.syntax.rules import RuleText
from prespec.tables.declarations import Dataset
from prespec.tables.limits import Limit
from prespec.tables.scope import NUMERIC, Scope

MAX_DRAWS = 200_000
MAX_COEFFICIENTS = 500
_LINKS = {"gaussian": "Gaussian", "binomial": "binomial (logit link)", "poisson": "Poisson (log link)"}


def _named_or_written(given: Any) -> str | Prior | None:
    if isinstance(given, dict):
        return Prior.model_validate(given)
    if given is not None and not isinstance(given, str):
        raise invalid("`prior` is the name of one of the spec's `priors`")
    return given and tidy(given)


class VariancePartition(OnOneDataset):
    """The posterior of a latent Gaussian model whose variances have a prior tree."""

    kind: Literal["variance"] = Field(description="The analysis's kind.")
    family: Literal["gaussian", "binomial", "poisson"] = Field(
        "gaussian", description="The likelihood. A Gaussian model's residual is the component `eps`."
    )
    formula: FormulaText = Field(
        description="The response and the fixed effects, such as `y ~ dose` or `y ~ 1`. A label needs its `levels`."
    )
    intercept: bool = Field(True, description="Whether the model has an intercept.")
    coefficients: dict[Text, Coefficient] = Field(
        default_factory=dict, description="Priors by coefficient, `intercept` included."
    )
    components: dict[Identifier, Component] = Field(min_length=1, description="The latent components, by name.")
    order: Labels = Field(
        (), description="The components' order, which fixes the splits' printed names. By default by name."
    )
    prior: Annotated[
        SerializeAsAny[Prior] | str | None, PlainValidator(_named_or_written, json_schema_input_type=Prior | str | None)
    ] = Field(
        None, description="The name of one of `priors`, or a prior written out. By default every default of a prior."
    )
    trials: Text | None = Field(
        None, description="For `binomial`: the column of trials. A boolean response needs none."
    )
    exposure: Text | None = Field(None, description="For `poisson`: the column of exposures. By default 1.")
    probabilities: dict[Slug, RuleText] = Field(
        default_factory=dict, description="Events whose posterior probability is wanted, such as `share[eps] < 0.5`."
    )
    level: Probability = Field(0.95, description="The level of the equal-tailed credible intervals.")
    draws: int = Field(
        4000, ge=100, le=MAX_DRAWS, description="The least number of effective draws behind each summary."
    )
    if_missing: Literal["drop"] = Field("drop", description="Rows that lack a model variable are left out and counted.")

    @cached_property
    def tree(self) -> PriorTree:
        assert isinstance(self.prior, Prior), "resolving writes the prior out"
        return self.prior.over(self.order, self.family)

    @property
    def variables(self) -> list[str]:
        """The columns that a row needs."""
        names = [*(v.name for v in self.formula.variables), *(part.column for part in self.components.values())]
        return list(dict.fromkeys([*names, *filter(None, (self.trials, self.exposure))]))

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        dataset = scope.dataset(self.dataset or None)
        check_formula(scope, dataset, self.formula)
        components = {}
        for name, part in sorted(self.components.items()):
            inner = scope.at(*scope.place, "components", name)
            column = inner.column(dataset, part.column or name, "column", role="design")
            scope.mistakes.extend(inner.mistakes)
            centred = part.model != "generic0" if part.sum_to_zero is None else part.sum_to_zero
            components[name] = part.model_copy(update={"column": column, "sum_to_zero": centred})
        for option, family in (("trials", "binomial"), ("exposure", "poisson")):
            if (given := getattr(self, option)) and self.family != family:
                scope.report("S103", f"`{option}` is for the `{family}` family", option)
            elif given:
                scope.column(dataset, given, option, types=NUMERIC)
        if (order := self.order or tuple(components)) and sorted(order) != list(components):
            scope.report(
                "S101", "`order` must list each component once", "order", help=f"they are {joined(components)}"
            )
        scope.settle()
        response = scope.datasets[dataset].declared[self.formula.response.name]
        if self.family == "binomial" and not self.trials and response.type != "boolean":
            scope.report("S102", "a binomial count needs `trials`", "family", help="name its column of trials")
        resolved = self.model_copy(
            update={
                "dataset": dataset,
                "components": components,
                "order": order,
                "coefficients": self._all_coefficients(scope, dataset),
                "prior": self._canonical_prior(scope, order),
            }
        )
        resolved._check_events(scope)
        return resolved

    def _all_coefficients(self, scope: Scope, dataset: str) -> dict[str, Coefficient]:
        declared = scope.datasets[dataset].declared
        for variable in self.formula.predictors:
            column = declared[variable.name]
            if not column.levels and (variable.factor or column.type in ("label", "date")):
                help = "declare it as a label with `levels`, the reference first; or make it a number, or a component"
                scope.refuse("S103", f"the levels of `{variable.name}` are not declared", "formula", help=help)
        names = ["intercept"] * self.intercept
        for name, _ in coefficients_of(self.formula, declared):
            if name in names or len(names) == MAX_COEFFICIENTS:
                limit = f"a model may have {MAX_COEFFICIENTS} coefficients, each with a name of its own"
                scope.refuse("S103", f"the coefficient `{name}` is one too many", "formula", help=limit)
            names.append(name)
        for name in self.coefficients.keys() - set(names):
            scope.report(
                "S101", f"there is no coefficient `{name}`", "coefficients", name, help=suggestion(name, names)
            )
        return {name: self.coefficients.get(name) or Coefficient() for name in sorted(names)}

    def _canonical_prior(self, scope: Scope, order: tuple[str, ...]) -> Prior:
        prior: object = self.prior or Prior()
        owner = scope.at(*scope.place, "prior")
        if isinstance(name := self.prior, str):
            if name not in scope.priors:
                scope.refuse("S101", f"there is no prior `{name}`", "prior", help=suggestion(name, scope.priors))
            prior, owner = scope.priors[name], scope.at("priors", name)
        assert isinstance(prior, Prior)
        try:
            tree = prior.over(order, self.family)
        except UsageError as error:
            owner.report("S120", error.message, help=error.help)
            scope.mistakes.extend(owner.mistakes)
            scope.settle()
        if tree.defaulted and len(tree.components) > 1:
            message, help = "no tree is given, so the variance is shared alike among all components", "declare a prior"
            scope.mistakes.append(Diagnostic("S121", message, scope.place, help, "warning", at_key=True))
        return Prior.canonical(tree)

    def _check_events(self, scope: Scope) -> None:
        known = self.quantities()
        for name, rule in self.probabilities.items():
            for reference in rule.references:
                if (
                    reference.analysis
                    or reference.field != "value"
                    or reference.statistic not in known
                    or reference in rule.flags
                ):
                    message = f"an event compares quantities of this model, and `{reference}` is not used as one"
                    scope.report(
                        "S110",
                        message,
                        "probabilities",
                        name,
                        help=suggestion(reference.statistic, known),
                        offset=reference.offset,
                    )

    def quantities(self) -> dict[str, tuple[str, Range]]:
        """What has a posterior, by statistic, with its name in words and its range."""
        tree, found = self.tree, {}
        for key in (*tree.components, *(split.key for split in tree.splits)):
            found[f"sd[{key}]"] = f"standard deviation of {key}", NOT_NEGATIVE
            found[f"share[{key}]"] = f"share of {key} in the total variance", SHARE
        found |= {
            f"weight[{c}]": (f"weight of {c} in {split.key}", SHARE) for split in tree.splits for c in split.children
        }
        return found | {f"coef[{name}]": (f"coefficient of {name}", ANY) for name in sorted(self.coefficients)}

    def printed_prior(self) -> str:
        names = sorted(self.coefficients, key=lambda name: name != "intercept")
        return self.tree.summary({name: (self.coefficients[name].mean, self.coefficients[name].sd) for name in names})

    def restated(self) -> dict[str, list[str]]:
        lines = (line.strip() for line in self.tree.summary().splitlines())
        return {"prior": [line for line in lines if line and not line.endswith(":")]}

    def describe(self) -> Iterable[str]:
        response, size = self.formula.response.name, self.trials or self.exposure
        yield f"Bayesian variance partitioning of {response} in dataset {self.dataset}."
        sizes = f", with the {'trials' if self.trials else 'exposures'} in {size}" if size else ""
        yield f"The likelihood is {_LINKS[self.family]}{sizes}."
        for name in self.order:
            part = self.components[name]
            traits = ["summing to zero" if part.sum_to_zero else "not centred"]
            traits += ["with no linear trend"] * part.linear_constraint
            traits += [] if part.model == "iid" else ["scaled" if part.scale else "not scaled"]
            traits += [f"from {path}" for path in (part.graph, part.precision) if path]
            yield f"Component {name} is {part.model} over {part.column}, {joined(traits)}."
        lines = (line.strip() for line in self.printed_prior().splitlines())
        yield from (line for line in lines if line and not line.endswith(":"))
        for name, rule in sorted(self.probabilities.items()):
            yield f"The probability {name} is the posterior probability that {rule}."
        yield (
            f"Estimates are posterior medians with {percent(self.level)} equal-tailed intervals, from at least "
            f"{self.draws:,} effective draws. If the sampler's diagnostics fail, they are all undefined."
        )
        yield "Rows that lack a model variable are left out and counted."

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        offers = {
            f"probability[{name}]": Offer(
                f"posterior probability of {name}", {"value": SHARE, "mc_error": NOT_NEGATIVE}, headline=True
            )
            for name in sorted(self.probabilities)
        }
        first = {f"sd[{name}]" for name in self.tree.components}
        for name, (words, bounds) in self.quantities().items():
            fields = dict.fromkeys(("value", "low", "high"), bounds) | dict.fromkeys(("se", "mc_error"), NOT_NEGATIVE)
            offers[name] = Offer(words, fields, headline=name in first)
        return offers | {"n": Offer("number of rows analysed", {"value": COUNT})}

    def files(self) -> dict[Place, FrozenFile]:
        kinds = (("graph", freeze_graph), ("precision", freeze_precision))
        return {
            ("components", name, option): FrozenFile(path, freeze)
            for name, part in sorted(self.components.items())
            for option, freeze in kinds
            if (path := getattr(part, option))
        }

    def ranges(self) -> dict[tuple[str, str], Range]:
        counts = (self.formula.response.name, self.trials) if self.family != "gaussian" else ()
        needs = {(self.dataset, name): COUNT for name in counts if name}
        return needs | ({(self.dataset, self.exposure): Range(1e-300)} if self.exposure else {})

    def ceilings(self) -> dict[tuple[str, str], str]:
        return {(self.dataset, self.formula.response.name): self.trials} if self.trials else {}

    def limits(self, datasets: Mapping[str, Dataset]) -> dict[str, list[Limit]]:
        by_default = self.family == "gaussian" and self.coefficients.get("intercept") == Coefficient()
        return {self.dataset: [WithinPrior(self, datasets[self.dataset])]} if by_default else {}

    def read_by_name(self) -> set[tuple[str, str]]:
        return {(self.dataset, part.column) for part in self.components.values() if part.model != "iid"}

    def gates(self) -> dict[str, Gate]:
        return {"layout": Layout(dataset=self.dataset, analysis=self)}
