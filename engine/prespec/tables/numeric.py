"""Read a long column of numbers from text. Arrow takes the plainly written ones, and `cells` rules on all others."""

from collections.abc import Callable, Collection
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prespec.tables import cells as rules
from prespec.tables.arrays import Cells, distinct, keep, matches, strings, to_mask, to_numpy
from prespec.tables.cells import EITHER_MARK, NO_VALUE, PLAIN, Fault
from prespec.tables.declarations import Column
from prespec.tables.table import Mask, Numbers

_GLANCE = 20  # cells, among which most columns show a decimal point


class NumberTexts:
    """A column between two steps: `marks` tells the other columns what it shows, and `read` hears from them."""

    def __init__(self, cells: Cells, column: Column, fault: Fault) -> None:
        self._column, self._fault, self._size = column, fault, len(cells)
        self._rows: NDArray[np.intp] | None = None  # the rows still in `_cells`, if not all
        self._pointed = None if column.missing or cells.null_count else _floats(cells)
        if self._pointed is None:
            cells = pc.utf8_trim_whitespace(cells)
            filled = ~to_mask(pc.is_in(cells, strings([*NO_VALUE, *column.missing]))) & to_mask(cells.is_valid())
            cells, self._rows = keep(cells, filled), np.flatnonzero(filled)
            self._pointed = _floats(cells)
        self._cells = cells
        self._plain: dict[str, Mask] = {}
        self._samples, self._sample_position = self._sample()
        self.marks = set(rules.decimal_marks(self._samples))

    def read(self, elsewhere: Collection[str], separator: str) -> tuple[Numbers, str | None]:
        """The numbers, and the decimal mark that they needed."""
        needed = rules.decimal_mark(self._samples, elsewhere, separator, self._fault_at(self._sample_position))
        mark, values = needed or ".", self._pointed
        if values is None or mark == ",":
            plain = self._plain[mark] if self._plain else matches(self._cells, PLAIN[mark])
            values = np.empty(len(plain))
            pointed = pc.replace_substring(keep(self._cells, plain), ",", ".")
            values[plain] = to_numpy(pointed.cast(pa.float64()), np.float64)
            texts, codes = distinct(keep(self._cells, ~plain))
            fault = self._fault_at(lambda position: int(np.flatnonzero(~plain)[np.argmax(codes == position)]))
            values[~plain] = np.array(rules.numbers(texts, self._column, mark, fault))[codes]
        if self._rows is None:
            return values, needed
        spread = np.full(self._size, np.nan)
        spread[self._rows] = values
        return spread, needed

    def _sample(self) -> tuple[list[str], Callable[[int], int]]:
        """Texts that show as much about the decimal mark as the whole column does, and a way to find their cells."""
        cells = self._cells
        if self._pointed is not None:  # so there is no comma, and one sure point is the whole story
            if sure := next(([text] for text in cells[:_GLANCE].to_pylist() if rules.decimal_marks([text])), None):
                return sure, int
            if not to_mask(pc.match_substring(cells, ".")).any():
                return [], int
        self._plain = {mark: matches(cells, pattern) for mark, pattern in PLAIN.items()}
        point, comma, either = self._plain["."], self._plain[","], matches(cells, EITHER_MARK)
        chosen = ~(point | comma)
        bare = point & comma & (to_numpy(pc.binary_length(cells), np.int32) <= 3)
        for kind in (point & ~comma & ~either, comma & ~point & ~either, point & either, comma & either, bare):
            chosen[np.flatnonzero(kind)[:1]] = True
        texts, codes = distinct(keep(cells, chosen))
        return texts, lambda position: int(np.flatnonzero(chosen)[np.argmax(codes == position)])

    def _fault_at(self, find: Callable[[int], int]) -> Fault:
        rows = self._rows
        return lambda at, problem, help: self._fault(find(at) if rows is None else int(rows[find(at)]), problem, help)


def _floats(cells: Cells) -> Numbers | None:
    """The column, if every cell is a plain number with a decimal point or none."""
    with suppress(pa.ArrowInvalid):
        cells[:_GLANCE].cast(pa.float64())  # Arrow does not stop at the first failure, and each is slow
        return to_numpy(cells.cast(pa.float64()), np.float64)
    return None
