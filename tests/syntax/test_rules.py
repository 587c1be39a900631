import copy
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from prespec.errors import ParseError
from prespec.syntax.logic import judge
from prespec.syntax.rules import MAX_DEPTH, MAX_LENGTH, Reference, RuleText, parse_rule


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("primary.auc>=0.70", "primary.auc >= 0.70"),
        ("a.b.value≥.5 AND a.c ≠ \N{MINUS SIGN}5e\N{MINUS SIGN}8", "a.b >= .5 and a.c != -5e-8"),
        ("0<x≤+1", "0 < x <= 1"),
        ("((a and b)) and (c and d) Or TRUE", "a and b and c and d or true"),
        ("(a or b) and not(c and d)", "(a or b) and not (c and d)"),
        ("not (not (x<1))", "not not x < 1"),
        ("(a-b)-(c-d) > (a*b)+(c/(d*e))", "a - b - (c - d) > a * b + c / (d * e)"),
        ("-(a*b) < (-a)*(b+c) - -(-ABS((d)))", "-(a * b) < -a * (b + c) - --abs(d)"),
        ("fit.or > 1 or not.true", "fit.or > 1 or not.true"),
        ("fit.f[ `a` : 'b' ].p\n<1", "fit.f[a:b].p < 1"),
        ("fit.f['dose[mg]']<1", "fit.f[`dose[mg]`] < 1"),
    ],
)
def test_canonical_text_is_tidy_and_parses_back_equal(text, canonical):
    rule = parse_rule(text)
    assert str(rule) == canonical
    assert parse_rule(canonical) == rule


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("primary.auc", ("primary", "auc", "value")),
        ("primary.auc.low", ("primary", "auc", "low")),
        ("fit.f[factor(year) : loc].p", ("fit", "f[factor(year):loc]", "p")),
        ("fit.f[ dose level ]", ("fit", "f[dose level]", "value")),
        ("primary.effect[HLA-DRB1].p", ("primary", "effect[HLA-DRB1]", "p")),
        ("a.b[5'UTR]", ("a", "b[5'UTR]", "value")),
        ("a.b[BCR::ABL1]", ("a", "b[BCR::ABL1]", "value")),
        ("a.b['it''s: [x]']", ("a", "b[it's: [x]]", "value")),
        ("e\u0301te\u0301.b[e\u0301]", ("été", "b[é]", "value")),
        ("age", ("", "age", "value")),
        ("share[Fe2.Fe3]", ("", "share[Fe2.Fe3]", "value")),
        ("share[eps].low", ("", "share[eps]", "low")),
    ],
)
def test_a_reference_splits_into_analysis_statistic_and_field(text, parts):
    assert parse_rule(text).references == (Reference(*parts),)
    assert parse_rule(str(Reference(*parts))).root == Reference(*parts)


def test_rules_are_equal_by_tree_with_numbers_by_value():
    assert len({parse_rule("a.b >= 0.70"), parse_rule(" (a.b.value>=7e-1)")}) == 1
    assert parse_rule("a + b > 1") != parse_rule("b + a > 1")
    assert parse_rule("a and b") != parse_rule("a or b")


def test_references_are_listed_once_in_order_and_by_use():
    rule = parse_rule("a.x > a.y and not a.ok or abs(a.x) < a.ok")
    assert [(str(each), each.offset) for each in rule.references] == [("a.x", 0), ("a.y", 6), ("a.ok", 18)]
    assert list(map(str, rule.flags)) == ["a.ok"]
    assert list(map(str, rule.quantities)) == ["a.x", "a.y", "a.ok"]


