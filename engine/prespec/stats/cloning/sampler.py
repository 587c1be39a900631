"""Draw one column: a fixed shift for each row, plus a donor from the row's stratum.

Smoothing is the variance-preserving smoothed bootstrap (Silverman, Density Estimation, 1986, section 6.4.1).
"""

import math
from dataclasses import dataclass

import numpy as np

from prespec.stats.cloning.cells import level_count, level_means
from prespec.stats.cloning.support import Support
from prespec.stats.projection import Codes, Floats

BANDWIDTH = 0.5
"""The smoothing noise, in standard deviations of the stratum."""


@dataclass(frozen=True, eq=False)
class Units:
    """Units that each had one treatment, such as animals. Every clone deals their effects out afresh."""

    cells: Codes
    effects: Floats


@dataclass(frozen=True, eq=False)
class Model:
    """What is known of a column before any random number is drawn. Each array has an entry for each row."""

    shift: Floats
    donors: Floats
    """What a row can give to others, or NaN."""
    strata: Codes
    """Numbered without gaps. A stratum without donors borrows from all the others, about their own means."""
    shifted: tuple[str, ...] = ()
    units: tuple[Units, ...] = ()
    notes: tuple[str, ...] = ()


class Sampler:
    """A model's donors, sorted within strata, so that a uniform number picks a quantile."""

    def __init__(self, model: Model, support: Support, smooth: bool) -> None:
        self.model, self.support, self.smooth = model, support, smooth
        givers = np.flatnonzero(~np.isnan(model.donors))
        givers = givers[np.argsort(model.donors[givers])]
        if (count := level_count(model.strata)) > 1:
            givers = givers[np.argsort(model.strata[givers], kind="stable")]
        cells, donors = model.strata[givers], model.donors[givers]
        sizes, means = np.bincount(cells, minlength=count), level_means(cells, donors, count)
        deviations = donors - means[cells]
        starts, spreads = np.cumsum(sizes) - sizes, np.sqrt(level_means(cells, deviations**2, count))
        pooled = math.sqrt(float(deviations @ deviations) / len(donors))

        self.rank = np.full(len(model.strata), len(donors))
        self.rank[givers] = np.arange(len(givers)) - starts[cells]
        self.pool = deviations
        if (empty := sizes == 0).any():
            self.pool = np.concatenate([deviations, np.sort(deviations)])
            starts[empty], sizes[empty], means[empty] = len(donors), len(donors), donors.mean()
        self.start, self.size = starts[model.strata], sizes[model.strata]
        self.centre = model.shift + means[model.strata]
        self.spread = math.sqrt(pooled**2 + self.centre.var() + sum(units.effects.var() for units in model.units))
        if self.spread <= 1e-13 * abs(self.centre[0]):
            self.spread = 0.0
        # Donors that are all equal would come back unchanged, so their noise is taken from a wider set.
        least = 1e-6 * self.spread
        self.noise = np.where(spreads > least, spreads, pooled if pooled > least else self.spread / 2)[model.strata]

    def draw(self, uniform: Floats, normal: Floats, rng: np.random.Generator) -> Floats:
        """One value for each of `uniform`, which has a row for each clone. `normal` is the smoothing noise."""
        centre = np.broadcast_to(self.centre, uniform.shape)
        for units in self.model.units:
            centre = centre + rng.choice(units.effects, (len(uniform), level_count(units.cells)))[:, units.cells]
        if self.support.two_valued:
            return self._two_valued(centre, uniform)
        if not self.smooth:
            return self.support.confine(centre + self.pool[self.start + _picked(uniform, self.size)])
        picks = _picked(uniform, self.size - (self.rank < self.size))
        picks += picks >= self.rank  # a row is never its own donor
        noisy = self.pool[self.start + picks] + BANDWIDTH * self.noise * normal
        draws = self.support.confine(centre + noisy / math.hypot(1, BANDWIDTH))
        return self.support.avoid_real(draws, self.spread, rng) if self.support.is_fine(self.spread) else draws

    def _two_valued(self, centre: Floats, uniform: Floats) -> Floats:
        real = self.support.real
        chance, rate = (centre - real[0]) / (real[-1] - real[0]), np.mean(real == real[-1])
        counted = self.rank < self.size if self.model.strata.any() else slice(None)
        for _ in range(50):  # cutting chances off at 0 and 1 moves the rate, and a common offset moves it back
            gap = rate - np.clip(chance[:, counted], 0, 1).mean(axis=1, keepdims=True)
            if np.abs(gap).max() < 1e-5:
                break
            chance = chance + gap
        return np.asarray(np.where(1 - uniform <= chance, real[-1], real[0]))


def _picked(uniform: Floats, sizes: Codes) -> Codes:
    return np.asarray(np.minimum((uniform * sizes).astype(np.intp), sizes - 1))
