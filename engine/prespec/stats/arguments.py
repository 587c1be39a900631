"""Checks that the public procedures make of their arguments. No message holds a value of the data."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prespec.errors import UsageError, counted

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]


def as_floats(name: str, given: ArrayLike, dimensions: int = 1) -> Floats:
    try:
        array = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise UsageError(f"`{name}` must be a rectangular array of numbers") from None
    if array.ndim != dimensions:
        raise UsageError(f"`{name}` must have {counted(dimensions, 'dimension')}, not {array.ndim}")
    return array


def as_codes(name: str, given: ArrayLike, least: int, most: int) -> Integers:
    array = np.asarray(given)
    if array.ndim != 1 or (array.size and (array.dtype.kind not in "iu" or array.min() < least or array.max() > most)):
        raise UsageError(f"`{name}` must be a list of whole numbers from {least} to {most}")
    return array.astype(np.int64, copy=False)


def as_mask(name: str, given: ArrayLike, dimensions: int = 1) -> Mask:
    array = np.asarray(given)
    if array.ndim != dimensions or (array.size and array.dtype != np.bool_):
        raise UsageError(f"`{name}` must be an array of booleans with {counted(dimensions, 'dimension')}")
    return array.astype(np.bool_, copy=False)


def check_length(name: str, length: int, expected: int, per: str) -> None:
    if length != expected:
        raise UsageError(f"`{name}` needs one entry per {per}: {expected:,}, not {length:,}")


def check_count(name: str, count: object, least: int = 1) -> None:
    if not isinstance(count, Integral) or int(count) < least:
        raise UsageError(f"`{name}` must be a whole number of at least {least}, not {count!r}")


def check_share(name: str, share: object) -> None:
    if not (isinstance(share, Real) and 0 < float(share) < 1):
        raise UsageError(f"`{name}` must lie between 0 and 1, not {share!r}")
