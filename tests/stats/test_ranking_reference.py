"""The ranking against pdactrace's results. They are stored to 15 digits; the agreed tolerance is 1e-9, absolute."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from prespec.stats.ranking.candidates import rank_candidates, rescore, weight_sensitivity
from prespec.stats.ranking.comparators import comparator_scores
from prespec.stats.ranking.pareto import pareto_fronts
from prespec.stats.ranking.settings import COMPONENTS, DEFAULT_WEIGHTS, METHODS, WEIGHT_PROFILES, without_component
from prespec.stats.ranking.stability import leave_one_cohort_out

CASES = [
    "seed_translation_400",
    "relations",
    "missing_values",
    "no_target",
    "ties",
    "differs_unpaired_contrasts",
    "differs_partial_std_error",
    "differs_single_cohort_feature",
]
KEYS = ["feature", "cohort", "modality", "contrast"]


@pytest.fixture
def reference(shared):
    return shared / "reference" / "ranking"


def read(path):
    return pd.read_csv(path)


def inputs(folder):
    return {
        name: read(path) for name in ("effects", "detection", "source") if (path := folder / f"{name}.csv").exists()
    }


def assert_matches(result, expected, keys=None):
    ours = pd.DataFrame(result)
    assert [name for name in ours if name in expected] == list(expected)
    if keys:
        ours, expected = ours.sort_values(keys), expected.sort_values(keys)
    for name in expected:
        if pd.api.types.is_numeric_dtype(expected[name]):
            np.testing.assert_allclose(ours[name].astype(float), expected[name], rtol=0, atol=1e-9, err_msg=name)
        else:
            assert ours[name].tolist() == expected[name].tolist(), name


def check_case(folder):
    def expected(name):
        return next((read(path) for path in (folder / f"ours_{name}", folder / name) if path.exists()), None)

    case, tables = json.loads((folder / "case.json").read_text()), inputs(folder)
    for run in case["runs"]:
        ranking = rank_candidates(
            **{name: table for name, table in tables.items() if run.get(f"use_{name}", True)},
            **{name: run[name] for name in ("target_relation", "target_modality", "weights")},
            fronts=run["compute_pareto"],
            missing_components="skip",
        )
        assert_matches(ranking.ranked, expected(run["output"]))

    ranking = rank_candidates(**tables, missing_components="skip")
    stability = leave_one_cohort_out(ranking, top_k=case["top_k"])
    for name, result, keys in [
        ("prepared.csv", ranking.prepared, KEYS),
        ("observability.csv", ranking.observability, None),
        ("layers.csv", ranking.layers, None),
        ("profiles.csv", weight_sensitivity(ranking), None),
        ("loco.csv", stability.summary, None),
        ("loco_ranks.csv", stability.ranks, ["held_out", "feature"]),
        ("methods.csv", comparator_scores(ranking), None),
    ]:
        if (table := expected(name)) is not None:
            assert_matches(result, table, keys)


def test_the_case_kept_in_the_repository_matches_pdactrace():
    check_case(Path(__file__).parents[1] / "data" / "ranking" / "ties")


@pytest.mark.parametrize("case", CASES)
def test_every_table_of_a_reference_case_matches(reference, case):
    check_case(reference / case)


def test_the_defaults_reproduce_the_walkthrough(reference):
    folder = reference / "seed_translation_400"
    ranking = rank_candidates(**inputs(folder))
    assert_matches(ranking.ranked, read(folder / "ranked.csv"))
    assert_matches(comparator_scores(ranking), read(folder / "methods.csv"))
    assert tuple(comparator_scores(ranking)) == ("feature", *METHODS)


def test_missing_components_count_as_zero_by_default(reference):
    folder = reference / "missing_values"
    ranking = rank_candidates(**inputs(folder))
    assert_matches(ranking.ranked, read(folder / "ours_missing_as_zero.csv"), ["feature"])
    assert np.array_equal(rescore(ranking, {}), ranking.ranked["stagebridge_score"])
    values = pd.DataFrame(ranking.ranked)[list(COMPONENTS[:7])].fillna(0)
    assert np.array_equal(ranking.ranked["pareto_front"], pareto_fronts(values))


@pytest.mark.parametrize("relation", ["concordant", "inverse"])
def test_paired_contrasts_let_the_relation_act(reference, relation):
    folder = reference / "differs_unpaired_contrasts"
    assert "cannot affect any score" in rank_candidates(**inputs(folder), target_relation=relation).notes[0]
    pairs = {"tumor_vs_normal": "early_vs_reference"}
    ranking = rank_candidates(
        **inputs(folder), target_relation=relation, contrast_pairs=pairs, missing_components="skip"
    )
    names = {"feature": "feature", f"concordance_{relation}": "concordance", f"score_{relation}": "stagebridge_score"}
    assert_matches(ranking.ranked, read(folder / "ours_paired.csv")[list(names)].rename(columns=names), ["feature"])
    assert ranking.notes == ()


def test_deleting_the_blood_rows_of_decoys_does_not_promote_them(reference):
    folder = reference / "seed_translation_400"
    tables, truth = inputs(folder), read(folder / "truth.csv")
    decoys, effects = truth.feature[truth.tissue_decoy], tables["effects"]
    tables["effects"] = effects[~(effects.feature.isin(decoys) & (effects.modality == "plasma"))]
    for rule, promoted in ("skip", 15), ("zero", 0):
        ranked = pd.DataFrame(rank_candidates(**tables, missing_components=rule).ranked)
        assert ranked.feature[ranked.score_rank <= 20].isin(decoys).sum() == promoted


def test_weight_profiles_and_ablations_match(reference):
    profiles = {
        **WEIGHT_PROFILES,
        **{f"without_{name}": without_component(DEFAULT_WEIGHTS, name) for name in COMPONENTS},
    }
    assert_matches([{"profile": name, **each} for name, each in profiles.items()], read(reference / "weights.csv"))


def test_fronts_with_ties_and_gaps_match(reference):
    table = read(reference / "pareto.csv")
    assert pareto_fronts(table[["a", "b", "c"]]).tolist() == table.front.tolist()
