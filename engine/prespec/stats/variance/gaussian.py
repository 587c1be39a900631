"""The likelihood of Gaussian data, with every effect integrated out.

The data are projected once on the span of all the effects. What lies outside it bears only on the residual variance,
so each evaluation factorises a matrix of the span's rank, however many rows there are. The fixed effects' wide priors
are kept out of that matrix, where they would swamp small variances.
"""

import numpy as np
from scipy import sparse

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, Integers
from prespec.stats.variance.model import LatentModel, Sampled

MAX_EFFECTS = 3000
_RANK = 1e-11
"""Of the cross-products of unit columns: a smaller eigenvalue, against the largest, is rounding."""
_JITTER = 1e-12
"""Added to the residual variance, as a share of the others, so that a factorisation cannot fail."""
_BLOCK_ENTRIES = 1_000_000


class GaussianLikelihood:
    def __init__(self, model: LatentModel) -> None:
        self._model, rows = model, len(model.response)
        if (levels := sum(part.size for part in model.components)) > MAX_EFFECTS:
            raise UsageError(f"a Gaussian model may have {MAX_EFFECTS:,} latent effects, and this has {levels:,}")
        centred, scaled = model.response - model.fixed @ model.fixed_mean, model.fixed * model.fixed_sd
        basis = _span(scaled)
        picks = [
            sparse.csr_array((np.ones(rows), (np.arange(rows), c.index)), (rows, c.size)) for c in model.components
        ]
        pick = sparse.hstack(picks, format="csr")

        # Coordinates: first what the components add to the fixed effects' span, then that span.
        along, norms = np.asarray(pick.T @ basis).T, np.sqrt(np.maximum(pick.sum(axis=0), 1))
        values, vectors = np.linalg.eigh(((pick.T @ pick).toarray() - along.T @ along) / np.outer(norms, norms))
        kept = values > _RANK * max(values[-1], 1)
        roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
        rest = centred - basis @ (basis.T @ centred)
        rest -= basis @ (basis.T @ rest)  # again, for a response with a large offset
        added = vectors.T @ (pick.T @ rest / norms) / roots
        fitted = pick @ (vectors @ (added / roots) / norms)
        self._outside = float(np.square(rest - fitted + basis @ (basis.T @ fitted)).sum())
        self._data = np.concatenate([added, basis.T @ centred])
        self._spare, self._fixed = rows - len(self._data), basis.T @ scaled
        self.spread = float(rest @ rest) / rows
        noise = 1e-26 * float(model.response @ model.response)
        self.perfect_fit = self.spread * rows <= noise or (
            self._spare > 0 and self._outside <= noise + 1e-24 * rows * self.spread
        )
        """Whether nothing is left to bound the residual variance from below."""

        loadings = np.vstack([roots[:, None] * vectors.T * norms, along])
        ends = np.cumsum([part.size for part in model.components])[:-1]
        self._loadings = [
            part @ c.factor for part, c in zip(np.split(loadings, ends, axis=1), model.components, strict=True)
        ]
        size = len(self._data)
        self._kernels = np.zeros((len(self._loadings) + 1, size + 1, size + 1))
        self._kernels[:, :size, :size] = [*(part @ part.T for part in self._loadings), np.eye(size)]
        self._sizes = self._kernels.diagonal(axis1=1, axis2=2).max(axis=1)
        self.block = max(1, _BLOCK_ENTRIES // (size + 1) ** 2)

    def _covariances(self, log_variances: Floats) -> tuple[Floats, Floats, Floats]:
        """Bordered matrices in units of the largest variance, those variances, and the unit's root."""
        top = log_variances.max(axis=1, keepdims=True)
        variances = np.exp(log_variances - top)
        variances[:, -1] += _JITTER * (variances @ self._sizes)
        return np.tensordot(variances, self._kernels, 1), variances, np.exp(top / 2)

    def sample(self, log_variances: Floats, rng: np.random.Generator) -> Sampled:
        log_variances = np.clip(log_variances, -300, 300)
        bordered, _, unit = self._covariances(log_variances)
        size, (span, count) = len(self._data), self._fixed.shape
        first = size - span
        # With the data as a last row, the factor's last row holds them whitened. The part that the fixed effects may
        # explain is whitened apart, since it can be huge.
        bordered[:, size, :first], bordered[:, size, size] = self._data[:first] / unit, 1e300
        root = np.linalg.cholesky(bordered)
        whitened, corner = root[:, size, :size], root[:, first:size, first:size]
        given = np.concatenate(
            [
                np.broadcast_to(self._fixed, (len(root), span, count)),
                np.broadcast_to(self._data[first:, None], (len(root), span, 1)),
            ],
            axis=2,
        )
        solved = np.linalg.solve(corner, given / unit[:, :, None])
        solved[:, :, -1] += whitened[:, first:]
        # Least squares against the standard normal prior, by QR, as the two differ by many orders of magnitude.
        stacked = np.concatenate(
            [
                solved,
                np.broadcast_to(np.eye(count + 1) * np.append(np.ones(count), 0), (len(root), count + 1, count + 1)),
            ],
            axis=1,
        )
        upper = np.linalg.qr(stacked, mode="r")
        precision, residual = upper[:, :count, :count], log_variances[:, -1]
        log_weight = (
            -np.log(root.diagonal(axis1=1, axis2=2)[:, :size]).sum(axis=1)
            - size * np.log(unit[:, 0])
            - np.log(np.abs(precision.diagonal(axis1=1, axis2=2))).sum(axis=1)
            - (np.square(whitened[:, :first]).sum(axis=1) + upper[:, count, count] ** 2) / 2
            - (self._spare * residual + (self._outside * np.exp(-residual) if self._spare else 0)) / 2
            - len(self._model.response) * np.log(2 * np.pi) / 2
        )
        scores = np.linalg.solve(precision, upper[:, :count, count:] + rng.standard_normal((len(root), count, 1)))[
            ..., 0
        ]

        def effects(rows: Integers, rng: np.random.Generator) -> list[Floats]:
            return self._effects(log_variances[rows], scores[rows], rng)

        return Sampled(log_weight, self._model.fixed_mean + self._model.fixed_sd * scores, effects)

    def _effects(self, log_variances: Floats, scores: Floats, rng: np.random.Generator) -> list[Floats]:
        """Draw from the prior, and move by the regression on what that draw leaves unexplained (Hoffman and Ribak, 1991)."""
        bordered, variances, unit = self._covariances(log_variances)
        size, sd = len(self._data), np.sqrt(variances)
        left = np.tile(self._data, (len(sd), 1))
        left[:, size - len(self._fixed) :] -= scores @ self._fixed.T
        draws = [sd[:, [k]] * rng.standard_normal((len(sd), part.shape[1])) for k, part in enumerate(self._loadings)]
        left = left / unit - sd[:, -1:] * rng.standard_normal(left.shape)
        left -= sum(draw @ part.T for draw, part in zip(draws, self._loadings, strict=True))
        pull = np.linalg.solve(bordered[:, :size, :size], left[..., None])[..., 0]
        return [
            unit * (draws[k] + variances[:, [k]] * (pull @ self._loadings[k])) @ part.factor.T
            for k, part in enumerate(self._model.components)
        ]


def _span(columns: Floats) -> Floats:
    """An orthonormal basis."""
    lengths = np.linalg.norm(columns, axis=0)
    if not lengths.any():
        return np.zeros((len(columns), 0))
    basis, values, _ = np.linalg.svd(columns[:, lengths > 0] / lengths[lengths > 0], full_matrices=False)
    return np.asarray(basis[:, values > 1e-13 * values[0]])
