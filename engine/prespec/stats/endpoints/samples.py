"""Checks of the samples that a t test or a rank test takes, and the rounding error that their differences carry."""

import math

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, as_floats, check_length

EPSILON = float(np.finfo(np.float64).eps)


def as_samples(case: ArrayLike, reference: ArrayLike, null_value: float, *, paired: bool) -> tuple[Floats, Floats]:
    x, y = as_floats("case", case), as_floats("reference", reference)
    for name, values in (("case", x), ("reference", y)):
        if not np.isfinite(values).all():
            raise UsageError(f"`{name}` has a missing or infinite value", "leave such rows out first")
    if paired:
        check_length("reference", len(y), len(x), "pair")
    if not math.isfinite(null_value):
        raise UsageError("`null_value` must be a finite number")
    return x, y


def rounding(*terms: Floats | float) -> Floats:
    """How far a sum or difference of these may lie from that of the decimals they were read from."""
    return np.asarray(sum(EPSILON * np.abs(term) for term in terms))
