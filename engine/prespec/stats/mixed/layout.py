"""Reduce the rows of a mixed model to cross-products, laid out so that a fit never looks at a row again.

The grouping with the most effects is the *inner* one: its levels share no row, so they are eliminated as a stack of
tiny matrices. The other, *outer*, effects fall into clusters that share no row either (a nested design's blocks; all of
a crossed one). Clusters of like size are padded with empty levels to one shape, and make a `Batch`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, Integers

MOST_OUTER = 4000
"""Outer effects in one cluster. Their matrix is dense, so time grows as the cube of this."""
_FEW_OUTER = 16
"""Up to here, looking for clusters costs more than it saves."""


class Grouping(NamedTuple):
    codes: Integers
    """Each row's level, from 0, with none unused."""
    columns: Floats
    """Rows by the effects that each level has."""
    entries: list[tuple[int, int]]
    """The row and column of each free entry of the effects' covariance matrix."""

    @property
    def size(self) -> int:
        return (int(self.codes.max()) + 1) * int(self.columns.shape[1])


def times(left: Floats, right: Floats) -> Floats:
    """`left @ right`, which is slow for a long stack of single numbers."""
    return left * right if left.shape[-1] == 1 else left @ right


class Links:
    """C, the cross-product of inner with outer effects: (cluster, inner level, inner effect) by outer effect."""

    def __init__(self, shape: tuple[int, int, int, int], rows: Integers, columns: Integers, values: Floats) -> None:
        self.shape = shape
        sums = np.bincount(rows * shape[3] + columns, values, np.prod(shape))
        self.matrix = np.asarray(sums, np.float64).reshape(shape[0], -1, shape[3])

    def to_inner(self, outer: Floats) -> Floats:
        return times(self.matrix, outer).reshape(*outer.shape[:-2], *self.shape[1:3], -1)

    def to_outer(self, inner: Floats) -> Floats:
        return self.matrix.mT @ inner.reshape(*inner.shape[:-3], -1, inner.shape[-1])

    def around(self, blocks: Floats) -> Floats:
        """C'DC, where D has these blocks on its diagonal."""
        return self.to_outer(times(blocks, self.matrix.reshape(self.shape)))


