"""Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018, arXiv:1804.06788).

Parameters are drawn from the prior and data from the parameters. Each true value's rank in the posterior is then
uniform. The log-likelihood is ranked too, which catches a posterior that ignores the data, or whose effects do not
belong together (Modrak and others, 2023, Bayesian Analysis).
"""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from prespec.stats.variance.components import component
from prespec.stats.variance.joint import JointPrior
from prespec.stats.variance.posterior import variance_posterior
from prespec.stats.variance.trees import Variance, Weight, prior_tree

FAMILIES = ["gaussian", "binomial", "poisson"]
ROWS = np.arange(12)
X = np.cos(ROWS)
SIZE = {"gaussian": None, "binomial": 1 + ROWS % 5, "poisson": 0.4 + ROWS % 4 * 0.75}
COEFFICIENTS = {"intercept": (-0.5, 1.0), "x": (0.3, 0.5)}
RANKED = 99


def design(family, full):
    """One component, or an iid and a walk under a PC split."""
    parts = [component("a", ROWS % 6), component("b", ROWS // 3, model="rw1")][: 1 + full]
    items, weights, root = (["s = (b, a)"], {"s": Weight("pc0", 0.2)}, "s") if full else (["(a)"], {}, "a")
    variances = {root: Variance("pc", (2.5, 0.05))}
    if family == "gaussian":
        items, variances = [*items, "(eps)"], variances | {"eps": Variance("invgam", (3, 1))}
    names = [part.name for part in parts]
    return parts, prior_tree("; ".join(items), names, family=family, weights=weights, variances=variances)


def law(family, parts, theta, coefficients, effects):
    """The response's distribution, and its arguments, for each of some draws."""
    eta = coefficients["intercept"][:, None] + coefficients["x"][:, None] * X
    eta = eta + sum(effects[part.name][:, part.index] for part in parts)
    if family == "gaussian":
        return stats.norm, (eta, np.exp(theta[:, -1:] / 2))
    if family == "binomial":
        return stats.binom, (SIZE[family], expit(eta))
    return stats.poisson, (SIZE[family] * np.exp(eta),)


def quantities(family, parts, response, theta, coefficients, effects):
    distribution, arguments = law(family, parts, theta, coefficients, effects)
    fit = (distribution.logpdf if family == "gaussian" else distribution.logpmf)(response, *arguments).sum(axis=1)
    return np.column_stack([theta, *coefficients.values(), *(effects[part.name][:, 0] for part in parts), fit])


def calibration(family, replicates, *, full=False, spread=1.0):
    """The least p-value against uniform ranks, with Bonferroni's correction. `spread` makes the true effects wider."""
    # The data have their own stream, so that they stay the same when the sampler changes.
    rng, sampler = np.random.default_rng([1, FAMILIES.index(family), full]).spawn(2)
    parts, tree = design(family, full)
    size = {"gaussian": {}, "binomial": {"trials": SIZE[family]}, "poisson": {"exposure": SIZE[family]}}[family]
    options, ranks = {"fixed": {"x": X}, "coefficients": COEFFICIENTS, **size}, []
    for theta in JointPrior(tree, parts, len(ROWS)).draw(replicates, rng)[:, None]:
        theta[:, : len(parts)] += 2 * np.log(spread)
        coefficients = {name: rng.normal(*prior, 1) for name, prior in COEFFICIENTS.items()}
        effects = {
            part.name: np.exp(theta[0, at] / 2) * rng.normal(size=(1, part.factor.shape[1])) @ part.factor.T
            for at, part in enumerate(parts)
        }
        distribution, arguments = law(family, parts, theta, coefficients, effects)
        response = np.ravel(distribution.rvs(*arguments, random_state=rng))
        fit = variance_posterior(response, parts, tree, family=family, draws=200, rng=sampler, **options)
        assert fit.converged, fit.problem
        truth = quantities(family, parts, response, theta, coefficients, effects)
        ranks.append((quantities(family, parts, response, *fit.resample(RANKED, sampler)) < truth).sum(axis=0))
    uniform = (np.array(ranks) + rng.random(np.shape(ranks))) / (RANKED + 1)
    # Folding the ranks about their middle shows a posterior that is too narrow or too wide.
    columns = [*uniform.T, *np.abs(2 * uniform.T - 1)]
    return min(stats.kstest(column, "uniform").pvalue for column in columns) * len(columns)


@pytest.mark.parametrize("family", FAMILIES)
def test_true_values_have_uniform_ranks(family):
    assert calibration(family, 16) > 0.01


def test_effects_wider_than_the_prior_says_are_caught():
    assert calibration("gaussian", 60, spread=8) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_true_values_have_uniform_ranks_under_a_pc_split(family):
    assert calibration(family, 150, full=True) > 0.01


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_effects_four_times_as_wide_as_the_prior_says_are_caught(family):
    assert calibration(family, 60, spread=4) < 0.01
