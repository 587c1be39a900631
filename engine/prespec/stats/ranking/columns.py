"""Take names, numbers and flags out of a DataFrame or a mapping of columns. No message holds a cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from prespec.errors import UsageError, counted, listed
from prespec.stats.arguments import Floats, Integers, Mask

Texts = NDArray[np.object_]
Result = dict[str, NDArray[Any]]
"""Columns of equal length, by name: text as objects, and NaN for what is missing."""

_FLAGS: dict[object, bool] = {"true": True, "false": False, 1: True, 0: False}


class Table(Protocol):
    """A DataFrame, or a mapping from column names to array-likes."""

    def __getitem__(self, name: str, /) -> Any: ...

    def __iter__(self) -> Iterator[Any]: ...


class Key(NamedTuple):
    """A column of names, as positions in `names`, which are distinct, all in use, and sorted by code point."""

    codes: Integers
    names: Texts

    def take(self, rows: Integers) -> "Key":
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=self.names.size) > 0
        return Key(codes, self.names) if used.all() else Key((used.cumsum() - 1)[codes], self.names[used])

    def texts(self) -> Texts:
        return self.names[self.codes]


@dataclass(frozen=True)
class Columns:
    """Reads the columns of one table, which messages call `title`."""

    title: str
    table: Table
    size: int

    @classmethod
    def of(cls, title: str, table: Table, required: tuple[str, ...]) -> "Columns":
        if not hasattr(table, "keys"):
            raise UsageError(f"the {title} table must be a DataFrame or a mapping of names to columns")
        names = list(table)
        if absent := [name for name in required if name not in names]:
            raise UsageError(f"the {title} table has no column {listed(absent)}", f"it needs {listed(required)}")
        if len(set(names)) < len(names):
            raise UsageError(f"the {title} table has two columns of the same name")
        shapes = {_shape(table[name]) for name in names}
        shape = shapes.pop()
        if shapes or len(shape) != 1:
            raise UsageError(f"the columns of the {title} table must be flat lists of the same length")
        return cls(title, table, shape[0])

    def key(self, name: str) -> Key:
        """Trimmed names, none empty. Whole numbers serve as names too."""
        codes, levels = _factorised(self.table[name])
        trimmed = [level.strip() if isinstance(level, str) else self._other_name(name, level) for level in levels]
        used = np.flatnonzero(np.bincount(codes + 1)[1:]).tolist()
        names = sorted({trimmed[code] for code in used} - {""})
        position = {text: i for i, text in enumerate(names)}
        # The last entry serves code -1.
        codes = np.array([*(position.get(text, -1) for text in trimmed), -1], np.int64)[codes]
        if empty := int(np.count_nonzero(codes < 0)):
            raise self.refusal(name, f"is missing or empty in {counted(empty, 'row')}", "fill in or remove those rows")
        return Key(codes, np.array(names, object))

    def numbers(self, name: str) -> Floats:
        """NaN where missing. Text is never parsed, so a decimal comma cannot turn into a gap."""
        column = self.table[name]
        if _is_coded(column) or str(getattr(column, "dtype", "")) == "category":
            raise self.refusal(name, "is categorical", "convert its labels, not their codes, to numbers")
        array = _array(column)
        if array.dtype.kind in "fiu":
            return array.astype(np.float64)
        if array.dtype.kind == "O":
            cells = [np.nan if _is_missing(cell) else cell for cell in array.tolist()]
            kinds = set(map(type, cells))
            if bool not in kinds and all(issubclass(kind, Real) for kind in kinds):
                return np.array(cells, np.float64)
        raise self.refusal(name, "must hold numbers only", "convert any text, and look for decimal commas")

    def flags(self, name: str) -> Mask:
        """Booleans, 1 and 0, or the words true and false."""
        column = self.table[name]
        if not _is_coded(column) and (array := _array(column)).dtype.kind in "bfiu":
            true, false = array == 1, array == 0
        else:
            codes, levels = _factorised(column)
            meant = [_FLAGS.get(level.strip().lower() if isinstance(level, str) else level) for level in levels]
            true, false = (np.array([*(flag is wanted for flag in meant), False])[codes] for wanted in (True, False))
        if bad := int(np.count_nonzero(~(true | false))):
            problem = f"is missing, or neither true nor false, in {counted(bad, 'row')}"
            raise self.refusal(name, problem, "compare counts or intensities with a threshold first")
        return np.asarray(true, np.bool_)

    def untouched(self, name: str) -> NDArray[Any]:
        column = self.table[name]
        return np.array([*column.levels, np.nan], object)[column.codes] if _is_coded(column) else _array(column)

    def order_by(self, key: Integers, what: str) -> Integers:
        """The rows in order of `key`, which no two may share."""
        order = key.argsort()
        if repeats := int(np.count_nonzero(np.diff(key[order]) == 0)):
            message = f"the {self.title} table repeats the same {what} in {counted(repeats, 'row')}"
            raise UsageError(message, "keep one row for each; names are compared without surrounding spaces")
        return order

    def refusal(self, name: str, problem: str, help: str) -> UsageError:
        return UsageError(f"`{name}` of the {self.title} table {problem}", help)

    def _other_name(self, name: str, level: object) -> str:
        if _is_missing(level):
            return ""
        if isinstance(level, Integral):
            return str(level)
        raise self.refusal(name, "must hold names", "convert it to text")


def _is_coded(column: object) -> bool:
    return not hasattr(column, "dtype") and hasattr(column, "codes") and hasattr(column, "levels")


def _is_missing(cell: object) -> bool:
    return cell is None or type(cell).__name__ == "NAType" or (isinstance(cell, float | np.floating) and cell != cell)


def _shape(column: Any) -> tuple[int, ...]:
    if _is_coded(column):
        return (len(column.codes),)
    return tuple(column.shape if hasattr(column, "shape") else _array(column).shape)


def _array(column: Any) -> NDArray[Any]:
    if isinstance(column, np.ndarray) and hasattr(column, "mask"):
        column = column.tolist()  # masked cells become None
    # Left to itself, numpy would turn a NaN in a list of text into the word "nan".
    return np.asarray(column) if hasattr(column, "dtype") else np.array(column, object)


def _factorised(column: Any) -> tuple[Integers, list[Any]]:
    if _is_coded(column):
        return np.asarray(column.codes, np.int64), list(column.levels)
    if hasattr(column, "factorize"):
        codes, levels = column.factorize()
        return np.asarray(codes, np.int64), levels.tolist()
    cells = _array(column).tolist()
    position = {cell: i for i, cell in enumerate(dict.fromkeys(cells))}
    return np.fromiter(map(position.__getitem__, cells), np.int64, len(cells)), list(position)
