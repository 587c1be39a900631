"""What the kinds with coefficients share: reference levels, declared contrasts and marginal means.

A kind subclasses `Contrasted`, gives `fixed`, and calls `with_contrasts` in `resolve`, `linear_offers` in `offers` and
`contrasts_in_words` in `describe`. To compute, it takes `matrix(rows)`, fits `values[:, space.kept]`, and hands a
`LinearFit` to `estimates`. Importing this loads nothing numerical.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from prespec.analyses.base import ANY, NOT_NEGATIVE, Offer
from prespec.analyses.endpoints import Endpoint, Spelt
from prespec.analyses.formulas import Crossable, Fits, coefficients_of, known_levels, matrix_of, spelling, terms_of
from prespec.errors import UsageError, joined, listed, suggestion
from prespec.gates.base import Gate
from prespec.stats.endpoints.coding import INTERCEPT, MOST_COLUMNS, check_size
from prespec.syntax.model import Identifier, Labels, LabelSet, Model, Text, invalid
from prespec.syntax.terms import Formula
from prespec.tables.declarations import Dataset
from prespec.tables.limits import Limit
from prespec.tables.scope import Scope

if TYPE_CHECKING:
    from prespec.stats.endpoints.estimability import LinearFit
    from prespec.stats.endpoints.estimates import Estimate
    from prespec.stats.endpoints.model_matrix import ModelMatrix, Setting
    from prespec.tables.table import Table


class Contrast(Model):
    """A comparison of the marginal means of one factor's levels."""

    group: Text = Field("", description="The factor. By default the formula's only treatment.")
    case: LabelSet = Field((), description="The level of interest, or several to average.")
    reference: LabelSet = Field(
        (), description="The level subtracted, or several to average. By default the factor's reference."
    )
    weights: dict[Text, float] = Field(
        default_factory=dict, description="In place of `case` and `reference`, weights on levels that sum to zero."
    )
    at: dict[Text, Text] = Field(
        default_factory=dict,
        description="Holds other factors at a level, or covariates at a value, such as `{visit: week12}`.",
    )

    @model_validator(mode="after")
    def _is_a_comparison(self) -> Self:
        if bool(self.weights) == bool(self.case) or (self.weights and self.reference):
            raise invalid("a contrast needs either `case` and `reference`, or `weights`", "such as `{case: active}`")
        size = sum(map(abs, self.weights.values()))
        if self.weights and not (0 < size < 1e100 and abs(math.fsum(self.weights.values())) <= 1e-12 * size):
            advice = "to average levels, list them under `case` or `reference`"
            raise invalid("the weights must sum to zero, and not all be zero", advice, at="weights")
        return self

    @property
    def on_levels(self) -> dict[str, float]:
        sides = ((self.case, 1), (self.reference, -1))
        return dict(sorted(self.weights.items())) or {one: sign / len(side) for side, sign in sides for one in side}

    def in_words(self) -> str:
        sides = (side[0] if len(side) == 1 else f"the mean of {joined(side)}" for side in (self.case, self.reference))
        weighted = "weighted " + ", ".join(f"{label} {weight:.15g}" for label, weight in self.on_levels.items())
        where = joined(f"{name} {value}" for name, value in sorted(self.at.items()))
        compared = weighted if self.weights else " against ".join(sides)
        return f"{self.group} ({compared})" + f" at {where}" * bool(self.at)


@dataclass(frozen=True)
class Target:
    """A linear function that is on offer, as the statistic `sort[key]`."""

    sort: Literal["coef", "contrast", "mean"]
    key: str
    label: str
    columns: tuple[str, ...] | None
    """For `Offer.contrasts`."""
    at: Mapping[str, "Setting"] | None = None

    @property
    def name(self) -> str:
        return f"{self.sort}[{self.key}]"

    @property
    def is_effect(self) -> bool:
        """Whether it is a difference, and so has a ratio on a logarithmic scale."""
        return self.columns is not None


