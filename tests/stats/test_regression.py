"""Regression on arrays, against statsmodels, closed forms and a linear programme."""

import math

import numpy as np
import pytest
from scipy.optimize import linprog
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS

from prespec.errors import UsageError
from prespec.stats import Factor, model_matrix, regression

ROWS = 120
CROSSED = [["a"], ["b"], ["x"], ["a", "b"]]


@pytest.fixture
def rng():
    return np.random.default_rng(9)


@pytest.fixture
def variables(rng):
    return {
        "a": Factor.of(rng.choice(list("pqr"), ROWS)),
        "b": Factor.of(rng.choice(list("uv"), ROWS)),
        "x": rng.normal(size=ROWS),
    }


def fields(model, field):
    return [getattr(estimate, field) for estimate in model.coefficients().values()]


def test_columns_are_rs_with_and_without_margins(variables):
    def names(*terms):
        return " ".join(model_matrix(ROWS, terms, variables).names[1:])

    assert names("a", "b", "ab") == "a=q a=r b=v a=q:b=v a=r:b=v"
    assert names("b", "ba") == "b=v b=u:a=q b=v:a=q b=u:a=r b=v:a=r"
    assert names("bx") == "b=u:x b=v:x"
    assert names("x", "bx") == "x b=v:x"


@pytest.mark.parametrize("errors", ["classical", "hc0", "hc1", "hc2", "hc3", "cluster"])
def test_a_linear_model_matches_statsmodels(rng, variables, errors):
    matrix, y, groups = model_matrix(ROWS, CROSSED, variables), rng.normal(size=ROWS), rng.integers(0, 15, ROWS)
    ours = regression(matrix, y, **({"clusters": groups} if errors == "cluster" else {"errors": errors}))
    settings = {"cov_kwds": {"groups": groups}} if errors == "cluster" else {}
    theirs = OLS(y, matrix.values).fit(cov_type=errors.replace("classical", "nonrobust"), use_t=True, **settings)
    for field, expected in (("value", theirs.params), ("se", theirs.bse), ("p", theirs.pvalues)):
        assert fields(ours, field) == pytest.approx(expected, rel=1e-9)
    assert ours.wald(matrix.hypothesis(0)).p == pytest.approx(theirs.f_test(matrix.hypothesis(0)).pvalue, rel=1e-9)
    assert ours.r_squared == pytest.approx(theirs.rsquared, rel=1e-9)


@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_a_likelihood_matches_statsmodels_and_its_type_3_test_drops_sum_coded_columns(rng, variables, family):
    matrix, exposure = model_matrix(ROWS, CROSSED, variables), rng.uniform(1, 9, ROWS) if family == "poisson" else None
    y = rng.integers(0, 2, ROWS) if exposure is None else rng.poisson(exposure)
    law = families.Binomial() if exposure is None else families.Poisson()
    ours, theirs = (
        regression(matrix, y, family, exposure=exposure),
        GLM(y, matrix.values, law, exposure=exposure).fit(tol=1e-13),
    )
    assert fields(ours, "value") == pytest.approx(theirs.params, rel=1e-7)
    assert fields(ours, "se") == pytest.approx(theirs.bse, rel=1e-6)
    assert ours.log_likelihood == pytest.approx(theirs.llf)
    a, b = np.array([[1, 0], [0, 1], [-1, -1]])[variables["a"].codes], 2 * variables["b"].codes - 1
    null = GLM(y, np.column_stack([np.ones(ROWS), b, variables["x"], a * b[:, None]]), law, exposure=exposure).fit()
    assert ours.likelihood_ratio(matrix.hypothesis(0)).value == pytest.approx(null.deviance - theirs.deviance)


@pytest.mark.parametrize("family", ["linear", "logistic"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e30, 0), (1, 2.0**40)])
def test_the_units_and_offset_of_a_covariate_change_nothing(rng, variables, family, scale, shift):
    y, x = rng.integers(0, 2, ROWS), rng.integers(0, 50, ROWS).astype(float)
    plain, moved = (
        regression(model_matrix(ROWS, CROSSED, variables | {"x": v}), y, family) for v in (x, x * scale + shift)
    )
    assert fields(moved, "p")[1:] == pytest.approx(fields(plain, "p")[1:], rel=1e-8)


def test_an_empty_cell_leaves_undefined_only_what_needs_it(rng, variables):
    b = Factor(variables["b"].codes * (variables["a"].codes != 2), ("u", "v"))
    model = regression(model_matrix(ROWS, CROSSED, variables | {"b": b}), rng.normal(size=ROWS))
    assert [math.isnan(model.marginal({"a": level}).value) for level in "pqr"] == [False, False, True]
    assert [len(model.matrix.hypothesis(term)) for term in range(4)] == [1, 0, 1, 1]


def separable(matrix, y, family):
    """The rows that some direction of recession moves, by one linear programme with a slack for each row."""
    sides = 2 * y - 1 if family == "logistic" else -1.0 * (y == 0)
    (rows, width), free = matrix.shape, sides == 0
    best = linprog(
        np.r_[np.zeros(width), -np.ones(rows)],
        *(np.c_[-sides[:, None] * matrix, np.eye(rows)], np.zeros(rows)),
        *(np.c_[matrix, np.zeros((rows, rows))][free], np.zeros(free.sum())),
        bounds=[(None, None)] * width + [(0, 1)] * rows,
    )
    return round(-best.fun)


