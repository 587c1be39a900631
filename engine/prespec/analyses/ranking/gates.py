"""What a ranking needs of its tables, beyond their keys."""

from dataclasses import replace
from typing import TYPE_CHECKING

from prespec.errors import UsageError, counted
from prespec.gates.base import Gate, Panels
from prespec.records.results import GateResult
from prespec.stats.ranking.settings import target_modality_of

if TYPE_CHECKING:
    from prespec.tables.view import View


class Layers(Gate):
    """The effects hold one target modality at most, the contrasts that are paired, and enough cohorts."""

    target: str | None
    pairs: dict[str, str]
    cohorts: int

    def describe(self) -> str:
        demands = [
            f"the modality {self.target}" if self.target else "at most one modality named like plasma, serum or blood"
        ]
        demands += ["every contrast that is paired"] * bool(self.pairs) + ["two cohorts or more"] * (self.cohorts > 1)
        return f"Dataset {self.dataset} has {'; '.join(demands)}"

    def judge(self, view: "View", panels: Panels) -> GateResult:
        view = replace(view, table=view.table.take(view.table.labels("estimate").codes >= 0))
        if not len(view.table):
            return GateResult(passed=False, summary="no row has an estimate")
        modalities, cohorts, faults = view.counts("modality"), view.distinct(["cohort"]), []
        try:
            target = target_modality_of(modalities, self.target)
        except UsageError:
            several = "several modalities are named like plasma, serum or blood, so `target_modality` must pick one"
            faults.append(f"no row has the target modality {self.target}" if self.target else several)
        else:
            in_target = view.table.labels("modality").positions_in([target or ""]) >= 0
            inside, outside = (view.table.labels("contrast")[rows].counts() for rows in (in_target, ~in_target))
            faults += [
                f"the target modality has no contrast {own}" for own in sorted(self.pairs.keys() - inside.keys())
            ]
            faults += [
                f"no other modality has the contrast {other}"
                for other in sorted({*self.pairs.values()} - outside.keys())
            ]
            if len({self.pairs.get(own, own) for own in inside}) < len(inside):
                faults.append("two contrasts of the target modality would be paired with the same one")
        if cohorts < self.cohorts:
            faults.append("leaving one cohort out needs two or more")
        summary = f"{counted(cohorts, 'cohort')}, {counted(view.distinct(['modality', 'contrast']), 'layer')}"
        return GateResult(passed=not faults, summary="; ".join(faults) or summary)


class Filled(Gate):
    """Every row of a detection table says yes or no."""

    def describe(self) -> str:
        return f"Every row of dataset {self.dataset} says whether its feature was detected"

    def judge(self, view: "View", panels: Panels) -> GateResult:
        empty = len(view.listed) - len(view.table) + view.empty(["detected"])
        return GateResult(
            passed=not empty, summary=f"detected is empty in {counted(empty, 'row')}" if empty else "always filled"
        )
