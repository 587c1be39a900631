import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from prespec.errors import UsageError
from prespec.stats.moderation import moderated_t
from prespec.stats.variance_prior import _log_f_tail

LIMMA = defaultdict(list)
for row in csv.DictReader((Path(__file__).parents[1] / "data/panel/moderated_t.csv").read_text().splitlines()):
    LIMMA[row["case"]].append(row | {"p": row["p_value"]})


def column(case, name):
    return np.array([float(row[name]) for row in LIMMA[case]])


def everything(result):
    return np.array(list(vars(result).values()))


@pytest.mark.parametrize("case", LIMMA)
def test_every_branch_of_the_prior_agrees_with_limma(case):
    sizes = (int(LIMMA[case][0][name]) for name in ("n_case", "n_reference"))
    result = moderated_t(column(case, "estimate"), column(case, "s2"), *sizes)
    for name in "s2_prior", "df_prior", "s2_post", "t", "df_total", "p":
        # limma ends its root search at 1e-8.
        assert_allclose(getattr(result, name), column(case, name), rtol=1e-6, err_msg=name)
    assert_allclose(result.se, column(case, "estimate") / column(case, "t"), rtol=1e-6)


def test_one_feature_gets_the_ordinary_t_test():
    expected = stats.ttest_ind_from_stats(1.5, 2, 6, 0, 2, 9)
    result = moderated_t([1.5], [4], 6, 9)
    assert_allclose([result.t[0], result.p[0]], [expected.statistic, expected.pvalue], rtol=1e-12)


def test_the_prior_that_made_the_variances_is_recovered():
    variances = 3 * default_rng(0).f(10, 8, 20_000)
    result = moderated_t(np.ones(variances.size), variances, 6, 6)
    assert result.s2_prior[0] == pytest.approx(3, rel=0.03)
    assert np.median(result.df_prior) == pytest.approx(8, rel=0.1)


def test_p_is_uniform_under_no_signal():
    rng = default_rng(1)
    true = 8 / rng.chisquare(8, 20_000)
    result = moderated_t(rng.normal(0, np.sqrt(true / 2)), true * rng.chisquare(6, true.size) / 6, 4, 4)
    assert stats.kstest(result.p, "uniform").pvalue > 1e-3


def test_the_order_of_the_features_changes_nothing_even_with_tied_variances():
    rng = default_rng(2)
    variances, order = np.append(rng.f(8, 10, 60).round(1), [40, 40, 90]), rng.permutation(63)
    result, shuffled = (everything(moderated_t(np.ones(63), v, 5, 5)) for v in (variances, variances[order]))
    assert_array_equal(result[:, order], shuffled)


def test_a_feature_without_a_variance_is_untested_and_leaves_the_prior_alone():
    result = everything(moderated_t([1, 2, np.nan, 3, 4], [1, np.nan, 50, 2, 9], 4, 4))
    assert np.isnan(result[:, 1:3]).all()
    assert_array_equal(result[:, [0, 3, 4]], everything(moderated_t([1, 3, 4], [1, 2, 9], 4, 4)))


@pytest.mark.parametrize(
    ("variances", "sizes"), [([0, 0, 1], (4, 4)), ([0], (4, 4)), ([], (4, 4)), ([1, 2], (1, 1)), ([1, 2], (0, 9))]
)
def test_what_cannot_be_estimated_is_nan(variances, sizes):
    assert np.isnan(everything(moderated_t(np.ones(len(variances)), variances, *sizes))).all()


@pytest.mark.parametrize(
    ("half_df", "prior_df", "ratio"), [(1, 500, 1e4), (20, 3000, 80), (300, 900, 60), (9, 1e7, 99)]
)
def test_a_tail_too_small_for_a_float_still_has_its_logarithm(half_df, prior_df, ratio):
    # For an even first df, the tail is a finite sum of negative binomial probabilities.
    odds, k = 2 * half_df * ratio / prior_df, np.arange(half_df)
    ways = np.cumsum(np.log(np.append(1, (prior_df / 2 + k[:-1]) / k[1:])))
    expected = special.logsumexp(ways - k * np.log1p(1 / odds)) - prior_df / 2 * np.log1p(odds)
    assert expected < -745
    assert _log_f_tail(2 * half_df, prior_df, ratio) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("studies", [300, pytest.param(20_000, marks=pytest.mark.slow)])
def test_wild_variances_give_a_p_value_and_outliers_are_shrunk_least(studies):
    rng = default_rng(3)
    for _ in range(studies):
        size, n = rng.choice([2, 3, 9, 10, 11, 50, 300]), rng.choice([2, 3, 20, 300, 5000])
        variances = np.sort(rng.f(2 * n - 2, 10 ** rng.uniform(-0.3, 6), size)) * 10 ** rng.uniform(-100, 100)
        variances[-1] *= 10 ** rng.choice([0, 0, 1, 3, 30])
        variances[: rng.choice([0, 0, size // 3])] = 0
        result = moderated_t(np.sqrt(variances / n), variances, n, n)
        assert ((result.p > 0) & (result.p <= 1)).all()
        assert (result.df_prior[:-1] >= result.df_prior[1:]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1], 4, 4), "`variance` needs one entry per estimate: 2, not 1"),
        (([1], [-1], 4, 4), "cannot be negative"),
        (([1], [1], -4, 4), "`n_case` must be a whole number"),
    ],
)
def test_senseless_arguments_are_refused(arguments, message):
    with pytest.raises(UsageError, match=message):
        moderated_t(*arguments)
