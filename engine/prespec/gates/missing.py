"""The `missing` gate."""

from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field

from prespec.errors import percent
from prespec.gates.base import Gate, Panels
from prespec.records.results import GateResult
from prespec.syntax.direction import Easier
from prespec.syntax.model import Share, Text
from prespec.tables.declarations import Dataset
from prespec.tables.scope import Scope

if TYPE_CHECKING:
    from prespec.tables.view import View


class Missing(Gate):
    """Few enough cells of a column are missing. In a table with a `feature`, absent rows count as missing too."""

    kind: Literal["missing"] = Field(description="The gate's kind.")
    column: Text = Field("", description="The column to check. By default the only outcome.")
    by: Text | None = Field(
        None,
        description="Apply the limit within each label of this column. By a treatment, the gate tells only pass or "
        "fail, and only in the run.",
    )
    at_most: Annotated[Share, Easier("higher")] = Field(
        description="The greatest share that may be missing, such as 0.05."
    )

    def resolve(self, scope: Scope) -> Self:
        dataset = scope.dataset(self.dataset or None)
        column = scope.column(dataset, self.column or None, "column", role=None if self.column else "outcome")
        if self.by is not None:
            scope.column(dataset, self.by, "by", role="design")
        scope.settle()
        table = scope.datasets[dataset]
        key = table.key or (*table.with_role("feature"), *table.with_role("id"))
        keyed = {table.declared[name].role == "feature" for name in key}
        if table.long and table.declared[column].role == "outcome" and keyed != {True, False}:
            message = f"rows that are absent from `{dataset}` cannot be counted as missing without its `key`"
            scope.report(
                "S102", message, help="give the dataset a key of feature and unit, as in `key: [gene, sample]`"
            )
        return self.model_copy(update={"dataset": dataset, "column": column})

    def blind(self, dataset: Dataset) -> bool:
        return self.by is None or dataset.declared[self.by].role != "treatment"

    def describe(self) -> str:
        within = f", within each {self.by}" if self.by else ""
        return f"At most {percent(self.at_most)} of {self.column} is missing{within}"

    def judge(self, view: "View", panels: Panels) -> GateResult:
        if not (groups := view.missing(self.column, self.by)):
            return GateResult(passed=False, summary="no rows")
        missing, due = max(groups, key=lambda group: (Fraction(*group), group))
        where = f" in the worst {self.by}" if self.by else ""
        return GateResult(
            passed=Fraction(missing, due) <= Fraction(repr(self.at_most)),
            summary=f"{missing:,} of {due:,} missing{where} ({missing / due:.1%}; at most {percent(self.at_most)})",
            counts={"missing": missing, "of": due},
        )
