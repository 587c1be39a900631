"""A blind clone must say nothing of the treatment effect."""

import numpy as np
import pytest

from prespec.stats.cloning.cloner import prepare_clone

TRIALS = 500
BLIND = ["none", "design"]


def layout(kind):
    """The arm of each row, and the design. Effects go with its first column."""
    if kind == "animals":
        animal, day = np.indices((16, 5)).reshape(2, -1)
        return animal % 2, {"animal": animal, "day": day}
    block, plot = np.indices((8, 10)).reshape(2, -1)
    return (plot < (5 if kind == "plots" else 2 + 6 * (block % 2))).astype(int), {"block": block}


def clone(y, arm, design, keep, rng, n=1):
    return prepare_clone({"y": y}, treatments={"arm": arm}, design=design, keep=keep).draws(rng, n)["y"]


def difference(y, arm):
    return np.nanmean(y[..., arm == 1], axis=-1) - np.nanmean(y[..., arm == 0], axis=-1)


@pytest.mark.slow
@pytest.mark.parametrize("keep", BLIND)
@pytest.mark.parametrize("outcome", ["normal", "binary", "missing"])
@pytest.mark.parametrize("kind", ["plots", "animals"])
def test_over_many_trials_a_blind_estimate_tells_nothing_of_the_real_one(kind, outcome, keep):
    rng, (arm, design), spreads = np.random.default_rng(3), layout(kind), []
    unit = next(iter(design.values()))
    for effect in (0, 2):
        estimates = []
        for _ in range(TRIALS):
            y = effect * (arm - 0.5) + 0.7 * rng.normal(size=16)[unit] + rng.normal(size=80)
            if outcome == "binary":
                y = (y > 0).astype(float)
            if outcome == "missing":
                y[rng.random(80) < 0.15 + 0.14 * effect * (arm - 0.5)] = np.nan
            estimates.append(difference(np.array([y, clone(y, arm, design, keep, rng)[0]]), arm))
        real, cloned = np.transpose(estimates)
        # Each bound is 3.5 standard errors.
        assert abs(np.corrcoef(real, cloned)[0, 1]) < 3.5 / TRIALS**0.5
        assert abs(cloned.mean()) < 3.5 * cloned.std() / TRIALS**0.5
        spreads.append(cloned.std())
    assert abs(np.log(spreads[1] / spreads[0])) < 3.5 / TRIALS**0.5


@pytest.mark.parametrize("keep", BLIND)
@pytest.mark.parametrize("kind", ["plots", "animals", "unbalanced"])
def test_an_added_effect_changes_only_the_level_of_a_blind_clone(kind, keep):
    rng, (arm, design) = np.random.default_rng(4), layout(kind)
    y = 100 + 2 * rng.normal(size=16)[next(iter(design.values()))] + rng.normal(size=80)
    y[rng.random(80) < 0.2 * arm] = np.nan
    null, treated = (clone(y + effect * arm, arm, design, keep, np.random.default_rng(5)) for effect in (0, 40))
    assert np.nanstd(treated - null) < 1e-9


@pytest.mark.parametrize("keep", BLIND)
def test_neither_spread_nor_missing_cells_nor_a_trend_marks_an_arm(keep):
    rng = np.random.default_rng(6)
    animal, period, _ = np.indices((12, 3, 6)).reshape(3, -1)
    arm = animal % 2
    y = (1 + 9 * arm) * (rng.normal(size=12)[animal] + rng.normal(size=216)) + 30 * arm * period
    y[rng.random(216) < 0.15 * arm] = np.nan
    drawn = clone(y, arm, {"animal": animal, "period": period}, keep, rng, n=500)
    assert abs(difference(np.isnan(drawn), arm).mean()) < 0.01
    assert abs(difference(drawn[:, period == 2], arm[period == 2]).mean()) < 1
    assert np.nanstd(drawn[:, arm == 1]) / np.nanstd(drawn[:, arm == 0]) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("keep", BLIND)
def test_a_dose_that_no_two_rows_share_leaves_no_trace_in_the_spread(keep):
    dose, noise = np.arange(41), np.random.default_rng(8).normal(size=41)
    flat, steep = (
        clone(900 + slope * (dose - 20) + noise, dose, {"block": dose // 6}, keep, np.random.default_rng(9))
        for slope in (0, 10)
    )
    np.testing.assert_allclose(flat, steep)


@pytest.mark.slow
@pytest.mark.parametrize("keep", BLIND)
def test_in_unbalanced_blocks_the_adjusted_estimate_is_blind(keep):
    rng, (arm, design), estimates = np.random.default_rng(3), layout("unbalanced"), []
    block = design["block"]
    contrast = arm - (np.bincount(block, arm) / 10)[block]
    for _ in range(TRIALS):
        y = rng.normal() * arm + 2 * rng.normal(size=8)[block] + rng.normal(size=80)
        estimates.append([contrast @ y, contrast @ clone(y, arm, design, keep, rng)[0]])
    assert abs(np.corrcoef(np.transpose(estimates))[0, 1]) < 3.5 / TRIALS**0.5
