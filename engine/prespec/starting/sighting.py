"""What `init` learns of a table: its header, and what sort of cells each column holds.

Cells stay in here and in `Seen.cells`. Of those, only a treatment's labels may be written anywhere.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from prespec.errors import DataError
from prespec.tables import cells as rules
from prespec.tables.columns import Column
from prespec.tables.dates import dates
from prespec.tables.surveying import Header, header_of
from prespec.tables.unpacking import unpack

Sort = Literal["empty", "boolean", "number", "date", "label", "text"]

_LONGEST_NAME = 200
_TRIED = 500
"""Distinct cells that decide a column's sort."""


@dataclass(frozen=True, eq=False)
class Seen:
    name: str
    cells: Sequence[str | None] = ()

    def __repr__(self) -> str:
        return f"Seen({self.name!r})"

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(cell for cell in self.cells if cell is not None)

    @property
    def complete(self) -> bool:
        return self.counts.total() == len(self.cells)

    @property
    def repeats(self) -> bool:
        return len(self.counts) < self.counts.total()

    @cached_property
    def sort(self) -> Sort:
        texts = sorted(self.counts.keys() - rules.NO_VALUE)
        if not (tried := texts[:: len(texts) // _TRIED + 1]):
            return "empty"
        if _read_by(rules.booleans, tried):
            return "boolean"
        numbers = sum(any(rules.number(text, mark) is not None for mark in ".,") for text in tried)
        if 2 * numbers > len(tried):  # the rest are codes, such as `ND`
            return "number"
        if _read_by(dates, tried):
            return "date"
        return "text" if 2 * len(texts) > len(self.cells) else "label"

    def varies_within(self, groups: "Seen") -> bool:
        pairs = {pair for pair in zip(groups.cells, self.cells, strict=True) if None not in pair}
        return len(pairs) > len({group for group, _ in pairs})


def _read_by(read: Callable[[Sequence[str], Column, rules.Fault], object], texts: Sequence[str]) -> bool:
    try:
        read(texts, Column(role="text"), lambda _, problem, help: DataError(problem, help))
    except DataError:
        return False
    return True


def header_in(content: bytes, name: str, sheet: str | None) -> Header:
    """A custodian may hand over the header alone. One is known by the row below it, so a lone line is given twice."""
    try:
        return header_of(content, name, sheet)
    except DataError:
        text, reading = unpack(content, name)
        if reading["format"] != "text" or len(lines := text.strip().splitlines()) != 1:
            raise
        return replace(header_of(b"\n".join(lines * 2), name), _content=content)


def usable_names(header: Header) -> list[str]:
    """The names as a spec declares them, on one line. One that could mean two columns is left out."""
    names = [" ".join(name.split()) for name in header.names]
    times = Counter(names)
    return [name for name in names if times[name] == 1 and len(name) <= _LONGEST_NAME]


def sight(header: Header, names: Sequence[str]) -> tuple[list[Seen], DataError | None]:
    """The columns and, if they come without cells, why the rows could not be read."""
    try:
        cells = header.texts(names)
    except DataError as error:
        return [Seen(name) for name in names], error
    return [Seen(name, cells[name]) for name in names], None
