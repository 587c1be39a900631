"""Choose the scale of a PC prior from a plausible range of effects (Hem, Fuglstad and Riebler, 2024).

By quadrature rather than simulation, so the answer does not depend on a seed.
"""

import math
from dataclasses import dataclass
from typing import Literal

from prespec.errors import UsageError, suggestion
from prespec.stats.arguments import check_share

_RANGES = {"log": (0, 1, math.inf), "identity": (-math.inf, 0, math.inf), "logit": (0, 0.5, 1)}
"""Per link: the least value, the value of no effect, and the greatest."""


@dataclass(frozen=True)
class PCScale:
    """The prior P(sigma > `scale`) = `probability`, and the interval that it achieves."""

    scale: float
    probability: float
    lower: float
    upper: float


def pc_scale(
    lower: float,
    upper: float,
    *,
    coverage: float = 0.95,
    probability: float = 0.05,
    link: Literal["log", "identity", "logit"] = "log",
) -> PCScale:
    """The U for which f(x) has about the equal-tailed interval (lower, upper), f being the inverse of `link`.

    Here x ~ N(0, sigma^2) and sigma ~ PC(U, probability). The interval is always (f(-h), f(h)), so a lopsided one
    cannot be met, and the sum of the absolute misses is minimised. For the log link that meets `upper` exactly.
    For the others a whole range of h ties, and the one that misses both ends equally is taken.
    """
    check_share("coverage", coverage)
    check_share("probability", probability)
    if link not in _RANGES:
        raise UsageError(f"there is no link `{link}`", suggestion(link, _RANGES))
    least, neutral, most = _RANGES[link]
    if not least < lower < neutral < upper < most:
        raise UsageError(
            f"with the {link} link the interval needs {least} < lower < {neutral} < upper < {most}, "
            f"not ({lower}, {upper})"
        )
    half = upper / 2 - lower / 2
    if link == "log":
        reach, achieved = math.log(upper), (1 / upper, float(upper))
    elif link == "logit":
        reach, achieved = 2 * math.atanh(2 * half), (0.5 - half, 0.5 + half)
    else:
        reach, achieved = half, (-half, half)
    return PCScale(-math.log(probability) * reach / _half_width(coverage), probability, *achieved)


def _half_width(coverage: float) -> float:
    """The `coverage` quantile of |x| when sigma is a standard exponential."""
    import numpy as np
    from scipy.optimize import brentq
    from scipy.special import erf, erfc

    # In log sigma the integrand is analytic and dies away at both ends, so the trapezoid rule is exact to rounding.
    step = 0.05
    sigma = np.exp(np.arange(-80, 6, step))
    weights = step * sigma * np.exp(-sigma)

    def excess(log_width: float) -> float:
        scaled = math.exp(log_width) / (sigma * math.sqrt(2))
        return float(weights @ erf(scaled) - coverage if coverage < 0.5 else 1 - coverage - weights @ erfc(scaled))

    if coverage < 1e-12:
        raise UsageError(f"`coverage` is too small to use: {coverage}")
    return math.exp(brentq(excess, -50, 10, xtol=1e-14))
