import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prespec.syntax.logic import all_of, could_flip, judge
from prespec.syntax.proving import Range, can_fail, can_hold, implies
from prespec.syntax.rules import MAX_DEPTH, Reference, parse_rule

RANGES = {
    Reference("", "auc"): Range(0, 1),
    Reference("", "p"): Range(1 / 11, 1),
    Reference("", "q"): Range(0.1, 0.7),
    Reference("", "n"): Range(0, whole=True),
    Reference("", "m"): Range(whole=True),
}


def rules(text):
    return [parse_rule(line) for line in text.split(";") if line]


@pytest.mark.parametrize(
    "text",
    [
        "auc > 1",
        "p <= 0.05",
        "q > 0.7",
        "x >= 0.9; x <= 0.8",
        "2 < n < 3",
        "2 * n + 4 * m == 1",
        "abs(x) < 0",
        "flag and not flag",
        "false",
        "x / 0 > 1",
        "x < y; y < z; z <= x",
        "a.d.low > 0; a.d.high < 0",
        "x * y > 1; 2 * y * x < 1",
        "auc > 1 or p < 0; x > 0",
    ],
)
def test_rules_that_nothing_passes_are_found(text):
    assert not can_hold(rules(text), RANGES)


@pytest.mark.parametrize(
    "text", ["", "auc >= 1", "q >= 0.7", "q <= 0.1", "2 < x < 3", "abs(x) <= 0", "a.d.low > a.d", "a.d.low > a.e.high"]
)
def test_rules_that_something_passes_can_hold(text):
    assert can_hold(rules(text), RANGES)


@pytest.mark.parametrize(
    "text", ["", "p <= 5", "auc >= 0; abs(x) >= x", "a or not a", "n <= 2 or n >= 3", "x / x == 1"]
)
def test_rules_that_nothing_fails_are_found(text):
    assert not can_fail(rules(text), RANGES)
    assert can_fail(rules(f"{text}; auc > 0"), RANGES)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("x >= 0.70", "0.7 <= x"),
        ("x > 1; y > 2", "y > 2 and x > 1; x > 1"),
        ("x + y <= 0.05", "100 * y <= 5 - x / 0.01"),
        ("not not x > 1", "not x <= 1"),
        ("not (a or x > 1)", "not a and x <= 1"),
        ("not (a and b)", "not b or not a"),
        ("abs(x) < d", "-d < x < d"),
        ("abs(x - y) > 1", "x > y + 1 or y > x + 1"),
        ("a and (b or c)", "a and b or c and a"),
        ("n > 2", "n >= 3"),
        ("x * y + z / w > 1", "2 < 2 * (z / w) + y * 2 * x"),
    ],
)
def test_a_respelling_is_implied_both_ways(first, second):
    assert implies(rules(first), rules(second), RANGES)
    assert implies(rules(second), rules(first), RANGES)


@pytest.mark.parametrize(
    ("harder", "easier"),
    [
        ("x >= 0.70", "x >= 0.65"),
        ("x > 0.7", "x >= 0.7"),
        ("x > 1; y > 1", "x > 1"),
        ("x > 1", "x > 1 or y > 1"),
        ("x > 1; y > 1", "x + y > 2"),
        ("x / y > 2", "x / y > 1"),
        ("auc > 1", "x > 0"),
        ("a.d.low > 0; a.d.high < 9", "a.d.high > 0"),
        # Each of these is harder only because an undefined value does not pass.
        ("auc >= 0", ""),
        ("a or not a", "true"),
        ("x + 0 * y > 1", "x > 1"),
        ("x * y / y > 1", "x > 1; y == y"),
        ("a.d.low > 0; a.d.high > 0", "a.d.low > 0"),
    ],
)
def test_a_harder_list_implies_an_easier_one_and_not_the_reverse(harder, easier):
    assert implies(rules(harder), rules(easier), RANGES)
    assert not implies(rules(easier), rules(harder), RANGES)


def test_an_undefined_bound_does_not_limit_the_other():
    ranges = {Reference("a", "d", "high"): Range(0, 1)}
    assert can_hold(rules("a.d.low > 5 or a.d.high > 5"), ranges)


@pytest.mark.parametrize(
    "shape", ["x{i} >= {t}", "x >= {t} - {i}", "x{i} - x{j} >= {t}", "abs(x{i}) > {t} or y{i}", "x{i} > {t} or y > 0"]
)
def test_one_changed_threshold_among_two_hundred_rules_is_decided(shape):
    old = [parse_rule(shape.format(i=i, j=i + 1, t=0.7)) for i in range(200)]
    new = [parse_rule(shape.format(i=0, j=1, t=0.65)), *old[1:]]
    ranges = {reference: Range(-1000, 1000) for rule in old for reference in rule.quantities}
    assert implies(old, new, ranges)
    assert not implies(new, old, ranges)


