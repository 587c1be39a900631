"""The Gaussian posterior against exact reference values, dense normal densities and closed forms."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from prespec.errors import UsageError
from prespec.stats.variance.components import component
from prespec.stats.variance.diagnostics import pareto_k
from prespec.stats.variance.gaussian import GaussianLikelihood
from prespec.stats.variance.model import LatentModel
from prespec.stats.variance.posterior import variance_posterior
from prespec.stats.variance.trees import Variance, Weight, prior_tree
from prior_cases import assert_exact, read_case

CASES = ["latin1", "latin2", "latin3", "latin_pcm", "latin_default", "latin1_scaled", "wheat1"]
SHORT_TAIL = pytest.mark.xfail(
    strict=True, reason="the reference has 2.5% below sigma[eps] = 0.844, where plain weighting of prior draws finds 4%"
)
GROUPS = np.arange(48) % 8


def rng(seed=1):
    return np.random.default_rng(seed)


def one_way():
    return rng().normal(size=8)[GROUPS] + rng(2).normal(size=48), [component("g", GROUPS)]


def reference_fit(folder, name, seed=1):
    case, data, parts, tree = read_case(folder, name)
    fixed = {name: data[name] for name in case["fixed"] if name != "intercept"}
    return variance_posterior(data["y"], parts, tree, fixed=fixed, rng=rng(seed))


@pytest.mark.parametrize("name", [*CASES, pytest.param("wheat2", marks=SHORT_TAIL)])
def test_posterior_matches_the_exact_reference(shared, name):
    folder = shared / "reference" / "prior-trees"
    fit = reference_fit(folder, name)
    assert fit.converged
    assert fit.ess >= 4000
    assert_exact(fit, folder, name)


def test_wheat2_matches_prior_draws_weighted_by_the_likelihood(shared):
    """This needs no adaptation, and so cannot miss the ridge where a genetic effect stands in for the residual."""
    fit = reference_fit(shared / "reference" / "prior-trees", "wheat2")
    theta = fit.prior.draw(30_000, rng(2))
    weights = np.exp(fit._likelihood.log_marginal(theta, rng()))
    weights /= weights.sum()
    for plain, adapted in zip(np.exp(theta.T / 2), np.exp(fit.log_variances.T / 2), strict=True):
        for power in 1, 2:
            expected, ours = weights @ plain**power, fit.summary(adapted**power)
            error = np.hypot(ours.mean_error, np.linalg.norm(weights * (plain**power - expected)))
            assert abs(ours.mean - expected) < 4 * error


def test_a_sharp_residual_beside_a_vague_component_matches_the_closed_form():
    """Balanced one-way data: the likelihood depends on two sums of squares, and Dirichlet(2) is uniform."""
    groups = np.arange(50_000) % 5
    y = 3 * rng().normal(size=5)[groups] + rng(2).normal(size=50_000)
    means = np.bincount(groups, y) / 10_000
    eps, t = np.sum((y - means[groups]) ** 2) / 49_995, np.linspace(-8, 16, 20_001)
    between = eps + 10_000 * np.exp(t)  # eps is known to 0.6%, so it is held at its estimate
    density = between**-2 * np.exp(-50_000 * means.var() / (2 * between) + t) / (eps + np.exp(t)) ** 2
    expected = np.interp([0.025, 0.5, 0.975], density.cumsum() / density.sum(), t)
    fit = variance_posterior(y, [component("g", groups)], rng=rng())
    ours = fit.summary(fit.log_variances[:, 0])
    gaps = np.abs([ours.low, ours.median, ours.high] - expected)
    assert np.all(gaps < 4 * np.array([ours.low_error, ours.mc_error, ours.high_error]))


def mixed_model(rows, *, centred=True, iid=True):
    """Unbalanced, with empty levels, a free trend and a centred full-rank generic0. 14 rows are fewer than levels."""
    draw = rng(rows)
    precision = np.cov(draw.normal(size=(5, 12)))
    parts = [
        component("a", draw.integers(0, 8, rows), levels=9, model="iid" if iid else "rw1", sum_to_zero=centred),
        component("t", np.arange(rows) % 7, model="rw2"),
        component("k", np.arange(rows) % 5, model="generic0", precision=precision, sum_to_zero=True, scale=False),
    ]
    fixed = np.column_stack([np.ones(rows), draw.normal(size=rows)])
    model = LatentModel(
        draw.normal(size=rows), fixed, ("intercept", "x"), np.array([1.0, -2]), np.array([3, 0.5]), parts
    )
    centring = np.eye(5) - 1 / 5
    covariances = [part.factor @ part.factor.T for part in parts[:2]] + [centring @ np.linalg.inv(precision) @ centring]
    return model, covariances


def dense(model, covariances, theta):
    """Each component's covariance, with a free direction's not scaled by its variance; and the rows'."""
    levels = [
        np.exp(t) * matrix + 1e6 * part.free @ part.free.T
        for part, matrix, t in zip(model.components, covariances, theta, strict=False)
    ]
    rows = model.fixed * model.fixed_sd**2 @ model.fixed.T + np.exp(theta[-1]) * np.eye(len(model.response))
    for part, matrix in zip(model.components, levels, strict=True):
        rows = rows + matrix[np.ix_(part.index, part.index)]
    return levels, rows


