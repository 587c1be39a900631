"""Deal out anew which rows exist and which are excluded. Either can show a treatment effect as plainly as values do."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from prespec.custody.actions import Handling
from prespec.custody.grid import count, first_rows, follows, unit_columns
from prespec.errors import UsageError, joined, listed
from prespec.stats.cloning.cells import FLOOR, crossed
from prespec.stats.cloning.labels import balanced_strata
from prespec.stats.projection import Codes
from prespec.tables.declarations import Dataset
from prespec.tables.ordering import group_codes
from prespec.tables.table import Coded, Mask, Table, Values


def treated_units(table: Table, dataset: Dataset) -> list[list[str]]:
    """The columns that name each kind of unit with several rows and one treatment, finest first."""
    treatments = [name for name in dataset.with_role("treatment") if count(table, [name]) > 1]
    ids, design = dataset.with_role("id"), dataset.with_role("design")
    if not treatments:
        return []
    found = [[name] for name in (*ids, *design) if any(follows(table, arm, [name]) for arm in treatments)]
    loose = [name for name in (*ids, *design) if [name] not in found]
    # A patient may be numbered within a site or an arm, and a plot within a block.
    pairs = [
        list(pair)
        for pair in combinations(loose, 2)
        if (pair[0] in ids or (not ids and set(pair) < set(dataset.key)))
        and count(table, pair) < len(table)
        and count(table, [*pair, *treatments]) == count(table, pair)
    ]
    found += pairs + [[name, *treatments] for name in ids if not any(follows(table, arm, [name]) for arm in treatments)]
    return sorted((unit for unit in found if count(table, unit) < len(table)), key=lambda unit: -count(table, unit))


def dealt_layout(
    table: Table, dataset: Dataset, handlings: Mapping[str, Handling], *, by_block: bool, rng: np.random.Generator
) -> dict[str, Values]:
    """The layout columns that change when each unit's rows go to a random unit. None do where all units are alike."""
    names = [name for name, how in handlings.items() if how.layout or how.keyed or how.action == "keep"]
    real = table = Table({name: table.columns[name] for name in names}) if names else table
    for columns in treated_units(table, dataset):
        unit = group_codes(table, columns)
        own = [name for name in names if follows(table, name, columns)]
        if _alike(table, unit, [name for name in names if name not in own]):
            continue
        first = first_rows(unit)
        strata = _blocks(table.take(first), dataset, own) if by_block else np.zeros(len(first), np.intp)
        target = np.empty_like(first)
        target[np.argsort(strata, kind="stable")] = first[np.argsort(strata + rng.random(len(first)))]
        moved = {name: table.columns[name][target[unit]] for name in own}
        # A row's own number would tell which unit it came from.
        serial = [name for name in names if count(table, [name]) == len(table)]
        moved |= {name: table.columns[name][rng.permutation(len(table))] for name in serial}
        dealt = Table({**table.columns, **moved})
        if count(dealt, dataset.key) < count(table, dataset.key):
            raise UsageError(
                f"the rows of each {joined(columns)} differ, and could show the effect; they cannot be dealt across "
                "the treatments without repeating a key, so there is no blind clone of this table",
                f"add {listed(columns)} to the dataset's `key`",
            )
        table = dealt
    return {name: values for name, values in table.columns.items() if values is not real.columns[name]}


def _alike(table: Table, unit: Codes, varying: list[str]) -> bool:
    """Whether all units have as many rows, and the same labels in each column that has a label common to most."""
    sizes = np.bincount(unit)
    if np.ptp(sizes):
        return False
    for name in varying:
        labels = group_codes(table, [name])
        cells = crossed(len(unit), [unit, labels])
        common = np.bincount(labels[first_rows(cells)]).max() > len(sizes) / 2
        if common and (np.bincount(cells)[cells] * len(sizes) != np.bincount(labels)[labels]).any():
            return False
    return True