class SparseLinks(Links):
    """The same, where an inner level meets few of its cluster's outer effects."""

    def __init__(self, shape: tuple[int, int, int, int], rows: Integers, columns: Integers, values: Floats) -> None:
        from scipy.sparse import csr_array

        self.shape = clusters, levels, width, outer = shape
        places = (rows, rows // (levels * width) * outer + columns)
        self.sparse = csr_array((values, places), shape=(clusters * levels * width, clusters * outer))
        self.transposed = self.sparse.T.tocsr()

    def to_inner(self, outer: Floats) -> Floats:
        stack = outer.reshape(-1, self.sparse.shape[1], outer.shape[-1])
        return np.array([self.sparse @ one for one in stack]).reshape(*outer.shape[:-2], *self.shape[1:3], -1)

    def to_outer(self, inner: Floats) -> Floats:
        stack = inner.reshape(-1, self.sparse.shape[0], inner.shape[-1])
        return np.array([self.transposed @ one for one in stack]).reshape(*inner.shape[:-3], self.shape[3], -1)

    def around(self, blocks: Floats) -> Floats:
        from scipy.sparse import bsr_array

        clusters, levels, width, outer = self.shape
        stack, steps = blocks.reshape(-1, clusters * levels, width, width), np.arange(clusters * levels + 1)
        found = np.zeros((len(stack), clusters * outer, outer))
        for one, into in zip(stack, found, strict=True):
            product = (self.transposed @ (bsr_array((one, steps[:-1], steps)).tocsr() @ self.sparse)).tocoo()
            into[product.row, product.col % outer] = product.data
        return found.reshape(*blocks.shape[:-3], outer, outer)


@dataclass(frozen=True)
class Outer:
    square: Floats
    """Z'Z, by cluster."""
    data: Floats
    """Z'[X y], by cluster."""
    links: Links
    partners: Integers
    present: Floats
    """The derivative of the covariance by an outer parameter has, in each row, `present` (0 or 1) at `partners`."""


@dataclass(frozen=True)
class Batch:
    square: Floats
    """Z'Z of the inner effects, by cluster and level."""
    data: Floats
    """Z'[X y] likewise."""
    units: Floats
    """The derivative of a level's covariance by each inner parameter. These come first among the parameters."""
    outer: Outer | None

    @property
    def cells(self) -> int:
        """A measure of the work of one evaluation."""
        if not self.outer:
            return self.data.size
        links = 0 if isinstance(self.outer.links, SparseLinks) else self.outer.links.matrix.size
        return self.data.size + self.outer.data.size + self.outer.square.size + links


def batches(groupings: Sequence[Grouping], data: Floats) -> Iterator[Batch]:
    """`groupings` starts with the inner one, and `data` is [X y]."""
    if sum(grouping.size for grouping in groupings[1:]) <= _FEW_OUTER:
        yield _batch(groupings, data, np.zeros(len(data), np.int64), [grouping.codes for grouping in groupings])
        return
    cluster = _clusters(groupings)
    places, counts = zip(*(_within(cluster, grouping.codes) for grouping in groupings), strict=True)
    size_class = (np.log(counts[0]).astype(np.int64) * 64 + np.log(sum(counts[1:])).astype(np.int64))[cluster]
    for size in np.flatnonzero(np.bincount(size_class)):
        rows = np.flatnonzero(size_class == size)
        taken = [grouping._replace(columns=grouping.columns[rows]) for grouping in groupings]
        yield _batch(taken, data[rows], renumbered(cluster[rows]), [place[rows] for place in places])


def check_linked(groupings: Sequence[Grouping]) -> None:
    """Raises `UsageError` if a cluster has too many outer effects to be fitted."""
    if sum(grouping.size for grouping in groupings[1:]) > MOST_OUTER:
        cluster = _clusters(groupings)
        sizes = [_within(cluster, each.codes)[1] * each.columns.shape[1] for each in groupings[1:]]
        if np.sum(sizes, axis=0).max() > MOST_OUTER:
            message = f"outside its largest grouping, the model has more than {MOST_OUTER:,} linked random effects"
            raise UsageError(message, "leave out a crossed term, or fit fewer levels")


def renumbered(codes: Integers) -> Integers:
    """The same order, from 0 and with no gaps."""
    if codes.max() > 8 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    return np.asarray((np.cumsum(np.bincount(codes) > 0) - 1)[codes])


def _clusters(groupings: Sequence[Grouping]) -> Integers:
    """Each row's connected component, where levels that share a row are joined."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    starts = np.cumsum([0, *(grouping.codes.max() + 1 for grouping in groupings)])
    ends = np.concatenate([each.codes + start for each, start in zip(groupings[1:], starts[1:-1], strict=True)])
    edges = (np.tile(groupings[0].codes, len(groupings) - 1), ends)
    graph = csr_array((np.ones(len(ends)), edges), shape=(starts[-1], starts[-1]))
    return np.asarray(connected_components(graph, directed=False)[1][groupings[0].codes], np.int64)


def _within(cluster: Integers, codes: Integers) -> tuple[Integers, Integers]:
    """Each row's level counted within its cluster, and each cluster's number of levels."""
    home = np.empty(codes.max() + 1, np.int64)
    home[codes] = cluster
    counts, order, place = np.bincount(home), np.argsort(home, kind="stable"), np.empty_like(home)
    place[order] = np.arange(len(home)) - (np.cumsum(counts) - counts)[home[order]]
    return place[codes], counts


def _sums(codes: Integers, count: int, left: Floats, right: Floats) -> Floats:
    """left'right within each code."""
    found = np.empty((count, left.shape[1], right.shape[1]))
    for i, j in np.ndindex(found.shape[1:]):
        found[:, i, j] = np.bincount(codes, left[:, i] * right[:, j], count)
    return found


def _batch(groupings: Sequence[Grouping], data: Floats, cluster: Integers, places: Sequence[Integers]) -> Batch:
    inner = groupings[0]
    shape = clusters, levels, width = int(cluster.max()) + 1, int(places[0].max()) + 1, inner.columns.shape[1]
    level, units = cluster * levels + places[0], np.zeros((len(inner.entries), width, width))
    for parameter, (row, column) in enumerate(inner.entries):
        units[parameter, row, column] = units[parameter, column, row] = 1
    return Batch(
        _sums(level, clusters * levels, inner.columns, inner.columns).reshape(*shape, -1),
        _sums(level, clusters * levels, inner.columns, data).reshape(*shape, -1),
        units,
        _outer(groupings, data, cluster, places, shape) if len(groupings) > 1 else None,
    )


def _outer(
    groupings: Sequence[Grouping],
    data: Floats,
    cluster: Integers,
    places: Sequence[Integers],
    shape: tuple[int, int, int],
) -> Outer:
    (inner, *others), (clusters, levels, width) = groupings, shape
    size, effects, pairs = 0, [], []
    for grouping, place in zip(others, places[1:], strict=True):
        count, columns = int(place.max()) + 1, grouping.columns.shape[1]
        effects.append(size + place[:, None] * columns + np.arange(columns))
        firsts = size + columns * np.arange(count)
        pairs += [(firsts + row, firsts + column) for row, column in grouping.entries]
        size += count * columns
    partners, present = np.zeros((len(pairs), size), np.int64), np.zeros((len(pairs), size, 1))
    for parameter, (one, other) in enumerate(pairs):
        partners[parameter, one], partners[parameter, other] = other, one
        present[parameter, one] = present[parameter, other] = 1
    effect, values = np.hstack(effects), np.hstack([grouping.columns for grouping in others])
    square, crossed = np.zeros(clusters * size * size), np.zeros((clusters * size, 1, data.shape[1]))
    for at, value in zip((cluster[:, None] * size + effect).T, values.T, strict=True):
        square += np.bincount((at[:, None] * size + effect).ravel(), (value[:, None] * values).ravel(), len(square))
        crossed += _sums(at, len(crossed), value[:, None], data)
    rows = ((cluster * levels + places[0]) * width)[:, None] + np.arange(width)
    rows, columns_at = np.broadcast_arrays(rows[:, :, None], effect[:, None, :])
    products = (inner.columns[:, :, None] * values[:, None, :]).ravel()
    # A dense product is some twenty times as quick for each entry, and has no fixed cost.
    kind = Links if clusters * levels * width * size <= 10_000 + 20 * len(products) else SparseLinks
    links = kind((*shape, size), rows.ravel(), columns_at.ravel(), products)
    return Outer(square.reshape(clusters, size, size), crossed.reshape(clusters, size, -1), links, partners, present)
