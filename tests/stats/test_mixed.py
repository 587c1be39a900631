"""The oracle here is the textbook likelihood on n-by-n matrices, differentiated numerically."""

import numpy as np
import pytest
from scipy import stats

from prespec.errors import UsageError
from prespec.stats import RandomEffects, mixed_model
from prespec.stats.mixed import layout


def simulated(kind, n=150):
    rng = np.random.default_rng(5)
    x = np.column_stack([np.ones(n), rng.normal(2, size=(n, 2))])
    a, b, skewed = rng.integers(12, size=n), rng.integers(7, size=n), (30 * rng.random(n) ** 3).astype(int)
    terms = {
        "nested": [(skewed, 1), (skewed * 7 + b % 4, 1), (skewed * 7 + b % 2, 1)],
        "crossed": [(a, 1), (b, 1), (a * 7 + b, 1)],
        "three effects": [(a, 3)],
        "crossed slopes": [(a, 2), (b, 2)],
        "nested slopes": [(a, 2), (a * 3 + b % 3, 2)],
    }[kind]
    y = rng.normal(size=n) + sum(
        (rng.normal(size=(codes.max() + 1, width))[codes] * x[:, :width]).sum(1) for codes, width in terms
    )
    return y, x, [RandomEffects(codes, x[:, :width]) for codes, width in terms]


def textbook(y, x, random, covariances, residual):
    """The criterion, the coefficients and their covariance."""
    v = residual * np.eye(len(y))
    for term, covariance in zip(random, covariances, strict=True):
        z = np.ones((len(y), 1)) if term.columns is None else term.columns
        v += (term.groups[:, None] == term.groups) * (z @ covariance @ z.T)
    solved = np.linalg.solve(v, np.column_stack([x, y]))
    covariance = np.linalg.inv(x.T @ solved[:, :-1])
    beta = covariance @ x.T @ solved[:, -1]
    logs = np.linalg.slogdet(v)[1] - np.linalg.slogdet(covariance)[1] + (len(y) - len(beta)) * np.log(2 * np.pi)
    return logs + (y - x @ beta) @ solved[:, -1], beta, covariance


@pytest.mark.parametrize("kind", ["nested", "crossed", "three effects", "crossed slopes", "nested slopes"])
def test_a_fit_is_a_minimum_of_the_textbook_criterion_with_its_satterthwaite_df(kind):
    y, x, random = simulated(kind)
    fit = mixed_model(y, x, random)
    roots = [np.linalg.cholesky(each + 1e-13 * np.eye(len(each))) for each in fit.covariances]
    at = np.concatenate([*(root[np.tril_indices(len(root))] for root in roots), [fit.residual_variance]])

    def moved(step):
        entries = iter(at + step)
        factors = [
            np.array([[next(entries) if j <= i else 0 for j in range(len(r))] for i in range(len(r))]) for r in roots
        ]
        value, beta, covariance = textbook(y, x, random, [each @ each.T for each in factors], next(entries))
        return np.array([value, covariance[1, 1], beta[1]])

    steps, (value, variance, beta) = 2e-4 * np.eye(len(at)), moved(0)
    slopes = np.array([moved(step) - moved(-step) for step in steps]) / 4e-4
    both = np.array([[moved(i + j)[0] + moved(-i - j)[0] - 2 * value for j in steps] for i in steps]) / 4e-8
    hessian = (both - both.diagonal() / 4 - both.diagonal()[:, None] / 4) / 2
    (found,) = fit.estimates([[0, 1, 0]])
    assert (fit.reml_criterion, found.value, found.se**2) == pytest.approx((value, beta, variance), rel=1e-8)
    assert np.abs(slopes[:, 0]).max() < 1e-4
    assert np.linalg.eigvalsh(hessian)[0] > 0
    assert found.df == pytest.approx(variance**2 / (slopes[:, 1] @ np.linalg.solve(hessian, slopes[:, 1])), rel=1e-4)


@pytest.mark.parametrize("kind", ["nested", "crossed", "nested slopes"])
def test_sparse_links_and_another_row_order_give_the_same_fit(kind, monkeypatch):
    y, x, random = simulated(kind)
    dense = mixed_model(y, x, random)
    monkeypatch.setattr(layout, "Links", layout.SparseLinks)
    sparse = mixed_model(y[::-1], x[::-1], [RandomEffects(one.groups[::-1], one.columns[::-1]) for one in random])
    assert vars(sparse.f_test(np.eye(3)[1:])) == pytest.approx(vars(dense.f_test(np.eye(3)[1:])), rel=1e-8, nan_ok=True)


@pytest.mark.parametrize(("spread", "offset", "unit"), [(1, 0, 1), (1000, 0, 1), (1, 1e8, 1), (3, 0, 1e-100)])
def test_a_balanced_design_gives_the_t_test_of_the_group_means_at_any_scale(spread, offset, unit):
    rng, group = np.random.default_rng(2), np.arange(60) // 5
    y = offset + unit * (spread * rng.normal(size=12)[group] + rng.normal(size=60))
    means = (y - offset).reshape(2, 6, 5).mean(2)
    expected = stats.ttest_ind(means[1], means[0])
    (found,) = mixed_model(y, np.column_stack([np.ones(60), group >= 6]), [RandomEffects(group)]).estimates([[0, 1]])
    assert (found.df, found.p) == pytest.approx((10, expected.pvalue), rel=1e-6)


