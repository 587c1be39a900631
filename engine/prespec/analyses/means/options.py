"""The options and statistics of a comparison of two means."""

from collections.abc import Iterable, Mapping
from typing import Literal, Self

from pydantic import Field

from prespec.analyses.base import ANY, NOT_NEGATIVE, Offer
from prespec.analyses.measurements import Measurements
from prespec.errors import percent
from prespec.gates.base import Gate, Panels
from prespec.tables.scope import Scope


class Means(Measurements):
    """Compares the mean of an outcome between two arms, or within pairs, by a t test."""

    kind: Literal["means"] = Field(description="The analysis's kind.")
    variance: Literal["welch", "pooled"] = Field(
        "welch",
        description="For independent arms: `welch` lets their variances differ, and `pooled` takes them as one.",
    )

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        resolved = super().resolve(scope, gates)
        if self.paired and self.variance == "pooled":
            scope.report("S301", "a paired test has no two variances to pool", "variance", help="leave it out")
        return resolved

    def describe(self) -> Iterable[str]:
        test, variance = _METHODS["paired" if self.paired else self.variance]
        yield f"{test} of {self.subject()}."
        yield f"The difference in means is {self.case} minus {self.reference}. {variance}"
        yield from self.conventions()
        yield f"Each of the two means has a two-sided {percent(self.level)} t interval from its own values."

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        mean = dict.fromkeys(("value", "low", "high"), ANY) | {"se": NOT_NEGATIVE}
        return (
            {
                "difference": self.contrast("difference in means", self.effect(se=True, df=True), headline=True),
                "t": self.contrast("t statistic", {"value": ANY}),
            }
            | self.per_arm("mean", "mean of", mean, headline=True)
            | self.per_arm("sd", "standard deviation of", {"value": NOT_NEGATIVE})
            | self.sizes()
        )


_METHODS = {
    "welch": ("Welch's t test", "Each arm has its own variance, and the degrees of freedom are Satterthwaite's."),
    "pooled": ("Student's t test", "The arms are taken to have one variance, which is pooled."),
    "paired": ("A paired t test", "Its standard error comes from the differences within pairs."),
}
