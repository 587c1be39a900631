"""Read a model's columns from a mapping or a DataFrame, and keep the rows that have them all.

No message holds a value of the data.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prespec.errors import UsageError, counted, suggestion

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "Mapping[str, ArrayLike] | pd.DataFrame"
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class ModelColumns:
    """The complete rows, which `kept` marks among all the rows."""

    kept: Mask
    response: NDArray[np.float64]
    factors: dict[str, NDArray[np.intp]]
    slopes: dict[str, NDArray[np.float64]]


def model_columns(data: Data, response: str, predictors: Sequence[str], factors: Collection[str]) -> ModelColumns:
    """A predictor is a factor if it is in `factors`, or holds anything but numbers (booleans too, as in R)."""
    if not hasattr(data, "keys"):
        raise UsageError("`data` must be a DataFrame, or a mapping from column names to columns")
    for name in (response, *predictors, *factors):
        if name not in data:
            raise UsageError(f"the data have no column `{name}`", suggestion(name, map(str, data.keys())))
    columns = {name: _read(name, data[name]) for name in (response, *predictors)}
    kept = np.ones(len(columns[response][0]), np.bool_)
    for name, (values, missing) in columns.items():
        if len(values) != len(kept):
            raise UsageError(f"`{name}` has {counted(len(values), 'row')}, but `{response}` has {len(kept):,}")
        kept &= ~missing

    values, missing = columns.pop(response)
    if not _holds(values[~missing], "biuf", (Real, Decimal, np.bool_)):
        raise UsageError(f"the response `{response}` must hold numbers")
    model = ModelColumns(kept, _numbers(response, values[kept]), {}, {})
    for name, (values, missing) in columns.items():
        categorical = getattr(getattr(data[name], "dtype", None), "name", None) == "category"
        given = values[~missing]
        if name in factors or categorical or _holds(given, "b", (bool,)) or not _holds(given, "iuf", (Real, Decimal)):
            model.factors[name] = _codes(name, values[kept])
        else:
            model.slopes[name] = _numbers(name, values[kept])
    return model


def whole_column(data: Data, name: str, *, labels: bool) -> NDArray[Any]:
    """Every row of a column: as codes, with -1 where it is missing, or as numbers, with NaN."""
    values, missing = _read(name, data[name])
    if not (labels or _holds(values[~missing], "biuf", (Real, Decimal, np.bool_))):
        raise UsageError(f"`{name}` must hold numbers")
    column: NDArray[Any] = np.full(len(values), -1 if labels else np.nan)
    column[~missing] = (_codes if labels else _numbers)(name, values[~missing])
    return column


def same_column(name: str, one: Data, other: Data) -> bool:
    """Whether both tables have this column, stored alike and equal in every row."""
    if name not in one or name not in other:
        return False
    if one[name] is other[name]:
        return True
    (left, gaps), (right, other_gaps) = _read(name, one[name]), _read(name, other[name])
    # A plain list has no stored kind, and text has several.
    stored = (column.dtype.kind for column in (one[name], other[name]) if hasattr(column, "dtype"))
    kinds = {"O" if kind in "UT" else kind for kind in stored}
    return len(kinds) < 2 and np.array_equal(gaps, other_gaps) and np.array_equal(left[~gaps], right[~gaps])


def _read(name: str, column: Any) -> tuple[NDArray[Any], Mask]:
    """A column's values, and which of them are missing."""
    try:
        # Left to itself, numpy would turn the NaN in a list of labels into the label "nan".
        values = np.asarray(column, dtype=None if hasattr(column, "dtype") else object)
    except (TypeError, ValueError):
        values = None
    if values is None or values.ndim != 1 or values.dtype.kind in "cV":
        raise UsageError(f"`{name}` must be one column of numbers or labels")
    if hasattr(column, "isna"):
        return values, np.asarray(column.isna(), np.bool_)
    if values.dtype.kind in "OT":
        values = values.astype(object, copy=False)
        missing = np.fromiter(map(_is_missing, values), np.bool_, len(values))
    else:
        missing = values != values
    return values, missing | column.mask if hasattr(column, "filled") else missing


def _is_missing(cell: Any) -> bool:
    try:
        return cell is None or bool(cell != cell)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself
        return True
    except ValueError:  # an array, which is refused as a label
        return False


def _holds(values: NDArray[Any], kinds: str, types: tuple[type, ...]) -> bool:
    if values.dtype.kind == "O":
        return all(issubclass(found, types) for found in set(map(type, values)))
    return values.dtype.kind in kinds


def _numbers(name: str, values: NDArray[Any]) -> NDArray[np.float64]:
    try:
        numbers = values.astype(np.float64, copy=False)
    except OverflowError:
        numbers = None
    if numbers is None or not np.isfinite(numbers).all():
        raise UsageError(f"`{name}` holds an infinite value", "replace it with NaN to leave its row out")
    return numbers


def _codes(name: str, values: NDArray[Any]) -> NDArray[np.intp]:
    if values.dtype.kind != "O":
        return np.unique(values, return_inverse=True)[1]
    labels = values.tolist()
    try:
        code = {label: i for i, label in enumerate(sorted(dict.fromkeys(labels), key=str))}
    except TypeError:
        raise UsageError(f"`{name}` must be one column of numbers or labels") from None
    return np.fromiter(map(code.__getitem__, labels), np.intp, len(labels))
