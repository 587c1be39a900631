"""Locate the effects of a model for counts, given its variances. This shapes a proposal and is never an answer.

Newton's method finds the joint mode. That is a poor centre where each group has few events, so further steps climb
the density with the groups integrated out by adaptive quadrature (Pinheiro and Bates, 1995, Journal of
Computational and Graphical Statistics 4). Last, the centre moves from that mode towards the mean, by the
third-derivative term of Laplace's expansion (Tierney and Kadane, 1986, JASA 81). An error here costs only efficiency.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from prespec.stats.arguments import Floats
from prespec.stats.variance.count_layout import CountLayout

_CLOSE = 0.3
"""Newton's method stops once no predictor moves this far. Its next step would be about the square of it."""
_FEW_ERRORS = 2.5
"""With many rows, a refinement that moves no predictor far can still be many standard errors long."""
_MAX_STEPS = 60
_MAX_HALVINGS = 40
_MAX_REFINEMENTS = 60


class Curvature(NamedTuple):
    """The Gaussian approximation for a batch of variances, with the groups eliminated by a Schur complement."""

    scale: Floats
    own: Floats
    weight: Floats
    """Each row's information."""
    precision: Floats
    """Of each group's standardised effect, given the dense block."""
    root: Floats
    """Lower triangular, with root' root the dense block's covariance. So the fixed effects use only its last rows."""

    def response(self, layout: CountLayout, moved: Floats) -> Floats:
        """How the groups follow when the rows' predictors move by `moved`, which is (..., n, rows)."""
        return np.asarray(-self.own * layout.by_group(self.weight * moved) / self.precision)

    def length(self, layout: CountLayout, moved: Floats) -> Floats:
        """How many standard errors long the data find a step of the dense block that adds `moved` to the predictors."""
        follow = self.response(layout, moved)
        net = moved + layout.by_row(self.own * follow)
        return np.asarray(np.sqrt((self.weight * net**2).sum(axis=1) + (follow**2).sum(axis=1)))


class Centre(NamedTuple):
    """The standardised dense block and groups, and the groups' standard deviations given the dense block."""

    dense: Floats
    groups: Floats
    spread: Floats
    curvature: Curvature


def lattice(nodes: int, shift: Floats) -> tuple[Floats, Floats]:
    """Nodes along a new first axis, and log weights, for an integrand about as wide as a standard normal density.

    An even grid on (0, 1), displaced by `shift` of its step, goes through the logistic quantile function. With a
    uniform shift the rule is unbiased for any integrand (Cranley and Patterson, 1976, SIAM Journal on Numerical
    Analysis 13), and for a smooth one it converges faster than any power of the number of nodes.
    """
    steps = np.arange(nodes).reshape(-1, *[1] * shift.ndim)
    below, above = np.log(steps + shift), np.log(nodes - steps - shift)
    width = 0.5 * np.sqrt(nodes)
    return width * (below - above), np.log(width * nodes) - below - above


