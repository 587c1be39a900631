"""The faults of the original method, each provoked on simulated data, and the edges of the interface."""

import numpy as np
import pytest

from prespec.errors import UsageError
from prespec.stats.cloning.cloner import clone_features, clone_labels, prepare_clone
from prespec.stats.linear_design import factorise

KEEPS = ["none", "design", "all"]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def grid(*sizes):
    return np.indices(sizes).reshape(len(sizes), -1)


def clones(y, treatments, design=None, n=200, keep="all", **options):
    cloner = prepare_clone({"y": y}, treatments=treatments, design=design or {}, keep=keep, **options)
    return cloner.draws(np.random.default_rng(1), n)["y"]


def f_values(responses, terms, **factors):
    """Sequential F: a row for each term, a column for each response."""
    responses = np.atleast_2d(responses).T
    design = factorise(len(responses), [term.split(":") for term in terms], factors, {})
    split = design.sums_of_squares(responses)
    return split.terms / np.array(design.df)[:, None] / (split.residual / (len(responses) - design.rank))


def test_a_conditional_clone_shows_an_effect_on_whole_animals_and_blind_ones_do_not(rng):
    arm, animal, day = grid(2, 10, 6)
    animal = animal + 10 * arm
    y = 100 + 18 * arm + 3 * rng.normal(size=20)[animal] + day + rng.normal(size=120)
    for keep, expected in [("all", y[arm == 1].mean() - y[arm == 0].mean()), ("design", 0), ("none", 0)]:
        mean = clones(y, {"arm": arm}, {"animal": animal, "day": day}, keep=keep).mean(axis=0)
        assert mean[arm == 1].mean() - mean[arm == 0].mean() == pytest.approx(expected, abs=0.4)  # 4 standard errors


def test_a_conditional_clone_raises_a_null_treatments_f_by_about_one(rng):
    trt, block = grid(20, 4)
    drawn = [clones(rng.normal(size=80), {"trt": trt}, {"block": block}, n=1)[0] for _ in range(100)]
    assert f_values(drawn, ["block", "trt"], block=block, trt=trt)[1].mean() == pytest.approx(2.1, abs=0.35)


@pytest.mark.parametrize("ladder", ["hierarchy", "levels"])
@pytest.mark.parametrize("keep", KEEPS)
@pytest.mark.parametrize("decimals", [2, 15])
def test_no_real_value_of_a_fine_column_is_passed_through(rng, keep, ladder, decimals):
    trt, block = grid(8, 5)
    y = rng.normal(50, 5, 40).round(decimals)
    y[trt == 0] = y[0]
    drawn = clones(y, {"trt": trt}, {"block": block}, keep=keep, ladder=ladder)
    assert np.isfinite(drawn).all()
    assert not np.isin(drawn, y).any()


@pytest.mark.parametrize("keep", KEEPS)
def test_a_column_that_is_constant_within_sites_is_not_passed_through(rng, keep):
    site, trt, _ = grid(6, 2, 5)
    y = rng.normal(500, 50, 6)[site]
    assert np.abs(clones(y, {"trt": trt}, {"site": site}, n=5, keep=keep)[..., None] - y).min() > 1e-6


@pytest.mark.parametrize("ladder", ["hierarchy", "levels"])
@pytest.mark.parametrize("rows", [1, 3, 5])
@pytest.mark.parametrize("smooth", [True, False])
def test_the_only_observed_row_of_a_level_is_not_carried(rng, rows, ladder, smooth):
    trt = np.r_[np.repeat(np.arange(4), 6), [4] * rows]
    y = np.r_[rng.normal(50, 2, 24), 93.17, [np.nan] * (rows - 1)]
    assert np.nanmax(clones(y, {"trt": trt}, ladder=ladder, smooth=smooth)) < 62


def test_nested_blocks_survive_when_their_site_stays_in_the_stratum(rng):
    site, rep, trt = grid(6, 6, 6)
    y = 5 * site + 2 * rng.normal(size=(6, 6))[site, rep] + rng.normal(size=216)
    drawn = clones(y, {"trt": trt}, {"site": site, "rep": rep})
    real, *cloned = f_values([y, *drawn], ["site", "trt", "site:rep"], site=site, rep=rep, trt=trt)[2]
    assert 0.5 < np.median(cloned) / real < 2


def test_a_treatment_interaction_survives_the_fallback(rng):
    a, b, rep = grid(3, 4, 3)
    y = 4 * rng.normal(size=(3, 4))[a, b] + rng.normal(size=36)
    real, *cloned = f_values([y, *clones(y, {"a": a, "b": b}, {"rep": rep})], ["a", "b", "a:b"], a=a, b=b)[2]
    assert 0.5 < np.median(cloned) / real < 2


@pytest.mark.parametrize("keep", KEEPS)
def test_the_spelling_of_levels_does_not_matter(rng, keep):
    block, trt = grid(6, 12)
    design = {"block": block, "row": 3 * block + rng.integers(3, size=72), "col": rng.integers(4, size=72)}
    y = sum(rng.normal(size=18)[codes] for codes in design.values()) + rng.normal(size=72)
    renamed = {name: rng.permutation(18)[codes] for name, codes in design.items()}
    one, other = (clones(y, {"trt": trt}, labels, n=3, keep=keep) for labels in (design, renamed))
    np.testing.assert_allclose(one, other, atol=1e-9)


def test_a_missing_design_label_does_not_cost_a_row_its_other_effects(rng):
    site, row, trt = grid(4, 4, 10)
    y = 50.0 * site + row + rng.normal(size=160)
    row[:20] = -1
    drawn = clones(y, {"trt": trt}, {"site": site, "row": row})
    assert drawn[:, :20].mean() == pytest.approx(y[:20].mean(), abs=1)


