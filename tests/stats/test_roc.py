import itertools
import math
import tracemalloc

import numpy as np
import pytest
from numpy.random import default_rng
from scipy import stats

from prespec.errors import UsageError
from prespec.stats.roc import NULL_BINS, auroc, auroc_bootstrap, auroc_permutation_test, roc_curve


def by_pairs(cases, references):
    return (np.sign(np.subtract.outer(cases, references)).mean() + 1) / 2


def tied_scores(seed, n_case=13, n_reference=21):
    rng = default_rng(seed)
    return rng.integers(1, 8, n_case).astype(float), rng.integers(0, 7, n_reference).astype(float)


@pytest.mark.parametrize("seed", range(5))
def test_area_is_the_share_of_pairs_won_with_ties_as_halves(seed):
    assert auroc(*tied_scores(seed)) == pytest.approx(by_pairs(*tied_scores(seed)), abs=1e-15)


def test_area_is_never_flipped():
    assert auroc([0, 1], [2, 3]) == 0


def test_scores_that_are_not_finite_are_dropped():
    assert auroc([np.nan, 2, -np.inf], [1, np.inf, 3]) == 0.5


@pytest.mark.parametrize("classes", [([], [1.0]), ([1.0], [np.nan]), ([], [])])
def test_an_empty_class_leaves_everything_undefined(classes):
    test = auroc_permutation_test(*classes, permutations=10, rng=default_rng(0))
    interval = auroc_bootstrap(*classes, resamples=10, rng=default_rng(0))
    assert np.isnan([auroc(*classes), test.p, test.mc_error, interval.low, interval.high, interval.mc_error]).all()
    assert test.null == ()
    assert roc_curve(*classes).true_positive_rate.size == 0


def test_a_tie_between_classes_is_a_diagonal_step_of_the_curve():
    false, true = roc_curve([3, 2], [2, 1])
    assert list(zip(false, true, strict=True)) == [(0, 0), (0, 0.5), (0.5, 1), (1, 1)]


def test_the_curve_encloses_the_area():
    false, true = roc_curve(*tied_scores(0))
    assert np.trapezoid(true, false) == pytest.approx(by_pairs(*tied_scores(0)), abs=1e-14)


def test_area_follows_the_planted_signal():
    rng, shifts = default_rng(1), np.array([0, 0.25, 0.5, 1, 2])
    areas = [auroc(rng.normal(shift, size=5000), rng.normal(size=5000)) for shift in shifts]
    assert areas == sorted(areas)
    assert areas == pytest.approx(stats.norm.cdf(shifts / math.sqrt(2)), abs=0.023)  # four standard errors


