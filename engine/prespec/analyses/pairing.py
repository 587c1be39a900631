"""Take the two samples of a `means` or `ranks` analysis from its table, and account for every other row."""

from dataclasses import dataclass

import numpy as np

from prespec.analyses.comparisons import NO_OUTCOME
from prespec.analyses.measurements import Measurements
from prespec.errors import counted
from prespec.tables.ordering import row_codes
from prespec.tables.table import Numbers, Table, present


@dataclass(frozen=True)
class Samples:
    case: Numbers
    reference: Numbers
    """If the analysis is paired, in the order of `case`."""
    dropped: dict[str, int]
    rows: int
    counts: dict[str, float]
    """The statistics of `Measurements.sizes`."""
    notes: tuple[str, ...]


def samples(options: Measurements, table: Table) -> Samples:
    if options.paired_columns:
        x, y = map(table.numbers, options.both)
        full = present(x) & present(y)
        return _pairs(x[full], y[full], len(table), int(full.sum()), {"a value is missing": int((~full).sum())})
    outcome, (case, reference) = table.numbers(options.outcome), options.arms(table)
    measured, either = present(outcome), case | reference
    dropped = options.outside(table) | {NO_OUTCOME: int((either & ~measured).sum())}
    x, y = outcome[case & measured], outcome[reference & measured]
    if options.paired_by:
        unit = row_codes(table, options.paired_by)
        _, i, j = np.intersect1d(unit[case & measured], unit[reference & measured], True, return_indices=True)
        dropped["its pair has no other value"] = len(x) + len(y) - 2 * len(i)
        return _pairs(x[i], y[j], len(np.unique(unit[either])), 2 * len(i), dropped)
    sizes = dict(zip(options.both, (len(x), len(y)), strict=True))
    notes = [f"Left out for a missing outcome: {counted(dropped[NO_OUTCOME], 'row')}."] * bool(dropped[NO_OUTCOME])
    notes += [f"No row of {arm} can be analysed, so the arms cannot be compared." for arm in sizes if not sizes[arm]]
    counts: dict[str, float] = {f"n[{arm}]": n for arm, n in sizes.items()}
    return Samples(x, y, dropped, len(x) + len(y), counts | {"n": len(x) + len(y)}, tuple(notes))


def _pairs(x: Numbers, y: Numbers, units: int, rows: int, dropped: dict[str, int]) -> Samples:
    incomplete = units - len(x)
    notes = [f"Left out for lack of a full pair: {counted(incomplete, 'unit')}."] * bool(incomplete)
    notes += ["No unit has both values, so there is nothing to compare."] * (not len(x))
    return Samples(x, y, dropped, rows, {"n": len(x), "incomplete": incomplete}, tuple(notes))