@pytest.mark.parametrize("keep", KEEPS)
def test_values_keep_their_support_and_precision(rng, keep):
    block, trt = grid(10, 8)
    values = {
        "percent": np.clip(rng.normal(12 * block, 20), 0, 100).round(1),
        "count": rng.poisson(0.3 * (1 + trt)).astype(float),
        "positive": rng.lognormal(size=80).round(5),
        "flag": np.where(rng.random(80) < 0.01 * block**2, 7.5, 2.5),
    }
    cloner = prepare_clone(
        values, treatments={"trt": trt}, design={"block": block}, keep=keep, bounds={"percent": (None, 100)}
    )
    drawn = cloner.draws(rng, 400)
    for name, decimals in [("percent", 1), ("count", 0), ("positive", 5)]:
        assert (drawn[name] == drawn[name].round(decimals)).all()
        assert not np.signbit(drawn[name]).any()
    assert drawn["percent"].max() <= 100
    assert drawn["positive"].min() > 0
    assert set(np.unique(drawn["flag"])) == {2.5, 7.5}
    assert np.mean(drawn["flag"] == 7.5) == pytest.approx(np.mean(values["flag"] == 7.5), abs=0.01)


def test_a_column_keeps_its_spread_when_cloned_with_others(rng):
    trt, y = np.repeat(np.arange(20), 5), rng.normal(size=100)
    options = {"treatments": {"trt": trt}, "design": {}, "keep": "all", "ladder": "levels", "smooth": False}
    drawn = prepare_clone({"y": y, "z": y + rng.normal(size=100)}, **options).draws(rng, 300)["y"]
    assert drawn.reshape(-1, 5).var(axis=1, ddof=1).mean() == pytest.approx(y.reshape(-1, 5).var(axis=1).mean(), 0.04)


@pytest.mark.parametrize(("keep", "kept"), [("none", False), ("design", True), ("all", True)])
def test_only_a_marginal_clone_loses_blocks_and_the_correlation_of_columns(rng, keep, kept):
    block, trt, _ = grid(10, 4, 5)
    y = rng.normal(size=10)[block] + rng.normal(size=200)
    cloner = prepare_clone(
        {"y": y, "z": y + rng.normal(size=200) / 2}, treatments={"trt": trt}, design={"block": block}, keep=keep
    )
    drawn = cloner.draws(rng, 50)
    real, *cloned = f_values([y, *drawn["y"]], ["block"], block=block)[0]
    assert np.corrcoef(drawn["y"].ravel(), drawn["z"].ravel())[0, 1] == pytest.approx(0.9 * kept, abs=0.1)
    assert 0.5 < np.median(cloned) / (real if kept else 1) < 2


@pytest.mark.parametrize("keep", KEEPS)
def test_features_are_cloned_apart_and_one_with_few_values_is_blanked(rng, keep):
    feature, trt, block = grid(3, 2, 10)
    y = 1000.0 * feature + rng.normal(size=60)
    y[44:] = np.nan
    drawn = clone_features(y, feature, treatments={"trt": trt}, design={"block": block}, keep=keep, rng=rng)
    assert np.isnan(drawn[40:]).all()
    assert np.abs(drawn - y)[:40].max() < 10
    assert not np.isin(drawn, y).any()


@pytest.mark.parametrize("keep", KEEPS)
def test_labels_follow_treatment_and_design_only_as_far_as_asked(rng, keep):
    site, arm, animal, _ = grid(2, 2, 4, 6)
    design = {"site": site, "animal": 8 * site + 4 * arm + animal}
    codes = np.where((arm == 1) & (rng.random(96) < 0.1), -1, 2 * site + arm)
    drawn = np.array([clone_labels(codes, treatments={"a": arm}, design=design, keep=keep, rng=rng) for _ in range(99)])
    for trait, group, kept in [(drawn == 1, arm, keep == "all"), (drawn >= 2, site, keep != "none")]:
        gap = trait[:, group == 1].mean() - trait[:, group == 0].mean()
        assert gap > 0.3 if kept else abs(gap) < 0.04
    assert (drawn[:, arm == 0] < 0).any() == (keep != "all")


def test_small_and_ragged_tables_always_give_a_clone(rng):
    for _ in range(150):
        rows = rng.integers(7, 30)
        y = rng.normal(size=rows).round(rng.choice([0, 1, 15]))
        y[: rng.integers(3)] = np.nan
        a, b, c, d = (rng.integers(-1, rng.integers(rows), size=rows) for _ in range(4))
        options = {"keep": rng.choice(KEEPS), "ladder": rng.choice(["hierarchy", "levels"]), "n": 2}
        drawn = clones(y, {"a": a}, {"site": b, "block": c, "row": d}, **options)
        assert (np.isfinite(drawn).sum(axis=1) == np.isfinite(y).sum()).all()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"values": {"y": np.array([93.17, 1, 2, 3, np.nan, np.nan])}}, "too few observed values"),
        ({"values": {"y": np.array([93.17, 1, 2, 3, 4, np.inf])}}, "infinite"),
        ({"keep": "everything"}, "`keep` cannot be"),
        ({"design": {"block": np.arange(5)}}, "one entry per row"),
        ({"bounds": {"y": (1, 0)}}, "lower one first"),
        ({"bounds": {"z": (0, 1)}}, "cannot be `z`"),
    ],
)
def test_a_bad_request_is_refused_without_a_value(change, complaint):
    with pytest.raises(UsageError, match=complaint) as raised:
        prepare_clone(**{"values": {"y": np.arange(6.0)}, "treatments": {}, "design": {}} | change)
    assert "93" not in str(raised.value)
