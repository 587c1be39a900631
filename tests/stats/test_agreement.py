import json
import math
from dataclasses import asdict, astuple

import numpy as np
import pandas as pd
import pytest

from prespec.errors import UsageError
from prespec.stats.concordance import permutation
from prespec.stats.concordance.accuracy import STATISTICS, agreement
from prespec.stats.concordance.intervals import percentile
from prespec.stats.concordance.moments import ClusterSums
from prespec.stats.concordance.pairs import Pairs

pytestmark = pytest.mark.filterwarnings("error")

CASES = ["seed", "balanced", "balanced_conf90", "unbalanced", "singleton_missing", "low_icc", "no_cluster"]
DEGENERATE = ["two_clusters", "constant_score", "perfect"]


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "reference/composite-agreement"


@pytest.fixture(scope="module")
def cases(folder):
    listed = json.loads((folder / "agreement_cases.json").read_text())
    assert {case["name"] for case in listed} == {*CASES, *DEGENERATE}
    return {c["name"]: c | {"frame": pd.read_csv(folder / c["input"])} for c in listed}


def run(frame, cluster="cluster", order="time", conf=0.95, **options):
    columns = {"cluster": cluster and frame[cluster], "order": order and frame[order]}
    return agreement(frame.score, frame.target, **columns, level=conf, rng=np.random.default_rng(1), **options)


def simulated(sizes, rng=None, between=1.0):
    rng = rng or np.random.default_rng(2)
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    target, error = between * rng.normal(size=(2, len(sizes)))[:, cluster] + rng.normal(size=(2, len(cluster))) / 3**0.5
    time = np.concatenate([np.arange(size) for size in sizes])
    return pd.DataFrame({"cluster": cluster, "time": time, "score": target + error + 0.5, "target": target})


