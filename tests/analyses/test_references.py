"""Whole audits, from spec to verdict, against answers computed in R. The tolerances are the references' own."""

import csv
import json
import shutil

import pytest
import yaml

from study import Study

PANEL_CASES = """
seed_pass seed_fail seed_inconclusive small_pass gates_at_threshold missing_rows tied_scores
gate_broad_coverage gate_complete_panel gate_ontology_count gate_ontology_label gate_top10_coverage gate_top20_coverage
fail_auc_only fail_permutation_only fail_replication_only
differs_duplicate_rows differs_empty_coverage differs_empty_detections
"""
TABLES = """
crd rcbd latin_square split_plot alpha_lattice augmented met repeated_measures missing_plots multi_outcome large_met
unbalanced_met
"""
AUTOMATIC = {"integrity": "serum.integrity", "complete_panel": "primary.complete_panel"}


def panel_spec(case):
    rule, groups = case["rule"], case["groups"]
    return f"""
prespec: 1
name: reference
seed: {rule["permutation_seed"]}
datasets:
  serum:
    path: {case["abundance_file"]}
    columns: {{gene: feature, sample: id, group: treatment, log2_abundance: outcome}}
panels: {{all: {{path: frozen.csv}}, top: {{path: panel.csv}}}}
gates:
  ontology: {{kind: group_counts, expect: {json.dumps(case["expected_counts"])}}}
  broad_coverage: {{kind: coverage, panel: all, at_least: {rule["minimum_broad_candidate_coverage"]}}}
  top10_coverage: {{kind: coverage, panel: top, first: 10, at_least: {rule["minimum_top10_coverage"]}}}
  top20_coverage: {{kind: coverage, panel: top, first: 20, at_least: {rule["minimum_top20_coverage"]}}}
analyses:
  primary:
    kind: panel
    panel: top
    candidates: all
    case: {groups["case"]}
    reference: {groups["primary_reference"]}
    size: {rule["panel_size"]}
    min_detections_per_group: {rule["minimum_per_group_detections_for_panel_gene"]}
    permutations: {rule["permutation_replicates"]}
    bootstrap: {rule["bootstrap_replicates"]}
    replication_p: {rule["feature_replication_nominal_p"]}
decision:
  pass_if:
    - primary.auc >= {rule["minimum_pass_auc"]}
    - primary.auc.p <= {rule["maximum_pass_permutation_p"]}
    - primary.replications >= {rule["minimum_direction_consistent_nominal_feature_replications"]}
"""


def assert_same_table(ours, theirs, key):
    got, wanted = (
        {row.pop(key): row for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())}
        for path in (ours, theirs)
    )
    assert got.keys() == wanted.keys()
    for name, row in wanted.items():
        assert got[name].get("group") == row.pop("group", None)
        for column, cell in row.items():
            tolerance = {"abs": 1e-9} if column in ("score", "estimate", "s2") else {"rel": 1e-6, "abs": 0}
            assert float(got[name][column]) == pytest.approx(float(cell), **tolerance)


@pytest.mark.parametrize("name", PANEL_CASES.split())
def test_a_panel_audit_matches_the_reference(shared, tmp_path, name):
    study = Study(shutil.copytree(shared / "reference/panel-audit" / name, tmp_path / name))
    case, expected = (json.loads((study.root / file).read_bytes()) for file in ("case.json", "expected.json"))
    study.write("spec.yaml", panel_spec(case))
    study.lock()
    result = study.run(out=tmp_path / "out")

    assert result.verdict == expected["status"]
    for gate, passed in (expected.get("gates", {}) | dict.fromkeys(expected["failed_gates"], False)).items():
        assert result.gates[AUTOMATIC.get(gate, gate)].passed is passed
    if "gates" in expected:
        counts = {group: expected["observed_counts"][group] for group in case["expected_counts"]}
        assert result.gates["ontology"].counts == counts
        for gate in ("broad_coverage", "top10_coverage", "top20_coverage"):
            assert result.gates[gate].counts["covered"] == expected[gate]
    assert bool(result.analyses) is expected["statistical_runner_entered"]
    if not result.analyses:
        return
    statistics, details = result.analyses["primary"].statistics, result.analyses["primary"].details
    for field in ("selected_panel", "endpoint"):
        assert details[field] == expected[field]
    for field in ("n_case", "n_reference", "replications"):
        assert statistics[field].value == expected[field]
    auc = statistics["auc"]
    assert auc.value == pytest.approx(expected["auc"], abs=1e-9)
    for field, value in {"permutation_p": auc.p, "ci_lower": auc.low, "ci_upper": auc.high}.items():
        low, high = expected["accept"][field]
        assert low - 1e-9 <= value <= high + 1e-9
    for table, key in {"scores": "sample", "replication": "feature"}.items():
        assert_same_table(tmp_path / f"out/primary.{table}.csv", study.root / f"{table}.csv", key)


