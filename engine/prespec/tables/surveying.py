"""What columns a file has, where none is declared yet. A row that holds a number is never taken for the header."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from prespec.errors import DataError, listed
from prespec.tables.cells import NO_VALUE, clean, number, unguard
from prespec.tables.declarations import Column
from prespec.tables.layout import first_records, likely_header
from prespec.tables.unpacking import unpack

_TEXT = Column(role="text", letter_case="keep")


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    """In the file's order, without the columns that have no name. A repeated name is repeated here."""
    sheet: str | None
    """The sheet that holds them, if the file is a workbook."""
    _content: bytes = field(repr=False)
    _name: str

    def texts(self, names: Sequence[str]) -> Mapping[str, list[Any]]:
        """The cells of these columns as labels, with None where one is missing."""
        from prespec.tables.reading import read_table

        if not names:
            return {}
        table, _ = read_table(self._content, dict.fromkeys(names, _TEXT), name=self._name, sheet=self.sheet)
        return {name: list(table.cells(name)) for name in names}


def header_of(content: bytes, name: str, sheet: str | None = None) -> Header:
    """The first row that looks like the header of the table below it. `name` is only for messages."""
    content, reading = unpack(content, name)
    if reading["format"] == "workbook":
        sheet, names = _of_workbook(content, name, sheet)
    elif reading["format"] == "text":
        sheet, names = None, _of_text(content)
    else:
        from prespec.tables.stored import stored_file

        sheet, names = None, _named(stored_file(content, name, reading).header)
    if not names:
        help = "put a row of column names, none of them a number, above the table"
        raise DataError(f"{name} has no row that looks like a header", help)
    return Header(names, sheet, content, name)


def _named(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, (unguard(clean(cell)) for cell in cells)))


def _of_rows(rows: Sequence[Sequence[str]]) -> tuple[str, ...]:
    return () if (at := likely_header(rows)) is None else _named(rows[at])


def _of_text(text: bytes) -> tuple[str, ...]:
    """With the first separator that splits most lines. Commas come last: they also occur in names and numbers."""
    split = [rows for rows in first_records(text) if 2 * sum(len(row) > 1 for row in rows) > len(rows)]
    for rows in split:
        if len(names := _of_rows(rows)) > 1:
            return names
    return _of_rows(split[0] if split else next(first_records(text)))


def _left_of_notes(rows: list[list[str]]) -> list[list[str]]:
    """Without the sparse columns that an empty one sets apart. A note there may state a result."""
    counts = [sum(bool(cell.strip()) for cell in column) for column in zip(*rows, strict=True)]
    most = max(counts, default=0)
    gap = next((at for at, count in enumerate(counts) if not count and at > counts.index(most)), len(counts))
    return [[cell for at, cell in enumerate(row) if at < gap or 2 * counts[at] > most] for row in rows]


def _below_notes(rows: list[list[str]]) -> list[list[str]]:
    """Notes can be as wide as the table. Its header follows an empty row, and has names where the next has numbers."""

    def numbers(row: Sequence[str]) -> set[int]:
        return {at for at, cell in enumerate(row) if any(number(cell, mark) is not None for mark in ".,")}

    if (first := likely_header(rows)) is None:
        return rows
    for at in range(first + 1, len(rows) - 1):
        if numbers(rows[at]):
            break
        names = _named(rows[at])
        named = len(names) >= len(_named(rows[first])) and NO_VALUE.isdisjoint(names)
        if named and not _named(rows[at - 1]) and any(rows[at][place].strip() for place in numbers(rows[at + 1])):
            recurs = any(cell and cell == row[place] for row in rows[at + 1 :] for place, cell in enumerate(rows[at]))
            return rows if recurs else rows[at:]
    return rows


def _of_workbook(content: bytes, name: str, wanted: str | None) -> tuple[str | None, tuple[str, ...]]:
    from prespec.tables.workbooks import Workbook

    heads = ((sheet.name, sheet.head()) for sheet in Workbook(content, name).sheets(wanted))
    found = {sheet: names for sheet, head in heads if (names := _of_rows(_below_notes(_left_of_notes(head))))}
    tables = {sheet: names for sheet, names in found.items() if len(names) > 1} or found  # one column is likely notes
    if len(tables) > 1:
        raise DataError(f"{name} has a table in several sheets: {listed(tables)}", "name the sheet that is meant")
    return next(iter(tables.items()), (None, ()))
