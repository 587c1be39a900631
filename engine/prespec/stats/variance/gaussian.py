"""The Gaussian likelihood of the variances, with coefficients and effects integrated out exactly.

In level space these are Henderson's mixed model equations (Bates, Maechler, Bolker and Walker, 2015, Journal of
Statistical Software 67(1), section 3), with the largest iid component eliminated in closed form. Where there are
about as many levels as rows, the rows' covariance is factorised instead. Either way a Cholesky factor that has lost
half its digits is computed again by QR from a square root, which does not square the condition number.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag, cho_solve, solve_triangular
from scipy.linalg.lapack import dpotrf

from prespec.errors import UsageError
from prespec.stats.arguments import Floats
from prespec.stats.variance.components import Component
from prespec.stats.variance.model import LatentModel

MAX_ORDER = 3_000
"""Of the matrix that is factorised for every draw."""

_BLOCK = 2**17
"""Matrix entries assembled at once: few enough to stay in the cache."""
_STACK = 2**24
"""The most entries kept as ready-made cross-products."""
_LOST = 1e-8
"""A squared pivot below this share of its diagonal entry has lost half its digits."""
_LIMIT = 500.0
"""Log-variances are cut here, so that their exponentials can be multiplied by sums of squares."""


class GaussianLikelihood:
    """A `Likelihood` whose last variance is the residual's.

    `saturated` is whether the coefficients alone fit every row. `perfect_fit` is whether the response lies, to
    rounding, in a proper subspace that the model spans, where the likelihood grows without bound.
    """

    def __init__(self, model: LatentModel) -> None:
        self._model = model
        rows, width = model.design.shape
        # The coefficients are mean + basis @ g with g standard normal, rotated to make the columns orthogonal.
        scaled = model.design * model.design_sd
        turn = np.linalg.svd(_upper(scaled))[2].T if width else np.eye(0)
        self._basis = model.design_sd[:, None] * turn
        columns = scaled @ turn
        response = model.response - model.design @ model.design_mean
        residual, rank = _residual(model.design, response)
        # A rough fit is taken out beforehand, so that a large offset costs no digits.
        lengths = np.square(columns).sum(axis=0)
        self._shift = columns.T @ response / np.maximum(lengths + np.mean(residual**2), 1e-300)
        self._shift[lengths < 1e-28 * lengths.max(initial=0)] = 0
        data = np.column_stack([columns, response - columns @ self._shift])

        iid = [part for part in model.components if part.model == "iid"]
        largest = max(iid, key=lambda part: part.size, default=None)
        order = width + sum(part.size for part in model.components if part is not largest)
        if min(order, rows) > MAX_ORDER:
            raise UsageError(
                f"apart from its largest iid component, a model may have at most {MAX_ORDER:,} levels and coefficients"
            )
        rounding = rows * (2e-15 * max(np.abs(model.response).max(), np.abs(response).max())) ** 2
        rounding += 1e-26 * residual @ residual
        self._space = (
            _Levels(model, largest, data, self._shift, rounding)
            if order < rows
            else _Rows(model, data, self._shift, rounding)
        )
        self.saturated = rank >= rows
        self.perfect_fit = bool(self._space.perfect_fit or (rank < rows and residual @ residual <= rounding))

    def log_marginal(self, theta: Floats, rng: np.random.Generator) -> Floats:
        return self.sample(theta, rng)[0]

    def sample(self, theta: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        width = len(self._shift)
        deviance, corner = np.empty(len(theta)), np.empty((len(theta), width, width + 1))
        with np.errstate(over="ignore"):
            for block, variances in self._blocks(theta):
                deviance[block], corner[block] = self._space.integrate(variances)
        coefficients = self._coefficients(_draw(corner, rng))[:, : len(self._model.fixed_names)]
        return -(deviance + len(self._model.response) * math.log(2 * math.pi)) / 2, coefficients

    def effects(self, theta: Floats, keep: Floats, rng: np.random.Generator) -> tuple[Floats, dict[str, Floats]]:
        """The conditional distribution is exact, so everything is drawn afresh and `keep` is not needed."""
        rotated = np.empty((len(theta), len(self._shift)))
        effects = {part.name: np.empty((len(theta), part.size)) for part in self._model.components}
        for block, variances in self._blocks(theta):
            rotated[block], drawn = self._space.effects(variances, rng)
            for name, values in drawn.items():
                effects[name][block] = values
        return self._model.reported(self._coefficients(rotated), effects)

    def _coefficients(self, rotated: Floats) -> Floats:
        return np.asarray(self._model.design_mean + (rotated + self._shift) @ self._basis.T)

    def _blocks(self, theta: Floats) -> Iterator[tuple[slice, Floats]]:
        step = max(8 if self._space.entries < 2**19 else 1, _BLOCK // self._space.entries)
        for start in range(0, len(theta), step):
            block = slice(start, start + step)
            yield block, np.exp(np.clip(theta[block], -_LIMIT, _LIMIT))


class _Levels:
    """The unknowns are the other components' whitened effects, then the coefficients; the response comes last.

    Under the residual and the eliminated component, whose level j has n_j rows, two columns have the inner product
    within / eps + sum_j d_j a_j b_j, where a and b are their level means and d_j = n_j / (eps + n_j sigma^2).
    Centring that component adds one more term, by Sherman and Morrison's formula. No term is negative.
    """

    def __init__(
        self, model: LatentModel, largest: Component | None, data: Floats, shift: Floats, rounding: float
    ) -> None:
        self._rows, self._shift, self._largest = len(data), shift, largest
        self._others = [part for part in model.components if part is not largest]
        positions = {part.name: at for at, part in enumerate(model.components)}
        self._at = -1 if largest is None else positions[largest.name]
        self._owners = np.array([positions[part.name] for part in self._others for _ in part.factor.T], dtype=int)

        groups = _indicators([] if largest is None else [largest], len(data))
        others = _indicators(self._others, len(data))
        self._counts = np.asarray(groups.sum(axis=0), dtype=np.float64)
        average = sparse.diags_array(1 / np.maximum(self._counts, 1)) @ groups.T
        whiten = block_diag(*(part.factor for part in self._others), np.eye(data.shape[1]))
        self._means = np.hstack([(average @ others) @ whiten[: others.shape[1], : len(self._owners)], average @ data])
        root, rank = _within_root(groups, average, others, data)
        self.perfect_fit = rank + np.count_nonzero(self._counts) < len(data) and root[-1, -1] ** 2 <= rounding
        self._within = root @ whiten

        # Levels with equally many rows share their d_j, so they are pooled.
        self._sizes, self._repeats = np.unique(self._counts, return_counts=True)
        pools = [self._means[self._counts == size] for size in self._sizes]
        self._order = self._means.shape[1]
        self._totals = np.array([pool.sum(axis=0) for pool in pools]).reshape(len(pools), self._order)
        roots = [_upper(pool) for pool in pools]
        self._pool = np.repeat(np.arange(len(roots)), [len(root) for root in roots])
        self._between = np.vstack([np.empty((0, self._order)), *roots])
        self.entries = self._order**2 + len(pools)
        stacked = roots if len(roots) * self._order**2 <= _STACK else []
        self._products = np.array([(root.T @ root).ravel() for root in [self._within, *stacked]])

    def integrate(self, variances: Floats) -> tuple[Floats, Floats]:
        """The deviance, and the triangular system for the coefficients."""
        deviance, upper = self._factorise(variances)
        return deviance, upper[:, len(self._owners) : -1, len(self._owners) :]

    def effects(self, variances: Floats, rng: np.random.Generator) -> tuple[Floats, dict[str, Floats]]:
        unknowns = _draw(self._factorise(variances)[1][:, :-1], rng)
        effects, start = {}, 0
        for part in self._others:
            effects[part.name] = unknowns[:, start : start + part.factor.shape[1]] @ part.factor.T
            start += part.factor.shape[1]
        if self._largest is not None:
            eps = variances[:, -1:]
            spread = 1 / (1 / variances[:, [self._at]] + self._counts / eps)
            left = self._means[:, -1] - unknowns @ self._means[:, :-1].T
            drawn = spread / eps * self._counts * left + np.sqrt(spread) * rng.standard_normal(left.shape)
            if self._largest.centred:  # for iid effects, centring is conditioning on their sum
                drawn -= spread / spread.sum(axis=1, keepdims=True) * drawn.sum(axis=1, keepdims=True)
            effects[self._largest.name] = drawn
        return unknowns[:, start:], effects

    def _factorise(self, variances: Floats) -> tuple[Floats, Floats]:
        n, order, first = len(variances), self._order, len(self._owners)
        eps, own = variances[:, -1:], variances[:, [self._at]]
        totals = eps + own * self._sizes
        d = self._sizes / totals
        deviance = (self._rows - len(self._counts)) * np.log(eps[:, 0]) + np.log(totals) @ self._repeats
        deviance += np.log(variances[:, self._owners]).sum(axis=1)
        if len(self._products) > len(self._sizes):
            matrices = (np.hstack([1 / eps, d]) @ self._products).reshape(n, order, order)
        else:
            matrices = (self._between.T * d[:, None, self._pool]) @ self._between
            matrices += self._products[0].reshape(order, order) / eps[:, :, None]
        centring = np.zeros((n, order))
        if self._largest is not None and self._largest.centred:
            slack = (1 / totals) @ self._repeats
            deviance += np.log(slack / len(self._counts)) + np.log(eps[:, 0])
            centring = (d * (np.sqrt(own) / np.sqrt(slack[:, None]))) @ self._totals / np.sqrt(eps)
            matrices += np.einsum("ni,nj->nij", centring, centring)
        precisions = np.hstack([1 / variances[:, self._owners], np.ones((n, len(self._shift)))])
        matrices.reshape(n, -1)[:, : -1 : order + 1] += precisions
        matrices[:, -1, first:-1] -= self._shift
        matrices[:, first:-1, -1] -= self._shift
        matrices[:, -1, -1] += self._shift @ self._shift

        for at in _cholesky(matrices, order):
            prior = np.eye(order - 1, order) * np.sqrt(precisions[at])[:, None]
            prior[first:, -1] = -self._shift
            between = self._between * np.sqrt(d[at, self._pool])[:, None]
            matrices[at] = _triangle(np.vstack([self._within / np.sqrt(eps[at]), between, centring[at], prior])).T
        pivots = np.abs(np.diagonal(matrices, axis1=1, axis2=2))
        return deviance + 2 * np.log(pivots[:, :-1]).sum(axis=1) + pivots[:, -1] ** 2, matrices.transpose(0, 2, 1)


class _Rows:
    """The rows' covariance is bordered by the design and the response, so that its factor holds them whitened."""

    def __init__(self, model: LatentModel, data: Floats, shift: Floats, rounding: float) -> None:
        self._components, self._data = model.components, data
        self._prior = np.column_stack([np.eye(len(shift)), -shift])
        self._roots = [part.factor[part.index] for part in model.components] + [np.eye(len(data))]
        self._order = sum(data.shape)
        self.entries = self._order**2
        self._products = np.array([np.pad(root @ root.T, (0, data.shape[1])).ravel() for root in self._roots])
        fits = [_residual(np.hstack([data[:, :-1], root]), data[:, -1]) for root in self._roots[:-1]]
        partial = [root for root, (_, rank) in zip(self._roots, fits, strict=False) if rank < len(data)]
        fits.append(_residual(np.hstack([data[:, :-1], *partial]), data[:, -1]))
        self.perfect_fit = any(rank < len(data) and left @ left <= rounding for left, rank in fits)

    def integrate(self, variances: Floats) -> tuple[Floats, Floats]:
        """The deviance, and the triangular system for the coefficients."""
        lower, upper = self._factorise(variances)
        pivots = np.abs(np.hstack([np.diagonal(factor, axis1=1, axis2=2) for factor in (lower, upper)]))
        return 2 * np.log(pivots[:, :-1]).sum(axis=1) + pivots[:, -1] ** 2, upper[:, :-1]

    def effects(self, variances: Floats, rng: np.random.Generator) -> tuple[Floats, dict[str, Floats]]:
        """Prior draws corrected by kriging (Rue and Held, 2005, section 2.3.3)."""
        lower, upper = self._factorise(variances)
        rotated = _draw(upper[:, :-1], rng)
        prior = [
            np.sqrt(variances[:, [at]]) * rng.standard_normal((len(variances), root.shape[1]))
            for at, root in enumerate(self._roots)
        ]
        left = self._data[:, -1] - rotated @ self._data[:, :-1].T - np.hstack(prior) @ np.hstack(self._roots).T
        solved = np.array([cho_solve((factor, True), row) for factor, row in zip(lower, left, strict=True)])
        return rotated, {
            part.name: (prior[at] + variances[:, [at]] * (solved @ self._roots[at])) @ part.factor.T
            for at, part in enumerate(self._components)
        }

    def _factorise(self, variances: Floats) -> tuple[Floats, Floats]:
        n, (rows, width) = len(variances), self._data.shape
        matrices = (variances @ self._products).reshape(n, self._order, self._order)
        matrices[:, rows:, :rows] = self._data.T
        matrices[:, rows:, rows:] = 1e300 * np.eye(width)  # only there to keep the matrix positive definite
        doubtful = _cholesky(matrices, rows)
        matrices[doubtful] = 0
        white = np.concatenate([matrices[:, rows:, :rows].transpose(0, 2, 1), np.tile(self._prior, (n, 1, 1))], axis=1)
        upper = _upper(white)
        for at in doubtful:
            roots = [root.T * sd for root, sd in zip(self._roots, np.sqrt(variances[at]), strict=True)]
            matrices[at, :rows, :rows] = lower = _triangle(np.vstack(roots)).T
            upper[at] = _triangle(np.vstack([solve_triangular(lower, self._data, lower=True), self._prior]))
        return matrices[:, :rows, :rows], upper