@pytest.mark.parametrize("name", TABLES.split())
def test_an_anova_matches_r(shared, tmp_path, name):
    folder = shared / "reference/clone"
    design, fits = (json.loads((folder / file).read_bytes())[name] for file in ("designs.json", "anova.json"))
    columns = dict.fromkeys(design["model_factors"], "design") | dict.fromkeys(design["model_numerics"], "covariate")
    terms = design["formula"].partition("~")[2]
    spec = {
        "prespec": 1,
        "name": name,
        "seed": 1,
        "datasets": {
            "field": {"path": str(folder / design["file"]), "columns": columns | dict.fromkeys(fits, "outcome")}
        },
        "analyses": {outcome: {"kind": "anova", "formula": f"{outcome} ~ {terms}"} for outcome in fits},
        "decision": {"pass_if": f"{design['outcome']}.n >= 25"},
    }
    study = Study(tmp_path)
    study.write("spec.yaml", yaml.safe_dump(spec))
    study.lock()
    result = study.run()
    for outcome, fit in fits.items():
        got = result.analyses[outcome].statistics
        assert (got["n"].value, got["residual_df"].value) == (fit["rows_used"], fit["residual"]["df"])
        assert got["residual_ss"].value == pytest.approx(fit["residual"]["ss"], rel=1e-9, abs=0)
        for term in fit["terms"]:
            df, ss, ms, f = (got[f"{statistic}[{term['term']}]"] for statistic in ("df", "ss", "ms", "f"))
            assert df.value == term["df"]
            assert [ss.value, ms.value, f.value] == pytest.approx([term["ss"], term["ms"], term["F"]], rel=1e-9, abs=0)
            assert f.p == pytest.approx(term["p"], rel=1e-6, abs=1e-300)


@pytest.mark.parametrize(
    ("cohort", "code", "verdict", "reason"),
    [
        ("seed_pass", 0, "PASS", None),
        ("seed_fail", 10, "FAIL", None),
        ("seed_inconclusive", 11, "INCONCLUSIVE", "gate"),
    ],
)
def test_the_serum_example_works_as_written(shared, tmp_path, monkeypatch, cohort, code, verdict, reason):
    study = Study(shutil.copytree(shared / "reference/panel-audit" / cohort, tmp_path / cohort))
    shutil.copy(shared / "examples/serum-panel.yaml", study.spec)
    monkeypatch.chdir(study.root)
    assert study.cli("validate").code == 0
    lock = study.cli("lock", "--json").json["lock"]
    data = ["--data", "serum=abundance.csv"] if reason else []
    done = study.cli("run", "--json", *data)
    result = done.json
    assert (done.code, result["verdict"], result["reason"]) == (code, verdict, reason)
    assert (result["lock"], result["prespecified"], result["gates"]["ontology"]["passed"]) == (lock, True, True)
    assert result["criteria"][0]["holds"] is {0: True, 10: False, 11: None}[code]
    assert result["criteria"][0]["rule"].startswith("primary.auc >= 0.7")
    if not reason:
        assert {"value", "low", "high", "p"} <= result["analyses"]["primary"]["statistics"]["auc"].keys()
    assert study.cli("run", *data).code == 4


def test_the_field_example_works_as_written(shared, tmp_path):
    study = Study(tmp_path)
    shutil.copy(shared / "examples/field-anova.yaml", study.spec)
    shutil.copy(shared / "reference/clone/tables/latin_square.csv", tmp_path)
    assert study.cli("lock").code == 0
    done = study.cli("run", "--json")
    statistics = done.json["analyses"]["fit"]["statistics"]
    assert (done.code, done.json["verdict"]) == (10, "FAIL")
    assert (round(statistics["f[trt]"]["value"], 4), statistics["df[trt]"]["value"]) == (0.5647, 4)
    assert statistics["f[trt]"]["df"] == 12
