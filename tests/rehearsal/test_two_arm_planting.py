"""Planted effects of the two-arm kinds. Shares and means are held to 3.5 Monte Carlo errors of a closed form."""

import math
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

import prespec
from prespec.audit.evaluating import evaluate
from prespec.errors import UsageError
from prespec.rehearsal.replicates import Job
from prespec.rehearsal.simulating import Case
from prespec.spec.loading import load

ARM = {"role": "treatment", "levels": ["c", "t"]}
YES = {"role": "outcome", "type": "boolean"}
ARMS = {"case": "t", "reference": "c", "if_missing": "drop"}
MARKER = {"kind": "diagnostic", "truth": "ill", "marker": "y", "direction": "higher", "if_missing": "drop"}
KINDS = {
    "means": ({"arm": ARM, "y": "outcome"}, {"kind": "means", **ARMS}, "difference"),
    "ranks": ({"arm": ARM, "y": "outcome"}, {"kind": "ranks", **ARMS}, "difference"),
    "proportions": ({"arm": ARM, "y": YES}, {"kind": "proportions", **ARMS}, "difference"),
    "survival": (
        {"arm": ARM, "y": "outcome", "died": YES},
        {"kind": "survival", "time": "y", "event": "died", **ARMS},
        "hazard_ratio",
    ),
    "diagnostic": ({"ill": {"role": "treatment", "type": "boolean"}, "y": "outcome"}, MARKER, "auc"),
    "columns": ({"t": "outcome", "c": "outcome"}, {"kind": "means", "paired_columns": True, **ARMS}, "difference"),
}
Z = stats.norm.ppf(0.975)
PRECISIONS = [200, pytest.param(5000, marks=pytest.mark.slow)]


@pytest.fixture
def spec(tmp_path):
    def write(kind, columns=None, options=None, rule=None, **rehearsal):
        usual, analysis, statistic = KINDS[kind]
        document = {
            "prespec": 1,
            "name": "x",
            "seed": 1,
            "datasets": {"d": {"path": "sealed.csv", "columns": {"id": "id", **usual, **(columns or {})}}},
            "analyses": {"a": analysis | (options or {})},
            "decision": {"pass_if": [rule or f"a.{statistic}.p <= 0.05"]},
            "rehearsal": rehearsal,
        }
        (tmp_path / "spec.yaml").write_text(yaml.safe_dump(document))
        return tmp_path / "spec.yaml"

    return write


def assert_passes(path, effect, expected, replicates):
    share = prespec.rehearse(path, effects=effect, replicates=replicates, jobs=1).scenarios[0].passed
    print(f"simulated {share:.4f}, expected {expected:.4f}")
    assert share == pytest.approx(expected, abs=3.5 * math.sqrt(expected * (1 - expected) / replicates))


def found(path, effect, replicates=1):
    stage = Job(load(path).plan, {}).stage()
    results = (evaluate(stage.plan, stage.tables(Case(effect), at)).result for at in range(replicates))
    return [result.analyses["a"].statistics for result in results]


def assert_centred(results, name, expected):
    values = [each[name].value for each in results]
    assert np.mean(values) == pytest.approx(expected, abs=3.5 * stats.sem(values))


def t_power(shift, df):
    cut = stats.t.ppf(0.975, df)
    return stats.nct.sf(cut, df, shift) + stats.nct.cdf(-cut, df, shift)


@pytest.mark.parametrize("replicates", PRECISIONS)
def test_the_trial_passes_one_time_in_forty_at_its_margin(shared, tmp_path, replicates):
    assert_passes(shutil.copy(shared / "examples/trial.yaml", tmp_path), -0.125, 0.025, replicates)


@pytest.mark.parametrize("replicates", PRECISIONS)
def test_power_of_the_t_test_is_the_noncentral_t(spec, replicates):
    path = spec("means", options={"variance": "pooled"}, n=20, sd={"y": 4})
    assert_passes(path, 3, t_power(3 / 4 * math.sqrt(10), 38), replicates)


@pytest.mark.parametrize("replicates", PRECISIONS)
@pytest.mark.parametrize(("kind", "correlation"), [("means", 0.7), ("means", -0.4), ("columns", 0.7)])
def test_power_of_the_paired_t_test_follows_the_correlation(spec, kind, correlation, replicates):
    options, name = ({"paired_by": ["id"]}, "y") if kind == "means" else ({}, "c")
    path = spec(kind, options=options, n=15, sd={name: 2}, correlation=correlation)
    assert_passes(path, 1, t_power(math.sqrt(15 / (8 * (1 - correlation))), 14), replicates)


