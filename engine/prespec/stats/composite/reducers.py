"""Loadings that turn standardised columns into one axis, from their correlation matrix."""

import numpy as np

from prespec.errors import UsageError
from prespec.stats.arguments import Floats


def principal_component(correlation: Floats, toward: Floats) -> Floats:
    """The leading eigenvector. Where several tie, the one nearest `toward`, so that column order cannot decide."""
    values, vectors = np.linalg.eigh(correlation)
    leading = vectors[:, values > values[-1] * (1 - 1e-12)]
    nearest: Floats = leading @ (leading.T @ toward)
    length = np.linalg.norm(nearest)
    return nearest / length if length > 1e-10 else vectors[:, -1]


def factor_weights(name: str, correlation: Floats, toward: Floats) -> Floats:
    """Regression weights of the minimum-residual factor, by damped Newton steps from the first component."""
    identity = np.eye(len(correlation))

    def residuals(loadings: Floats) -> Floats:
        return (correlation - np.outer(loadings, loadings)) * (1 - identity)

    loadings = principal_component(correlation, toward)
    loadings = loadings * np.sqrt(max(float(loadings @ correlation @ loadings) - 1, 1e-6))
    damping = 1.0
    for _ in range(2000):
        residual = residuals(loadings)
        descent = residual @ loadings
        if np.abs(descent).max() < 1e-13:
            weights: Floats = np.linalg.pinv(correlation, 1e-12, hermitian=True) @ loadings
            return weights
        curvature = np.outer(loadings, loadings) + np.diag(loadings @ loadings - 2 * loadings**2) - residual
        shift = damping - min(np.linalg.eigvalsh(curvature)[0], 0.0)
        trial = loadings + np.linalg.solve(curvature + shift * identity, descent)
        if (residuals(trial) ** 2).sum() <= (residual**2).sum() * (1 + 1e-12):
            loadings, damping = trial, max(damping / 4, 1e-6)
        else:
            damping *= 4
        if np.abs(loadings).max() > 10:  # the fit only improves as one loading runs away
            break
    raise UsageError(f"no single factor fits the columns of domain `{name}`", "use the reducer `pca`")
