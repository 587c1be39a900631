"""A model for counts, rearranged without approximation so that its likelihood is cheap to integrate.

Rows with the same linear predictor are merged. The iid component with the most levels is set apart: its levels,
the *groups*, are independent given everything else. What remains is the *dense* block, whose coefficients are
standard normal once multiplied by their scales.

A centred iid effect is v - mean(v) for an uncentred v. Where the fixed effects can express a constant, they absorb
-mean(v), and `CountLayout.restore` undoes that change of variables and gives the ratio of priors that it costs.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, gammaln, xlogy

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, Integers
from prespec.stats.variance.components import Component
from prespec.stats.variance.model import LatentModel

MAX_DENSE_COLUMNS = 2_000
MAX_DENSE_ENTRIES = 50_000_000

_LARGEST_LOG_RATE = 300.0
"""Beyond this a Poisson probability is zero in floating point, and the rate itself would soon overflow."""


class CountLayout:
    """Merged rows, sorted by group, along the last axis of every array. Row i has the dense design `design[cell[i]]`.

    The dense columns are the components' (`blocks`), then the fixed effects'. `apart` is the position of the
    component that makes the groups. If there is none, every row is a group, whose effect is zero.
    """

    def __init__(self, model: LatentModel) -> None:
        response, fixed, components = model.response, model.design, model.components
        size = np.ones(len(response)) if model.size is None else model.size
        binomial, mean, sd = model.family == "binomial", model.design_mean, model.design_sd
        self.binomial, self.components, self.mean, self.sd = binomial, components, mean, sd
        self.apart, self.constant = _set_apart(components, fixed, sd)
        terms = gammaln(size + 1) - gammaln(size - response + 1) if binomial else xlogy(response, size)
        self.log_coefficient = float(np.sum(terms - gammaln(response + 1)))

        dense = {at: part for at, part in enumerate(components) if at != self.apart}
        first, cell = _distinct(np.column_stack([fixed, np.zeros(len(fixed)), *(c.index for c in dense.values())]))
        _check_size(len(first), fixed.shape[1] + sum(part.size for part in dense.values()))
        factors = [part.factor[part.index[first]] for part in dense.values()]
        self.design = np.hstack([*factors, fixed[first]])
        ends = np.cumsum([0, *(factor.shape[1] for factor in factors)])
        self.blocks = {at: slice(ends[k], ends[k + 1]) for k, at in enumerate(dense)}
        self.fixed = slice(ends[-1], None)

        level = cell if self.apart is None else components[self.apart].index
        kept, merged = _distinct(np.column_stack([level, cell]))
        self.events, self.size = np.bincount(merged, response), np.bincount(merged, size)
        self.cell, self.offset = cell[kept], fixed[kept] @ mean
        self.levels, self._starts, self._group = np.unique(level[kept], return_index=True, return_inverse=True)
        self.rows, self.groups = len(kept), len(self.levels)
        self._cells = csr_array((np.ones(self.rows), (self.cell, np.arange(self.rows))))

    def scales(self, sigma: Floats) -> tuple[Floats, Floats]:
        """The scale of each dense column, (n, p), and of the groups, (n, 1), from the components' (n, K)."""
        own = np.zeros((len(sigma), 1)) if self.apart is None else sigma[:, [self.apart]]
        scale = np.empty((len(sigma), self.design.shape[1]))
        for at, block in self.blocks.items():
            scale[:, block] = sigma[:, [at]]
        scale[:, self.fixed] = self._working_sd(own)
        return scale, own

    def _working_sd(self, own: Floats) -> Floats:
        """The prior of the fixed effects, widened by the mean that they absorb."""
        levels = 1 if self.apart is None else self.components[self.apart].size
        return np.asarray(np.hypot(self.sd, own * self.constant / np.sqrt(levels)))

    def restore(self, standard: Floats, own: Floats, level_mean: Floats) -> tuple[Floats, Floats]:
        """The model's fixed effects, and the log of their prior over the working prior that `standard` has."""
        working = self._working_sd(own)
        shift = standard * working + level_mean * self.constant
        ratio = (standard**2 - (shift / self.sd) ** 2) / 2 + np.log(working / self.sd)
        return self.mean + shift, ratio.sum(axis=-1)

    def predict(self, coefficients: Floats) -> Floats:
        """The dense block's part of each row's predictor, without the offset."""
        cells = coefficients.reshape(int(np.prod(coefficients.shape[:-1])), -1) @ self.design.T
        return np.take(cells, self.cell, axis=-1).reshape(*coefficients.shape[:-1], self.rows)

    def by_cell(self, values: Floats) -> Floats:
        return np.asarray(self._cells @ values.T).T

    def by_group(self, values: Floats) -> Floats:
        return values if self.groups == self.rows else np.add.reduceat(values, self._starts, axis=-1)

    def by_row(self, values: Floats) -> Floats:
        return values if self.groups == self.rows else np.take(values, self._group, axis=-1)

    def design_by_group(self, weight: Floats) -> Floats:
        """The weighted sum of each group's rows of the design, (n, groups, p)."""
        n = len(weight)
        starts = np.append(self._starts + self.rows * np.arange(n)[:, None], weight.size)
        sums = csr_array((weight.ravel(), np.tile(self.cell, n), starts), shape=(n * self.groups, len(self.design)))
        return np.asarray(sums @ self.design).reshape(n, self.groups, self.design.shape[1])

    def log_kernel(self, eta: Floats) -> Floats:
        """Each row's log-likelihood, less its part of `log_coefficient`."""
        if self.binomial:
            return np.asarray(self.events * eta - self.size * (np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta)))))
        eta = np.minimum(eta, _LARGEST_LOG_RATE)
        return np.asarray(self.events * eta - self.size * np.exp(eta))

    def slopes(self, eta: Floats) -> tuple[Floats, Floats]:
        """Each row's score and information: the first derivative of `log_kernel`, and minus the second."""
        if self.binomial:
            chance = expit(eta)
            expected = self.size * chance
            return self.events - expected, expected * (1 - chance)
        # Slopes only steer the proposal, so they may be capped where their products would overflow.
        expected = np.minimum(self.size * np.exp(np.minimum(eta, _LARGEST_LOG_RATE)), 1e20)
        return self.events - expected, expected

    def skew(self, eta: Floats) -> Floats:
        """The derivative of the log of each row's information."""
        return -np.tanh(eta / 2) if self.binomial else np.ones_like(eta)

    def empirical(self) -> Floats:
        """Each row's predictor from its own count alone, kept finite by adding a half."""
        return np.asarray(np.log((self.events + 0.5) / (self.size - self.events + 0.5 if self.binomial else self.size)))


