"""Turn tables as read into the rows that are analysed, and account for every row that is dropped. In this order:

1. Copy columns (`from`).
2. Drop excluded rows, and join.
3. Check each `range`, on the values as they were read.
4. `true_if` and `false_if`; `transform`; `pool`; `centre`.
5. In a long table, drop the rows that hold no value, so that it makes no difference whether they are empty or absent.
6. Fix the row order, and draw the populations.

Nothing here raises. What is wrong with the data becomes a fault in the view, which fails the `integrity` gate.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from prespec.errors import counted
from prespec.tables import deriving, joining, selecting
from prespec.tables.catalogue import Catalogue
from prespec.tables.declarations import Column, Dataset
from prespec.tables.limits import Limit
from prespec.tables.ordering import in_canonical_order
from prespec.tables.steps import SCALES, Join, Population
from prespec.tables.table import Mask, Table, Values, present
from prespec.tables.view import View


@dataclass(frozen=True)
class Prepared:
    table: Table
    view: View
    dropped: Mapping[str, int]
    """Rows dropped, by reason. Each row counts under the first reason that applies."""
    offered: Table
    """Every row, the dropped ones too, by which a join tells an excluded partner from an absent one."""
    stages: Mapping[str, "Stage"] = field(default_factory=dict)
    """How its rows came about: `wide`, `join.NAME` for the other dataset's rows, and `add.NAME`."""
    telling: bool = False
    """Whether its number of rows is that of the values measured in a treatment group."""

    def held_to(self, limits: Sequence[Limit]) -> "Prepared":
        """How many rows breach a limit would describe the outcome, so that is not told."""
        faults = [limit.fault() for limit in limits if limit.breached(self.table)]
        return replace(self, view=replace(self.view, faults=(*self.view.faults, *faults)))


@dataclass(frozen=True)
class Stage:
    rows_in: int
    rows_out: int
    dropped: Mapping[str, int] = field(default_factory=dict)


def prepare_tables(catalogue: Catalogue, tables: Mapping[str, Table]) -> dict[str, Prepared]:
    """Every dataset and population whose files are among the `tables`."""
    done: dict[str, Prepared] = {}
    for name in catalogue.order:
        if not tables.keys() >= set(catalogue.files(name)):
            continue
        if population := catalogue.populations.get(name):
            telling = catalogue.prepared[name].long and catalogue.chosen_by_arm(name)
            done[name] = replace(_drawn(population, done[population.dataset]), telling=telling)
        else:
            done[name] = prepare(tables[name], catalogue.datasets[name], done)
    return done


