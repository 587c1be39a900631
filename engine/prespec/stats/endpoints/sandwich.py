"""Standard errors that do not trust a model's variance, and the tests that they can and cannot support.

HC0 to HC3 are those of MacKinnon and White (1985). Clustered errors (Liang and Zeger, 1986) carry G/(G - 1), and with
HC1 also (n - 1)/(n - k), as R's `sandwich::vcovCL` and Stata have it.
"""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.special import chdtrc, fdtrc

from prespec.stats.arguments import Floats, Integers
from prespec.stats.endpoints.estimability import ALIASED, LinearFit
from prespec.stats.endpoints.estimates import Estimate, Inference

Errors = Literal["classical", "hc0", "hc1", "hc2", "hc3"]

_WHOLE = 1 - 1e-9
"""A leverage of 1, but for rounding."""


@dataclass(frozen=True, eq=False)
class WaldFit(LinearFit):
    """A fit to orthonormal columns, with one number of degrees of freedom."""

    unseen: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """Rows of length 1: directions that a single row or cluster determines, so no residual shows their variance."""
    least_variance: float = 0
    """What rounding can leave of no variance at all, for a function of length 1."""

    def estimate(self, function: Floats, inference: Inference) -> Estimate:
        found = super().estimate(function, inference)
        if math.isnan(found.se):
            return found
        weights = self.space.reduce(function)
        return found if self._supports(weights[None] / np.hypot.reduce(weights)) else self._without_error(weights)

    def test(self, hypothesis: Floats) -> Estimate:
        """Wald's F for independent rows. With infinite df, it is the chi-square over the number of rows."""
        if not len(hypothesis) or not self.space.estimable(hypothesis).all():
            return Estimate()
        rows = np.linalg.qr(self.space.reduce(hypothesis).T)[0].T
        if len(rows) < len(hypothesis) or not self._supports(rows):
            return Estimate()
        values, df = rows @ self.coefficients, self.df(rows[0])
        square = float(values @ np.linalg.solve(rows @ self.covariance @ rows.T, values))
        p = chdtrc(len(rows), square) if math.isinf(df) else fdtrc(len(rows), df, square / len(rows))
        return Estimate(square / len(rows), df=df, p=float(p))

    def _supports(self, rows: Floats) -> bool:
        if len(self.unseen) and np.abs(rows @ self.unseen.T).max() > ALIASED:
            return False
        return bool(np.linalg.eigvalsh(rows @ self.covariance @ rows.T)[0] > self.least_variance)


def sandwich(columns: Floats, residuals: Floats, errors: Errors, clusters: Integers | None) -> tuple[Floats, Floats]:
    """The covariance and the unseen directions, from columns and residuals that are standardised by the weights.

    Clusters are numbered from 0 with no gaps. There must be two or more, and more rows than columns.
    """
    rows, rank = columns.shape
    whitening = np.linalg.inv(np.linalg.cholesky(columns.T @ columns))
    white = columns @ whitening.T
    leverage = np.einsum("ij,ij->i", white, white)
    if clusters is None:
        power = {"hc2": 0.5, "hc3": 1}.get(errors, 0)
        scores = white * (residuals / np.where(leverage < _WHOLE, 1 - leverage, 1) ** power)[:, None]
        factor, unseen = rows / (rows - rank) if errors == "hc1" else 1, white[leverage >= _WHOLE]
    else:
        scores = np.column_stack([np.bincount(clusters, column * residuals) for column in white.T])
        factor = len(scores) / (len(scores) - 1) * ((rows - 1) / (rows - rank) if errors == "hc1" else 1)
        # Leverages sum to the rank, so few clusters can hold a whole direction.
        heavy = np.flatnonzero(np.bincount(clusters, leverage) >= _WHOLE)
        parts = (np.linalg.svd(white[clusters == cluster], full_matrices=False) for cluster in heavy)
        unseen = np.vstack([white[:0], *(axes[sizes**2 >= _WHOLE] for _, sizes, axes in parts)])
    unseen = unseen @ whitening
    covariance = factor * whitening.T @ (scores.T @ scores) @ whitening
    return covariance, unseen / np.linalg.norm(unseen, axis=1, keepdims=True)
