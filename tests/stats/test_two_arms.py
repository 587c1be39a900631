"""The numerics of two arms, against SciPy, statsmodels, enumeration and their defining equations."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize
from scipy import stats as scipy_stats

from prespec import stats
from prespec.errors import UsageError
from prespec.stats.endpoints.pairwise import ranked_sums

pytestmark = pytest.mark.filterwarnings("error")
tables = stats.FourfoldTables.of
SMALL = [(x, m, y, n) for m, n in ((1, 1), (1, 4), (6, 5)) for x in range(m + 1) for y in range(n + 1)]
LARGE = [(3, 10**7, 1, 10**7), (0, 10**6, 2, 50), (10**6 - 1, 10**6, 10**6, 10**6), (40_000, 10**5, 39_500, 10**5)]


def score(strata, null):
    """Miettinen and Nurminen's statistic, with each restricted estimate from the likelihood equation."""
    excess = variance = 0
    for x, m, y, n in strata:

        def slope(q, x=x, m=m, y=y, n=n):
            return x / (q + null) - (m - x) / (1 - q - null) + y / q - (n - y) / (1 - q)

        least, most = max(0, -null) + 1e-15, min(1, 1 - null) - 1e-15
        q = least if slope(least) < 0 else most if slope(most) > 0 else optimize.brentq(slope, least, most, xtol=1e-20)
        weight = m * n / (m + n)
        excess += weight * (x / m - y / n - null)
        variance += weight**2 * ((q + null) * (1 - q - null) / m + q * (1 - q) / n) * (m + n) / (m + n - 1)
    return excess / math.sqrt(variance)


def test_score_limits_solve_the_score_equation():
    stratified = [SMALL[start::7] for start in range(7)] + [[(0, 5, 0, 9), (0, 3, 0, 2)], [(0, 5, 0, 9), (3, 3, 2, 2)]]
    for strata in [[table] for table in SMALL + LARGE] + stratified:
        found = stats.risk_difference(tables(*zip(*strata, strict=True)))
        assert -1 <= found.low <= found.value <= found.high <= 1
        for limit, z in ((found.low, 1.959963984540054), (found.high, -1.959963984540054)):
            assert limit == found.value == -np.sign(z) or score(strata, limit) == pytest.approx(z, rel=1e-7)


@pytest.mark.parametrize("level", [0.3, 0.5, 0.975])
def test_score_test_at_a_limit_gives_the_level(level):
    inference, table = {"level": level, "alternative": "greater"}, tables(7, 12, 2, 11)
    low = stats.risk_difference(table, **inference).low
    assert stats.risk_difference(table, **inference, null_value=low).p == pytest.approx(1 - level)


def test_fisher_and_the_conditional_odds_ratio_match_scipy():
    for x, m, y, n in [*SMALL[::3], (400, 1000, 350, 1100)]:
        cells, table = [[x, m - x], [y, n - y]], tables(x, m, y, n)
        assert stats.fisher_exact(table) == pytest.approx(scipy_stats.fisher_exact(cells).pvalue, rel=1e-9)
        tails = [scipy_stats.fisher_exact(cells, alternative=side).pvalue for side in ("less", "greater")]
        assert stats.fisher_exact(table, two_sided="doubled") == pytest.approx(min(1, 2 * min(tails)), rel=1e-9)
        if 0 < x + y < m + n:
            theirs, ours = scipy_stats.contingency.odds_ratio(cells), stats.conditional_odds_ratio(table)
            assert (ours.value, ours.low, ours.high) == pytest.approx((theirs.statistic, *theirs.confidence_interval()))


def test_exact_methods_hold_for_huge_counts_and_extreme_levels():
    for x, m, y, n in LARGE:
        expected = scipy_stats.hypergeom.sf(x - 1, m + n, m, x + y)
        found = stats.fisher_exact(tables(x, m, y, n), alternative="greater")
        assert found == pytest.approx(expected, rel=1e-6)
    for table, level in itertools.product(LARGE + SMALL[1:-1:5], (1e-9, 1 - 1e-12)):
        found = stats.conditional_odds_ratio(tables(*table), level=level)
        assert math.isnan(found.value) or found.low <= found.value <= found.high


@pytest.mark.parametrize(("ours", "theirs"), [("wilson", "wilson"), ("clopper_pearson", "exact")])
def test_risk_matches_scipy(ours, theirs):
    for events in (0, 1, 9, 17):
        found = stats.proportion(events, 17, interval=ours)
        expected = scipy_stats.binomtest(events, 17).proportion_ci(method=theirs)
        assert (found.low, found.high) == pytest.approx(tuple(expected), rel=1e-9)


def test_yates_correction_matches_scipy():
    for x, m, y, n in ((7, 12, 2, 11), (5, 10, 5, 11)):
        expected = scipy_stats.chi2_contingency([[x, m - x], [y, n - y]]).pvalue
        assert stats.chi_square(tables(x, m, y, n), continuity=True).p == pytest.approx(expected)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 2.0**45)])
def test_t_does_not_depend_on_the_unit_or_the_origin(scale, offset):
    x, y = np.array([1.0, 4, 2, 8, 5, 7, 3]), np.array([3.0, 1, 1, 2, 6, 2, 2])
    moved = x * scale + offset, y * scale + offset
    assert stats.t_test(*moved).t == pytest.approx(scipy_stats.ttest_ind(x, y, equal_var=False).statistic, rel=1e-12)
    assert stats.paired_t_test(*moved).t == pytest.approx(scipy_stats.ttest_rel(x, y).statistic, rel=1e-12)


