"""Let an analysis read a column of a dataset, or of another analysis's table, joined on keys and never on row order."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from prespec.analyses.base import Analysis, Inputs
from prespec.analyses.formulas import MEASURED
from prespec.errors import UsageError, counted, suggestion
from prespec.gates.base import Gate, Panels
from prespec.records.results import GateResult
from prespec.tables.scope import Scope

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from prespec.tables.table import Numbers, Table
    from prespec.tables.view import View


@dataclass(frozen=True)
class Origin:
    dataset: str
    """Whose rows the column follows."""
    made_from: frozenset[str]


def origin(scope: Scope, reference: str, option: str) -> Origin:
    """Of `NAME.COLUMN`, split at its first dot."""
    name, _, column = reference.partition(".")
    if name in scope.datasets:
        scope.column(name, column, option, types=MEASURED)
        scope.settle()
        return Origin(name, frozenset([column]))
    if not isinstance(source := scope.analyses.get(name), Analysis):
        help = f"write `NAME.COLUMN`; {suggestion(name, [*scope.datasets, *scope.analyses])}"
        scope.refuse("S101", f"there is no dataset or valid analysis `{name}` to read", option, help=help)
    if (provided := source.provides().get(column)) is None:
        scope.refuse(
            "S101", f"`{name}` provides no column `{column}`", option, help=suggestion(column, source.provides())
        )
    return Origin(provided.dataset, provided.made_from)


def dataset_of(reference: str, inputs: Inputs) -> str:
    name, _, column = reference.partition(".")
    return name if name in inputs.tables else inputs.earlier[name][0].provides()[column].dataset


def values_of(reference: str, inputs: Inputs) -> "Numbers":
    """One for each prepared row of its dataset; all missing if the analysis that should provide them could not."""
    import numpy as np

    name, _, column = reference.partition(".")
    if name in inputs.tables:
        return inputs.tables[name].numbers(column)
    source, computed = inputs.earlier[name]
    table = computed.tables.get(source.provides()[column].table)
    return table.numbers(column) if table else np.full(len(inputs.tables[dataset_of(reference, inputs)]), np.nan)


def matching_rows(
    first: "Table", second: "Table", keys: tuple[str, ...], shared: tuple[str, ...] = ()
) -> "NDArray[Any]":
    """For each row of `first`, its row in `second`. Raises `UsageError` unless they match one to one."""
    import numpy as np

    from prespec.stats.composite.alignment import align

    if not len(first) and not len(second):
        return np.zeros(0, np.intp)
    identifiers, other = (
        {name: np.array(table.cells(name), object) for name in (*keys, *shared)} for table in (first, second)
    )
    return align(identifiers, other, keys=keys).rows


class Aligned(Gate):
    """Two datasets hold the same keys, once each, and agree in the other columns that they share."""

    other: str
    keys: tuple[str, ...]

    def describe(self) -> str:
        return f"Datasets {self.dataset} and {self.other} match one to one on {', '.join(self.keys)}"

    @property
    def datasets(self) -> tuple[str, ...]:
        return self.dataset, self.other

    def judge(self, view: "View", panels: Panels) -> GateResult:
        first, second = view, view.others[self.other]
        shared = tuple(
            name
            for name, column in first.dataset.declared.items()
            if (twin := second.dataset.declared.get(name)) and name not in self.keys
            if "outcome" not in (column.role, twin.role) and column.numeric == twin.numeric
        )
        try:
            matching_rows(first.table, second.table, self.keys, shared)
        except UsageError as error:
            return GateResult(passed=False, summary=error.message)
        return GateResult(passed=True, summary=f"{counted(len(first.table), 'row')} matched")
