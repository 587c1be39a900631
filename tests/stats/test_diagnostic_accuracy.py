"""DeLong's errors against their definition, and a test's accuracy against scipy and statsmodels."""

import numpy as np
import pytest
from scipy import special, stats
from statsmodels.stats.contingency_tables import Table2x2

from prespec.errors import UsageError
from prespec.stats import delong, delong_difference, diagnostic_accuracy


def by_definition(kernel):
    return kernel.mean(), np.sqrt(sum(kernel.mean(axis).var(ddof=1) / kernel.shape[1 - axis] for axis in (0, 1)))


def test_areas_and_their_difference_are_those_of_all_pairs():
    rng = np.random.default_rng(3)
    cases, references = rng.poisson([4, 3], (23, 2)), rng.poisson(2, (31, 2))
    kernel = (np.sign(cases[:, None] - references) + 1) / 2
    area, difference = delong(cases[:, 0], references[:, 0]), delong_difference(cases, references)
    assert (area.value, area.se) == pytest.approx(by_definition(kernel[..., 0]), rel=1e-12)
    assert (difference.value, difference.se) == pytest.approx(by_definition(kernel[..., 0] - kernel[..., 1]), rel=1e-12)
    logit = delong(cases[:, 0], references[:, 0], interval="logit")
    ends = stats.norm.interval(0.95, special.logit(area.value), area.se / area.value / (1 - area.value))
    assert (logit.low, logit.high) == pytest.approx(special.expit(ends))


def test_markers_that_rank_alike_have_no_test_of_their_difference():
    scores = np.random.default_rng(1).normal(size=(2, 21))
    found = delong_difference(*(np.column_stack([each, np.exp(each)]) for each in scores))
    assert (found.value, np.isnan(found.p)) == (0, True)


@pytest.mark.parametrize("hits", [0, 7, 20])
@pytest.mark.parametrize("side", ["two_sided", "greater", "less"])
@pytest.mark.parametrize(("ours", "theirs"), [("clopper_pearson", "exact"), ("wilson", "wilson")])
def test_shares_have_scipys_limits(hits, side, ours, theirs):
    counts = {"true_positives": hits, "false_negatives": 20 - hits, "false_positives": 3, "true_negatives": 9}
    found = diagnostic_accuracy(**counts, interval=ours, level=0.9, alternative=side).sensitivity
    expected = stats.binomtest(hits, 20, alternative=side.replace("_", "-")).proportion_ci(0.9, theirs)
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-10)


def test_likelihood_ratios_are_risk_ratios_of_the_calls():
    found = diagnostic_accuracy(true_positives=37, false_negatives=5, false_positives=13, true_negatives=55)
    for ratio, table in ((found.lr_positive, [[37, 5], [13, 55]]), (found.lr_negative, [[5, 37], [55, 13]])):
        theirs = Table2x2(table)
        assert (ratio.value, ratio.low, ratio.high) == pytest.approx((theirs.riskratio, *theirs.riskratio_confint()))


def test_a_missing_score_or_a_negative_count_is_refused():
    with pytest.raises(UsageError, match="missing score"):
        delong([1, np.nan], [0, 1])
    with pytest.raises(UsageError, match="false_negatives"):
        diagnostic_accuracy(true_positives=1, false_negatives=-1, false_positives=1, true_negatives=1)
