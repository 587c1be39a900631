"""A table in memory: named columns of one length, each either numbers or coded labels.

It stands in for a DataFrame so that a run need not import pandas, and so that labels are compared as small integers.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

Numbers = NDArray[np.float64]
"""Numbers, integers and booleans (0 or 1). NaN is missing, and there are no infinities."""
Mask = NDArray[np.bool_]
_BLOCK = 1 << 15


def looked_up(values: NDArray[Any], codes: NDArray[np.integer]) -> NDArray[Any]:
    """`values[codes]`. numpy would first widen all the codes to 64 bits; a block of them stays in the cache."""
    found = np.empty(len(codes), values.dtype)
    for start in range(0, len(codes), _BLOCK):
        values.take(codes[start : start + _BLOCK], out=found[start : start + _BLOCK], mode="wrap")
    return found


@dataclass(frozen=True, eq=False)
class Coded:
    """Labels, and dates as `YYYY-MM-DD`. A code is a position in `levels`, or -1 where the cell is missing.

    Levels are distinct and sorted by code point, so codes never depend on row order. A level may have no rows.
    """

    codes: NDArray[np.int32]
    levels: tuple[str, ...]

    @classmethod
    def of(cls, labels: Sequence[str | None]) -> Self:
        levels = sorted({label for label in labels if label is not None})
        code: dict[str | None, int] = {label: i for i, label in enumerate(levels)} | {None: -1}
        return cls(np.fromiter((code[label] for label in labels), np.int32, len(labels)), tuple(levels))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        return type(self)(self.codes[rows], self.levels)

    def positions_in(self, labels: Iterable[str]) -> NDArray[np.int32]:
        """For each row, where its label stands in `labels`, or -1."""
        position = {label: i for i, label in enumerate(labels)}
        # The last entry serves code -1.
        return looked_up(np.array([*map(position.get, self.levels, repeat(-1)), -1], np.int32), self.codes)

    def counts(self) -> dict[str, int]:
        """Rows per label, for the labels that occur."""
        counts = np.bincount(np.add(self.codes, 1, dtype=np.intp), minlength=len(self.levels) + 1)[1:]
        return {level: count for level, count in zip(self.levels, counts.tolist(), strict=True) if count}

    def tolist(self) -> list[str | None]:
        labels = (*self.levels, None)
        return [labels[code] for code in self.codes.tolist()]


Values = Numbers | Coded


def present(values: Values) -> Mask:
    return values.codes >= 0 if isinstance(values, Coded) else ~np.isnan(values)


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by name. There is at least one."""

    columns: Mapping[str, Values]

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """From plain arrays, in which text is held as objects."""

        def values(array: NDArray[Any]) -> Values:
            if array.dtype.kind not in "OU":
                return array.astype(np.float64)
            return Coded.of([cell if isinstance(cell, str) else None for cell in array.tolist()])

        return cls({name: values(array) for name, array in arrays.items()})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def take(self, rows: NDArray[Any]) -> Self:
        """The rows picked by a mask or by their positions."""
        return type(self)({name: values[rows] for name, values in self.columns.items()})

    def numbers(self, name: str) -> Numbers:
        values = self.columns[name]
        assert not isinstance(values, Coded), "validation lets only numeric columns through"
        return values

    def labels(self, name: str) -> Coded:
        values = self.columns[name]
        assert isinstance(values, Coded), "validation lets only label columns through"
        return values

    def cells(self, name: str) -> Sequence[str | float | None]:
        """A column as plain Python values, with None where a cell is missing."""
        values = self.columns[name]
        return values.tolist() if isinstance(values, Coded) else [None if v != v else v for v in values.tolist()]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({name: v.tolist() if isinstance(v, Coded) else v for name, v in self.columns.items()})
