import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from prespec.errors import ParseError
from prespec.syntax.formula import MAX_DEPTH, MAX_LENGTH, MAX_TERMS, FormulaText, parse_formula, parse_mixed_formula
from prespec.syntax.terms import Variable


def labels(formula):
    return [term.label for term in formula.terms]


def assert_round_trip(formula):
    again = parse_formula(str(formula))
    assert (again, str(again)) == (formula, str(formula))


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("rep + rep:block + gen", "rep gen rep:block"),
        ("a * b * c", "a b c a:b a:c b:c a:b:c"),
        ("a / b / c", "a a:b a:b:c"),
        ("(a + b) / c", "a b a:b:c"),
        ("a / (b + c)", "a a:b a:c"),
        ("a * b / c", "a b a:b a:b:c"),
        ("a / b * c", "a c a:b a:c a:b:c"),
        ("a * b:c", "a b:c a:b:c"),
        ("(a + b):(c + d)", "a:c a:d b:c b:d"),
        ("b:a + a + a:b + a:a", "a b:a"),
        ("factor(year) + loc + loc:factor( year )", "factor(year) loc factor(year):loc"),
        ("1 + a + 1", "a"),
        ("1", ""),
        ("yield + inf + Fe2.Fe3 + .x + _y + größe + 産地 + factor", "yield inf Fe2.Fe3 .x _y größe 産地 factor"),
    ],
)
def test_terms_are_expanded_ordered_and_labelled_as_in_r(right, expected):
    formula = parse_formula(f"y ~ {right}")
    assert labels(formula) == expected.split()
    assert_round_trip(formula)


def test_quoted_names_may_hold_anything_and_are_labelled_without_quotes():
    formula = parse_formula("""'dry mass' ~ "N (kg/ha)" * factor(`2nd`) + "a`b" + `plain`""")
    assert labels(formula) == ["N (kg/ha)", "factor(2nd)", "a`b", "plain", "N (kg/ha):factor(2nd)"]
    assert str(formula) == '`dry mass` ~ `N (kg/ha)` + factor(`2nd`) + "a`b" + plain + `N (kg/ha)`:factor(`2nd`)'


def test_spelling_changes_neither_the_formula_nor_its_text():
    one, other = parse_formula("y~caf\u00e9*b"), parse_formula(" `y` ~ 1 + cafe\u0301 +\n'b' + b:'cafe\u0301'")
    assert (one, hash(one), str(one)) == (other, hash(other), str(other))


def test_the_text_stays_unexpanded_where_expanding_would_relabel_a_term():
    assert str(parse_formula("y~(a+b):('c'+d)")) == "y ~ (a + b):(c + d)"


def test_variables_start_with_the_response_and_know_where_they_first_stand():
    variables = parse_formula("y ~ a + factor(b):a").variables
    assert variables == (Variable("y"), Variable("a"), Variable("b", factor=True))
    assert [variable.offset for variable in variables] == [0, 4, 15]


@pytest.mark.parametrize(
    ("text", "offset", "message", "advice"),
    [
        ("", 0, "has no `~`", "yield ~ block"),
        ("~ a", 0, "has no response", "yield ~ block"),
        ("log(y) ~ a", 0, "the name of one column", "`transform`"),
        ("factor(y) ~ a", 0, "the name of one column", "backticks"),
        ("y ~", 3, "ends where a column should follow", "yield ~ block"),
        ("y ~ a ~ b", 6, "not `~`", "yield ~ block"),
        ("y ~ a - 1", 6, "`-` cannot be used", "intercept"),
        ("y ~ 0 + a", 4, "`0` cannot be used", "intercept"),
        ("y ~ 1:a", 4, "part of an interaction", "leave it out"),
        ("y ~ (a + b)^2", 11, "`^` cannot be used", "write the interactions out"),
        ("y ~ a ** 2", 7, "expected a column, not `*`", "each side"),
        ("y ~ log(x)", 4, "cannot call `log()`", "`transform`"),
        ("y ~ C(x)", 4, "cannot call `C()`", "`factor(name)`"),
        ("y ~ a + (1 | g)", 11, "`|` cannot be used", "`kind: mixed`"),
        ("y ~ (x | g)", 7, "`|` cannot be used", "`kind: mixed`"),
        ("y ~ .", 4, "`.` cannot be used", "name each column"),
        ("y ~ b %in% a", 6, "`%` cannot be used", "`a:b`"),
        ("y ~ 2nd", 4, "`2nd` cannot be used", "backticks"),
        ("y ~ dry mass", 8, "not `mass`", "backticks"),
        ("y ~ a\x00", 5, "U+0000", "backticks"),
        ("y ~ (a + b", 4, "never closed", "`)`"),
        ("y ~ `a", 4, "never closed", "another `"),
        ("y ~ ' '", 4, "cannot be a column's name", "between the quotes"),
        ("y ~ factor(a + b)", 13, "expected `)`", "one column"),
        ("y ~ a + a:y", 10, "`y` is the response", "remove it"),
        ("y ~ a + factor(a)", 15, "with and without `factor()`", "the same way"),
        ("y ~ `a:b` + a:b", 12, "both be called `a:b`", "another name"),
    ],
)
def test_an_error_says_where_what_and_what_to_do(text, offset, message, advice):
    with pytest.raises(ParseError) as caught:
        parse_formula(text)
    assert message in caught.value.message
    assert advice in caught.value.help
    assert caught.value.offset == offset


