"""Components and joint priors against closed forms, SciPy's distributions and dense matrices over the rows."""

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad
from scipy.special import log_ndtr, ndtr

from prespec.errors import UsageError
from prespec.stats.variance.components import check_structure, component
from prespec.stats.variance.distances import spectrum
from prespec.stats.variance.elicitation import pc_scale
from prespec.stats.variance.joint import JointPrior, needs_layout
from prespec.stats.variance.trees import Variance, Weight, prior_tree

ROW, COLUMN = np.divmod(np.arange(36), 6)
CROSSED = [component("a", ROW), component("b", COLUMN)]
FULL_RANK = [component("a", range(6), model="generic0", precision=np.diag(2.0 ** np.arange(6)))]


def joint(text, parts, **weights):
    return JointPrior(prior_tree(text, [part.name for part in parts], weights=weights), parts, parts[0].index.size)


def walk_covariance(order, size):
    differences = np.diff(np.eye(size), order, axis=0)
    return np.linalg.pinv(differences.T @ differences, 1e-10)


def typical(covariance):
    return stats.gmean(np.diag(covariance))


@pytest.mark.parametrize("order", [1, 2])
def test_a_walk_is_scaled_unless_asked_not_to_be(order):
    expected = walk_covariance(order, 9)
    scaled = component("a", range(9), model=f"rw{order}").factor
    raw = component("a", range(9), model=f"rw{order}", scale=False).factor
    np.testing.assert_allclose(scaled @ scaled.T, expected / typical(expected), atol=1e-10)
    np.testing.assert_allclose(raw @ raw.T, expected, atol=1e-10)


def test_a_long_walk_keeps_its_smoothest_directions():
    steps = np.diff(component("a", range(600), model="rw2", scale=False).factor, 2, axis=0)
    np.testing.assert_allclose(steps, np.eye(598), atol=1e-9)


def test_summing_to_zero_is_centring():
    precision, centre = np.diag([1.0, 2, 3, 4]), np.eye(4) - 1 / 4
    generic = component("a", [0, 2], model="generic0", precision=precision, sum_to_zero=True, scale=False).factor
    iid = component("a", range(4)).factor
    assert generic.shape == iid.shape == (4, 3)
    np.testing.assert_allclose(generic @ generic.T, centre @ np.linalg.inv(precision) @ centre, atol=1e-14)
    np.testing.assert_allclose(iid @ iid.T, centre, atol=1e-14)


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"model": "rw2"}, 1),
        ({"model": "rw2", "linear_constraint": True}, 0),
        ({"model": "rw2", "sum_to_zero": False}, 2),
        ({"model": "rw1", "sum_to_zero": False}, 1),
        ({"model": "besag", "edges": [[0, 1], [1, 2], [2, 3]], "sum_to_zero": False}, 1),
        ({"sum_to_zero": False}, 0),
    ],
)
def test_unconstrained_null_directions_are_kept_apart_from_sigma(options, count):
    part = component("a", range(4), **options)
    np.testing.assert_allclose(part.free.T @ part.free, np.eye(count), atol=1e-14)
    np.testing.assert_allclose(part.free.T @ part.factor, 0, atol=1e-14)
    if part.centred:
        np.testing.assert_allclose(part.free.sum(axis=0), 0, atol=1e-14)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("besag", {"edges": [[0, 1], [2, 3]]}, "2 pieces"),
        ("besag", {"edges": [[0, 1]], "size": 3}, "without a neighbour"),
        ("besag", {"edges": [[0, 1], [1, 1]]}, "its own neighbour"),
        ("besag", {}, "needs a graph"),
        ("iid", {"edges": [[0, 1]]}, "only besag"),
        ("generic0", {"precision": [[1, 0.5], [0, 1]]}, "not symmetric"),
        ("generic0", {"precision": [[1, 2], [2, 1]]}, "semi-definite"),
        ("generic0", {"precision": [[1, 0], [0, 0]]}, "no variance"),
        ("rw2", {"size": 2}, "at least 3 levels"),
    ],
)
def test_a_bad_structure_is_refused_without_data(model, options, message):
    with pytest.raises(UsageError, match=message):
        check_structure(model, **options)


