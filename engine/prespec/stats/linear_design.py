"""Factorise a linear model's design once, so that any number of responses can be split among its terms.

The intercept comes first. A term stands for one column per combination of its factors' levels that occurs: that
combination's indicator times the product of the term's slopes. A term's effect is what it adds to the terms before it.

This is the space that R's `model.matrix` spans, margins present or not, with one exception. R takes a margin as present
if an earlier term merely contains it, so in `a:x + a:b`, with `x` a slope, it drops columns that are not redundant, and
its fit depends on which level comes first. Here they are kept, and level names never matter.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from prespec.stats.projection import ALIASED, EPSILON, Block, Codes, Floats, Partition, Span, span_of


@dataclass(frozen=True, eq=False)
class Split:
    """Sums of squares, with one column for each response."""

    terms: Floats
    """One row for each term."""
    residual: Floats


@dataclass(frozen=True, eq=False)
class Design:
    """A factorised design. Responses are given as a matrix of rows by responses, with nothing missing."""

    df: tuple[int, ...]
    """The rise in rank with each term."""
    noise: float
    """The share of a centred response's length that rounding may leave in the residual of a perfect fit."""
    _points: Partition
    """Rows that agree in every variable. All the work is done on their means, weighted by `_roots`."""
    _roots: Floats
    _spans: tuple[Span, ...]
    """The model with the intercept alone, and after each term."""

    @property
    def rank(self) -> int:
        return 1 + sum(self.df)

    def sums_of_squares(self, responses: Floats) -> Split:
        """Each is the squared length of a projection, never the difference of two larger sums."""
        means, within = self._collapse(responses)
        *terms, lack_of_fit = (_squares(part) for part in self._parts(means))
        return Split(np.reshape(terms, (len(terms), responses.shape[1])), lack_of_fit + _squares(within))

    def projections(self, responses: Floats) -> Iterator[Floats]:
        """Each term's effect on each row, then the residuals: orthogonal, and summing to the centred responses."""
        means, within = self._collapse(responses)
        for index, part in enumerate(self._parts(means)):
            rows = (part / self._roots)[self._points.codes]
            yield rows if index < len(self.df) else rows + within

    def _collapse(self, responses: Floats) -> tuple[Floats, Floats]:
        """The weighted means of the centred responses at each point, and the deviations from those means."""
        codes = self._points.codes
        adder = sparse.csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
        within = responses - responses.mean(axis=0)
        means = np.zeros((self._points.size, responses.shape[1]))
        for _ in range(2):  # the second pass recovers what a long sum lost
            step = (adder @ within) / self._roots**2
            means += step
            within -= step[codes]
        return means * self._roots, within

    def _parts(self, means: Floats) -> Iterator[Floats]:
        left = self._spans[0].residual(means)
        for df, span in zip(self.df, self._spans[1:], strict=True):
            before, left = left, span.residual(left) if df else left
            yield before - left
        yield left


def factorise(
    rows: int, terms: Sequence[Sequence[str]], factors: Mapping[str, Codes], slopes: Mapping[str, Floats]
) -> Design:
    """Factorise terms in fitting order. Each name is in `factors` (codes from 0) or `slopes` (finite numbers).

    There must be at least one row. A column counts as aliased when the others explain all but 1e-7 of its length,
    after centring wherever the model's margins make centring harmless. So a slope's offset is no obstacle in a model
    with all its margins; in one without, such as `a:x + b:z`, an offset over 1e7 times the spread can cost rank.
    """
    points = _crossed(rows, [*factors.values(), *(np.unique(v, return_inverse=True)[1] for v in slopes.values())])
    row_of = np.empty(points.size, np.intp)
    row_of[points.codes] = np.arange(rows)
    columns = _Columns(points.sums(np.ones(rows)), {name: unit_scaled(v[row_of])[0] for name, v in slopes.items()})
    levels = {name: codes[row_of] for name, codes in factors.items()}

    pieces = [_Piece(columns.shared(_crossed(points.size, [])), frozenset())]
    spans = [span_of(columns.blocks(pieces))]
    for term in terms:
        cells = columns.shared(_crossed(points.size, [levels[name] for name in term if name in levels]))
        new, span = _Piece(cells, frozenset(name for name in term if name in slopes)), spans[-1]
        if span.rank < points.size and not any(piece.holds(new) for piece in pieces):
            pieces = [*(piece for piece in pieces if not new.holds(piece)), new]
            span = span_of(columns.blocks(pieces))
        spans.append(span if span.rank > spans[-1].rank else spans[-1])
    df = tuple(np.diff([span.rank for span in spans]).tolist())
    return Design(df, max(span.noise for span in spans), points, columns.roots[:, None], tuple(spans))


def unit_scaled(values: Floats) -> tuple[Floats, int]:
    """Values below 1 in size, whose squares cannot overflow, and the power of 2 that restores them exactly."""
    exponent = int(np.frexp(np.abs(values).max())[1])
    return np.ldexp(values, -exponent), exponent