def _blocks(units: Table, dataset: Dataset, own: list[str]) -> Codes:
    """Design cells that units may stay in: large ones, balanced for treatment."""
    treated = group_codes(units, [name for name in dataset.with_role("treatment") if name in own])
    cells = balanced_strata(treated, {n: group_codes(units, [n]) for n in dataset.with_role("design") if n in own})
    return cells if np.bincount(cells)[cells].min() >= FLOOR else np.zeros_like(cells)


@dataclass(frozen=True)
class Exclusion:
    """What a column outside the layout excludes."""

    name: str
    labels: Coded
    """One for each excluded unit."""
    unit: list[str]
    """The columns that name the units excluded whole. Without any, single rows are."""

    def dealt(self, clone: Table, written: Mask, rng: np.random.Generator) -> Coded:
        unit = group_codes(clone, self.unit) if self.unit else np.arange(len(clone))
        marks = dict(zip(rng.permutation(np.unique(unit[written])).tolist(), self.labels.tolist(), strict=False))
        cells = zip(unit.tolist(), clone.labels(self.name).tolist(), strict=True)
        return Coded.of([marks.get(code, label) for code, label in cells])


def with_excluded(
    table: Table, dataset: Dataset, handlings: Mapping[str, Handling], rng: np.random.Generator
) -> tuple[Table, list[Exclusion]]:
    """Less the rows that the layout excludes. Other excluded rows stay, with cells borrowed from included ones."""
    marked = {n: table.labels(n).positions_in(h.column.exclude) >= 0 for n, h in handlings.items() if h.column.exclude}
    layout, features = [n for n, how in handlings.items() if how.layout or how.keyed], dataset.with_role("feature")
    stays = np.ones(len(table), bool)
    for name, rows in marked.items():
        if name in layout or (features and _whole(rows, group_codes(table, features))):
            stays &= ~rows
    table, marked = table.take(stays), {name: rows[stays] for name, rows in marked.items() if rows[stays].any()}
    if not marked:
        return table, []
    samples, exclusions = unit_columns(table, dataset) if dataset.long else [], []
    units = [*reversed(treated_units(table, dataset)), *([name] for name in dataset.with_role("id")), samples]
    for name, rows in marked.items():
        unit = next((columns for columns in units if columns and _whole(rows, group_codes(table, columns))), [])
        picked = first_rows(group_codes(table, unit)) if unit else np.arange(len(table))
        exclusions.append(Exclusion(name, table.labels(name)[picked[rows[picked]]], unit))

    included = ~np.logical_or.reduce(list(marked.values()))
    treatments, real, sample = dataset.with_role("treatment"), table.take(included), group_codes(table, samples)
    of_row = _donors(table, included, [[*features, *treatments], features, treatments, []], rng)
    of_sample = _donors(table, included, [samples, treatments, []], rng)[first_rows(sample)[sample]]
    borrowed = {
        name: values[of_sample if samples and follows(real, name, samples) else of_row]
        for name, values in table.columns.items()
        if name not in layout
    }
    return Table({**table.columns, **borrowed}), exclusions


def _whole(rows: Mask, unit: Codes) -> bool:
    return bool((rows == rows[first_rows(unit)[unit]]).all())


def _donors(table: Table, included: Mask, matches: list[list[str]], rng: np.random.Generator) -> Codes:
    """Each included row itself. For any other, an included row that agrees in the first columns where one does."""
    donors, pool = np.where(included, np.arange(len(table)), -1), np.flatnonzero(included)
    for columns in matches:
        cell = group_codes(table, columns)
        ordered = pool[np.argsort(cell[pool], kind="stable")]
        low, high = np.searchsorted(cell[ordered], cell), np.searchsorted(cell[ordered], cell, "right")
        wanted = (donors < 0) & (high > low)
        donors[wanted] = ordered[rng.integers(low[wanted], high[wanted])]
    return donors
