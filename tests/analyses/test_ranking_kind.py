"""The `ranking` kind from spec to tables, against pdactrace's numbers."""

import json
import shutil

import pandas as pd
import pytest
import yaml

import prespec
from pages import ROOT
from study import Study, cli

BOOLEAN = {"role": "outcome", "type": "boolean"}
COLUMNS = {
    "effects": {"feature": "feature", "estimate": "outcome", "std_error": "covariate"}
    | dict.fromkeys(("cohort", "modality", "contrast"), "design"),
    "detection": {"feature": "feature", "cohort": "design", "detected": BOOLEAN},
    "source": {"feature": "feature", "source_score": "outcome"},
    "truth": {"feature": "feature", "truth": BOOLEAN},
}


def write_spec(folder, parts, access="open", **options):
    datasets = {part: {"path": f"{part}.csv", "access": access, "columns": COLUMNS[part]} for part in parts}
    analysis = {"kind": "ranking", **{part: part for part in parts}, **options}
    spec = {"prespec": 1, "name": "ranking", "seed": 1, "datasets": datasets, "analyses": {"rank": analysis}}
    return Study(folder).write("spec.yaml", yaml.safe_dump(spec | {"decision": {"pass_if": "rank.panel_size >= 1"}}))


def assert_matches(ours, theirs):
    ours, theirs = pd.read_csv(ours), pd.read_csv(theirs)
    pd.testing.assert_frame_equal(ours[theirs.columns], theirs, check_dtype=False, rtol=0, atol=1e-9)


def test_the_seeds_example_works_as_written(shared, tmp_path):
    case = shared / "reference/ranking/seed_translation_400"
    for file in (
        shared / "examples/ranking.yaml",
        *(case / f"{part}.csv" for part in ("effects", "detection", "truth")),
    ):
        shutil.copyfile(file, tmp_path / file.name)
    done = cli("explore", tmp_path / "ranking.yaml", "--out", tmp_path / "out", "--json")
    assert (done.code, done.json["verdict"]) == (0, None)
    for table in ("ranked", "methods"):
        assert_matches(tmp_path / f"out/rank.{table}.csv", case / f"{table}.csv")
    statistics = {name: found["value"] for name, found in done.json["analyses"]["rank"]["statistics"].items()}
    for metric, place in {"auroc": 8, "auprc": 2, "recall": 2}.items():
        values = [value for name, value in statistics.items() if name.startswith(metric)]
        assert (len(values), sum(value >= statistics[f"{metric}[StageBridge]"] for value in values)) == (8, place)
    assert cli("lock", tmp_path / "ranking.yaml").code == 2

    # Without one blood cohort some features have no target layer, which pdactrace rewards and our default does not.
    Study(tmp_path, "ranking.yaml").edit("missing_components: zero", "missing_components: skip")
    prespec.explore(tmp_path / "ranking.yaml", out=tmp_path / "out")
    assert_matches(tmp_path / "out/rank.loco.csv", case / "loco.csv")


