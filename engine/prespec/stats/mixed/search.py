"""Minimise the REML criterion by Newton's method, from several starts. Nothing is random, so a fit repeats exactly.

Each term's relative covariance is L L', with L lower triangular and each entry the sinh of a free coordinate. Large
variances are thus searched on a logarithmic scale, and a variance of zero is an ordinary smooth minimum.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from prespec.stats.arguments import Floats, Mask
from prespec.stats.mixed.criterion import Evaluation, evaluate
from prespec.stats.mixed.layout import Batch

FLAT = 1e-7
"""A curvature below this is none. A variance that is estimated from one degree of freedom has about 4."""
_FARTHEST = 15.0
"""A variance some 1e12 times the residual's, beyond which the cross-products have no digits left."""
_DWARFING = 5.0
_LONGEST_STEP = 1.5
_SETTLED = 1e-17
_LITTLE = 0.01
_MANY_LEVELS = 25
_MOST_STEPS = 80
_CHEAP = 4000
"""Up to this many cells, evaluating all starts together costs little more than evaluating one."""


class Point(NamedTuple):
    """Each field runs over several points. The derivatives are by the free coordinates."""

    at: Floats
    value: Floats
    gradient: Floats
    hessian: Floats


class Surface:
    """The criterion as a function of the free coordinates. `widths` gives each term's number of effects, in order."""

    def __init__(self, batches: Sequence[Batch], square: Floats, df: int, widths: Sequence[int]) -> None:
        self.batches, self.square, self.df, self.widths = batches, square, df, widths
        entries = [(term, i, j) for term, width in enumerate(widths) for i in range(width) for j in range(i + 1)]
        self.term, row, column = np.array(entries).T
        self.diagonal = row == column
        same = self.term[:, None] == self.term
        one, other = (same & (side[:, None] == row) for side in (row, column))
        half = one[:, :, None] & other[:, None, :] & (column[:, None] == column)
        self.curvature = half.astype(float) + half.mT
        """The second derivatives of psi by the entries of L, which are constant."""
        self.correlated = [(self.term == at, np.tri(width, dtype=bool)) for at, width in enumerate(widths) if width > 1]
        self.last: tuple[Floats, Evaluation] | None = None

    def parameters(self, at: Floats) -> tuple[Floats, Floats]:
        """psi, and its derivatives by the entries of L."""
        entries = np.sinh(at)
        slopes = (self.curvature @ entries.T).transpose(2, 0, 1)
        return (slopes @ entries[:, :, None])[..., 0] / 2, slopes

    def factors(self, at: Floats) -> list[Floats]:
        """Each term's L, at one point."""
        factors = [np.tri(width) for width in self.widths]
        for term, factor in enumerate(factors):
            factor[factor > 0] = np.sinh(at[self.term == term])
        return factors

    def evaluation(self, at: Floats) -> Evaluation:
        """A single point is taken from the latest evaluation, if it was among those."""
        if self.last and len(at) == 1 and len(same := (self.last[0] == at).all(1).nonzero()[0]):
            return Evaluation(*(field[same[0], None] for field in self.last[1]))
        self.last = at.copy(), evaluate(self.batches, self.square, self.df, self.parameters(at)[0])
        return self.last[1]

    def point(self, at: Floats) -> Point:
        count, size = at.shape
        try:
            found = self.evaluation(at)
        except np.linalg.LinAlgError:  # rounding has left no residual at one of them
            if count == 1:
                return Point(at, np.full(1, np.inf), np.zeros((1, size)), -np.eye(size)[None])
            return _together([self.point(one[None]) for one in at])
        slopes, stretch = self.parameters(at)[1], np.cosh(at)
        gradient = (found.gradient[:, None] @ slopes)[:, 0]
        bend = (found.gradient @ self.curvature.reshape(size, -1)).reshape(count, size, size)
        hessian = (slopes.mT @ found.hessian @ slopes + bend) * stretch[:, None] * stretch[:, :, None]
        hessian += np.eye(size) * (gradient * np.sinh(at))[:, None]
        return Point(at, found.value, gradient * stretch, hessian)

    def starts(self) -> Floats:
        """A moderate one; then each term small or large; then, for slopes, strong correlations of either sign."""
        count = int(self.term[-1]) + 1
        corners = np.array(list(product((0, 1), repeat=count))) if count <= 3 else np.eye(count + 1, count)
        corners = corners if count <= 3 else np.vstack([corners, 1 - corners])
        starts = [1.2 * self.diagonal[None], np.where(corners, 2.7, 0.2)[:, self.term] * self.diagonal]
        if not self.diagonal.all():
            first = np.diff(self.term, prepend=-1) > 0
            starts += [np.where(first, 1.5, np.where(self.diagonal, 0.2, sign))[None] for sign in (1.5, -1.5)]
        return np.vstack(starts)

    def scored(self, at: Floats) -> Floats:
        """One step of Fisher scoring in the variances themselves (MINQUE: Rao, 1971), which solves a balanced design.

        What comes out negative is raised to a little above zero. A point with no positive residual variance stays.
        """
        found = self.evaluation(at)
        scale = np.sqrt(found.reach + 1e-20)
        information = found.information - found.traces[:, :, None] * found.traces[:, None] / self.df
        information = information / scale[:, :, None] / scale[:, None] + 1e-9 * np.eye(at.shape[1])
        step = np.linalg.solve(information, (-found.gradient / scale)[..., None])[..., 0] / scale
        residual = 1 - (step * found.traces).sum(1, keepdims=True) / self.df
        psi = self.parameters(at)[0] + step / np.where(residual > 1e-11, residual, np.inf)
        entries = np.sqrt(np.maximum(psi, _LITTLE))
        for own, lower in self.correlated:
            matrix = np.zeros((len(at), *lower.shape))
            matrix[:, lower] = psi[:, own]
            sizes, axes = np.linalg.eigh(matrix)
            entries[:, own] = np.linalg.cholesky(axes * np.maximum(sizes, _LITTLE)[:, None] @ axes.mT)[:, lower]
        return np.asarray(np.arcsinh(entries))

    def begun(self, at: Floats) -> Point:
        try:
            return self.point(self.scored(at))
        except np.linalg.LinAlgError:
            return self.point(at)


