"""The options and statistics of an agreement analysis."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field

from prespec.analyses.agreement.gates import Clusters
from prespec.analyses.base import ANY, COUNT, NOT_NEGATIVE, SHARE, Analysis, Offer
from prespec.analyses.chaining import Aligned, origin
from prespec.errors import joined, percent
from prespec.gates.automatic import Integrity
from prespec.gates.base import Gate, Panels
from prespec.syntax.direction import Neutral
from prespec.syntax.model import Identifier, LabelSet, Probability, Replicates, Text
from prespec.syntax.nodes import Rule
from prespec.syntax.proving import Range
from prespec.tables.scope import Scope

ESTIMATES = {
    "pearson_r": ("correlation", Range(-1, 1)),
    "lins_ccc": ("concordance", Range(-1, 1)),
    "rmse": ("root mean squared error", NOT_NEGATIVE),
    "mae": ("mean absolute error", NOT_NEGATIVE),
    "bias": ("bias", ANY),
    "r2": ("R² about the 1:1 line", Range(high=1)),
    "slope": ("calibration slope", ANY),
    "intercept": ("calibration intercept", ANY),
}
OF_MEANS = tuple(ESTIMATES)[:6]
PARTS = ("squared_bias", "variance_mismatch", "lack_of_correlation")


class Agreement(Analysis):
    """How closely a score matches a target, with intervals and a test that respect clusters of rows."""

    kind: Literal["agreement"] = Field(description="The analysis's kind.")
    score: Text = Field(
        description="`DATASET.COLUMN`, or a column that an analysis provides, such as `index.composite`."
    )
    target: Text = Field(description="The same. It may not enter the score.")
    dataset: Identifier = Field("", description="The dataset that holds `cluster` and `order`. By default the score's.")
    other: Identifier | None = Field(None, description="The dataset that is joined to it. It follows from the above.")
    keys: LabelSet = Field((), description="The columns to join two datasets on. By default the `key` of `dataset`.")
    cluster: LabelSet = Field((), description="The columns that name an independent unit. By default each row is one.")
    order: Text | None = Field(None, description="A column, such as time, that is unique within each cluster.")
    interval: Literal["jackknife", "percentile"] = Field(
        "jackknife",
        description="The cluster interval that rules read. The percentile one is too narrow with few clusters.",
    )
    scheme: Literal["trajectory", "cluster_mean"] | None = Field(
        None, description="What the test permutes. By default `trajectory` where there is an `order`."
    )
    level: Probability = Field(0.95, description="The level of the two-sided intervals.")
    bootstrap: Replicates = Field(1000, description="Resamples for the percentile intervals.")
    permutations: Replicates = Field(1000, description="Permutations; if there are no more in all, each is used once.")
    figure: Annotated[tuple[Literal["A", "B", "C", "D"], ...], Neutral()] = Field(
        ("A", "B", "C", "D"), description="The panels that a report draws: calibration, Bland-Altman, precision, error."
    )

    def reads(self) -> set[str]:
        return {reference.partition(".")[0] for reference in (self.score, self.target)}

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        score, target = origin(scope, self.score, "score"), origin(scope, self.target, "target")
        built = self.score.partition(".")[0] not in scope.datasets
        if built or score.dataset == target.dataset:
            used = {name.casefold() for name in score.made_from}
            if inside := sorted(name for name in target.made_from if name.casefold() in used):
                help = "take it out of the index, or list it under `hidden` if it is in a domain" if built else None
                scope.report("S103", f"the target's column `{inside[0]}` also enters the score", "target", help=help)
        sides = [score.dataset, target.dataset]
        named = {*self.cluster, *filter(None, [self.order])}
        dataset = self.dataset or next(
            (side for side in sides if named <= scope.datasets[side].declared.keys()), sides[0]
        )
        if dataset not in sides:
            scope.refuse(
                "S101", "`dataset` must be the score's or the target's", "dataset", help=f"they are {joined(sides)}"
            )
        for option, names in (("cluster", self.cluster), ("order", filter(None, [self.order]))):
            for name in names:
                scope.column(dataset, name, option, role="design")
        other = next((side for side in sides if side != dataset), None)
        keys = (self.keys or scope.datasets[dataset].key) if other else ()
        if other and not keys:
            scope.report(
                "S102", "two datasets are joined on keys, never on row order", help=f"give `{dataset}` a `key`"
            )
        for name in keys:
            for side in sides:
                scope.column(side, name, "keys", role="design")
        scope.settle()
        for name in keys:
            if len({scope.datasets[side].declared[name].numeric for side in sides}) > 1:
                scope.report(
                    "S103", f"the key `{name}` is a number in one dataset only", "keys", help="declare one `type`"
                )
        scheme = self.scheme or ("trajectory" if self.order and self.cluster else "cluster_mean")
        if (scheme == "trajectory" and not self.order) or (self.order and not self.cluster):
            scope.report("S102", "trajectories need both `cluster` and `order`")
        return self.model_copy(update={"dataset": dataset, "other": other, "keys": keys, "scheme": scheme})

    def describe(self) -> Iterable[str]:
        yield f"The agreement of the score {self.score} with the target {self.target}."
        if self.other:
            yield f"Datasets {self.dataset} and {self.other} are joined on {joined(self.keys)}."
        unit = f"each combination of {joined(self.cluster)}" if self.cluster else "each row"
        yield f"Rows that lack either are left out. The independent unit is {unit}."
        method = (
            "cluster jackknife"
            if self.interval == "jackknife"
            else f"percentiles of {self.bootstrap:,} cluster resamples"
        )
        yield f"The {percent(self.level)} intervals that rules read come from the {method}."
        moved = f"whole trajectories, paired by {self.order}" if self.scheme == "trajectory" else "the clusters' means"
        yield f"The correlation's two-sided p-value comes from up to {self.permutations:,} permutations of {moved}."

    @staticmethod
    def has_interval(name: str) -> bool:
        """Even the jackknife covers the RMSE as little as 90% of the time, so no rule may rely on it."""
        return name != "rmse"

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        offers = {}
        for name, (words, bounds) in ESTIMATES.items():
            fields = dict.fromkeys(["value", *["low", "high"] * self.has_interval(name)], bounds)
            if name == "pearson_r":
                fields |= {"p": Range(1 / (self.permutations + 1), 1), "mc_error": NOT_NEGATIVE}
            why = {"p": f"with {self.permutations:,} permutations, p is at least 1/{self.permutations + 1:,}"}
            offers[name] = Offer(words, fields, headline=name in ("pearson_r", "lins_ccc", "rmse", "bias"), why=why)
        for name in OF_MEANS:
            offers[f"cluster_means[{name}]"] = Offer(
                f"{ESTIMATES[name][0]} of the cluster means", {"value": ESTIMATES[name][1]}
            )
        for part in PARTS:
            words = part.replace("_", " ")
            offers[f"error[{part}]"] = Offer(f"mean squared error from {words}", {"value": NOT_NEGATIVE})
            offers[f"error_percent[{part}]"] = Offer(f"percentage of the error from {words}", {"value": Range(0, 100)})
        return offers | {
            "mse": Offer("mean squared error", {"value": NOT_NEGATIVE}),
            "icc": Offer("intraclass correlation of the score", {"value": SHARE}, headline=True),
            "design_effect": Offer("design effect", {"value": Range(1)}),
            "effective_n": Offer("effective number of rows", {"value": NOT_NEGATIVE}, headline=True),
            "n": Offer("number of rows analysed", {"value": COUNT}),
            "clusters": Offer("number of clusters", {"value": COUNT}),
        }

    def integrity(self) -> list[Integrity]:
        keys = ((*self.cluster, self.order),) if self.order else ()
        return [Integrity(dataset=self.dataset, keys=keys, filled=self.cluster)]

    def gates_for(self, rules: Sequence[Rule]) -> dict[str, Gate]:
        resampled = tuple(rule for rule in rules if all(ref.field in ("low", "high", "p") for ref in rule.references))
        order = self.order if self.scheme == "trajectory" else None
        return (
            {"clusters": Clusters(dataset=self.dataset, cluster=self.cluster, order=order, rules=resampled)}
            if resampled
            else {}
        )

    def gates(self) -> dict[str, Gate]:
        return {"aligned": Aligned(dataset=self.dataset, other=self.other, keys=self.keys)} if self.other else {}