@pytest.mark.parametrize(
    ("right", "wording"),
    [
        ("a" * MAX_LENGTH, "longer than"),
        ("(" * 4000 + "a" + ")" * 4000, f"more than {MAX_DEPTH} deep"),
        ("*".join(f"x{i}" for i in range(200)), f"more than {MAX_TERMS} terms"),
        ("+".join(f"x{i}" for i in range(MAX_TERMS + 1)), f"more than {MAX_TERMS} terms"),
        ("*".join(letter * 100 for letter in "abcdefg"), "expands to more than 10,000 characters"),
    ],
    ids=["length", "depth", "product", "sum", "expansion"],
)
def test_an_enormous_formula_is_refused(right, wording):
    with pytest.raises(ParseError, match=wording):
        parse_formula(f"y ~ {right}")


def test_a_factorial_in_eight_factors_is_within_the_limits():
    formula = parse_formula("y ~ " + " * ".join(f"dose{i}" for i in range(8)))
    assert len(formula.terms) == 255
    assert_round_trip(formula)


PIECES = st.sampled_from([*"~+:*/()`'\"-^|.01 aby", "factor(", "e\u0301", "\u1fef"]) | st.characters()


@given(st.sampled_from(["", "y ~ ", "y ~ a", "y ~ '"]), st.lists(PIECES, max_size=12).map("".join))
def test_any_text_gives_a_formula_or_a_parse_error(start, rest):
    try:
        formula, offset = parse_formula(start + rest), 0
    except ParseError as error:
        formula, offset = None, error.offset
    assert 0 <= offset <= len(start + rest)
    if formula:
        assert_round_trip(formula)


@given(
    st.recursive(
        st.sampled_from(["a", "b", "c.d", "factor(e)", "`f g`", "'h`'"]),
        lambda inner: st.builds("({}{}{})".format, inner, st.sampled_from("+:*/"), inner),
        max_leaves=8,
    )
)
def test_every_formula_comes_back_from_its_text_with_the_same_labels(right):
    assert_round_trip(parse_formula(f"y ~ {right}"))


def test_a_spec_field_is_held_as_a_formula_and_stored_as_its_text():
    field = TypeAdapter(FormulaText)
    assert field.dump_python(field.validate_python("y~a*b")) == "y ~ a + b + a:b"
    with pytest.raises(ValidationError, match="cannot be used") as caught:
        field.validate_python("y ~ a - 1")
    assert caught.value.errors()[0]["ctx"]["offset"] == 6
    with pytest.raises(ValidationError, match="must be text"):
        field.validate_python(["y ~ a"])


def test_parsing_imports_nothing_numerical():
    code = "import sys, prespec.syntax.formula; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("right", "expanded"),
    [
        ("a * b + (1 | g / a)", "a + b + a:b + (1 | g) + (1 | g:a)"),
        ("(1 | g) + a + (1 | h:g)", "a + (1 | g) + (1 | h:g)"),
        ("(1|g/h/k)", "1 + (1 | g) + (1 | g:h) + (1 | g:h:k)"),
        ("(t | g)", "1 + (1 + t | g)"),
        ("(t + 0 | `g 1`)", "1 + (0 + t | `g 1`)"),
        ("(t + u || g)", "1 + (1 | g) + (0 + t | g) + (0 + u | g)"),
        ("(u * t | g)", "1 + (1 + u + t + t:u | g)"),
        ("b:a + (1 | g) + a", "b:a + a + (1 | g)"),
    ],
)
def test_random_terms_expand_as_in_lme4_and_read_back(right, expanded):
    formula = parse_mixed_formula(f"y ~ {right}")
    assert str(formula) == f"y ~ {expanded}"
    assert parse_mixed_formula(str(formula)) == formula


@pytest.mark.parametrize(
    ("right", "complaint"),
    [
        ("a + 1 | g", "cannot be used here"),
        ("a * (1 | g)", "can only be added"),
        ("(a + (1 | g))", "cannot be used here"),
        ("(1 | g", "never closed"),
        ("(0 | g)", "no effects"),
        ("(t - 1 | g)", "cannot be taken away"),
        ("(1 | g + h)", "expected"),
        ("(1 | g) + (t | g)", "intercept is given twice"),
        ("(1 | a:b) + (1 | b:a)", "given twice"),
        ("(g | g)", "its own levels"),
        ("(1 | y)", "is the response"),
        ("t + (factor(t) | g)", "with and without"),
    ],
)
def test_a_faulty_random_term_is_refused(right, complaint):
    with pytest.raises(ParseError, match=complaint):
        parse_mixed_formula(f"y ~ {right}")


@given(st.lists(PIECES | st.sampled_from(["(1|g)", "(a|", "|b)", "y~"]), max_size=10).map("".join), st.booleans())
def test_any_text_gives_a_mixed_formula_or_a_parse_error(text, inside):
    try:
        formula = parse_mixed_formula(f"y ~ (1 | h) + {text}" if inside else text)
    except ParseError:
        return
    assert parse_mixed_formula(str(formula)) == formula
