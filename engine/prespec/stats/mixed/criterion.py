"""The REML criterion and its exact first and second derivatives, from cross-products, at several points at once.

The rows have covariance s^2 H, where H = I + Z Psi Z' and Psi = sum of psi_i E_i is linear in the parameters. With s^2
profiled out, the criterion is log|H| + log|X'H^-1 X| + (n - p) log(y'Py), plus a constant (Harville, 1977; Lindstrom
and Bates, 1988). Its derivatives need G = Z'H^-1 Z only through traces and products, so G is never formed.

Arrays run over (parameter,) point, cluster, (inner level,) and then the two axes of a matrix.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prespec.stats.arguments import Floats
from prespec.stats.mixed.layout import Batch, Outer, times


class Evaluation(NamedTuple):
    """Each field runs over the points first."""

    value: Floats
    gradient: Floats
    hessian: Floats
    root: Floats
    """The inverse of the Cholesky factor of [X y]'H^-1 [X y]."""
    forms: Floats
    """By parameter, minus the derivative of that matrix, with `root` on either side."""
    traces: Floats
    information: Floats
    """tr(P V_i) and tr(P V_i P V_j), where V_i is the derivative of H."""
    reach: Floats
    """The diagonal of `information` if there were no fixed effects."""


def evaluate(batches: Sequence[Batch], square: Floats, df: int, psi: Floats) -> Evaluation:
    """`square` is [X y]'[X y], `df` is n - p, and `psi` has a row for each point."""
    solved = [_Linked(batch, batch.outer, psi) if batch.outer else _Inner(batch, psi) for batch in batches]
    factor = np.linalg.cholesky(square - _total([each.explained for each in solved]))
    root, logs = np.linalg.inv(factor), 2 * np.log(factor.diagonal(0, 1, 2))
    products = [each.products(root.mT) for each in solved]
    forms, twice = (_total([each[part] for each in products]) for part in (0, 1))
    first, second = _total([each.first for each in solved]), _total([each.second for each in solved])
    fixed, mixed, own = forms[..., :-1, :-1], forms[..., -1, :-1], forms[..., -1, -1]
    traces = first - fixed.trace(0, 2, 3)
    flat = fixed.reshape(*psi.shape, -1)
    information = second - 2 * twice[..., :-1].sum(-1) + flat @ flat.mT
    return Evaluation(
        _total([each.log_determinant for each in solved]) + logs[:, :-1].sum(1) + df * logs[:, -1],
        traces - df * own,
        df * (2 * (twice[..., -1] - mixed @ mixed.mT) - own[:, :, None] * own[:, None]) - information,
        root,
        forms,
        traces,
        information,
        second.diagonal(0, 1, 2),
    )


def _total(parts: list[Floats]) -> Floats:
    return sum(parts[1:], parts[0])


def _inverse(matrices: Floats) -> tuple[Floats, Floats]:
    """The inverses, and each point's sum of log determinants. LAPACK is slow on a long stack of tiny matrices."""
    if matrices.shape[-1] == 1:
        inverse, logs = 1 / matrices, np.log(matrices)
    elif matrices.shape[-1] == 2:
        determinant = matrices[..., :1, :1] * matrices[..., 1:, 1:] - matrices[..., :1, 1:] * matrices[..., 1:, :1]
        inverse, logs = matrices[..., ::-1, ::-1].mT * _COFACTOR_SIGNS / determinant, np.log(determinant)
    else:
        inverse, logs = np.asarray(np.linalg.inv(matrices), np.float64), np.linalg.slogdet(matrices)[1]
    return inverse, logs.reshape(len(matrices), -1).sum(1)


_COFACTOR_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])


def _paired(left: Floats, right: Floats) -> Floats:
    """Inner products of two stacks by parameter, as (point, left parameter, right parameter)."""
    left, right = (side.reshape(*side.shape[:2], -1).swapaxes(0, 1) for side in (left, right))
    return left @ right.mT


def _tall(array: Floats, kept: int) -> Floats:
    """All effects down one axis, after the first `kept` axes."""
    return array.reshape(*array.shape[:kept], -1, array.shape[-1])


def _by_column(left: Floats, right: Floats) -> Floats:
    """As `_paired`, for each column of [X y] apart."""
    return (_tall(left, 2).transpose(1, 3, 0, 2) @ _tall(right, 2).transpose(1, 3, 2, 0)).transpose(0, 2, 3, 1)