def test_single_value_has_a_pooled_test_but_no_welch_test():
    assert math.isnan(stats.t_test([5], [1, 2, 4]).difference.p)
    # By hand: the difference is 8/3, and its variance 7/3 (1 + 1/3).
    assert stats.t_test([5], [1, 2, 4], variance="pooled").t == pytest.approx(8 / math.sqrt(28))


@pytest.mark.parametrize("m", [1, 3, 7])
def test_exact_rank_sum_with_ties_is_the_share_of_all_relabellings(m):
    values = np.array([3.0, 5, 2, 5, 1, 2, 2, 0, 4, 1])
    ranks = scipy_stats.rankdata(values)
    sums = np.array([sum(chosen) for chosen in itertools.combinations(ranks, m)])
    found = stats.rank_sum(values[:m], values[m:], alternative="greater", method="exact")
    assert found.difference.p == pytest.approx((sums >= ranks[:m].sum()).mean())


@pytest.mark.parametrize(("zeros", "theirs"), [("drop", "wilcox"), ("pratt", "pratt")])
def test_signed_rank_with_zeros_matches_scipy(zeros, theirs):
    changes, zero = np.array([0.0, 0, 1, -1, 2, 2, 3, -2, 4, 1]), np.zeros(10)
    for method, its in (("exact", scipy_stats.PermutationMethod(batch=1024)), ("normal", "approx")):
        expected = scipy_stats.wilcoxon(changes, zero_method=theirs, correction=True, method=its).pvalue
        assert stats.signed_rank(changes, zero, method=method, zeros=zeros).difference.p == pytest.approx(expected)


@pytest.mark.parametrize("test", [stats.rank_sum, stats.signed_rank])
def test_rounding_of_decimals_breaks_no_tie(test):
    x, y = np.random.default_rng(1).integers(0, 30, (2, 40))
    assert test(x / 10, y / 10, null_value=0.3).difference.p == test(x, y, null_value=3).difference.p


@pytest.mark.parametrize("test", [stats.rank_sum, stats.signed_rank])
@pytest.mark.parametrize("n", [12, 80])
def test_shift_interval_holds_the_nulls_that_the_test_accepts(test, n):
    x, y = np.random.default_rng(n).normal(size=(2, n))
    found = test(x, y).difference
    for end, outward in ((found.low, -1e-9), (found.high, 1e-9)):
        outside, inside = (test(x, y, null_value=end + step).difference for step in (outward, -outward))
        assert outside.p < 0.05 <= inside.p
        assert (outside.value, outside.low, outside.high) == (found.value, found.low, found.high)


def test_sample_too_small_for_the_level_has_no_limits():
    found = stats.rank_sum([4, 5, 6], [1, 2, 3]).difference
    assert (found.value, found.low, found.high, found.p) == (3, -math.inf, math.inf, 0.1)


@pytest.mark.parametrize("shape", ["smooth", "decimals", "two values", "absorbed"])
@pytest.mark.parametrize("triangle", [False, True])
def test_selected_sums_are_those_of_the_full_table(shape, triangle):
    a, b = np.random.default_rng(2).normal(size=(2, 600))
    a, b = {
        "smooth": (a, b[:400]),
        "decimals": (a.round(1), b.round(1)),
        "two values": (np.sign(a), np.sign(b)),
        "absorbed": (np.where(a > 0, 1e17, a), b),
    }[shape]
    a, b = np.sort(a), np.sort(a if triangle else b)
    sums = np.add.outer(a, b)
    sums = np.sort(sums[np.triu_indices(len(a))] if triangle else sums, axis=None)
    ranks = np.linspace(0, len(sums) - 1, 23).astype(int).tolist()
    assert ranked_sums(a, b, ranks, triangle=triangle) == sums[ranks].tolist()


def test_shift_of_ten_billion_differences_is_found_without_forming_them():
    values = np.arange(100_000.0)
    assert stats.rank_sum(values + 0.25, values).difference.value == 0.25


@pytest.mark.parametrize("test", [stats.t_test, stats.paired_t_test, stats.rank_sum, stats.signed_rank])
def test_extreme_values_raise_nothing_and_show_no_effect(test):
    for values in ([], [0.0], [1.7e308, -1.7e308, 1.0], [5e-324, 0, 1e-323]):
        assert not test(values, values[::-1]).difference.p < 0.5


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: tables(5, 4, 1, 4), "events from 0 to n"),
        (lambda: tables(0.5, 4, 1, 4), "whole numbers"),
        (lambda: tables([1, 1], [4, 4], 1, 4), "one entry per stratum"),
        (lambda: stats.fisher_exact(tables([1, 1], [4, 4], [1, 1], [4, 4])), "one table"),
        (lambda: stats.t_test([1, math.nan], [1, 2]), "missing or infinite"),
        (lambda: stats.signed_rank([1, 2], [1]), "one entry per pair"),
        (lambda: stats.rank_sum([1], [2], method="fast"), "`method` must be"),
    ],
)
def test_bad_argument_is_named(call, complaint):
    with pytest.raises(UsageError, match=complaint):
        call()
