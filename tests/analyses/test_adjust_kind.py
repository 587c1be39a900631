"""`adjust`: its numbers against R and statsmodels, and what it carries through from the analyses that it reads."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import prespec
from endpoint_specs import assert_matches, explored, reference, written
from prespec.errors import UsageError
from prespec.spec.loading import load
from prespec.spec.rule_changes import moved
from prespec.stats import adjust_p
from study import Study

FAMILY = "  family: {kind: adjust, method: holm, p: {panel: primary.auc.p, gene: 'primary.effect[G1].p'}}\n"


@pytest.fixture
def family(study):
    study.edit("\ndecision:", FAMILY + "\ndecision:")
    study.edit("primary.auc.p <= 0.05", "family.p[panel] <= 0.05")
    return study


@pytest.mark.parametrize(("name", "column"), [("adjust", "p"), ("adjust_with_gap", "p_with_gap")])
def test_the_reference_families_match_through_a_spec(shared, tmp_path, name, column):
    case, text = reference(shared, name)
    given = pd.read_csv(io.StringIO(text), index_col="hypothesis")[column]
    # Two groups of two, a unit about their means, have F = shift^2 / 2: so each outcome is built to give its p.
    shifts = np.sqrt(2 * stats.f.isf(given, 1, 2))
    table = pd.DataFrame({h: [-1, 1, s - 1, s + 1] for h, s in zip(given.index, shifts, strict=True)})
    columns = dict.fromkeys(table, "outcome") | {"arm": "treatment"}
    analyses = {h: {"kind": "anova", "formula": f"{h} ~ arm"} for h in table}
    p = {h: f"{h}.f[arm].p" for h in table}
    analyses |= {method: {"kind": "adjust", "method": method, "p": p} for method in ("holm", "hochberg", "bh")}
    found = prespec.explore(written(tmp_path, table.assign(arm=list("aabb")), columns, analyses).spec).analyses
    for method in ("holm", "hochberg", "bh"):
        assert bool(found[method].notes) == given.isna().any()
        for hypothesis, expected in case[method].items():
            assert_matches(found[method].statistics[f"p[{hypothesis}]"], expected)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("bonferroni", "bonferroni"), ("hochberg", "simes-hochberg"), ("bh", "fdr_bh"), ("holm", "holm")],
)
def test_tied_and_undefined_p_values_agree_with_statsmodels_given_ones(ours, theirs):
    p = np.append(np.random.default_rng(1).beta(0.3, 6, 25).round(3), [np.nan, 0, 1])
    expected = np.where(np.isnan(p), np.nan, multipletests(np.nan_to_num(p, nan=1), method=theirs)[1])
    np.testing.assert_allclose(adjust_p(p, ours), expected, rtol=1e-12)


def test_a_fixed_sequence_stops_at_a_miss_or_a_gap():
    found = adjust_p([0.02, 0.01, 0.3, 0.001, np.nan, 0.001], "fixed_sequence")
    np.testing.assert_array_equal(found, [0.02, 0.02, 0.3, 0.3, np.nan, 1])


@pytest.mark.parametrize("arguments", [([1.5],), ([-np.inf],), ([[0.1]],), ([0.1], "sidak")])
def test_what_is_no_family_is_refused(arguments):
    with pytest.raises(UsageError):
        adjust_p(*arguments)


def test_a_fixed_sequence_follows_its_order(family):
    family.edit("path: data.csv", "path: data.csv\n    access: open")
    family.edit("method: holm", "method: fixed_sequence, order: [panel, gene]")
    found = {key: each.value for key, each in explored(family, "family").statistics.items()}
    assert found["unadjusted[gene]"] < found["unadjusted[panel]"] == found["p[panel]"] == found["p[gene]"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("primary.auc.p,", "primary.auc,", "`primary.auc` is not a p-value"),
        ("primary.auc.p,", "primary.n_case.p,", "`primary.n_case.p` is not a p-value"),
        ("primary.auc.p,", "primary.aux.p,", "no statistic `aux`"),
        ("primary.auc.p,", "primry.auc.p,", "no other valid analysis `primry`"),
        ("primary.auc.p,", "'family.p[gene]',", "no other valid analysis `family`"),
        ("primary.auc.p,", "primary.auc.p / 2,", "must name one p-value"),
        ("primary.auc.p,", "0.01,", "must name one p-value"),
        ("primary.auc.p,", "'primary.effect[G1].p',", "already in the family"),
        ("holm", "fixed_sequence", "needs an `order`"),
        ("holm", "fixed_sequence, order: [gene]", "leaves out `panel`"),
        ("holm", "fixed_sequence, order: [gene, panels]", "no hypothesis `panels`"),
        ("holm", "holm, order: [gene, panel]", "has no part"),
    ],
)
def test_a_mistaken_family_is_caught_at_validate(family, old, new, message):
    family.edit(old, new)
    done = family.cli("validate")
    assert (done.code, done.text.count("error[")) == (2, 1)
    assert message in done.text


def test_a_family_runs_replays_and_keeps_a_near_miss_flagged(family):
    family.edit("holm", "bonferroni")
    family.edit("[panel] <= 0.05", "[panel] <= 0.02")
    family.lock()
    result = family.cli("run", "--json").json
    adjusted, raw = (result["analyses"][a]["statistics"][s] for a, s in (("family", "p[panel]"), ("primary", "auc")))
    assert adjusted == pytest.approx({"value": 2 * raw["p"], "mc_error": 2 * raw["mc_error"]})
    assert result["criteria"][1]["near_threshold"]
    assert family.cli("verify", "--replay").code == 0
    assert family.cli("report", "--out", family.root / "r.html").code == 0
    assert "Adjusted p-values" in (family.root / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("method", "signs", "direction"),
    [
        ("holm", {"primary.auc.p": 0}, "unknown"),
        ("holm", {"primary.effect[G1].p": -1}, "easier"),
        ("holm", {"primary.effect[G1].p": 1, "primary.auc.p": -1}, "unknown"),
        ("holm", {"primary.*.low": -1}, "neutral"),
        ("bonferroni", {"primary.effect[G1].p": -1}, "neutral"),
        ("fixed_sequence, order: [gene, panel]", {"primary.effect[G1].p": 1}, "harder"),
        ("fixed_sequence, order: [panel, gene]", {"primary.effect[G1].p": 1}, "neutral"),
    ],
)
def test_a_move_is_followed_through_the_family(family, method, signs, direction):
    family.edit("holm", method)
    plan = load(family.spec).plan
    assert moved(plan, plan, signs) == direction


def test_more_permutations_are_not_neutral_to_a_rule_on_the_adjusted_p(family):
    old = family.write("old.yaml", family.spec.read_text())
    family.edit("permutations: 199", "permutations: 999")
    assert prespec.diff(old, family.spec).direction == "unknown"


@pytest.mark.parametrize(("method", "code"), [("bonferroni", 2), ("holm", 0)])
def test_a_threshold_that_the_permutations_cannot_reach_once_adjusted_is_refused(family, method, code):
    family.edit("holm", method)
    family.edit("[panel] <= 0.05", "[panel] <= 0.009")
    done = family.cli("validate")
    assert (done.code, "cannot give less than 0.01" in done.text) == (code, bool(code))


def test_the_example_trial_can_be_cloned_blind_and_then_run(shared, tmp_path):
    for file in ("examples/trial.yaml", "reference/endpoints/binary.csv"):
        shutil.copy(shared / file, tmp_path)
    study = Study(tmp_path, "trial.yaml")
    prespec.clone(study.spec, "trial", out=tmp_path / "clone.csv", keep="design")
    study.lock()
    result = study.cli("run", "--json").json
    p = {name: result["analyses"][name]["statistics"]["difference"]["p"] for name in ("itt", "subgroup")}
    assert (result["prespecified"], result["secondary"]["superior"]["holds"]) == (True, True)
    assert result["analyses"]["family"]["statistics"]["p[overall]"]["value"] == adjust_p(list(p.values()))[0]
