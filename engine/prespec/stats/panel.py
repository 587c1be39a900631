"""Audit a frozen panel of markers on a new cohort: select it, score the samples, and test each feature again.

The method is that of the R package pdactrace 0.99.21 (Jibeom Ko). `values` is always features by samples, and a cell
that is not finite was not measured. What the data leave undefined is NaN; only senseless arguments raise.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError
from prespec.stats.arguments import (
    Floats,
    Integers,
    as_codes,
    as_floats,
    as_mask,
    check_count,
    check_length,
    check_share,
)
from prespec.stats.moderation import ModeratedT, moderated_t
from prespec.stats.roc import BootstrapInterval, PermutationTest, auroc, auroc_bootstrap, auroc_permutation_test

_FEWEST_VALUES_TO_TEST = 3


@dataclass(frozen=True, eq=False)
class Replication(ModeratedT):
    """Each feature's own test of case against reference. Arrays follow the rows given, with NaN for an untested one."""

    estimate: Floats
    """Case mean minus reference mean."""
    s2: Floats
    """Pooled within-group variance."""


@dataclass(frozen=True, eq=False)
class PanelAudit:
    selected: Integers
    """Positions in the panel, not rows of `values`."""
    scores: Floats
    n_case: int
    """Cases with a score."""
    n_reference: int
    unscored: int
    """How many cases and references have no score, and so no part in the area."""
    auc: float
    test: PermutationTest
    interval: BootstrapInterval
    replication: Replication
    replications: float
    """Selected features that moved in their frozen direction with p strictly below the nominal level."""


def select_panel(present: ArrayLike, groups: ArrayLike, n_groups: int, *, size: int, min_detections: int) -> Integers:
    """Positions of the first `size` features with `min_detections` values in every group, or of as many as there are.

    `present` has a row per panel feature, best first. A sample's group is 0 to `n_groups - 1`, or -1 to ignore it.
    """
    check_count("n_groups", n_groups)
    check_count("size", size)
    check_count("min_detections", min_detections, 0)
    present, groups = as_mask("present", present, 2), as_codes("groups", groups, -1, n_groups - 1)
    check_length("groups", groups.size, present.shape[1], "sample")
    eligible = np.ones(len(present), np.bool_)
    for group in range(n_groups):
        eligible &= present[:, groups == group].sum(axis=1) >= min_detections
    return np.flatnonzero(eligible)[:size]


def panel_score(values: ArrayLike, directions: ArrayLike, weights: ArrayLike) -> Floats:
    """Each sample's weighted mean of standardised features, each turned to its direction (+1 or -1).

    A sample with no value at all is left out, and scores NaN. Over the others, a feature's gaps are filled with its
    median, and it is then scaled by its mean and standard deviation (divisor n - 1). If any feature is constant or
    empty, every score is NaN. Equal samples get exactly equal scores, and the order of samples changes no digit.
    """
    values = as_floats("values", values, 2)
    directions, weights = _directions_and_weights(directions, weights, len(values))
    scores = np.full(values.shape[1], np.nan)
    scored = np.isfinite(values).any(axis=0)
    if not scored.any():
        return scores

    with np.errstate(all="ignore"):
        filled = _filled_deviations(values[:, scored])
        # Dividing by the reach keeps squares within range, and turns a constant feature, all exact zeros, into NaN.
        filled /= np.abs(filled).max(axis=1, keepdims=True)
        ascending = np.sort(filled, axis=1)
        z = (filled - ascending.mean(axis=1, keepdims=True)) / ascending.std(axis=1, ddof=1, keepdims=True)
    shares = weights / weights.max()
    total = np.zeros(z.shape[1])
    for share, row in zip(directions * shares, z, strict=True):  # a matrix product may round equal columns unequally
        total += share * row
    scores[scored] = total / shares.sum()
    return scores


def feature_replication(values: ArrayLike, is_case: ArrayLike, is_reference: ArrayLike) -> Replication:
    """Test every feature that has three values in each group with `moderated_t`.

    A sample with no value for any such feature is left out. Gaps are filled with the feature's median over both groups
    and count as data, so all features share their degrees of freedom. A constant feature is not tested.
    """
    values = as_floats("values", values, 2)
    is_case, is_reference = as_mask("is_case", is_case), as_mask("is_reference", is_reference)
    check_length("is_case", is_case.size, values.shape[1], "sample")
    check_length("is_reference", is_reference.size, values.shape[1], "sample")
    if (is_case & is_reference).any():
        raise UsageError("a sample cannot be both a case and a reference")

    present = np.isfinite(values)
    fewest = np.minimum((present & is_case).sum(axis=1), (present & is_reference).sum(axis=1))
    testable = fewest >= _FEWEST_VALUES_TO_TEST
    seen = present[testable].any(axis=0)
    cases, references = np.flatnonzero(is_case & seen), np.flatnonzero(is_reference & seen)
    estimate, s2 = np.full((2, len(values)), np.nan)
    if testable.any():
        with np.errstate(all="ignore"):
            filled = _filled_deviations(values.take(np.concatenate([cases, references]), axis=1)[testable])
            case_mean, case_squares = _mean_and_squares(filled[:, : cases.size])
            reference_mean, reference_squares = _mean_and_squares(filled[:, cases.size :])
            pooled = (case_squares + reference_squares) / (filled.shape[1] - 2)
            usable = filled.any(axis=1) & np.isfinite(pooled)
            estimate[testable] = np.where(usable, case_mean - reference_mean, np.nan)
            s2[testable] = np.where(usable, pooled, np.nan)
    return Replication(estimate=estimate, s2=s2, **vars(moderated_t(estimate, s2, cases.size, references.size)))


