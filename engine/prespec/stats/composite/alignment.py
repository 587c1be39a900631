"""Pair the rows of a score table with those of an identifier table. No message holds a value of the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prespec.errors import UsageError, counted, listed
from prespec.stats.arguments import Integers
from prespec.stats.composite.table import Table, holds_numbers
from prespec.stats.model_columns import Data


@dataclass(frozen=True, eq=False)
class Alignment:
    method: Literal["keys", "row_id", "row_order"]
    rows: Integers
    """Positions in the scores, in the order of the identifiers."""


def align(identifiers: Data, scores: Data, *, keys: Sequence[str] = (), allow_row_order: bool = False) -> Alignment:
    """Match on all of `keys`, else on `row_id`, else by position if allowed. A rule that fails is final."""
    left, right = Table(identifiers, "the identifiers"), Table(scores, "the scores")
    if left.length != right.length:
        raise UsageError(f"the identifiers have {counted(left.length, 'row')}, but the scores have {right.length:,}")
    shared = [name for name in left.names if name in right.names]
    keys = [keys] if isinstance(keys, str) else list(keys)
    if keys and all(key in shared for key in keys):
        alignment = Alignment("keys", _match(left, right, keys))
    elif "row_id" in shared:
        keys = ["row_id"]
        alignment = Alignment("row_id", _match(left, right, keys))
    elif allow_row_order:
        keys = []
        alignment = Alignment("row_order", np.arange(left.length))
    else:
        raise UsageError(
            "nothing ties the scores to the identifiers",
            "give both tables every key column or a `row_id`, or allow matching by row order",
        )
    if conflicts := [name for name in shared if name not in keys and not _agree(left, right, name, alignment.rows)]:
        raise UsageError(f"once matched, the identifiers and the scores disagree in {listed(conflicts)}")
    return alignment


def _positions(table: Table, keys: Sequence[str]) -> dict[tuple[object, ...], int]:
    columns = []
    for key in keys:
        values, gaps = table.cells(key)
        if gaps.any():
            raise UsageError(f"the key `{key}` has missing values in {table.title}")
        # As Python objects, times of different precision would be of different types.
        columns.append(list(values.astype("M8[ns]")) if values.dtype.kind == "M" else values.tolist())
    try:
        positions = {key: row for row, key in enumerate(zip(*columns, strict=True))}
    except TypeError:
        raise UsageError(f"the key ({listed(keys)}) must hold numbers or labels") from None
    if len(positions) < table.length:
        raise UsageError(f"the key ({listed(keys)}) is repeated in {table.title}")
    return positions


def _match(left: Table, right: Table, keys: Sequence[str]) -> Integers:
    wanted, found = _positions(left, keys), _positions(right, keys)
    if wanted.keys() != found.keys():
        raise UsageError(f"the key ({listed(keys)}) leaves some rows without a match")
    return np.fromiter(map(found.__getitem__, wanted), np.int64, len(wanted))


def _agree(left: Table, right: Table, name: str, rows: Integers) -> bool:
    (ours, our_gaps), (theirs, their_gaps) = left.cells(name), right.cells(name)
    both = ~(our_gaps | their_gaps[rows])
    ours, theirs = ours[both], theirs[rows][both]
    if holds_numbers(ours) and holds_numbers(theirs):
        x, y = left.numbers(name)[both], right.numbers(name)[rows][both]
        with np.errstate(over="ignore"):
            return bool((np.abs(x - y) <= 1e-8 * np.maximum(np.abs(x), np.abs(y))).all())
    return bool(np.array_equal(ours, theirs))
