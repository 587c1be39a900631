"""Whether the clusters allow what the decision asks of them."""

import math
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from prespec.errors import counted
from prespec.gates.base import Gate, Panels
from prespec.records.results import GateResult
from prespec.syntax.proving import Range, can_hold

if TYPE_CHECKING:
    from prespec.tables.view import View


class Clusters(Gate):
    cluster: tuple[str, ...]
    order: str | None
    """Set where trajectories are permuted."""
    rules: tuple[Any, ...]
    """Those of `pass_if` that read nothing but this analysis's intervals and test."""

    def describe(self) -> str:
        return "There are three clusters or more, and enough arrangements of them for the p-value that is asked for"

    def judge(self, view: "View", panels: Panels) -> GateResult:
        from prespec.tables.ordering import row_codes

        rows = len(view.table)
        units = row_codes(view.table, self.cluster).tolist() if self.cluster else range(rows)
        times = defaultdict(list)
        for unit, time in zip(units, row_codes(view.table, [self.order] if self.order else []).tolist(), strict=True):
            times[unit].append(time)
        strata = Counter(frozenset(each) for each in times.values())
        arrangements = min(10**12, math.prod(math.factorial(min(size, 20)) for size in sorted(strata.values())[-60:]))
        least = {ref: Range(1 / arrangements, 1) for rule in self.rules for ref in rule.references if ref.field == "p"}
        summary = counted(len(times), "cluster")
        if len(times) < 3:
            return GateResult(passed=False, summary=f"{summary}: intervals and the test need three")
        if not can_hold(self.rules, least):
            return GateResult(
                passed=False, summary=f"{summary} allow {counted(arrangements, 'arrangement')}, too few for that p"
            )
        return GateResult(passed=True, summary=summary)
