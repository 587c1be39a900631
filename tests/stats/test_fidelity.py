"""The pass rule against masque's stored clones, and the strict rule against clones that fool the pass rule."""

import json
import math

import numpy as np
import pandas as pd
import pytest

from prespec.errors import UsageError
from prespec.stats import linear_design
from prespec.stats.cloning.fidelity import clone_fidelity, judge_clones
from prespec.stats.sequential import anova
from prespec.syntax.formula import parse_formula

STORED = [
    "augmented.hierarchy",
    "crd.levels",
    "latin_square.hierarchy",
    "repeated_measures.hierarchy",
    "split_plot.hierarchy",
    "split_plot.levels",
]
ROLES = {"treatments": ["variety"], "design": ["block"]}


@pytest.mark.parametrize("case", STORED)
def test_stored_clones_give_the_stored_medians_and_checks(shared, case):
    folder, (name, ladder) = shared / "reference/clone", case.split(".")
    design = json.loads((folder / "designs.json").read_text())[name]
    expected = json.loads((folder / "original_results.json").read_text())[name][ladder]
    table, terms = pd.read_csv(folder / design["file"]), parse_formula(design["formula"]).terms
    found = judge_clones(
        table,
        [table.assign(**{design["outcome"]: y}) for _, y in pd.read_csv(folder / f"clones/{case}.csv").items()],
        design["outcome"],
        [[variable.name for variable in term.variables] for term in terms],
        treatments=design["treatment"],
        design=design["design"],
        factors=design["model_factors"],
        strata=expected["stratum_used"],
    )
    stored = expected["seeds_1_to_20"]
    f = {term.label: judged.f_clone.value for term, judged in zip(terms, found.terms, strict=True)}
    assert {term: f[term] for term in design["term_kinds"]} == pytest.approx(stored["median_F"], rel=1e-9)
    for means in found.means:
        correlation = stored["median_correlation"][means.column]
        assert means.correlation.value == pytest.approx(correlation or math.nan, rel=1e-9, nan_ok=True)
        assert means.spread.value == pytest.approx(stored["median_spread_ratio"][means.column], rel=1e-9)
        if means.levels == 2:
            assert means.same_top.value == stored["same_top_level_share"][means.column]
    assert found.residual_ratio.value == pytest.approx(stored["median_residual_ms_ratio"], rel=1e-9)
    checks = {"allocation": found.allocation, "na_mask": found.missing_cells, "blocking": found.blocking}
    assert checks | {"treatment": found.treatment} == stored["checks"]
    assert found.passed is (stored["verdict"] == "pass")
    assert found.strict is found.passed


def trial():
    """Six varieties in eight blocks with a residual mean square of exactly 1, and the fitted values."""
    variety, block = np.tile(np.arange(6), 8), np.repeat(np.arange(8), 6)
    truth = variety + 0.7 * block
    noise = np.random.default_rng(1).normal(size=(8, 6))
    noise += noise.mean() - noise.mean(axis=0) - noise.mean(axis=1, keepdims=True)
    y = truth + noise.ravel() * math.sqrt(35 / np.sum(noise**2))
    return {"variety": variety.astype(str), "block": block.astype(str), "y": y}, truth


def noisy(data, truth, sd=1.0):
    rng = np.random.default_rng(2)
    return [data | {"y": truth + rng.normal(0, sd, len(truth)) + 0 * data["y"]} for _ in range(20)]


def judged(data, clones, **options):
    return judge_clones(data, clones, "y", ["block", "variety"], **ROLES | options)


def test_sound_clones_pass_both_rules_on_one_factorisation(monkeypatch):
    calls, factorise = [], linear_design.factorise
    monkeypatch.setattr(linear_design, "factorise", lambda *given: calls.append(1) or factorise(*given))
    data, truth = trial()
    found = judged(data, noisy(data, truth))
    assert (found.passed, found.strict, len(calls)) == (True, True, 1)


def test_the_real_table_passes_as_its_own_clone_but_not_strictly():
    data, truth = trial()
    for clones in ([data] * 20, [data, *noisy(data, truth)]):
        found = judged(data, clones)
        assert (found.passed, found.copied, found.strict) == (True, True, False)


