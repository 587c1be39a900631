import shutil

import numpy as np
import pandas as pd
import pytest

import prespec
from endpoint_specs import explored, reference, written
from pages import ROOT
from prespec.errors import SpecError

COLUMNS = {
    "subject": "id",
    "row": "design",
    "arm": {"role": "treatment", "levels": ["a", "b"]},
    "side": {"role": "treatment", "levels": ["left", "right"]},
    "time": "covariate",
    "y": "outcome",
}


def visits():
    rng, row = np.random.default_rng(3), np.arange(96)
    subject, time, right = row // 8, row // 2 % 4, row % 2
    own = rng.normal(size=(12, 3))[subject]
    y = 2 * own[:, 0] + own[:, 1] * time + 2 * own[:, 2] * right + rng.normal(size=96)
    labels = {"arm": np.where(subject < 6, "a", "b"), "side": np.where(right, "right", "left")}
    return pd.DataFrame({"subject": [f"DONOR{one}" for one in subject], "row": row, "time": time, "y": y, **labels})


def study_of(folder, formula, table=None, rules=(), columns=COLUMNS, **options):
    fit = {"kind": "mixed", "formula": formula, "if_missing": "drop", **options}
    return written(folder, visits() if table is None else table, columns, {"fit": fit}, *rules)


def fitted(*arguments, **options):
    return explored(study_of(*arguments, **options), "fit")


def assert_close(statistic, expected):
    """At the `mixed` tolerance of reference/endpoints."""
    for field in expected.keys() & {"value", "low", "high", "se", "df", "p"}:
        relative, absolute = {"df": (1e-3, 0), "p": (1e-3, 1e-8)}.get(field, (1e-4, 1e-5))
        assert getattr(statistic, field) == pytest.approx(expected[field], rel=relative, abs=absolute), field


@pytest.mark.parametrize(
    ("name", "response"),
    [
        ("split_plot_balanced", "yield"),
        ("split_plot_unbalanced", "yield_unbalanced"),
        ("split_plot_boundary", "yield_boundary"),
        ("random_slopes", "y"),
    ],
)
def test_the_reference_cases_match(shared, tmp_path, name, response):
    case, table = reference(shared, name)
    if name == "random_slopes":
        columns, levels = {"subject": "id", "time": "covariate"}, {"arm": ["control", "active"]}
        formula = "y ~ arm * time + (time | subject)"
    else:
        columns, levels = {"block": "design"}, {"irrigation": ["I1", "I2", "I3"], "variety": ["V1", "V2", "V3", "V4"]}
        formula = f"{response} ~ irrigation * variety + (1 | block / irrigation)"
    columns |= {response: "outcome"} | {factor: {"role": "treatment", "levels": of} for factor, of in levels.items()}
    found = fitted(tmp_path, formula, table, columns=columns, compare=list(levels)).statistics
    assert (found["n"].value, found["singular"].value) == (case["n"], case["singular"])
    assert found["reml_criterion"].value == pytest.approx(case["reml_criterion"], abs=1e-6, rel=0)
    for key, value in case["variances"].items():
        group, _, effects = key.removesuffix("]").partition("[")
        names = {"": "residual_variance", "intercept": f"variance[{group}]", "time": f"variance[time|{group}]"}
        assert_close(found[names.get(effects, f"covariance[{effects}|{group}]")], {"value": value})
    for key, expected in case["coef"].items():
        assert_close(found[f"coef[{key.replace('[', '=').replace(']', '')}]"], expected)
    for term, expected in case.get("f", {}).items():
        assert_close(found[f"f[{term}]"], expected)
        assert found[f"df[{term}]"].value == expected["df_numerator"]
    for key, expected in case.get("contrasts", {}).items():
        factor = "irrigation" if key.startswith("I") else "variety"
        assert_close(found[f"contrast[{factor}={key.replace('-', 'vs')}]"], expected)


def test_the_split_plot_example_passes_as_written(shared, tmp_path):
    shutil.copyfile(shared / "reference/endpoints/split_plot.csv", tmp_path / "split_plot.csv")
    spec = shutil.copyfile(shared / "examples/split-plot.yaml", tmp_path / "spec.yaml")
    prespec.lock(spec)
    assert prespec.run(spec).verdict == "PASS"


def test_the_oats_give_the_published_tests_and_a_report_without_the_data(tmp_path):
    spec = shutil.copytree(ROOT / "specs/oats", tmp_path / "oats") / "spec.yaml"
    prespec.lock(spec)
    found = prespec.run(spec).analyses["fit"].statistics
    for term, published in {"variety": (2, 10, 1.485), "nitrogen": (3, 45, 37.686)}.items():
        test = found[f"f[{term}]"]
        assert (found[f"df[{term}]"].value, round(test.df, 6), round(test.value, 3)) == published
    (spec.parent / "plots.csv").unlink()
    prespec.report(spec, out=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("Denominator df", "Contrasts", "Marginal means", "random variation lies"))