@pytest.mark.parametrize("replicates", PRECISIONS)
def test_power_of_two_proportions_is_that_of_all_tables_enumerated(spec, replicates):
    x, y = np.meshgrid(np.arange(1, 100), np.arange(1, 100))
    rejected = abs(x - y) > Z * np.sqrt((x + y) * (200 - x - y) / 200)
    power = (stats.binom.pmf(x, 100, 0.3) * stats.binom.pmf(y, 100, 0.47))[rejected].sum()
    path = spec("proportions", rule="a.chi_square.p <= 0.05", n=100, baseline={"y": 0.3})
    assert_passes(path, 0.17, power, replicates)


@pytest.mark.parametrize("replicates", PRECISIONS)
def test_power_of_the_log_rank_test_is_schoenfelds(spec, replicates):
    events = 250 * (0.6 + 1 - 0.4**0.75)
    power = stats.norm.cdf(-math.log(0.75) * math.sqrt(events / 4) - Z)
    path = spec("survival", rule="a.log_rank.p <= 0.05", n=250, baseline={"y": 12, "died": 0.6})
    assert_passes(path, 0.75, power, replicates)


@pytest.mark.parametrize(
    ("kind", "effect"), [("means", 0.7), ("ranks", -0.7), ("proportions", 0.25), ("survival", 0.5)]
)
def test_the_estimate_is_centred_on_the_effect_despite_ignored_clusters(spec, kind, effect):
    path = spec(kind, {"clinic": "design"}, n=600, clusters={"clinic": 200}, sd={"clinic": 1.5})
    assert_centred(found(path, effect, 30), KINDS[kind][2], effect)


@pytest.mark.parametrize("kind", ["means", "proportions", "survival"])
def test_ignored_clusters_inflate_the_false_pass_rate(spec, kind):
    path = spec(kind, {"clinic": "design"}, n=100, clusters={"clinic": 4}, sd={"clinic": 1})
    assert prespec.rehearse(path, effects=int(kind == "survival"), replicates=50, jobs=1).scenarios[0].passed > 0.25


def test_a_hazard_ratio_holds_within_strata_and_covariates(spec):
    columns, options = {"site": "design", "age": "covariate"}, {"strata": ["site"], "covariates": ["age"]}
    path = spec("survival", columns, options, n=600, spread={"site": 20}, sd={"site": 1}, correlation=0.6)
    results = found(path, 0.5, 20)
    assert_centred(results, "coef[arm=t]", math.log(0.5))
    assert_centred(results, "events[c]", 0.7 * 600)
    assert all(each["coef[age]"].high < 0 for each in results)


def test_follow_up_reaches_the_horizon_and_keeps_the_median_and_the_share_of_events(spec):
    results = found(spec("survival", options={"horizon": 30}, n=800, baseline={"y": 20, "died": 0.4}), 1, 20)
    assert_centred(results, "events[c]", 320)
    assert_centred(results, "median[c]", 20)
    assert_centred(results, "rmst[c]", stats.expon.cdf(30, scale=20 / math.log(2)) * 20 / math.log(2))


@pytest.mark.parametrize("transform", ["log", "sqrt", "logit", "asin_sqrt", "reciprocal"])
def test_a_transformed_outcome_has_its_effect_on_the_prepared_scale(spec, transform):
    path = spec("means", {"y": {"role": "outcome", "transform": transform}}, n=2000)
    difference = found(path, 0.2)[0]["difference"]
    assert difference.value == pytest.approx(0.2, abs=3.5 * difference.se)


@pytest.mark.parametrize("covariate", ["c", "t"])
def test_a_paired_column_may_be_a_covariate(spec, covariate):
    difference = found(spec("columns", {covariate: "covariate"}, n=2000, baseline={covariate: 80}), 2)[0]["difference"]
    assert difference.value == pytest.approx(2, abs=3.5 * difference.se)
    assert difference.se == pytest.approx(2000**-0.5, rel=0.06)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("baseline", [{}, {"y": 8}])
def test_sensitivity_and_specificity_follow_from_the_area(spec, direction, baseline):
    path = spec("diagnostic", options={"direction": direction, "threshold": 10}, n=500, baseline=baseline, sd={"y": 2})
    apart = math.sqrt(2) * stats.norm.ppf(0.85)
    cut = {"higher": 1, "lower": -1}[direction] if baseline else apart / 2
    results = found(path, 0.85, 15)
    assert_centred(results, "auc", 0.85)
    assert_centred(results, "specificity", stats.norm.cdf(cut))
    assert_centred(results, "sensitivity", stats.norm.cdf(apart - cut))


