"""Which coefficients of a Gaussian model the data put far outside their normal priors."""

import math

import numpy as np
from numpy.typing import NDArray

from prespec.stats.arguments import Floats

_FAR = 10  # prior standard deviations


def beyond_reach(response: Floats, design: Floats, mean: Floats, sd: Floats) -> NDArray[np.bool_]:
    """By their posterior means, were all that least squares leaves mere noise. None is, if that cannot be computed."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled, left = design * sd, response - design @ mean
        if not len(left) or not math.isfinite(np.square(scaled).sum() + left @ left):
            return np.zeros(len(sd), np.bool_)
    fit = np.linalg.lstsq(scaled, left)[0]
    ridge = np.vstack([scaled, math.sqrt(np.mean(np.square(left - scaled @ fit))) * np.eye(len(fit))])
    return np.asarray(np.abs(np.linalg.lstsq(ridge, np.pad(left, (0, len(fit))))[0]) > _FAR)
