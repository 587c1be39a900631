"""Which blocks, samples and features a long table holds. Reads labels only, so that the gate and the fit agree."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from prespec.tables.table import Table, present

if TYPE_CHECKING:
    from prespec.analyses.plsda.options import Plsda


@dataclass(frozen=True)
class Layout:
    """Names are in sorted order."""

    blocks: list[str]
    samples: list[str]
    classes: list[str]
    features: list[str]
    """Those with a value in every block."""
    rows: Table
    """The rows that hold a value of one of those features."""

    @property
    def counts(self) -> dict[str, int]:
        return {what: len(getattr(self, what)) for what in ("blocks", "samples", "classes", "features")}


def layout(options: "Plsda", table: Table) -> Layout:
    blocks, samples, classes = (
        list(table.labels(name).counts()) for name in (options.block, options.sample, options.group)
    )
    needed = (options.block, options.feature, options.sample, options.outcome)
    rows = table.take(np.logical_and.reduce([present(table.columns[name]) for name in needed]))
    feature, block = rows.labels(options.feature), rows.labels(options.block)
    first = np.unique(feature.codes.astype(np.int64) * len(block.levels) + block.codes, return_index=True)[1]
    common = [name for name, count in feature[first].counts().items() if count == len(blocks)]
    return Layout(blocks, samples, classes, common, rows.take(feature.positions_in(common) >= 0))