def _squares(vectors: Floats) -> Floats:
    # numpy sums pairwise, and so accurately, only along the contiguous axis.
    return np.asarray(np.square(vectors.T, order="C").sum(axis=1))


def _crossed(rows: int, factors: Sequence[Codes]) -> Partition:
    """The combinations of levels that occur."""
    codes, size = np.zeros(rows, np.intp), 1
    for factor in factors:
        levels = int(factor.max()) + 1
        codes = codes * levels + factor
        if size * levels <= 4 * rows:  # counting is quicker than sorting
            codes = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
        else:
            codes = np.unique(codes, return_inverse=True)[1]
        size = int(codes.max()) + 1
    return Partition(codes, size)


class _Piece(NamedTuple):
    """A term as the data realise it: the product of `slopes`, fitted separately in each cell."""

    cells: Partition
    slopes: frozenset[str]

    def holds(self, other: "_Piece") -> bool:
        return self.slopes == other.slopes and self.cells.refines(other.cells)


class _Columns:
    """Turns pieces into well-conditioned blocks with the same joint span, and makes each block only once."""

    def __init__(self, counts: Floats, slopes: Mapping[str, Floats]) -> None:
        self.counts, self.roots, self.slopes = counts, np.sqrt(counts), slopes
        self.partitions: list[Partition] = []
        self.joins: dict[tuple[Partition, Partition], Partition] = {}
        self.made: dict[tuple[_Piece, frozenset[str], bool], Block] = {}

    def shared(self, cells: Partition) -> Partition:
        """The one object that stands for this grouping of rows, however its cells are numbered."""
        for known in self.partitions:
            if known.size == cells.size and cells.refines(known):
                return known
        self.partitions.append(cells)
        return cells

    def blocks(self, pieces: Sequence[_Piece]) -> list[Block]:
        # A slope with a large offset is nearly a constant. Where a piece cannot be centred, the part of it that can is
        # added: that changes no span, but keeps the small difference from the constant in full precision.
        implied = [
            _Piece(self.join(piece.cells, lower.cells), piece.slopes)
            for piece in pieces
            for lower in pieces
            if lower.slopes < piece.slopes and not _held(piece.cells, lower.slopes, pieces)
        ]
        ordered = sorted(dict.fromkeys([*pieces, *implied]), key=lambda piece: len(piece.slopes))
        return [self.block(piece, pieces) for piece in ordered]

    def join(self, one: Partition, other: Partition) -> Partition:
        """The finest partition that both refine."""
        if one.refines(other):
            return other
        if (one, other) not in self.joins:
            from scipy.sparse.csgraph import connected_components

            nodes = one.size + other.size
            links = sparse.coo_array((self.counts, (one.codes, one.size + other.codes)), shape=(nodes, nodes))
            size, labels = connected_components(links.tocsr(), directed=False)
            self.joins[one, other] = self.shared(Partition(labels[one.codes].astype(np.intp), int(size)))
        return self.joins[one, other]

    def block(self, piece: _Piece, model: Sequence[_Piece]) -> Block:
        cells, slopes = piece
        centred: frozenset[str] = frozenset()
        for name in sorted(slopes):
            # Shifting a slope adds multiples of the products that lack it, so the model must hold every one of them.
            shifted = (set(some) for count in range(len(centred) + 1) for some in combinations(centred, count))
            if all(_held(cells, slopes - {name} - some, model) for some in shifted):
                centred |= {name}
        centre_product = len(slopes) > 1 and _held(cells, frozenset(), model)
        if (key := (piece, centred, centre_product)) not in self.made:
            product, noise = np.ones(len(self.counts)), 0.0
            for name in sorted(slopes):
                values, error = self.centre(self.slopes[name], cells) if name in centred else (self.slopes[name], 0.0)
                product, noise = product * values, noise + error
            if centre_product:
                product, error = self.centre(product, cells)
                noise += error
            self.made[key] = Block.of(cells, product * self.roots, noise)
        return self.made[key]

    def centre(self, values: Floats, cells: Partition) -> tuple[Floats, float]:
        """Deviations from the cell means, and their relative error if the values were rounded."""
        deviations = values - np.asarray(cells.pick(values), np.float64)  # exact where an offset dominates
        deviations -= (cells.sums(deviations * self.counts) / cells.sums(self.counts))[cells.codes]
        spread, size, about_mean = (
            cells.lengths(v * self.roots)
            for v in (deviations, values, values - np.average(values, weights=self.counts))
        )
        # Scaling a column to length 1 would turn mere rounding within a cell into a direction of its own.
        varies = spread > np.maximum(2 * EPSILON * size, ALIASED * np.minimum(size, about_mean))
        error = 4 * EPSILON * float(size[varies].sum() / spread[varies].sum()) if varies.any() else 0.0
        return deviations * varies[cells.codes], error


def _held(cells: Partition, slopes: frozenset[str], model: Sequence[_Piece]) -> bool:
    wanted = _Piece(cells, slopes)
    return any(piece.holds(wanted) for piece in model)
