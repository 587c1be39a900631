"""Simulate tissue and blood evidence in which the true markers are known, to try a ranking on.

The distributions are those of pdactrace's simulator (Jibeom Ko, MIT licence); the random streams are not. Features are
independent and errors are normal, so doing well here says little about real cohorts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prespec.errors import UsageError, suggestion
from prespec.stats.arguments import Floats, Mask, check_count, check_share
from prespec.stats.scenarios import SCENARIOS, Scenario

Columns = dict[str, NDArray[Any]]

MAX_FEATURES = 99_999
"""Names have five digits, and this many features already give two million rows of effects."""
MAX_COHORT_CELLS = 5_000_000
"""Features times samples."""

_CONFOUNDER_SHARE = 0.06
_RNA_DROPOUT = 0.08
_STAGES = ("early_vs_reference", "mid_vs_early", "late_vs_early")
_COURSES = np.array([[1, 0.75, 0.55], [0.7, 1, 0.65], [0.8, 0.6, 1]])
_TISSUE_COHORTS = {"R1": "rna", "R2": "rna", "R3": "rna", "R4": "rna", "P1": "protein", "P2": "protein"}
_DEPTHS = {"B1": -0.8, "B2": -0.2, "B3": 0.35, "B4": 0.8}


@dataclass(frozen=True)
class SimulatedEvidence:
    effects: Columns
    """feature, cohort, modality, contrast, estimate, std_error."""
    detection: Columns
    """feature, cohort, detected."""
    truth: Columns
    """feature, truth, and a flag for each kind of decoy and of unusual true feature."""
    cohort: Columns | None = None
    """feature, sample, group, abundance, if it was asked for. An undetected feature has no row."""


@dataclass(frozen=True)
class _Features:
    names: NDArray[Any]
    true: Mask
    tissue_decoy: Mask
    inflammation_decoy: Mask
    confounder: Mask
    inverse: Mask
    partial: Mask
    sign: Floats
    log_odds: Floats
    """Of detection in blood, before a cohort's depth is added."""

    @property
    def blood_direction(self) -> Floats:
        """0 for all but the true features."""
        return np.where(self.true, np.where(self.inverse, -self.sign, self.sign), 0.0)


def simulate_evidence(
    *,
    features: int = 1200,
    share: float = 0.06,
    scenario: str = "translation",
    cohort: int | None = None,
    rng: np.random.Generator,
) -> SimulatedEvidence:
    """Effects in six tissue and two blood cohorts, detection in four more, and the truth behind them.

    Of the `features` (2 to 99,999), `share` are true, and at least two. Decoys move in tissue alone, in blood as they
    do in inflammation, or in one cohort alone. No feature is of two kinds.

    `cohort` adds that many new cases and as many controls, from a stream of their own. In them a true feature moves
    one standard deviation in its blood direction, and each feature is detected as in the deepest detection cohort.
    """
    _check(features, share, scenario, cohort)
    setting = SCENARIOS[scenario]
    drawn = _features(features, share, setting, rng)
    effects = _stacked([*_tissue(drawn, setting, rng), *_blood(drawn, setting, rng)])
    detection = [
        {"feature": drawn.names, "cohort": _repeated(name, features), "detected": _detected(drawn, depth, rng)}
        for name, depth in _DEPTHS.items()
    ]
    truth: Columns = {
        "feature": drawn.names,
        "truth": drawn.true,
        "tissue_decoy": drawn.tissue_decoy,
        "inflammation_decoy": drawn.inflammation_decoy,
        "one_cohort_confounder": drawn.confounder,
        "inverse_truth": drawn.inverse,
        "partial_destination_truth": drawn.partial,
    }
    samples = None if cohort is None else _cohort(drawn, cohort, rng.spawn(1)[0])
    return SimulatedEvidence(effects, _stacked(detection), truth, samples)


