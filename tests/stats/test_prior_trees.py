"""Reading a prior tree, its canonical form, and what is refused without any data."""

import math
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prespec.errors import ParseError, UsageError
from prespec.stats.variance.trees import Variance, Weight, parse_tree, prior_tree

NESTED = "s = (a, b); t = (s, eps)"


def test_a_tree_is_checked_and_printed_without_numpy():
    code = (
        "import sys; from prespec.stats.variance.trees import prior_tree;"
        "prior_tree(None, ['a']).summary(); sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("text", "message", "offset"),
    [
        ("", "expected a name, found the end", 0),
        ("s = (a b)", r"expected `\)`, found `b`", 7),
        ("s = (a, (b, c))", "expected a name", 8),
        ("(a); (b, c)", "needs a name", 5),
        ("s = (a)", "at least two children", 0),
        ("(a) (b)", "expected `;`", 4),
        pytest.param("(" * 10_000, "expected a name", 1, id="deep"),
        pytest.param(" " * 20_001, "at most 20,000 characters", 20_000, id="long"),
        pytest.param("".join(f"(a{i:03});" for i in range(201)), "at most 200", 1401, id="many"),
    ],
)
def test_malformed_text_is_refused_at_the_place_at_fault(text, message, offset):
    with pytest.raises(ParseError, match=message) as caught:
        parse_tree(text)
    assert caught.value.offset == offset


NAMES = st.sampled_from(["a", "b", "eps", "s", "t"])
ITEMS = st.builds(lambda name, children: f"{name}=({','.join(children)})", NAMES, st.lists(NAMES, max_size=3))


@given(st.text() | st.text("abst=(),; ") | st.lists(ITEMS | st.sampled_from(["(a)", "(eps)", NESTED])).map(";".join))
def test_any_text_gives_a_tree_or_one_of_our_errors(text):
    try:
        tree = prior_tree(text, ["a", "b"])
    except (ParseError, UsageError):
        return
    assert prior_tree(tree.text, ["a", "b"]) == tree


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s = (a, b)", "leaves out `eps`"),
        ("s = (a, b, eps); (a)", "uses `a` more than once"),
        ("s = (a, b, epss)", "did you mean `eps`"),
        ("a = (b, eps)", "a component's name"),
        ("s = (a, b); s = (s, eps)", "more than one split"),
        ("s = (a, t); t = (b, s); (eps)", "cycle"),
        ("s = (a, b, eps); (s)", "only a component can be a singleton"),
    ],
)
def test_what_is_not_a_forest_over_the_components_is_refused(text, message):
    with pytest.raises(UsageError, match=message):
        prior_tree(text, ["a", "b"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"ss": Weight("dirichlet")}}, "not a split\nhelp: did you mean `s`"),
        ({"variances": {"s": Variance("hn", (1,))}}, "not a root\nhelp: the roots are `t`"),
        ({"weights": {"s": Weight("pc0", 0)}}, "between 0 and 1"),
        ({"weights": {"s": Weight("pc0", math.nan)}}, "between 0 and 1"),
        ({"weights": {"s": Weight("pc1")}}, "needs a median"),
        ({"weights": {"s": Weight("pc0", 0.2, 0.6)}}, "takes no concentration"),
        ({"weights": {"s": Weight("dirichlet", 0.2)}}, "takes no median"),
        ({"weights": {"s": Weight("pcm", 0.2, 0.4)}}, "at least 0.5"),
        ({"variances": {"t": Variance("pc", (1, 1))}}, "between 0 and 1"),
        ({"variances": {"t": Variance("invgam", (1,))}}, "takes 2 parameters"),
        ({"variances": {"t": Variance("hc", (-1,))}}, "positive"),
        ({"family": "poisson"}, "only a Gaussian model"),
        ({"tree": "s = (a, b, eps)", "weights": {"s": Weight("pc0", 0.2)}}, "split in two"),
        ({"tree": "s = (a, b); (eps)", "variances": {"s": Variance("jeffreys")}}, "improper"),
        ({"tree": None, "weights": {"total": Weight("dirichlet")}}, "need a tree"),
        ({"components": ["a", "eps"]}, "reserved"),
    ],
)
def test_a_prior_that_cannot_be_honoured_is_refused_and_never_dropped(options, message):
    with pytest.raises(UsageError, match=message):
        prior_tree(**{"tree": NESTED, "components": ["a", "b"], **options})


@pytest.mark.parametrize(("top", "stored"), [("(s, t)", Weight("pc0", 0.2)), ("(t, s)", Weight("pc1", 0.8))])
def test_a_split_of_two_splits_is_reflected_only_if_sorting_exchanges_them(top, stored):
    tree = prior_tree(f"s = (a, b); t = (c, eps); u = {top}", ["a", "b", "c"], weights={"u": Weight("pc0", 0.2)})
    assert tree.split("u").weight == stored


def test_both_ways_of_writing_one_belief_compare_equal():
    one = prior_tree("s = (a, eps)", ["a"], weights={"s": Weight("pcm", 0.3)})
    assert one == prior_tree("s=(eps,a);", ["a"], weights={"s": Weight("pcm", 0.7, 0.5)})


def test_a_singleton_may_have_a_half_normal_prior():
    tree = prior_tree("(a); (eps)", ["a"], variances={"a": Variance("hn", (2,))})
    assert "sigma[a] ~ Half-normal(2)" in tree.summary()


def test_nodes_with_the_same_printed_name_stay_apart():
    tree = prior_tree("t = (s, a_b, eps); s = (b, a)", ["a", "b", "a_b"])
    assert tree.name_of("s") == tree.name_of("a_b")
    assert (tree.members("s"), tree.members("a_b")) == (("a", "b"), ("a_b",))


def test_a_lone_component_without_a_tree_is_a_singleton():
    tree = prior_tree(None, ["a"], family="poisson")
    assert (tree.text, tree.defaulted, tree.roots[0].variance) == ("(a)", True, Variance("pc", (1.6, 0.05)))