class Locator:
    """Finds a `Centre` for each of a batch of variances. It uses no random numbers and keeps nothing between calls."""

    def __init__(self, layout: CountLayout) -> None:
        self.layout = layout
        self._anchor = layout.empirical()
        # Every search starts from the likelihood made quadratic about one fit with middling variances.
        scale, own = layout.scales(np.full((1, len(layout.components)), 0.5))
        self._anchor = self._predictor(scale, own, *self._mode(scale, own))[0]

    def locate(self, scale: Floats, own: Floats, nodes: int) -> Centre:
        layout = self.layout
        dense, groups = self._mode(scale, own)
        score, weight = layout.slopes(self._predictor(scale, own, dense, groups))
        spread = 1 / np.sqrt(1 + own**2 * layout.by_group(weight))
        root = np.empty((*scale.shape, scale.shape[1]))
        live = np.arange(len(scale))
        for _ in range(_MAX_REFINEMENTS):
            before = spread[live]
            if layout.apart is not None:
                at = (scale[live], own[live], dense[live], groups[live])
                score, weight[live], groups[live], spread[live] = self._integrate(*at, before, nodes)
            curvature = self._curvature(scale[live], own[live], weight[live])
            root[live] = curvature.root
            if layout.apart is None:
                break
            step, follow, moved = self._step(curvature, score, dense[live], groups[live])
            largest = np.abs(moved).max(axis=1, keepdims=True)
            share = 1 / np.maximum(1, largest / (2 + own[live]))  # nothing checks these steps, so they are kept short
            dense[live] += share * step
            groups[live] += share * follow
            unsettled = np.maximum(largest[:, 0], np.abs(np.log(spread[live] / before)).max(axis=1)) > _CLOSE
            live = live[unsettled | (curvature.length(layout, moved) > _FEW_ERRORS)]
            if not live.size:
                break
        curvature = Curvature(scale, own, weight, 1 + own**2 * layout.by_group(weight), root)
        step, follow = self._towards_mean(curvature, self._predictor(scale, own, dense, groups))
        return Centre(dense + step, groups + follow, spread, curvature)

    def _predictor(self, scale: Floats, own: Floats, dense: Floats, groups: Floats) -> Floats:
        return self.layout.offset + self.layout.predict(scale * dense) + self.layout.by_row(own * groups)

    def _height(self, eta: Floats, dense: Floats, groups: Floats) -> Floats:
        return np.asarray(self.layout.log_kernel(eta).sum(1) - ((dense**2).sum(1) + (groups**2).sum(1)) / 2)

    def _mode(self, scale: Floats, own: Floats) -> tuple[Floats, Floats]:
        """Newton's method with step halving, on a strictly concave log density."""
        layout, live = self.layout, np.arange(len(scale))
        dense, groups = np.zeros_like(scale), np.zeros((len(scale), layout.groups))
        eta = np.tile(layout.offset, (len(scale), 1))
        height = self._height(eta, dense, groups)
        score, weight = layout.slopes(np.tile(self._anchor, (len(scale), 1)))
        score += weight * (self._anchor - eta)
        for count in range(_MAX_STEPS):
            curvature = self._curvature(scale[live], own[live], weight)
            step, follow, moved = self._step(curvature, score, dense[live], groups[live])
            moved += layout.by_row(own[live] * follow)
            waiting, climbed = np.arange(live.size), np.zeros(live.size, dtype=bool)
            for share in 0.5 ** np.arange(_MAX_HALVINGS):
                at = live[waiting]
                trial = [x[at] + share * by[waiting] for x, by in ((eta, moved), (dense, step), (groups, follow))]
                reached = self._height(*trial)
                better = reached >= height[at] - 1e-12 * np.abs(height[at])
                for held, found in zip((eta, dense, groups, height), (*trial, reached), strict=True):
                    held[at[better]] = found[better]
                climbed[waiting[better]] = True
                waiting = waiting[~better]
                if not waiting.size:
                    break
            if count:
                # Under separation the gain per step vanishes long before the mode, so the test is on the predictor.
                # With big counts, even the square of a short step is many standard errors.
                short = np.minimum(np.abs(moved), 1)
                live = live[climbed & ((short.max(axis=1) > _CLOSE) | ((weight * short**4).sum(axis=1) > 2))]
            if not live.size:
                break
            score, weight = layout.slopes(eta[live])
        return dense, groups

    def _curvature(self, scale: Floats, own: Floats, weight: Floats) -> Curvature:
        layout, design = self.layout, self.layout.design
        precision = 1 + own**2 * layout.by_group(weight)
        single = layout.groups == layout.rows
        cells = layout.by_cell(weight / precision if single else weight)
        hessian = (design.T * cells[:, None, :]) @ design
        diagonal = np.arange(design.shape[1])
        # Where two components span the same direction, rounding could otherwise leave the matrix indefinite.
        hessian[:, diagonal, diagonal] *= 1 + 1e-11
        if not single:
            sums = layout.design_by_group(weight) * (own / np.sqrt(precision))[:, :, None]
            hessian -= sums.mT @ sums
        hessian *= scale[:, :, None]
        hessian *= scale[:, None, :]
        hessian[:, diagonal, diagonal] += 1
        root = np.linalg.cholesky(hessian)
        for matrix in root if root.size else ():
            matrix[:] = dtrtri(matrix.T, lower=0, overwrite_c=1)[0].T
        return Curvature(scale, own, weight, precision, root)

    def _step(self, at: Curvature, score: Floats, dense: Floats, groups: Floats) -> tuple[Floats, Floats, Floats]:
        """Newton's step for the dense block and for the groups, and what the first adds to the predictors."""
        layout = self.layout
        alone = (at.own * layout.by_group(score) - groups) / at.precision
        left = score - at.weight * layout.by_row(at.own * alone)
        gradient = at.scale * (layout.by_cell(left) @ layout.design) - dense
        step = (at.root.mT @ (at.root @ gradient[:, :, None]))[:, :, 0]
        moved = layout.predict(at.scale * step)
        return step, alone + at.response(layout, moved), moved

    def _integrate(
        self, scale: Floats, own: Floats, dense: Floats, groups: Floats, spread: Floats, nodes: int
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Given the dense block: each row's mean score and information, and each group's mean and spread."""
        layout = self.layout
        points, log_weight = lattice(nodes, np.full((1, 1), 0.5))
        values = groups + spread * points
        eta = layout.offset + layout.predict(scale * dense) + layout.by_row(own * values)
        mass = layout.by_group(layout.log_kernel(eta)) - values**2 / 2 + log_weight
        mass = np.exp(mass - mass.max(axis=0))
        mass /= mass.sum(axis=0)
        score, weight = ((layout.by_row(mass) * slope).sum(axis=0) for slope in layout.slopes(eta))
        mean = (mass * values).sum(axis=0)
        # The mean information bounds a variance from below (Cramer and Rao), so the grid cannot collapse on a node.
        least = 1 / (1 + own**2 * layout.by_group(weight))
        return score, weight, mean, np.sqrt(np.maximum((mass * (values - mean) ** 2).sum(axis=0), least))

    def _towards_mean(self, at: Curvature, eta: Floats) -> tuple[Floats, Floats]:
        layout = self.layout
        directions = at.root * at.scale[:, None, :]
        if layout.groups == layout.rows:
            cells = np.square(directions @ layout.design.T).sum(axis=1)
            variance = cells[:, layout.cell] * (1 / at.precision) ** 2
        else:
            moved = layout.predict(directions.swapaxes(0, 1))
            variance = np.square(moved + layout.by_row(at.own * at.response(layout, moved))).sum(axis=0)
        # The expansion holds for small variances only, and under separation they are huge.
        pull = -at.weight * layout.skew(eta) * np.minimum(variance, 2) / 2
        return self._step(at, pull, np.zeros_like(at.scale), np.zeros_like(at.precision))[:2]
