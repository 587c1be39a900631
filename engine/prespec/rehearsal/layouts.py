"""Make the rows of a dataset from the spec alone: units in arms, each with a row for every crossed combination."""

import math
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from prespec.analyses.assumptions import Assumptions
from prespec.analyses.planting import Needs
from prespec.errors import UsageError, counted, joined, listed, suggestion
from prespec.gates.group_counts import GroupCounts
from prespec.spec.plan import Plan
from prespec.syntax.conditions import checks
from prespec.tables.cells import booleans
from prespec.tables.columns import Column
from prespec.tables.table import Coded, Table, Values

MAX_ROWS = 20_000_000
Codes = NDArray[np.intp]
_OR_DATA = "or give a design table, a pilot or a blind clone with `--data NAME=FILE`"


def root_of(plan: Plan, name: str) -> str:
    """The dataset whose prepared rows hold those of this dataset or population."""
    file = plan.catalogue.files(name)[0]
    return next(main for main in plan.catalogue.main if file in plan.catalogue.files(main))


def thresholds(plan: Plan, column: str) -> list[str]:
    """What the populations compare a column with."""
    tests = (check for _, each in sorted(plan.spec.populations.items()) for check in checks(each.where))
    return [term.text for test in tests if test.column.text == column for term in test.against if term.kind != "column"]


def check_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise UsageError(f"a simulated table would have {rows:,} rows, and the limit is {MAX_ROWS:,}", "try fewer")


def laid_out(plan: Plan, root: str, needs: Needs, assumed: Assumptions, told: list[str]) -> Table:
    """Every column but the outcomes, and the covariates that each replicate draws anew."""
    return _Layout(plan, root, needs, assumed, told).table()


