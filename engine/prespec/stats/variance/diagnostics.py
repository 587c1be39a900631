"""How far a set of importance weights can be trusted. They say nothing of a region that no draw came near."""

import math

import numpy as np

from prespec.stats.arguments import Floats


def normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return np.asarray(weights / weights.sum())


def effective_size(weights: Floats, values: Floats) -> Floats:
    """For each row of (q, n) values, the number of independent draws that would estimate its mean as well.

    This is the delta-method variance of a self-normalised mean (Owen, 2013, Monte Carlo Theory, Methods and Examples,
    section 9.2). A constant gets the size that the weights alone imply.
    """
    squares = np.square(values - (values @ weights)[:, None])
    error = squares @ np.square(weights)
    constant = np.full(len(values), 1 / (weights @ weights))
    return np.asarray(np.divide(squares @ weights, error, out=constant, where=error > 0))


def halves_gap(weights: Floats, values: Floats) -> float:
    """The largest difference between the two halves of a run, in standard errors, in total weight or in any mean."""
    signs = np.where(np.arange(len(weights)) < len(weights) // 2, 1, -1)
    terms = np.vstack([(values - (values @ weights)[:, None]) * weights, weights - weights.mean()])
    return float(np.max(np.abs(terms @ signs) / np.maximum(np.linalg.norm(terms, axis=1), 1e-300)))


def pareto_k(weights: Floats) -> float:
    """The shape of the weights' upper tail. Above 0.7, estimates and their errors are unreliable.

    The tail and the threshold follow Vehtari, Simpson, Gelman, Yao and Gabry (2024, Journal of Machine Learning
    Research 25), and the estimator Zhang and Stephens (2009, Technometrics 51).
    """
    n = int(min(len(weights) / 5, 3 * math.sqrt(len(weights))))
    top = np.sort(weights)[-n - 1 :]
    excess = top[1:] - top[0]
    quartile = excess[int(n / 4 + 0.5) - 1]
    if not quartile > 1e-100 * excess[-1]:
        return math.inf
    points = 30 + int(math.sqrt(n))
    grid = 1 / excess[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-grid[:, None] * excess).mean(axis=1)
    best = grid @ normalised(n * (np.log(-grid / shapes) - shapes - 1))
    return float((n * np.log1p(-best * excess).mean() + 5) / (n + 10))
