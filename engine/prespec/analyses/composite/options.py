"""The options and statistics of a composite index."""

from collections.abc import Iterable, Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from prespec.analyses.base import ANY, COUNT, NOT_NEGATIVE, SHARE, Offer, OnOneDataset, Provided
from prespec.analyses.composite.gates import Units
from prespec.analyses.composite.limits import Anchored
from prespec.analyses.formulas import MEASURED
from prespec.errors import joined, percent, suggestion
from prespec.gates.automatic import Integrity
from prespec.gates.base import Gate, Panels
from prespec.syntax.model import Identifier, LabelSet, Model, Share, Text, invalid
from prespec.syntax.proving import Range
from prespec.tables.declarations import Dataset
from prespec.tables.limits import Limit
from prespec.tables.scope import LABEL, NUMERIC, Scope

_REDUCERS = {
    "pca": "first principal component",
    "fa": "one-factor score",
    "scale": "mean of standardised values",
    "mean": "mean",
}
_ENDINGS = ("weight", "share", "level", "stability", "rolling", "baseline", "pulse", "recovery", "event")
_RESERVED = ("composite", "coverage", "n_domains")


class Domain(Model):
    """A set of columns that is reduced to one score from 0 to 1."""

    columns: LabelSet = Field(min_length=1, description="Columns, or the names of `column_sets`.")
    weight: float = Field(1, ge=0, description="Weights are divided by their sum over the domains that a row has.")
    transform: Literal["none", "log1p", "log"] = Field("none", description="Applied to each column first.")
    reducer: Literal["pca", "fa", "scale", "mean"] = Field("pca", description="How the columns become one axis.")
    anchor: Text | None = Field(None, description="The column that the axis must rise with. Needed for `pca` and `fa`.")
    direction: Literal["higher", "lower"] = Field("higher", description="Which end of the axis is better.")
    reference_mean: float | None = Field(None, description="For `pnorm`: a mean in place of the sample's.")
    reference_sd: float | None = Field(None, ge=0, description="For `pnorm`: likewise a standard deviation.")

    @model_validator(mode="after")
    def _anchored(self) -> Self:
        if self.anchor is None and self.reducer in ("pca", "fa"):
            raise invalid(f"`{self.reducer}` needs an `anchor`", "name a column that the score should rise with")
        return self


