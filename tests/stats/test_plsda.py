import json

import numpy as np
import pandas as pd
import pytest

from prespec.errors import UsageError
from prespec.stats import plsda
from prespec.stats.plsda import multiblock_plsda

A, B = np.random.default_rng(1).normal(size=(2, 12, 5))
CLASSES = list("xyz" * 4)


@pytest.mark.parametrize("name", ["plsda_seed", "plsda_three_class"])
def test_scores_and_loadings_match_the_reference(shared, name):
    folder = shared / "reference/ranking" / name
    case = json.loads((folder / "case.json").read_bytes())
    blocks = {block: pd.read_csv(folder / f"block_{block}.csv", index_col=0) for block in case["blocks"]}
    outcome = pd.read_csv(folder / "outcome.csv").outcome
    fit = multiblock_plsda(blocks, outcome, components=case["ncomp"], link=case["design"])
    scores = pd.read_csv(folder / "scores.csv", index_col=0)
    ours = pd.DataFrame(fit.scores).set_index("feature")
    pd.testing.assert_frame_equal(ours, scores, check_like=True, rtol=0, atol=1e-9)
    expected = pd.read_csv(folder / "loadings.csv", index_col=[0, 1])
    ours = pd.DataFrame(fit.loadings).set_index(["block", "feature"]).loc[expected.index]
    # The reference stops iterating early, and its signs are arbitrary.
    np.testing.assert_allclose(ours * np.sign((ours * expected).sum()), expected, rtol=0, atol=1e-3)


def test_unlinked_blocks_with_two_classes_load_as_their_correlations_with_the_class():
    case = np.arange(12) % 2
    fit = multiblock_plsda({"a": A, "b": B}, case, components=1, link=0)
    correlations = np.corrcoef(A.T, 1 - case)[-1, :-1]
    np.testing.assert_allclose(fit.loadings["comp1"][:5], correlations / np.linalg.norm(correlations))
    assert fit.block_correlation[0] == pytest.approx(np.corrcoef(*(v[:, 0] for v in fit.variates.values()))[0, 1])


def test_sample_order_and_units_change_nothing():
    first = multiblock_plsda({"a": A, "b": B}, CLASSES)
    second = multiblock_plsda({"a": A[::-1] * 1e300, "b": B[::-1] + 100}, CLASSES[::-1])
    np.testing.assert_allclose(first.variates["a"], second.variates["a"][::-1], atol=1e-9)


def test_a_full_set_of_components_explains_everything_and_ties_every_feature():
    fit = multiblock_plsda({"a": A, "b": B}, CLASSES, components=5)
    assert fit.explained.sum() == pytest.approx(1)
    assert fit.scores["MBPLSDA"] == pytest.approx([0.6] * 5)


@pytest.mark.parametrize("block", [np.full((12, 5), 0.1), np.outer(A[:, 0], range(1, 6))])
def test_a_block_that_runs_out_of_variation_leaves_the_fit_undefined(block):
    fit = multiblock_plsda({"a": A, "b": block}, CLASSES)
    assert not fit.converged
    assert np.isnan(fit.scores["MBPLSDA"]).all()


def test_a_fit_that_does_not_settle_is_undefined(monkeypatch):
    monkeypatch.setattr(plsda, "MAX_SWEEPS", 2)
    assert np.isnan(multiblock_plsda({"a": A, "b": B}, CLASSES).explained).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"blocks": {"a": A}}, "at least 2 blocks"),
        ({"blocks": {"a": A, "b": B[1:]}}, "one entry per sample"),
        ({"blocks": {"a": A, "b": B * np.nan}}, "missing or infinite"),
        ({"blocks": {"a": pd.DataFrame(A), "b": pd.DataFrame(B)[::-1]}}, "same samples"),
        ({"blocks": {"a": pd.DataFrame(A), "b": pd.DataFrame(B).add_prefix("b")}}, "2 features in common"),
        ({"outcome": ["x"] * 12}, "at least 2 classes"),
        ({"outcome": [None, *CLASSES[1:]]}, "a class for every sample"),
        ({"features": list("aabcd")}, "repeated feature"),
        ({"components": 6}, "at most 5"),
        ({"link": 2}, "from 0 to 1"),
    ],
)
def test_nonsense_is_refused(change, message):
    with pytest.raises(UsageError, match=message):
        multiblock_plsda(**{"blocks": {"a": A, "b": B}, "outcome": CLASSES} | change)
