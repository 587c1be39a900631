"""What columns a file has, where none is declared yet. A row that holds a number is never taken for the header."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from prespec.errors import DataError, listed
from prespec.tables.cells import clean, unguard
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


def _of_workbook(content: bytes, name: str, wanted: str | None) -> tuple[str | None, tuple[str, ...]]:
    from prespec.tables.workbooks import Workbook

    found = {sheet.name: names for sheet in Workbook(content, name).sheets(wanted) if (names := _of_rows(sheet.head()))}
    tables = {sheet: names for sheet, names in found.items() if len(names) > 1} or found  # one column is likely notes
    if len(tables) > 1:
        raise DataError(f"{name} has a table in several sheets: {listed(tables)}", "name the sheet that is meant")
    return next(iter(tables.items()), (None, ()))
