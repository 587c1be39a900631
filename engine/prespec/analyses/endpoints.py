"""What the kinds for everyday endpoints share: level and side, two arms, and the fields of an estimate.

Non-inferiority and equivalence are rules on the ends of these intervals, so no kind has an option for them.
"""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field

from prespec.analyses.base import ANY, NOT_NEGATIVE, SHARE, Offer, OnOneDataset
from prespec.errors import counted, joined, percent
from prespec.gates.base import Gate, Panels
from prespec.records.results import GateResult, Statistic
from prespec.syntax.direction import Moves
from prespec.syntax.model import Probability, Text
from prespec.syntax.proving import Range
from prespec.tables.scope import LABEL, Scope

if TYPE_CHECKING:
    from prespec.stats.endpoints.estimates import Estimate, Inference
    from prespec.tables.table import Mask, Table
    from prespec.tables.view import View

IF_MISSING = "There is no default, since the choice changes the question."


class Endpoint(OnOneDataset):
    level: Annotated[Probability, Moves({"*.low": -1, "*.high": 1})] = Field(
        0.95, description="The level of every interval."
    )
    alternative: Literal["two_sided", "greater", "less"] = Field(
        "two_sided",
        description="The side of each test of a signed effect, and of its interval: with `greater` there is only a "
        "lower limit, and with `less` only an upper one.",
    )

    @property
    def inference(self) -> "Inference":
        from prespec.stats.endpoints.estimates import Inference

        return Inference(self.level, self.alternative)

    def effect(self, bounds: Range = ANY, *, se: bool = False, df: bool = False, p: bool = True) -> dict[str, Range]:
        """The fields of a signed effect. A one-sided interval has no open end for a rule to read."""
        ends = {"two_sided": ("low", "high"), "greater": ("low",), "less": ("high",)}[self.alternative]
        extra = {"se": (se, NOT_NEGATIVE), "df": (df, NOT_NEGATIVE), "p": (p, SHARE)}
        return dict.fromkeys(("value", *ends), bounds) | {name: of for name, (has, of) in extra.items() if has}

    def sides_in_words(self) -> str:
        if self.alternative == "two_sided":
            return f"Tests are two-sided, and intervals are two-sided at {percent(self.level)}."
        end, way = ("lower", "above") if self.alternative == "greater" else ("upper", "below")
        return (
            f"Tests of an effect are one-sided, for a value {way} the null, and its interval is a one-sided "
            f"{percent(self.level)} {end} limit."
        )


class TwoArms(Endpoint):
    group: Text = Field("", description="The column of arms. By default the only treatment.")
    case: Text = Field(description="The arm of interest. A difference is case minus reference, a ratio case over it.")
    reference: Text = Field(description="The arm that it is compared with.")

    def with_arms(self, scope: Scope) -> Self:
        """Resolves the dataset and the arms."""
        dataset = scope.dataset(self.dataset or None)
        group = scope.column(dataset, self.group or None, "group", role="treatment", types=LABEL)
        scope.settle()
        scope.label(dataset, group, self.case, "case")
        scope.label(dataset, group, self.reference, "reference")
        if self.case == self.reference:
            scope.report("S301", "a group cannot be compared with itself", "reference")
        return self.model_copy(update={"dataset": dataset, "group": group})

    def arms(self, table: "Table") -> tuple["Mask", "Mask"]:
        """The rows of the case arm, and of the reference arm."""
        position = table.labels(self.group).positions_in((self.case, self.reference))
        return position == 0, position == 1

    def named_labels(self) -> dict[tuple[str, str], tuple[str, ...]]:
        return {(self.dataset, self.group): (self.case, self.reference)}

    def gates(self) -> dict[str, Gate]:
        return {"labels": Spelt(dataset=self.dataset, labels={self.group: (self.case, self.reference)})}


class Spelt(Gate):
    """A label that an analysis names is not missing beside labels that nobody declared: it may be spelt otherwise.

    An arm that is simply empty passes, and leaves its statistics undefined.
    """

    labels: dict[str, tuple[str, ...]]

    def describe(self) -> str:
        return "; ".join(f"No other label of {name} stands in for {joined(of)}" for name, of in self.labels.items())

    def judge(self, view: "View", panels: Panels) -> GateResult:
        faults = list(self._faults(view))
        return GateResult(passed=not faults, summary="; ".join(faults) or "the labels are spelt as in the spec")

    def _faults(self, view: "View") -> Iterator[str]:
        for name, labels in self.labels.items():
            found = view.counts(name).keys()
            if others := found - {*labels, *(view.dataset.declared[name].levels or ())}:
                for label in (label for label in labels if label not in found):
                    yield f"no row has {name} {label}, and the column holds {counted(len(others), 'undeclared label')}"


def recorded(estimates: Mapping[str, "Estimate | float"], offers: Mapping[str, Offer]) -> dict[str, Statistic]:
    """Each estimate that is offered, with just the fields offered. A plain number is a `value`."""
    return {
        name: Statistic.model_validate(
            {field: getattr(found, field, found if field == "value" else None) for field in offers[name].fields}
        )
        for name, found in estimates.items()
        if name in offers
    }
