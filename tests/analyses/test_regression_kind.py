"""`regression` through a spec: R's values, what is undefined and why, and what `validate` and the gates catch."""

import numpy as np
import pandas as pd
import pytest

import prespec
from endpoint_specs import assert_matches, explored, reference, written
from prespec.errors import SpecError
from prespec.spec.loading import load

ARM = {"role": "treatment", "levels": ["control", "active"]}
TRIAL = {
    "arm": ARM,
    "site": {"role": "design", "levels": ["site1", "site2", "site3", "site4"]},
    "age": "covariate",
    "years": "covariate",
    "event": {"role": "outcome", "type": "boolean"},
    "count": "outcome",
}


@pytest.fixture
def trial():
    rng, rows = np.random.default_rng(3), 160
    labels = {"arm": rng.choice(ARM["levels"], rows), "site": rng.choice(TRIAL["site"]["levels"], rows)}
    numbers = {"age": rng.integers(30, 80, rows), "years": rng.uniform(1, 3, rows)}
    return pd.DataFrame(labels | numbers | {"event": rng.integers(0, 2, rows), "count": rng.poisson(3.0, rows)})


def spec(folder, table, formula, *rules, columns=TRIAL, **options):
    analysis = {"kind": "regression", "formula": formula, "if_missing": "drop", **options}
    return written(folder, table, columns, {"fit": analysis}, *rules)


def fitted(folder, table, formula, **options):
    return explored(spec(folder, table, formula, **options), "fit")


def assert_coefficients(found, expected, tolerance):
    for name, coefficient in expected.items():
        assert_matches(found[f"coef[{name.replace('[', '=').rstrip(']')}]"], coefficient, tolerance)


@pytest.mark.parametrize(
    ("name", "options"), [("classical", {}), ("hc3", {"errors": "hc3"}), ("cluster", {"cluster": "clinic"})]
)
def test_an_ancova_matches_r(shared, tmp_path, name, options):
    case, table = reference(shared, f"ancova_{name}")
    columns = {
        "dose": {"role": "treatment", "levels": ["high", "low", "placebo"]},
        "stage": {"role": "design", "levels": ["early", "late"]},
        "clinic": "design",
        "baseline": "covariate",
        "y": "outcome",
    }
    contrasts = {"top": {"weights": {"high": 1, "low": -1}}, "any": {"case": ["low", "high"]}}
    options |= {"reference": {"dose": "placebo"}, "compare": "dose", "means": "dose", "contrasts": contrasts}
    result = fitted(tmp_path, table, "y ~ baseline + stage + dose", columns=columns, **options)
    found, keys = result.statistics, ["dose=low vs placebo", "dose=high vs placebo", "top", "any"]
    assert_coefficients(found, case["coef"], "closed")
    for key, expected in zip(keys, case["contrasts"].values(), strict=True):
        assert_matches(found[f"contrast[{key}]"], expected)
    for level, expected in case["means"].items():
        assert_matches(found[f"mean[dose={level}]"], expected)
    assert_matches(found["f[dose]"], case["f_dose"])
    assert (found["n"].value, found["df[dose]"].value) == (case["n"], 2)


@pytest.mark.parametrize(
    ("name", "formula", "options", "ratio"),
    [
        ("logistic", "event ~ arm + age + site", {}, "odds_ratio"),
        ("poisson_offset", "count ~ arm + age", {"family": "poisson", "exposure": "years"}, "rate_ratio"),
    ],
)
def test_logistic_and_poisson_models_match_r(shared, tmp_path, name, formula, options, ratio):
    case, table = reference(shared, name)
    found = fitted(tmp_path, table, formula, **options).statistics
    assert_coefficients(found, case["coef"], "iterative")
    assert found[f"{ratio}[arm=active]"].low == pytest.approx(np.exp(case["coef"]["arm[active]"]["low"]))
    names = {"dispersion": "pearson_dispersion", "likelihood_ratio[arm]": "likelihood_ratio_arm"}
    for ours in ("deviance", "log_likelihood", *names):
        assert_matches(found[ours], case[names.get(ours, ours)], "iterative")
    robust = fitted(tmp_path, table, formula, errors="hc0", **options).statistics
    assert_coefficients(robust, case["coef_hc0"], "iterative")
    assert "likelihood_ratio[arm]" not in robust