@pytest.mark.parametrize(("n_case", "n_reference"), [(1, 6), (6, 7), (9, 3), (3, 16)])
def test_permutations_agree_with_full_enumeration(n_case, n_reference):
    cases, references = tied_scores(2, n_case, n_reference)
    ranks = stats.rankdata(np.concatenate([cases, references]))
    u = np.array([sum(chosen) for chosen in itertools.combinations(ranks, n_case)]) - n_case * (n_case + 1) / 2
    exact = np.mean(u >= ranks[:n_case].sum() - n_case * (n_case + 1) / 2)
    draws = 100_000

    test = auroc_permutation_test(cases, references, permutations=draws, rng=default_rng(3))

    error = math.sqrt(exact * (1 - exact) / draws)
    assert test.p == pytest.approx(exact, abs=4 * error + 1 / draws)
    assert test.mc_error == pytest.approx(error, rel=0.1)
    bins = np.minimum(u * NULL_BINS // (n_case * n_reference), NULL_BINS - 1).astype(int)
    expected = np.bincount(bins, minlength=NULL_BINS) * draws / u.size
    assert sum(test.null) == draws
    assert stats.chisquare(np.array(test.null)[expected > 0], expected[expected > 0]).pvalue > 1e-4


def test_a_large_sample_has_the_mann_whitney_null():
    cases, references = default_rng(4).normal(0.05, size=1500), default_rng(5).normal(size=2500)
    test = auroc_permutation_test(cases, references, permutations=3000, rng=default_rng(6))
    assert test.p == pytest.approx(stats.mannwhitneyu(cases, references, alternative="greater").pvalue, abs=0.037)
    drawn = np.repeat((np.arange(NULL_BINS) + 0.5) / NULL_BINS, test.null)
    assert drawn.std() == pytest.approx(math.sqrt(4001 / (12 * 1500 * 2500)), rel=0.055)  # both four standard errors
    assert np.count_nonzero(test.null) >= 15


def test_p_is_never_zero_and_is_one_when_all_scores_tie():
    apart = auroc_permutation_test(np.arange(30) + 30, np.arange(30), permutations=99, rng=default_rng(0))
    assert apart.p == 1 / 100
    assert auroc_permutation_test([1, 1], [1, 1, 1], permutations=99, rng=default_rng(0)).p == 1


@pytest.mark.parametrize("studies", [1500, pytest.param(40_000, marks=pytest.mark.slow)])
def test_the_permutation_test_holds_its_size_under_no_signal(studies):
    rng = default_rng(7)
    p = [auroc_permutation_test(*rng.normal(size=(2, 20)), permutations=99, rng=rng).p for _ in range(studies)]
    # Ties between rank sums make the test conservative, by less than 0.002 at this size.
    margin = 4 * math.sqrt(0.05 * 0.95 / studies)
    assert 0.048 - margin < np.mean(np.array(p) <= 0.05) < 0.05 + margin


def test_memory_does_not_grow_with_the_permutations():
    def peak(permutations):
        tracemalloc.start()
        try:
            auroc_permutation_test(*tied_scores(0), permutations=permutations, rng=default_rng(0))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(200_000) < 1.2 * peak(5000)


@pytest.mark.parametrize("references", [[1.0, 2, 2, 4], [0.5, 1.5, 2.5, 4]], ids=["ties", "no ties"])
@pytest.mark.parametrize("level", [0.3, 0.6, 0.9])
def test_the_bootstrap_agrees_with_full_enumeration(references, level):
    cases = [1.0, 2, 3]
    every = itertools.product(itertools.product(cases, repeat=3), itertools.product(references, repeat=4))
    drawn_cases, drawn_references = map(np.array, zip(*every, strict=True))
    areas = (np.sign(drawn_cases[:, :, None] - drawn_references[:, None, :]).mean(axis=(1, 2)) + 1) / 2
    interval = auroc_bootstrap(cases, references, resamples=100_000, level=level, rng=default_rng(8))
    for end, share in (interval.low, (1 - level) / 2), (interval.high, (1 + level) / 2):
        least, most = np.quantile(areas, [share - 0.006, share + 0.006])  # four standard errors of a share
        assert least - 1e-12 <= end <= most + 1e-12


@pytest.mark.parametrize("resamples", [1, 2, 30, 1000])
def test_the_ends_are_quantiles_of_type_8(monkeypatch, resamples):
    areas = default_rng(9).random(resamples)
    monkeypatch.setattr("prespec.stats.roc._resampled_areas", lambda *_: areas)
    interval = auroc_bootstrap([1], [0], resamples=resamples, rng=default_rng(0))
    expected = np.quantile(areas, [0.025, 0.975], method="median_unbiased")
    assert [interval.low, interval.high] == pytest.approx(expected, abs=1e-14)


def test_the_stated_error_of_the_ends_is_their_spread_over_seeds():
    rng = default_rng(10)
    cases, references = rng.normal(1, size=20), rng.normal(size=20)
    intervals = [auroc_bootstrap(cases, references, resamples=1000, rng=rng) for _ in range(300)]
    spread = np.std([(interval.low, interval.high) for interval in intervals], axis=0).max()
    assert np.mean([interval.mc_error for interval in intervals]) == pytest.approx(spread, rel=0.2)


def test_the_order_of_the_scores_changes_nothing():
    def results(cases, references):
        return (
            auroc_permutation_test(cases, references, permutations=200, rng=default_rng(0)),
            auroc_bootstrap(cases, references, resamples=200, rng=default_rng(0)),
        )

    assert results(*tied_scores(0)) == results(*map(default_rng(1).permutation, tied_scores(0)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rng: auroc([[1, 2]], [1]), "`cases` must have 1 dimension, not 2"),
        (lambda rng: auroc([1], ["high"]), "`references` must be a rectangular array of numbers"),
        (lambda rng: auroc_permutation_test([1], [0], permutations=0, rng=rng), "`permutations` must be a whole"),
        (lambda rng: auroc_bootstrap([1], [0], resamples=2.5, rng=rng), "`resamples` must be a whole"),
        (lambda rng: auroc_bootstrap([1], [0], resamples=9, level=95, rng=rng), "`level` must lie between 0 and 1"),
    ],
)
def test_senseless_arguments_are_refused(call, message):
    with pytest.raises(UsageError, match=message):
        call(default_rng(0))
