"""The `rehearsal` block: what `rehearse` may assume of data that do not exist yet. A run never reads it."""

from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from prespec.errors import suggestion
from prespec.syntax.model import Identifier, Labels, Model, Text, as_list, invalid
from prespec.tables.scope import Scope

MAX_UNITS = 10_000_000

Mishap = Literal["missing", "dropout", "lost_coverage", "stray_label"]
Units = Annotated[int, Field(ge=1, le=MAX_UNITS)]


def _count(given: Any, at: str | None = None) -> int:
    if not (isinstance(given, str | int) and str(given).isdecimal() and 0 < int(str(given)[:20]) <= MAX_UNITS):
        raise invalid(f"this must be a whole number from 1 to {MAX_UNITS:,}", "labels go in a list", at=at)
    return int(given)


def _counts(given: Any) -> Any:
    return {arm: _count(one, arm) for arm, one in given.items()} if isinstance(given, dict) else _count(given)


def _count_or_labels(given: Any) -> Any:
    return given if isinstance(given, list | tuple) and given else _count(given)


Levels = Annotated[Units | Labels, BeforeValidator(_count_or_labels)]


class Assumptions(Model):
    """What simulated data should look like. [Rehearsing](rehearsing.md) explains it. A run never reads it."""

    analysis: Identifier | None = Field(
        None, description="The analysis on whose scale an effect is planted. By default the first that `pass_if` reads."
    )
    term: Text | None = Field(
        None, description="For a model, the term that has the effect. By default the one that `pass_if` reads."
    )
    n: Annotated[Units | dict[Text, Units], BeforeValidator(_counts)] | None = Field(
        None, description="Units in each arm: one number, or one for each label. By default a `group_counts` gate's."
    )
    crossed: dict[Text, Levels] = Field(
        default_factory=dict,
        description="Columns of which every unit has every combination, such as visits, or blocks and treatments. "
        "Give each one's labels, or how many there are.",
    )
    spread: dict[Text, Levels] = Field(
        default_factory=dict, description="Columns whose labels are dealt evenly within each arm, such as sites."
    )
    clusters: dict[Text, Units] = Field(
        default_factory=dict, description="Columns that are randomised whole, with how many of them each arm has."
    )
    unit: Text | None = Field(
        None, description="The column whose levels `sizes` counts. By default the clusters, the blocks or the `id`."
    )
    baseline: dict[Text, float] = Field(
        default_factory=dict, description="By column, its mean, risk, rate or median time in the reference arm."
    )
    sd: dict[Text, Annotated[float, Field(ge=0)]] = Field(
        default_factory=dict,
        description="Standard deviations: of a numeric column, or of a grouping's effects, such as `block:variety`.",
    )
    correlation: Annotated[float, Field(gt=-1, lt=1)] | None = Field(
        None, description="Between the two values of a pair, two markers, a panel's features, or outcome and covariate."
    )
    effect: float | None = Field(None, description="The effect that is planned for. Sizes and mishaps are tried at it.")
    effects: Annotated[tuple[float, ...], BeforeValidator(as_list)] = Field(
        (), description="The effects to try. By default a grid from where PASS is rare to where it is usual."
    )
    also: dict[Identifier, float] = Field(
        default_factory=dict, description="A fixed effect for each analysis of another outcome. By default none."
    )
    sizes: Annotated[tuple[Units, ...], BeforeValidator(as_list)] = Field(
        (), description="Other sample sizes to try: units in the smallest arm, or in all where a unit has every arm."
    )
    mishaps: dict[Mishap, Annotated[float, Field(gt=0)]] = Field(
        default_factory=dict,
        description="The share of values `missing`, of units that `dropout`, or of features with `lost_coverage`; or "
        "the number of units with a `stray_label`.",
    )

    def check(self, scope: Scope, analyses: Collection[str]) -> None:
        columns = sorted({name for dataset in scope.datasets.values() for name in dataset.declared})
        named: list[tuple[tuple[str, ...], str, Collection[str]]] = [
            *((("also", name), name, analyses) for name in self.also),
            *([(("analysis",), self.analysis, analyses)] if self.analysis else []),
            *([(("unit",), self.unit, columns)] if self.unit else []),
        ]
        for option in ("crossed", "spread", "clusters", "baseline", "sd"):
            for key in getattr(self, option):
                parts = [key] if key in columns or option != "sd" else key.split(":")
                named += [((option, key), part, columns) for part in parts]
        for place, name, known in named:
            if name not in known:
                noun = "column" if known is columns else "analysis"
                scope.report("S101", f"there is no {noun} `{name}`", *place, help=suggestion(name, known))
        laid = [*self.crossed, *self.spread, *self.clusters]
        for name in sorted({name for name in laid if laid.count(name) > 1}):
            scope.report("S301", f"`{name}` can be only one of `crossed`, `spread` and `clusters`")
