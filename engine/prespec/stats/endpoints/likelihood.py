"""Maximise a logistic or Poisson likelihood, also where some coefficients run off to infinity.

Under separation the supremum is reached in the limit: some rows are fitted perfectly, and the others have an ordinary
maximum of their own (Albert and Anderson, 1984; Geyer, 2009). Which rows are which is proved, and never judged by the
size of a coefficient:

- Rows have a maximum if their residuals can be changed, with no change of sign, to be orthogonal to the columns
  (Stiemke's lemma). A Newton step that moves no row a whole unit towards its outcome gives such residuals.
- The rest are separated if some direction leaves those rows alone and moves each of the rest towards its outcome.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import expit, gammaln, kl_div, xlogy

from prespec.stats.arguments import Floats, Mask
from prespec.stats.endpoints.estimability import ALIASED, Estimability, product, unit_columns

_STEPS_TO_PROVE = 20
_STEPS_TO_CONVERGE = 200
_ROWS_ADDED = 1_000


@dataclass(frozen=True, eq=False)
class Outcomes:
    family: Literal["logistic", "poisson"]
    values: Floats
    offset: Floats

    def __getitem__(self, rows: Mask) -> Self:
        return type(self)(self.family, self.values[rows], self.offset[rows])

    @property
    def sides(self) -> Floats:
        """Which way a row's predictor can run off while its likelihood rises: 1, -1, or 0 for a positive count."""
        return 2 * self.values - 1 if self.family == "logistic" else -(self.values == 0).astype(np.float64)

    def residuals_and_weights(self, predictor: Floats) -> tuple[Floats, Floats]:
        if self.family == "poisson":
            means = np.exp(predictor)
            return self.values - means, means
        missed = expit(-(sides := self.sides) * predictor)
        return sides * missed, missed * expit(sides * predictor)

    def deviance(self, predictor: Floats) -> float:
        if self.family == "poisson":
            return 2 * float(kl_div(self.values, np.exp(predictor)).sum())
        against = -self.sides * predictor
        return 2 * float((np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))).sum())

    def log_likelihood(self, deviance: float) -> float:
        y = self.values
        return (float((xlogy(y, y) - y - gammaln(y + 1)).sum()) if self.family == "poisson" else 0) - deviance / 2

    def start(self, basis: Floats) -> Floats:
        if self.family == "logistic":
            events = self.values.sum()
            return np.asarray(basis.sum(axis=0) * math.log((events + 0.5) / (len(self.values) - events + 0.5)))
        shares = np.exp(self.offset - self.offset.max())
        means = (self.values + max(self.values.sum(), 0.5) * shares / shares.sum()) / 2 + 1e-300
        weighted = basis.T * means
        return np.asarray(np.linalg.lstsq(weighted @ basis, weighted @ (np.log(means) - self.offset), rcond=None)[0])


@dataclass(frozen=True, eq=False)
class Maximum:
    """The fit to the rows that are not separated."""

    rows: Mask
    space: Estimability
    basis: Floats
    """Orthonormal columns for those rows."""
    coefficients: Floats
    predictor: Floats
    deviance: float
    """Of all the rows, since the separated ones add nothing."""


class _Climb(NamedTuple):
    fit: Maximum
    exists: bool
    converged: bool
    towards: Floats
    """How far the last sound step would move each row towards its outcome."""


def maximise(matrix: Floats, outcomes: Outcomes, space: Estimability | None = None) -> Maximum | None:
    """None if double precision cannot find the maximum. `space` is the matrix's, if it is at hand."""
    with np.errstate(all="ignore"):
        try:
            return _maximise(matrix, outcomes, space)
        except np.linalg.LinAlgError:
            return None


def _maximise(matrix: Floats, outcomes: Outcomes, space: Estimability | None) -> Maximum | None:
    rows = np.ones(len(matrix), np.bool_)
    climb = first = _climb(matrix, outcomes, rows, space, _STEPS_TO_PROVE)
    while not climb.exists:
        if not (running := climb.towards > 0.01).any():
            return None
        rows = rows.copy()
        rows[rows] = ~running
        climb = _climb(matrix, outcomes, rows, None, _STEPS_TO_PROVE)
    if not rows.all():
        moves = product(matrix[~rows], climb.fit.space.null) * outcomes.sides[~rows, None]
        if (separated := _separated(moves, first.towards[~rows])) is None:
            return None
        if not separated.all():
            rows = rows.copy()
            rows[~rows] = ~separated
            climb = _climb(matrix, outcomes, rows, None, _STEPS_TO_CONVERGE)
    return climb.fit if climb.converged else None


