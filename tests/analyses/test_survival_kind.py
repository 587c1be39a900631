"""`survival` from spec to verdict: R's numbers, and what is left undefined."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import prespec
from endpoint_specs import assert_matches, explored, reference, written

COLUMNS = {
    "arm": "treatment",
    "stage": "design",
    "age": "covariate",
    "time": "outcome",
    "event": {"role": "outcome", "type": "boolean"},
}
ARMS = ("active", "control")
BASE = {"kind": "survival", "time": "time", "event": "event", "case": "active", "reference": "control"}


def trial(folder, table, *rules, columns=None, access="open", **options):
    analyses = {"os": BASE | {"if_missing": "drop"} | options}
    return written(folder, table, COLUMNS | (columns or {}), analyses, *rules, access=access)


@pytest.fixture
def table():
    rng, arm = np.random.default_rng(4), np.tile(ARMS, 40)
    time = np.ceil(rng.exponential(np.where(arm == "active", 30, 10)))
    rest = {"stage": rng.choice(["I", "II", "III"], 80), "age": rng.normal(60, 8, 80).round()}
    return pd.DataFrame({"arm": arm, "time": np.minimum(time, 36), "event": (time <= 36) * 1, **rest})


@pytest.mark.parametrize("interval", ["log", "log-log"])
def test_the_curves_match_the_reference(shared, tmp_path, interval):
    case, text = reference(shared, "kaplan_meier")
    found = explored(trial(tmp_path, text, times=[6, 12, 24], interval=interval.replace("-", "_")), "os").statistics
    for arm in ARMS:
        assert (found[f"n[{arm}]"].value, found[f"events[{arm}]"].value) == (case[arm]["n"], case[arm]["events"])
        assert_matches(found[f"median[{arm}]"], case[arm][interval]["median"])
        for time, expected in case[arm][interval]["survival"].items():
            assert_matches(found[f"survival[{arm}:{time}]"], expected)
            assert found[f"at_risk[{arm}:{time}]"].value == expected["at_risk"]


def test_restricted_means_match_the_reference(shared, tmp_path):
    case, text = reference(shared, "restricted_mean")
    found = explored(trial(tmp_path, text, horizon=case["horizon"]), "os").statistics
    for ours, theirs in {"rmst[active]": "active", "rmst[control]": "control", "rmst_difference": "difference"}.items():
        assert_matches(found[ours], case[theirs])


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("strata", [[], ["stage"]])
def test_the_log_rank_test_and_the_cox_model_match_the_reference(shared, tmp_path, ties, strata):
    case, text = reference(shared, f"cox_{ties}" + "_stratified" * len(strata))
    found = explored(trial(tmp_path, text, ties=ties, strata=strata, covariates="age"), "os").statistics
    assert_matches(found["coef[arm=active]"], case["coef"]["arm[active]"], "iterative")
    assert_matches(found["coef[age]"], case["coef"]["age"], "iterative")
    for name in ("hazard_ratio", "log_likelihood", "log_likelihood_null", "score_test"):
        assert_matches(found[name], case[name], "iterative")
    test = reference(shared, "log_rank")[0]["stratified" if strata else "unstratified"]
    assert_matches(found["log_rank"], test)
    assert_matches(found["expected[active]"], test["expected_active"])
    assert_matches(found["log_rank_variance"], test["variance"])


def test_each_side_is_that_of_its_own_scale(tmp_path, table):
    both = explored(trial(tmp_path, table, horizon=20, level=0.9), "os").statistics
    one = explored(
        trial(tmp_path, table, horizon=20, alternative="less", survival_alternative="greater"), "os"
    ).statistics
    assert one["log_rank"].p == pytest.approx(norm.cdf(both["log_rank_z"].value))
    for name, end in {"hazard_ratio": "high", "rmst_difference": "low"}.items():
        assert one[name].p == pytest.approx(both[name].p / 2)
        assert getattr(one[name], end) == pytest.approx(getattr(both[name], end))


def test_an_arm_with_no_events_has_a_log_rank_test_and_no_hazard_ratio(tmp_path, table):
    table.loc[table.arm == "active", "event"] = 0
    result = prespec.explore(trial(tmp_path, table, "os.hazard_ratio < 1", covariates="age").spec)
    found = result.analyses["os"]
    assert (result.verdict, result.reason) == ("INCONCLUSIVE", "not_estimable")
    assert found.statistics["log_rank"].p < 1e-6
    assert found.statistics["coef[age]"].se > 0
    assert any("no finite estimate for arm=active" in note for note in found.notes)


def test_nothing_is_read_beyond_the_follow_up_unless_the_curve_has_ended(tmp_path, table):
    table.loc[table.arm == "control", "event"] = 1
    found = explored(trial(tmp_path, table, horizon=50, times=[36, 36.5]), "os").statistics
    assert found["rmst[control]"].value == pytest.approx(table.time[table.arm == "control"].mean())
    assert (found["survival[control:36.5]"].value, found["survival[active:36]"].value > 0) == (0, True)
    assert {found[name].value for name in ("rmst[active]", "rmst_difference", "survival[active:36.5]")} == {None}


@pytest.mark.parametrize(
    "spoil",
    [{"event": 0}, {"arm": "control"}, {"time": np.nan}, {"time": 0, "event": 1}, {"age": np.nan}, {"age": 1e200}],
    ids=str,
)
def test_hopeless_data_are_not_estimable_and_still_reported(tmp_path, table, spoil):
    rules = "os.hazard_ratio.high < 1", "os.log_rank.p <= 0.05"
    study = trial(
        tmp_path, table.assign(**spoil), *rules, access="sealed", covariates=["age", "stage"], horizon=9, times=5
    )
    study.lock()
    done = study.cli("run", "--json")
    if spoil == {"time": 0, "event": 1}:  # all tied: Efron's estimate exists, and the log-rank variance is 0
        assert [criterion["holds"] for criterion in done.json["criteria"]] == [False, None]
    else:
        assert done.json["reason"] == "not_estimable"
    assert done.json["analyses"]["os"]["notes"]
    assert study.cli("report", "--out", tmp_path / "r.html", "--data", f"d={tmp_path / 'data.csv'}").code == 0


@pytest.mark.parametrize("column", ["outcome", {"role": "outcome", "transform": "log"}])
def test_a_negative_time_fails_the_integrity_gate(tmp_path, table, column):
    table.loc[3, "time"] = -1 if column == "outcome" else 0.5
    result = prespec.explore(trial(tmp_path, table, "os.hazard_ratio < 1", columns={"time": column}).spec)
    assert (result.reason, result.gates["d.integrity"].passed) == ("gate", False)


def test_a_factor_is_coded_against_its_first_declared_level(tmp_path, table):
    stage = {"stage": {"role": "covariate", "levels": ["II", "I", "III"]}}
    coded = explored(trial(tmp_path, table, columns=stage, covariates="stage"), "os").statistics
    table = table.assign(one=(table.stage == "I") * 1, three=(table.stage == "III") * 1)
    dummies = dict.fromkeys(("one", "three"), "covariate")
    plain = explored(trial(tmp_path, table, columns=dummies, covariates=list(dummies)), "os").statistics
    assert_matches(coded["coef[stage=III]"], plain["coef[three]"].model_dump())
    assert_matches(coded["hazard_ratio"], plain["hazard_ratio"].model_dump())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "age"}, "needs an outcome"),
        ({"event": "time"}, "needs the type boolean"),
        ({"covariates": "time"}, "not an outcome"),
        ({"strata": "arm"}, "holds the arms"),
        ({"strata": "stage", "covariates": "stage"}, "is a stratum"),
        ({"alternative": "less", "horizon": 9}, "survival_alternative: greater"),
        ({"columns": {"time": {"role": "outcome", "range": [None, 99]}}}, "allows negative times"),
        ({"columns": {"time": {"role": "outcome", "centre": "mean"}}}, "makes times negative"),
        ({"times": [6, 6.0]}, "listed twice"),
        ({"horizon": 0}, "horizon"),
    ],
)
def test_a_mistaken_spec_is_caught_at_validate(tmp_path, table, options, message):
    done = trial(tmp_path, table, **options).cli("validate")
    assert done.code == 2
    assert message in done.text


def test_a_run_accounts_for_its_rows_and_keeps_the_curves_out_of_the_record(tmp_path, table):
    table = table.assign(time=table.time + 0.123456)
    table.loc[0, "arm"], table.loc[1, "time"], table.loc[2, "age"] = "other", np.nan, np.nan
    study = trial(tmp_path, table, "os.survival[active:12].low > 0.1", access="sealed", covariates="age", times=12)
    study.lock()
    done = study.cli("run", "--json")
    found = done.json["analyses"]["os"]
    assert (done.code, found["details"]) == (0, {})
    assert sum(found["statistics"][f"n[{arm}]"]["value"] for arm in ARMS) == 77
    assert study.cli("verify", "--replay").code == 0
    study.cli("report", "--out", tmp_path / "r.html", "--data", f"d={tmp_path / 'data.csv'}")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("Survival curves", "Dropped: in another arm", "a covariate is missing"))