def minimum(surface: Surface, hint: Floats | None = None) -> tuple[Point, bool]:
    """The lowest point found, and whether it is a minimum. `hint` is a further start, such as an earlier result."""
    starts, hinted = surface.starts(), [] if hint is None else [surface.point(hint)]
    if sum(batch.cells for batch in surface.batches) <= _CHEAP:
        best, rested = _descend(surface, _together([*hinted, surface.begun(starts)]))
    else:
        best, rested = _descend(surface, hinted[0] if hinted else surface.begun(starts[:1]))
        if np.isfinite(best.value[0]) and (doubtful := _doubtful(surface, best) | (not rested)).any():
            others = np.unique(np.where(doubtful, starts[1:], best.at), axis=0)
            points = [best, *(surface.begun(start[None]) for start in others)]
            best, rested = _descend(surface, _together(points), singly=True)
    if (largest := np.abs(best.at).max()) > _DWARFING and len(surface.widths) > 1:
        # Beside a huge variance a small one lies on a plateau, where the slope is lost in rounding. Come from above.
        points = [best, surface.begun(best.at), surface.point(largest * surface.diagonal[None])]
        best, rested = _descend(surface, _together(points), singly=True)
    return best, bool(rested and np.isfinite(best.value[0]) and np.abs(best.at).max() < _FARTHEST - 1)


def _together(points: Sequence[Point]) -> Point:
    return Point(*map(np.concatenate, zip(*points, strict=True)))


def _doubtful(surface: Surface, point: Point) -> Mask:
    """The coordinates of the terms that may have a rival minimum.

    Those arise where a variance rests on few levels, or a few large ones, and where a correlation is close to perfect.
    """
    found = surface.evaluation(point.at)
    few = found.traces[0] ** 2 <= _MANY_LEVELS * found.information[0].diagonal()
    edge = (np.bincount(surface.term)[surface.term] > 1) & (np.abs(point.at[0]) < 0.1)
    return np.isin(surface.term, surface.term[surface.diagonal & (few | edge)])


def _descend(surface: Surface, start: Point, *, singly: bool = False) -> tuple[Point, bool]:
    """The lowest point, and whether it came to rest. Another is left once it settles, or heads for the same place."""
    point, length = Point(*(field.copy() for field in start)), np.ones(len(start.at))
    for _ in range(_MOST_STEPS):
        # The residual is a difference of cross-products, so rounding grows with the largest variance.
        noise = 4e-15 * (surface.df + 250) * np.cosh(np.abs(point.at).max(1)) ** 2
        step, promise = _newton(point, np.minimum(noise, 1e-3))
        lead = int((point.value + noise * (promise > _SETTLED)).argmin())
        targets = point.at + step
        going = (promise > 1e-5) & (np.abs(targets - targets[lead]).max(1) > 0.05)
        going[lead] = promise[lead] > _SETTLED
        moving = (going & (length > 1e-6)).nonzero()[0]
        if not len(moving):
            break
        tried = (point.at + length[:, None] * step)[moving].clip(-_FARTHEST, _FARTHEST)
        trial = _together([surface.point(one[None]) for one in tried]) if singly else surface.point(tried)
        # Close to the minimum the gain is below the rounding of the value, and the derivatives are the better guide.
        better = trial.value < (point.value + noise * (promise < np.minimum(noise, 1e-2)))[moving]
        for field, new in zip(point, trial, strict=True):
            field[moving[better]] = new[better]
        length[moving] = np.minimum(1, length[moving] * np.where(better, 4, 0.25))
    # Where rounding keeps it from settling, it is still within 1e-4 standard errors of the minimum.
    return Point(*(field[lead : lead + 1] for field in point)), bool(promise[lead] < 1e-8)


def _newton(point: Point, noise: Floats) -> tuple[Floats, Floats]:
    """A step that always leads downhill and leaves a saddle, and twice the fall that it promises."""
    curvatures, axes = np.linalg.eigh(point.hessian)
    slopes = (point.gradient[:, None] @ axes)[:, 0]
    steepness = np.abs(slopes)
    steepness *= steepness > noise[:, None]
    # Beside a flat ridge the curvature is slightly negative, in proportion to the gradient. That is no saddle.
    saddle = curvatures < -1e-4 - steepness.max(1, keepdims=True)
    sizes = np.minimum(np.maximum(steepness / np.maximum(np.abs(curvatures), FLAT), 0.3 * saddle), _LONGEST_STEP)
    promise = (sizes * (steepness - saddle * curvatures * sizes)).sum(1)
    return (axes @ np.copysign(sizes, -slopes)[:, :, None])[..., 0], promise
