"""The options and statistics of Wilcoxon's tests."""

from collections.abc import Iterable, Mapping
from typing import Literal, Self

from pydantic import Field

from prespec.analyses.base import ANY, COUNT, NOT_NEGATIVE, Offer
from prespec.analyses.measurements import Measurements
from prespec.gates.base import Gate, Panels
from prespec.tables.scope import Scope


class Ranks(Measurements):
    """Wilcoxon's rank-sum test of two arms, or signed-rank test of pairs, with the Hodges-Lehmann shift."""

    kind: Literal["ranks"] = Field(description="The analysis's kind.")
    method: Literal["auto", "exact", "normal"] = Field(
        "auto",
        description="The null distribution. `auto` is exact if each arm has under 50 values, with no ties or zeros, "
        "and otherwise normal. `exact` allows ties, and gives way to `normal` beyond 1,000 pairs, or where the smaller "
        "arm's size times the total exceeds 20,000.",
    )
    continuity: bool = Field(True, description="Whether the normal approximation is corrected for continuity.")
    zeros: Literal["drop", "pratt"] = Field(
        "drop", description="For pairs: the test leaves out differences of zero before ranking or, with `pratt`, after."
    )

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        resolved = super().resolve(scope, gates)
        if self.zeros == "pratt" and not self.paired:
            scope.report("S301", "only pairs can have a difference of zero", "zeros", help="leave it out")
        return resolved

    def describe(self) -> Iterable[str]:
        yield f"Wilcoxon's {'signed-rank' if self.paired else 'rank-sum'} test of {self.subject()}."
        of = "the Walsh averages of the differences" if self.paired else "all differences between the arms' values"
        yield (
            f"The difference is the Hodges-Lehmann shift, {self.case} minus {self.reference}: the median of {of}. "
            "It is not the difference of the medians."
        )
        normal = f"normal, corrected for ties {'and' if self.continuity else 'but not for'} continuity"
        small = "under 50 pairs with no ties or zeros" if self.paired else "arms of under 50 values with no ties"
        most = "1,000 pairs" if self.paired else "a product of 20,000 between the smaller arm's size and the total"
        law = {
            "auto": f"exact for {small}, and otherwise {normal}",
            "exact": f"exact, given the ties, up to {most}, and beyond that {normal}",
            "normal": normal,
        }[self.method]
        yield f"Ties share their mean rank. The null distribution is {law}."
        if self.paired:
            when = "after ranking (Pratt)" if self.zeros == "pratt" else "before ranking"
            yield f"The test leaves out differences of zero {when}. The estimate and its interval keep them."
        yield from self.conventions()

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        offers = {"difference": self.contrast("Hodges-Lehmann shift", self.effect(), headline=True)}
        if self.paired:
            offers["v"] = self.contrast("sum of the positive ranks", {"value": NOT_NEGATIVE})
            offers["n_nonzero"] = self.contrast("pairs whose difference is not the null value", {"value": COUNT})
        else:
            offers["w"] = self.contrast("Mann-Whitney count", {"value": NOT_NEGATIVE})
        return offers | self.per_arm("median", "median of", {"value": ANY}, headline=True) | self.sizes()
