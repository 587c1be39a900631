"""The models of blind clones. Adding a constant to any treatment cell changes only their overall level.

A treatment can also act on the spread or the shape, as it must on a 0/1 or bounded outcome. So nothing that belongs to
one treatment stays in place: residuals are drawn from the whole table, and the effects of units that each had one
treatment are dealt out at random. Only the effects of design terms that cut across treatments keep their rows.

What still shows is pooled over treatments: the mean, the spread and shape within cells, the precision and the sign.
A treatment effect that varies between rows adds to that spread. Where blocks are unbalanced for treatment, a
comparison that ignores them is biased by their kept effects just as the real one is.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from prespec.stats.cloning.cells import FLOOR, centred, crossed, level_count, level_means
from prespec.stats.cloning.effects import LEAST_DF, Effect, Term, design_terms, fit_terms
from prespec.stats.cloning.sampler import Model, Units
from prespec.stats.cloning.strata import DesignClass, Ladder, Strata
from prespec.stats.projection import Codes, Floats

_MOST_INTERACTION_CELLS = 300
_SWEEPS = 12


def marginal_model(column: Floats, treated: Codes) -> Model:
    """The grand mean, plus deviations from the means of the treatment cells `treated`."""
    rows, seen = len(column), ~np.isnan(column)
    counts = np.bincount(treated, seen)
    sizes, mean = counts[treated], float(column[seen].mean())
    gives = seen & (sizes > 1)
    shift, strata = np.full(rows, mean), np.zeros(rows, np.intp)
    if np.count_nonzero(gives) < FLOOR or np.count_nonzero(seen) - np.count_nonzero(counts) < LEAST_DF:
        # Here any spread taken from the data would be the effect itself.
        note = "Too few rows share a treatment to tell noise from effect, so a column's spread is made up."
        return Model(shift, np.linspace(-1, 1, rows) * (abs(mean) / 4 or 1.0), strata, notes=(note,))
    restored = centred(treated, column) * np.sqrt(sizes / np.maximum(sizes - 1, 1))
    return Model(shift, np.where(gives, restored, np.nan), strata)


def blind_terms(
    treated: Codes, design: Mapping[str, Codes], strata: Strata, ladder: Ladder, classes: Mapping[str, DesignClass]
) -> list[Term]:
    """The treatment cell, then design terms from coarse to fine, each with its replicated treatment interaction."""
    carried = {name: codes for name, codes in design.items() if ladder == "hierarchy" or name in strata.used}
    products, coordinates = design_terms(carried, list(carried), classes)
    if len(strata.used) > 1:
        products.append(Term(":".join(strata.used), strata.cells))
    terms = [Term("", treated, required=True, removed=True)]
    for term in sorted(products, key=lambda term: level_count(term.cells)):
        terms.append(term)
        cells = crossed(len(treated), [treated, term.cells])
        counts = np.bincount(cells)
        if level_count(term.cells) < len(counts) <= _MOST_INTERACTION_CELLS and np.mean(counts[cells] > 1) >= 0.9:
            terms.append(Term("", cells, removed=True))
    return terms + coordinates


def design_model(column: Floats, terms: Sequence[Term], treatments: Sequence[Codes], two_valued: bool) -> Model:
    """The grand mean, design effects adjusted for treatment, and residuals. `terms` come from `blind_terms`."""
    treated = terms[0].cells
    deviations = centred(treated, column)
    if two_valued:  # the spread of such a column within a cell follows from the cell's rate
        seen = ~np.isnan(column)
        spreads = np.sqrt(level_means(treated[seen], deviations[seen] ** 2, level_count(treated)))[treated]
        deviations *= np.nanstd(column) / np.where(spreads > 1e-9 * np.nanstd(column), spreads, np.inf)
    if (fit := fit_terms(deviations, terms)) is None:
        return marginal_model(column, treated)

    kept = [effect for effect in fit.effects if not effect.term.removed]
    nested = [effect for effect in kept if any(_is_nested(effect.term.cells, codes) for codes in treatments)]
    shift = _in_place([effect for effect in kept if effect not in nested], treated, fit.rows)
    donors = np.full(len(column), np.nan)
    square = float(np.mean(fit.residuals**2))
    donors[fit.rows] = fit.residuals * math.sqrt(fit.variance / square) if square else 0.0
    notes = [
        f"Most levels of `{effect.term.label}` had one treatment, so their effects are dealt out at random."
        for effect in nested
    ]
    return Model(
        shift - shift.mean() + np.nanmean(column),
        donors,
        np.zeros(len(column), np.intp),
        tuple(effect.term.label for effect in kept),
        tuple(_units(effect, fit.rows) for effect in nested),
        tuple(notes),
    )


def _is_nested(cells: Codes, treatment: Codes) -> bool:
    """Whether most rows lie in levels where one treatment has nine rows in ten, and those treatments differ."""
    pairs = crossed(len(cells), [cells, treatment])
    ruling = np.bincount(pairs)[pairs] >= 0.9 * np.bincount(cells)[cells]
    return bool(ruling.mean() >= 0.5 and np.ptp(treatment[ruling]) > 0)


def _units(effect: Effect, rows: Codes) -> Units:
    """Effects whose variance is the term's variance component."""
    cells = effect.term.cells[rows]
    means = level_means(cells, effect.values)[np.bincount(cells) > 0]
    return Units(effect.term.cells, (means - means.mean()) * math.sqrt(effect.weight * len(means) / effect.df))


def _in_place(effects: Sequence[Effect], treated: Codes, rows: Codes) -> Floats:
    """Turn projections into one effect for each level, by backfitting (Buja, Hastie and Tibshirani, 1989).

    In an unbalanced design a projection adjusted for treatment differs between the treatments of one block. A shift
    made of level effects does not, and does not tell observed rows from missing ones.
    """
    shift, left = np.zeros(len(treated)), np.zeros(len(rows))
    for effect in effects:
        left += effect.weight * effect.values
    for _ in range(_SWEEPS):
        for effect in effects:
            cells = effect.term.cells
            step = level_means(cells[rows], left, level_count(cells))[cells]
            shift += step
            left -= step[rows]
        left = centred(treated[rows], left)
    return shift
