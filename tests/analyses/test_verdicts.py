"""From statistics to a verdict."""

import re

import pytest

import prespec
from study import cohort

# Means 2 and 6 with a residual mean square of 1, so F = 24. `copy` repeats `arm`, and so has no F.
ROWS = "arm,copy,y\na,a,1\na,a,2\na,a,3\nb,b,5\nb,b,6\nb,b,7\n"
SPEC = """\
prespec: 1
name: verdicts
seed: 1
datasets:
  trial: {path: sealed.csv, columns: {arm: treatment, copy: design, y: outcome}}
analyses:
  fit: {kind: anova, formula: y ~ arm + copy}
decision:
"""
TRUE, FALSE, UNKNOWN = "fit.f[arm] > 23.9", "fit.f[arm] > 24.1", "fit.f[copy].p <= 0.05"


def decide(study, pass_if, fail_if=None):
    fails = f"  fail_if: {fail_if}\n" if fail_if else ""
    study.write("spec.yaml", f"{SPEC}  pass_if: {pass_if}\n{fails}  secondary:\n    more: {FALSE}\n")
    return prespec.explore(study.spec, data={"trial": study.write("stand-in.csv", ROWS)})


@pytest.mark.parametrize(
    ("pass_if", "fail_if", "verdict", "reason"),
    [
        (TRUE, None, "PASS", None),
        (TRUE, TRUE, "PASS", None),
        (FALSE, None, "FAIL", None),
        (FALSE, TRUE, "FAIL", None),
        (UNKNOWN, TRUE, "FAIL", None),
        (FALSE, FALSE, "INCONCLUSIVE", "undecided"),
        (UNKNOWN, None, "INCONCLUSIVE", "not_estimable"),
        (UNKNOWN, FALSE, "INCONCLUSIVE", "not_estimable"),
        (FALSE, UNKNOWN, "INCONCLUSIVE", "not_estimable"),
        (f"not ({UNKNOWN})", None, "INCONCLUSIVE", "not_estimable"),
        (f"{UNKNOWN} or {TRUE}", None, "PASS", None),
        (f"{UNKNOWN} and {FALSE}", None, "FAIL", None),
    ],
)
def test_the_verdict_follows_three_valued_logic(study, pass_if, fail_if, verdict, reason):
    result = decide(study, pass_if, fail_if)
    assert (result.verdict, result.reason) == (verdict, reason)


def test_secondary_claims_are_judged_only_after_pass(study):
    assert decide(study, TRUE).secondary["more"].holds is False
    assert decide(study, FALSE).secondary == {}


def test_a_constant_selected_feature_is_not_estimable(locked_study):
    locked_study.write("data.csv", re.sub(r"(?m)^(G1,.*,).*$", r"\g<1>5", cohort()))
    result = locked_study.run()
    assert (result.verdict, result.reason) == ("INCONCLUSIVE", "not_estimable")
    assert result.analyses["primary"].statistics["auc"].value is None


def test_a_criterion_within_monte_carlo_error_of_its_threshold_is_flagged(study):
    data = {"serum": study.write("stand-in.csv", cohort(shift=0.3))}
    p = prespec.explore(study.spec, data=data).analyses["primary"].statistics["auc"].p
    study.edit("<= 0.05", f"<= {p + 0.001}\n    - primary.auc.p <= 0.999")
    assert [rule.near_threshold for rule in prespec.explore(study.spec, data=data).criteria] == [False, True, False]
