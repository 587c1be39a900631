"""Right-censored rows, checked and sorted into the risk sets that every time-to-event method sums over.

A row censored at t is at risk at t. Times are tied only if they are equal. Sums never cross a stratum, not even to be
subtracted again, so a stratum of small weights keeps its digits beside one of large weights.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, Integers, Mask, as_floats, check_length


def as_flags(name: str, given: ArrayLike, rows: int) -> Mask:
    values = as_floats(name, given)
    check_length(name, len(values), rows, "row")
    if not ((values == 0) | (values == 1)).all():
        raise UsageError(
            f"`{name}` must be true or false, or 1 or 0, in every row", "leave out rows where it is missing"
        )
    return np.asarray(values == 1)


def _stratum_codes(strata: ArrayLike | None, rows: int) -> Integers:
    if strata is None:
        return np.zeros(rows, np.int64)
    labels = np.asarray(strata)
    try:
        if labels.ndim == 1 and not (labels != labels).any():
            check_length("strata", len(labels), rows, "row")
            return np.unique(labels, return_inverse=True)[1]
    except TypeError:
        pass
    raise UsageError("`strata` must be a list of labels of one type, with none missing")


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Rows run by stratum, from the latest time to the earliest. A step is the rows of one stratum at one time."""

    order: Integers
    """Where each sorted row stood."""
    event: Mask
    steps: Integers
    """The first row of each step."""
    times: Floats
    """The time of each step."""
    strata: Integers
    """The first step of each stratum."""

    @classmethod
    def of(cls, time: ArrayLike, event: ArrayLike, strata: ArrayLike | None = None) -> Self:
        times = as_floats("time", time)
        if not (np.isfinite(times) & (times >= 0)).all():
            raise UsageError("every `time` must be a finite number of at least 0", "leave out rows where it is missing")
        events, codes = as_flags("event", event, len(times)), _stratum_codes(strata, len(times))
        order = np.argsort(-times) if strata is None else np.lexsort((-times, codes))
        times, codes = times[order], codes[order]
        new_stratum = np.diff(codes, prepend=-1) != 0
        steps = np.flatnonzero(new_stratum | (np.diff(times, prepend=-1) != 0))
        return cls(order, events[order], steps, times[steps], np.flatnonzero(new_stratum[steps]))

    @cached_property
    def sizes(self) -> Integers:
        """The rows of each step."""
        return np.diff(self.steps, append=len(self.order))

    @cached_property
    def events(self) -> Floats:
        return self.within(self.event.astype(np.float64))

    @cached_property
    def at_risk(self) -> Floats:
        return self.running(self.sizes.astype(np.float64))

    def within(self, rows: Floats) -> Floats:
        """The sum over each step, along the last axis."""
        return np.add.reduceat(rows, self.steps, axis=-1)

    def running(self, steps: Floats, *, earlier: bool = False) -> Floats:
        """For each step, the sum over it and the later steps of its stratum, or over it and the earlier ones."""
        way = slice(None, None, -1 if earlier else 1)
        if len(self.strata) <= 1:
            return steps[..., way].cumsum(axis=-1)[..., way]
        padded = np.concatenate([steps, np.zeros((*steps.shape[:-1], 1))], axis=-1)
        for grid in self._grids:
            padded[..., grid[:, way]] = padded[..., grid[:, way]].cumsum(axis=-1)
            padded[..., -1] = 0
        return padded[..., :-1]

    @cached_property
    def _grids(self) -> list[Integers]:
        """Strata of like length side by side, padded with -1, so that a million matched pairs are one sum."""
        lengths = np.diff(self.strata, append=len(self.steps))
        classes, grids = np.frexp(lengths)[1], []
        for alike in (classes == each for each in np.unique(classes)):
            places = np.arange(lengths[alike].max())
            grids.append(np.where(places < lengths[alike, None], self.strata[alike, None] + places, -1))
        return grids