def test_contrasts_and_means_of_a_saturated_model_are_those_of_its_cells(tmp_path, trial):
    contrasts = {"last": {"case": "active", "at": {"site": "site4"}}}
    options = {"contrasts": contrasts, "compare": "arm", "means": "arm:site"}
    found = fitted(tmp_path, trial, "event ~ arm * site", **options).statistics
    risks = trial.groupby(["site", "arm"]).event.mean().unstack()
    ratios = (risks / (1 - risks)).eval("active / control")
    assert found["odds_ratio[last]"].value == pytest.approx(ratios["site4"])
    assert found["contrast[arm=active vs control]"].value == pytest.approx(np.log(ratios).mean())
    assert found["probability[arm=active:site=site2]"].value == pytest.approx(risks.active["site2"])


def test_a_contrast_at_a_covariates_value_is_the_gap_between_two_lines(tmp_path, trial):
    contrasts = {"old": {"case": "active", "at": {"age": 70}}}
    found = fitted(tmp_path, trial, "count ~ arm * age", contrasts=contrasts, compare="arm").statistics
    at = {arm: np.polyval(np.polyfit(rows.age, rows["count"], 1), 70) for arm, rows in trial.groupby("arm")}
    assert found["contrast[old]"].value == pytest.approx(at["active"] - at["control"])
    assert found["f[arm]"].p == pytest.approx(found["contrast[arm=active vs control]"].p)
    at_zero = fitted(tmp_path, trial, "count ~ arm * age", test_covariates_at="zero").statistics
    assert at_zero["f[arm]"].p == pytest.approx(found["coef[arm=active]"].p)


def test_numbers_fitted_as_levels_are_named_however_they_are_spelt(tmp_path, trial):
    trial["age"] //= 20
    contrasts = {"c": {"group": "age", "case": "3.0", "reference": "1"}}
    found = fitted(tmp_path, trial, "count ~ factor(age)", contrasts=contrasts).statistics
    means = trial.groupby("age")["count"].mean()
    assert found["contrast[c]"].value == pytest.approx(means[3] - means[1])


def test_no_coefficient_is_offered_whose_reference_the_data_would_choose(tmp_path, trial):
    found = fitted(tmp_path, trial, "count ~ arm * site + age", columns=TRIAL | {"site": "design"}).statistics
    assert [name for name in found if name.startswith("coef")] == ["coef[age]"]
    assert found["df[arm:site]"].value == 3


def test_an_absent_reference_is_never_replaced(tmp_path, trial):
    contrasts = {"c": {"group": "site", "case": "site3", "reference": "site2"}}
    result = fitted(tmp_path, trial[trial.site != "site1"], "count ~ site + arm", contrasts=contrasts, compare="site")
    undefined = {name for name, statistic in result.statistics.items() if statistic.value is None}
    names = ("coef[site=site{}]", "contrast[site=site{} vs site1]")
    assert undefined == {"coef[intercept]", *(name.format(site) for name in names for site in (2, 3, 4))}
    assert any("site1" in note for note in result.notes)


@pytest.mark.parametrize("options", [{}, {"errors": "hc3"}, {"family": "poisson", "exposure": "years"}])
@pytest.mark.parametrize("site", ["site1", "site3"])
def test_a_site_with_no_events_does_not_take_the_treatment_effect_with_it(tmp_path, trial, site, options):
    trial.loc[trial.site == site, "event"] = 0
    found = fitted(tmp_path, trial, "event ~ arm + site", **options).statistics
    without = fitted(tmp_path, trial[trial.site != site], "event ~ arm + site", **options).statistics
    assert_matches(found["coef[arm=active]"], without["coef[arm=active]"].model_dump(), "iterative")
    assert found["coef[arm=active]"].p is not None
    assert found["coef[site=site3]"].value is found["f[site]"].p is None
    assert found["separated"].value == (trial.site == site).sum()