class Composite(OnOneDataset):
    """A weighted mean of domain scores for each row. Another analysis can read it as `NAME.composite`."""

    kind: Literal["composite"] = Field(description="The analysis's kind.")
    domains: dict[Identifier, Domain] = Field(min_length=1, description="The domains, by name.")
    hidden: LabelSet = Field((), description="Columns, in any letter case, that are dropped from every domain.")
    scaling: Literal["minmax", "pnorm"] = Field("minmax", description="By the range, or by the normal distribution.")
    scale_by: LabelSet = Field((), description="Fill gaps and scale within the groups of these columns.")
    extra: Literal["geometric", "agreement", "compensation"] | None = Field(
        None, description="A term to mix in: the domains' geometric mean, 1 less their spread, or their compensation."
    )
    extra_weight: Share = Field(0, description="The share of that term in the index.")
    mode: Literal["snapshot", "rolling", "event"] = Field("snapshot", description="The last two add scores over time.")
    group_by: LabelSet = Field((), description="The columns that name a unit followed over time.")
    time: Text | None = Field(None, description="For `rolling` and `event`: a number that is unique within a unit.")
    window: int = Field(3, ge=2, le=100_000, description="For `rolling`: the rows in a window.")
    align: Literal["right", "left", "center"] = Field(
        "right", description="For `rolling`: where a row lies in its window."
    )
    phase: Text | None = Field(None, description="For `event`: the column of phases. Any other label is stress.")
    baseline: LabelSet = Field((), description="For `event`: the phases before the event.")
    recovery: LabelSet = Field((), description="For `event`: the phases after it.")

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if not any(domain.weight for domain in self.domains.values()):
            raise invalid("every weight is 0", "give at least one domain a positive weight", at="domains")
        if (self.extra is None) != (self.extra_weight == 0):
            raise invalid("`extra` and a positive `extra_weight` go together")
        if self.extra in ("agreement", "compensation") and len(self.domains) < 2:
            raise invalid(f"the `{self.extra}` term needs two domains or more", at="extra")
        needs = {"rolling": ("group_by", "time"), "event": ("group_by", "time", "phase", "baseline", "recovery")}
        for option in needs.get(self.mode, ()):
            if not getattr(self, option):
                raise invalid(f"the `{self.mode}` mode needs `{option}`", at="mode")
        if both := sorted(set(self.baseline) & set(self.recovery)):
            raise invalid(f"`{both[0]}` is both a baseline and a recovery phase", at="recovery")
        references = (
            value for domain in self.domains.values() for value in (domain.reference_mean, domain.reference_sd)
        )
        if self.scaling != "pnorm" and any(value is not None for value in references):
            raise invalid("a reference mean or standard deviation needs `scaling: pnorm`")
        return self

    def shown(self, domain: Domain) -> list[str]:
        """A domain's columns, less the hidden ones."""
        hidden = {name.casefold() for name in self.hidden}
        return [name for name in domain.columns if name.casefold() not in hidden]

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        dataset = scope.dataset(self.dataset or None)
        sets, domains = scope.datasets[dataset].column_sets, {}
        for name, domain in sorted(self.domains.items()):
            inner = scope.at(*scope.place, "domains", name)
            columns = sorted(
                {column for given in domain.columns for column in (sets[given].columns if given in sets else [given])}
            )
            domains[name] = domain = domain.model_copy(update={"columns": tuple(columns)})
            for column in columns:
                inner.column(dataset, column, "columns", types=MEASURED)
            if domain.anchor and domain.anchor not in self.shown(domain):
                message = f"the anchor `{domain.anchor}` is hidden, or is no column of this domain"
                inner.report("S101", message, "anchor", help=suggestion(domain.anchor, self.shown(domain)))
            if self.extra and not self.shown(domain):
                inner.report("S301", "`extra` needs every domain, and all of this one's columns are hidden", "columns")
            stem, _, ending = name.rpartition("_")
            if (ending in _ENDINGS and stem in (*self.domains, "composite")) or name in (
                *_RESERVED,
                *scope.datasets[dataset].key,
                *self.group_by,
            ):
                inner.report("S103", f"`{name}` names another column of the index's table", help="rename the domain")
            scope.mistakes.extend(inner.mistakes)
        for option in ("scale_by", "group_by"):
            for column in getattr(self, option):
                scope.column(dataset, column, option, role="design")
        for option, types in (("time", NUMERIC), ("phase", LABEL)):
            if given := getattr(self, option):
                scope.column(dataset, given, option, role="design", types=types)
        scope.settle()
        for option in ("baseline", "recovery") if self.phase else ():
            for label in getattr(self, option):
                scope.label(dataset, str(self.phase), label, option)
        return self.model_copy(update={"dataset": dataset, "domains": domains})

    def provides(self) -> dict[str, Provided]:
        made_from = frozenset(column for domain in self.domains.values() for column in self.shown(domain))
        shaping = (
            (*self.group_by, *filter(None, [self.time]))
            if self.mode == "rolling" or self.extra == "compensation"
            else ()
        )
        made_from = made_from.union(self.scale_by, shaping)
        names = [
            "composite",
            *(name for name, domain in self.domains.items() if self.shown(domain)),
            *["composite_rolling"] * (self.mode == "rolling"),
        ]
        return dict.fromkeys(names, Provided(self.dataset, "rows", made_from))

    def describe(self) -> Iterable[str]:
        total = sum(domain.weight for domain in self.domains.values())
        yield f"A composite index of {joined(sorted(self.domains))} for each row of dataset {self.dataset}."
        for name, domain in sorted(self.domains.items()):
            steps = [f"after {domain.transform}"] * (domain.transform != "none")
            steps += [f"made to rise with {domain.anchor}"] * bool(domain.anchor) + ["then reversed"] * (
                domain.direction == "lower"
            )
            reference = {"mean": domain.reference_mean, "standard deviation": domain.reference_sd}
            steps += [f"with the reference {what} {value:g}" for what, value in reference.items() if value is not None]
            what = f"the {_REDUCERS[domain.reducer]} of {joined(self.shown(domain), 12) or 'no column'}"
            yield f"{name} (weight {domain.weight / total:.3g}) is {', '.join([what, *steps])}."
        within = f", within each {joined(self.scale_by)}" if self.scale_by else ""
        how = "its range" if self.scaling == "minmax" else "the normal distribution function"
        yield f"Gaps get their column's median, and each domain is scaled from 0 to 1 by {how}{within}."
        yield "The index is the weighted mean of the domains that a row has."
        if self.hidden:
            yield f"Hidden from every domain: {joined(self.hidden)}."
        if self.extra:
            yield f"The {self.extra} term makes up {percent(self.extra_weight)} of the index."
        unit = joined(self.group_by)
        if self.mode == "rolling":
            yield f"A rolling index uses {self.window} rows of each {unit}, by {self.time}, aligned {self.align}."
        if self.mode == "event":
            yield f"An event index for each {unit} sets {joined(self.recovery)} against {joined(self.baseline)}."

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        offers = {
            "mean": Offer("mean of the index", {"value": SHARE}, headline=True),
            "n": Offer("number of rows with an index", {"value": COUNT}),
        }
        for name in sorted(self.domains):
            offers[f"share[{name}]"] = Offer(f"share of {name} in the index's variance", {"value": ANY}, headline=True)
            offers[f"mean[{name}]"] = Offer(f"mean score of {name}", {"value": SHARE})
            offers[f"sd[{name}]"] = Offer(f"standard deviation of {name}", {"value": NOT_NEGATIVE})
            offers[f"missing[{name}]"] = Offer(f"number of rows without {name}", {"value": COUNT})
            offers[f"correlation[{name}]"] = Offer(f"correlation of {name} with the index", {"value": Range(-1, 1)})
            offers[f"ratio[{name}]"] = Offer(f"share of {name} over its weight", {"value": ANY})
            offers[f"anchor[{name}]"] = Offer(f"correlation of {name} with its anchor", {"value": Range(-1, 1)})
        return offers

    def integrity(self) -> list[Integrity]:
        keys = ((*self.group_by, self.time),) if self.time and self.mode != "snapshot" else ()
        return [Integrity(dataset=self.dataset, keys=keys, filled=(*self.group_by, *self.scale_by))]

    def limits(self, datasets: Mapping[str, Dataset]) -> dict[str, list[Limit]]:
        return {
            self.dataset: [
                Anchored(one.anchor, tuple(self.shown(one)), one.transform)
                for one in self.domains.values()
                if one.anchor
            ]
        }

    def gates(self) -> dict[str, Gate]:
        shortest, longest = 3 if self.extra == "compensation" else 1, self.window if self.mode == "rolling" else 1
        units = Units(dataset=self.dataset, group_by=self.group_by, shortest=shortest, longest=longest)
        return {"units": units} if max(shortest, longest) > 1 else {}

    def named_labels(self) -> dict[tuple[str, str], tuple[str, ...]]:
        return {(self.dataset, self.phase): (*self.baseline, *self.recovery)} if self.phase else {}
