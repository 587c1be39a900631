"""Read columns in which an infinity is one more kind of gap. No message holds a value of the data."""

from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prespec.errors import UsageError, suggestion
from prespec.stats.arguments import Floats, Integers, Mask, check_length
from prespec.stats.model_columns import Data, _codes, _holds, _read


def holds_numbers(values: NDArray[Any]) -> bool:
    return not len(values) or _holds(values, "biuf", (Real, Decimal, np.bool_))


class Table:
    """A DataFrame or a mapping, whose columns are checked as they are read."""

    def __init__(self, data: Data, title: str = "the data") -> None:
        if not hasattr(data, "keys"):
            raise UsageError(f"{title} must be a DataFrame, or a mapping from column names to columns")
        self.data, self.title = data, title
        self.names: list[str] = list(data.keys())
        if len(set(self.names)) < len(self.names):
            raise UsageError(f"{title} repeat a column name")
        self.length = len(_read(self.names[0], data[self.names[0]])[0]) if self.names else 0
        if not self.length:
            raise UsageError(f"{title} have no rows")

    def cells(self, name: str) -> tuple[NDArray[Any], Mask]:
        """A column as it is stored, and its gaps."""
        if name not in self.data:
            raise UsageError(f"{self.title} have no column `{name}`", suggestion(str(name), map(str, self.names)))
        values, gaps = _read(name, self.data[name])
        check_length(name, len(values), self.length, "row")
        if values.dtype.kind == "f":
            return values, gaps | np.isinf(values)
        if values.dtype.kind == "O":
            infinite = (isinstance(cell, float | np.floating | Decimal) and abs(cell) == np.inf for cell in values)
            return values, gaps | np.fromiter(infinite, np.bool_, len(values))
        return values, gaps

    def numbers(self, name: str) -> Floats:
        """A fresh array, with NaN in the gaps."""
        values, gaps = self.cells(name)
        if values.dtype.kind in "biuf":
            column = values.astype(np.float64)
            column[gaps] = np.nan
            return column
        if not holds_numbers(values[~gaps]):
            raise UsageError(f"`{name}` must hold numbers")
        column = np.full(self.length, np.nan)
        try:
            column[~gaps] = values[~gaps].astype(np.float64)
        except OverflowError:
            raise UsageError(f"`{name}` holds a number that is too large") from None
        return column

    def groups(self, names: Sequence[str]) -> Integers:
        """Each row's combination of labels, numbered from 0. Without names, all rows are one group."""
        group = np.zeros(self.length, np.int64)
        for name in [names] if isinstance(names, str) else names:
            values, gaps = self.cells(name)
            if gaps.any():
                raise UsageError(f"`{name}` groups the rows, so it may not have missing values")
            group = np.unique(group * self.length + _codes(name, values), return_inverse=True)[1]
        return group

    def among(self, name: str, labels: Sequence[object]) -> Mask:
        """The rows whose label is one of those given."""
        values, gaps = self.cells(name)
        codes = _codes(name, values[~gaps])
        levels = values[~gaps][np.unique(codes, return_index=True)[1]]
        found = np.zeros(self.length, np.bool_)
        found[~gaps] = np.array([level in labels for level in levels], np.bool_)[codes]
        return found
