"""Choose the strata of a clone: drop design columns, in a ladder's order, until no cell is small.

The two ladders are those of the R package masque, except that a cell's size counts observed rows only.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prespec.stats.arguments import Mask
from prespec.stats.cloning.cells import FLOOR, crossed, level_count, level_means
from prespec.stats.projection import Codes, Floats

Ladder = Literal["hierarchy", "levels"]
DesignClass = Literal["environment", "block", "coordinate"]

_COORDINATES = {"col", "column", "plot", "plotno", "range", "row", "x", "y"}
_ENVIRONMENTS = {
    *("county", "env", "environment", "loc", "location", "region", "site", "state", "trial"),
    *("season", "year", "loc_year", "locyear", "site_year", "siteyear"),
}


@dataclass(frozen=True, eq=False)
class Strata:
    used: tuple[str, ...]
    """Treatments, then the design columns that remain, each in the order given."""
    dropped: tuple[str, ...]
    """In the order of dropping."""
    cells: Codes
    small: Mask
    """The rows of cells that have observed values, but too few."""


def class_by_name(name: str) -> DesignClass:
    """The class of a design column for which none is declared."""
    if name.casefold() in _COORDINATES:
        return "coordinate"
    return "environment" if name.casefold() in _ENVIRONMENTS else "block"


def choose_strata(
    columns: Sequence[Floats],
    treatments: Mapping[str, Codes],
    design: Mapping[str, Codes],
    ladder: Ladder,
    classes: Mapping[str, DesignClass],
) -> Strata:
    """A row counts as observed if any of `columns` is. Treatments are never dropped."""
    seen = np.asarray(~np.isnan(columns).all(axis=0))

    def priority(name: str) -> tuple[int, float]:
        if ladder == "levels" or classes[name] == "coordinate":
            return 0, -level_count(design[name])
        score = sum(_explained(design[name], column) for column in columns) / len(columns)
        return 1 if classes[name] == "block" else 2, round(score, 12)  # rounding error must not break a tie

    def small_rows(cells: Codes) -> Mask:
        counts = np.bincount(cells, seen)
        return np.asarray(((counts > 0) & (counts < FLOOR))[cells])

    # Adding a column never enlarges a cell, so the ladder can be climbed from its cheap end.
    dropped, cells = sorted(design, key=priority), crossed(len(seen), treatments.values())
    while dropped and not small_rows(finer := crossed(len(seen), [cells, design[dropped[-1]]])).any():
        cells = finer
        dropped.pop()
    used = (*treatments, *(name for name in design if name not in dropped))
    return Strata(used, tuple(dropped), cells, small_rows(cells))


def _explained(levels: Codes, column: Floats) -> float:
    """The adjusted R squared of a one-way analysis of variance, and 0 where that is negative or undefined."""
    seen = ~np.isnan(column)
    levels, values = levels[seen], column[seen]
    rows, groups = len(values), np.count_nonzero(np.bincount(levels))
    if rows < 3 or groups >= rows or (variance := values.var(ddof=1)) == 0:
        return 0.0
    within = values - level_means(levels, values)[levels]
    return max(0.0, 1 - float(within @ within / (rows - groups) / variance))
