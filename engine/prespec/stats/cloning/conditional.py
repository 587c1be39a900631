"""The model of a conditional clone, which keeps the treatment effect and therefore shows the result."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from prespec.stats.cloning.cells import FLOOR, crossed, level_count, level_means, renumbered
from prespec.stats.cloning.effects import Term, design_terms, fit_terms
from prespec.stats.cloning.sampler import Model
from prespec.stats.cloning.strata import DesignClass, Strata
from prespec.stats.projection import Codes, Floats


def conditional_terms(
    treatments: Mapping[str, Codes], design: Mapping[str, Codes], strata: Strata, classes: Mapping[str, DesignClass]
) -> list[Term]:
    """Each treatment, their cell, the stratum's cell, and then what the ladder dropped."""
    cells = dict(treatments)
    if len(treatments) > 1:
        cells[":".join(treatments)] = crossed(len(strata.cells), treatments.values())
    if len(strata.used) > len(treatments):
        cells[":".join(strata.used)] = strata.cells
    products, coordinates = design_terms(design, strata.dropped, classes)
    return [*(Term(label, codes, required=True) for label, codes in cells.items()), *products, *coordinates]


def conditional_model(column: Floats, terms: Sequence[Term], strata: Strata) -> Model:
    """Shift by the shrunken effects of `terms`, and draw the rest, scaled to the residual variance, within strata."""
    shift, donors, shifted = np.zeros(len(column)), column.copy(), []
    if terms and (fit := fit_terms(column, terms)):
        shift += fit.mean
        for effect in fit.effects:
            cells = effect.term.cells
            # A row outside the fit takes the mean effect of the other rows at its level, if there are any.
            part = level_means(cells[fit.rows], effect.values, level_count(cells))[cells]
            part[fit.rows] = effect.values
            shift += effect.weight * part
            if not effect.term.required or strata.small.any():
                shifted.append(effect.term.label)
        left = (column - shift)[fit.rows]
        square = float(np.mean(left**2))
        donors[:] = np.nan
        donors[fit.rows] = left * math.sqrt(fit.variance / square) if square else 0.0

    gives = ~np.isnan(donors)
    small = np.bincount(strata.cells, gives)[strata.cells] < FLOOR
    notes = []
    if (small & ~strata.small & ~np.isnan(column)).any():
        notes.append("Some cells have too few usable values of one column, and share a fallback stratum for it.")
    if np.count_nonzero(small & gives) < FLOOR:
        donors[small] = np.nan
        if (small & ~np.isnan(column)).any():
            notes.append("The fallback stratum is itself too small, so it borrows residuals from the whole table.")
    return Model(shift, donors, renumbered(np.where(small, 0, strata.cells + 1)), tuple(shifted), notes=tuple(notes))
