"""`diagnostic` from spec to verdict: R's numbers, its conventions, and what is left undefined."""

import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

import prespec
from endpoint_specs import assert_matches, explored, reference, written
from pages import ROOT

BASE = {"kind": "diagnostic", "truth": "disease", "marker": "marker_a", "direction": "higher", "if_missing": "drop"}
COLUMNS = {"disease": {"role": "outcome", "type": "boolean"}, "marker_a": "outcome", "marker_b": "outcome"}
SMALL = "disease,marker_a,marker_b\n1,5,1\n1,3,2\n1,2,4\n1,,3\n0,3,1\n0,1,3\n0,0,0\n0,,2\n,9,9\n"
CELLS = ("true_positives", "false_negatives", "false_positives", "true_negatives")


def study_of(folder, table, *rules, columns=None, access="open", **options):
    return written(folder, table, COLUMNS | (columns or {}), {"dx": BASE | options}, *rules, access=access)


@pytest.mark.parametrize("name", ["accuracy", "accuracy_all_positive"])
def test_accuracy_at_a_cut_off_matches_the_reference(shared, tmp_path, name):
    case, text = reference(shared, name)
    found = explored(study_of(tmp_path, text, threshold=case["threshold"]), "dx").statistics
    for share in ("sensitivity", "specificity", "ppv", "npv"):
        assert_matches(found[share], case[share])
    assert found["true_positives"].value == case["sensitivity"]["count"]


@pytest.mark.parametrize("comparator", ["marker_b", "marker_reversed"])
def test_areas_match_the_reference_and_are_never_flipped(shared, tmp_path, comparator):
    case, text = reference(shared, "delong")
    found = explored(study_of(tmp_path, text, columns={comparator: "outcome"}, comparator=comparator), "dx").statistics
    assert_matches(found["auc"], case["auc"]["marker_a"])
    assert_matches(found["comparator_auc"], case["auc"][comparator])
    if comparator == "marker_b":
        assert_matches(found["difference"], case["difference"])


@pytest.mark.parametrize(
    ("options", "cells", "area"),
    [
        ({}, (2, 1, 1, 2), 7.5 / 9),
        ({"at_threshold": "negative"}, (1, 2, 0, 3), 7.5 / 9),
        ({"direction": "lower"}, (2, 1, 3, 0), 1.5 / 9),
        ({"if_missing": "negative"}, (2, 2, 1, 3), 11 / 16),
        ({"if_missing": "positive"}, (3, 1, 2, 2), 11 / 16),
        ({"if_missing": "wrong"}, (2, 2, 2, 2), 7.5 / 16),
        ({"if_missing": "wrong", "direction": "lower"}, (2, 2, 4, 0), 1.5 / 16),
        ({"columns": {"disease": "treatment"}, "case": "0", "reference": "1"}, (1, 2, 2, 1), 1.5 / 9),
        (
            {"columns": {"disease": {"role": "outcome", "levels": ["0", "1"]}}, "case": "1", "reference": "0"},
            (2, 1, 1, 2),
            7.5 / 9,
        ),
    ],
    ids=str,
)
def test_each_convention_gives_the_counts_made_by_hand(tmp_path, options, cells, area):
    found = explored(study_of(tmp_path, SMALL, threshold=3, **options), "dx").statistics
    assert tuple(found[cell].value for cell in CELLS) == cells
    assert found["auc"].value == pytest.approx(area)


def test_a_boolean_marker_needs_no_cut_off(tmp_path):
    text, columns = "disease,marker_a,marker_b\n1,1,0\n1,1,0\n1,0,0\n0,0,0\n0,0,0\n", {"marker_a": COLUMNS["disease"]}
    found = explored(study_of(tmp_path, text, columns=columns), "dx").statistics
    assert tuple(found[cell].value for cell in CELLS) == (2, 1, 0, 2)
    assert found["lr_positive"].value is None


@pytest.mark.parametrize(
    "rows",
    ["1,5,1\n1,4,1\n0,1,1\n0,2,1\n", "1,1,1\n1,2,2\n", "1,,1\n1,,1\n0,,2\n0,,1\n", ",1,1\n", "1,2,1\n0,1,3\n0,3,1\n"],
)
def test_an_area_with_no_error_cannot_pass(tmp_path, rows):
    text = "disease,marker_a,marker_b\n" + rows
    result = prespec.explore(study_of(tmp_path, text, "dx.auc.low > 0.1", threshold=3, if_missing="negative").spec)
    assert result.reason == "not_estimable"
    assert result.analyses["dx"].notes


def test_a_misspelt_truth_fails_a_gate(tmp_path):
    study = study_of(tmp_path, SMALL, "dx.auc > 0.5", columns={"disease": "treatment"}, case="yes", reference="0")
    assert not prespec.explore(study.spec).gates["dx.labels"].passed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": "marker_b"}, "needs the type boolean or label"),
        ({"case": "1"}, "true is a case"),
        ({"columns": {"disease": "treatment"}}, "must say which is which"),
        (
            {"columns": {"disease": {"role": "outcome", "type": "label"}}, "case": "1", "reference": "0"},
            "needs `levels`",
        ),
        ({"marker": "disease"}, "also enters the marker"),
        ({"marker": "index.composite"}, "no dataset or valid analysis `index`"),
        ({"comparator": "marker_a"}, "compared with itself"),
        ({"comparator_direction": "lower"}, "no `comparator`"),
    ],
)
def test_a_mistaken_spec_is_caught_at_validate(tmp_path, options, message):
    done = study_of(tmp_path, SMALL, **options).cli("validate")
    assert done.code == 2
    assert message in done.text


@pytest.mark.parametrize(("rule", "direction"), [("dx.auc > 0.6", "neutral"), ("dx.ppv.low > 0.6", "unknown")])
def test_the_cut_off_matters_only_to_rules_that_read_calls(tmp_path, rule, direction):
    old, new = (study_of(tmp_path / str(at), SMALL, rule, threshold=at).spec for at in (2, 3))
    assert prespec.diff(old, new).direction == direction


def test_a_run_replays_and_its_report_draws_the_curve(tmp_path):
    study = study_of(tmp_path, SMALL, "dx.auc > 0.6", access="sealed", threshold=3, comparator="marker_b")
    study.lock()
    assert (study.cli("run").code, study.cli("verify", "--replay").code) == (0, 0)
    study.cli("report", "--out", tmp_path / "r.html", "--data", f"d={tmp_path / 'data.csv'}")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("ROC curve with an area", "Dropped: the truth is missing"))


def test_a_marker_may_be_another_analysiss_column(tmp_path):
    table = pd.read_csv(ROOT / "specs/resilience-index/measures.csv").assign(disease=lambda rows: (rows.week > 8) * 1)
    columns = dict.fromkeys(("greenness", "redox"), "outcome") | {
        "disease": COLUMNS["disease"],
        "plant": "id",
        "week": "design",
    }
    domains = {name: {"columns": [name], "anchor": name, "weight": 0.5} for name in ("greenness", "redox")}
    analyses = {"index": {"kind": "composite", "domains": domains}, "dx": BASE | {"marker": "index.composite"}}
    study = written(tmp_path, table, columns, analyses)
    study.edit("    path: data.csv", "    path: data.csv\n    key: [plant, week]")
    found = prespec.explore(study.spec, out=tmp_path).analyses["dx"].statistics
    rows = pd.read_csv(tmp_path / "index.rows.csv").dropna(subset="composite")
    cases, references = rows.composite[rows.week > 8], rows.composite[rows.week <= 8]
    assert found["auc"].value == pytest.approx(mannwhitneyu(cases, references)[0] / len(cases) / len(references))
