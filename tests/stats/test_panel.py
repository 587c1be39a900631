import csv
import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from prespec.errors import UsageError
from prespec.stats.panel import feature_replication, panel_audit, panel_score, select_panel

NAN = np.nan
COPIED = ["small_pass", "missing_rows"]
ANALYSED = [
    *COPIED,
    *["seed_pass", "seed_fail", "gates_at_threshold", "tied_scores"],
    *["fail_auc_only", "fail_permutation_only", "fail_replication_only"],
]
GATED = [
    *["seed_inconclusive", "differs_empty_coverage", "differs_empty_detections"],
    *["gate_broad_coverage", "gate_complete_panel", "gate_top10_coverage", "gate_top20_coverage"],
    *["gate_ontology_count", "gate_ontology_label"],
]


def read(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


class Reference:
    """One folder of inputs and pdactrace's results, as the arguments of `panel_audit`."""

    def __init__(self, folder):
        self.folder = folder
        self.expected = json.loads((folder / "expected.json").read_text())
        case = json.loads((folder / "case.json").read_text())
        cells, panel, rule = read(folder / case["abundance_file"]), read(folder / "panel.csv"), case["rule"]
        label = {cell["sample"]: cell["group"] for cell in cells}
        code = {name: i for i, name in enumerate(case["expected_counts"])}
        self.samples = {name: i for i, name in enumerate(sorted(label))}
        self.features = {row["feature"]: i for i, row in enumerate(read(folder / "frozen.csv"))}
        self.panel = [row["feature"] for row in panel]
        self.values = np.full((len(self.features), len(self.samples)), NAN)
        for cell in cells:
            if cell["gene"] in self.features:
                self.values[self.features[cell["gene"]], self.samples[cell["sample"]]] = cell["log2_abundance"] or NAN
        self.groups = [code.get(label[name], -1) for name in self.samples]
        self.options = {
            "n_groups": len(code),
            "case": code[case["groups"]["case"]],
            "reference": code[case["groups"]["primary_reference"]],
            "panel_rows": [self.features[name] for name in self.panel],
            "directions": [float(row["frozen_direction"]) for row in panel],
            "weights": [float(row["rank_weight"]) for row in panel],
            "size": rule["panel_size"],
            "min_detections": rule["minimum_per_group_detections_for_panel_gene"],
            "permutations": rule["permutation_replicates"],
            "bootstrap": rule["bootstrap_replicates"],
            "replication_p": rule["feature_replication_nominal_p"],
        }

    def audit(self):
        return audit(self.values, self.groups, **self.options)

    def column(self, file, key, positions, name):
        """An expected column in our order, with NaN for the rows that it lacks."""
        column = np.full(len(positions), NAN)
        for row in read(self.folder / file):
            column[positions[row[key]]] = float(row[name])
        return column


@pytest.fixture(scope="module")
def reference(request):
    if request.param in COPIED:
        return Reference(Path(__file__).parents[1] / "data/panel" / request.param)
    return Reference(request.getfixturevalue("shared") / "reference/panel-audit" / request.param)


def cohort(seed=0, shift=1.0):
    """30 features by 36 samples in three groups. The first eight are raised in group 0."""
    groups = np.arange(36) % 3
    values = default_rng(seed).normal(size=(30, 36))
    values[:8, groups == 0] += shift
    return values, groups


def audit(values, groups, **changes):
    options = {"n_groups": 3, "case": 0, "reference": 1, "size": 5, "min_detections": 6}
    options |= {"panel_rows": np.arange(8), "directions": np.ones(8), "weights": np.ones(8)}
    options |= {"permutations": 99, "bootstrap": 99, "level": 0.95, "replication_p": 0.05, "rng": default_rng(1)}
    return panel_audit(values, groups, **options | changes)


def test_every_reference_case_is_listed(shared):
    folders = {path.name for path in (shared / "reference/panel-audit").iterdir() if path.is_dir()}
    assert folders == {*ANALYSED, *GATED, "differs_duplicate_rows"}  # repeated rows never make a matrix


@pytest.mark.parametrize("reference", ANALYSED + GATED, indirect=True)
def test_the_selected_panel_is_that_of_pdactrace(reference):
    assert [reference.panel[i] for i in reference.audit().selected] == reference.expected["selected_panel"]


@pytest.mark.parametrize("reference", ANALYSED, indirect=True)
def test_scores_and_endpoint_agree_with_pdactrace(reference):
    result, expected = reference.audit(), reference.expected
    assert_allclose(result.scores, reference.column("scores.csv", "sample", reference.samples, "score"), 0, 1e-9)
    assert result.auc == pytest.approx(expected["auc"], abs=1e-9)
    for name in "n_case", "n_reference", "replications":
        assert getattr(result, name) == expected[name]
    assert result.unscored == (reference.folder.name == "missing_rows")
    drawn = {"permutation_p": result.test.p, "ci_lower": result.interval.low, "ci_upper": result.interval.high}
    for name, (least, most) in expected["accept"].items():
        assert least - 1e-9 <= drawn[name] <= most + 1e-9, name


@pytest.mark.parametrize("reference", ANALYSED, indirect=True)
def test_feature_replication_agrees_with_pdactrace(reference):
    result = reference.audit().replication
    for name in "estimate", "s2", "s2_prior", "df_prior", "s2_post", "t", "df_total", "p":
        expected = reference.column("replication.csv", "feature", reference.features, {"p": "p_value"}.get(name, name))
        # What passes through the prior inherits the 1e-8 at which limma ends its root search.
        tolerance = {"rtol": 0, "atol": 1e-9} if name in ("estimate", "s2") else {"rtol": 1e-6}
        assert_allclose(getattr(result, name), expected, err_msg=name, **tolerance)


def test_a_feature_needs_its_detections_in_every_group_and_lower_ranks_fill_in():
    present = np.array([[1, 1, 0, 1], [1, 1, 1, 0], [0, 1, 1, 1], [1, 1, 1, 1], [1, 1, 1, 1]], bool)
    assert select_panel(present, [0, 1, 2, -1], 3, size=2, min_detections=1).tolist() == [1, 3]
    assert select_panel(present, [0, 1, 2, -1], 3, size=9, min_detections=1).tolist() == [1, 3, 4]
    assert select_panel(present, [0, 1, 2, -1], 4, size=2, min_detections=1).size == 0


def test_gaps_take_the_median_and_a_sample_with_no_value_has_no_score():
    scores = panel_score([[1, 2, np.inf, 7, 9, NAN], [4, 3, 1, NAN, 0, -np.inf]], [1, -1], [3, 1])
    expected = (3 * stats.zscore([1, 2, 4.5, 7, 9], ddof=1) - stats.zscore([4, 3, 1, 2, 0], ddof=1)) / 4
    assert_allclose(scores, [*expected, NAN], rtol=1e-13)


@pytest.mark.parametrize("constant", [0.1, 1e15 / 3, 0.0])
@pytest.mark.parametrize("gap", [False, True])
def test_a_constant_selected_feature_leaves_the_endpoint_undefined(constant, gap):
    values, groups = cohort()
    values[2] = constant
    values[2, 0] = NAN if gap else constant
    result = audit(values, groups)
    assert np.isnan([*result.scores, result.auc, result.test.p, result.interval.low, result.replications]).all()
    assert (result.n_case, result.n_reference, result.unscored) == (0, 0, 24)
    assert np.flatnonzero(np.isnan(result.replication.p)).tolist() == [2]


def test_no_data_at_all_is_undefined_not_an_error():
    for values, groups in (np.full((30, 36), NAN), cohort()[1]), (np.empty((30, 0)), []):
        for min_detections in 0, 6:
            result = audit(values, groups, min_detections=min_detections)
            assert np.isnan([result.auc, result.test.p, result.interval.high, result.replications]).all()


def test_features_constant_within_each_group_have_no_variance_and_so_no_prior():
    groups = cohort()[1]
    result = audit(np.outer(np.arange(1, 31) / 7, np.array([0.7, 0.1, 0.3])[groups]), groups)
    assert result.auc == 1
    assert (result.replication.s2 == 0).all()
    assert np.isnan(result.replications)


def test_a_feature_needs_three_values_in_each_group_to_be_tested():
    values = [[1, 2, 4, 5, 7, 9], [1, 2, NAN, 5, 7, 9]]
    result = feature_replication(values, np.arange(6) < 3, np.arange(6) >= 3)
    assert_allclose(result.p, [stats.ttest_ind([1, 2, 4], [5, 7, 9]).pvalue, NAN], rtol=1e-12)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_huge_offset_costs_no_digits(missing):
    values, groups = cohort()
    values = np.round(values * 256) / 256  # so that adding the offset is exact
    values[default_rng(2).random(values.shape) < missing] = NAN
    plain, moved = audit(values, groups), audit(values + 2.0**44, groups)
    assert_array_equal(moved.scores, plain.scores)
    assert_array_equal(moved.replication.p, plain.replication.p)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_keep_the_score_and_give_no_false_count(unit):
    values, groups = cohort()
    result = audit(values * unit, groups)
    assert_allclose(result.scores, audit(values, groups).scores, rtol=0, atol=1e-12)
    assert np.isnan(result.replications)


def test_the_order_of_the_samples_changes_no_score_and_equal_samples_tie():
    values, groups = cohort()
    values[:, 35] = values[:, 0]
    order = default_rng(3).permutation(36)
    plain, shuffled = audit(values, groups), audit(values[:, order], groups[order])
    assert plain.scores[35] == plain.scores[0]
    assert_array_equal(shuffled.scores, plain.scores[order])
    assert (shuffled.test, shuffled.interval, shuffled.replications) == (plain.test, plain.interval, plain.replications)


def test_a_sample_of_no_group_takes_part_in_nothing():
    values, groups = cohort()
    result = audit(np.column_stack([values, np.full(30, 99)]), [*groups, -1])
    assert_array_equal(result.scores, [*audit(values, groups).scores, NAN])
    assert result.unscored == 0


def test_the_input_is_left_as_it_was():
    values, groups = cohort()
    values[0, 0] = NAN
    values.flags.writeable = False
    assert audit(values, groups).n_case == 12


def test_the_number_of_permutations_does_not_move_the_interval():
    assert audit(*cohort(), permutations=5).interval == audit(*cohort(), permutations=500).interval


def test_a_marker_that_separates_the_wrong_way_replicates_nothing():
    result = audit(*cohort(shift=-5))
    assert (result.auc, result.test.p, result.replications) == (0, 1, 0)


def test_a_p_equal_to_the_nominal_level_does_not_replicate():
    p = np.sort(audit(*cohort(shift=2)).replication.p[:5])
    assert audit(*cohort(shift=2), replication_p=p[2]).replications == 2


def test_area_and_replications_rise_with_the_planted_signal():
    results = [audit(*cohort(shift=shift)) for shift in (0, 0.4, 0.8, 3)]
    assert (np.diff([result.auc for result in results]) > 0).all()
    assert results[0].replications < results[-1].replications == 5


@pytest.mark.slow
def test_the_audit_holds_its_size_under_no_signal():
    p = np.array([audit(*cohort(seed, shift=0), rng=default_rng([seed, 1])).test.p for seed in range(10_000)])
    assert 0.035 < np.mean(p <= 0.05) < 0.059  # four standard errors, and ties between rank sums lower it


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"groups": [0, 1]}, "`groups` needs one entry per sample: 36, not 2"),
        ({"groups": np.arange(36)}, "`groups` must be a list of whole numbers from -1 to 2"),
        ({"values": np.ones(36)}, "`values` must have 2 dimensions"),
        ({"case": 1}, "two different groups"),
        ({"reference": -1}, "two different groups"),
        ({"panel_rows": np.arange(8) - 1}, "`panel_rows` must be a list of whole numbers from 0 to 29"),
        ({"panel_rows": np.arange(8) // 2}, "names a feature twice"),
        ({"directions": np.zeros(8)}, "must be \\+1 or -1"),
        ({"weights": np.ones(7)}, "`weights` needs one entry per panel feature"),
        ({"weights": np.zeros(8)}, "positive and finite"),
        ({"size": 0}, "`size` must be a whole number of at least 1"),
        ({"bootstrap": 0}, "`bootstrap` must be a whole number of at least 1"),
        ({"replication_p": 5}, "`replication_p` must lie between 0 and 1"),
    ],
)
def test_senseless_arguments_are_refused(changes, message):
    with pytest.raises(UsageError, match=message):
        audit(**dict(zip(("values", "groups"), cohort(), strict=True)) | changes)


def test_overlapping_or_numeric_group_masks_are_refused():
    with pytest.raises(UsageError, match="both a case and a reference"):
        feature_replication(np.ones((1, 2)), [True, True], [True, False])
    with pytest.raises(UsageError, match="`is_case` must be an array of booleans"):
        feature_replication(np.ones((1, 2)), [0, 1], [True, False])


def test_importing_the_audit_loads_no_slow_library():
    code = "import sys, prespec.stats.panel; print({'pandas', 'scipy.stats', 'scipy.optimize'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"
