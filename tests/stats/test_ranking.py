"""What the ranking promises beyond pdactrace's numbers: refusals, warnings, exact ties, directions and panels."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from prespec.errors import UsageError
from prespec.stats.ranking.candidates import freeze_panel, rank_candidates, rescore, weight_sensitivity
from prespec.stats.ranking.comparators import comparator_scores
from prespec.stats.ranking.inputs import KEYS
from prespec.stats.ranking.pareto import pareto_fronts
from prespec.stats.ranking.settings import COMPONENTS, METHODS
from prespec.stats.ranking.stability import leave_one_cohort_out
from prespec.tables.table import Coded

TWINS = Path(__file__).parents[1] / "data" / "ranking" / "ties"


@pytest.fixture
def effects():
    return pd.read_csv(TWINS / "effects.csv")


@pytest.fixture
def detection():
    return pd.read_csv(TWINS / "detection.csv")


def slices(*given):
    """Effects from (cohort, modality, contrast, {feature: estimate})."""
    rows = [(feature, *keys, y, 1.0) for *keys, estimates in given for feature, y in estimates.items()]
    return pd.DataFrame(rows, columns=[*KEYS, "estimate", "std_error"])


def by_feature(ranking, column):
    return dict(zip(ranking.ranked["feature"], ranking.ranked[column], strict=True))


def assert_same_results(one, other):
    def tables(ranking):
        stability = leave_one_cohort_out(ranking)
        own = ranking.ranked, ranking.layers, ranking.prepared, ranking.observability
        return *own, stability.summary, stability.ranks, comparator_scores(ranking), *freeze_panel(ranking)

    for left, right in zip(tables(one), tables(other), strict=True):
        pd.testing.assert_frame_equal(pd.DataFrame(left), pd.DataFrame(right), check_exact=True)


def test_row_order_changes_no_digit(effects, detection):
    shuffled = rank_candidates(effects.sample(frac=1, random_state=1), detection=detection[::-1])
    assert_same_results(rank_candidates(effects, detection=detection), shuffled)


@pytest.mark.parametrize(
    "convert",
    [
        list,
        lambda names: names.astype("category"),
        lambda names: [" " * (i % 2) + name + "\t" * (i % 3) for i, name in enumerate(names)],
        lambda names: Coded.of(["", "unused", *names])[np.arange(len(names)) + 2],
    ],
)
def test_keys_may_be_lists_categories_padded_or_coded(effects, detection, convert):
    def converted(table):
        return {name: convert(column) if name in KEYS else column.tolist() for name, column in table.items()}

    other = rank_candidates(converted(effects), detection=converted(detection))
    assert_same_results(rank_candidates(effects, detection=detection), other)


def test_twins_tie_exactly_in_every_method_and_profile(effects, detection):
    ranking = rank_candidates(effects, detection=detection)
    for name, scores in (comparator_scores(ranking) | weight_sensitivity(ranking)).items():
        assert name == "feature" or np.array_equal(scores[::2], scores[1::2]), name


@pytest.mark.parametrize(("rows", "columns", "levels"), [(0, 2, 2), (1, 1, 2), (90, 1, 9), (300, 3, 5), (300, 7, 999)])
def test_fronts_match_peeling_by_brute_force(rows, columns, levels):
    values = np.random.default_rng(rows).integers(levels, size=(rows, columns))
    dominates = (values[:, None] >= values).all(axis=2) & (values[:, None] > values).any(axis=2)
    expected = np.zeros(rows, int)
    while (left := expected == 0).any():
        expected[left & ~dominates[left].any(axis=0)] = expected.max() + 1
    assert np.array_equal(pareto_fronts(values), expected)


@pytest.mark.parametrize("size", [255, 256, 257])
def test_a_chain_has_one_front_per_row(size):
    assert pareto_fronts(-np.arange(size)[:, None] * [1, 2]).tolist() == list(range(1, size + 1))


@pytest.mark.parametrize(("features", "cohorts"), [(1, 5), (5, 1), (60, 200), (200, 60)])
def test_the_svd_score_matches_a_full_decomposition_of_pure_noise(features, cohorts):
    z = np.random.default_rng(1).normal(size=(features, cohorts))
    z[1:, 1:][z[1:, 1:] ** 2 < 0.5] = 0
    given = [(j, "rna", "x", {f"F{i:03}": y for i, y in enumerate(column) if y}) for j, column in enumerate(z.T)]
    scores = comparator_scores(rank_candidates(slices(*given)))
    u, d, _ = np.linalg.svd(z)
    np.testing.assert_allclose(scores["svd_loading"], np.abs(u[:, 0] * d[0]), rtol=0, atol=1e-11)
    assert {scores[name].size for name in METHODS} == {features}


def test_effects_that_are_all_zero_give_scores_but_no_panel(effects):
    ranking = rank_candidates(effects.assign(estimate=0))
    assert not comparator_scores(ranking)["svd_loading"].any()
    assert {column.size for table in freeze_panel(ranking) for column in table.values()} == {0}


def test_the_unit_of_the_standard_errors_cannot_overflow_the_pooled_effect(effects):
    tiny = rank_candidates(effects.assign(std_error=effects.std_error * 1e-200)).layers
    np.testing.assert_allclose(tiny["pooled_effect"], rank_candidates(effects).layers["pooled_effect"], atol=1e-12)
    assert np.isfinite(tiny["replication"]).all()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"weights": {"targte": 1}}, "did you mean `target`"),
        ({"weights": {"target": -1}}, "at least 0"),
        ({"weights": {"target": np.nan}}, "finite number"),
        ({"weights": dict.fromkeys(COMPONENTS, 0)}, "every weight is 0"),
        ({"weights": dict.fromkeys(COMPONENTS[:7], 0)}, "positive weight is missing"),
        ({"target_modality": "serun"}, "did you mean `serum`"),
        ({"target_relation": "opposite"}, "no target relation"),
        ({"missing_components": "drop"}, "no rule for missing components"),
        ({"front_components": []}, "at least one component"),
        ({"front_components": ["ancor"]}, "did you mean `anchor`"),
        ({"contrast_pairs": {"x": "tumor_vs_normal"}}, "target modality has no contrast `x`"),
        ({"contrast_pairs": {"tumor_vs_normal": "x"}}, "no other modality has a contrast `x`"),
        ({"contrast_pairs": {"tumor_vs_benign": "tumor_vs_normal"}}, "with the same contrast"),
        ({"source": {"feature": ["a"], "source_score": [10]}}, "outside 0 to 1"),
        ({"source": {"feature": ["a", "a "], "source_score": [0, 1]}}, "repeats the same feature"),
        ({"detection": {"feature": ["a"], "cohort": ["b"], "detected": [2]}}, "neither true nor false"),
        ({"detection": {"feature": ["a"], "cohort": ["b"], "detected": np.array([np.nan])}}, "neither true nor false"),
        ({"detection": {"feature": ["a", "a"], "cohort": ["b", "b"], "detected": [0, 1]}}, "repeats the same"),
        ({"detection": {"feature": ["a", "b"], "cohort": ["b"], "detected": [1]}}, "same length"),
    ],
)
def test_bad_settings_and_side_tables_are_refused(effects, settings, words):
    with pytest.raises(UsageError, match=words):
        rank_candidates(effects, **settings)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda t: t.drop(columns="contrast"), "no column `contrast`"),
        (lambda t: t.assign(cohort=t.cohort.mask(t.index == 3)), "missing or empty in 1 row"),
        (lambda t: dict(t.items()) | {"cohort": [np.nan, *t.cohort[1:]]}, "missing or empty in 1 row"),
        (lambda t: t.assign(feature=t.feature.mask(t.index < 2, " ")), "missing or empty in 2 rows"),
        (lambda t: t.assign(estimate=["0,5", *t.estimate[1:]]), "numbers only"),
        (lambda t: t.assign(std_error="0,5"), "numbers only"),
        (lambda t: t.assign(estimate=t.estimate.astype("category")), "is categorical"),
        (lambda t: t.assign(estimate=np.inf), "no row with a finite estimate"),
        (lambda t: t.assign(estimate=1e300), "too large"),
        (lambda t: t[:0], "no row with a finite estimate"),
        (lambda t: pd.concat([t, t[:1]]), "repeats the same feature, cohort, modality and contrast in 1 row"),
        (lambda t: t.replace("rna", "Plasma"), "more than one modality could be the target"),
    ],
)
def test_bad_effects_are_refused_without_showing_a_cell(effects, spoil, words):
    with pytest.raises(UsageError, match=words) as refusal:
        rank_candidates(spoil(effects))
    assert "0,5" not in str(refusal.value)


def test_dropped_rows_and_discarded_errors_are_counted_and_leave_no_trace(effects):
    effects.loc[:3, "std_error"] = [0, -1, np.inf, np.nan]
    unusable = pd.concat([effects[:1], effects[:1].assign(feature="gone", modality="plasma")]).assign(estimate=np.nan)
    ranking = rank_candidates(pd.concat([effects, unusable]).assign(batch=lambda t: t.cohort))
    assert (ranking.rows_dropped, ranking.errors_discarded, ranking.target_modality) == (2, 3, "serum")
    assert np.array_equal(ranking.prepared["batch"], ranking.prepared["cohort"])
    assert by_feature(ranking, "stagebridge_score") == by_feature(rank_candidates(effects), "stagebridge_score")


def test_dots_in_names_do_not_merge_layers():
    ranking = rank_candidates(slices(("c", "a.b", "c", {"f": 1}), ("c", "a", "b.c", {"f": 2})))
    assert ranking.ranked["n_layers"].tolist() == [2]


def test_a_detection_table_that_tells_nothing_is_noted(effects, detection):
    assert "no false row" in rank_candidates(effects, detection=detection[detection.detected]).notes[0]
    strangers = detection.assign(feature="x" + detection.feature)
    assert "matches no feature" in rank_candidates(effects, detection=strangers).notes[0]


def test_fronts_can_include_the_source_score(effects):
    names = sorted(set(effects.feature))
    source = {"feature": names, "source_score": np.linspace(1, 0, len(names))}
    plain, chosen = (rank_candidates(effects, source=source, front_components=each) for each in (None, ["source"]))
    assert by_feature(plain, "pareto_front") == by_feature(rank_candidates(effects), "pareto_front")
    assert chosen.ranked["feature"].tolist() == names


@pytest.mark.parametrize("rule", ["zero", "skip"])
def test_each_fold_and_the_comparators_use_the_rankings_own_settings(effects, detection, rule):
    effects = effects.sample(frac=0.4, random_state=2)
    settings = {"target_modality": "rna", "target_relation": "inverse", "weights": {"concordance": 2}}
    settings |= {"detection": detection, "missing_components": rule}
    ranking = rank_candidates(effects, **settings)
    for cohort, fold in pd.DataFrame(leave_one_cohort_out(ranking).ranks).groupby("held_out"):
        again = rank_candidates(effects[effects.cohort != cohort], **settings)
        assert dict(zip(fold.feature, fold["rank"], strict=True)) == by_feature(again, "score_rank")
    assert np.array_equal(comparator_scores(ranking)["StageBridge"][ranking.order], ranking.ranked["stagebridge_score"])
    assert np.array_equal(rescore(ranking, settings["weights"]), ranking.ranked["stagebridge_score"])


@pytest.fixture
def small():
    """Every slice has the median 0. `b` is measured in blood, `t` only in tissue, `u` only outside the anchor."""
    return slices(
        ("B", "plasma", "tumor_vs_normal", {"b": 3, "down": -1, "flat": 0}),
        ("B", "plasma", "old_vs_young", {"b": -9, "down": 1, "flat": 0}),
        ("R", "rna", "tumor_vs_normal", {"b": -1, "t": 1, "flat": 0}),
        ("R", "rna", "late_vs_early", {"t": -9, "u": 1, "flat": 0}),
    )


@pytest.mark.parametrize(("relation", "inferred"), [("concordant", 1), ("inverse", -1)])
def test_inverse_reverses_only_directions_inferred_from_tissue(small, relation, inferred):
    directions = by_feature(rank_candidates(small, target_relation=relation), "direction")
    assert directions == {"b": 1, "down": -1, "flat": 0, "t": inferred, "u": inferred}


def test_missing_components_are_listed(small):
    missing = by_feature(rank_candidates(small), "missing_components")
    assert (missing["b"], missing["t"]) == ("observability;source", "target;concordance;observability;source")


def test_a_fold_that_removes_the_only_target_cohort_is_noted(small):
    stability = leave_one_cohort_out(rank_candidates(small), top_k=5)
    assert "has only one cohort" in stability.notes[0]
    down = pd.DataFrame(stability.summary).set_index("feature").loc["down"]
    assert (down.worst_loco_rank, down.top_k_frequency, down.n_loco) == (5, 0.5, 1)
    with pytest.raises(UsageError, match="at least two cohorts"):
        leave_one_cohort_out(rank_candidates(small[small.cohort == "R"]))


@pytest.mark.parametrize(("order", "rank"), [("score", "score_rank"), ("front", "stagebridge_rank")])
def test_the_panel_is_the_best_of_the_features_with_a_direction(effects, detection, order, rank):
    ranking = rank_candidates(effects, detection=detection)
    expected = pd.DataFrame(ranking.ranked).query("direction != 0").sort_values(rank)
    candidates, panel = freeze_panel(ranking, top_k=3, order=order)
    assert candidates["feature"].tolist() == expected.feature.tolist()
    assert panel["feature"].tolist() == expected.feature.tolist()[:3]
    assert panel["frozen_direction"].tolist() == expected.direction.tolist()[:3]
    assert panel["rank_weight"] == pytest.approx([1, 1 / np.log2(3), 0.5])


def test_a_panel_cannot_be_ordered_by_fronts_that_were_not_computed(effects):
    with pytest.raises(UsageError, match="without fronts"):
        freeze_panel(rank_candidates(effects, fronts=False), order="front")


def test_settings_load_without_numpy_and_the_rest_without_pandas_or_scipy():
    script = (
        "import sys, prespec.stats.ranking.settings; assert 'numpy' not in sys.modules;"
        "from prespec.stats.ranking import comparators, stability; assert not {'pandas', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