class _Layout:
    def __init__(self, plan: Plan, root: str, needs: Needs, assumed: Assumptions, told: list[str]) -> None:
        self.plan, self.root, self.needs, self.assumed, self.told = plan, root, needs, assumed, told
        self.dataset = plan.datasets[root]
        self.declared = self.dataset.declared
        self.crossed = dict(needs.crossed) | self._stated(assumed.crossed.items())
        self.arms = self._arms()

    def table(self) -> Table:
        sizes = [len(labels) for _, labels in sorted(self.crossed.items())]
        each, counts = math.prod(sizes), np.array(list(self.arms.values()))
        check_rows(each * int(counts.sum()))
        unit = np.repeat(np.arange(counts.sum()), each)
        arm = np.repeat(np.arange(len(counts)), counts)[unit]
        within = unit - (np.cumsum(counts) - counts)[arm]
        columns: dict[str, Values] = {}
        for position, (name, labels) in enumerate(sorted(self.crossed.items())):
            columns[name] = self._values(name, labels, np.arange(len(unit)) // math.prod(sizes[position + 1 :]))
        if (group := self.needs.group) and group not in columns:
            columns[group] = self._values(group, list(self.arms), arm)
        for name, count in sorted(self.assumed.clusters.items()):
            if name in self.declared:
                columns[name] = self._values(
                    name, self._labels(name, count * len(counts)), arm * count + within % count
                )
        stride = 1
        for name, labels in self._spread(columns).items():
            # Crossed with each other while the units last, and never in step with the one before.
            dealt = within // stride if stride * len(labels) <= counts.min() else within + within // stride
            columns[name], stride = self._values(name, labels, dealt), stride * len(labels)
        for name in self._left(columns):
            column = self.declared[name]
            if column.type == "date":
                columns[name] = self._dates(name, unit)
            elif column.role == "id" or name in self.dataset.key or name == self.needs.unit or not _drawn(column):
                own = unit if column.role == "id" or name == self.needs.unit else np.arange(len(unit))
                columns[name] = self._values(name, self._numbered(name, int(own.max()) + 1), own)
        self.told.append(f"Dataset {self.root} is laid out from the spec: {self._in_words(len(unit))}.")
        return Table(columns or {"": np.zeros(len(unit))})

    def _arms(self) -> dict[str, int]:
        group, n = self.needs.group, self.assumed.n or self._gated()
        if n is None and self.assumed.crossed:  # one row for each plot of a complete design
            left = [name for name in self._left(self.crossed) if self.declared[name].role == "treatment"]
            left = [name for name in left if name not in self.assumed.spread]
            self.crossed |= {name: self._known(name, needed=True) for name in left}
            return {"": 1}
        if n is None:
            help = (
                f"add `rehearsal: {{n: 50}}` for 50 in each arm, or `rehearsal: {{crossed: {{block: 4}}}}`; {_OR_DATA}"
            )
            raise UsageError(f"the spec does not say how large dataset `{self.root}` is", help)
        if group is None or group in self.crossed:
            return {"": n if isinstance(n, int) else (min if group else sum)(n.values())}
        if isinstance(n, int):
            return dict.fromkeys(self._known(group, needed=True), n)
        known = self.declared[group].levels
        for label in n:
            if known and label not in known:
                raise UsageError(
                    f"`rehearsal.n` names `{label}`, which is no level of `{group}`", suggestion(label, known)
                )
        if lacking := [label for label in self.needs.arms if label not in n]:
            raise UsageError(f"the size of {listed(lacking)} is not known", "give every arm under `rehearsal.n`")
        return dict(sorted(n.items()))

    def _gated(self) -> dict[str, int] | None:
        counting = [
            gate
            for _, gate in sorted(self.plan.spec.gates.items())
            if isinstance(gate, GroupCounts) and root_of(self.plan, gate.dataset) == self.root
            if self.needs.group in (None, gate.column)
        ]
        if not (gate := min(counting, key=lambda gate: not gate.expect, default=None)):
            return None
        if not gate.expect:
            self.told.append("The arms are as small as their gate allows. Give `rehearsal.n` for the planned sizes.")
        return {label: count for label, count in (gate.expect or gate.at_least).items() if count} or None

    def _stated(self, given: Iterable[tuple[str, int | tuple[str, ...]]]) -> dict[str, tuple[str, ...]]:
        return {name: self._labels(name, levels) for name, levels in sorted(given) if name in self.declared}

    def _spread(self, placed: Iterable[str]) -> dict[str, tuple[str, ...]]:
        """Those stated, and every other column of labels that names no row or unit."""
        spread = self._stated(self.assumed.spread.items())
        for name in self._left([*placed, *spread]):
            column = self.declared[name]
            naming = column.role in ("id", "text") or name == self.needs.unit or name in self.dataset.key
            needed = name in self.needs.required and column.role != "id"
            if needed or column.levels or (column.type == "label" and not naming):
                spread[name] = self._known(name, needed=needed)
        return dict(sorted(spread.items(), key=lambda item: self.declared[item[0]].role != "treatment"))

    def _left(self, placed: Iterable[str]) -> list[str]:
        """A copy follows its source, unless the analysis needs it laid out."""
        taken = {*placed, *(self.declared[name].source for name in placed)}
        return [
            name
            for name, column in self.declared.items()
            if name not in taken and column.role != "outcome" and (not column.source or name in self.needs.required)
        ]

    def _known(self, name: str, *, needed: bool) -> tuple[str, ...]:
        named = [*thresholds(self.plan, name), *(self.needs.arms if name == self.needs.group else ())]
        for analysis in self.plan.spec.analyses.values():
            named += [label for (_, column), of in analysis.named_labels().items() if column == name for label in of]
        known = self.declared[name].levels or tuple(sorted(set(named)))
        if len(known) > 1 or self.declared[name].levels:
            return known
        if needed:
            help = f"declare its `levels`, or add it to `rehearsal.crossed`, `spread` or `clusters`; {_OR_DATA}"
            raise UsageError(f"the spec does not say how many levels `{name}` has", help)
        return (*known, *self._numbered(name, 2))[:2]

    def _labels(self, name: str, levels: int | tuple[str, ...]) -> tuple[str, ...]:
        if not isinstance(levels, int):
            return levels
        check_rows(levels)
        if (declared := self.declared[name].levels) and len(declared) < levels:
            raise UsageError(f"`{name}` declares {counted(len(declared), 'level')}, so it cannot have {levels:,}")
        named = [] if self.declared[name].numeric else self._known(name, needed=False)
        return tuple(dict.fromkeys([*named, *self._numbered(name, levels)]))[:levels]

    def _numbered(self, name: str, count: int) -> tuple[str, ...]:
        if self.declared[name].type == "boolean":
            return ("false", "true")[:count]
        return tuple(str(at + 1) if self.declared[name].numeric else f"{name}_{at + 1:08}" for at in range(count))

    def _values(self, name: str, labels: Sequence[str], positions: Codes) -> Values:
        column, positions = self.declared[name], positions % len(labels)
        if column.type in ("label", "date"):
            return Coded.of(labels)[positions]
        wrong = UsageError(f"the levels of `{name}` under `rehearsal` must have its type, {column.type}")
        try:
            numbers = list(map(float, labels)) if column.numeric else booleans(labels, column, lambda *_: wrong)  # type: ignore[arg-type]
        except ValueError:
            raise wrong from None
        return np.array(numbers, float)[positions]

    def _dates(self, name: str, unit: Codes) -> Coded:
        middle = date.fromisoformat(next(iter(thresholds(self.plan, name)), "2024-01-01"))
        return Coded.of([str(middle + timedelta(day - 365)) for day in range(730)])[unit * 283 % 730]

    def _in_words(self, rows: int) -> str:
        parts = [f"{count:,} {f'in {arm}' if arm else 'units'}" for arm, count in self.arms.items() if arm or count > 1]
        crossed = " by ".join(f"{len(labels):,} of {name}" for name, labels in sorted(self.crossed.items()))
        return ", ".join(
            filter(None, [joined(parts), crossed and "each with " * bool(parts) + crossed, counted(rows, "row")])
        )


def _drawn(column: Column) -> bool:
    return column.type in ("number", "integer", "boolean")
