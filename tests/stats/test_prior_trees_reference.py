"""Prior trees against the eleven reference cases, at the tolerances that come with them."""

import json
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr

from prespec.stats.variance.joint import JointPrior, node_log_variances
from prespec.stats.variance.trees import prior_tree
from prior_cases import read_case

LATIN = ["latin1", "latin2", "latin3", "latin1_scaled", "latin_pcm", "latin_default", "latin_scales"]


@cache
def load(folder, name):
    given, data, parts, tree = read_case(folder, name)
    return SimpleNamespace(
        name=name,
        given=given,
        parts=parts,
        tree=tree,
        prior=JointPrior(tree, parts, len(data)),
        expected=json.loads((folder / "prior_values.json").read_text())[name],
        densities=pd.read_csv(folder / "weight_densities.csv").query("case == @name"),
    )


@pytest.fixture(params=[*LATIN, "wheat1", "wheat2", "neonatal1", "neonatal2"])
def case(shared, request):
    return load(shared / "reference" / "prior-trees", request.param)


def test_the_summary_is_identical(case):
    assert case.tree.summary(case.given["fixed"]) == case.expected["printed"]
    assert list(case.tree.components) == case.expected["variance_order"]


def test_the_canonical_text_reads_back_equal(case):
    again = prior_tree(
        case.tree.text,
        [part.name for part in case.parts],
        family=case.given["family"],
        weights={split.key: split.weight for split in case.tree.splits},
        variances={root.key: root.variance for root in case.tree.roots},
    )
    assert again == case.tree


def test_typical_variances_rates_and_distances_agree(case):
    typical = {part.name: part.typical_variance for part in case.parts}
    assert typical == pytest.approx(case.expected["typical_variance"], rel=1e-6)
    for split, expected in zip(case.tree.splits, case.expected["splits"], strict=True):
        assert [case.tree.name_of(child) for child in split.children] == expected["children"]
        for field in expected.keys() - {"split", "children", "prior"}:
            value = np.inf if expected[field] is None else expected[field]
            assert getattr(case.prior.split(split.key), field) == pytest.approx(value, rel=1e-6), field


def test_weight_densities_and_distribution_functions_agree(case):
    checked = 0
    for split in case.tree.splits:
        rows = case.densities[case.densities.weight == f"w[{case.tree.name_of(split.children[0])}/{split.name}]"]
        density = np.log(case.prior.weight_density(split.key, rows.w))
        np.testing.assert_allclose(density, np.log(rows.density_exact), rtol=0, atol=1e-6)
        np.testing.assert_allclose(case.prior.weight_cdf(split.key, rows.w), rows.cdf_exact, rtol=0, atol=1e-6)
        checked += len(rows)
    assert checked == len(case.densities)


def test_the_joint_log_prior_agrees(case):
    points = case.expected["joint_log_prior"]
    found = case.prior.log_density([point["log_variances"] for point in points])
    np.testing.assert_allclose(found, [point["exact"] for point in points], rtol=0, atol=1e-6)
    assert case.prior.log_density(points[3]["log_variances"]) == pytest.approx(found[3])


def test_normal_scores_give_the_quantiles_of_each_weight_far_into_the_tails(case):
    scores = np.linspace(-12, 12, 1201)
    position = len(case.tree.roots)
    for split in case.tree.splits:
        z = np.zeros((scores.size, case.prior.dimension))
        z[:, position] = scores
        position += len(split.children) - 1
        nodes = node_log_variances(case.tree, case.prior.log_variances(z))
        logits = nodes[split.children[0]] - np.logaddexp.reduce([nodes[child] for child in split.children[1:]])
        assert np.all(np.diff(logits) > 0)
        below, above, _ = case.prior.split(split.key).marginal(logits)
        np.testing.assert_allclose(np.exp(np.minimum(below, above)), ndtr(-np.abs(scores)), rtol=1e-6)
        mild = np.abs(logits) < 15
        np.testing.assert_allclose(case.prior.weight_cdf(split.key, expit(logits[mild])), ndtr(scores[mild]), atol=1e-7)


def test_the_coordinates_carry_the_joint_density_to_a_standard_normal(case):
    size, step = case.prior.dimension, 1e-5
    z = np.random.default_rng(1).uniform(-1.2, 1.2, (20, size))
    slopes = [case.prior.log_variances(z + h) - case.prior.log_variances(z - h) for h in step * np.eye(size)]
    jacobian = np.linalg.slogdet(np.stack(slopes, axis=1) / (2 * step))[1]
    normal = -(z**2 + np.log(2 * np.pi)) / 2
    if case.prior.flat is not None:
        normal[:, case.prior.flat] = 0
    # The slope of a table is good to fewer digits than its values.
    found = case.prior.log_density(case.prior.log_variances(z)) + jacobian
    np.testing.assert_allclose(found, normal.sum(axis=1), rtol=0, atol=1e-5)


@pytest.mark.parametrize(("name", "key", "mass"), [("neonatal1", "s1", 0.041), ("wheat1", "s3", 0.037)])
def test_draws_reach_the_heavy_tail(shared, name, key, mass):
    case = load(shared / "reference" / "prior-trees", name)
    theta = case.prior.draw(100_000, np.random.default_rng(2))
    first, second = (node_log_variances(case.tree, theta)[child] for child in case.tree.split(key).children)
    assert np.mean(np.abs(first - second) > 30) == pytest.approx(mass, abs=0.003)  # 4 standard errors, and rounding
    assert np.isfinite(case.prior.log_density(theta[:2000])).all()
