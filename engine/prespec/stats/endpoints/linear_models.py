"""Linear, logistic and Poisson regression on a model matrix.

What the data do not determine is NaN: an aliased coefficient, one that separation sends to infinity, the standard
error of a perfect fit. Everything else is as it would be in the limit, so a site with no events costs only itself.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from prespec.errors import UsageError, listed
from prespec.stats.arguments import Floats, Integers, as_floats, check_length
from prespec.stats.endpoints.estimability import Estimability, product
from prespec.stats.endpoints.estimates import Estimate, Inference
from prespec.stats.endpoints.likelihood import Outcomes, maximise
from prespec.stats.endpoints.model_matrix import ModelMatrix, Setting
from prespec.stats.endpoints.sandwich import Errors, WaldFit, sandwich
from prespec.stats.model_columns import whole_column

Family = Literal["linear", "logistic", "poisson"]


@dataclass(frozen=True, eq=False)
class RegressionFit:
    """Estimates are on the scale of the link. `.exp()` turns a difference into an odds or rate ratio."""

    matrix: ModelMatrix = field(repr=False)
    fit: WaldFit = field(repr=False)
    converged: bool = True
    separated: int = 0
    """Rows that are fitted perfectly in the limit. They count towards no degrees of freedom."""
    residual_df: float = math.nan
    clusters: float = math.nan
    deviance: float = math.nan
    """For a linear model, the residual sum of squares."""
    dispersion: float = math.nan
    """Pearson's chi-square over the residual df. For a linear model, the residual variance."""
    log_likelihood: float = math.nan
    """Of a logistic or Poisson model."""
    r_squared: float = math.nan
    """Of a linear model."""
    _outcomes: Outcomes | None = field(default=None, repr=False)

    def coefficients(self, level: float = 0.95) -> dict[str, Estimate]:
        return {name: self.fit.estimate(self.matrix.coefficient(name), Inference(level)) for name in self.matrix.names}

    def marginal(self, at: Mapping[str, Setting], level: float = 0.95) -> Estimate:
        """A marginal mean, as `{"arm": "active"}`, or a contrast, as `{"arm": {"active": 1, "control": -1}}`."""
        return self.fit.estimate(self.matrix.marginal(at), Inference(level))

    def wald(self, hypothesis: Floats) -> Estimate:
        """The F test of `matrix.hypothesis(term)`. `df` is the denominator's."""
        return self.fit.test(hypothesis)

    def likelihood_ratio(self, hypothesis: Floats) -> Estimate:
        """The chi-square test of `matrix.hypothesis(term)`, which takes rows as independent. It survives separation."""
        if self._outcomes is None:
            raise UsageError("a linear model has no likelihood-ratio test here", "use `wald`")
        sides = self._outcomes.sides
        if not (len(hypothesis) and self.converged) or abs(sides.sum()) == len(sides):
            return Estimate()
        if (null := maximise(product(self.matrix.values, Estimability.of(hypothesis).null), self._outcomes)) is None:
            return Estimate()
        square = max(null.deviance - self.deviance, 0.0)
        return Estimate(square, df=len(hypothesis), p=float(chdtrc(len(hypothesis), square)))


def regression(
    matrix: ModelMatrix,
    response: ArrayLike,
    family: Family = "linear",
    *,
    exposure: ArrayLike | None = None,
    errors: Errors | None = None,
    clusters: ArrayLike | None = None,
) -> RegressionFit:
    """Least squares, or maximum likelihood with the logit or log link (McCullagh and Nelder, 1989).

    The logarithm of `exposure` is a Poisson model's offset. `errors` is `classical` by default, or `hc1` with
    `clusters`, a label for each row. Intervals are Wald's: t on the residual df for a linear model, normal for the
    others, and t on one less than the number of clusters for any clustered model. No value may be missing.
    """
    rows = len(matrix.values)
    errors = errors or ("classical" if clusters is None else "hc1")
    _check_choices(family, errors, exposed=exposure is not None, clustered=clusters is not None)
    values, offset = _response(response, family, rows), _offset(exposure, rows)
    codes = None if clusters is None else _clusters(clusters, rows)
    outcomes = None if family == "linear" else Outcomes(family, values, offset)
    nothing = WaldFit(Estimability.of(matrix.values[:0]), np.zeros(0), np.zeros((0, 0)))
    unfitted = RegressionFit(matrix, nothing, _outcomes=outcomes)
    if not rows:
        return unfitted
    if outcomes is None:
        return _least_squares(unfitted, values, errors, codes)
    return _most_likely(unfitted, outcomes, errors, codes)


