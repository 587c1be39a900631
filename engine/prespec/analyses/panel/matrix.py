"""Lay a long table out as a matrix of features by samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from prespec.stats.panel import select_panel
from prespec.tables.table import Coded, Numbers, Table, present

if TYPE_CHECKING:
    from prespec.analyses.panel.options import PanelAudit


@dataclass(frozen=True)
class Matrix:
    values: Numbers
    samples: Coded
    """In order of name: every sample of the analysis's groups."""
    groups: NDArray[np.int32]
    """Each sample's position in the analysis's `groups`."""


def matrix(options: "PanelAudit", table: Table, features: Sequence[str], values: Numbers) -> Matrix:
    """`values` has one number for each row of the table."""
    sample, row = table.labels(options.sample), table.labels(options.feature).positions_in(features)
    group_of = np.full(len(sample.levels) + 1, -1, np.int32)  # the last entry serves rows with no sample
    group_of[sample.codes] = table.labels(options.group).positions_in(options.groups)
    kept = np.flatnonzero(group_of[:-1] >= 0)
    column_of = np.full(len(group_of), -1)
    column_of[kept] = np.arange(len(kept))
    # Rows that have no place land in a spare last row or column, which is then cut off.
    grid = np.full((len(features) + 1, len(kept) + 1), np.nan)
    grid[row, column_of[sample.codes]] = values
    return Matrix(grid[:-1, :-1], Coded(kept.astype(np.int32), sample.levels), group_of[kept])


def eligible(options: "PanelAudit", blind: Table, features: Sequence[str]) -> int:
    """How many features would be selected, from a table that says only which outcomes are present."""
    rows = blind.take(
        present(blind.columns[options.outcome]) & (blind.labels(options.feature).positions_in(features) >= 0)
    )
    laid = matrix(options, rows, features, np.zeros(len(rows)))
    demand = {"size": options.size, "min_detections": options.min_detections_per_group}
    return len(select_panel(~np.isnan(laid.values), laid.groups, len(options.groups), **demand))