def prepare(read: Table, dataset: Dataset, others: Mapping[str, Prepared] | None = None) -> Prepared:
    """`others` holds the datasets that it joins."""
    rows, declared = _Rows(with_copies(read, dataset)), dataset.as_prepared
    if dataset.wide:
        rows.stages["wide"] = Stage(len(read) // len(read.labels(dataset.wide.names_to).levels), len(read))
    rows.exclude(dataset)
    for join in dataset.join:
        partner = (others or {})[join.dataset]
        rows.join(join, partner, declared, dataset)
        declared = declared.beside(partner.view.dataset)
    table = rows.kept
    out_of_range = _out_of_range(table, dataset)
    table = listed = _derived(table, dataset, rows.faults)
    if declared.long:
        outcomes = dataset.with_role("outcome") or declared.with_role("outcome")
        measured = np.logical_or.reduce([present(table.columns[name]) for name in outcomes])
        if not measured.all():
            rows.dropped["no value"] = int((~measured).sum())
            table = table.take(measured)
    table = in_canonical_order(table, declared)
    view = replace(View.of(table, listed, declared, out_of_range), faults=tuple(rows.faults))
    return Prepared(table, view, rows.dropped, rows.table, rows.stages)


def with_copies(table: Table, dataset: Dataset) -> Table:
    copies = {
        name: deriving.copied(table.columns[column.source], column.as_read)
        for name, column in sorted(dataset.columns.items())
        if column.source and column.source in table.columns
    }
    return Table({**table.columns, **copies})


def without_excluded(table: Table, dataset: Dataset) -> tuple[Table, dict[str, int]]:
    rows = _Rows(table)
    rows.exclude(dataset)
    return rows.kept, rows.dropped


class _Rows:
    """A table whose dropped rows are only marked, since a partner that one of them names is accounted for."""

    def __init__(self, table: Table) -> None:
        self.table, self.live = table, np.ones(len(table), bool)
        self.dropped: dict[str, int] = {}
        self.faults: list[str] = []
        self.stages: dict[str, Stage] = {}

    @property
    def kept(self) -> Table:
        return self.table if self.live.all() else self.table.take(self.live)

    def drop(self, rows: Mask, why: str) -> int:
        if count := int((rows & self.live).sum()):
            self.dropped[why] = self.dropped.get(why, 0) + count
            self.live &= ~rows
        return count

    def exclude(self, dataset: Dataset) -> None:
        for name, column in dataset.declared.items():
            if column.exclude:
                self.drop(self.table.labels(name).positions_in(column.exclude) >= 0, f"excluded by {name}")

    def add(self, keys: Table, dataset: Dataset) -> None:
        """A row for each key, which is copied and excluded as if it had been read."""
        self.table = joining.with_keys(self.table, Table({**with_copies(keys, dataset).columns, **keys.columns}))
        self.live = np.append(self.live, np.ones(len(keys), bool))
        self.exclude(dataset)

    def join(self, join: Join, partner: Prepared, so_far: Dataset, dataset: Dataset) -> None:
        sides, key = (so_far, partner.view.dataset), ", ".join(join.on)
        other, offered = (
            joining.spelt_like(one, self.table, join.on, sides) for one in (partner.table, partner.offered)
        )
        found = joining.partners(self.table, other, join.on)
        unused = np.flatnonzero(~np.isin(joining.partners(other, other, join.on), found[found >= 0]))
        lost = 0 if join.if_unused == "add" else len(unused)
        self.stages[f"join.{join.dataset}"] = Stage(
            len(other), len(other) - lost, {"no row to join": lost} if lost else {}
        )
        if len(unused) and join.if_unused == "fail":
            self.faults.append(f"{counted(len(unused), 'row')} of {join.dataset} with no row here ({key})")
        elif len(unused) and join.if_unused == "add":
            self.stages[f"add.{join.dataset}"] = Stage(len(self.table), len(self.table) + len(unused))
            self.add(Table({name: other.columns[name][unused] for name in join.on}), dataset)
            found = np.append(found, unused)
        if (found < 0).any():
            known = joining.partners(self.table, offered, join.on) >= 0
            self.drop((found < 0) & known, f"excluded in {join.dataset}")
            if (count := self.drop(found < 0, f"not in {join.dataset}")) and join.if_unmatched == "fail":
                self.faults.append(f"{counted(count, 'row')} with no partner in {join.dataset} ({key})")
        self.table = joining.beside(self.table, other, found)


def _derived(table: Table, dataset: Dataset, faults: list[str]) -> Table:
    """A step that would lose a value adds to `faults`, with no count, since that could describe an outcome."""
    columns = dict(table.columns)
    for name, values, fault in _steps(Table(columns), dataset.declared):
        if (present(columns[name]) & ~present(values)).any():
            faults.append(f"{name} has {fault}")
        columns[name] = values
    return Table(columns)


def _steps(table: Table, declared: Mapping[str, Column]) -> Iterator[tuple[str, Values, str]]:
    """Each step sees the table as the steps before it left it."""
    for name, column in declared.items():
        if column.true_if:
            yield name, deriving.as_boolean(table.labels(name), column), "a label under neither true_if nor false_if"
        if column.transform:
            fault = f"a value that is not {SCALES[column.transform].domain}, as {column.transform} needs"
            yield name, deriving.transformed(table.numbers(name), column.transform), fault
    for name, column in declared.items():
        if column.pool:
            yield name, deriving.pooled(table, name, column.pool), "a label that cannot be pooled"
    for name, column in declared.items():
        if column.centre:
            why = f"its {' or '.join(column.centre.by)} is empty" if column.centre.by else "it is too large"
            yield name, deriving.centred(table, name, column.centre), f"a value that cannot be centred, as {why}"


def _out_of_range(table: Table, dataset: Dataset) -> tuple[str, ...]:
    """The columns with a value beyond their `range`, and the outcomes with a label that is not among their `levels`."""

    def breached(name: str, column: Column) -> bool:
        if column.role == "outcome" and column.levels:
            return not table.labels(name).counts().keys() <= set(column.levels)
        low, high = column.range or (None, None)
        below = low is not None and (table.numbers(name) < low).any()
        return bool(below or (high is not None and (table.numbers(name) > high).any()))

    return tuple(name for name, column in dataset.declared.items() if breached(name, column))


def _drawn(population: Population, parent: Prepared) -> Prepared:
    where, view = population.where, parent.view
    truths = selecting.truths(where, parent.table)
    chosen, listed = truths == selecting.TRUE, selecting.truths(where, view.listed) == selecting.TRUE
    reasons = {"condition false": selecting.FALSE, "condition unknown": selecting.UNKNOWN}
    dropped = {why: int((truths == truth).sum()) for why, truth in reasons.items()}
    faults = tuple(selecting.absent_labels(where, view.listed, view.dataset))
    drawn = View(view.dataset, view.table.take(chosen), view.listed.take(listed), (), faults)
    return Prepared(parent.table.take(chosen), drawn, dropped, parent.table)