@pytest.mark.parametrize("last", ["eps", "unit"])
def test_eigenvalues_from_levels_equal_those_from_rows(last):
    rng = np.random.default_rng(3)
    a, b, c = rng.integers(0, 5, 40), rng.integers(1, 8, 40), rng.integers(0, 6, 40)
    parts = [component("a", a), component("b", b, model="rw2", levels=9), component("c", c, model="rw1", levels=6)]
    parts += [component("unit", rng.permutation(40))] if last == "unit" else []
    tree = prior_tree(
        f"s = (a, b); t = (c, {last}); u = (s, t)",
        [part.name for part in parts],
        family="gaussian" if last == "eps" else "poisson",
        weights={"s": Weight("pcm", 0.3)},
    )
    dense = {"a": np.equal.outer(a, a) * 1.0, "b": walk_covariance(2, 9)[b][:, b], "c": walk_covariance(1, 6)[c][:, c]}
    dense = {name: matrix / typical(matrix) for name, matrix in dense.items()} | {last: np.eye(40)}
    dense |= {"s": 0.3 * dense["a"] + 0.7 * dense["b"], "t": (dense["c"] + dense[last]) / 2}
    for split in tree.splits:
        first, second = (dense[child] for child in split.children)
        values, vectors = np.linalg.eigh(first + second)
        whiten = vectors[:, values > 1e-9] / np.sqrt(values[values > 1e-9])
        found = spectrum(tree, split, {part.name: part for part in parts}, 40)
        expected = np.linalg.eigvalsh(whiten.T @ first @ whiten)
        np.testing.assert_allclose(np.repeat(found.values, found.counts.astype(int)), expected, atol=1e-10)


def test_fifty_thousand_rows_give_the_closed_form_of_a_balanced_design():
    prior = joint("s = (a, eps)", [component("a", np.arange(50_000) % 500)], s=Weight("pc0", 0.25))
    # The variance ratios are 1 + 99 w between the groups and 1 - w within them.
    squared = -500 * np.log(1 + 99 * 0.25) - 49_500 * np.log(0.75)
    assert prior.split("s").distance_at_median == pytest.approx(np.sqrt(squared), rel=1e-10)


def test_the_order_of_the_rows_does_not_change_the_prior():
    def rate(order):
        parts = [component("a", ROW[order]), component("b", order, model="rw1")]
        return joint("s = (a, b); (eps)", parts, s=Weight("pcm", 0.4, 0.9)).split("s").rate

    assert rate(np.arange(36)) == rate(np.random.default_rng(4).permutation(36))


def test_each_tree_of_a_forest_uses_its_own_weight_prior():
    parts = [*CROSSED, component("c", (ROW + COLUMN) % 6)]
    prior = joint("s = (a, b); t = (c, eps)", parts, s=Weight("pc0", 0.1), t=Weight("pc0", 0.6))
    variances = np.exp(prior.log_variances(np.zeros((1, 4)))[0])
    np.testing.assert_allclose(variances[::2] / (variances[::2] + variances[1::2]), [0.1, 0.6], rtol=1e-7)
    alone = joint("s = (a, b); (eps)", CROSSED, s=Weight("pc0", 0.1))
    theta = np.array([0.3, -1, 0.5, 2])
    w, total = 1 / (1 + np.exp(1.5)), np.logaddexp(0.5, 2)
    second = np.log(prior.weight_density("t", w) * w * (1 - w))
    assert prior.log_density(theta) == pytest.approx(alone.log_density([0.3, -1, total]) + second)


@pytest.mark.parametrize("weight", [Weight("pc0", 0.3), Weight("pc1", 0.8), Weight("pcm", 0.4, 0.8)])
def test_a_truncated_prior_has_half_its_mass_on_each_side_of_its_median(weight):
    prior = joint("s = (a, eps)", FULL_RANK, s=weight)
    for ends in [(0, weight.median), (weight.median, 1)]:
        assert quad(lambda w: float(prior.weight_density("s", w)), *ends)[0] == pytest.approx(0.5, abs=1e-8)


def test_a_median_prior_keeps_its_jump_and_its_concentration():
    prior = joint("s = (a, eps)", CROSSED[:1], s=Weight("pcm", 0.5, 0.7))
    split = prior.split("s")
    below, above = prior.weight_density("s", [0.5 - 1e-10, 0.5 + 1e-10])
    assert above / below == pytest.approx(-np.expm1(-split.rate * split.distance_at_0), rel=1e-8)
    assert np.diff(prior.weight_cdf("s", [0, 0.25, 0.75, 1]))[1] == pytest.approx(0.7, abs=1e-12)


@pytest.mark.parametrize(
    "weight", [Weight("pc0", 1e-9), Weight("pc0", 0.999999), Weight("pcm", 1e-6, 0.999999), Weight("pcm", 0.99)]
)
def test_extreme_priors_still_have_the_right_quantiles(weight):
    split = joint("s = (a, eps)", CROSSED[:1], s=weight).split("s")
    scores = np.linspace(-9, 9, 721)
    first, second = split.log_weights([scores])
    below, above, _ = split.marginal(first - second)
    np.testing.assert_allclose(np.minimum(below, above), log_ndtr(-np.abs(scores)), atol=1e-5)


