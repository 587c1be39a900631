"""Lay a long table out in full, every feature in every unit, so that an absent row becomes an empty cell.

Which rows exist can show the treatment effect as plainly as the values do. Empty cells can be made blind.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from prespec.custody.actions import Handling
from prespec.errors import DataError
from prespec.stats.projection import Codes
from prespec.tables.declarations import Dataset
from prespec.tables.ordering import count_distinct, group_codes, row_codes
from prespec.tables.table import Coded, Table, Values, present

MAX_CELLS = 50_000_000


def first_rows(codes: Codes) -> Codes:
    return np.unique(codes, return_index=True)[1]


def count(table: Table, columns: Iterable[str]) -> int:
    return count_distinct(row_codes(table, columns))


def follows(table: Table, name: str, columns: list[str]) -> bool:
    return count(table, [*columns, name]) == count(table, columns)


def unit_columns(table: Table, dataset: Dataset) -> list[str]:
    """What names a unit, such as a sample. A column that numbers the rows does not."""
    features = dataset.with_role("feature")
    keyed = set(features) < set(dataset.key)
    named = dataset.key if keyed else (*dataset.with_role("id"), *dataset.with_role("design"))
    units = [name for name in named if name not in features and (keyed or count(table, [name]) < len(table))]
    return list(dict.fromkeys([*units, *dataset.with_role("treatment")]))


def full_grid(table: Table, dataset: Dataset, handlings: Mapping[str, Handling], rng: np.random.Generator) -> Table:
    units, ids = unit_columns(table, dataset), dataset.with_role("id")
    samples = [name for name in units if name in ids]
    # An assay that every sample went through has its own list of features, which says nothing of any sample.
    assays = [
        name
        for name in dataset.with_role("design")
        if samples and count(table, [name, *samples]) == count(table, [name]) * count(table, samples) and name in units
    ]
    units, features = [name for name in units if name not in assays], [*dataset.with_role("feature"), *assays]
    unit, feature = group_codes(table, units), group_codes(table, features)
    unit_row, feature_row = first_rows(unit), first_rows(feature)
    cell = feature * len(unit_row) + unit
    order = np.argsort(cell, kind="stable")
    repeat = np.empty_like(cell)
    repeat[order] = np.arange(len(cell)) - np.searchsorted(cell[order], cell[order])
    shape = (len(feature_row), len(unit_row), int(repeat.max()) + 1)
    if (size := shape[0] * shape[1] * shape[2]) > MAX_CELLS:
        help = "give the dataset a key of feature and unit, as in `key: [gene, sample]`"
        raise DataError(f"every feature in every unit would make more than {MAX_CELLS:,} rows", help)
    of_feature, of_unit, _ = np.unravel_index(np.arange(size), shape)
    source = np.full(size, -1)
    source[cell * shape[2] + repeat] = np.arange(len(table))

    def laid(name: str, values: Values) -> Values:
        if handlings[name].column.role != "outcome":
            if name not in features and follows(table, name, units):
                return values[unit_row[of_unit]]
            if follows(table, name, features):
                return values[feature_row[of_feature]]
        if handlings[name].measured and name not in dataset.key:
            if isinstance(values, Coded):
                return Coded(np.where(source < 0, -1, values.codes[source]).astype(np.int32), values.levels)
            return np.where(source < 0, np.nan, values[source])
        if handlings[name].action == "alias" and count(table, [name]) == len(table) and present(values).all():
            # It numbers the rows. An absent row needs a name too, and once aliased it looks like any other.
            if isinstance(values, Coded):
                names = values.tolist()
                return Coded.of([names[row] if row >= 0 else f"(absent {at})" for at, row in enumerate(source)])
            return np.where(source < 0, float(values.max()) + 1 + np.arange(size), values[source]).astype(np.float64)
        return values[rng.integers(len(table), size=size)]

    return Table({name: laid(name, values) for name, values in table.columns.items()})
