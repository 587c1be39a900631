import json
import math
import tracemalloc
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy

from prespec.errors import UsageError
from prespec.stats.linear_design import factorise
from prespec.stats.sequential import anova
from prespec.syntax.formula import parse_formula

NIST = Path(scipy.__file__).parent / "stats/tests/data/nist_anova"
TABLES = (
    *("crd", "rcbd", "latin_square", "split_plot", "alpha_lattice", "augmented", "met", "repeated_measures"),
    *("missing_plots", "multi_outcome", "large_met", "unbalanced_met"),
)


def terms_of(right):
    return [[variable.name for variable in term.variables] for term in parse_formula(f"y ~ {right}").terms]


def fit(data, right):
    """Columns a, b and c are factors; any other is a slope."""
    return anova(data, "y", terms_of(right), factors=[name for name in "abc" if name in data])


def trial(rows=60, seed=0):
    """Slopes are multiples of 1/8, so that adding a large offset rounds nothing."""
    rng = np.random.default_rng(seed)
    data = {"a": rng.integers(3, size=rows), "b": rng.integers(4, size=rows)}
    data |= {name: rng.integers(-40, 40, rows) / 8 for name in "xz"}
    return data | {"y": data["a"] + data["x"] + rng.normal(size=rows)}


def columns_of(data, term):
    """Every indicator of the term's cells, times its slopes."""
    cells = list(zip(*(data[name] for name in term if name in "abc"), strict=True)) or [()] * len(data["y"])
    slopes = [math.prod(Fraction(float(data[n][i])) for n in term if n not in "abc") for i in range(len(cells))]
    return [[s * (cell == level) for s, cell in zip(slopes, cells, strict=True)] for level in sorted(set(cells))]


def dense(data, terms):
    """Degrees of freedom, sums of squares and the residual, from one SVD of each nested model."""
    matrix, ranks, left = np.empty((len(data["y"]), 0)), [], []
    for term in [(), *terms]:
        matrix = np.hstack([matrix, np.array(columns_of(data, term), float).T])
        coefficients, _, rank, _ = np.linalg.lstsq(matrix, data["y"], rcond=1e-11)
        ranks.append(rank)
        left.append(np.sum((data["y"] - matrix @ coefficients) ** 2))
    return np.diff(ranks).tolist(), -np.diff(left), left[-1]


def exact(data, terms):
    """The same by Gram-Schmidt in rational arithmetic, which no conditioning can disturb."""
    y, basis, df, ss = np.array([Fraction(v) for v in data["y"]]), [], [], []
    for term in [(), *terms]:
        start = len(basis)
        for column in np.array(columns_of(data, term), object) * Fraction(1):
            for earlier, squares in basis:
                column = column - earlier * (earlier @ column / squares)
            if squares := column @ column:
                basis.append((column, squares))
        df.append(len(basis) - start)
        ss.append(sum((column @ y) ** 2 / squares for column, squares in basis[start:]))
    return df[1:], [float(value) for value in ss[1:]], float(y @ y - sum(ss))


def numbers(table):
    return [term.df for term in table.terms], [term.ss for term in table.terms], table.residual_ss


def assert_agrees(table, expected, rel=1e-9):
    df, ss, residual = expected
    assert [term.df for term in table.terms] == df
    assert [*numbers(table)[1], table.residual_ss] == pytest.approx([*ss, residual], rel=rel, abs=1e-9)


def assert_untestable(table):
    assert all(math.isnan(term.f) and math.isnan(term.p) for term in table.terms)


@pytest.mark.parametrize("name", TABLES)
def test_every_outcome_of_the_field_trials_matches_r(shared, name):
    folder = shared / "reference/clone"
    design = json.loads((folder / "designs.json").read_text())[name]
    frame = pd.read_csv(folder / design["file"])
    formula = parse_formula(design["formula"])
    terms = [[variable.name for variable in term.variables] for term in formula.terms]
    for outcome, expected in json.loads((folder / "anova.json").read_text())[name].items():
        table, residual = anova(frame, outcome, terms, factors=design["model_factors"]), expected["residual"]
        assert [term.label for term in formula.terms] == [line["term"] for line in expected["terms"]]
        assert (table.rows_used, table.rank) == (expected["rows_used"], expected["rank"])
        assert table.residual_df == residual["df"]
        assert (table.residual_ss, table.residual_ms) == pytest.approx((residual["ss"], residual["ms"]), rel=1e-9)
        for term, line in zip(table.terms, expected["terms"], strict=True):
            assert term.df == line["df"]
            assert (term.ss, term.ms, term.f) == pytest.approx((line["ss"], line["ms"], line["F"]), rel=1e-9, abs=0)
            assert term.p == pytest.approx(line["p"], rel=1e-6, abs=1e-300)


