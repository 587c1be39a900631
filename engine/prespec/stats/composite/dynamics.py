"""Scores over time: rolling windows, and the response to an event."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, Integers, Mask
from prespec.stats.composite.summaries import group_maxima, group_means, to_unit, weighted


def time_order(name: str, time: Floats, group: Integers) -> Integers:
    """The rows sorted by group, then by time."""
    if np.isnan(time).any():
        raise UsageError(f"the time `{name}` must be a finite number in every row")
    order = np.lexsort((time, group))
    if ((np.diff(group[order]) == 0) & (np.diff(time[order]) == 0)).any():
        raise UsageError(f"the time `{name}` is repeated within a group")
    return order


def rolling_columns(
    scores: Mapping[str, Floats],
    weights: Floats,
    group: Integers,
    order: Integers,
    *,
    window: int,
    align: str,
    scaling: str,
) -> dict[str, Floats]:
    length = len(order)
    lead = {"right": window - 1, "left": 0, "center": window // 2}[align]
    columns: dict[str, Floats] = {}
    rolled = {}
    for name, score in scores.items():
        level, stability = np.full((2, length), np.nan)
        if window <= length:
            starts = np.flatnonzero(group[order[: length - window + 1]] == group[order[window - 1 :]])
            windows = sliding_window_view(score[order], window)[starts]
            level[order[starts + lead]] = windows.mean(axis=1)
            stability[order[starts + lead]] = 1 - windows.std(axis=1, ddof=1)
        columns |= {f"{name}_level": level, f"{name}_stability": stability}
        rolled[f"{name}_rolling"] = to_unit((level + stability) / 2, scaling)
    return columns | rolled | {"composite_rolling": weighted(np.array(list(rolled.values())), weights)[0]}


def event_table(
    scores: Mapping[str, Floats], weights: Floats, group: Integers, *, labelled: Mask, baseline: Mask, recovery: Mask
) -> dict[str, NDArray[Any]]:
    first = np.unique(group, return_index=True)[1]
    size = len(first)
    columns: dict[str, NDArray[Any]] = {"first_row": first}
    events = {}
    for name, score in scores.items():
        usable = labelled & ~np.isnan(score)
        before, during, after = usable & baseline, usable & ~baseline & ~recovery, usable & recovery
        base = group_means(score[before], group[before], size)
        base[np.bincount(group[usable], minlength=size) < 3] = np.nan
        pulse = group_maxima(np.abs(score - base[group])[during], group[during], size)
        regained = 1 - np.abs(group_means(score[after], group[after], size) - base)
        columns |= {f"{name}_baseline": base, f"{name}_pulse": pulse, f"{name}_recovery": regained}
        events[f"{name}_event"] = np.maximum(0, 1 - pulse) * np.maximum(0, regained)
    return columns | events | {"composite_event": weighted(np.array(list(events.values())), weights)[0]}
