"""Whether the units are long enough for what an index computes within them."""

from typing import TYPE_CHECKING

from prespec.gates.base import Gate, Panels
from prespec.records.results import GateResult

if TYPE_CHECKING:
    from prespec.tables.view import View


class Units(Gate):
    group_by: tuple[str, ...]
    shortest: int
    longest: int

    def describe(self) -> str:
        return f"Every unit has {self.shortest} rows or more, and some unit has {self.longest} or more"

    def judge(self, view: "View", panels: Panels) -> GateResult:
        import numpy as np

        from prespec.tables.ordering import row_codes

        sizes = np.unique(row_codes(view.table, self.group_by), return_counts=True)[1].tolist() or [0]
        passed = min(sizes) >= self.shortest and max(sizes) >= self.longest
        needs = f" (each needs {self.shortest}, and one {self.longest})" * (not passed)
        return GateResult(passed=passed, summary=f"{min(sizes):,} to {max(sizes):,} rows a unit{needs}")
