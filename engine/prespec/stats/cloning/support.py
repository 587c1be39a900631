"""The values that a column can take: its precision, its bounds, or its two values.

A column is *fine* if its standard deviation spans at least as many steps of its precision as it has observed values.
A smoothed clone of a fine column holds none of the real values, except a bound on which several of them lie. In a
coarser column the gaps left by avoiding real values would show them, so there a clone equals one by chance. Very
many clones of a fine column would show those gaps too. A constant or two-valued column keeps its real values.
"""

import math
from dataclasses import dataclass

import numpy as np

from prespec.stats.projection import Floats

Bounds = tuple[float | None, float | None]


@dataclass(frozen=True, eq=False)
class Support:
    real: Floats
    """The observed values, sorted."""
    scale: float | None
    """The least power of ten that makes them whole, or None if they have full precision."""
    low: float
    high: float
    two_valued: bool

    def is_fine(self, spread: float) -> bool:
        return not self.two_valued and spread > 0 and (self.scale is None or spread * self.scale >= len(self.real))

    def confine(self, draws: Floats) -> Floats:
        """Round, and stop at a bound on which real values pile up. Any other bound reflects."""
        if math.isfinite(self.low) and self.real[1] > self.low:
            draws = np.where(draws < self.low, 2 * self.low - draws, draws)
        if math.isfinite(self.high) and self.real[-2] < self.high:
            draws = np.where(draws > self.high, 2 * self.high - draws, draws)
        if self.scale is not None:
            draws = np.rint(draws * self.scale) / self.scale
        return np.clip(draws, self.low, self.high) + 0.0  # adding 0 clears the sign of -0

    def avoid_real(self, draws: Floats, spread: float, rng: np.random.Generator) -> Floats:
        """Move each draw that equals a real value by random steps, until it does not. If none is free, blank it."""
        flat = draws.flatten()
        step = spread / len(self.real) if self.scale is None else 1 / self.scale
        piles = [bound for bound, second in ((self.low, self.real[1]), (self.high, self.real[-2])) if bound == second]
        hits = np.arange(flat.size)
        for reach in range(1, 200):
            values = flat[hits]
            nearest = self.real[np.minimum(np.searchsorted(self.real, values), len(self.real) - 1)]
            equal = np.abs(values - nearest) <= step * 1e-6
            for pile in piles:
                equal &= values != pile
            if not len(hits := hits[equal]):
                break
            flat[hits] = self.confine(flat[hits] + reach * step * rng.standard_normal(len(hits)))
        flat[hits] = np.nan
        return flat.reshape(draws.shape)


def support_of(column: Floats, bounds: Bounds) -> Support:
    """Unless a lower bound is declared, a non-negative column stays so, and a positive one stays positive."""
    real = np.sort(column[~np.isnan(column)])
    scale = _scale(real)
    low = bounds[0] if bounds[0] is not None else 0.0 if real[0] >= 0 else -math.inf
    high = bounds[1] if bounds[1] is not None else math.inf
    if scale is not None:
        low = 1 / scale if low == 0 < real[0] else float(np.ceil(low * scale - 1e-6)) / scale
        high = float(np.floor(high * scale + 1e-6)) / scale
    # One odd measurement among equal ones is not a second category, and must not be handed on as one.
    repeated = real[0] == real[1] and real[-2] == real[-1]
    coded = scale == 1 and real[-1] - real[0] == 1
    return Support(real, scale, low, high, bool(np.count_nonzero(np.diff(real)) == 1 and (repeated or coded)))


def _scale(real: Floats) -> float | None:
    largest = max(-real[0], real[-1])
    for decimals in range(23):  # higher powers of ten are not exact
        scale = 10.0**decimals
        if decimals and largest * scale > 1e12:
            break
        if _whole(float(largest) * scale) and np.all(_whole(real * scale)):
            return scale
    return None


def _whole(values: Floats | float) -> np.bool_ | np.ndarray[tuple[int, ...], np.dtype[np.bool_]]:
    return np.abs(values - np.rint(values)) <= 1e-15 * np.abs(values)
