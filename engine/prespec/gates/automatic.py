"""The gates that every dataset gets, so that nobody can forget them."""

from typing import TYPE_CHECKING

from prespec.errors import counted
from prespec.gates.base import Gate, Panels
from prespec.records.results import GateResult

if TYPE_CHECKING:
    from prespec.tables.view import View


class Integrity(Gate):
    """Keys are filled and unique, each unit has one label, and values lie in their declared ranges."""

    keys: tuple[tuple[str, ...], ...] = ()
    labelled_once: tuple[tuple[str, str], ...] = ()
    """Pairs of a unit's column and a column that must not vary within the unit."""
    filled: tuple[str, ...] = ()
    ranges: tuple[str, ...] = ()
    prepared: tuple[str, ...] = ()
    """In words, what the dataset's preparation demands. The view brings its faults."""
    may_be_empty: bool = False
    """For a population: an empty subgroup leaves its own statistics undefined, and stops no other analysis."""

    def describe(self) -> str:
        demands = [
            f"{self.dataset} {'can be drawn' if self.may_be_empty else 'has rows'}",
            *(f"the key ({', '.join(key)}) is filled and never repeats" for key in self.keys),
            *(f"each {unit} has one {column}" for unit, column in self.labelled_once),
            *(f"{column} is filled" for column in self.filled),
            *(f"{column} stays in its range" for column in self.ranges),
            *self.prepared,
        ]
        return "Dataset " + "; ".join(demands)

    def judge(self, view: "View", panels: Panels) -> GateResult:
        rows = len(view.table)
        faults = [] if rows or self.may_be_empty else ["no rows are left to analyse"]
        faults += view.faults
        for key in self.keys:
            if empty := view.empty(key):
                faults.append(f"{counted(empty, 'row')} with an empty key ({', '.join(key)})")
            elif repeats := rows - view.distinct(key):
                faults.append(f"{counted(repeats, 'row')} with a repeated key ({', '.join(key)})")
        faults += [f"{name} is empty in {counted(gaps, 'row')}" for name in self.filled if (gaps := view.empty([name]))]
        for unit, column in self.labelled_once:
            if view.distinct([unit, column]) > view.distinct([unit]):
                faults.append(f"a {unit} is listed under more than one {column}")
        # How many values lie beyond a bound would describe the outcome, so that is not told.
        faults += [
            f"{column} has a value outside its declared range" for column in self.ranges if column in view.out_of_range
        ]
        return GateResult(passed=not faults, summary="; ".join(faults) or counted(rows, "row"))


class Levels(Gate):
    """Columns with declared levels hold no other label."""

    columns: dict[str, tuple[str, ...]]

    def describe(self) -> str:
        return "; ".join(f"Every {name} is one of {', '.join(levels)}" for name, levels in self.columns.items())

    def judge(self, view: "View", panels: Panels) -> GateResult:
        faults = []
        for name, levels in self.columns.items():
            if view.dataset.declared[name].role == "outcome":
                faults += [f"{name} has an undeclared label"] * (name in view.out_of_range)
                continue
            # A stray label is not named: in a shifted row it could be a sample's name or an outcome.
            if strays := [rows for label, rows in view.counts(name).items() if label not in levels]:
                faults.append(
                    f"{name} has {counted(len(strays), 'undeclared label')}, in {counted(sum(strays), 'row')}"
                )
            if empty := view.empty([name]):
                faults.append(f"{name} is empty in {counted(empty, 'row')}")
        return GateResult(passed=not faults, summary="; ".join(faults) or "only declared labels")
