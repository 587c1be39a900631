"""Write a table as CSV that no spreadsheet runs as formulas, and that reads back unchanged under its declaration."""

import re

from prespec.tables.cells import guard, number_text
from prespec.tables.table import Coded, Table, Values

_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]')  # a spreadsheet may split at any of our separators


def csv_bytes(table: Table) -> bytes:
    """UTF-8 with LF line ends. A missing cell is empty."""
    rows = map(",".join, zip(*map(_texts, table.columns.values()), strict=True))
    blank = "," * (len(table.columns) - 1)  # which a reader would skip
    lines = [",".join(map(_label, table.columns)), *(f"NaN{row}" if row == blank else row for row in rows), ""]
    return "\n".join(lines).encode()


def _texts(values: Values) -> list[str]:
    if isinstance(values, Coded):
        levels = [*map(_label, values.levels), ""]
        return [levels[code] for code in values.codes.tolist()]
    return list(map(number_text, values.tolist()))


def _label(label: str) -> str:
    label = guard(label)
    return '"' + label.replace('"', '""') + '"' if _NEEDS_QUOTES.search(label) else label
