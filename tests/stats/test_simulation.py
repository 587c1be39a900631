import math

import numpy as np
import pandas as pd
import pytest

from prespec.errors import UsageError
from prespec.stats.ranking.simulation import simulate_evidence
from prespec.stats.scenarios import SCENARIOS
from study import cli

KINDS = {name: name for name in ("truth", "tissue_decoy", "inflammation_decoy")}
KINDS["confounder"] = "one_cohort_confounder"
SEEDS = 30


def simulated(seed=1, **options):
    return simulate_evidence(rng=np.random.default_rng(seed), **options)


def summary(evidence):
    effects, detection, truth = evidence.effects, evidence.detection, evidence.truth
    kinds = {name: truth[column] for name, column in KINDS.items()}
    kinds["null"] = ~np.any(list(kinds.values()), axis=0)
    measured, sought = (pd.Index(truth["feature"]).get_indexer(table["feature"]) for table in (effects, detection))
    places = {"tissue": effects["modality"] != "plasma", "r1": effects["cohort"] == "R1"}
    places |= {name: effects["contrast"] == f"tumor_vs_{name}" for name in ("normal", "inflammation")}
    values = {"mean_std_error": effects["std_error"]}
    for name, kind in kinds.items():
        values[f"detected_{name}"] = detection["detected"][kind[sought]]
        values |= {f"abs_{at}_{name}": abs(effects["estimate"][rows & kind[measured]]) for at, rows in places.items()}
    return {
        **{name: cells.mean() for name, cells in values.items() if cells.size},
        **{f"rows_{name}": (effects["modality"] == name).sum() for name in ("rna", "protein", "plasma")},
        "n_inverse": truth["inverse_truth"].sum(),
        "n_partial": truth["partial_destination_truth"].sum(),
    }


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_scenario_has_the_reference_distribution(shared, scenario):
    expected = pd.read_csv(shared / "reference/ranking/simulator_summary.csv", index_col=[0, 1]).loc[scenario]
    ours = pd.DataFrame([summary(simulated(seed, features=400, scenario=scenario)) for seed in range(SEEDS)]).mean()
    # The bound is 4.5 standard errors of the difference between our mean and the reference's, of 100 seeds.
    close = abs(ours[expected.index] - expected["mean"]) <= 4.5 * expected["sd"] * math.sqrt(1 / SEEDS + 1 / 100)
    assert list(expected.index[~close]) == []


def test_no_feature_is_of_two_kinds_even_when_there_is_no_room_to_spare():
    truth = simulated(features=10, share=0.8).truth
    assert sum(truth[column] for column in KINDS.values()).tolist() == [1] * 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": 10, "share": 0.9}, "do not fit"),
        ({"features": 1}, "at least 2"),
        ({"features": 100_000}, "at most 99,999"),
        ({"share": math.nan}, "between 0 and 1"),
        ({"scenario": "dropuot"}, "did you mean `dropout`"),
        ({"cohort": 0}, "at least 1"),
        ({"cohort": 10**6}, "at most 2,083"),
    ],
)
def test_nonsense_is_refused(options, message):
    with pytest.raises(UsageError, match=message):
        simulated(**options)


def test_only_true_features_move_in_the_cohort_and_they_move_as_in_blood():
    evidence = simulated(features=100, share=0.2, scenario="mixed_relation", cohort=1000)
    effects, true = pd.DataFrame(evidence.effects), evidence.truth["truth"]
    blood = effects[effects.modality == "plasma"].groupby("feature").estimate.mean()
    groups = pd.DataFrame(evidence.cohort).groupby(["group", "feature"]).abundance
    moved, seen = groups.mean()["case"] - groups.mean()["control"], groups.size()["case"]
    assert abs(moved - true * np.sign(blood)).max() < 0.5
    assert seen[true].mean() > seen[evidence.truth["tissue_decoy"]].mean()


def test_the_command_writes_the_same_evidence_with_or_without_a_cohort(tmp_path):
    plain = cli("simulate", tmp_path / "a", "--features", 50, "--json").json
    assert "cohort.csv" in cli("simulate", tmp_path / "b", "--features", 50, "--cohort", 5).out
    assert list(plain["files"]) == ["effects.csv", "detection.csv", "truth.csv"]
    for name in plain["files"]:
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert pd.read_csv(tmp_path / "a/truth.csv", dtype=str).truth.value_counts().to_dict() == {"false": 47, "true": 3}
    assert pd.read_csv(tmp_path / "b/cohort.csv").groupby("group")["sample"].nunique().tolist() == [5, 5]


def test_the_command_overwrites_nothing(tmp_path):
    (mine := tmp_path / "truth.csv").write_bytes(b"mine")
    for target, message in ((tmp_path, "already holds `truth.csv`"), (mine, "cannot be written")):
        done = cli("simulate", target, "--features", 50)
        assert (done.code, message in done.err) == (2, True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"mine"]