@pytest.mark.parametrize(
    ("text", "offset", "wording"),
    [
        (" ", 0, "is empty"),
        ("x = 1", 2, "write `==`"),
        ("x => 1", 2, "write `>=`"),
        ("x <> 1", 2, "write `!=`"),
        ("a && b", 2, "write `and`"),
        ("a & b", 2, "write `and`"),
        ("|x| < 1", 0, "write `abs(...)`"),
        ("!a", 0, "write `not`"),
        ("p < 5%", 5, "`0.05` for 5%"),
        ("p < 0,05", 5, "decimals with a point"),
        ("p < 10^-8", 6, "no powers"),
        ("p < 2x", 4, "`2x` is not a number"),
        ("p < 1.2.3", 4, "`1.2.3` is not a number"),
        ("p < 1e999999999", 4, "too large or too small"),
        ("p < " + "1" * 5000, 4, "more than 60 digits"),
        ("p <\u200b 1", 3, "U+200B"),
        ("1 < log(x)", 4, "no function `log`"),
        ("__import__(os)", 0, "no function `__import__`"),
        ("x + 1", 0, "`x + 1` is a number, but a condition"),
        ("x > 1 or 2", 9, "`2` is a number, but a condition"),
        ("1 + (x > 1) > 0", 4, "`x > 1` is a condition, but a number"),
        ("a.ok == true", 8, "statistic alone"),
        ("0 < x > 1", 6, "must run one way"),
        ("a != b != c", 7, "must run one way"),
        ("x > ", 3, "ends too soon"),
        ("x > 1 and < 2", 10, "is needed before `<`"),
        ("x > 1 y > 2", 6, "an operator is needed before `y`"),
        ("a and (x > 1", 6, "`(` is never closed"),
        ("x > 1)", 5, "closes nothing"),
        ("a.f[trt.p < 1", 3, "`[` is never closed"),
        ("a.f[] < 1", 3, "key is empty"),
        ("a.f['x] < 1", 4, "this quote"),
        ("a.f[x[1]] < 1", 8, "needs quotes"),
        ("a.f.p[trt] < 1", 5, "out of order"),
        ("a. < 1", 2, "a name is needed"),
        ("(" * 5000, MAX_DEPTH, "nested more than"),
        ("-" * 5000, MAX_DEPTH, "nested more than"),
        ("not " * 2000, 4 * MAX_DEPTH, "nested more than"),
        ("x*" * 1000 + "x>1", 0, "multiplies or divides more than"),
        ("x" * (MAX_LENGTH + 1), 0, "longer than"),
        ("x+" * (MAX_LENGTH // 3) + "x>1", 0, "longer than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_located_and_explained(text, offset, wording):
    with pytest.raises(ParseError) as caught:
        parse_rule(text)
    assert wording in str(caught.value)
    assert caught.value.offset == offset
    assert caught.value.help


@pytest.mark.parametrize(
    "text",
    [
        " + ".join(["x"] * 2400) + " > 0",
        " and ".join(["x"] * 1600),
        "x or x and (" * MAX_DEPTH + "x" + ")" * MAX_DEPTH,
        "1 + 2 * abs(" * MAX_DEPTH + "x" + ")" * MAX_DEPTH + " > 0",
    ],
    ids=["sum", "conjunction", "nested logic", "nested arithmetic"],
)
def test_the_longest_and_deepest_rules_do_not_overflow_the_stack(text):
    rule = parse_rule(text)
    assert {parse_rule(str(rule)), copy.deepcopy(rule), pickle.loads(pickle.dumps(rule))} == {rule}
    assert judge(rule, dict.fromkeys(rule.references, 1)) is True


PIECES = ["a.b", "x", ".p", "abs", " and ", " or ", "not ", "true", "1", ".5", "e", "<=", "==", *"()[]<>+-*/:`'\" ,"]


@settings(max_examples=200)
@given(
    st.text(st.characters())
    | st.lists(st.sampled_from(PIECES), max_size=9).map("".join)
    | st.text("a :]['`\"\u1fef\u0301").map(lambda key: "a.b['" + key.replace("'", "''") + "']")
)
def test_any_text_gives_a_parse_error_or_a_rule_that_round_trips(text):
    try:
        rule = parse_rule(text)
    except ParseError as error:
        offset = error.offset
    else:
        offset, again = 0, parse_rule(str(rule))
        assert (again, str(again)) == (rule, str(rule))
    assert 0 <= offset <= len(text)


def test_a_rule_field_reads_and_writes_text():
    field = TypeAdapter(RuleText)
    rule = field.validate_python("a.b>=0.70")
    assert field.dump_python(rule) == "a.b >= 0.70"
    assert field.validate_json(field.dump_json(rule)) == rule
    assert field.json_schema() == field.json_schema(mode="serialization") == {"type": "string"}


@pytest.mark.parametrize(("given", "offset", "message"), [("a.b = 1", 4, "`=` cannot"), (["a"], 0, "must be text")])
def test_a_rule_field_passes_on_the_advice_and_offset(given, offset, message):
    with pytest.raises(ValidationError, match=message) as caught:
        TypeAdapter(RuleText).validate_python(given)
    context = caught.value.errors()[0]["ctx"]
    assert context["offset"] == offset
    assert context["help"]
