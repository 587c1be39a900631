"""The `group_counts` gate."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from prespec.errors import counted
from prespec.gates.base import Gate, Panels
from prespec.records.results import GateResult
from prespec.syntax.direction import Easier
from prespec.syntax.model import Count, Text, invalid
from prespec.tables.declarations import Dataset
from prespec.tables.scope import LABEL, Scope

if TYPE_CHECKING:
    from prespec.tables.view import View


class GroupCounts(Gate):
    """Each group has the number of rows, or of units such as samples, that was planned."""

    kind: Literal["group_counts"] = Field(description="The gate's kind.")
    column: Text = Field("", description="The column of group labels. By default the only treatment.")
    unit: Text | None = Field(
        None,
        description="Count the distinct values of this column. By default rows are counted, or, in a table with a "
        "`feature` column, the values of its only `id` column.",
    )
    expect: dict[Text, Count] = Field(
        default_factory=dict, description="The exact count for each label. Any other label, or none, fails the gate."
    )
    at_least: Annotated[dict[Text, Count], Easier("lower")] = Field(
        default_factory=dict, description="The least count for each label, in place of `expect`."
    )

    @model_validator(mode="after")
    def _one_demand(self) -> Self:
        if bool(self.expect) == bool(self.at_least):
            raise invalid("give either `expect` or `at_least`", "for example, `expect: {control: 20, active: 20}`")
        return self

    @property
    def _wanted(self) -> dict[str, int]:
        return dict(sorted((self.expect or self.at_least).items()))

    def resolve(self, scope: Scope) -> Self:
        dataset = scope.dataset(self.dataset or None)
        column = scope.column(dataset, self.column or None, "column", role="treatment", types=LABEL)
        ids, unit = scope.datasets[dataset].with_role("id"), self.unit
        if unit is not None or (scope.datasets[dataset].long and len(ids) == 1):
            unit = scope.column(dataset, unit, "unit", role="id")
        scope.settle()
        for label, count in self._wanted.items():
            if count:
                scope.label(dataset, column, label, "expect" if self.expect else "at_least", label)
            if unit == column and count > 1:
                scope.refuse("S301", f"a label of `{column}` is one unit, so none can count {count}", "unit")
        return self.model_copy(update={"dataset": dataset, "column": column, "unit": unit})

    def contradicts(self, other: "GroupCounts") -> bool:
        """Whether the counts that this gate expects would fail the other."""
        if not self.expect or self._counting != other._counting:
            return False
        return any(not other._met(label, self.expect.get(label, 0)) for label in other._wanted)

    def implies(self, other: Gate) -> bool:
        if not isinstance(other, GroupCounts) or self._counting != other._counting:
            return False
        if other.expect:
            return self.expect == other.expect
        return all(self._wanted.get(label, 0) >= least for label, least in other.at_least.items())

    @property
    def _counting(self) -> tuple[str, str, str | None]:
        return self.dataset, self.column, self.unit

    def _met(self, label: str, count: int) -> bool:
        return count == self.expect[label] if self.expect else count >= self.at_least[label]

    def blind(self, dataset: Dataset) -> bool:
        # A long table has a row only where a value was measured.
        counts_values = dataset.long and (self.unit is None or dataset.declared[self.unit].role not in ("id", "design"))
        return not (counts_values and dataset.declared[self.column].role == "treatment")

    def describe(self) -> str:
        counts = ", ".join(f"{count:,} in {label}" for label, count in self._wanted.items())
        what = f"distinct values of {self.unit}" if self.unit else "rows"
        demand = f"exactly {counts}, and no other label" if self.expect else f"at least {counts}"
        return f"Counting {what} by {self.column}, there are {demand}"

    def judge(self, view: "View", panels: Panels) -> GateResult:
        found = view.counts(self.column, self.unit)
        counts = {label: found.get(label, 0) for label in self._wanted}
        parts, passed = [], True
        for label, wanted in self._wanted.items():
            met = self._met(label, counts[label])
            parts.append(f"{label} {counts[label]:,}" + ("" if met else f" (needs {wanted:,})"))
            passed &= met
        if self.expect and (others := found.keys() - counts.keys()):
            parts.append(f"{sum(found[label] for label in others):,} under {counted(len(others), 'other label')}")
            passed = False
        if self.expect and (empty := view.empty([self.column])):
            parts.append(f"{counted(empty, 'row')} with no label")
            passed = False
        return GateResult(passed=passed, summary=", ".join(parts), counts=counts)