def test_a_yes_or_no_marker_keeps_its_specificity(spec):
    results = found(spec("diagnostic", {"y": YES}, n=500, baseline={"y": 0.1}), 0.8, 15)
    assert_centred(results, "specificity", 0.9)
    assert_centred(results, "sensitivity", 0.7)


def test_the_effect_is_the_lead_over_a_comparator_where_the_rules_read_that(spec):
    options = {"comparator": "old", "comparator_direction": "lower"}
    path = spec("diagnostic", {"old": "outcome"}, options, "a.difference.low > 0", n=300, baseline={"old": 0.7})
    results = found(path, 0.1, 15)
    assert_centred(results, "difference", 0.1)
    assert_centred(results, "comparator_auc", 0.7)


@pytest.mark.parametrize(
    ("truth", "labels", "assumed"),
    [
        (YES, {}, {"n": 200, "baseline": {"ill": 0.2}}),
        (YES, {}, {"n": {"true": 40, "false": 160}}),
        (ARM | {"role": "outcome"}, {"case": "t", "reference": "c"}, {"n": 200, "baseline": {"ill": 0.2}}),
        (ARM | {"role": "outcome"}, {"case": "t", "reference": "c"}, {"n": {"t": 40, "c": 160}}),
    ],
)
def test_a_truth_that_is_an_outcome_has_the_cases_asked_for(spec, truth, labels, assumed):
    results = found(spec("diagnostic", {"ill": truth, "y": "covariate"}, labels, **assumed), 0.8, 10)
    assert {(each["n_case"].value, each["n_reference"].value) for each in results} == {(40, 160)}
    assert_centred(results, "auc", 0.8)


@pytest.mark.parametrize("kind", ["means", "proportions", "survival"])
def test_a_pilot_gives_the_baseline_and_the_clusters_but_not_its_effect(spec, tmp_path, kind):
    rng, clinic = np.random.default_rng(1), np.arange(6000) // 20
    treated = clinic % 2
    shift = rng.normal(0, 0.5, 300)[clinic] + treated
    y = {
        "means": 7 + shift + rng.normal(0, 2, 6000),
        "proportions": (rng.logistic(size=6000) < shift - 1).astype(int),
        "survival": rng.exponential(np.exp(-shift)),
    }[kind]
    rows = {"id": range(6000), "clinic": clinic, "arm": np.where(treated, "t", "c"), "y": y, "died": 1}
    if kind == "survival":
        rows |= {"y": np.minimum(y, 0.3), "died": (y < 0.3).astype(int)}
    pd.DataFrame(rows).to_csv(pilot := tmp_path / "pilot.csv", index=False)
    none = int(kind == "survival")
    path = spec(kind, {"clinic": "design"}, rule=f"abs(a.{KINDS[kind][2]} - {none}) < 0.25")
    rehearsal = prespec.rehearse(path, effects=none, replicates=5, data={"d": pilot}, jobs=1)
    told = {line.split(" is ")[0]: line.split(" is ")[-1].split(", ") for line in rehearsal.assumptions}
    sd, source = next(value for words, value in told.items() if "between levels of clinic" in words)
    assert (float(sd), source) == (pytest.approx(0.5, abs=0.12), "from the data given.")
    assert not any("by default" in line for line in rehearsal.assumptions)
    assert rehearsal.scenarios[0].passed == 1


@pytest.mark.parametrize(
    ("kind", "assumed", "effect", "message"),
    [
        ("proportions", {"baseline": {"y": 60}}, 0, "from 0 to 1"),
        ("proportions", {"baseline": {"y": 0.9}}, 0.2, "between -0.9 and 0.1"),
        ("means", {"sd": {"y": 0}}, 0, "must be above 0"),
        ("survival", {"baseline": {"y": 0}}, 1, "median time"),
        ("survival", {"baseline": {"died": 0}}, 1, "no events"),
        ("survival", {}, 0, "no effect is 1|be above 0"),
        ("diagnostic", {}, 1.2, "between 0 and 1"),
    ],
)
def test_what_cannot_be_planted_is_refused(spec, kind, assumed, effect, message):
    with pytest.raises(UsageError, match=message):
        prespec.rehearse(spec(kind, n=10, **assumed), effects=effect, replicates=1, jobs=1)