class _Inner:
    """A batch's share of every sum, where H holds the inner effects alone."""

    def __init__(self, batch: Batch, psi: Floats) -> None:
        count, width, _ = batch.units.shape
        self.units = batch.units[:, None, None, None]
        self.psi = (psi[:, :count] @ batch.units.reshape(count, -1)).reshape(-1, 1, 1, width, width)
        self.shrink, self.log_determinant = _inverse(np.eye(width) + times(batch.square, self.psi))
        self.g = times(self.shrink, batch.square)
        self.solved = times(self.shrink, batch.data)  # Z'H^-1 [X y]
        self.effects = times(self.psi, self.solved)
        self.explained = _tall(batch.data, 0).T @ _tall(self.effects, 1)
        self.unit_g = times(self.units, self.g)
        self.first = self.unit_g.sum((2, 3)).trace(0, 2, 3).T
        """tr(G E_i)"""
        self.second = _paired(self.unit_g, self.unit_g.mT)
        """tr(G E_i G E_j)"""

    def products(self, root: Floats) -> tuple[Floats, Floats]:
        """With R = Z'H^-1 [X y] root: R'E_i R, and the diagonal of R'E_i G E_j R."""
        scaled = _tall(self.solved, 1) @ root
        moved = times(self.units, scaled.reshape(self.solved.shape))
        return (scaled.mT @ _tall(moved, 2)).swapaxes(0, 1), _by_column(moved, times(self.g, moved))


class _Linked(_Inner):
    """The outer effects then enter by the Woodbury identity, with S their cross-product given the inner ones."""

    def __init__(self, batch: Batch, outer: Outer, psi: Floats) -> None:
        super().__init__(batch, psi)
        self.outer, links, count = outer, outer.links, len(batch.units)
        self.weights = psi[:, count:].T[:, :, None, None, None]
        schur = outer.square - links.around(times(self.psi, self.shrink))
        self.outer_shrink, logs = _inverse(np.eye(schur.shape[-1]) + self._covariance(schur).mT)
        self.log_determinant = self.log_determinant + logs
        self.outer_g = times(self.outer_shrink, schur)
        left = outer.data - links.to_outer(self.effects)
        self.outer_solved = times(self.outer_shrink, left)
        effects = self._covariance(self.outer_solved)
        self.explained = self.explained + _tall(left, 1).mT @ _tall(effects, 1)
        self.solved = self.solved - times(self.shrink, links.to_inner(effects))
        self._add_traces()

    def _moved(self, matrices: Floats) -> Floats:
        """E_i times these, for each outer parameter."""
        return (matrices[:, :, self.outer.partners] * self.outer.present).transpose(2, 0, 1, 3, 4)

    def _covariance(self, matrices: Floats) -> Floats:
        return np.asarray((self.weights * self._moved(matrices)).sum(0))

    def _add_traces(self) -> None:
        """G's inner block is g - U K U', and its cross block U N', for U = shrink C, N = outer_shrink and K = Psi N."""
        links, count = self.outer.links, len(self.units)
        moved_shrink, moved_g = self._moved(self.outer_shrink), self._moved(self.outer_g)
        kernel = (self.weights * moved_shrink).sum(0)
        unit_shrink = times(self.units, self.shrink)
        shrunk = times(self.outer_shrink, links.around(times(self.shrink.mT, unit_shrink)))  # N U'E_i U
        kernelled = np.stack([self._covariance(each) for each in shrunk])
        second = np.empty((len(kernel), count + len(moved_g), count + len(moved_g)))
        second[:, :count, :count] = self.second + _paired(kernelled, kernelled.mT)
        for row, unit in enumerate(unit_shrink):
            through = links.around(times(times(unit.mT, self.g), unit_shrink))
            second[:, row : row + 1, :count] -= 2 * _paired(kernel[None], through)
        second[:, :count, count:] = _paired(shrunk, moved_shrink)
        second[:, count:, :count] = second[:, :count, count:].mT
        second[:, count:, count:] = _paired(moved_g, moved_g.mT)
        inner_first = self.first - kernelled.trace(0, 3, 4).sum(2).T
        self.first, self.second = np.concatenate([inner_first, moved_g.trace(0, 3, 4).sum(2).T], 1), second
        self.kernel = kernel

    def products(self, root: Floats) -> tuple[Floats, Floats]:
        count, scaled = len(self.units), self.outer_solved @ root[:, None]
        inner = _tall(self.solved, 1) @ root
        moved, outer_moved = times(self.units, inner.reshape(self.solved.shape)), self._moved(scaled)
        carried = self.outer.links.to_outer(times(self.shrink.mT, moved))
        twice = np.empty((*self.second.shape, root.shape[-1]))
        twice[:, :count, :count] = _by_column(moved, times(self.g, moved))
        twice[:, :count, :count] -= _by_column(carried, times(self.kernel, carried))
        twice[:, count:, :count] = _by_column(outer_moved, times(self.outer_shrink, carried))
        twice[:, :count, count:] = twice[:, count:, :count].swapaxes(1, 2)
        twice[:, count:, count:] = _by_column(outer_moved, times(self.outer_g, outer_moved))
        forms = [inner.mT @ _tall(moved, 2), _tall(scaled, 1).mT @ _tall(outer_moved, 2)]
        return np.concatenate(forms).swapaxes(0, 1), twice
