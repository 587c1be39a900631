"""The `proportions` kind, from spec to verdict. Expected numbers are the reference's, computed in R."""

import pytest

import prespec
from arms import assert_matches, explored, reference_case, trial
from reports import Read

COLUMNS = "arm: treatment, event: {role: outcome, type: boolean}"
SITES = f"{COLUMNS}, site: design"
ARMS = "kind: proportions, case: active, reference: control"
DROP = f"{ARMS}, if_missing: drop"


def rows_of(events_active, n_active, events_control, n_control):
    arms = {"active": (events_active, n_active), "control": (events_control, n_control)}
    return "arm,event\n" + "".join(f"{arm},{int(i < x)}\n" for arm, (x, n) in arms.items() for i in range(n))


def found(folder, rows, options=DROP, columns=COLUMNS):
    return explored(trial(folder, rows, columns, options)).analyses["main"].statistics


@pytest.mark.parametrize(
    "name",
    ["two_proportions", *(f"two_by_two_{table}" for table in ("small", "zero_active", "zero_both", "all_active"))],
)
def test_two_arms_match_the_reference(name, shared, tmp_path):
    case, rows = reference_case(shared, name)
    rows = rows if name == "two_proportions" else rows_of(**case["counts"])
    plain = found(tmp_path, rows)
    assert_matches(plain["difference"], case["risk_difference_mn"], "root")
    for key in case.keys() & {"fisher", "risk_ratio", "odds_ratio", "odds_ratio_conditional", "chi_square"}:
        assert_matches(plain[key], case[key], "root")
    assert {key: plain[key.replace("_", "[") + "]"].value for key in case["counts"]} == case["counts"]
    newcombe = found(tmp_path, rows, f"{DROP}, interval: newcombe")
    assert_matches(newcombe["difference"], case["risk_difference_newcombe"], "root")
    greater = found(tmp_path, rows, f"{DROP}, alternative: greater, null_value: {case['margin']}")
    assert_matches(greater["difference"], {"p": case["risk_difference_mn"]["p_margin"]}, "root")
    assert_matches(greater["fisher"], {"p": case["fisher"]["p_greater"]}, "root")
    less = found(tmp_path, rows, f"{DROP}, alternative: less")
    assert_matches(less["fisher"], {"p": case["fisher"]["p_less"]}, "root")


def test_strata_match_the_reference(shared, tmp_path):
    case, rows = reference_case(shared, "cmh")
    score = found(tmp_path, rows, f"{DROP}, strata: site", SITES)
    for key in ("chi_square", "odds_ratio", "risk_ratio"):
        assert_matches(score[key], case[key], "closed")
    # At a null of 0, the stratified score test is the Cochran-Mantel-Haenszel test.
    expected = {"value": case["risk_difference"]["value"], "p": case["chi_square"]["p"]}
    assert_matches(score["difference"], expected, "closed")
    sato = found(tmp_path, rows, f"{DROP}, strata: site, interval: sato, continuity: true", SITES)
    assert_matches(sato["difference"], case["risk_difference"], "closed")
    assert_matches(sato["chi_square"], case["chi_square_corrected"], "closed")


@pytest.mark.parametrize(
    ("handling", "counts"),
    [
        ("drop", [3, 5, 1, 4]),
        ("true", [5, 7, 2, 5]),
        ("0", [3, 7, 1, 5]),
        ("{active: no, control: yes}", [3, 7, 2, 5]),
        ("{active: 1, control: drop}", [5, 7, 1, 4]),
    ],
)
def test_missing_outcomes_are_handled_as_declared_and_every_row_is_accounted_for(handling, counts, tmp_path):
    rows = rows_of(3, 5, 1, 4) + "active,\nactive,NA\ncontrol,\nthird,1\n,0\n"
    study = trial(tmp_path, rows, COLUMNS, f"{ARMS}, if_missing: {handling}", "main.difference > 0")
    study.lock()
    statistics, words = study.run().analyses["main"].statistics, Read(study.spec).words
    assert [statistics[f"{key}[{arm}]"].value for arm in ("active", "control") for key in ("events", "n")] == counts
    assert statistics["missing[active]"].value == 2
    assert "in another arm" in words
    assert "the arm is missing" in words
    assert ("the outcome is missing" in words) == ("drop" in handling)


