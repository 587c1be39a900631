"""A Gaussian copula, which keeps the monotone dependence between the columns of a clone."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from prespec.stats.cloning.cells import centred
from prespec.stats.cloning.sampler import Model
from prespec.stats.projection import Floats


def copula_root(models: Sequence[Model]) -> Floats:
    """A square root of the correlation of the donors' normal scores, over the rows that each pair shares.

    Deviations from the stratum means are ranked all together, as ranks within a small stratum would weaken it. Negative
    eigenvalues are set to 0, and the diagonal is restored to 1, since any other variance would distort the margins.
    """
    scores = np.array([_normal_scores(model) for model in models])
    squares = scores**2 @ np.array([~np.isnan(model.donors) for model in models], np.float64).T
    lengths = np.sqrt(squares * squares.T)
    correlation = scores @ scores.T / np.where(lengths > 0, lengths, np.inf)
    np.fill_diagonal(correlation, 1)
    eigenvalues, vectors = np.linalg.eigh(correlation)
    root = (vectors * np.sqrt(np.maximum(eigenvalues, 0))) @ vectors.T
    return np.asarray(root / np.linalg.norm(root, axis=1, keepdims=True))


def dependent_normals(root: Floats, clones: int, rows: int, rng: np.random.Generator) -> Floats:
    """Standard normal numbers, in an array of columns by clones by rows."""
    return (root @ rng.standard_normal((len(root), clones * rows))).reshape(-1, clones, rows)


def _normal_scores(model: Model) -> Floats:
    """Van der Waerden scores, with tied ranks averaged, and 0 for a row that is no donor."""
    gives = ~np.isnan(model.donors)
    _, place, ties = np.unique(centred(model.strata, model.donors)[gives], return_inverse=True, return_counts=True)
    scores = np.zeros(len(gives))
    scores[gives] = ndtri((np.cumsum(ties) - (ties - 1) / 2)[place] / (len(place) + 1))
    return scores
