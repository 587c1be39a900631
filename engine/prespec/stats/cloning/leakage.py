"""Measure how much of a real table shows in a clone, beyond what chance would put there.

Tables are columns of numbers (labels as codes), row for row, with NaN where missing. Only what is unique in the real
table counts as showing: a 0 that a clone shares with half the real rows tells nothing of any one of them. These are
checks for copying, and no proof of privacy.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prespec.stats.projection import Codes, Floats

Grade = Literal["low", "medium", "high"]
SHUFFLES = 20


@dataclass(frozen=True)
class Excess:
    """A count of matches among `n`, beside the mean and standard deviation of that count by chance."""

    count: float
    chance: float
    sd: float
    n: int

    @property
    def share(self) -> float:
        return self.count / max(self.n, 1)

    def beyond(self, cells: float, sds: float = 4) -> bool:
        # Twenty shuffles can all give the same count, so the deviation is taken as at least one match.
        return self.count - self.chance >= max(cells, sds * max(self.sd, 1))

    def grade(self, medium: float = 0.05, high: float = 0.2) -> Grade:
        """By the excess as a share of `n`, which must also be 4 standard deviations."""
        return "high" if self.beyond(high * self.n) else "medium" if self.beyond(medium * self.n) else "low"


@dataclass(frozen=True)
class RowMatch:
    in_place: Excess
    anywhere: Excess
    unique_in_both: Excess


def row_match(
    real: Mapping[str, Floats], clone: Mapping[str, Floats], strata: Codes | None, rng: np.random.Generator
) -> RowMatch:
    """Clone rows equal in every column to a unique real row, against shuffles of each column within the strata."""
    n = len(next(iter(real.values())))
    groups = np.zeros(n, np.intp) if strata is None else strata
    home = np.argsort(groups, kind="stable")
    coded = [np.unique(np.concatenate([real[name], clone[name]]), return_inverse=True)[1] for name in real]
    filled = np.logical_or.reduce([~np.isnan(column) for column in real.values()])

    def matches(shuffled: bool) -> tuple[int, int, int]:
        rows = np.zeros(2 * n, np.int64)
        for position, column in enumerate(coded):
            cells = column.copy()
            if shuffled:
                cells[n + home] = column[n + np.argsort(groups + rng.random(n))]
            rows = np.unique(rows * 2 * n + cells, return_inverse=True)[1] if position else cells
        ours, theirs = rows[:n], rows[n:]
        unique = np.bincount(ours[filled], minlength=2 * n) == 1
        both = unique & (np.bincount(theirs, minlength=2 * n) == 1)
        return int((unique[ours] & (ours == theirs)).sum()), int(unique[theirs].sum()), int(both.sum())

    chance = np.array([matches(True) for _ in range(SHUFFLES)]).T
    return RowMatch(
        *(
            Excess(count, float(draws.mean()), float(draws.std(ddof=1)), int(filled.sum()))
            for count, draws in zip(matches(False), chance, strict=True)
        )
    )


def same_row(real: Floats, clone: Floats) -> Excess:
    """Cells equal in the same row, among those observed in both. Chance is that of independent columns."""
    both = ~np.isnan(real) & ~np.isnan(clone)
    n = int(both.sum())
    levels, codes = np.unique(np.concatenate([real[both], clone[both]]), return_inverse=True)
    ours, theirs = (np.bincount(half, minlength=len(levels)) for half in (codes[:n], codes[n:]))
    return _binomial(int((codes[:n] == codes[n:]).sum()), float(ours @ theirs) / max(n, 1) ** 2, n)


def found_anywhere(real: Floats, clone: Floats) -> Excess:
    """Clone values that occur exactly once in the real column, in any row.

    On a coarse scale many do by chance. Chance is how many would, were they one step of that scale higher or lower.
    """
    levels, counts = np.unique(real[~np.isnan(real)], return_counts=True)
    values, once = clone[~np.isnan(clone)], levels[counts == 1]
    if len(levels) <= 2 or not len(once) or not len(values):
        return Excess(0, 0, 0, len(values))
    step = float(np.diff(np.union1d(levels, values)).min())

    def found(points: Floats) -> int:
        return int((np.searchsorted(once, points + step / 4, "right") > np.searchsorted(once, points - step / 4)).sum())

    return _binomial(found(values), (found(values - step) + found(values + step)) / 2 / len(values), len(values))


def _binomial(count: int, chance: float, n: int) -> Excess:
    return Excess(count, n * chance, float(np.sqrt(n * chance * max(1 - chance, 0))), n)