@pytest.mark.parametrize(
    ("counts", "rule", "reason"),
    [
        ((0, 9, 0, 9), "main.risk_ratio < 2", "not_estimable"),
        ((0, 9, 0, 9), "main.difference.high < 0.5", None),
        ((4, 9, 0, 9), "main.odds_ratio > 1", "not_estimable"),
        ((0, 9, 7, 9), "main.risk_ratio.high < 1", "not_estimable"),
        ((0, 9, 7, 9), "main.odds_ratio_conditional.high < 1", None),
        ((9, 9, 9, 9), "main.risk_ratio.low > 0.9", "not_estimable"),
        ((4, 9, 0, 0), "main.fisher.p > 0.05", "not_estimable"),
        ((4, 9, 0, 0), "main.risk[active].low > 0.1", None),
    ],
)
def test_only_what_does_not_exist_is_undefined(counts, rule, reason, tmp_path):
    result = explored(trial(tmp_path, rows_of(*counts), COLUMNS, DROP, rule))
    assert (result.verdict, result.reason) == ("INCONCLUSIVE" if reason else "PASS", reason)
    assert result.analyses["main"].notes


def test_strata_that_each_hold_one_arm_compare_nothing(tmp_path):
    rows = "arm,event,site\nactive,1,a\nactive,0,a\ncontrol,0,b\n"
    result = explored(trial(tmp_path, rows, SITES, f"{DROP}, strata: site", "main.difference > 0"))
    assert result.reason == "not_estimable"
    assert "No stratum holds both arms" in result.analyses["main"].notes[0]


def test_row_without_a_stratum_fails_a_gate(tmp_path):
    result = explored(trial(tmp_path, "arm,event,site\nactive,1,a\ncontrol,0,\n", SITES, f"{DROP}, strata: site"))
    assert result.gates["trial.integrity"].summary == "site is empty in 1 row"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (ARMS, "if_missing"),
        (f"{ARMS}, if_missing: worst", "must be `drop`, `true` or `false`"),
        (f"{ARMS}, if_missing: {{active: 2, control: 0}}", "must be `drop`, `true` or `false`"),
        (f"{ARMS}, if_missing: {{active: true}}", "must name just the two arms"),
        (f"{DROP}, null_value: -12.5", "lies between -1 and 1"),
        (f"{DROP}, strata: arm", "can hold both arms"),
        (f"{DROP}, strata: event", "not an outcome"),
        (f"{DROP}, strata: site, interval: newcombe", "takes no `strata`"),
        (f"{DROP}, interval: sato", "needs `strata`"),
    ],
)
def test_mistake_is_caught_at_validate(options, complaint, tmp_path):
    done = trial(tmp_path, "", SITES, options).cli("validate")
    assert done.code == 2
    assert complaint in done.text


@pytest.mark.parametrize(
    ("rule", "change", "direction"),
    [
        ("main.difference.low > -0.1", "drop, level: 0.9", "easier"),
        ("main.difference.low > -0.1", "drop, null_value: -0.1", "neutral"),
        ("main.difference.p < 0.05", "drop, null_value: -0.1", "unknown"),
        ("main.difference.p < 0.05", "{active: true, control: false}", "unknown"),
    ],
)
def test_diff_knows_which_way_an_option_moves_the_rule(rule, change, direction, tmp_path):
    old = trial(tmp_path / "old", "", COLUMNS, DROP, rule)
    new = trial(tmp_path / "new", "", COLUMNS, f"{ARMS}, if_missing: {change}", rule)
    assert {change.direction for change in prespec.diff(old.spec, new.spec).changes} == {direction}
