"""Draw a categorical column within strata."""

from collections.abc import Mapping

import numpy as np

from prespec.stats.arguments import Mask
from prespec.stats.cloning.cells import FLOOR, crossed
from prespec.stats.cloning.strata import choose_strata, class_by_name
from prespec.stats.projection import Codes


def label_strata(codes: Codes, treatments: Mapping[str, Codes], design: Mapping[str, Codes]) -> Codes:
    """The cells of the hierarchy ladder, which scores design columns on the commonest label."""
    labels, counts = np.unique(codes[codes >= 0], return_counts=True)
    column = np.where(codes >= 0, codes == labels[counts.argmax()], np.nan)
    return choose_strata([column], treatments, design, "hierarchy", {n: class_by_name(n) for n in design}).cells


def balanced_strata(treated: Codes, design: Mapping[str, Codes]) -> Codes:
    """Design cells that hold the treatments in the table's own proportions, and one cell for all other rows.

    Every treatment then draws from the same mixture of cells, whatever they hold. The labels play no part.
    """
    balanced = {name: codes for name, codes in design.items() if _is_balanced(codes, treated).mean() >= 0.5}
    classes = {name: class_by_name(name) for name in balanced}
    cells = choose_strata([np.zeros(len(treated))], {}, balanced, "hierarchy", classes).cells
    return np.where(_is_balanced(cells, treated), cells + 1, 0)


def resampled(codes: Codes, cells: Codes, rng: np.random.Generator) -> Codes:
    """An observed label for every row, with replacement. Small cells are pooled, or else borrow from the table."""
    seen = codes >= 0
    cells = np.where(np.bincount(cells, seen)[cells] < FLOOR, 0, cells + 1)
    pool = codes[seen][np.argsort(cells[seen], kind="stable")]
    sizes = np.bincount(cells[seen], minlength=cells.max() + 1)
    starts = np.cumsum(sizes) - sizes
    if sizes[0] < FLOOR:
        sizes[0] = len(pool)
    return np.asarray(pool[starts[cells] + rng.integers(sizes[cells])], np.intp)


def _is_balanced(cells: Codes, treated: Codes) -> Mask:
    pairs = crossed(len(cells), [cells, treated])
    uneven = np.bincount(pairs)[pairs] * len(cells) != np.bincount(cells)[cells] * np.bincount(treated)[treated]
    return np.asarray(np.bincount(cells, uneven)[cells] == 0)
