"""Two-group t-tests of many features at once, each variance shrunk towards a prior fitted to them all."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, as_floats, check_count, check_length
from prespec.stats.variance_prior import fit_variance_prior


@dataclass(frozen=True, eq=False)
class ModeratedT:
    """One entry per feature, NaN where it was not tested."""

    s2_prior: Floats
    df_prior: Floats
    """Infinite where the prior replaces the feature's own variance."""
    s2_post: Floats
    se: Floats
    t: Floats
    df_total: Floats
    p: Floats
    """Two-sided, with no correction for multiplicity."""


def moderated_t(estimate: ArrayLike, variance: ArrayLike, n_case: int, n_reference: int) -> ModeratedT:
    """The moderated t of Smyth (2004) with the robust prior of Phipson et al. (2016), as in limma's `eBayes`.

    `estimate` is each feature's difference in means, and `variance` its pooled within-group variance on
    `n_case + n_reference - 2` degrees of freedom. A feature with either not finite is untested, and takes no part in
    the prior. Nothing is tested if a group is empty, no degree of freedom is left, or the median variance is 0.
    """
    estimate, variance = as_floats("estimate", estimate), as_floats("variance", variance)
    check_length("variance", variance.size, estimate.size, "estimate")
    check_count("n_case", n_case, 0)
    check_count("n_reference", n_reference, 0)
    if (variance < 0).any():
        raise UsageError("`variance` cannot be negative")

    columns = np.full((7, estimate.size), np.nan)
    tested = np.isfinite(estimate) & np.isfinite(variance)
    df = float(n_case + n_reference - 2)
    if tested.any() and min(n_case, n_reference, df) >= 1:
        own = variance[tested]
        with np.errstate(all="ignore"):  # variances at the edge of the floats end as NaN
            scale, df_prior = fit_variance_prior(own, df)
            own_share = df / (df + df_prior)
            s2_post = own_share * own + (1 - own_share) * scale
            se = np.sqrt(s2_post * (1 / n_case + 1 / n_reference))
            t = estimate[tested] / se
        # The prior cannot be worth more than all the features that it was fitted to.
        df_total = np.minimum(df + df_prior, own.size * df)
        if 0 < scale < np.inf:
            p = 2 * special.stdtr(df_total, -np.abs(t))
            columns[:, tested] = np.full(own.size, scale), df_prior, s2_post, se, t, df_total, p
    return ModeratedT(*columns)
