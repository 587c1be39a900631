"""Binomial and Poisson posteriors, against brute-force quadrature, closed forms and the reference cases."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

from prespec.errors import UsageError
from prespec.stats.variance.components import component
from prespec.stats.variance.counts import CountLikelihood
from prespec.stats.variance.model import LatentModel
from prespec.stats.variance.posterior import variance_posterior
from prespec.stats.variance.trees import Variance, prior_tree
from prior_cases import assert_exact, read_case


def likelihood(family, response, size, parts, *, mean=0.0, sd=1000.0, intercept=True):
    fixed = np.ones((len(response), int(intercept)))
    priors = [np.full(fixed.shape[1], value, float) for value in (mean, sd)]
    response, size = np.asarray(response, float), np.broadcast_to(size, len(response)).astype(float)
    return CountLikelihood(LatentModel(response, fixed, ["intercept"] * intercept, *priors, tuple(parts), family, size))


def log_mass(family, response, size, eta):
    if family == "binomial":
        return stats.binom.logpmf(response, size, expit(eta)).sum(axis=-1)
    return stats.poisson.logpmf(response, size * np.exp(eta)).sum(axis=-1)


def normal_grid(dimension, points):
    """The trapezoid rule for independent standard normals: nodes, and log weights."""
    axis = np.linspace(-5.5, 5.5, points)
    nodes = np.stack(np.meshgrid(*[axis] * dimension), axis=-1).reshape(-1, dimension)
    return nodes, (stats.norm.logpdf(nodes) + np.log(axis[1] - axis[0])).sum(axis=1)


TINY = {
    "an effect for each row": ([component("a", [0, 1, 2])], 1.0),
    "groups of rows": ([component("a", [0, 1, 1], sum_to_zero=False)], 1.0),
    "a level without rows": ([component("a", [0, 2, 2])], 1.0),
    "crossed components": ([component("a", [0, 1, 1]), component("b", [0, 0, 1], model="rw1")], 0.8),
    "no iid component": ([component("a", [0, 1, 2], model="rw1")], 1.0),
    "a tight intercept": ([component("a", [0, 1, 2])], 0.1),
    "no intercept": ([component("a", [0, 1, 2])], None),
    "one level for each row alone": ([component("a", [0, 1, 2], sum_to_zero=False)], None),
}


@pytest.mark.parametrize("name", TINY)
@pytest.mark.parametrize(("family", "size"), [("binomial", [4, 1, 6]), ("poisson", [0.6, 1.9, 0.25])])
def test_weights_and_effects_match_brute_force_quadrature(name, family, size):
    (parts, sd), response, size, n = TINY[name], np.array([0, 1, 3]), np.array(size), 6000
    sigma = np.array([1.2, 0.5])[: len(parts)]
    widths = [part.factor.shape[1] for part in parts]
    nodes, log_weight = normal_grid(sum(widths) + bool(sd), 37)
    *blocks, last = np.split(nodes, np.cumsum(widths), axis=1)
    effects = [scale * z @ part.factor.T for scale, z, part in zip(sigma, blocks, parts, strict=True)]
    fixed = -0.3 + (sd or 0) * last
    eta = fixed.sum(axis=1, keepdims=True) + sum(u[:, part.index] for u, part in zip(effects, parts, strict=True))
    log_weight += log_mass(family, response, size, eta)
    exact = np.hstack([fixed, *effects])

    rng = np.random.default_rng(1)
    model = likelihood(family, response, size, parts, mean=-0.3, sd=sd or 1, intercept=bool(sd))
    theta = np.tile(2 * np.log(sigma), (n, 1))
    estimate, keep = model.sample(theta, rng)
    coefficients, latent = model.effects(theta, keep, rng)
    found = np.hstack([coefficients, *latent.values()])
    ratio = np.exp(estimate - logsumexp(log_weight))
    assert abs(ratio.mean() - 1) < 4 * ratio.std() / np.sqrt(n) < 0.05
    for power in (1, 2):
        errors = ratio[:, None] * (found**power - np.exp(log_weight - logsumexp(log_weight)) @ exact**power)
        assert np.all(np.abs(errors.mean(axis=0)) < 4 * errors.std(axis=0) / np.sqrt(n))


def test_fractional_exposures_give_the_posterior_that_quadrature_does():
    # Cut to whole numbers, these exposures would be 0, 1, 0 and 2.
    response, exposure, group = np.array([1, 2, 5, 9]), np.array([0.6, 1.9, 0.35, 2.5]), np.array([0, 0, 1, 1])
    nodes, log_weight = normal_grid(2, 121)
    sigma = (np.arange(60)[:, None] + 0.5) / 20
    eta = nodes[:, :1] + (sigma * nodes[:, 1])[:, :, None] * np.array([1, -1])[group] / np.sqrt(2)
    mass = np.exp(log_weight + log_mass("poisson", response, exposure, eta) + stats.halfnorm.logpdf(sigma, scale=0.7))
    mass /= mass.sum()

    tree = prior_tree("(g)", ["g"], family="poisson", variances={"g": Variance("hn", (0.7,))})
    fit = variance_posterior(
        response,
        [component("g", group)],
        tree,
        family="poisson",
        exposure=exposure,
        coefficients={"intercept": (0, 1)},
        rng=np.random.default_rng(2),
    )
    for values, exact in ((np.exp(fit.log_variances[:, 0] / 2), sigma), (fit.coefficients["intercept"], nodes[:, 0])):
        found = fit.summary(values)
        assert found.mean == pytest.approx((mass * exact).sum(), abs=4 * found.mean_error)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_without_events_the_variance_keeps_its_prior_and_the_intercept_is_half_normal(family):
    tree = prior_tree("(g)", ["g"], family=family, variances={"g": Variance("pc", (3, 0.05))})
    size = {"trials" if family == "binomial" else "exposure": np.full(30, 5)}
    fit = variance_posterior(
        np.zeros(30), [component("g", np.arange(30))], tree, family=family, rng=np.random.default_rng(3), **size
    )
    sigma, intercept = fit.summary(np.exp(fit.log_variances[:, 0] / 2)), fit.summary(fit.coefficients["intercept"])
    # The data cut the intercept's prior off near -7, not at 0, which moves its mean by about 5.
    assert sigma.mean == pytest.approx(3 / -np.log(0.05), abs=4 * sigma.mean_error)
    assert intercept.mean == pytest.approx(stats.truncnorm.mean(-np.inf, -0.007) * 1000, abs=4 * intercept.mean_error)


def test_under_separation_a_coefficient_is_bounded_by_its_prior_alone():
    treated = np.arange(24) % 2
    fit = variance_posterior(
        np.where(treated, 10, np.arange(24) // 2 % 4 + 3),
        [component("g", np.arange(24) // 4)],
        fixed={"treated": treated},
        family="binomial",
        trials=np.full(24, 10),
        rng=np.random.default_rng(4),
    )
    found = fit.summary(fit.coefficients["treated"])
    assert found.mean == pytest.approx(stats.truncnorm.mean(0.005, np.inf) * 1000, abs=4 * found.mean_error)
    assert found.sd == pytest.approx(stats.halfnorm.std() * 1000, rel=0.05)


def test_huge_counts_give_the_likelihood_of_their_logarithms():
    rng = np.random.default_rng(5)
    response = np.round(1e9 * np.exp(rng.normal(size=20)))
    model = likelihood("poisson", response, 1.0, [component("g", np.arange(20), sum_to_zero=False)], sd=30)
    ratio = np.exp(
        model.log_marginal(np.zeros((2000, 1)), rng)
        - stats.multivariate_normal.logpdf(np.log(response), cov=np.eye(20) + 900)
        + np.log(response).sum()
    )
    assert abs(ratio.mean() - 1) < 4 * ratio.std() / np.sqrt(2000) < 0.03


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("counts", [[0] * 12, [0, 9] * 6, [0, 10**9, 3] * 4])
@pytest.mark.parametrize("levels", [12, 5])
def test_extreme_variances_give_finite_weights_and_no_warning(family, counts, levels):
    rows = np.arange(12)
    parts = [component("a", rows % levels), component("b", rows % 4), component("c", rows % 4, model="rw1")]
    theta = np.stack(np.meshgrid(*[[-1e4, -60, 0, 12, 60, 1e4]] * 3), axis=-1).reshape(-1, 3)
    log_weight, keep = likelihood(family, counts, max(*counts, 1), parts).sample(theta, np.random.default_rng(6))
    assert np.isfinite(log_weight).all()
    assert np.isfinite(keep).all()


def test_the_same_seed_gives_the_same_draws_whatever_the_order_of_the_rows():
    rng = np.random.default_rng(7)
    response, group, theta = rng.poisson(2, 30), np.arange(30) % 6, rng.normal(size=(9, 1))
    first, second = (
        likelihood("poisson", response[rows], 1.5, [component("g", group[rows])]).sample(
            theta, np.random.default_rng(8)
        )
        for rows in (np.arange(30), rng.permutation(30))
    )
    np.testing.assert_allclose(np.column_stack(first), np.column_stack(second), rtol=1e-10)


def test_any_one_draw_can_be_made_again_without_the_others():
    rng, rows = np.random.default_rng(12), np.arange(30)
    model = likelihood(
        "poisson", rng.poisson(2, 30), 1.5, [component("g", rows), component("t", rows // 6, model="rw2")]
    )
    theta, chosen = rng.normal(size=(40, 2)), [31, 4, 4]
    keep = model.sample(theta, rng)[1]
    coefficients, effects = model.effects(theta[chosen], keep[chosen], rng)
    np.testing.assert_allclose(coefficients, keep[chosen, :1], atol=1e-9)
    np.testing.assert_allclose(effects["t"], model.effects(theta, keep, rng)[1]["t"][chosen], atol=1e-9)


def test_an_effect_for_each_of_many_rows_needs_little_memory_and_has_even_weights():
    rng = np.random.default_rng(9)
    response = rng.poisson(np.exp(0.7 * rng.normal(size=20_000) - 1))
    tracemalloc.start()
    try:
        model = likelihood("poisson", response, 1.0, [component("row", np.arange(20_000))])
        found = model.log_marginal(np.full((12, 1), np.log(0.49)), rng)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100e6  # one matrix over the rows would take 3,200 MB
    assert np.std(found) < 0.7


def test_a_model_too_large_for_the_dense_block_is_refused():
    rows = np.arange(3000)
    with pytest.raises(UsageError, match="too large"):
        likelihood("poisson", rows % 3, 1.0, [component("a", rows), component("b", rows[::-1])])


def test_a_correction_that_is_too_noisy_fails_the_diagnostics():
    # Forty wide effects in the dense block, each seen through one binary outcome, are far from normal.
    rows = np.arange(40)
    part = component("g", rows, model="generic0", precision=np.eye(40))
    tree = prior_tree("(g)", ["g"], family="binomial", variances={"g": Variance("invgam", (20, 20 * 400))})
    options = {"family": "binomial", "trials": np.ones(40), "draws": 200, "budget": 8000}
    fit = variance_posterior(rows % 2, [part], tree, rng=np.random.default_rng(10), **options)
    assert not fit.converged
    assert np.isnan(fit.summary(fit.log_variances[:, 0]).mean)


@cache
def neonatal(folder, name, draws):
    _, data, parts, tree = read_case(folder, name)
    return variance_posterior(
        data.y,
        parts,
        tree,
        fixed={"urban": data.urban},
        family="binomial",
        trials=data.Ntrials,
        draws=draws,
        rng=np.random.default_rng(11),
    )


@pytest.mark.parametrize(
    ("name", "draws"),
    [
        ("neonatal1", 2000),
        pytest.param("neonatal1", 10_000, marks=pytest.mark.slow),
        pytest.param("neonatal2", 10_000, marks=pytest.mark.slow),
    ],
)
def test_the_neonatal_posteriors_match_the_exact_ones(shared, name, draws):
    folder = shared / "reference" / "prior-trees"
    fit = neonatal(folder, name, draws)
    assert_exact(fit, folder, name, at_least=8)


@pytest.mark.parametrize("draws", [2000, pytest.param(10_000, marks=pytest.mark.slow)])
def test_the_heavy_tail_of_the_county_split_is_visited(shared, draws):
    fit = neonatal(shared / "reference" / "prior-trees", "neonatal1", draws)
    mass, error = fit.probability(np.abs(fit.log_variances[:, 1] - fit.log_variances[:, 2]) > 30)
    assert mass == pytest.approx(0.025, abs=4 * error + 0.0005)  # the reference is rounded
    assert mass - 2 * error > 0.012  # what Hamiltonian Monte Carlo on the log-variances finds
