import itertools
import math

import numpy as np
import pytest

from prespec.syntax.logic import all_of, could_flip, judge
from prespec.syntax.rules import Reference, parse_rule


def named(values):
    return {Reference("", name): value for name, value in values.items()}


def judged(text, **values):
    return judge(parse_rule(text), named(values))


KLEENE = [False, None, True]  # in this order, `and` is the lesser and `or` the greater


@pytest.mark.parametrize(("i", "j"), list(itertools.product(range(3), repeat=2)))
def test_connectives_follow_kleenes_tables(i, j):
    a, b = KLEENE[i], KLEENE[j]
    assert judged("a and b", a=a, b=b) is all_of([a, b]) is KLEENE[min(i, j)]
    assert judged("a or b", a=a, b=b) is KLEENE[max(i, j)]
    assert judged("not a", a=a) is KLEENE[2 - i]


def test_an_empty_list_holds():
    assert all_of([]) is True


@pytest.mark.parametrize("values", [{}, {"p": None}, {"p": math.nan}, {"p": math.inf}, {"p": -np.float64("inf")}])
@pytest.mark.parametrize("text", ["p < 0.05", "not (p >= 0.05)", "p != 1", "0 * p == 0", "p == p", "p", "not p"])
def test_an_undefined_value_never_passes_or_fails(text, values):
    assert judged(text, **values) is None


@pytest.mark.parametrize(
    ("text", "values", "truth"),
    [
        ("x >= 0.70", {"x": 0.7}, True),
        ("x > 0.70", {"x": 0.7}, False),
        ("x >= 0.70", {"x": math.nextafter(0.7, 0)}, False),
        ("x == 0.70", {"x": np.float64(0.7)}, True),
        ("x + y == 0.3", {"x": 0.1, "y": 0.2}, True),
        ("x * x > 1e400", {"x": 1e300}, True),
        ("n == 9007199254740993", {"n": np.int64(2**53 + 1)}, True),
        ("8 - 2 - 1 == 5 and 8 / 2 * 4 == 16 and 1 + 2 * -3 == -5", {}, True),
        ("abs(x) == 2 and abs(-x) == 2", {"x": -2}, True),
        ("1 / x > 0", {"x": -0.0}, None),
        ("1 / (x - 0.1) > 0 or true", {"x": 0.1}, True),
        ("0 < x <= 1", {"x": 1}, True),
        ("0 < x <= y", {"x": 0}, False),
        ("0 < x <= y", {"x": 1}, None),
        ("a and not b and a + b == 1", {"a": np.True_, "b": 0.0}, True),
        ("a", {"a": 0.3}, None),
    ],
)
def test_arithmetic_is_exact_on_the_numbers_as_printed(text, values, truth):
    assert judged(text, **values) is truth


@pytest.mark.parametrize(
    ("text", "values", "errors", "flips"),
    [
        ("p <= 0.05", {"p": 0.048}, {"p": 0.003}, True),
        ("p <= 0.05", {"p": 0.048}, {"p": 0.002}, False),
        ("p <= 0.05", {"p": 0.052}, {"p": 0.002}, True),
        ("p <= 0.05", {"p": 0.05}, {}, False),
        ("p <= 0.05", {"p": 0.01}, {"p": math.nan}, True),
        ("p <= 0.05", {}, {"p": 1}, False),
        ("p <= 0.05 or ok", {"p": 0.05, "ok": True}, {"p": 0.01}, False),
        ("abs(x) < 0.1", {"x": 0.5}, {"x": 1}, True),
        ("x != 0", {"x": 0.5}, {"x": 1}, True),
        ("abs(1 / x) > 0.1", {"x": 0.5}, {"x": 1}, True),
        ("x - y > 0", {"x": 1, "y": 0.7}, {"x": 0.2, "y": 0.2}, True),
        ("x * y < 0", {"x": -1, "y": 1}, {"x": 0.9, "y": 0.9}, False),
    ],
)
def test_a_truth_within_error_of_its_threshold_could_flip(text, values, errors, flips):
    assert could_flip(parse_rule(text), named(values), named(errors)) is flips