@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_separated_rows_are_those_that_a_linear_programme_finds(rng, family):
    counts = set()
    for _ in range(60):
        rows = int(rng.integers(6, 30))
        columns = {"a": Factor.of(rng.integers(0, 3, rows)), "x": rng.integers(-3, 4, rows), "z": rng.normal(size=rows)}
        matrix = model_matrix(rows, ["a", "x", "z", "ax"][: rng.integers(1, 5)], columns)
        y = (rng.logistic(size=rows) < columns["x"] - 1) * 1.0
        model = regression(matrix, y, family)
        assert model.converged
        assert model.separated == separable(matrix.values, y, family)
        counts.add(min(model.separated, 1) + (model.separated == rows))
    assert counts >= {0, 1}


def test_a_large_coefficient_that_exists_is_not_taken_for_separation():
    arm = Factor.of(["a", "a", "b", "b"])
    model = regression(model_matrix(4, [["arm"]], {"arm": arm}), [0, 1, 10**11, 10**11], "poisson")
    assert model.coefficients()["arm=b"].value == pytest.approx(math.log(2e11))
    x = np.r_[-np.arange(1, 20), 1e-6, -1e-6, np.arange(1, 20)]
    model = regression(model_matrix(40, ["x"], {"x": x}), np.arange(40) >= 20, "logistic")
    assert (model.separated, model.converged) == (0, True)
    # The score equation, to first order in 1e-6: 2 exp(-slope) = 1e-6.
    assert model.coefficients()["x"].value == pytest.approx(math.log(2e6), rel=1e-5)


def test_a_likelihood_ratio_survives_complete_separation():
    matrix = model_matrix(10, [["arm"]], {"arm": Factor.of("aaaaabbbbb")})
    model = regression(matrix, np.arange(10) >= 5, "logistic")
    assert np.isnan(fields(model, "value")).all()
    assert model.likelihood_ratio(matrix.hypothesis(0)).value == pytest.approx(20 * math.log(2))


@pytest.mark.parametrize("clustered", [False, True])
def test_a_level_seen_in_one_row_or_cluster_has_no_robust_error_and_costs_the_others_none(rng, variables, clustered):
    groups = np.arange(ROWS) // (6 if clustered else 1)
    matrix = model_matrix(ROWS, [["x"], ["alone"]], variables | {"alone": Factor.of(groups == 0)})
    model = regression(matrix, rng.normal(size=ROWS), **({"clusters": groups} if clustered else {"errors": "hc3"}))
    assert np.isfinite(fields(model, "value")).all()
    assert np.isnan(fields(model, "se")).tolist() == [False, False, True]


def test_clusters_that_all_show_the_same_difference_give_no_error():
    matrix = model_matrix(20, [["arm"]], {"arm": Factor.of("aabb" * 5)})
    model = regression(matrix, [0.1, 0.3, 0.5, 0.8] * 5, clusters=np.arange(20) // 4)
    assert math.isnan(model.coefficients()["arm=b"].p)
    assert math.isnan(model.wald(matrix.hypothesis(0)).p)


@pytest.mark.parametrize(
    ("response", "options", "message"),
    [
        ([0, 1], {}, "one entry per row"),
        ([0, 1, math.nan], {}, "missing"),
        ([0, 1, 2], {"family": "logistic"}, "0 or 1"),
        ([0, 1, 0.5], {"family": "poisson"}, "counts"),
        ([0, 1, 2], {"family": "poisson", "exposure": [1, 0, 1]}, "positive"),
        ([0, 1, 2], {"family": "gamma"}, "must be one of"),
        ([0, 1, 2], {"clusters": ["a", None, "b"]}, "missing label"),
        ([0, 1, 2], {"clusters": [1, 2, 3], "errors": "hc3"}, "`hc0` or `hc1`"),
    ],
)
def test_bad_arguments_are_named(response, options, message):
    with pytest.raises(UsageError, match=message):
        regression(model_matrix(3, [], {}), response, **options)


@pytest.mark.parametrize("family", ["linear", "poisson"])
def test_rounding_gives_no_sign_to_an_effect_that_a_perfect_fit_lacks(variables, family):
    matrix = model_matrix(ROWS, CROSSED, variables)
    model = regression(matrix, 3 + 4 * variables["b"].codes, family, errors="hc0")
    assert [model.marginal({"a": {level: 1, "p": -1}}).value for level in "qr"] == [0, 0]
    assert model.marginal({"b": {"v": 1, "u": -1}}).value == pytest.approx(4 if family == "linear" else math.log(7 / 3))


def test_an_interaction_that_an_offset_hides_is_refused_and_not_set_aside(variables):
    terms, x = [["b"], ["x"], ["b", "x"]], variables["x"]
    with pytest.raises(UsageError, match="far from zero"):
        model_matrix(ROWS, terms, variables | {"x": x + 1e9})
    aliased = 2020.0 + variables["b"].codes
    assert model_matrix(ROWS, terms, variables | {"x": aliased}).space.rank == 2
