"""Latent components: each one's covariance over its levels, after scaling and constraints.

A component with structure matrix Q has covariance proportional to C, the Moore-Penrose inverse of Q (Rue and Held,
2005, Gaussian Markov Random Fields, chapter 3). Scaling divides C by its typical variance, the geometric mean of
its diagonal (Sorbye and Rue, 2014, Spatial Statistics 8). Sum-to-zero is centring, P C P with P = I - 11'/m. It is
not conditioning, and the variances are not scaled back up afterwards.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError, suggestion
from prespec.stats.arguments import Floats, Integers, as_codes, as_floats, check_count

MODELS = ("iid", "rw1", "rw2", "besag", "generic0")
MAX_STRUCTURED_LEVELS = 5_000
"""Every model but iid needs a dense decomposition over its levels."""

_ZERO = 1e-10
"""An eigenvalue below this share of the largest counts as zero."""


@dataclass(frozen=True, eq=False)
class Component:
    """A random effect u = sigma * factor @ z, z standard normal, of which row i gets u[index[i]]."""

    name: str
    model: str
    index: Integers = field(repr=False)
    size: int
    typical_variance: float
    """Of C, before scaling and constraints."""
    centred: bool
    scaled: bool
    root: Floats | None = field(repr=False)
    """R with R R' = C, before scaling and constraints. None for iid, where it is the identity."""
    free: Floats = field(repr=False)
    """An orthonormal basis (size, f) of the null directions left unconstrained.

    These are fixed effects, whose prior must not involve sigma. A generic0 has none: its covariance is C.
    """

    @cached_property
    def factor(self) -> Floats:
        """The (size, r) matrix L, of full column rank, with cov(u) = sigma^2 L L'."""
        if self.root is None:
            return _helmert(self.size) if self.centred else np.eye(self.size)
        factor = self.root / math.sqrt(self.typical_variance) if self.scaled else self.root
        # The other models' roots are orthogonal to the constant already.
        return _centre(factor) if self.centred and self.model == "generic0" else factor


def component(
    name: str,
    index: ArrayLike,
    *,
    model: str = "iid",
    levels: int | None = None,
    sum_to_zero: bool | None = None,
    linear_constraint: bool = False,
    scale: bool = True,
    edges: ArrayLike | None = None,
    precision: ArrayLike | None = None,
) -> Component:
    """Build a component from each row's level, counted from 0.

    `levels` defaults to the size of `precision`, the highest node in `edges`, or else the highest level in `index`.
    Levels that no row has are allowed. `edges`, for besag, lists pairs of neighbours, in either direction or both.
    `sum_to_zero` defaults to true for all but generic0. `linear_constraint` removes the trend from an rw2.
    """
    centred = model != "generic0" if sum_to_zero is None else sum_to_zero
    try:
        codes = as_codes("index", index, 0, 2**31 - 1).copy()
        if not codes.size:
            raise UsageError("there are no rows")
        if linear_constraint and not (model == "rw2" and centred):
            raise UsageError("a linear constraint needs an rw2 that sums to zero")
        if levels is None and model not in ("besag", "generic0"):
            levels = int(codes.max()) + 1
        size, root = _structure(model, levels, edges, precision)
        as_codes("index", codes, 0, size - 1)
        if centred and size < 2:
            raise UsageError("an effect with one level that sums to zero is always zero")
        typical = 1.0 if root is None else math.exp(np.log(np.square(root).sum(axis=1)).mean())
        free = _free_directions(model, size, centred, linear_constraint)
        built = Component(name, model, codes, size, typical, centred, scale, root, free)
        if model == "generic0" and not built.factor.shape[1]:
            raise UsageError("nothing is left of this effect once it sums to zero")
    except UsageError as error:
        raise UsageError(f"component `{name}`: {error.message}", error.help) from None
    return built


def check_structure(
    model: str, *, size: int | None = None, edges: ArrayLike | None = None, precision: ArrayLike | None = None
) -> None:
    """Refuse a number of levels, a graph or a precision matrix that `model` cannot use. Needs no data."""
    _structure(model, size, edges, precision)


def _structure(
    model: str, size: int | None, edges: ArrayLike | None, precision: ArrayLike | None
) -> tuple[int, Floats | None]:
    """The number of levels and a root of C. A walk of unknown length is checked as the shortest possible."""
    if model not in MODELS:
        raise UsageError(f"there is no model `{model}`", suggestion(model, MODELS))
    for owner, what, given in (("besag", "a graph", edges), ("generic0", "a precision matrix", precision)):
        if (model == owner) != (given is not None):
            raise UsageError(f"{owner} needs {what}" if model == owner else f"only {owner} takes {what}")
    if size is not None:
        check_count("levels", size)
    if edges is not None:
        root = _graph_root(edges, size)
    elif precision is not None:
        root = _precision_root(precision, size)
    elif model == "iid":
        return int(size or 1), None
    else:
        order = 1 if model == "rw1" else 2
        root = _walk_root(order, size or order + 1)
    return len(root), root