@pytest.mark.parametrize("rows", [14, 60])
@pytest.mark.parametrize(("centred", "iid"), [(True, True), (False, True), (False, False)])
def test_marginal_likelihood_is_the_dense_normal_density(rows, centred, iid):
    model, covariances = mixed_model(rows, centred=centred, iid=iid)
    theta = np.vstack([rng().normal(size=(5, 4)), -60 * np.eye(3, 4)])
    mean = model.fixed @ model.fixed_mean
    expected = [stats.multivariate_normal.logpdf(model.response, mean, dense(model, covariances, t)[1]) for t in theta]
    # The dense covariance has a condition number near 1e8, which limits the reference.
    assert GaussianLikelihood(model).log_marginal(theta, rng()) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("rows", [6, 16])
@pytest.mark.parametrize("theta", [(0, 0, -60), (0, -60, -60), (-60, 0, -30), (30, 0, -10), (0, 0, -30)])
def test_a_tiny_residual_variance_agrees_with_rational_arithmetic(rows, theta):
    first, second, y = np.arange(rows) % 6, np.arange(rows) % 5, rng().normal(size=rows)
    parts = [component("a", first), component("b", second)]
    model = LatentModel(y, np.ones((rows, 1)), ("intercept",), np.zeros(1), np.ones(1), parts)
    a, b, eps = map(Fraction, np.exp(theta))
    matrix = 1 + a * ((first[:, None] == first) - Fraction(1, 6)) + b * ((second[:, None] == second) - Fraction(1, 5))
    matrix, left, deviance = matrix + eps * np.eye(rows, dtype=int), np.array([Fraction(v) for v in y]), 0
    for at in range(rows):
        deviance += np.log(2 * np.pi * float(matrix[at, at])) + float(left[at] ** 2 / matrix[at, at])
        ratios = matrix[at] / matrix[at, at]
        left, matrix = left - ratios * left[at], matrix - np.outer(ratios, matrix[at])
    ours = GaussianLikelihood(model).log_marginal(np.array([theta], dtype=float), rng())
    assert ours[0] == pytest.approx(-deviance / 2, rel=1e-5)


@pytest.mark.parametrize("rows", [14, 60])
def test_effects_follow_their_conditional_normal(rows):
    model, covariances = mixed_model(rows)
    theta, n = np.array([0.3, -0.5, 0.1, -1.0]), 4000
    _, effects = GaussianLikelihood(model).effects(np.tile(theta, (n, 1)), np.empty((n, 2)), rng())
    levels, covariance = dense(model, covariances, theta)
    for part, matrix in zip(model.components, levels, strict=True):
        gain = np.linalg.solve(covariance, matrix[part.index]).T
        sd = np.sqrt(np.diag(matrix - gain @ matrix[part.index]))
        gap = effects[part.name].mean(axis=0) - gain @ (model.response - model.fixed @ model.fixed_mean)
        assert np.abs(gap / sd).max() < 4 / np.sqrt(n)
        assert effects[part.name].std(axis=0) == pytest.approx(sd, rel=4 / np.sqrt(2 * n))
        assert np.abs(effects[part.name].sum(axis=1)).max() < 1e-8


def test_a_free_trend_is_not_scaled_by_a_vanishing_variance():
    y = 2.0 * GROUPS + rng().normal(size=48) / 10
    tree = prior_tree("(t); (eps)", ["t"])
    fit = variance_posterior(y, [component("t", GROUPS, model="rw2")], tree, draws=500, rng=rng())
    assert fit.summary(np.exp(fit.log_variances[:, 0] / 2)).median < 0.1
    _, coefficients, effects = fit.resample(200, rng())
    assert np.diff(effects["t"].mean(axis=0)) == pytest.approx(2, abs=0.1)
    assert list(coefficients) == ["intercept"]