def _least_squares(model: RegressionFit, values: Floats, errors: Errors, clusters: Integers | None) -> RegressionFit:
    if not np.abs(values).max() < 1e150:
        raise UsageError("the response is too large to square", "change its units")
    basis, space = model.matrix.space.orthonormal(model.matrix.values)
    middle = float(values.mean() if np.ptp(values) else values[0])
    centred = values - middle
    coefficients = centred @ basis
    coefficients += (centred - basis @ coefficients) @ basis  # recovers what rounding took from the orthogonality
    residuals = centred - basis @ coefficients
    coefficients[0] += middle / basis[0, 0]
    total, left = float(np.square(centred - centred.mean()).sum()), float(residuals @ residuals)
    if left <= 1e-19 * total + 1e-31 * len(values) * middle**2:  # all that rounding leaves of a perfect fit
        residuals, left = np.zeros(len(values)), 0.0
    model = replace(model, deviance=left, r_squared=max(1 - left / total, 0.0) if total else math.nan)
    return _with_errors(model, WaldFit(space, coefficients, np.zeros(0)), basis, residuals, errors, clusters)


def _most_likely(model: RegressionFit, outcomes: Outcomes, errors: Errors, clusters: Integers | None) -> RegressionFit:
    if (best := maximise(model.matrix.values, outcomes, model.matrix.space)) is None:
        return replace(model, converged=False)
    likelihood = outcomes.log_likelihood(best.deviance)
    model = replace(model, separated=int((~best.rows).sum()), deviance=best.deviance, log_likelihood=likelihood)
    if not best.rows.any():
        return model
    residuals, weights = outcomes[best.rows].residuals_and_weights(best.predictor)
    roots = np.sqrt(np.maximum(weights, 1e-280))
    fit = WaldFit(best.space, best.coefficients, np.zeros(0))
    clusters = None if clusters is None else clusters[best.rows]
    return _with_errors(model, fit, best.basis * roots[:, None], residuals / roots, errors, clusters)


def _with_errors(
    model: RegressionFit, fit: WaldFit, columns: Floats, residuals: Floats, errors: Errors, clusters: Integers | None
) -> RegressionFit:
    """Columns and residuals are standardised by the weights, so that every family is treated alike."""
    residual_df, linear = len(columns) - columns.shape[1], model._outcomes is None
    dispersion = float(residuals @ residuals) / residual_df if residual_df else math.nan
    df, count = residual_df if linear else math.inf, math.nan
    if clusters is not None:
        present = np.bincount(clusters) > 0
        clusters, count = (np.cumsum(present) - 1)[clusters], int(present.sum())
        df = count - 1
    covariance = np.linalg.inv(columns.T @ columns) * (np.nan_to_num(dispersion) if linear else 1)
    if errors != "classical":
        fit = replace(fit, least_variance=1e-14 * float(covariance.diagonal().max()))
        if residual_df and df:
            covariance, unseen = sandwich(columns, residuals, errors, clusters)
            fit = replace(fit, unseen=unseen, least_variance=fit.least_variance + 1e-14 * float(covariance.trace()))
        else:
            covariance = np.zeros_like(covariance)
    fit = replace(fit, covariance=covariance, df=lambda _: df)
    return replace(model, fit=fit, residual_df=residual_df, dispersion=dispersion, clusters=count)


def _check_choices(family: str, errors: str, *, exposed: bool, clustered: bool) -> None:
    for name, given, choices in (("family", family, get_args(Family)), ("errors", errors, get_args(Errors))):
        if given not in choices:
            raise UsageError(f"`{name}` must be one of {listed(choices)}")
    if exposed and family != "poisson":
        raise UsageError("only a Poisson model has an `exposure`")
    if clustered and errors not in ("hc0", "hc1"):
        raise UsageError("with `clusters`, `errors` must be `hc0` or `hc1`")


def _response(given: ArrayLike, family: Family, rows: int) -> Floats:
    check_length("response", len(values := as_floats("response", given)), rows, "row")
    if not np.isfinite(values).all():
        raise UsageError("the response holds a missing or infinite value", "leave such rows out first")
    if family == "logistic" and ((values != 0) & (values != 1)).any():
        raise UsageError("the response of a logistic model must be 0 or 1")
    if family == "poisson" and ((values < 0) | (values > 2**53) | (values != np.floor(values))).any():
        raise UsageError("the response of a Poisson model must be counts")
    return values


def _offset(exposure: ArrayLike | None, rows: int) -> Floats:
    if exposure is None:
        return np.zeros(rows)
    check_length("exposure", len(values := as_floats("exposure", exposure)), rows, "row")
    if not (np.isfinite(values) & (values > 0)).all():
        raise UsageError("every `exposure` must be a positive number", "give it as it is, and not as its logarithm")
    return np.log(values)


def _clusters(given: ArrayLike, rows: int) -> Integers:
    check_length("clusters", len(codes := whole_column({"clusters": given}, "clusters", labels=True)), rows, "row")
    if (codes < 0).any():
        raise UsageError("`clusters` holds a missing label", "leave such rows out first")
    return codes