def _check_size(size: int) -> None:
    if size > MAX_STRUCTURED_LEVELS:
        raise UsageError(f"a structured effect may have at most {MAX_STRUCTURED_LEVELS:,} levels, not {size:,}")


def _walk_root(order: int, size: int) -> Floats:
    """The pseudo-inverse of the differences: repeated sums of the steps, less their polynomial trend.

    Decomposing Q instead would square the condition number, and take a long rw2's smoothest directions for null.
    """
    if size <= order:
        raise UsageError(f"an rw{order} needs at least {order + 1} levels, not {size}")
    _check_size(size)
    sums = np.eye(size, size - order, -order)
    for _ in range(order):
        sums = sums.cumsum(axis=0)
    trend = _polynomials(size)[:, :order]
    return sums - trend @ (trend.T @ sums)


def _graph_root(edges: ArrayLike, size: int | None) -> Floats:
    from scipy.sparse.csgraph import connected_components

    ends = as_floats("edges", edges, 2)
    if ends.shape[1] != 2 or not ends.size or not np.all((ends >= 0) & (ends < 2**31) & (ends == np.floor(ends))):
        raise UsageError("`edges` must be one or more pairs of nodes, counted from 0")
    first, second = ends.astype(np.int64).T
    size = size or int(ends.max()) + 1
    _check_size(size)
    if ends.max() >= size:
        raise UsageError(f"the graph names a node beyond its {size:,} levels")
    if np.any(first == second):
        raise UsageError("the graph makes a node its own neighbour")
    adjacent = np.zeros((size, size))
    adjacent[first, second] = adjacent[second, first] = 1
    degrees = adjacent.sum(axis=1)
    if not degrees.all():
        raise UsageError(
            f"the graph leaves {np.sum(degrees == 0):,} of its {size:,} nodes without a neighbour",
            "join each island to its nearest node",
        )
    if (pieces := connected_components(adjacent, directed=False)[0]) > 1:
        raise UsageError(f"the graph is not connected: it has {pieces:,} pieces", "add edges that join them")
    values, vectors = np.linalg.eigh(np.diag(degrees) - adjacent)
    return np.asarray(vectors[:, 1:] / np.sqrt(values[1:]))  # a connected graph has exactly one null direction


def _precision_root(precision: ArrayLike, size: int | None) -> Floats:
    matrix = as_floats("precision", precision, 2)
    rows, columns = matrix.shape
    if rows != columns or size not in (None, rows):
        raise UsageError(f"the precision matrix must be square with one row per level, not {rows:,} by {columns:,}")
    _check_size(rows)
    if not np.isfinite(matrix).all() or not matrix.any():
        raise UsageError("the precision matrix must be finite, and not all zero")
    if np.abs(matrix - matrix.T).max() > 1e-8 * np.abs(matrix).max():
        raise UsageError("the precision matrix is not symmetric")
    values, vectors = np.linalg.eigh(matrix / 2 + matrix.T / 2)
    if values[0] < -_ZERO * values[-1]:
        raise UsageError(
            "the precision matrix is not positive semi-definite", "if it was rounded, write it with all its digits"
        )
    kept = values >= _ZERO * values[-1]
    if np.square(vectors[:, kept]).sum(axis=1).min() < 1e-20:
        raise UsageError("the precision matrix leaves a level with no variance", "look for a row of zeros")
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))


def _polynomials(size: int) -> Floats:
    """The orthonormal constant and linear directions."""
    basis = np.column_stack([np.ones(size), np.arange(size) - (size - 1) / 2])
    return np.asarray(basis / np.linalg.norm(basis, axis=0))


def _free_directions(model: str, size: int, centred: bool, detrended: bool) -> Floats:
    if model in ("iid", "generic0"):
        return np.zeros((size, 0))
    return _polynomials(size)[:, [not centred, model == "rw2" and not detrended]]


def _helmert(size: int) -> Floats:
    """An orthonormal basis of the vectors that sum to zero."""
    steps = np.arange(1.0, size)
    basis = np.triu(np.ones((size, size - 1))) - np.eye(size, size - 1, -1) * steps
    return np.asarray(basis / np.sqrt(steps * (steps + 1)))


def _centre(factor: Floats) -> Floats:
    """A factor of P L L' P, without the column that centring may have emptied."""
    vectors, lengths, _ = np.linalg.svd(factor - factor.mean(axis=0), full_matrices=False)
    kept = lengths > _ZERO * np.linalg.norm(factor)
    return np.asarray(vectors[:, kept] * lengths[kept])