def _set_apart(components: Sequence[Component], fixed: Floats, sd: Floats) -> tuple[int | None, Floats]:
    """The largest iid component that can be set apart, and the coefficients that absorb its mean."""
    constant = np.linalg.lstsq(fixed * sd, np.ones(len(fixed)))[0] * sd
    spans = bool(np.abs(fixed @ constant - 1).max() < 1e-10)
    for at, part in sorted(enumerate(components), key=lambda pair: -pair[1].size):
        if part.model == "iid" and not part.centred:
            return at, np.zeros_like(sd)
        # A prior much tighter than the mean of the levels would make the ratio of priors noisy.
        if part.model == "iid" and spans and np.sum((constant / sd) ** 2) <= part.size:
            return at, constant
    return None, np.zeros_like(sd)


def _distinct(table: Floats | Integers) -> tuple[Integers, Integers]:
    """A row for each distinct row of a table, in sorted order, and which of them each row equals."""
    _, first, inverse = np.unique(table, axis=0, return_index=True, return_inverse=True)
    return first, inverse.ravel()


def _check_size(cells: int, columns: int) -> None:
    if columns > MAX_DENSE_COLUMNS or cells * columns > MAX_DENSE_ENTRIES:
        raise UsageError(
            f"this model for counts is too large: {columns:,} effects over {cells:,} distinct rows, "
            "besides its largest iid component",
            "use fewer levels; an iid component that sums to zero is cheap only beside an intercept with a wide prior",
        )
