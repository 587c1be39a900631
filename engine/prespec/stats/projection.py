"""Project onto the span of sparse blocks of columns, and find its rank, without a dense model matrix.

1. The blocks on the largest partition are absorbed: made orthonormal cell by cell, at a cost linear in the rows.
2. What is left of the other columns is factorised through its cross-products, by Cholesky with pivoting. Cross-products
   square the condition number, so they only ever accept columns that are clearly independent.
3. The columns that step 2 passed over are judged on their actual residuals, as a QR factorisation would judge them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import lapack

from prespec.errors import UsageError

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

EPSILON = float(np.finfo(np.float64).eps)
ALIASED = 1e-7
"""A column is aliased if the others leave less than this share of its length. R's `lm` uses the same figure."""
CLEAR = 1e-3
"""The share that step 2 demands. Its square is far above the rounding error of the cross-products."""
MAX_COLUMNS = 10_000
"""Columns in step 2, whose square matrix takes 800 MB at this size."""
_MAX_ABSORBED = 4  # each needs a copy of its block and a pass over those before it


@dataclass(frozen=True, eq=False)
class Partition:
    """Rows sorted into cells 0 to `size` - 1, none of them empty."""

    codes: Codes
    size: int

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.codes, values, self.size).astype(np.float64, copy=False)

    def lengths(self, values: Floats) -> Floats:
        return np.sqrt(self.sums(values * values))

    def pick(self, values: NDArray[np.generic]) -> NDArray[np.generic]:
        """For each row, the value of one row that stands for its cell."""
        return values[self._representatives]

    def refines(self, other: "Partition") -> bool:
        """Whether each cell lies within one cell of `other`."""
        if self is other or other.size == 1:
            return True
        return self.size >= other.size and np.array_equal(self.pick(other.codes), other.codes)

    @cached_property
    def _representatives(self) -> Codes:
        rows = np.empty(self.size, np.intp)
        rows[self.codes] = np.arange(len(self.codes))
        return rows[self.codes]


@dataclass(frozen=True, eq=False)
class Block:
    """One column for each cell, holding `values` on the cell's rows. Each has length 1, or is all zero."""

    cells: Partition
    values: Floats
    rank: int
    noise: float
    """The relative error that the columns may carry from rounding."""

    @classmethod
    def of(cls, cells: Partition, values: Floats, noise: float = 0.0, shortest: float = 0.0) -> Self:
        """Scale each column to length 1, and empty those no longer than `shortest`."""
        lengths = cells.lengths(values)
        kept = lengths > shortest
        return cls(cells, values / np.where(kept, lengths, np.inf)[cells.codes], int(kept.sum()), noise)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        rows = len(self.values)
        return sparse.csr_array((self.values, self.cells.codes, np.arange(rows + 1)), shape=(rows, self.cells.size))

    @cached_property
    def transposed(self) -> sparse.csc_array:
        return self.matrix.T


@dataclass(frozen=True, eq=False)
class Span:
    """A factorised column space. Each of the last three fields is what one step of the method found."""

    rank: int
    noise: float
    """The share of a vector's length that rounding may leave in its residual when it lies in the span."""
    absorbed: Sequence[Block]
    solved: "_Solved | None" = None
    faint: Floats | None = None

    def residual(self, vectors: Floats) -> Floats:
        """What is left of each column of `vectors` after least squares."""
        for _ in range(2):  # the second pass removes the error of the first (iterative refinement)
            vectors = _without(self.absorbed, vectors)
            if self.solved is not None:
                vectors = _without(self.absorbed, vectors - self.solved.fit(vectors))
            if self.faint is not None:
                vectors = vectors - self.faint @ (self.faint.T @ vectors)
        return vectors


@dataclass(frozen=True, eq=False)
class _Solved:
    """The columns that step 2 accepted, by position among all those of `blocks`, and their Cholesky factor."""

    blocks: Sequence[Block]
    columns: Codes
    lower: Floats

    def fit(self, vectors: Floats) -> Floats:
        products = np.concatenate([block.transposed @ vectors for block in self.blocks])
        coefficients = np.zeros_like(products)
        coefficients[self.columns] = lapack.dpotrs(self.lower, products[self.columns], lower=1)[0]
        fitted, start = np.zeros_like(vectors), 0
        for block in self.blocks:
            fitted += block.matrix @ coefficients[start : start + block.cells.size]
            start += block.cells.size
        return fitted


