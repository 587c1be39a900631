"""Turn standard normal scores into quantiles of a distribution on the real line, by table.

The table is a cubic Hermite interpolant of the inverse, refined until it agrees with the distribution function
(Hormann and Leydold, 2003, ACM Transactions on Modeling and Computer Simulation 13(4)). Only that function and the
density are evaluated, so no root is ever searched for. Quantiles are good to about 1e-8 of max(1, |x|) for scores
out to 20 at least, and mostly to 37. Beyond the table they go on in a straight line.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri_exp

from prespec.errors import UsageError
from prespec.stats.arguments import Floats


class Logs(NamedTuple):
    """Logarithms of P(X < x), P(X > x) and the density. Each tail keeps its digits where it is the smaller."""

    below: Floats
    above: Floats
    density: Floats

    def mirrored(self) -> "Logs":
        """The same for -X at -x."""
        return Logs(self.above, self.below, self.density)


Law = Callable[[Floats], Logs]

HALF_LINE: Floats = np.sinh(np.arange(0, 45, 0.125))
LINE: Floats = np.concatenate([-HALF_LINE[:0:-1], HALF_LINE])
"""First knots, which reach far enough for the heaviest tails."""

_REACH = 37.0
_TOLERANCE = 2e-8
_MOST_PASSES = 18
_GUIDE_REACH, _GUIDE_STEPS = 8, 1024


class QuantileTable:
    """The map from scores to quantiles. Each piece is a smooth law with its first knots; they meet end to end."""

    def __init__(self, *pieces: tuple[Law, Floats]) -> None:
        knots = [_refined(law, first) for law, first in pieces]
        # A cell is a row: the score it starts at, then a cubic in the distance from there.
        first, last = np.append(knots[0][:, 0], [0, 0]), np.append(knots[-1][:, -1], [0, 0])
        self._cells = np.vstack([first, *(_cubics(k[:, :-1], k[:, 1:]).T for k in knots), last])
        self._ends = np.append(self._cells[1:, 0], np.inf)
        steps = np.arange(-_GUIDE_REACH * _GUIDE_STEPS, _GUIDE_REACH * _GUIDE_STEPS) / _GUIDE_STEPS
        self._guide = np.searchsorted(self._ends, steps, side="right")
        self._guide[0] = 0

    def __call__(self, scores: Floats) -> Floats:
        # An evenly spaced guide finds most cells at once (Chen and Asau, 1974); the rest are searched for.
        step = (np.fmin(np.fmax(scores, -_GUIDE_REACH), _GUIDE_REACH) + _GUIDE_REACH) * _GUIDE_STEPS
        cell = self._guide.take(step.astype(np.intp), mode="clip")
        missed = np.flatnonzero(scores > self._ends.take(cell))
        cell[missed] = np.searchsorted(self._ends, scores[missed])
        return _evaluate(self._cells.take(cell, axis=0).T, scores)


def _knots(law: Law, x: Floats) -> Floats:
    """Three rows: the scores, the quantiles x, and the slopes dx/dz."""
    with np.errstate(all="ignore"):  # the outermost first knots overflow, and are dropped
        below, above, density = law(x)
        z = np.where(below < above, 1, -1) * ndtri_exp(np.minimum(below, above))
        return np.array([z, x, np.exp(-z * z / 2 - math.log(2 * math.pi) / 2 - density)])


def _refined(law: Law, first: Floats) -> Floats:
    knots = _knots(law, first)
    inside = np.flatnonzero(np.abs(knots[0]) <= _REACH)
    knots = knots[:, max(inside[0] - 1, 0) : inside[-1] + 2]
    knots = knots[:, np.isfinite(knots[0])]
    found, left, right = [knots], knots[:, :-1], knots[:, 1:]
    for _ in range(_MOST_PASSES):
        middle = _knots(law, (left[1] + right[1]) / 2)
        found.append(middle)
        error = np.abs(_evaluate(_cubics(left, right), middle[0]) - middle[1])
        # Where the density is all but zero, rounding in the score sets the limit.
        rough = error > _TOLERANCE * np.maximum(1, np.abs(middle[1])) + 1e-12 * middle[2]
        if not rough.any():
            break
        left, right = np.hstack([left[:, rough], middle[:, rough]]), np.hstack([middle[:, rough], right[:, rough]])
    else:
        raise UsageError("this prior is too extreme for its quantiles to be computed", "use milder parameters")
    knots = np.hstack(found)
    return knots[:, np.argsort(knots[1])]


def _cubics(left: Floats, right: Floats) -> Floats:
    width = right[0] - left[0]
    chord = (right[1] - left[1]) / width
    return np.vstack([left, (3 * chord - 2 * left[2] - right[2]) / width, (left[2] + right[2] - 2 * chord) / width**2])


def _evaluate(cells: Floats, scores: Floats) -> Floats:
    step = scores - cells[0]
    return np.asarray(cells[1] + step * (cells[2] + step * (cells[3] + step * cells[4])))
