"""From simulated, prepared rows back to the tables that their files would give, so that preparation runs for real."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from prespec.tables.catalogue import Catalogue
from prespec.tables.columns import Column
from prespec.tables.ordering import row_codes
from prespec.tables.steps import Transform
from prespec.tables.table import Coded, Numbers, Table, Values

_INVERSES: dict[Transform, Callable[[Numbers], Numbers]] = {
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda x: 10**x,
    "log1p": np.expm1,
    "sqrt": lambda x: np.maximum(x, 0) ** 2,
    "logit": lambda x: 1 / (1 + np.exp(-x)),
    "asin_sqrt": lambda x: np.sin(np.clip(x, 0, np.pi / 2)) ** 2,
    "asinh": np.sinh,
    "reciprocal": lambda x: 1 / np.maximum(x, 1e-300),
}


class Files:
    """Of a column and its copies, the first in `leading` decides the cells of the file."""

    def __init__(self, catalogue: Catalogue, root: str, leading: Sequence[str]) -> None:
        self.columns: dict[str, dict[str, tuple[str, Column, Column]]] = {}
        self.keys = {file: joins[0].on for file in catalogue.files(root) if (joins := catalogue.joins_to(file))}
        rank = {name: at for at, name in reversed(list(enumerate(leading)))}
        for file in catalogue.files(root):
            declared = catalogue.datasets[file].declared
            self.columns[file] = {}
            for name in sorted(declared, key=lambda name: (rank.get(name, len(leading)), bool(declared[name].source))):
                read = declared[name].source or name
                self.columns[file].setdefault(read, (name, declared[name], declared[read].as_read))

    def of(self, rows: Table) -> dict[str, Table]:
        tables = {}
        for file, columns in self.columns.items():
            own = rows
            if file in self.keys:
                own = rows.take(np.unique(row_codes(rows, self.keys[file]), return_index=True)[1])
            tables[file] = Table({read: _as_read(own.columns, *origin) for read, origin in columns.items()})
        return tables


def _as_read(rows: Mapping[str, Values], name: str, column: Column, read: Column) -> Values:
    values = rows[name]
    if not isinstance(values, Coded) and column.true_if:
        values = Coded.of([column.false_if[0], column.true_if[0], None])[np.nan_to_num(values, nan=2).astype(np.intp)]
    if isinstance(values, Coded):
        return (
            values if read.type in ("label", "date") else np.array([*map(_number, values.levels), np.nan])[values.codes]
        )
    if column.transform:
        with np.errstate(all="ignore"):
            values = np.nan_to_num(_INVERSES[column.transform](values), nan=np.nan)
    return np.rint(values) if read.type in ("integer", "boolean") else values


def _number(label: str) -> float:
    try:
        return float(label)
    except ValueError:
        return np.nan