@pytest.mark.parametrize(
    ("formula", "spoil"),
    [
        ("event ~ arm + age", lambda rows: rows.assign(event=(rows.arm == "active") * 1)),
        ("event ~ arm + age", lambda rows: rows.assign(event=rows.event * (rows.arm == "active"))),
        ("event ~ arm + age", lambda rows: rows.assign(event=0)),
        ("event ~ arm + age", lambda rows: rows[rows.arm == "active"]),
        ("event ~ arm + age", lambda rows: rows.assign(event=np.nan)),
        ("count ~ arm + age", lambda rows: rows.assign(count=0.1)),
        ("count ~ arm + age", lambda rows: rows.assign(count=0.1 * rows.age + (rows.arm == "active"))),
        ("count ~ arm + age", lambda rows: rows.assign(age=(rows.arm == "active") * 0.3)),
        ("count ~ arm + age", lambda rows: rows.assign(count=rows["count"] * 1e200)),
    ],
)
def test_what_does_not_exist_cannot_pass(tmp_path, trial, formula, spoil):
    result = prespec.explore(spec(tmp_path, spoil(trial), formula, "fit.coef[arm=active].low > 0").spec)
    assert (result.verdict, result.reason) == ("INCONCLUSIVE", "not_estimable")
    assert result.analyses["fit"].notes


def test_every_row_is_analysed_or_counted_once(tmp_path, trial):
    trial.loc[:4, "count"], trial.loc[3:6, "age"], trial.loc[6:7, "years"] = np.nan, np.nan, np.nan
    result = fitted(tmp_path, trial, "count ~ arm + age", family="poisson", exposure="years")
    assert result.statistics["n"].value == 152
    assert [note[-7:] for note in result.notes] == ["5 rows.", "2 rows.", " 1 row."]


@pytest.mark.parametrize(("column", "value"), [("years", 0), ("count", -1)])
@pytest.mark.parametrize("declared", [None, [-5, 50]])
def test_an_impossible_count_or_exposure_fails_integrity(tmp_path, trial, column, value, declared):
    trial.loc[0, column] = value
    options = {"family": "poisson", "exposure": "years"}
    columns = TRIAL | {column: {"role": TRIAL[column], "range": declared}}
    study = spec(tmp_path, trial, "count ~ arm", "fit.f[arm].p < 0.05", columns=columns, **options)
    assert not prespec.explore(study.spec).gates["d.integrity"].passed


def test_a_misspelt_label_and_a_model_too_large_to_fit_fail_gates(tmp_path):
    table = "\n".join(["id,arm,y", *(f"s{row},{'AB'[row % 2]},{row % 7}" for row in range(2100))])
    options = {"columns": {"id": "design", "arm": "treatment", "y": "outcome"}, "reference": {"arm": "a"}}
    gates = prespec.explore(spec(tmp_path, table, "y ~ id + arm", **options).spec).gates
    assert {name for name, gate in gates.items() if not gate.passed} == {"fit.labels", "fit.size"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exposure": "years"}, "only a Poisson model"),
        ({"cluster": "site", "errors": "hc3"}, "cannot be `hc3`"),
        ({"cluster": "arm"}, "is a treatment"),
        ({"reference": {"arm": "placebo"}}, "not one of the levels"),
        ({"compare": "age"}, "not a factor"),
        ({"means": "site", "columns": TRIAL | {"site": "design"}}, "needs to know the levels"),
        ({"contrasts": {"c": {"weights": {"active": 1}}}}, "must sum to zero"),
        ({"contrasts": {"c": {"case": "control"}}}, "compared with itself"),
        ({"contrasts": {"c": {"case": "active", "at": {"age": "old"}}}}, "needs a number"),
        ({"contrasts": {"c": {"case": "active", "at": {"years": 1}}}}, "other predictors"),
        ({"contrasts": {"age": {"case": "active"}}}, "already names a coefficient"),
    ],
)
def test_a_mistake_is_caught_before_any_data(tmp_path, trial, options, message):
    with pytest.raises(SpecError) as caught:
        load(spec(tmp_path, trial, "count ~ arm + age + site", **options).spec)
    assert any(message in each.message for each in caught.value.diagnostics)