def _check(features: int, share: float, scenario: str, cohort: int | None) -> None:
    check_count("features", features, 2)
    check_share("share", share)
    if features > MAX_FEATURES:
        raise UsageError(f"`features` can be at most {MAX_FEATURES:,}, not {features:,}")
    if scenario not in SCENARIOS:
        raise UsageError(f"there is no scenario `{scenario}`", suggestion(str(scenario), SCENARIOS))
    if cohort is not None:
        check_count("cohort", cohort)
        if cohort > (most := MAX_COHORT_CELLS // (2 * features)):
            raise UsageError(f"with {features:,} features, `cohort` can be at most {most:,}", "lower one of them")


def _features(count: int, share: float, setting: Scenario, rng: np.random.Generator) -> _Features:
    true, decoys = max(2, round(share * count)), round(setting.decoy_share * count)
    if true + 2 * decoys > count:
        message = f"{true:,} true features and {2 * decoys:,} decoys do not fit among {count:,} features"
        raise UsageError(message, "lower `share`")
    # Each kind takes the next stretch of one shuffle, so the kinds cannot overlap.
    place = rng.permutation(count)
    kind = np.cumsum([true, decoys, decoys, round(_CONFOUNDER_SHARE * count)]).searchsorted(place, "right")
    return _Features(
        names=np.array([f"G{number:05}" for number in range(1, count + 1)], dtype=object),
        true=kind == 0,
        tissue_decoy=kind == 1,
        inflammation_decoy=kind == 2,
        confounder=kind == 3,
        inverse=place < int(setting.inverse_share * true),
        partial=place < int(setting.partial_share * true),
        sign=rng.choice([-1.0, 1.0], count),
        log_odds=rng.normal(-0.5, 0.9, count) + np.array([*setting.detectability, 0, 0])[kind],
    )


def _tissue(drawn: _Features, setting: Scenario, rng: np.random.Generator) -> Iterator[Columns]:
    count = drawn.names.size
    strength = (drawn.true | drawn.tissue_decoy) * rng.lognormal(np.log(1.15), 0.25, count)
    signal = drawn.sign * strength * _COURSES[rng.integers(len(_COURSES), size=count)].T
    for cohort, modality in _TISSUE_COHORTS.items():
        factor, dropout = (1, _RNA_DROPOUT) if modality == "rna" else (0.85, setting.protein_dropout)
        reversal = -1 if rng.random() < setting.cohort_reversal else 1
        means = reversal * factor * signal + rng.normal(0, setting.cohort_shift_sd)
        if cohort == "R1":
            means += drawn.confounder * drawn.sign * rng.lognormal(np.log(1.6), 0.2, means.shape)
        for contrast, mean in zip(_STAGES, means, strict=True):
            yield _measured(drawn, (cohort, modality, contrast), mean, setting.tissue_errors, dropout, rng)


def _blood(drawn: _Features, setting: Scenario, rng: np.random.Generator) -> Iterator[Columns]:
    inflamed = drawn.inflammation_decoy * drawn.sign
    means = {
        "tumor_vs_normal": drawn.blood_direction + 1.05 * inflamed,
        "tumor_vs_inflammation": 0.78 * drawn.blood_direction * ~drawn.partial - 0.10 * inflamed,
    }
    for cohort in ("B_DISC_1", "B_DISC_2"):
        gain = rng.normal(1, setting.blood_gain_sd)
        for contrast, mean in means.items():
            where = (cohort, "plasma", contrast)
            yield _measured(drawn, where, gain * mean, setting.blood_errors, setting.blood_dropout, rng)


def _measured(
    drawn: _Features,
    where: tuple[str, str, str],
    means: Floats,
    errors: tuple[float, float],
    dropout: float,
    rng: np.random.Generator,
) -> Columns:
    kept = np.flatnonzero(rng.random(means.size) >= dropout)
    error = rng.uniform(*errors, kept.size)
    cohort, modality, contrast = (_repeated(label, kept.size) for label in where)
    return {
        "feature": drawn.names[kept],
        "cohort": cohort,
        "modality": modality,
        "contrast": contrast,
        "estimate": rng.normal(means[kept], error),
        "std_error": error,
    }


def _detected(drawn: _Features, depth: float | Floats, rng: np.random.Generator) -> Mask:
    log_odds = drawn.log_odds + depth
    return rng.logistic(size=log_odds.shape) < log_odds


def _cohort(drawn: _Features, per_group: int, rng: np.random.Generator) -> Columns:
    count = 2 * per_group
    names = np.array([f"S{number:0{len(str(count))}}" for number in range(1, count + 1)], dtype=object)
    baseline = rng.normal(20, 2, drawn.names.size)  # as log2 intensities are
    feature, sample = np.nonzero(_detected(drawn, np.full((count, 1), max(_DEPTHS.values())), rng).T)
    case = sample < per_group
    return {
        "feature": drawn.names[feature],
        "sample": names[sample],
        "group": np.array(["control", "case"], dtype=object)[case.astype(np.intp)],
        "abundance": rng.normal(baseline[feature] + case * drawn.blood_direction[feature]),
    }


def _repeated(label: str, count: int) -> NDArray[Any]:
    return np.array([label], dtype=object).repeat(count)


def _stacked(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