def _cholesky(matrices: Floats, checked: int) -> list[int]:
    """Overwrite each lower triangle with its factor. Lists those that failed, or whose first pivots lost digits."""
    pivots = np.diagonal(matrices, axis1=1, axis2=2)[:, :checked]
    floor = np.sqrt(_LOST * pivots)
    # Unlike numpy's, this routine works in place and does not give up a whole block for one bad matrix.
    failed = np.array([dpotrf(matrix, 0, 0, 1)[1] for matrix in matrices.transpose(0, 2, 1)], dtype=bool)
    return [int(at) for at in np.flatnonzero(failed | ~(pivots > floor).all(axis=1))]


def _upper(rows: Floats) -> Floats:
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _triangle(rows: Floats) -> Floats:
    """R of a QR decomposition. Large rows go first, which keeps the small ones' digits (Cox and Higham, 1998)."""
    upper = _upper(rows[np.argsort(-np.abs(rows).max(axis=1), kind="stable")])
    # A pivot can cancel to exactly zero only where it is below the rounding of its column.
    lost = np.flatnonzero(np.diagonal(upper) == 0)
    upper[lost, lost] = np.maximum(1e-16 * np.abs(upper[:, lost]).max(axis=0), 1e-300)
    return upper


def _draw(systems: Floats, rng: np.random.Generator) -> Floats:
    """For each upper triangular [R | t], a normal draw with precision R'R and mean R^-1 t."""
    drawn = systems[:, :, -1] + rng.standard_normal(systems.shape[:2])
    with np.errstate(over="ignore", invalid="ignore"):  # only at variances that the data rule out
        for at in reversed(range(systems.shape[1])):
            drawn[:, at] -= np.einsum("nj,nj->n", systems[:, at, at + 1 : -1], drawn[:, at + 1 :])
            drawn[:, at] /= systems[:, at, at]
    return drawn


