"""The `coverage` gate."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field

from prespec.errors import listed
from prespec.gates.base import Gate, Panels
from prespec.records.results import GateResult
from prespec.syntax.direction import Easier
from prespec.syntax.model import Count, PositiveCount, Slug, Text
from prespec.tables.genes import lost_to_dates
from prespec.tables.scope import LABEL, Scope

if TYPE_CHECKING:
    from prespec.tables.view import View


class Coverage(Gate):
    """Enough of a panel's features were measured. A feature is covered if it has a value in any group."""

    kind: Literal["coverage"] = Field(description="The gate's kind.")
    panel: Slug = Field(description="The panel whose features are looked for.")
    first: Annotated[PositiveCount | None, Easier("higher")] = Field(
        None, description="Look only for this many of the panel's first rows."
    )
    at_least: Annotated[Count, Easier("lower")] = Field(description="The least number of features covered.")
    feature: Text = Field("", description="The column of feature names. By default the only one with that role.")

    def resolve(self, scope: Scope) -> Self:
        dataset = scope.dataset(self.dataset or None)
        feature = scope.column(dataset, self.feature or None, "feature", role="feature", types=LABEL)
        if self.at_least > (most := len(scope.panel(self.panel, "panel").features[: self.first])):
            message = f"this gate can never pass: it asks for {self.at_least:,} features out of {most:,}"
            scope.report("S301", message, "at_least", help="lower `at_least`, or freeze more features")
        return self.model_copy(update={"dataset": dataset, "feature": feature})

    def describe(self) -> str:
        among = f"first {self.first:,} features" if self.first else "features"
        return f"At least {self.at_least:,} of the {among} of panel {self.panel} have a value"

    def judge(self, view: "View", panels: Panels) -> GateResult:
        wanted = panels[self.panel].features[: self.first]
        found = view.counts(self.feature).keys()
        covered = len(found & set(wanted))
        summary = f"{covered:,} of {len(wanted):,} features covered (needs {self.at_least:,})"
        if covered < self.at_least and (lost := lost_to_dates((one for one in wanted if one not in found), found)):
            summary += f"; a spreadsheet seems to have turned gene names into dates: {listed(lost)}"
        return GateResult(
            passed=covered >= self.at_least,
            summary=summary,
            counts={"covered": covered, "of": len(wanted)},
        )