def test_the_heavy_tail_of_a_pc_split_gets_its_mass():
    y = np.cumsum(rng(3).normal(size=48))
    far = prior_tree(
        "s = (g, eps)", ["g"], weights={"s": Weight("pc0", 0.25)}, variances={"s": Variance("pc", (3, 0.05))}
    )
    parts = [component("g", np.arange(48), model="rw1")]
    fit = variance_posterior(y, parts, far, rng=rng())
    theta = fit.prior.draw(20_000, rng(2))
    model = LatentModel(y, np.ones((48, 1)), ("intercept",), np.zeros(1), np.array([1000.0]), parts)
    weights = np.exp(GaussianLikelihood(model).log_marginal(theta, rng()))
    weights /= weights.sum()
    beyond = theta[:, 0] - theta[:, 1] > 37
    expected = weights @ beyond
    value, error = fit.probability(fit.log_variances[:, 0] - fit.log_variances[:, 1] > 37)
    assert expected > 0.02
    assert abs(value - expected) < 4 * np.hypot(error, np.linalg.norm(weights * (beyond - expected)))


def test_a_slope_has_prior_standard_deviation_1000_by_default():
    fit = variance_posterior(*one_way(), fixed={"x": np.zeros(48)}, rng=rng())
    assert fit.summary(fit.coefficients["x"]).sd == pytest.approx(1000, rel=0.05)


def test_monte_carlo_errors_match_the_spread_over_seeds():
    found = []
    for seed in range(40):
        fit = variance_posterior(*one_way(), draws=500, rng=rng(seed))
        sigma = np.exp(fit.log_variances[:, 0] / 2)
        s, (p, error) = fit.summary(sigma), fit.probability(sigma > 0.7)
        found.append(
            [[s.mean, s.median, s.low, s.high, p], [s.mean_error, s.mc_error, s.low_error, s.high_error, error]]
        )
    values, errors = np.transpose(found, (1, 0, 2))
    # A standard deviation from 40 runs is itself uncertain by 11%.
    assert values.std(axis=0, ddof=1) / errors.mean(axis=0) == pytest.approx(1, abs=0.35)


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_scale_and_offset_change_only_the_units(scale, offset):
    y, parts = one_way()
    plain = variance_posterior(y, parts, rng=rng())
    moved = variance_posterior(y * scale + offset, parts, coefficients={"intercept": (0, 1e15)}, rng=rng(2))
    ours, theirs = (
        moved.summary(moved.log_variances[:, 0] - 2 * np.log(scale)),
        plain.summary(plain.log_variances[:, 0]),
    )
    assert abs(ours.median - theirs.median) < 4 * np.hypot(ours.mc_error, theirs.mc_error)


def test_the_same_seed_gives_the_same_draws():
    first, second = (variance_posterior(*one_way(), draws=100, rng=rng()) for _ in range(2))
    assert np.array_equal(first.weights, second.weights)
    assert first.probability(first.weights < 0)[1] > 0


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        (one_way()[0], {"budget": 1000}, "budget"),
        (np.full(48, 3.3), {}, "exactly"),
        (np.zeros(48), {}, "exactly"),
        (np.sqrt(GROUPS), {}, "exactly"),
        (one_way()[0] + 1e6, {}, "default prior"),
    ],
)
def test_failed_diagnostics_leave_every_number_undefined(y, options, words):
    fit = variance_posterior(y, one_way()[1], rng=rng(), **options)
    assert not fit.converged
    assert words in fit.problem
    assert np.isnan([*fit.summary(fit.log_variances[:, 0]), *fit.probability(fit.weights > 0)]).all()
    assert np.isnan(fit.resample(3, rng())[2]["g"]).all()


@pytest.mark.parametrize("shape", [0.2, 0.9])
def test_pareto_k_recovers_a_known_tail(shape):
    # The standard error is (1 + k) / sqrt(3,000 tail points).
    assert pareto_k(stats.genpareto.rvs(shape, size=10**6, random_state=rng())) == pytest.approx(shape, abs=0.12)


@pytest.mark.parametrize(
    "options",
    [
        {"fixed": {"x": np.full(48, np.nan)}},
        {"fixed": {"x": np.ones(3)}},
        {"coefficients": {"slope": (0, 1)}},
        {"coefficients": {"intercept": (0, 0)}},
        {"family": "poisson"},
        {"trials": np.ones(48)},
        {"draws": 0},
    ],
)
def test_bad_input_is_refused(options):
    with pytest.raises(UsageError):
        variance_posterior(*one_way(), rng=rng(), **options)