def close(expected):
    if isinstance(expected, dict):
        expected = {name: math.nan if value is None else value for name, value in expected.items()}
    return pytest.approx(math.nan if expected is None else expected, rel=1e-9, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("name", CASES + DEGENERATE)
def test_the_deterministic_results_match_the_reference(cases, name):
    case = cases[name]
    expected, added = case["expected"], case["added"]
    test = added["permutation"] or {}
    result = run(case["frame"], **case["settings"], bootstrap=0, permutations=40320 if "exact_p" in test else 10)
    assert (result.n, result.k) == (expected["n"], expected["n_clusters"])
    assert result.dropped == len(case["frame"]) - result.n
    assert result.estimates == close(expected["row_level"] | expected["calibration"])
    assert result.cluster_means == close(expected["cluster_mean_level"] or dict.fromkeys(STATISTICS[:6]))
    for key in ("mean_cluster_size", "mse", "icc", "design_effect", "effective_n"):
        assert getattr(result, key) == close(expected[key])
    assert result.error_parts == close(expected["decomposition"])
    assert result.error_percent == close(expected["decomposition_percent"])
    assert result.error_residual == close(0)
    assert result.cluster_limits == close(expected["panel_b_cluster_limits"])
    assert result.row_limits == close(added["panel_b_row_limits"])
    assert list(result.note_codes) == expected["notes"]
    for statistic, interval in result.jackknife.items():
        keys = ("lower", "upper", "se", "df")
        wanted = (added["jackknife"] or {}).get(statistic) or dict.fromkeys(keys)
        assert dict(zip(keys, astuple(interval), strict=False)) == close(wanted)
    assert result.test.observed == close(test.get("observed"))
    assert result.test.arrangements == close(test.get("arrangements"))
    assert result.test.exact == ("exact_p" in test)
    if result.test.exact or not test:
        assert result.test.p == close(test.get("exact_p"))


@pytest.mark.parametrize("name", CASES)
def test_the_random_results_match_the_long_run(cases, name):
    case = cases[name]
    expected = case["monte_carlo"]
    result = run(case["frame"], **case["settings"], bootstrap=10_000, permutations=10_000)
    intervals = result.percentile | {"naive": result.naive}
    for statistic, (low, high) in (expected["percentile"] | {"naive": expected["naive_r"]}).items():
        assert astuple(intervals[statistic])[:2] == pytest.approx((low, high), abs=0.08 * (high - low))
    if p := expected.get("permutation_p"):
        assert result.test.p == pytest.approx(p, abs=4 * math.sqrt(p * (1 - p) / 10_000) + 0.0002)
    if name == "seed":
        assert list(result.note_codes) == case["replay"]["notes"]


@pytest.mark.parametrize("name", ["seed", "unbalanced"])
def test_the_recorded_picks_give_the_recorded_results(cases, folder, name):
    frame, replay = cases[name]["frame"], cases[name]["replay"]
    groups = [frame[frame.cluster == label].sort_values("time") for label in replay["clusters"]]
    rows = pd.concat(groups)
    pairs = Pairs(*(rows[c].to_numpy() for c in ("score", "target", "time")), np.array([len(g) for g in groups]))
    picks = pd.read_csv(folder / replay["picks"], index_col="use") - 1
    for row, statistic in enumerate(STATISTICS):
        draws = ClusterSums(pairs).resampled(picks.loc["agreement" if row < 6 else "calibration"].to_numpy())
        assert astuple(percentile(draws[row], 0.95))[:2] == close(replay["percentile"][statistic])
    if "permutation_p" in replay:
        (stratum,) = permutation.stratify(pairs)
        null = stratum.contribution(picks.loc["permutation"].to_numpy())
        observed = cases[name]["added"]["permutation"]["observed"]
        assert permutation.p_value(null, observed, exact=False) == close(replay["permutation_p"])


def test_the_icc_of_unequal_clusters_weighs_each_mean_by_its_own_size():
    frame = pd.DataFrame({"cluster": list("zzzzaa"), "score": [0, 2, 0, 2, 6, 8], "target": range(6)})
    result = run(frame, order=None)
    icc = (48 - 1.5) / (48 + (8 / 3 - 1) * 1.5)
    assert (result.icc, result.design_effect) == close((icc, 1 + (20 / 6 - 1) * icc))


def test_a_cluster_of_one_row_does_not_hide_the_clustering():
    result = run(simulated([30] * 12 + [1]))
    assert result.effective_n < 30
    assert "clustered" in result.note_codes


@pytest.mark.parametrize("k", [8, 12, 30])
def test_the_jackknife_holds_its_level_with_few_clusters(k):
    rng = np.random.default_rng(k)
    truth = {"pearson_r": 0.5**0.5, "lins_ccc": (8 / 3) / (4 + 0.25), "bias": 0.5}
    cluster, covered = np.repeat(np.arange(k), 6), []
    for _ in range(400):
        target, error = rng.normal(size=(2, k))[:, cluster] + rng.normal(size=(2, 6 * k)) / 3**0.5
        found = agreement(target + error + 0.5, target, cluster=cluster, bootstrap=0, permutations=0, rng=rng).jackknife
        covered.append([found[name].low <= value <= found[name].high for name, value in truth.items()])
    assert np.mean(covered, axis=0).min() >= 0.93


def test_the_jackknife_is_wider_than_the_percentile_interval():
    result = run(simulated([10] * 8))
    wide, narrow = result.jackknife["pearson_r"], result.percentile["pearson_r"]
    assert wide.high - wide.low > narrow.high - narrow.low


def test_a_shared_time_course_is_not_taken_for_agreement_in_shuffled_rows():
    frame = simulated([10] * 6).sample(frac=1, random_state=0)
    result = run(frame.assign(score=frame.score + frame.time, target=frame.time))
    assert result.test.observed > 0.5
    assert result.test.p == 1


def test_only_clusters_seen_at_the_same_times_change_places():
    result = run(simulated([3, 3, 3, 5, 5, 7]))
    assert (result.test.arrangements, result.test.exact, len(result.draws["permutation"])) == (12, True, 12)
    assert "only 12 arrangements" in result.notes[-1]
    assert "approximate" in run(simulated([3, 3, 3, 5, 5, 7]), scheme="cluster_mean").notes[-1]


def test_the_row_limits_hold_the_rows_and_the_cluster_limits_do_not():
    frame = simulated([40] * 12, between=0)
    result, errors = run(frame), frame.score - frame.target
    assert errors.between(*result.row_limits).mean() > 0.92
    assert errors.between(*result.cluster_limits).mean() < 0.5


def test_degenerate_input_gives_undefined_results_and_no_false_notes():
    frame = simulated([3, 4, 5, 7])
    flat, perfect = run(frame.assign(score=0.1)), run(frame.assign(score=frame.target))
    assert np.isnan([flat.estimates["intercept"], flat.cluster_means["pearson_r"], flat.test.p, flat.icc]).all()
    assert flat.error_parts["lack_of_correlation"] == 0
    assert not any(code.startswith("dominant") for code in perfect.note_codes)


def test_a_resample_with_a_constant_score_is_skipped():
    frame = simulated([3, 5, 7])
    result = run(frame.assign(score=np.array([0.1, 0.7, 1.3])[frame.cluster]))
    assert 850 < len(result.draws["cluster"]) < 930


def test_a_large_stratum_gives_the_same_draws_without_its_table(monkeypatch):
    tabulated = run(simulated([4] * 9)).draws["permutation"]
    monkeypatch.setattr(permutation, "MOST_TABULATED", 2)
    assert run(simulated([4] * 9)).draws["permutation"] == close(tabulated)


@pytest.mark.parametrize("options", [{}, {"order": None}, {"cluster": None, "order": None}])
def test_renaming_clusters_and_shuffling_rows_changes_nothing(options):
    frame = simulated([4] * 8 + [1, 6, 6]).round()
    other = frame.assign(cluster=[f"c{code * 7 % 11}" for code in frame.cluster]).sample(frac=1, random_state=0)
    np.testing.assert_equal(asdict(run(other, **options)), asdict(run(frame, **options)))


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"score": [1, 2, 3, np.inf, np.nan, np.nan]}, {}, "at least 4 rows"),
        ({"cluster": ["a", "a", "b", "b", "c", None]}, {}, "`cluster` is missing"),
        ({"time": [1, 2, 1, 2, 1, np.nan]}, {}, "`order` is missing"),
        ({"time": 1}, {}, "repeats a value"),
        ({}, {"order": None, "scheme": "trajectory"}, "needs an `order`"),
        ({}, {"scheme": "rows"}, "no permutation scheme"),
        ({}, {"conf": 95}, "between 0 and 1"),
    ],
)
def test_unusable_input_is_refused(columns, options, message):
    with pytest.raises(UsageError, match=message):
        run(simulated([2, 2, 2]).assign(**columns), **options)