def test_one_changed_threshold_among_many_alternatives_is_decided():
    shared = " or ".join(f"x{i} > 1" for i in range(100))
    assert implies(rules(f"{shared} or y > 2"), rules(f"{shared} or y > 1"), {})


def test_a_question_that_is_too_hard_gets_the_unproved_answer():
    pigeons = [" or ".join(f"x{i} == {hole}" for hole in range(11)) for i in range(12)]
    apart = [f"x{i} != x{j}" for i, j in itertools.combinations(range(12), 2)]
    assert can_hold(rules(";".join(pigeons + apart)), {})
    huge = rules("x * " + " * ".join(["1e400"] * 150) + " > 1")
    assert (can_hold(huge, {}), can_fail(huge, {}), implies(huge, rules("x > 0"), {})) == (True, True, False)


def test_long_and_deep_rules_do_not_overflow_the_stack():
    for text in (
        " + ".join(f"abs(x{i})" for i in range(700)) + " > 1",
        "a or b and (" * MAX_DEPTH + "c" + ")" * MAX_DEPTH,
        "1 + 2 * abs(" * MAX_DEPTH + "x" + ")" * MAX_DEPTH + " > 0",
    ):
        assert implies(rules(text), rules("false"), {}) is False


LOW, HIGH, COUNT = Reference("a", "d", "low"), Reference("a", "d", "high"), Reference("", "n")
SMALL = {LOW: Range(-1, 1), HIGH: Range(high=0.5), COUNT: Range(0, 2, whole=True)}
GRID = [
    {LOW: low, HIGH: high, COUNT: count}
    for low, high, count in itertools.product([None, -1, 0, 0.1, 1], [None, -1, 0, 0.1, 0.5], [None, 0, 1, 2])
    if low is None or high is None or low <= high
]


def quantity(rng, depth):
    if depth == 0 or rng.random() < 0.4:
        return rng.choice(["a.d.low", "a.d.high", "n"] * 2 + ["0", "0.1", "0.5", "1", "2"])
    shape = rng.choice(["({} + {})", "({} - {})", "({} * {})", "({} / {})", "abs({})", "-{}"])
    return shape.format(quantity(rng, depth - 1), quantity(rng, depth - 1))


def condition(rng, depth):
    if depth and rng.random() < 0.5:
        shape = rng.choice(["({} and {})", "({} or {})", "not {}"])
        return shape.format(condition(rng, depth - 1), condition(rng, depth - 1))
    shape = rng.choice(["{} < {}", "{} <= {}", "{} > {}", "{} >= {}", "{} == {}", "{} != {}", "{} < {} <= {}", "n"])
    return shape.format(quantity(rng, 2), quantity(rng, 1), quantity(rng, 0))


@given(st.integers())
def test_no_values_contradict_a_proof(seed):
    rng = random.Random(seed)
    pool = [parse_rule(condition(rng, 2)) for _ in range(4)]
    assert [parse_rule(str(rule)) for rule in pool] == pool
    truths = {rule: [judge(rule, values) for values in GRID] for rule in pool}
    for first in ([pool[0]], [pool[1]], pool[:2], pool[1:3]):
        judged = [all_of(each) for each in zip(*map(truths.get, first), strict=True)]
        assert True not in judged or can_hold(first, SMALL)
        assert False not in judged or can_fail(first, SMALL)
        for goal in pool[2:]:
            if implies(first, [goal], SMALL):
                assert all(after for before, after in zip(judged, truths[goal], strict=True) if before)


@given(st.integers())
def test_no_move_within_the_errors_changes_a_truth_that_could_not_flip(seed):
    rng = random.Random(seed)
    rule, values = parse_rule(condition(rng, 2)), {LOW: rng.choice([-1, 0, 0.5]), HIGH: 1, COUNT: rng.choice([None, 1])}
    if (truth := judge(rule, values)) is not None and not could_flip(rule, values, {LOW: 0.5, HIGH: 0.25}):
        for low, high in itertools.product([-0.5, 0, 0.25, 0.5], [-0.25, 0, 0.25]):
            assert judge(rule, values | {LOW: values[LOW] + low, HIGH: 1 + high}) is truth