class Contrasted(Endpoint):
    reference: dict[Text, Text] = Field(
        default_factory=dict,
        description="The reference level of a factor, such as `{dose: placebo}`. By default the first of its `levels`.",
    )
    compare: LabelSet = Field(
        (), description="Factors to compare level by level with their reference, as `contrast[dose=low vs placebo]`."
    )
    contrasts: dict[Identifier, Contrast] = Field(
        default_factory=dict, description="Further comparisons of marginal means, each as `contrast[its name]`."
    )
    means: LabelSet = Field(
        (), description="Factors, or crossings such as `arm:visit`, whose marginal means are given: `mean[dose=low]`."
    )
    factors: dict[Text, Labels] = Field(
        default_factory=dict,
        description="Filled in from the dataset: the formula's factors, each with its declared levels, if any.",
    )

    @property
    @abstractmethod
    def fixed(self) -> Formula:
        """The response and the fixed terms."""

    def with_contrasts(self, scope: Scope) -> Self:
        """Fills in and checks these options. Call it once `dataset` is resolved and the formula has been checked."""
        scope.settle()
        factors = known_levels(self.fixed, scope.datasets[self.dataset])
        if self.factors and self.factors != factors:
            advice = "leave it out, and declare `levels` on the columns"
            scope.report("S301", "`factors` differs from what the dataset declares", "factors", help=advice)
        known = self.model_copy(update={"factors": factors})
        reference = {name: levels[0] for name, levels in factors.items() if levels}
        for name, label in self.reference.items():
            if known._is_factor(scope, name, "reference", name):
                reference[name] = known._label(scope, name, label, "reference", name)
        known._check_listed(scope)
        scope.settle()
        known = known.model_copy(update={"reference": reference})
        contrasts = {name: known._resolved(scope, name) for name in self.contrasts}
        scope.settle()
        known = known.model_copy(update={"contrasts": contrasts})
        known._check_names(scope)
        scope.settle()
        return known

    def targets(self) -> Iterator[Target]:
        """Every coefficient whose meaning the spec fixes, then the contrasts, then the marginal means."""
        for name, term in coefficients_of(terms_of(self.fixed), self.factors, self.reference).items():
            yield Target("coef", name, name, term or None)
        for key, contrast in self._comparisons().items():
            held = {name: value if name in self.factors else float(value) for name, value in contrast.at.items()}
            at: dict[str, Setting] = {**held, contrast.group: contrast.on_levels}
            yield Target("contrast", key, contrast.in_words(), (contrast.group,), at)
        for names in map(self._crossed, self.means):
            for labels in product(*(self.factors[name] for name in names)):
                cell = dict(zip(names, labels, strict=True))
                key = ":".join(f"{name}={label}" for name, label in cell.items())
                yield Target("mean", key, key, None, cell)

    def linear_offers(self, *, df: bool, ratio: str | None = None) -> dict[str, Offer]:
        """`coef[...]`, `contrast[...]` and `mean[...]`. With `ratio`, such as `odds_ratio`, each effect has one too."""
        offers = {}
        for target in self.targets():
            fields = self.effect(se=True, df=df)
            if target.sort == "mean":
                fields = {"value": ANY, "low": ANY, "high": ANY, "se": NOT_NEGATIVE} | (
                    {"df": NOT_NEGATIVE} if df else {}
                )
            noun = {"coef": "coefficient of", "contrast": "contrast of", "mean": "marginal mean at"}[target.sort]
            headline = target.sort == "contrast" or (target.is_effect and not (self.compare or self.contrasts))
            offers[target.name] = Offer(
                f"{noun} {target.label}", fields, headline and not ratio, contrasts=target.columns
            )
            if ratio and target.is_effect:
                label = f"{ratio.replace('_', ' ')} for {target.label}"
                offers[f"{ratio}[{target.key}]"] = Offer(
                    label, self.effect(NOT_NEGATIVE), headline, contrasts=target.columns
                )
        return offers

    def contrasts_in_words(self) -> Iterator[str]:
        if self.reference:
            levels = joined(f"{label} for {name}" for name, label in sorted(self.reference.items()))
            yield f"Factors are treatment coded, and the reference is {levels}."
        for name in self.compare:
            yield f"Each level of {name} is compared with {self.reference[name]}."
        for name, contrast in sorted(self.contrasts.items()):
            yield f"Contrast {name} compares levels of {contrast.in_words()}."
        if self.means:
            yield f"Marginal means are given for {joined(self.means)}, with two-sided intervals."
        if self.means or self.compare or self.contrasts:
            yield (
                "Contrasts and marginal means weight equally those levels of the other factors that have rows, and "
                "hold the other covariates at their means over the rows analysed. None is adjusted for multiplicity."
            )

    def named_labels(self) -> dict[tuple[str, str], tuple[str, ...]]:
        return {(self.dataset, name): labels for name, labels in self._named().items()}

    def gates(self) -> dict[str, Gate]:
        gates: dict[str, Gate] = {}
        if undeclared := {name: labels for name, labels in self._named().items() if not self.factors[name]}:
            gates["labels"] = Spelt(dataset=self.dataset, labels=undeclared)
        if not all(self.factors.values()):
            terms = tuple(map(tuple, terms_of(self.fixed)))
            gates["size"] = Fits(dataset=self.dataset, terms=terms, factors=self.factors)
        return gates

    def limits(self, datasets: Mapping[str, Dataset]) -> dict[str, list[Limit]]:
        terms = terms_of(self.fixed)
        crossed = {name for term in terms if len(term) > 1 for name in term}.difference(self.factors)
        return {self.dataset: [Crossable(tuple(sorted(crossed)), terms, self.factors)]} if crossed else {}

    def matrix(self, rows: "Table") -> "ModelMatrix":
        """Of rows that have every predictor. Raises `UsageError` if it is too large."""
        return matrix_of(rows, terms_of(self.fixed), self.factors, self.reference)

    def estimates(self, matrix: "ModelMatrix", fit: "LinearFit", ratio: str | None = None) -> dict[str, "Estimate"]:
        """All of `linear_offers`, for `recorded`. What is not estimable is undefined."""
        from prespec.stats.endpoints.estimates import Inference

        found = {}
        for target in self.targets():
            function = matrix.coefficient(target.key) if target.at is None else matrix.marginal(target.at)
            found[target.name] = fit.estimate(
                function, Inference(self.level) if target.sort == "mean" else self.inference
            )
            if ratio and target.is_effect:
                found[f"{ratio}[{target.key}]"] = found[target.name].exp()
        return found

    def matrix_notes(self, matrix: "ModelMatrix") -> list[str]:
        """Named levels with no rows, and aliasing. No label is told that the spec does not hold."""
        from prespec.stats.endpoints.model_matrix import Factor

        notes, named = [], self._named()
        for name, factor in matrix.variables.items():
            if isinstance(factor, Factor):
                occurring = {factor.levels[code] for code in factor.occurring}
                if absent := [one for one in self.factors[name] or named.get(name, ()) if one not in occurring]:
                    notes.append(
                        f"No row analysed has {name} {listed(absent)}: what needs that level is undefined, and term "
                        "tests and averages are over the levels that have rows."
                    )
        if (rank := matrix.space.rank) < len(matrix.names):
            notes.append(
                f"The model's {len(matrix.names):,} columns have rank {rank:,}: what the data cannot tell apart is "
                "undefined, and a term's test covers only what they can."
            )
        return notes

    def _comparisons(self) -> dict[str, Contrast]:
        return {
            f"{name}={level} vs {base}": Contrast.model_construct(group=name, case=(level,), reference=(base,))
            for name in self.compare
            for level in self.factors[name]
            if level != (base := self.reference[name])
        } | dict(sorted(self.contrasts.items()))

    def _named(self) -> dict[str, tuple[str, ...]]:
        """The labels that these options name, but for those of columns of numbers or booleans."""
        pairs = set(self.reference.items())
        for contrast in self.contrasts.values():
            pairs |= {*contrast.at.items(), *((contrast.group, label) for label in contrast.on_levels)}
        numbers = {variable.name for variable in self.fixed.predictors if variable.factor}
        named = {name: tuple(sorted(label for of, label in pairs if of == name)) for name in sorted(self.factors)}
        return {name: labels for name, labels in named.items() if labels and name not in numbers}

    def _crossed(self, text: str) -> list[str]:
        return [text] if text in self.factors else list(dict.fromkeys(part.strip() for part in text.split(":")))

    def _is_factor(self, scope: Scope, name: str, *at: str) -> bool:
        if name not in self.factors:
            slope = any(variable.name == name for variable in self.fixed.predictors)
            advice = f"to fit its values as levels, write `factor({name})`" if slope else suggestion(name, self.factors)
            scope.report("S103" if slope else "S101", f"`{name}` is not a factor of the formula", *at, help=advice)
        return name in self.factors

    def _label(self, scope: Scope, name: str, given: str, *at: str) -> str:
        """A level, or a covariate's value, as the model spells it."""
        column = scope.datasets[self.dataset].declared[name]
        if (label := spelling(given, column)) is None:
            need = "a number" if column.numeric else "`true` or `false`"
            scope.report("S103", f"`{name}` needs {need}, not `{given}`", *at)
        elif name in self.factors:
            scope.label(self.dataset, name, label, *at)
        return label or given

    def _check_listed(self, scope: Scope) -> None:
        for option, names in (
            *(("compare", [n]) for n in self.compare),
            *(("means", self._crossed(n)) for n in self.means),
        ):
            for name in names:
                if self._is_factor(scope, name, option) and not self.factors[name]:
                    advice = "declare the column's `levels`, or name the labels in `contrasts`"
                    scope.report("S102", f"`{option}` needs to know the levels of `{name}`", option, help=advice)
            if math.prod(len(self.factors.get(name, ())) for name in names) > MOST_COLUMNS:
                scope.report("S301", f"`{option}` asks for more than {MOST_COLUMNS:,} estimates", option)
        try:
            check_size(0, terms_of(self.fixed), {name: len(levels) or 2 for name, levels in self.factors.items()})
        except UsageError as error:
            scope.report("S301", f"this model has more than {MOST_COLUMNS:,} columns", "formula", help=error.help)

    def _resolved(self, scope: Scope, name: str) -> Contrast:
        contrast, here = self.contrasts[name], ("contrasts", name)
        treatments = [n for n in scope.datasets[self.dataset].with_role("treatment") if n in self.factors]
        if not contrast.group and len(treatments) != 1:
            scope.refuse(
                "S102", "`group` must say which factor is compared", *here, help=f"choose from {listed(self.factors)}"
            )
        if not self._is_factor(scope, group := contrast.group or treatments[0], *here, "group"):
            return contrast
        if contrast.case and not contrast.reference and group not in self.reference:
            scope.refuse("S102", f"`{group}` declares no levels, so this contrast needs a `reference`", *here)
        against = contrast.reference or ((self.reference[group],) if contrast.case else ())
        case, reference, weighted = (
            [self._label(scope, group, label, *here, option) for label in labels]
            for option, labels in (("case", contrast.case), ("reference", against), ("weights", contrast.weights))
        )
        if len({*case, *reference, *weighted}) < len(case + reference + weighted):
            scope.report("S301", "a level cannot be compared with itself", *here)
        at, others = {}, [variable.name for variable in self.fixed.predictors if variable.name != group]
        for other, value in contrast.at.items():
            if other in others:
                at[other] = self._label(scope, other, value, *here, "at", other)
            else:
                message = f"`{other}` is not one of the formula's other predictors"
                scope.report("S101", message, *here, "at", other, help=suggestion(other, others))
        weights = dict(zip(weighted, contrast.weights.values(), strict=True))
        sides = {"case": tuple(sorted(case)), "reference": tuple(sorted(reference))}
        return contrast.model_copy(update={"group": group, "weights": weights, "at": at, **sides})

    def _check_names(self, scope: Scope) -> None:
        slopes = {variable.name for variable in self.fixed.predictors} - self.factors.keys()
        for name in sorted(slopes & self.contrasts.keys()):
            scope.report("S301", f"`{name}` already names a coefficient", "contrasts", name, help="rename the contrast")
        for name in sorted(name for name in slopes if name == INTERCEPT or name.partition("=")[0] in self.factors):
            message = f"the coefficient of `{name}` could not be told from another of that name"
            scope.report("S301", message, "formula", help="copy the column under another name, with `from`")
