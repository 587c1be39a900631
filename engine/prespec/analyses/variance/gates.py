"""What a variance model needs of its layout."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from prespec.errors import UsageError, counted
from prespec.gates.base import Gate, Panels
from prespec.records.results import GateResult

if TYPE_CHECKING:
    from prespec.tables.view import View


class Layout(Gate):
    """Each component's levels fit its structure, and the layout can reach every median that the prior states."""

    analysis: Any
    files: Mapping[str, bytes] = {}

    def with_files(self, files: Mapping[str, bytes]) -> Self:
        return self.model_copy(update={"files": files})

    def describe(self) -> str:
        return "The components' levels fit their structures, and the layout can reach the prior's medians"

    def judge(self, view: "View", panels: Panels) -> GateResult:
        from prespec.analyses.variance.layout import check_size, complete_rows, components_of
        from prespec.stats.variance.joint import JointPrior

        rows = complete_rows(self.analysis, view.table)
        try:
            components = components_of(self.analysis, rows, view.dataset, self.files)
            JointPrior(self.analysis.tree, components, len(rows))
            check_size(self.analysis, rows, view.dataset, components)
        except UsageError as error:
            return GateResult(passed=False, summary=error.message)
        levels = {part.name: int(part.size) for part in components}
        sizes = ", ".join(f"{name} {counted(size, 'level')}" for name, size in levels.items())
        return GateResult(passed=True, summary=sizes, counts=levels)