@pytest.mark.parametrize("case", ["relations", "missing_values", "ties"])
def test_each_reference_run_matches_through_a_spec(shared, tmp_path, case):
    folder = shutil.copytree(shared / "reference/ranking" / case, tmp_path / "case", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    for run in json.loads((folder / "case.json").read_text())["runs"]:
        parts = ["effects", *(part for part in ("detection", "source") if run[f"use_{part}"])]
        options = {key: run[key] for key in ("target_relation", "target_modality", "weights")}
        spec = write_spec(folder, parts, missing_components="skip", fronts=run["compute_pareto"], **options)
        prespec.explore(spec, out=tmp_path / "out")
        assert_matches(tmp_path / "out/rank.ranked.csv", folder / run["output"])


@pytest.fixture
def evidence(tmp_path):
    prespec.simulate(tmp_path, features=30)
    Study(tmp_path).write("source.csv", "feature,source_score\nG00001,0.5\n")
    return Study(tmp_path)


@pytest.mark.parametrize(
    ("options", "edit", "words"),
    [
        ({"weights": {"targte": 1}}, None, "did you mean `target`?"),
        ({"weights": {"anchor": -1}}, None, "must be at least 0"),
        ({"weights": "balance"}, None, "did you mean `balanced`?"),
        ({"weights": dict.fromkeys(prespec.stats.WEIGHT_PROFILES["default"], 0)}, None, "every weight is 0"),
        ({"fronts": False, "panel_order": "front"}, None, "without fronts"),
        ({"target_modality": "plsma"}, None, "no row has the target modality plsma"),
        ({"contrast_pairs": {"tumor_vs_normal": "erly"}}, None, "no other modality has the contrast erly"),
        (
            {"contrast_pairs": dict.fromkeys(("tumor_vs_normal", "tumor_vs_inflammation"), "mid_vs_early")},
            None,
            "same one",
        ),
        ({}, ("B_DISC_2,plasma", "B_DISC_2,serum", "effects.csv"), "`target_modality` must pick one"),
        ({}, ("0.5", "50", "source.csv"), "source_score has a value outside"),
        ({}, ("G00002,R1,", "G00002,,", "effects.csv"), "with an empty key"),
        ({}, (",R2,", ",R1,", "effects.csv"), "with a repeated key"),
        ({}, ("B1,true", "B1,2", "detection.csv"), "where a boolean is declared"),
        ({}, ("B1,true", "B1,", "detection.csv"), "detected is empty"),
    ],
)
def test_bad_settings_and_bad_tables_are_refused(evidence, options, edit, words):
    write_spec(evidence.root, list(COLUMNS), **options)
    if edit:
        evidence.edit(*edit)
    done = evidence.cli("validate")
    assert done.code == 2
    assert words in done.err
    assert evidence.cli("explore").code in (2, 11)


def test_a_sealed_ranking_records_no_feature_and_draws_its_figures_from_the_data(evidence):
    write_spec(evidence.root, list(COLUMNS), "sealed", top_k=5, leave_one_cohort_out=True, comparators=True)
    evidence.lock()
    assert evidence.run().verdict == "PASS"
    assert not any(b"G000" in record.read_bytes() for record in evidence.records())
    prespec.report(evidence.spec, data={part: evidence.root / f"{part}.csv" for part in COLUMNS})
    page = (evidence.root / "ranking.html").read_text(encoding="utf-8")
    assert all(title in page for title in ("Pareto front", "Components of", "held-out cohorts", "side by side"))


def test_a_feature_that_rests_on_one_cohort_is_drawn_as_unsteady_and_no_label_is_recorded(tmp_path):
    rows = [
        f"G{gene},MARKED{cohort},{modality},x,{gene + 1},1"
        for cohort, modality in enumerate(["rna", "MARKEDplasma"])
        for gene in range(4)
    ]
    study = Study(tmp_path)
    study.write(
        "effects.csv",
        "\n".join(["feature,cohort,modality,contrast,estimate,std_error", *rows, "G9,MARKED1,MARKEDplasma,x,9,1"]),
    )
    write_spec(tmp_path, ["effects"], "sealed", top_k=5, leave_one_cohort_out=True)
    study.lock()
    assert "only one cohort" in study.run().analyses["rank"].notes[-1]
    assert not any(b"MARKED" in record.read_bytes() for record in study.records())
    prespec.report(study.spec, data={"effects": tmp_path / "effects.csv"})
    assert "Rank ranges of 4 features; 3 stay in the top 5" in (tmp_path / "ranking.html").read_text(encoding="utf-8")


def test_the_shipped_panel_is_what_the_shipped_ranking_writes(tmp_path):
    example = ROOT / "specs/rank-then-audit"
    prespec.explore(example / "rank.yaml", out=tmp_path)
    for table in ("rank.panel.csv", "rank.candidates.csv"):
        assert_matches(tmp_path / table, example / "ranked" / table)
