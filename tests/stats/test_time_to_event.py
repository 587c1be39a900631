"""The time-to-event numerics against scipy, statsmodels and closed forms."""

import math

import numpy as np
import pytest
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import survdiff

from prespec.errors import UsageError
from prespec.stats import cox, kaplan_meier, log_rank


def sample(n=150, seed=2):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.integers(2, size=n), rng.normal(size=n)])
    return np.ceil(rng.exponential(8 * np.exp(-x @ [0.6, 0.4]))), rng.random(n) < 0.75, x, rng


def values(fit):
    return np.array([(each.value, each.se) for each in fit.coefficients])


def test_the_curve_is_scipys():
    time, event, *_ = sample()
    theirs = stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf
    curve = kaplan_meier(time, event)
    np.testing.assert_allclose(curve.survival, theirs.evaluate(curve.time), rtol=1e-12)


@pytest.mark.parametrize("n", [1, 2, 7, 10, 1000])
def test_without_censoring_the_median_and_the_mean_are_the_samples(n):
    time = np.random.default_rng(n).exponential(size=n)
    curve = kaplan_meier(time, np.ones(n))
    assert curve.median().value == pytest.approx(np.median(time))
    assert curve.restricted_mean(99).value == pytest.approx(time.mean())
    assert n == 1 or curve.restricted_mean(99).se == pytest.approx(time.std() / math.sqrt(n))


def test_a_curve_at_one_has_no_interval_to_pass_a_rule():
    found = kaplan_meier([1, 5, 6], [0, 1, 0]).at(2)
    assert (found.value, math.isnan(found.low)) == (1, True)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("groups", [1, 3, 25])
def test_cox_and_log_rank_agree_with_statsmodels_in_strata_of_any_size(ties, groups):
    time, event, x, rng = sample()
    strata = (groups * rng.random(len(time)) ** 2).astype(int)
    theirs = PHReg(time, x, status=event, strata=strata, ties=ties).fit()
    np.testing.assert_allclose(
        values(cox(time, event, x, strata=strata, ties=ties)).T, [theirs.params, theirs.bse], rtol=1e-7
    )
    if groups < 25:  # statsmodels needs both arms in each stratum
        test = log_rank(time, event, x[:, 0], strata=strata)
        assert (test.chi_square, test.p) == pytest.approx(survdiff(time, event, x[:, 0], strata=strata))


def test_matched_pairs_give_the_ratio_of_who_failed_first():
    time, case = np.random.default_rng(1).exponential([1, 2], (500, 2)), np.tile([1, 0], 500)
    first = int((time[:, 0] < time[:, 1]).sum())
    fit = cox(time.ravel(), np.ones(1000), case[:, None], strata=np.arange(1000) // 2)
    assert values(fit)[0] == pytest.approx([math.log(first / (500 - first)), math.sqrt(1 / first + 1 / (500 - first))])


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e7)])
def test_a_covariates_units_and_origin_do_not_matter(scale, shift):
    time, event, x, _ = sample()
    moved = values(cox(time, event, x * [1, scale] + [0, shift])) * [[1], [scale]]
    np.testing.assert_allclose(moved, values(cox(time, event, x)), rtol=1e-7)


@pytest.mark.parametrize("n", [40, 20_000])
@pytest.mark.parametrize("early", [False, True])
def test_a_level_that_runs_off_to_infinity_leaves_the_fit_without_its_rows(n, early):
    time, event, x, _ = sample(n)
    rare = np.arange(n) < 1
    time[rare], event[rare] = (0, True) if early else (5, False)
    found = values(cox(time, event, np.column_stack([x, rare])))
    assert np.isnan(found[2]).all()
    np.testing.assert_allclose(found[:2], values(cox(time[~rare], event[~rare], x[~rare])), rtol=1e-7)


def test_aliased_columns_are_undefined_and_the_rest_stand():
    time, event, x, _ = sample()
    found = values(cox(time, event, np.column_stack([x, 0.1 - 3 * x[:, 0], np.full(len(x), 0.3)])))
    assert np.isnan(found[[0, 2, 3]]).all()
    assert found[1] == pytest.approx(values(cox(time, event, x))[1])


@pytest.mark.parametrize("n", [6, 30, 400])
def test_a_covariate_that_orders_the_events_leaves_no_coefficient(n):
    _, _, x, _ = sample(n)
    assert np.isnan(values(cox(np.exp(x[:, 1]), np.ones(n), x))).all()


@pytest.mark.parametrize(
    "spoilt",
    [
        {"time": [1, -1]},
        {"time": [1, np.nan]},
        {"event": [1, 2]},
        {"event": [1]},
        {"covariates": [0, 1]},
        {"covariates": [[0], [np.inf]]},
        {"strata": [1, np.nan]},
        {"strata": ["a", None]},
        {"ties": "exact"},
    ],
    ids=str,
)
def test_bad_arguments_are_refused_by_name(spoilt):
    with pytest.raises(UsageError, match=next(iter(spoilt))):
        cox(**{"time": [1, 2], "event": [1, 0], "covariates": [[0], [1]]} | spoilt)


def test_an_outlier_that_is_never_at_risk_changes_nothing():
    time, event, x, _ = sample()
    time[0], event[0], x[0, 1] = 0, False, 1e9
    np.testing.assert_allclose(values(cox(time, event, x)), values(cox(time[1:], event[1:], x[1:])), rtol=1e-9)
