"""Check the tables of a ranking once, and put their rows in an order that depends on the keys alone.

A *slice* is one cohort, modality and contrast across features. A *layer* is one feature, modality and contrast across
cohorts. Names are trimmed, and compared as they then stand. No message holds a cell.
"""

from dataclasses import dataclass

import numpy as np

from prespec.errors import UsageError, counted
from prespec.stats.arguments import Floats, Integers
from prespec.stats.ranking.columns import Columns, Key, Result, Table, Texts
from prespec.stats.ranking.observability import observability

KEYS = ("feature", "cohort", "modality", "contrast")

_LARGEST_ESTIMATE = 1e100
"""Below this, no square of a scaled estimate can overflow."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """The usable effects, sorted by feature, modality, contrast and cohort, and what else is known of each feature."""

    feature: Key
    cohort: Key
    modality: Key
    contrast: Key
    slice: Integers
    estimate: Floats
    std_error: Floats
    """Positive, or NaN."""
    other_columns: Result
    detection: Result | None
    """The observability table, which may also hold features without effects."""
    observability: Floats
    """One per feature, NaN without a detection row."""
    source: Floats
    """One per feature, NaN without a source score."""
    rows_dropped: int
    """Rows whose estimate is missing or infinite."""
    errors_discarded: int
    """Standard errors of the remaining rows that were given, but are infinite, zero or negative."""
    notes: tuple[str, ...]


def read_evidence(effects: Table, *, detection: Table | None = None, source: Table | None = None) -> Evidence:
    """Validate the tables, raising `UsageError` for what cannot be ranked as it stands.

    `effects` has `feature`, `cohort`, `modality`, `contrast`, `estimate` and optionally `std_error`; `detection` has
    `feature`, `cohort` and `detected`; `source` has `feature` and `source_score`, from 0 to 1 or missing.
    """
    columns = Columns.of("effects", effects, (*KEYS, "estimate"))
    keys = [columns.key(name) for name in KEYS]
    estimate = columns.numbers("estimate")
    error = columns.numbers("std_error") if "std_error" in list(effects) else np.full(columns.size, np.nan)
    rows = np.flatnonzero(np.isfinite(estimate))
    if not rows.size:
        raise UsageError("the effects table has no row with a finite estimate")
    if np.abs(estimate[rows]).max() > _LARGEST_ESTIMATE:
        raise columns.refusal("estimate", "is too large to compute with", "leave missing estimates empty, or rescale")

    feature, cohort, modality, contrast = keys
    within = (modality, contrast, cohort)
    cell = np.ravel_multi_index([key.codes[rows] for key in within], [key.names.size for key in within])
    distinct, slices = np.unique(cell, return_inverse=True)
    order = columns.order_by(feature.codes[rows] * distinct.size + slices, "feature, cohort, modality and contrast")
    rows = rows[order]
    feature, cohort, modality, contrast = (key.take(rows) for key in keys)
    error = error[rows]
    discarded = np.isinf(error) | (error <= 0)

    detected = None if detection is None else observability(detection)
    observed, detection_notes = _observability_of(feature.names, detected)
    scores, source_notes = _source_scores_of(feature.names, source)
    others = [name for name in effects if name not in (*KEYS, "estimate", "std_error")]
    return Evidence(
        feature=feature,
        cohort=cohort,
        modality=modality,
        contrast=contrast,
        slice=slices[order],
        estimate=estimate[rows],
        std_error=np.where(discarded, np.nan, error),
        other_columns={name: columns.untouched(name)[rows] for name in others},
        detection=detected,
        observability=observed,
        source=scores,
        rows_dropped=columns.size - rows.size,
        errors_discarded=int(discarded.sum()),
        notes=(*detection_notes, *source_notes),
    )


def _observability_of(features: Texts, table: Result | None) -> tuple[Floats, list[str]]:
    if table is None:
        return np.full(features.size, np.nan), []
    values = _looked_up(features, table["feature"], table["observability"])
    notes = []
    if table["feature"].size and (table["detection_breadth"] == 1).all():
        notes.append("The detection table has no false row, so every feature in it has an observability of 1.")
    if np.isnan(values).all():
        notes.append("The detection table matches no feature of the effects table, so observability is not used.")
    return values, notes


def _source_scores_of(features: Texts, source: Table | None) -> tuple[Floats, list[str]]:
    if source is None:
        return np.full(features.size, np.nan), []
    columns = Columns.of("source", source, ("feature", "source_score"))
    key, scores = columns.key("feature"), columns.numbers("source_score")
    order = columns.order_by(key.codes, "feature")
    if outside := int(np.count_nonzero((scores < 0) | (scores > 1))):
        raise columns.refusal("source_score", f"lies outside 0 to 1 in {counted(outside, 'row')}", "rescale the scores")
    values = _looked_up(features, key.names, scores[order])
    unused = "The source table scores no feature of the effects table, so it is not used."
    return values, [unused] if np.isnan(values).all() else []


def _looked_up(features: Texts, names: Texts, values: Floats) -> Floats:
    known = dict(zip(names.tolist(), values.tolist(), strict=True))
    return np.array([known.get(name, np.nan) for name in features.tolist()], np.float64)
