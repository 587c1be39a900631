"""Make the rows of a dataset from the spec alone: units in arms, each with a row for every crossed combination."""

import math
from collections.abc import Iterable, Mapping, Sequence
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
from prespec.tables.ordering import row_codes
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
        self.complete = False
        """Whether the rows are just the crossed combinations, as the plots of a field are."""
        self.arms = self._arms()

    def table(self) -> Table:
        sizes = [len(labels) for _, labels in sorted(self.crossed.items())]
        each, counts = math.prod(sizes), np.array(list(self.arms.values()))
        check_rows(each * int(counts.sum()))
        unit = np.repeat(np.arange(counts.sum()), each)
        arm = np.repeat(np.arange(len(counts)), counts)[unit]
        within = unit - (np.cumsum(counts) - counts)[arm]
        columns: dict[str, Values] = {}
        places = []
        for position, (name, labels) in enumerate(sorted(self.crossed.items())):
            places.append(np.arange(len(unit)) // math.prod(sizes[position + 1 :]) % len(labels))
            columns[name] = self._values(name, labels, places[-1])
        if (group := self.needs.group) and group not in columns:
            columns[group] = self._values(group, list(self.arms), arm)
        cluster = within
        for name, count in self._clusters():
            cluster = cluster % count
            columns[name] = self._values(name, self._labels(name, count * len(counts)), arm * count + cluster)
        spread = self._spread(columns)
        dealt = _diagonals(spread, places) if self.complete else self._among_units(spread, within, cluster, counts[arm])
        columns |= {name: self._values(name, labels, dealt[name]) for name, labels in spread.items()}
        for name in self._left(columns):
            column = self.declared[name]
            if column.type == "date":
                columns[name] = self._dates(name, unit)
            elif column.role == "id" or name in self.dataset.key or name == self.needs.unit or not _drawn(column):
                of_unit = (column.role == "id" or name == self.needs.unit) and not self.complete
                own = unit if of_unit else np.arange(len(unit))
                columns[name] = self._values(name, self._numbered(name, int(own.max()) + 1), own)
        self.told.append(f"Dataset {self.root} is laid out from the spec: {self._in_words(len(unit))}.")
        table, key = Table(columns or {"": np.zeros(len(unit))}), self.dataset.key
        if key and columns.keys() >= set(key) and len(np.unique(row_codes(table, key))) < len(table):
            raise UsageError(
                f"a layout of {self._in_words(len(unit))} repeats the key of `{self.root}`, {listed(key)}",
                f"give the units in each arm as `rehearsal.n`, and as `crossed` what each has all of; {_OR_DATA}",
            )
        return table

    def _among_units(
        self, spread: Mapping[str, Sequence[str]], within: Codes, cluster: Codes, arm_size: Codes
    ) -> dict[str, Codes]:
        """Strata take whole clusters. Other labels are dealt cluster by cluster, so that each has a mix."""
        counts = [count for _, count in self._clusters()] or [1]
        designs = self.dataset.with_role("design")
        strata = {name: labels for name, labels in spread.items() if name in designs and len(labels) <= counts[-1]}
        others = {name: labels for name, labels in spread.items() if name not in strata}
        (whole, rest), (member, finest) = np.divmod(arm_size, counts[0]), np.divmod(within, counts[0])
        turn = finest * whole + np.minimum(finest, rest) + member
        return _dealt(strata, cluster, counts[-1]) | _dealt(others, turn, int(arm_size.min()))

    def _clusters(self) -> list[tuple[str, int]]:
        """The finest first. Each lies within one of the next."""
        own = [(name, count) for name, count in sorted(self.assumed.clusters.items()) if name in self.declared]
        for name, count in own:
            if count > (units := min(self.arms.values())):
                message = f"an arm of {counted(units, 'unit')} cannot fill {count:,} clusters of `{name}`"
                raise UsageError(message, "`rehearsal.n` counts the members of all an arm's clusters together")
        return sorted(own, key=lambda item: -item[1])

    def _arms(self) -> dict[str, int]:
        group, n = self.needs.group, self.assumed.n or self._gated()
        subjects = self.needs.unit in self.dataset.with_role("id") and self.needs.unit not in self.crossed
        if n is None and self.crossed.keys() & self.assumed.crossed.keys() and not subjects:
            for name in self._left([*self.crossed, *self.assumed.spread.keys() & self.declared.keys()]):
                role = self.declared[name].role
                if role == "treatment" or (role == "design" and name in self.needs.required):
                    self.crossed[name] = self._known(name, needed=True)
            self.complete = True
            return {"": 1}
        if n is None:
            blocks = "" if subjects else ", or `rehearsal: {crossed: {block: 4}}`"
            help = f"add `rehearsal: {{n: 50}}` for 50 in each arm{blocks}; {_OR_DATA}"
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
        rows = math.prod(len(labels) for name, labels in self.crossed.items() if name != gate.column)
        each = rows if gate.unit is None else len(self.crossed.get(gate.unit, ())) or 1
        return {label: -(-count // each) for label, count in (gate.expect or gate.at_least).items() if count} or None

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

    def _named(self, name: str) -> tuple[str, ...]:
        named = [*thresholds(self.plan, name), *(self.needs.arms if name == self.needs.group else ())]
        for analysis in self.plan.spec.analyses.values():
            named += [label for (_, column), of in analysis.named_labels().items() if column == name for label in of]
        return self.declared[name].levels or tuple(sorted(set(named)))

    def _known(self, name: str, *, needed: bool) -> tuple[str, ...]:
        known = self._named(name)
        if len(known) > 1 or self.declared[name].levels:
            return known
        if needed:
            help = (
                "add it to `rehearsal.crossed` if each unit has every level, to `spread` if each has one, or to "
                f"`clusters` if they are randomised whole; {_OR_DATA}"
            )
            raise UsageError(f"the spec does not say how many levels `{name}` has", help)
        return (*known, *self._numbered(name, 2))[:2]

    def _labels(self, name: str, levels: int | tuple[str, ...]) -> tuple[str, ...]:
        if not isinstance(levels, int):
            return levels
        check_rows(levels)
        if (declared := self.declared[name].levels) and len(declared) < levels:
            raise UsageError(f"`{name}` declares {counted(len(declared), 'level')}, so it cannot have {levels:,}")
        named = [] if self.declared[name].numeric else self._named(name)
        return tuple(dict.fromkeys([*named, *self._numbered(name, levels)]))[:levels]

    def _numbered(self, name: str, count: int) -> tuple[str, ...]:
        if self.declared[name].type == "boolean":
            return ("false", "true")[:count]
        numeric, width = self.declared[name].numeric, len(str(count))
        return tuple(str(at + 1) if numeric else f"{name}_{at + 1:0{width}}" for at in range(count))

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


def _dealt(spread: Mapping[str, Sequence[str]], turn: Codes, units: int) -> dict[str, Codes]:
    """Crossed with each other while the units last, and never in step with the one before."""
    dealt, stride = {}, 1
    for name, labels in spread.items():
        dealt[name] = turn // stride if stride * len(labels) <= units else turn + turn // stride
        stride = min(stride * len(labels), MAX_ROWS)
    return dealt


def _diagonals(spread: Mapping[str, Sequence[str]], places: Sequence[Codes]) -> dict[str, Codes]:
    """As in a Latin square. Each further column has a slope of its own, which never follows one crossed column."""
    longest, dealt = max(places, key=lambda place: int(place.max())), {}
    for at, (name, labels) in enumerate(spread.items()):
        dealt[name] = np.sum(places, 0) + (at * longest if math.gcd(at + 1, len(labels)) == 1 else longest // (at + 1))
    return dealt


def _drawn(column: Column) -> bool:
    return column.type in ("number", "integer", "boolean")