@pytest.mark.parametrize("replicates", [1, 2, 3])
def test_a_copy_shows_in_the_smallest_strata(replicates):
    data = {"variety": np.arange(24) // replicates, "y": np.random.default_rng(1).normal(size=24)}
    assert judge_clones(data, [data], "y", [], treatments=["variety"], design=[]).copied is True


def test_clones_with_a_tenth_of_the_noise_pass_but_not_strictly():
    data, truth = trial()
    found = judged(data, noisy(data, truth, sd=0.1))
    assert (found.passed, found.residual, found.strict) == (True, False, False)
    assert [term.bounded for term in found.terms] == [False, False]


def two_arms(gap):
    y = np.random.default_rng(3).normal(size=(2, 30))
    y += np.array([[0], [gap]]) - y.mean(axis=1, keepdims=True)
    data = {"arm": np.repeat(["a", "b"], 30), "y": y.ravel()}
    return judge_clones(data, noisy(data, np.zeros(60)), "y", ["arm"], treatments=["arm"], design=[])


def test_an_exploding_spread_of_an_undetected_treatment_is_unknown_to_the_strict_rule():
    found = two_arms(gap=0.01)
    assert found.means[0].spread.value > 2
    assert (found.treatment, found.strict) == (False, None)


def test_equal_real_means_leave_the_treatment_check_unknown():
    found = two_arms(gap=0)
    assert (found.treatment, found.passed, found.strict) == (None, None, None)


def test_levels_with_under_two_observed_outcomes_are_left_out_of_the_means():
    data, truth = trial()
    data["y"][data["variety"] == "0"] = np.nan
    data["y"][np.flatnonzero(data["variety"] == "1")[1:]] = np.nan
    found = judged(data, noisy(data, truth))
    assert (found.means[0].levels, found.passed) == (4, True)


def test_a_lost_treatment_interaction_fails_only_the_strict_rule_and_our_clones_keep_it():
    a, b = np.repeat(np.arange(3), 12), np.tile(np.arange(4), 9)
    additive, rng = 3.0 * a + 3.0 * b, np.random.default_rng(4)
    data = {"a": a, "b": b, "y": additive + 3 * (a - 1) * (b - 1.5) + rng.normal(size=36)}
    model = "y", ["a", "b", ("a", "b")]
    roles = {"treatments": ["a", "b"], "design": [], "factors": ["a", "b"]}
    found = judge_clones(data, noisy(data, additive), *model, **roles)
    assert (found.passed, found.terms[2].kept, found.strict) == (True, False, False)
    assert clone_fidelity(data, *model, **roles, rng=rng).fidelity.strict is True


@pytest.mark.parametrize(
    "spoil",
    [
        lambda clone: clone | {"block": clone["block"][::-1]},
        lambda clone: clone | {"variety": clone["variety"].astype(int)},
        lambda clone: {name: column for name, column in clone.items() if name != "block"},
        lambda clone: {name: column[1:] for name, column in clone.items()},
    ],
)
def test_one_clone_with_another_allocation_fails(spoil):
    data, truth = trial()
    first, *others = noisy(data, truth)
    found = judged(data, [*others, spoil(first)])
    assert (found.allocation, found.passed, found.strict) == (False, False, False)


def test_one_clone_with_another_missing_cell_fails():
    data, truth = trial()
    clones = noisy(data, truth)
    clones[7]["y"][3] = np.nan
    found = judged(data, clones)
    assert (found.allocation, found.missing_cells, found.passed, found.strict) == (True, False, False, False)


def test_a_drawn_covariate_is_fitted_as_each_clone_has_it():
    (data, truth), rng = trial(), np.random.default_rng(5)
    data, *clones = (table | {"x": table["y"] + rng.normal(size=48)} for table in (data, *noisy(data, truth)))
    found = judge_clones(data, clones, "y", ["x", "variety"], **ROLES)
    expected = np.median([anova(clone, "y", ["x", "variety"]).terms[0].f for clone in clones])
    assert (found.terms[0].kind, found.terms[0].f_clone.value) == ("other", expected)


@pytest.mark.parametrize("y", [np.full(48, 0.1), np.full(48, np.nan), np.r_[1.0, np.full(47, np.nan)], np.empty(0)])
def test_a_degenerate_response_is_unknown(y):
    data = {name: column[: len(y)] for name, column in trial()[0].items()} | {"y": y}
    found = judged(data, [data])
    assert (found.blocking, found.treatment, found.strict) == (None, None, None)


def test_a_frame_and_a_mapping_give_the_same_study():
    data = trial()[0]
    one, other = (
        clone_fidelity(table, "y", ["block", "variety"], **ROLES, rng=np.random.default_rng(1))
        for table in (data, pd.DataFrame(data))
    )
    assert one == other


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"treatments": []}, "at least one column"),
        ({"design": ["variety"]}, "named twice"),
        ({"design": ["blok"]}, "no column `blok`"),
        ({"design": []}, "`block` must hold numbers"),
        ({"jointly": ["block"]}, "cannot be drawn"),
        ({"f_floor": 50}, "from 0 to 1"),
        ({"clones": 0}, "at least 1"),
        ({"rng": 1}, "Generator"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        clone_fidelity(trial()[0], "y", ["block", "variety"], **ROLES | {"rng": np.random.default_rng(1)} | options)
