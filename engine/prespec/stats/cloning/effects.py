"""Split one column among a clone's terms, so that no row is fitted by its own value alone.

1. Within a term, the levels with one observed row are pooled. A row that is still alone is left out of the fit.
2. Terms are fitted in order, each by projection on what it adds, so the spelling of levels never matters.
3. Terms are given up from the end while too few residual degrees of freedom remain, or a row has leverage 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from prespec.stats.arguments import Mask
from prespec.stats.cloning.cells import FLOOR, crossed, level_count, renumbered
from prespec.stats.cloning.strata import DesignClass
from prespec.stats.linear_design import factorise
from prespec.stats.projection import Codes, Floats

LEAST_DF = 3
_MOST_COLUMNS = 3000
"""Outside the largest term. The time to factorise them grows with the cube of their number."""


@dataclass(frozen=True, eq=False)
class Term:
    label: str
    cells: Codes
    required: bool = False
    """Required terms come first, and are neither shrunk nor given up."""
    removed: bool = False
    """A term fitted only to be discarded. Pooling would leave part of it behind, so its lone rows are left out."""


@dataclass(frozen=True, eq=False)
class Effect:
    term: Term
    values: Floats
    """The projection, on the fitted rows."""
    df: int
    weight: float
    """1 for a required term, else the positive-part shrinkage 1 - 1/F (James and Stein, 1961)."""


@dataclass(frozen=True, eq=False)
class Fit:
    rows: Codes
    mean: float
    effects: tuple[Effect, ...]
    residuals: Floats
    variance: float


def design_terms(
    design: Mapping[str, Codes], dropped: Sequence[str], classes: Mapping[str, DesignClass]
) -> tuple[list[Term], list[Term]]:
    """The products of up to three blocks and environments with a dropped one among them, and the dropped coordinates.

    Products go by degree, then environments before blocks, then fewer levels first.
    """
    names = [name for name in design if classes[name] != "coordinate"]
    products = {
        some: Term(":".join(some), crossed(len(design[some[0]]), (design[name] for name in some)))
        for degree in (1, 2, 3)
        for some in combinations(names, degree)
        if any(name in dropped for name in some)
    }

    def place(some: tuple[str, ...]) -> tuple[int, int, int]:
        return len(some), sum(classes[name] == "block" for name in some), level_count(products[some].cells)

    coordinates = [Term(name, design[name]) for name in design if name in dropped and name not in names]
    coordinates.sort(key=lambda term: level_count(term.cells))
    return [products[some] for some in sorted(products, key=place)], coordinates


def fit_terms(column: Floats, terms: Sequence[Term]) -> Fit | None:
    """The fit on the observed rows, or None if the required terms alone leave too little to draw from."""
    terms = list(terms)
    while (fit := _fit(column, terms)) is None and terms and not terms[-1].required:
        terms.pop()
    return fit


def _fit(column: Floats, terms: Sequence[Term]) -> Fit | None:
    rows = np.flatnonzero(~np.isnan(column))
    while len(rows) >= FLOOR:
        factors, alone = _factors(terms, rows)
        if not alone.any():
            fit, alone = _project(column, rows, factors)
            if not alone.any():
                return fit
        rows = rows[~alone]
    return None


def _factors(terms: Sequence[Term], rows: Codes) -> tuple[dict[Term, Codes], Mask]:
    """The pooled levels of the terms that can be fitted, and the rows left alone in one of them."""
    factors: dict[Term, Codes] = {}
    alone, sizes = np.zeros(len(rows), np.bool_), []
    for term in terms:
        cells = term.cells[rows]
        counts = np.bincount(cells)
        if not term.removed and np.count_nonzero(counts > 1) < 2:
            continue
        single = counts[cells] == 1
        cells = renumbered(np.where(single, len(counts), cells))
        sizes.append(level_count(cells))
        if not term.required and sum(sizes) - max(sizes) > _MOST_COLUMNS:
            break
        if term.removed or np.count_nonzero(single) == 1:
            alone |= single
        factors[term] = cells
    return factors, alone


def _project(column: Floats, rows: Codes, factors: Mapping[Term, Codes]) -> tuple[Fit | None, Mask]:
    """The fit, or else the rows of leverage 1 that must be left out first."""
    terms, values, size = list(factors), column[rows], len(rows)
    named = {str(index): cells for index, cells in enumerate(factors.values())}
    design = factorise(size, [[name] for name in named], named, {})
    # A row has leverage 1 just if every vector's residual is 0 there, which two fixed generic vectors show.
    probes = np.random.default_rng(0).standard_normal((size, 2))
    *parts, left = design.projections(np.column_stack([values, probes]))
    df = size - design.rank
    while True:
        exact = np.maximum(np.abs(left[:, 1]), np.abs(left[:, 2])) < 1e-7
        enough = df >= max(LEAST_DF, size // 10)
        # In a large table, leaving out a few rows loses less than giving up a term.
        if not terms or terms[-1].required or (enough and np.count_nonzero(exact) <= size // 100):
            break
        terms.pop()
        left, df = left + parts.pop(), df + design.df[len(terms)]
    if exact.any() or df < LEAST_DF:
        return None, exact

    variance = float(left[:, 0] @ left[:, 0]) / df
    effects = []
    for term, part, term_df in zip(terms, parts, design.df, strict=False):
        if term_df:
            square = float(part[:, 0] @ part[:, 0]) / term_df
            weight = 1 - variance / square if square > variance else 0.0
            effects.append(Effect(term, part[:, 0], term_df, 1.0 if term.required else weight))
    return Fit(rows, float(values.mean()), tuple(effects), left[:, 0], variance), exact