def test_a_random_factor_gives_the_same_model_in_either_coding(tmp_path):
    one = fitted(tmp_path / "1", "y ~ arm + side + (side | subject)").statistics
    other = fitted(tmp_path / "2", "y ~ arm + side + (0 + side | subject)").statistics
    assert other["variance[side=left|subject]"].value == pytest.approx(one["variance[subject]"].value)
    both = one["variance[subject]"].value + one["covariance[intercept,side=right|subject]"].value
    assert other["covariance[side=left,side=right|subject]"].value == pytest.approx(both)
    assert other["f[side]"].p == pytest.approx(one["f[side]"].p)


def test_two_bars_leave_out_the_covariance(tmp_path):
    found = fitted(tmp_path, "y ~ time + (time || subject)").statistics
    assert {name for name in found if "variance[" in name} == {"variance[subject]", "variance[time|subject]"}


def test_a_term_is_tested_where_the_covariates_are_held(tmp_path):
    for at, same in {"zero": "coef[arm=b]", "mean": "contrast[arm=b vs a]"}.items():
        found = fitted(
            tmp_path / at, "y ~ arm * time + (time | subject)", test_covariates_at=at, compare=["arm"]
        ).statistics
        assert found["f[arm]"].p == pytest.approx(found[same].p)


def test_a_treatment_that_is_its_own_grouping_cannot_pass(tmp_path):
    study = study_of(tmp_path, "y ~ arm + time + (1 | arm)", rules=["fit.f[arm].p <= 0.999"])
    result = prespec.explore(study.spec)
    found = result.analyses["fit"].statistics
    assert (result.verdict, result.reason) == ("INCONCLUSIVE", "not_estimable")
    assert (found["variance[arm]"].value, found["coef[arm=b]"].se) == (None, None)
    assert found["f[time]"].df == pytest.approx(93)


@pytest.mark.parametrize(
    ("change", "grouping", "note"),
    [
        (lambda table: table, "row", "does not determine variance[row] and residual_variance"),
        (lambda table: table.assign(y=0.1), "subject", "no residual variation"),
        (lambda table: table.assign(y=table.row // 8 % 5), "subject", "did not converge"),
        (lambda table: table.assign(y=np.nan), "subject", "No row has"),
        (lambda table: table.iloc[:1], "subject", "no residual variation"),
        (lambda table: table.assign(subject="one"), "subject", "does not determine variance[subject]"),
    ],
)
def test_a_variance_that_does_not_exist_is_undefined_with_a_note(tmp_path, change, grouping, note):
    result = fitted(tmp_path, f"y ~ arm + (1 | {grouping})", change(visits()))
    assert result.statistics[f"variance[{grouping}]"].value is None
    assert any(note in one for one in result.notes)


def test_an_empty_arm_leaves_the_rest_estimated(tmp_path):
    found = fitted(tmp_path, "y ~ arm + time + (1 | subject)", visits().query("arm == 'a'")).statistics
    assert (found["f[arm]"].p, found["coef[arm=b]"].value) == (None, None)
    assert (found["f[time]"].df, found["groups[subject]"].value) == (pytest.approx(41), 6)


def test_rows_without_a_group_are_counted_and_no_group_is_named(tmp_path):
    table = visits()
    table.loc[:2, "subject"] = None
    result = fitted(tmp_path, "y ~ arm + (1 | subject)", table)
    assert result.statistics["n"].value == 93
    assert "3 rows" in result.notes[0]
    assert "DONOR" not in result.model_dump_json()


def test_crossed_groupings_too_large_to_fit_fail_a_gate(tmp_path, monkeypatch):
    monkeypatch.setattr("prespec.stats.mixed.layout.MOST_OUTER", 3)
    assert prespec.explore(study_of(tmp_path / "1", "y ~ (1 | subject / time)").spec).gates["fit.random_size"].passed
    crossed = prespec.explore(study_of(tmp_path / "2", "y ~ (1 | subject) + (1 | time)").spec)
    assert not crossed.gates["fit.random_size"].passed


@pytest.mark.parametrize(
    ("formula", "complaint"),
    [
        ("y ~ arm", "needs a random term"),
        ("y ~ arm + (1 | subjet)", "subjet"),
        ("y ~ arm + (tim | subject)", "tim"),
        ("y ~ arm + (row | subject)", "needs to know its levels"),
        ("y ~ (arm * side * time | subject) + (arm * side * time | row)", "more than 60 variances"),
    ],
)
def test_a_faulty_model_is_refused_at_validation(tmp_path, formula, complaint):
    with pytest.raises(SpecError, match=complaint):
        prespec.validate(study_of(tmp_path, formula).spec)