@pytest.mark.parametrize("children", [2, 3, 6, 40])
def test_a_dirichlet_split_is_calibrated_and_normalised(children):
    prior = JointPrior(prior_tree(None, [f"c{i}" for i in range(children - 1)]), None, None)
    a, odds = prior.split("total").concentration, np.array([1 / 3, 3]) / (children - 1)
    assert np.diff(stats.beta.cdf(odds / (1 + odds), a, (children - 1) * a))[0] == pytest.approx(0.5, abs=1e-12)
    w = np.random.default_rng(5).dirichlet(np.ones(children))
    assert prior.log_density(np.log(w)) == pytest.approx(stats.dirichlet.logpdf(w, [a] * children) + np.log(w).sum())


@pytest.mark.parametrize(
    ("parts", "text", "weight", "message"),
    [
        (CROSSED, "s = (a, b); (eps)", Weight("pc0", 0.3), "`a` can have a median of at most 0.25,"),
        (CROSSED, "s = (a, b); (eps)", Weight("pc1", 0.7), "`a` at least 0.75"),
        (FULL_RANK, "s = (a, eps)", Weight("pc0", 0.9), "at most 0."),
        ([component("a", range(6))], "s = (a, eps)", Weight("pcm", 0.5), "same covariance"),
        ([component("a", ROW), component("b", 5 - ROW)], "s = (a, b); (eps)", Weight("pc0", 0.2), "same covariance"),
    ],
)
def test_what_the_layout_cannot_support_is_refused_with_the_limit(parts, text, weight, message):
    with pytest.raises(UsageError, match=message):
        joint(text, parts, s=weight)


def test_without_a_layout_only_pc_splits_are_unavailable():
    tree = prior_tree("s = (a, b); t = (s, eps)", ["a", "b"], weights={"t": Weight("pc0", 0.25)})
    prior = JointPrior(tree, None, None)
    assert [needs_layout(split) for split in tree.splits] == [False, True]
    assert prior.weight_cdf("s", 0.3) == pytest.approx(0.3)
    with pytest.raises(UsageError, match="depends on the layout"):
        prior.weight_cdf("t", 0.3)


def test_draws_under_jeffreys_prior_have_a_standard_normal_log_total():
    variances = np.exp(JointPrior(prior_tree(None, ["a"])).draw(5000, np.random.default_rng(6)))
    assert stats.kstest(np.log(variances.sum(axis=1)), "norm").pvalue > 0.01
    assert stats.kstest(variances[:, 0] / variances.sum(axis=1), "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    ("variance", "law", "power"),
    [
        (Variance("pc", (3, 0.05)), stats.expon(scale=-3 / np.log(0.05)), 0.5),
        (Variance("hc", (0.3,)), stats.halfcauchy(scale=0.3), 0.5),
        (Variance("hn", (2,)), stats.halfnorm(scale=2), 0.5),
        (Variance("invgam", (0.1, 0.02)), stats.invgamma(0.1, scale=0.02), 1),
        (Variance("invgam", (400, 5)), stats.invgamma(400, scale=5), 1),
    ],
)
def test_root_priors_agree_with_scipy(variance, law, power):
    prior = JointPrior(prior_tree("(a)", ["a"], family="poisson", variances={"a": variance}))
    z = np.linspace(-8, 8, 161)
    t = prior.log_variances(z[:, None])[:, 0]
    x = np.exp(power * t)
    np.testing.assert_allclose(np.minimum(law.cdf(x), law.sf(x)), ndtr(-np.abs(z)), rtol=1e-6)
    np.testing.assert_allclose(prior.root_log_density("a", t), law.logpdf(x) + np.log(power * x), atol=1e-9)


@pytest.mark.parametrize(("coverage", "scale"), [(0.9, 3.363268), (0.95, 2.300613)])
def test_the_scale_for_a_tenfold_effect_is_exact(coverage, scale):
    found = pc_scale(0.1, 10, coverage=coverage)
    assert (found.scale, found.lower, found.upper) == pytest.approx((scale, 0.1, 10), abs=1e-6)


@pytest.mark.parametrize(
    ("link", "asked", "achieved", "reach"),
    [
        ("log", (0.5, 4), (0.25, 4), np.log(4)),
        ("identity", (-1, 3), (-2, 2), 2),
        ("logit", (0.3, 0.9), (0.2, 0.8), np.log(4)),
    ],
)
def test_a_lopsided_interval_reports_what_was_achieved(link, asked, achieved, reach):
    found = pc_scale(*asked, link=link)
    assert (found.lower, found.upper) == pytest.approx(achieved)
    assert found.scale == pytest.approx(2.300613 * reach / np.log(10), rel=1e-6)


def test_an_interval_that_leaves_out_no_effect_is_refused():
    with pytest.raises(UsageError, match="lower < 1 < upper"):
        pc_scale(2, 10)