def panel_audit(
    values: ArrayLike,
    groups: ArrayLike,
    *,
    n_groups: int,
    case: int,
    reference: int,
    panel_rows: ArrayLike,
    directions: ArrayLike,
    weights: ArrayLike,
    size: int,
    min_detections: int,
    permutations: int,
    bootstrap: int,
    level: float,
    replication_p: float,
    rng: np.random.Generator,
) -> PanelAudit:
    """Select the panel, score it, test its AUROC of `case` against `reference`, and count the features that replicate.

    `values` holds every frozen candidate, since all inform the variance prior. `panel_rows` are the panel's rows in
    it, best first, and `directions` and `weights` follow them. Every group takes part in selection and scaling, not
    only the two compared; a sample of group -1 takes part in nothing. A panel that comes out short of `size` is
    audited as it is, so check `selected`. A selected feature that cannot be tested does not count as replicated.
    """
    check_count("n_groups", n_groups, 2)
    check_count("bootstrap", bootstrap)
    check_share("replication_p", replication_p)
    values, groups = as_floats("values", values, 2), as_codes("groups", groups, -1, n_groups - 1)
    panel_rows = as_codes("panel_rows", panel_rows, 0, len(values) - 1)
    directions, weights = _directions_and_weights(directions, weights, panel_rows.size)
    if len(set(panel_rows.tolist())) < panel_rows.size:
        raise UsageError("`panel_rows` names a feature twice")
    if case == reference or case not in range(n_groups) or reference not in range(n_groups):
        raise UsageError(f"`case` and `reference` must be two different groups from 0 to {n_groups - 1}")

    selected = select_panel(np.isfinite(values[panel_rows]), groups, n_groups, size=size, min_detections=min_detections)
    rows = panel_rows[selected]
    scores = panel_score(np.where(groups >= 0, values[rows], np.nan), directions[selected], weights[selected])
    is_case, is_reference, scored = groups == case, groups == reference, np.isfinite(scores)
    cases, references = scores[is_case & scored], scores[is_reference & scored]

    replication = feature_replication(values, is_case, is_reference)
    replicated = (np.sign(replication.estimate[rows]) == directions[selected]) & (replication.p[rows] < replication_p)
    countable = scored.any() and np.isfinite(replication.p).any()
    # With a stream each, the number of permutations cannot move the interval.
    shuffling, resampling = rng.spawn(2)
    return PanelAudit(
        selected=selected,
        scores=scores,
        n_case=cases.size,
        n_reference=references.size,
        unscored=int(np.count_nonzero((is_case | is_reference) & ~scored)),
        auc=auroc(cases, references),
        test=auroc_permutation_test(cases, references, permutations=permutations, rng=shuffling),
        interval=auroc_bootstrap(cases, references, resamples=bootstrap, level=level, rng=resampling),
        replication=replication,
        replications=float(replicated.sum()) if countable else math.nan,
    )


def _directions_and_weights(directions: ArrayLike, weights: ArrayLike, n_features: int) -> tuple[Floats, Floats]:
    directions, weights = as_floats("directions", directions), as_floats("weights", weights)
    check_length("directions", directions.size, n_features, "panel feature")
    check_length("weights", weights.size, n_features, "panel feature")
    if not (np.abs(directions) == 1).all():
        raise UsageError("each of `directions` must be +1 or -1")
    if not (np.isfinite(weights) & (weights > 0)).all():
        raise UsageError("each of `weights` must be positive and finite")
    return directions, weights


def _filled_deviations(values: Floats) -> Floats:
    """Each row less one of its own values, with its median in the gaps. An empty row is all NaN.

    Subtracting a value of the row, unlike its mean, leaves a constant row exactly 0 and loses nothing to an offset.
    """
    present = np.isfinite(values)
    if present.all():
        least: Floats = values.min(axis=1, keepdims=True)
        return values - least
    ascending = np.where(present, values, np.inf)
    ascending.sort(axis=1)
    counts, rows = present.sum(axis=1), np.arange(len(values))
    lower, upper = ascending[rows, (counts - 1) // 2, None], ascending[rows, counts // 2, None]
    return np.where(present, values - lower, (upper - lower) / 2)


def _mean_and_squares(values: Floats) -> tuple[Floats, Floats]:
    """Each row's mean, and its sum of squares about it, which is exactly 0 for a constant row."""
    deviations = values - values[:, :1]
    shift = deviations.mean(axis=1)
    deviations -= shift[:, None]
    return values[:, 0] + shift, np.einsum("ij,ij->i", deviations, deviations)
