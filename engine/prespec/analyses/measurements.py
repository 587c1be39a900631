"""What `means` and `ranks` share: a numeric outcome in two arms, whose rows are independent or come in pairs."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from prespec.analyses.base import COUNT, Offer
from prespec.analyses.comparisons import Comparison
from prespec.analyses.endpoints import IF_MISSING
from prespec.errors import joined
from prespec.gates.automatic import Integrity
from prespec.gates.base import Gate
from prespec.syntax.model import LabelSet
from prespec.syntax.proving import Range
from prespec.tables.scope import NUMERIC, Scope


class Measurements(Comparison):
    paired_by: LabelSet = Field(
        (),
        description="For pairs in two rows: the columns that name a unit, whose `case` row is matched with its "
        "`reference` row. A unit that is unnamed, or has two rows in one arm, fails the `integrity` gate.",
    )
    paired_columns: bool = Field(
        False,
        description="For pairs in one row: `case` and `reference` then name two columns, and there is no `outcome` or "
        "`group`.",
    )
    if_missing: Literal["drop"] = Field(
        description=f"`drop` leaves out and counts rows with no outcome, and pairs that lack a value. {IF_MISSING}"
    )

    @model_validator(mode="before")
    @classmethod
    def _without_unused(cls, given: Any) -> Any:
        """For paired columns, a lock holds `outcome` and `group` as empty text, which means not given."""
        if not (isinstance(given, dict) and given.get("paired_columns") is True):
            return given
        return {key: value for key, value in given.items() if value != "" or key not in ("outcome", "group")}

    @property
    def paired(self) -> bool:
        return self.paired_columns or bool(self.paired_by)

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        if self.paired_columns:
            return self._with_columns(scope)
        declared = scope.datasets[scope.dataset(self.dataset or None)].declared
        if not self.group and all(name in declared and declared[name].numeric for name in self.both):
            message = f"`{self.case}` and `{self.reference}` are columns, not arms"
            scope.refuse("S103", message, "case", help="to compare them row by row, add `paired_columns: true`")
        armed = self.with_arms(scope)
        outcome = scope.column(armed.dataset, self.outcome or None, "outcome", role="outcome", types=NUMERIC)
        for name in self.paired_by:
            scope.column(armed.dataset, name, "paired_by", role="id")
        if armed.group in self.paired_by:
            scope.report("S301", f"no unit of `{armed.group}` can be in both arms", "paired_by")
        return armed.model_copy(update={"outcome": outcome})

    def _with_columns(self, scope: Scope) -> Self:
        dataset = scope.dataset(self.dataset or None)
        for option in ("outcome", "group", "paired_by"):
            if getattr(self, option):
                help = "`case` and `reference` name the two columns"
                scope.report("S301", f"`{option}` has no use with `paired_columns`", option, help=help)
        scope.column(dataset, self.case, "case", types=NUMERIC)
        scope.column(dataset, self.reference, "reference", types=NUMERIC)
        scope.settle()
        if self.case == self.reference:
            scope.report("S301", "a column cannot be compared with itself", "reference")
        elif set(self.both).isdisjoint(scope.datasets[dataset].with_role("outcome")):
            scope.report("S103", "`case` or `reference` must be an outcome", "case")
        return self.model_copy(update={"dataset": dataset})

    def integrity(self) -> list[Integrity]:
        return [Integrity(dataset=self.dataset, keys=((*self.paired_by, self.group),))] if self.paired_by else []

    def gates(self) -> dict[str, Gate]:
        return {} if self.paired_columns else super().gates()

    def named_labels(self) -> dict[tuple[str, str], tuple[str, ...]]:
        return {} if self.paired_columns else super().named_labels()

    def allows_for(self) -> dict[str, set[str]]:
        return {self.dataset: set() if self.paired_columns else {self.group, *self.paired_by}}

    def contrast(self, label: str, fields: Mapping[str, Range], *, headline: bool = False) -> Offer:
        return Offer(label, fields, headline, contrasts=None if self.paired_columns else (self.group,))

    def sizes(self) -> dict[str, Offer]:
        if not self.paired:
            return super().sizes()
        return {
            "n": Offer("number of pairs analysed", {"value": COUNT}, headline=True, contrasts=()),
            "incomplete": Offer("units left out for lack of a full pair", {"value": COUNT}, contrasts=()),
        }

    def subject(self) -> str:
        if self.paired_columns:
            return f"{self.case} against {self.reference}, row by row, in dataset {self.dataset}"
        paired = f", paired by {joined(self.paired_by)}" if self.paired_by else ""
        return f"{self.outcome} in {self.case} against {self.reference}{paired}, in dataset {self.dataset}"

    def conventions(self) -> Iterator[str]:
        yield f"The test is of a difference of {self.null_value:.15g}. {self.sides_in_words()}"
        yield f"{'Units that lack either value' if self.paired else 'Rows with no outcome'} are left out and counted."
