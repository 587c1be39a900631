"""Put every effect on a common scale, and summarise each layer over its cohorts (pdactrace, Ko 2026)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prespec.stats.arguments import Floats, Integers, Mask
from prespec.stats.ranking.groups import means, medians, ratio, run_starts, sums
from prespec.stats.ranking.inputs import Evidence

_MAD_TO_SD = 1.4826
_NO_SPREAD = 2.0**-52
_LARGEST_Z = 8.0
_CERTAIN_Z = 3.0
_LEAST_VOTE = 0.05


class Signals(NamedTuple):
    """One value per effect. Each depends on its own slice only, so removing a cohort changes none of the others."""

    robust_effect: Floats
    signal_z: Floats
    confidence: Floats


@dataclass(frozen=True, eq=False)
class Layers:
    """Sorted by feature, modality and contrast, which are codes of the evidence."""

    feature: Integers
    modality: Integers
    contrast: Integers
    pooled_effect: Floats
    evidence: Floats
    replication: Floats
    i2: Floats
    n_cohorts: Integers


def signals_of(evidence: Evidence) -> Signals:
    """Centre each slice on its median, and scale it by 1.4826 MAD; failing that by its sd, failing that by 1.

    z is the estimate over its standard error, or without one the robust effect, and is cut off at 8 either way.
    """
    slices = evidence.slice
    centred = evidence.estimate - medians(slices, evidence.estimate)[slices]
    scale = _MAD_TO_SD * medians(slices, np.abs(centred))
    if (scale <= _NO_SPREAD).any():
        squares = sums(slices, (centred - means(slices, centred)[slices]) ** 2)
        sd = np.sqrt(ratio(squares, np.bincount(slices) - 1))
        scale = np.where(scale > _NO_SPREAD, scale, np.where(sd > _NO_SPREAD, sd, 1))
    robust = centred / scale[slices]
    with np.errstate(over="ignore"):  # an infinite ratio is cut off like any other
        z = np.where(np.isnan(evidence.std_error), robust, evidence.estimate / evidence.std_error)
    z = z.clip(-_LARGEST_Z, _LARGEST_Z)
    return Signals(robust, z, np.minimum(np.abs(z) / _CERTAIN_Z, 1))


def layers_of(evidence: Evidence, signals: Signals, keep: Mask | None = None) -> Layers:
    """Summarise the layers of all rows, or of those to `keep`.

    The pooled effect is the inverse-variance mean of the robust effects, or their median if any row of the layer lacks
    a standard error. Replication averages the cohorts' agreement in sign with 1 - I², and is a half for one cohort.
    """
    rows = slice(None) if keep is None else np.flatnonzero(keep)
    feature, modality, contrast = (key.codes[rows] for key in (evidence.feature, evidence.modality, evidence.contrast))
    estimate, error = evidence.estimate[rows], evidence.std_error[rows]
    robust, z, confidence = (column[rows] for column in signals)
    starts = run_starts(feature, modality, contrast)
    first, layer = np.flatnonzero(starts), starts.cumsum() - 1
    n = np.bincount(layer)

    known = ~np.isnan(error)
    # Relative to the layer's most precise row, so that no weight overflows.
    weight = np.where(known, (np.fmin.reduceat(error, first)[layer] / error) ** 2, 0)
    total = sums(layer, weight)
    k = sums(layer, known)
    pooled = ratio(sums(layer, weight * robust), total)
    if (partial := k < n).any():
        theirs = partial[layer]
        pooled[partial] = medians(layer[theirs], robust[theirs], n.size)[partial]

    # Measured from one of the layer's own estimates, equal estimates leave no rounding error to pass for spread.
    shifted = estimate - estimate[first][layer]
    i2 = _i_squared(layer, shifted - ratio(sums(layer, weight * shifted), total)[layer], error, k)
    vote = confidence + _LEAST_VOTE
    agreement = np.abs(sums(layer, vote * np.sign(estimate))) / sums(layer, vote)
    replication = np.where(n == 1, 0.5, np.where(k < 2, agreement, (agreement + (1 - i2 / 100)) / 2))
    strength = 1 - np.exp(-sums(layer, np.abs(z)) / n / 2)
    return Layers(feature[first], modality[first], contrast[first], pooled, strength, replication, i2, n)


def _i_squared(layer: Integers, residual: Floats, error: Floats, k: Floats) -> Floats:
    """Higgins and Thompson's (2002) I² in percent, over the k rows with a standard error. NaN if k < 2."""
    with np.errstate(over="ignore"):  # an infinite Q gives 100
        q = sums(layer, np.where(np.isnan(error), 0, (residual / error) ** 2))
    return np.where(k < 2, np.nan, 100 * (1 - ratio(k - 1, np.maximum(q, k - 1))))
