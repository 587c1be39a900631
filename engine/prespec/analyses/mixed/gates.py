"""What the labels alone tell of whether a mixed model can be fitted."""

from typing import TYPE_CHECKING

from prespec.errors import UsageError
from prespec.gates.base import Gate, Panels
from prespec.records.results import GateResult

if TYPE_CHECKING:
    from prespec.tables.view import View


class Linked(Gate):
    """Crossed groupings do not link more random effects than can be fitted."""

    terms: tuple[tuple[tuple[str, ...], int], ...]
    """Each random term's grouping columns, and its number of effects."""

    def describe(self) -> str:
        return "The random terms have few enough levels to be fitted"

    def judge(self, view: "View", panels: Panels) -> GateResult:
        import numpy as np

        from prespec.stats.mixed.reml import RandomEffects, check_size
        from prespec.tables.ordering import row_codes
        from prespec.tables.table import present

        table = view.table
        rows = table.take(np.all([present(table.columns[name]) for group, _ in self.terms for name in group], axis=0))
        random = [RandomEffects(row_codes(rows, group), np.ones((len(rows), width))) for group, width in self.terms]
        try:
            if len(rows):
                check_size(len(rows), random)
        except UsageError as error:
            return GateResult(passed=False, summary=error.message)
        return GateResult(passed=True, summary="the random terms are small enough to fit")