def _residual(columns: Floats, response: Floats) -> tuple[Floats, int]:
    """What least squares leaves, and the rank of the columns."""
    lengths = np.linalg.norm(columns, axis=0)
    vectors, values, _ = np.linalg.svd(columns / np.where(lengths > 0, lengths, 1), full_matrices=False)
    span = vectors[:, values > 1e-12]
    for _ in range(2):  # the second pass removes the rounding of the first
        response = response - span @ (span.T @ response)
    return response, span.shape[1]


def _indicators(components: list[Component], rows: int) -> sparse.csr_array:
    blocks = [
        sparse.csr_array((np.ones(rows), (np.arange(rows), part.index)), shape=(rows, part.size)) for part in components
    ]
    return sparse.hstack(blocks, format="csr") if blocks else sparse.csr_array((rows, 0))


def _within_root(
    groups: sparse.csr_array, average: sparse.csr_array, others: sparse.csr_array, data: Floats
) -> tuple[Floats, int]:
    """A root of the cross-products of [others, data] within `groups`, and their rank without the response.

    The last row holds only the residual's length. That comes from the rows, since a difference of sums of squares
    would lose it when it is small.
    """

    def within(values: Floats) -> Floats:
        return np.asarray(values - groups @ (average @ values))

    dense = within(within(data))
    columns, left = dense[:, :-1], dense[:, -1]
    columns[:, np.linalg.norm(columns, axis=0) < 1e-14 * np.linalg.norm(data[:, :-1], axis=0)] = 0
    mixed = others.T @ columns
    counts = (others.T @ others - (others.T @ groups) @ (average @ others)).toarray()
    products = np.block([[counts, mixed], [mixed.T, columns.T @ columns]])
    lengths = np.concatenate([np.sqrt(others.sum(axis=0)), np.linalg.norm(columns, axis=0)])
    divisors = np.where(lengths > 0, lengths, 1)
    values, vectors = np.linalg.eigh(products / np.outer(divisors, divisors))
    values, vectors = values[values > 1e-12], vectors[:, values > 1e-12]
    inverse = vectors / divisors[:, None] / np.sqrt(values)
    fitted = np.zeros(len(values))
    for _ in range(3):  # iterative refinement
        step = np.concatenate([others.T @ left, columns.T @ left]) @ inverse
        solution = inverse @ step
        left = within(left - others @ solution[: others.shape[1]] - columns @ solution[others.shape[1] :])
        fitted += step
    root = np.zeros((len(values) + 1, len(lengths) + 1))
    root[:-1, :-1] = (vectors * np.sqrt(values)).T * lengths
    root[:, -1] = [*fitted, np.linalg.norm(left)]
    return root, len(values)
