"""How well scores put the true items first: AUROC, average precision and top-k recall.

Larger scores speak for a positive. Items whose truth is missing or whose score is not finite are dropped first. Row
order never matters, and what is undefined is NaN.
"""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, as_floats, check_count, check_length
from prespec.stats.roc import auroc

if TYPE_CHECKING:
    import pandas as pd


def average_precision(scores: ArrayLike, truth: ArrayLike) -> float:
    """The mean, over positives, of the precision among all items that score at least as high. NaN with no positive.

    This is the area under the precision-recall curve taken in steps, with no interpolation.
    """
    positives, negatives = _classes(scores, truth)
    if not positives.size:
        return math.nan
    hits, misses = (group.size - group.searchsorted(positives) for group in (positives, negatives))
    return float(np.mean(hits / (hits + misses)))


def top_k_recall(scores: ArrayLike, truth: ArrayLike, k: int = 50) -> float:
    """The share of positives that are among the best `k` items. NaN with no positive.

    Items tied at the cut share the places left equally, which gives the mean over all ways to break the tie.
    """
    check_count("k", k)
    positives, negatives = _classes(scores, truth)
    if not positives.size:
        return math.nan
    pooled = np.sort(np.concatenate([positives, negatives]))
    places = min(int(k), pooled.size)
    cut = pooled[-places]
    share = (places - np.count_nonzero(pooled > cut)) / np.count_nonzero(pooled == cut)
    return float((np.count_nonzero(positives > cut) + share * np.count_nonzero(positives == cut)) / positives.size)


def evaluate_methods(
    scores: "pd.DataFrame | Mapping[str, Any]",
    truth: "pd.DataFrame | Mapping[str, Any]",
    *,
    top_k: int = 50,
    common: bool = False,
) -> dict[str, NDArray[Any]]:
    """One row per method: its three metrics, and the items, positives and prevalence that they rest on.

    `scores` has `feature` and a column per method; `truth` has `feature` and `truth`. They are joined on the feature.
    Each method is judged on the items that it scored, or with `common` on those that every method scored.
    """
    check_count("top_k", top_k)
    features, labelled = _features("scores", scores), _features("truth", truth)
    if "truth" not in truth:
        raise UsageError("`truth` has no column `truth`")
    methods: list[Any] = [name for name in scores if name != "feature"]
    if not methods:
        raise UsageError("`scores` has no method", "give one column of scores for each, beside `feature`")
    flags = _flags(truth["truth"])
    check_length("truth", flags.size, len(labelled), "feature")
    if features.keys().isdisjoint(labelled):
        raise UsageError("`scores` and `truth` have no feature in common", "check that both name features alike")
    flags = np.append(flags, np.nan)[[labelled.get(feature, -1) for feature in features]]

    columns = [as_floats(str(method), _with_nan(scores[method])) for method in methods]
    for method, column in zip(methods, columns, strict=True):
        check_length(str(method), column.size, len(features), "feature")
    if common:
        flags[~np.isfinite(columns).all(axis=0)] = np.nan
        if np.isnan(flags).all():
            raise UsageError("no feature with a known truth was scored by every method", "leave `common` off")

    classes = [_classes(column, flags) for column in columns]
    positives, negatives = np.array([[group.size for group in pair] for pair in classes]).T
    items = positives + negatives
    return {
        "method": np.array([str(method) for method in methods], dtype=object),
        "auroc": np.array([auroc(*pair) for pair in classes]),
        "auprc": np.array([average_precision(column, flags) for column in columns]),
        "top_k_recall": np.array([top_k_recall(column, flags, top_k) for column in columns]),
        "n_evaluated": items,
        "n_positive_evaluated": positives,
        "prevalence_evaluated": positives / np.where(items, items, np.nan),
    }


def _classes(scores: ArrayLike, truth: ArrayLike) -> tuple[Floats, Floats]:
    """The scores of the positives and of the negatives, each ascending."""
    scores, truth = as_floats("scores", _with_nan(scores)), _flags(truth)
    check_length("truth", truth.size, scores.size, "score")
    finite = np.isfinite(scores)
    return np.sort(scores[finite & (truth == 1)]), np.sort(scores[finite & (truth == 0)])


def _flags(truth: ArrayLike) -> Floats:
    refusal = UsageError("`truth` must be a list of true and false, or of 1 and 0", "write None or NaN where unknown")
    try:
        flags = as_floats("truth", _with_nan(truth))
    except UsageError:
        raise refusal from None
    if not np.isin(flags[~np.isnan(flags)], (0, 1)).all():
        raise refusal
    return flags


def _with_nan(column: Any) -> Any:
    """NumPy cannot read pandas's own missing value as a number."""
    return column.to_numpy(dtype=object, na_value=np.nan) if getattr(column, "hasnans", False) else column


def _features(name: str, table: Any) -> dict[str, int]:
    """Each feature's row."""
    if not hasattr(table, "keys") or "feature" not in table:
        raise UsageError(f"`{name}` must be a table with a column `feature`")
    cells = np.asarray(_with_nan(table["feature"]), dtype=object)
    if cells.ndim != 1:
        raise UsageError(f"column `feature` of `{name}` must be a list of names")
    names = ["" if cell is None or cell != cell else str(cell).strip() for cell in cells.tolist()]
    rows = {feature: row for row, feature in enumerate(names)}
    if "" in rows or len(rows) < len(names):
        raise UsageError(f"`{name}` has an empty or repeated feature", "give each feature one row")
    return rows
