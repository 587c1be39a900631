"""Read the declared columns of a dataset, by their declared types. `docs/data-files.md` lists the forms accepted.

No error raised here holds the content of a cell, in its message or in its chain. `levels`, `exclude` and `range` are
not applied: a table that reads but is not what was declared is a matter for the gates.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from types import MappingProxyType

import numpy as np
import pyarrow as pa

from prespec.errors import DataError
from prespec.syntax.model import MAX_INTEGER
from prespec.tables import cells as rules
from prespec.tables.arrays import Cells, distinct, to_numpy
from prespec.tables.cells import Fault
from prespec.tables.dates import dates
from prespec.tables.declarations import Column
from prespec.tables.delimited import split
from prespec.tables.layout import find_layout
from prespec.tables.numeric import NumberTexts
from prespec.tables.stored import parquet_columns, plain
from prespec.tables.table import Coded, Numbers, Table, Values
from prespec.tables.unpacking import Reading, unpack

Spellings = Mapping[str, Sequence[str]]
"""By column, labels that are known besides its `levels`, such as a panel's features."""

_NO_SPELLINGS: Spellings = MappingProxyType({})


def read_table(
    content: bytes, columns: Mapping[str, Column], *, name: str, spellings: Spellings = _NO_SPELLINGS
) -> tuple[Table, Reading]:
    """Read a CSV, TSV or Parquet file, and say how it was read. `name` is only for messages."""
    content, reading = unpack(content, name)
    if reading["format"] == "parquet":
        return _from_stored(parquet_columns(content, name, columns), columns, name, spellings), reading
    layout = find_layout(content, name, columns)
    declared = [label for column in columns.values() for label in (*(column.levels or ()), *column.exclude)]
    layout.refuse_totals([*declared, *(label for known in spellings.values() for label in known)])

    def place(row: int) -> str:
        return f"line {next(islice(layout.rows(), row, None))[0]}"

    table, marks = _convert(split(layout, columns), columns, name, spellings, place, layout.separator)
    pa.default_memory_pool().release_unused()
    decimal_mark = " and ".join(word for mark, word in ((".", "point"), (",", "comma")) if mark in marks)
    return table, reading | layout.reading | {"decimal_mark": decimal_mark or "none"}


def _from_stored(found: Mapping[str, Cells], columns: Mapping[str, Column], name: str, spellings: Spellings) -> Table:
    if not any(map(len, found.values())):
        raise DataError(f"{name} has no rows", "export the table again")
    found = {key: plain(found[key], f"{name}, column `{key}`", numeric=columns[key].numeric) for key in columns}
    return _convert(found, columns, name, spellings, lambda row: f"row {row + 1}", "")[0]


def _convert(
    found: Mapping[str, Cells],
    columns: Mapping[str, Column],
    name: str,
    spellings: Spellings,
    place: Callable[[int], str],
    separator: str,
) -> tuple[Table, set[str | None]]:
    """The table, and the decimal marks used. `separator` is empty unless the cells come from a text file."""

    def fault_in(key: str) -> Fault:
        def fault(row: int, problem: str, help: str) -> DataError:
            if rules.loose(str(found[key][row].as_py())) == rules.loose(key):
                problem, help = "repeats the column's name, like a second header", "keep one header, above all the rows"
            return DataError(f"{name}, column `{key}`: {place(row)} {problem}", help)

        return fault

    written = {
        key: NumberTexts(found[key], column, fault_in(key))
        for key, column in columns.items()
        if column.numeric and found[key].type == pa.string()
    }
    shown = {mark for texts in written.values() for mark in texts.marks}
    values: dict[str, Values] = {}
    marks: set[str | None] = set()
    for key, column in columns.items():
        if key in written:
            numbers, mark = written.pop(key).read(shown, separator)
            values[key] = _checked(numbers, column, fault_in(key))
            marks.add(mark)
        elif column.numeric:
            values[key] = _checked(to_numpy(found[key], np.float64, np.nan), column, fault_in(key))
        else:
            values[key] = _by_distinct_text(found[key], column, spellings.get(key, ()), fault_in(key), bool(separator))
    return Table(values), marks


def _checked(values: Numbers, column: Column, fault: Fault) -> Numbers:
    values[np.isinf(values)] = np.nan
    for code in rules.missing_numbers(column):
        values[values == code] = np.nan
    if column.type == "integer":
        if (broken := np.floor(values) < values).any():
            raise fault(int(broken.argmax()), "has a fraction, where a whole number is declared", rules.IF_MISSING)
        if (huge := np.abs(values) > MAX_INTEGER).any():
            raise fault(int(huge.argmax()), "has a whole number too large to hold exactly", "an ID is `type: label`")
    return values


def _by_distinct_text(cells: Cells, column: Column, known: Sequence[str], row_fault: Fault, guarded: bool) -> Values:
    texts, codes = distinct(cells)

    def fault(position: int, problem: str, help: str) -> DataError:
        return row_fault(int(np.argmax(codes == position)), problem, help)

    if column.type == "boolean":
        return np.array(rules.booleans(texts, column, fault)).take(codes)
    if column.type == "date":
        coded = Coded.of(dates(texts, column, fault))
    else:
        coded = Coded.of(rules.labels(list(map(rules.unguard, texts)) if guarded else texts, column, known, fault))
    return Coded(coded.codes.take(codes), coded.levels)