def nist(name):
    lines = (NIST / f"{name}.dat").read_text().splitlines()
    certified = next(float(line.split()[-1]) for line in lines if line.startswith("Between"))
    groups, values = np.loadtxt(lines[60:], unpack=True)
    return {"a": groups, "y": values}, certified


@pytest.mark.parametrize("name", ["AtmWtAg", "SiRstv", *(f"SmLs0{i}" for i in range(1, 10))])
def test_f_matches_the_certified_values_of_nist(name):
    # The last three have 13 constant digits, so reading them as doubles already leaves only four.
    digits = 4 if name >= "SmLs07" else 10
    data, certified = nist(name)
    assert fit(data, "a").terms[0].f == pytest.approx(certified, rel=10**-digits)


@pytest.mark.parametrize("name", ["AtmWtAg", "SmLs04", "SmLs07"])
def test_the_digits_lost_on_nist_are_lost_in_reading_doubles_not_in_the_fit(name):
    data, _ = nist(name)
    _, (ss,), residual = exact(data, ["a"])
    table = fit(data, "a")
    assert (table.terms[0].ss, table.residual_ss) == pytest.approx((ss, residual), rel=1e-13, abs=0)


def awkward_design(rng):
    rows = rng.integers(2, 40)
    a, b, c = (rng.integers(rng.integers(1, 6), size=rows) for _ in range(3))
    x, z = rng.integers(-3, 4, rows), rng.normal(size=rows)
    b = [b, 2 * a + b % 2, 3 * (a % 2) + b % 3, a][rng.integers(4)]  # crossed, nested, disconnected, a copy
    c = [c, (a + b) % 3, a // 2][rng.integers(3)]
    x = [x, x, a * 0.1, x * (a > 0), np.full(rows, 0.3)][rng.integers(5)]
    z = [z, z, 0.7 * x - 0.2, a + 0.3 * b][rng.integers(4)]
    possible = [term for degree in (1, 1, 2, 3) for term in combinations("abcxz", degree)]
    terms = [possible[i] for i in rng.integers(len(possible), size=rng.integers(1, 7))]
    return {"a": a, "b": b, "c": c, "x": x, "z": z, "y": rng.normal(size=rows)}, terms


def test_unbalanced_disconnected_and_aliased_designs_match_dense_least_squares():
    rng = np.random.default_rng(1)
    for _ in range(150):
        data, terms = awkward_design(rng)
        assert_agrees(anova(data, "y", terms, factors=["a", "b", "c"]), dense(data, terms))


def test_row_order_and_level_names_change_nothing():
    rng = np.random.default_rng(2)
    for _ in range(40):
        data, terms = awkward_design(rng)
        order = rng.permutation(len(data["y"]))
        other = {name: values[order] for name, values in data.items()}
        other |= {name: rng.permutation(list("ABCDEFGHIJKL"))[other[name]] for name in "abc"}
        assert_agrees(anova(other, "y", terms), numbers(anova(data, "y", terms, factors=["a", "b", "c"])), rel=1e-11)


@pytest.mark.parametrize(
    ("right", "df"),
    [("a * x", [2, 1, 2]), ("a:x", [3]), ("x + a:x", [1, 2]), ("a / x", [2, 3]), ("a:b", [11]), ("x:z", [1])],
)
def test_an_interaction_takes_over_the_margins_that_are_absent(right, df):
    assert numbers(fit(trial(), right))[0] == df


@pytest.mark.parametrize("right", ["x + a", "a * x", "x * z", "a * x * z", "a:x", "x + a:x", "b + a:x", "c + a:x"])
def test_slopes_with_a_large_offset_stay_accurate(right):
    data = trial(rows=30)
    data |= {"x": data["x"] + 1e10, "z": data["z"] - 3e8, "c": 2 * data["a"] + data["b"] % 2}
    assert_agrees(fit(data, right), exact(data, terms_of(right)), rel=1e-11)


@pytest.mark.parametrize("scale", [1e-300, 1e-20, 1e20, 1e300])
def test_the_units_of_slopes_and_response_do_not_change_f(scale):
    data = trial()
    scaled = data | {name: data[name] * scale for name in "xzy"}
    ours, expected = ([term.f for term in fit(given, "a * x * z").terms] for given in (scaled, data))
    assert ours == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("right", ["x + z + a", "a / (x + z)", "b + a:x + a:z"])
def test_slopes_that_are_nearly_the_same_are_still_told_apart(right):
    data = trial(rows=24)
    data["z"] = data["x"] + 1e-5 * data["z"]
    assert_agrees(fit(data, right), exact(data, terms_of(right)), rel=1e-8)


@pytest.mark.parametrize("right", ["x + z", "z + x"])
@pytest.mark.parametrize("offset", [273.15, 1e10])
def test_a_slope_in_other_units_adds_nothing_though_it_was_rounded(right, offset):
    data = trial()
    last = fit(data | {"z": data["x"] / 1.8 + offset}, right).terms[1]
    assert (last.df, last.ss) == (0, 0)
    assert all(map(math.isnan, (last.ms, last.f, last.p)))


def test_a_slope_that_varies_within_levels_only_by_rounding_adds_nothing():
    data = trial()
    assert numbers(fit(data | {"x": (data["a"] * 0.1 + data["z"] * 100) - data["z"] * 100}, "a + x"))[0] == [2, 0]


def test_a_long_chain_of_barely_connected_blocks_has_full_rank():
    a = np.repeat(np.arange(600), 4)
    data = {"a": a, "b": a + np.tile([0, 0, 1, 1], 600), "y": np.random.default_rng(3).normal(size=len(a))}
    table = fit(data, "a + b")
    assert numbers(table)[0] == [599, 600]
    assert table.residual_ss == pytest.approx(np.sum((data["y"][::2] - data["y"][1::2]) ** 2) / 2, rel=1e-12)


def test_twenty_thousand_subjects_with_their_own_slopes_need_little_memory():
    rng = np.random.default_rng(4)
    data = {"a": np.repeat(np.arange(20_000), 5), "x": np.tile(np.arange(5.0), 20_000), "y": rng.normal(size=100_000)}
    tracemalloc.start()
    table = fit(data | {"b": data["a"] % 2}, "b + a * x")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    slopes = data["y"].reshape(-1, 5) @ (np.arange(5) - 2) / 10
    assert numbers(table)[0] == [1, 19_998, 1, 19_999]
    assert table.terms[-1].ss == pytest.approx(10 * np.sum((slopes - slopes.mean()) ** 2), rel=1e-12)
    assert peak < 100e6


def test_two_huge_crossed_factors_are_refused_before_memory_runs_out():
    rows = np.arange(30_000)
    with pytest.raises(UsageError, match="at most 10,000"):
        fit({"a": rows // 2, "b": (rows + 1) // 2, "y": np.sin(rows)}, "a + b")


def test_one_design_splits_many_responses_into_orthogonal_projections():
    data, terms = trial(), terms_of("a * x + b")
    design = factorise(60, terms, {name: data[name] for name in "ab"}, {"x": data["x"]})
    responses = np.random.default_rng(5).normal(size=(60, 3))
    split, parts = design.sums_of_squares(responses), np.array(list(design.projections(responses)))
    assert parts.sum(axis=0) == pytest.approx(responses - responses.mean(axis=0))
    for i, y in enumerate(responses.T):
        _, ss, residual = dense(data | {"y": y}, terms)
        assert [*split.terms[:, i], split.residual[i]] == pytest.approx([*ss, residual])
        assert parts[..., i] @ parts[..., i].T == pytest.approx(np.diag([*ss, residual]))


@pytest.mark.parametrize("value", [0.0, 0.1, -1e300])
def test_a_constant_response_has_no_f(value):
    table = fit(trial() | {"y": np.full(60, value)}, "a * x")
    assert_untestable(table)
    assert numbers(table) == ([2, 1, 2], [0, 0, 0], 0)
    assert math.isnan(table.r_squared)


@pytest.mark.parametrize(("y_offset", "x_offset"), [(0, 0), (1e9, 0), (0, 1e9)])
def test_a_perfect_fit_has_no_f(y_offset, x_offset):
    data = trial()
    x = data["x"] / 3
    table = fit(data | {"y": 0.1 * data["a"] + 0.7 * data["b"] + x + y_offset, "x": x + x_offset}, "a + b + x + z")
    assert_untestable(table)
    assert (table.residual_ss, table.r_squared) == (0, 1)


def test_a_fit_that_is_only_nearly_perfect_has_an_f():
    data = trial()
    table = fit(data | {"y": data["a"] + 1e-9 * data["y"]}, "a + b")
    assert table.terms[1].f == pytest.approx(fit(data, "a + b").terms[1].f, rel=1e-5)


@pytest.mark.parametrize(("y", "rank"), [([1, 2, 4], 3), ([1, None, None], 1), ([None] * 3, 0)])
def test_without_residual_degrees_of_freedom_there_is_no_f(y, rank):
    table = fit({"a": ["p", "q", "r"], "x": [1, 5, 2], "y": y}, "a + x")
    assert_untestable(table)
    assert (table.rows_used, table.rank, table.residual_df) == (rank, rank, 0)


def test_empty_columns_and_an_empty_model_are_not_errors():
    assert fit({"a": [], "y": []}, "a").rows_used == 0
    table = fit({"y": [1, 2, 3]}, "1")
    assert (table.terms, table.residual_ss, table.r_squared) == ((), pytest.approx(2), 0)


@pytest.mark.parametrize(
    "labels",
    [
        ["p", "p", "q", "q", "r", "r", None],
        ["p", "p", "q", "q", "r", "r", math.nan],
        ["p", "p", 1, 1, "r", "r", pd.NA],
        pd.Series(["p", "p", "q", "q", "r", "r", None], dtype="string"),
        pd.Categorical([1, 1, 2, 2, 7, 7, None], categories=[0, 1, 2, 7]),
        np.array(["2020", "2020", "2021", "2021", "2025", "2025", "NaT"], "datetime64[Y]"),
        np.ma.array(list("ppqqrrs"), mask=[0, 0, 0, 0, 0, 0, 1]),
    ],
)
def test_labels_of_any_type_are_a_factor_and_their_missing_rows_are_left_out(labels):
    table = anova({"g": labels, "y": [1, 3, 5, 7, 3, 5, 100], "unused": [None] * 7}, "y", ["g"])
    (term,) = table.terms
    assert (term.term, term.df, table.rows_used) == ("g", 2, 6)
    # With 2 and 3 degrees of freedom, p is (1 + 2F/3) ** -1.5.
    assert (term.ss, term.f, term.p, table.r_squared) == pytest.approx((16, 4, (11 / 3) ** -1.5, 16 / 22))


def test_numbers_are_one_slope_unless_named_as_a_factor():
    data = pd.DataFrame({"g": pd.array([1, 1, 2, 2, 7, 7, None], "Int64"), "y": [1, 3, 5, 7, 3, 5, 100]})
    assert [anova(data, "y", ["g"], factors=factors).terms[0].df for factors in ([], ["g"])] == [1, 2]


@pytest.mark.parametrize(
    ("change", "wording"),
    [
        ({"data": [1, 2]}, "`data` must be a DataFrame"),
        ({"response": "yy"}, "no column `yy`\nhelp: did you mean `y`"),
        ({"response": 3}, "`response` must be the name"),
        ({"response": "label"}, "the response `label` must hold numbers"),
        ({"terms": "x"}, "`terms` must be a list"),
        ({"terms": [3]}, "a term must be a column's name"),
        ({"terms": [[]]}, "at least one column"),
        ({"terms": [["x", "x"]]}, "names a column twice"),
        ({"terms": ["y"]}, "cannot also be a predictor"),
        ({"terms": ["short"]}, "`short` has 1 row, but `y` has 2"),
        ({"terms": ["wide"]}, "`wide` must be one column"),
        ({"terms": ["ragged"]}, "`ragged` must be one column"),
        ({"terms": ["huge"]}, "`huge` holds an infinite value"),
        ({"factors": ["xx"]}, "no column `xx`"),
        ({"factors": ["y"]}, "cannot be a factor"),
        ({"factors": None}, "`factors` must be a list"),
    ],
)
def test_nonsense_arguments_are_refused_in_words(change, wording):
    data = {"y": [1, 2], "x": [3, 4], "label": ["1", "2"], "short": [1], "wide": np.eye(2), "huge": [1, math.inf]}
    with pytest.raises(UsageError, match=wording):
        anova(**{"data": data | {"ragged": [[1], [1, 2]]}, "response": "y", "terms": ["x"]} | change)