def _climb(matrix: Floats, outcomes: Outcomes, rows: Mask, space: Estimability | None, patience: int) -> _Climb:
    """Newton's method with step halving. It gives up after `patience` steps without a proof of a maximum."""
    if not rows.all():
        matrix, outcomes = matrix[rows], outcomes[rows]
    space = space or Estimability.of(matrix)
    if not len(matrix):
        return _Climb(Maximum(rows, space, np.zeros((0, 0)), np.zeros(0), np.zeros(0), 0.0), True, True, np.zeros(0))
    basis, space = space.orthonormal(matrix)
    coefficients, sides = outcomes.start(basis), outcomes.sides
    predictor, towards = basis @ coefficients + outcomes.offset, np.zeros(len(basis))
    exists, converged = patience == _STEPS_TO_CONVERGE, False
    for count in range(_STEPS_TO_CONVERGE):
        residuals, weights = outcomes.residuals_and_weights(predictor)
        curvatures, axes = np.linalg.eigh((basis.T * weights) @ basis)
        # Beyond these ratios rounding could pass for a proof, or swamp the standard errors.
        if not curvatures[0] > (1e-13 if exists else 1e-10) * curvatures[-1] or (count >= patience and not exists):
            if not count:
                towards = np.abs(sides)
            break
        slopes = residuals @ basis @ axes
        step = axes @ (slopes / curvatures)
        move = basis @ step
        towards, size = sides * move, np.abs(move).max()
        exists = exists or bool(towards.max() < 0.5)
        share = 1.0 if size < 0.5 else _safe_share(outcomes, predictor, move)
        coefficients, predictor = coefficients + share * step, predictor + share * move
        if converged := bool(exists and (size < 1e-7 or (size < 1e-3 and slopes @ (slopes / curvatures) < 1e-18))):
            break
    fit = Maximum(rows, space, basis, coefficients, predictor, outcomes.deviance(predictor))
    return _Climb(fit, exists, converged, towards)


def _safe_share(outcomes: Outcomes, predictor: Floats, move: Floats) -> float:
    """Halves a step until it lowers the deviance, and does not fling a row to where its weight is lost."""
    share, deviance = 1.0, outcomes.deviance(predictor)
    share /= max(1.0, float((np.abs(move) / (4 + np.abs(predictor))).max()))
    while share > 1e-12 and not outcomes.deviance(predictor + share * move) <= deviance * (1 + 1e-12):
        share /= 2
    return share


def _separated(moves: Floats, hint: Floats) -> Mask | None:
    """The most rows that some combination of these columns makes positive, while it makes none negative."""
    separated: Mask = np.asarray(moves.any(axis=1))
    if not separated.any():
        return separated
    moves = moves[separated]
    moves = Estimability.of(moves).orthonormal(moves)[0]
    # Newton's own direction, or an equal move for all, usually shows it with no need of a linear programme.
    for target in (np.ones(len(moves)), hint[separated]):
        direction = target @ moves
        if (moves @ direction > ALIASED * (np.abs(moves) @ np.abs(direction))).all():
            return separated
    if (found := _by_programme(unit_columns(moves.T).T)) is None:
        return None
    separated[separated.copy()] = found
    return separated


def _by_programme(moves: Floats) -> Mask | None:
    """Each round finds a direction that moves some of the rows left. Those constrain no later round."""
    found = np.zeros(len(moves), np.bool_)
    while len(left := moves[~found]):
        if (moved := _furthest(left)) is None:
            return None
        if not (moved > 1e-9).any():
            break
        found[~found] = moved > 1e-9
    return found


def _furthest(moves: Floats) -> Floats | None:
    """The greatest total move with none negative. A row joins the programme only once an answer has moved it back."""
    from scipy.optimize import linprog

    held, cost = np.arange(len(moves)) < _ROWS_ADDED, -moves.mean(axis=0)
    while True:
        best = linprog(
            cost / (np.abs(cost).max() or 1),
            A_ub=-moves[held],
            b_ub=np.zeros(held.sum()),
            bounds=(-1, 1),
            options={"primal_feasibility_tolerance": 1e-10},
        )
        if not best.success or best.x is None:
            return None
        moved = moves @ best.x
        if not len(back := np.flatnonzero((moved < -1e-10) & ~held)):
            return np.asarray(moved)
        held[back[np.argsort(moved[back])[:_ROWS_ADDED]]] = True
