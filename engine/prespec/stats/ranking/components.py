"""The eight components of each feature, and the score that joins them (StageBridge; pdactrace, Ko 2026).

Components are held as one row per name in `COMPONENTS` and one column per feature, from 0 to 1, or NaN if missing.
"""

import re
from dataclasses import dataclass

import numpy as np

from prespec.errors import UsageError, counted
from prespec.stats.arguments import Floats, Integers, Mask
from prespec.stats.ranking.columns import Texts
from prespec.stats.ranking.concordance import concordance_of
from prespec.stats.ranking.groups import means, run_starts
from prespec.stats.ranking.inputs import Evidence
from prespec.stats.ranking.layers import Layers
from prespec.stats.ranking.settings import COMPONENTS, MissingRule, Relation, Weights

_DISEASE = re.compile("^(tumor|cancer|disease)_vs_", re.IGNORECASE)
_ANCHOR = re.compile("normal|reference", re.IGNORECASE)
_FLOOR = 0.02
"""What a component of 0 contributes to the geometric mean, so that it lowers a score without erasing it."""


@dataclass(frozen=True, eq=False)
class Scoring:
    """The checked settings of one ranking."""

    target: int
    """The code of the target modality, or -1."""
    relation: Relation
    stands_for: Integers
    weights: Weights
    missing: MissingRule


def components_of(evidence: Evidence, layers: Layers, scoring: Scoring) -> tuple[Floats, bool]:
    """The components, and whether the target relation had anything to act on. Features without layers get only NaN."""
    size, feature = evidence.feature.names.size, layers.feature
    is_target, is_anchor = _target_and_anchor(evidence, layers, scoring)
    weakest = np.full(size, np.inf)
    np.minimum.at(weakest, feature[is_target], layers.evidence[is_target])
    concordance = concordance_of(layers, size, scoring.target, scoring.relation, scoring.stands_for)
    by_name = {
        "target": weakest * np.abs(means(feature[is_target], np.sign(layers.pooled_effect[is_target]), size)),
        "anchor": means(feature[is_anchor], layers.evidence[is_anchor], size),
        "evidence": means(feature, layers.evidence, size),
        "replication": means(feature, layers.replication, size),
        "concordance": concordance.values,
        "observability": evidence.observability,
        "coverage": _coverage(layers, size),
        "source": evidence.source,
    }
    components = np.array([by_name[name] for name in COMPONENTS])
    components[:, np.bincount(feature, minlength=size) == 0] = np.nan
    return components, concordance.reaches_target


def directions_of(evidence: Evidence, layers: Layers, scoring: Scoring) -> Integers:
    """The way each feature is expected to move in the target modality: 1, -1, or 0 for neither.

    That is the sign of its mean pooled effect over its target layers. Without any it is inferred from the anchor
    layers, or else from all, and only this inference is reversed by the `inverse` relation.
    """
    size = evidence.feature.names.size
    measured, anchored = (
        means(layers.feature[chosen], layers.pooled_effect[chosen], size)
        for chosen in _target_and_anchor(evidence, layers, scoring)
    )
    inferred = np.where(np.isnan(anchored), means(layers.feature, layers.pooled_effect, size), anchored)
    expected = np.where(np.isnan(measured), -inferred if scoring.relation == "inverse" else inferred, measured)
    signs: Integers = np.sign(expected).astype(np.int64)
    return signs


def counted_values(components: Floats, missing: MissingRule) -> Floats:
    """Under `zero`, a missing component becomes 0 if any feature has it, so that no evidence cannot beat bad."""
    gaps = np.isnan(components)
    return np.where(gaps & ~gaps.all(axis=1, keepdims=True), 0, components) if missing == "zero" else components


def geometric_scores(values: Floats, weights: Weights) -> Floats:
    """The weighted geometric mean of 0.02 + 0.98 v over the values present. NaN where those have no weight."""
    logs, total = np.zeros((2, values.shape[1]))
    largest = max(weights.values()) or 1
    # A matrix product could round two equal features differently, and so split their tie.
    for name, row in zip(COMPONENTS, values, strict=True):
        weight, present = weights[name] / largest, ~np.isnan(row)
        logs += np.where(present, weight * np.log(_FLOOR + (1 - _FLOOR) * row), 0)
        total += weight * present
    scores: Floats = np.exp(logs / np.where(total > 0, total, np.nan))
    return scores


def check_scored(scores: Floats) -> None:
    if unscored := int(np.isnan(scores).sum()):
        message = f"every component with a positive weight is missing for {counted(unscored, 'feature')}"
        raise UsageError(
            message, "give some weight to `evidence`, `replication` or `coverage`, which all features have"
        )


def ranks_of(order: Integers) -> Integers:
    ranks = np.empty(order.size, np.int64)
    ranks[order] = np.arange(1, order.size + 1)
    return ranks


def score_ranks(scores: Floats) -> Integers:
    """1 for the highest score. Ties go to the earlier feature, which is the first by name."""
    return ranks_of(np.argsort(-scores, kind="stable"))


def _target_and_anchor(evidence: Evidence, layers: Layers, scoring: Scoring) -> tuple[Mask, Mask]:
    """Target layers are a feature's disease contrasts in the target modality, or all there if it has no such one."""
    names = evidence.contrast.names
    in_target = layers.modality == scoring.target
    disease = in_target & _matches(_DISEASE, names)[layers.contrast]
    has_disease = np.bincount(layers.feature[disease], minlength=evidence.feature.names.size) > 0
    return np.where(has_disease[layers.feature], disease, in_target), _matches(_ANCHOR, names)[layers.contrast]


def _matches(pattern: re.Pattern[str], names: Texts) -> Mask:
    return np.array([pattern.search(name) is not None for name in names], np.bool_)


def _coverage(layers: Layers, size: int) -> Floats:
    # Whole numbers are multiplied before the one division, so that equal coverages compare as equal.
    own, possible = np.ones(size, np.int64), 1
    for codes in layers.modality, layers.contrast:
        used = np.bincount(codes) > 0
        keys = np.sort(layers.feature * used.size + codes)
        own *= np.bincount(keys[run_starts(keys)] // used.size, minlength=size)
        possible *= int(used.sum())
    return np.sqrt(own / possible)