def test_with_one_row_a_group_the_variances_are_undefined_and_the_slope_is_that_of_least_squares():
    y, x, _ = simulated("crossed")
    fit, expected = mixed_model(y, x[:, :2], [RandomEffects(np.arange(len(y)))]), stats.linregress(x[:, 1], y)
    assert np.isnan([fit.covariances[0][0, 0], fit.residual_variance]).all()
    assert fit.estimates([[0, 1]])[0].p == pytest.approx(expected.pvalue)


def test_two_visits_do_not_determine_a_random_slope_but_give_the_paired_t_test():
    rng, time = np.random.default_rng(4), np.arange(40) % 2
    y, x = rng.normal(size=20).repeat(2) + rng.normal(size=40), np.column_stack([np.ones(40), time])
    fit = mixed_model(y, x, [RandomEffects(np.arange(40) // 2, x)])
    assert np.isnan([*fit.covariances[0].ravel(), fit.residual_variance]).all()
    assert fit.estimates([[0, 1]])[0].p == pytest.approx(stats.ttest_rel(y[1::2], y[::2]).pvalue, rel=1e-6)


def test_of_two_minima_the_lower_is_found():
    """Two large groups that agree pull the variance to zero, and a few single rows pull it far away."""
    group, x, rivals = np.array([0] * 20 + [1] * 20 + [2, 3, 4]), np.ones((43, 1)), 0
    noise = np.tile(np.linspace(-1.6, 1.6, 20), 2)
    for far in np.linspace(1.8, 3.4, 9):
        y, random, profile = np.array([*noise, far, -far, far]), [RandomEffects(group)], []
        for ratio in [0, *np.geomspace(0.01, 100, 40)]:
            one, two = (textbook(y, x, random, [np.array([[ratio * scale]])], scale)[0] for scale in (1, 2))
            squares = 2 * (one - two + 42 * np.log(2))
            profile.append(one - squares + 42 * (1 + np.log(squares / 42)))
        rivals += profile[0] < profile[1] and (np.diff(profile) < 0).any()
        assert mixed_model(y, x, random).reml_criterion <= min(profile) + 1e-9
    assert rivals >= 3


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"outcome": [1, 2, np.nan, 4]}, "missing or infinite"),
        ({"fixed": np.ones((3, 1))}, "one entry per row"),
        ({"fixed": np.ones((4, 2))}, "linearly independent"),
        ({"random": []}, "needs a random term"),
        ({"random": [RandomEffects(["a", None, "b", "b"])]}, "none may be missing"),
        ({"random": [RandomEffects([1, 1, 2, 2], np.ones(4))]}, "2 dimensions"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, complaint):
    sound = {"outcome": [1, 2, 5, 4], "fixed": np.ones((4, 1)), "random": [RandomEffects([1, 1, 2, 2])]}
    with pytest.raises(UsageError, match=complaint):
        mixed_model(**sound | change)


def test_huge_slopes_in_a_balanced_design_give_the_t_test_of_each_subjects_own_slope():
    rng, time = np.random.default_rng(6), np.tile(np.arange(1.0, 6), 10)
    own = rng.normal(size=(10, 2)).repeat(5, axis=0)
    y, x = 3 * own[:, 0] + 2000 * own[:, 1] * time + rng.normal(size=50), np.column_stack([np.ones(50), time])
    expected = stats.ttest_1samp(np.polyfit(time[:5], y.reshape(10, 5).T, 1)[0], 0)
    (found,) = mixed_model(y, x, [RandomEffects(np.arange(50) // 5, x)]).estimates([[0, 1]])
    assert (found.df, found.p) == pytest.approx((9, expected.pvalue), rel=1e-4)


def test_the_sparing_search_of_a_large_model_ends_where_the_full_one_does(monkeypatch):
    y, x, random = simulated("nested")
    together = mixed_model(y, x, random)
    monkeypatch.setattr("prespec.stats.mixed.search._CHEAP", 0)
    assert mixed_model(y, x, random).reml_criterion == pytest.approx(together.reml_criterion, abs=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_when_rows_barely_vary_within_plots_the_fit_is_that_of_the_plot_means(seed):
    rng = np.random.default_rng(seed)
    block, plot = np.sort(rng.integers(5, size=14)), np.repeat(np.arange(14), rng.integers(1, 5, size=14))
    means = 2000 * (rng.normal(size=5)[block] + rng.normal(size=14))
    y = means[plot] + rng.normal(size=len(plot))
    fit = mixed_model(y, np.ones((len(y), 1)), [RandomEffects(block[plot]), RandomEffects(plot)])
    simpler = mixed_model(np.bincount(plot, y) / np.bincount(plot), np.ones((14, 1)), [RandomEffects(block)])
    expected = [simpler.covariances[0][0, 0], simpler.residual_variance]
    assert np.ravel(fit.covariances) == pytest.approx(expected, abs=1e-3 * sum(expected))