def span_of(blocks: Sequence[Block]) -> Span:
    """Factorise the columns of all the blocks together. They may be aliased in any way."""
    blocks = [block for block in blocks if block.rank]
    # What sets two columns apart must exceed the rounding of their values, which a large offset magnifies.
    noise = min(max(block.noise for block in blocks), CLEAR / 10)
    tolerance = max(ALIASED, noise)
    chosen = _largest_family(blocks)
    span = _absorb(chosen, tolerance, noise)
    if not (others := [block for block in blocks if block not in chosen]):
        return span
    if (width := sum(block.cells.size for block in others)) > MAX_COLUMNS:
        raise UsageError(
            f"the model has {width:,} columns outside its largest term, and at most {MAX_COLUMNS:,} can be fitted",
            "drop an interaction, or check that no measurement or identifier is being fitted as a factor",
        )
    columns = _side_by_side(others)
    lower, pivots, rank = _cholesky(columns, _side_by_side(span.absorbed))
    if rank:
        noise = max(span.noise, _magnified(float(lower.diagonal().min())))
        span = Span(span.rank + rank, noise, span.absorbed, _Solved(others, pivots[:rank], lower))
    return _add_faint(span, columns[:, pivots[rank:]].tocsc(), tolerance) if rank < width else span


def _magnified(share: float) -> float:
    """The relative error of a direction that was found as this share of a column."""
    return 16 * EPSILON / share


def _side_by_side(blocks: Sequence[Block]) -> sparse.csr_array:
    starts = np.cumsum([0, *(block.cells.size for block in blocks)])
    values = np.column_stack([block.values for block in blocks])
    codes = np.column_stack([block.cells.codes for block in blocks]) + starts[:-1]
    pointers = np.arange(0, values.size + 1, len(blocks))
    return sparse.csr_array((values.ravel(), codes.ravel(), pointers), shape=(len(values), int(starts[-1])))


def _without(orthonormal: Sequence[Block], vectors: Floats) -> Floats:
    for block in orthonormal:
        vectors = vectors - block.matrix @ (block.transposed @ vectors)
    return vectors


def _largest_family(blocks: Sequence[Block]) -> list[Block]:
    """The blocks that share a partition and have the most columns, such as an intercept and a slope per subject."""
    families: dict[Partition, list[Block]] = {}
    for block in blocks:
        families.setdefault(block.cells, []).append(block)
    candidates = (family[: _MAX_ABSORBED if cells.size > 1 else 1] for cells, family in families.items())
    return max(candidates, key=lambda family: sum(block.rank for block in family))


def _absorb(family: Sequence[Block], tolerance: float, noise: float) -> Span:
    """Gram-Schmidt, twice over, in all cells at once."""
    absorbed, cells = [family[0]], family[0].cells
    for block in family[1:]:
        left = _without_cellwise(absorbed, _without_cellwise(absorbed, block.values))
        lengths = cells.lengths(left)
        noise = max(noise, _magnified(float(lengths.min(where=lengths > tolerance, initial=1.0))))
        absorbed.append(Block.of(cells, left, shortest=tolerance))
    return Span(sum(block.rank for block in absorbed), noise, absorbed)


def _without_cellwise(orthonormal: Sequence[Block], values: Floats) -> Floats:
    for block in orthonormal:
        values = values - block.values * block.cells.sums(block.values * values)[block.cells.codes]
    return values


def _cholesky(columns: sparse.csr_array, absorbed: sparse.csr_array) -> tuple[Floats, Codes, int]:
    """The factor of the clearly independent columns, all columns in pivot order, and how many were accepted."""
    transposed = columns.T.tocsr()
    gram, overlap = (transposed @ columns).toarray(), transposed @ absorbed
    overlap_transposed = overlap.T.tocsr()
    for start in range(0, len(gram), 512):  # in strips, so that there is never a second square matrix
        gram[start : start + 512] -= (overlap[start : start + 512] @ overlap_transposed).toarray()
    if gram.diagonal().max() <= CLEAR**2:  # LAPACK takes its first pivot without consulting the tolerance
        return np.empty((0, 0)), np.arange(len(gram)), 0
    factor, pivots, rank, _ = lapack.dpstrf(gram.T, tol=CLEAR**2, lower=1, overwrite_a=1)
    return np.asfortranarray(factor[:rank, :rank]), pivots.astype(np.intp) - 1, int(rank)


def _add_faint(span: Span, doubtful: sparse.csc_array, tolerance: float) -> Span:
    """Extend a span by the doubtful columns that are not aliased after all."""
    # Nearly always all are aliased, which three generic mixtures of them show at once. A column at the tolerance
    # escapes all three with a chance of 1e-9. The weights are fixed, so the result is not random.
    mixtures = doubtful @ np.random.default_rng(0).standard_normal((doubtful.shape[1], 3))
    if np.linalg.norm(span.residual(mixtures)) < tolerance / 1000:
        return span
    for index in range(doubtful.shape[1]):
        left = span.residual(doubtful[:, [index]].toarray())
        if (length := float(np.linalg.norm(left))) > tolerance:
            faint = left / length if span.faint is None else np.hstack([span.faint, left / length])
            span = replace(span, rank=span.rank + 1, noise=max(span.noise, _magnified(length)), faint=faint)
    return span
