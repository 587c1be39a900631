"""Read the declared columns of a dataset, by their declared types. `docs/data-files.md` lists the forms accepted.

No error raised here holds the content of a cell, in its message or in its chain. `levels`, `exclude` and `range` are
not applied: a table that reads but is not what was declared is a matter for the gates.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from types import MappingProxyType

import numpy as np
import pyarrow as pa

from prespec.errors import DataError
from prespec.syntax.model import MAX_INTEGER
from prespec.tables import cells as rules
from prespec.tables.arrays import Cells, distinct, strings, to_numpy
from prespec.tables.cells import Fault
from prespec.tables.dates import dates
from prespec.tables.declarations import Column, Dataset
from prespec.tables.delimited import split
from prespec.tables.layout import Layout, find_layout, locate
from prespec.tables.melting import matrix_columns, refuse_unnamed, with_first_name
from prespec.tables.numeric import NumberTexts
from prespec.tables.steps import Wide
from prespec.tables.stored import StoredFile, plain, stored_file
from prespec.tables.table import Coded, Numbers, Table, Values, looked_up
from prespec.tables.unpacking import Reading, unpack

Spellings = Mapping[str, Sequence[str]]
"""By column, labels that are known besides its `levels`, such as a panel's features."""

_NO_SPELLINGS: Spellings = MappingProxyType({})


def read_dataset(
    content: bytes, dataset: Dataset, *, name: str, spellings: Spellings = _NO_SPELLINGS
) -> tuple[Table, Reading]:
    """A dataset's file, as the table that `dataset.as_read` declares."""
    if dataset.wide:
        return _read_matrix(content, dataset.as_read.declared, dataset.wide, name, spellings, dataset.sheet)
    return read_table(content, dataset.as_read.declared, name=name, spellings=spellings, sheet=dataset.sheet)


def read_table(
    content: bytes,
    columns: Mapping[str, Column],
    *,
    name: str,
    spellings: Spellings = _NO_SPELLINGS,
    sheet: str | None = None,
) -> tuple[Table, Reading]:
    """Read a file of any format, and say how it was read. `name` is only for messages."""
    content, reading = unpack(content, name)
    layout, reading = _open(content, reading, name, columns, spellings, sheet)
    if not isinstance(layout, Layout):
        table = _from_stored(layout.columns(columns, spellings), columns, name, spellings)
        return table, reading | _stored_reading(layout, columns)
    table, marks = _convert(
        split(layout, columns), columns, layout.name, spellings, lambda row, _: _line(layout, row), layout.separator
    )
    pa.default_memory_pool().release_unused()
    return table, reading | _text_reading(layout, marks)


def _open(
    content: bytes,
    reading: Reading,
    name: str,
    columns: Mapping[str, Column],
    spellings: Spellings,
    sheet: str | None,
    matrix: tuple[Wide, Column] | None = None,
) -> tuple[Layout | StoredFile, Reading]:
    first = matrix[0].rows_to if matrix else None
    if reading["format"] == "text":
        layout = find_layout(with_first_name(content, first) if first else content, name, columns)
    elif reading["format"] == "workbook":
        from prespec.tables.workbooks import sheet_layout

        def rest(heading: str) -> Column | None:
            return matrix[1] if matrix and matrix[0].label(_heading(heading)) is not None else None

        layout, found = sheet_layout(content, name, sheet, columns, rest=rest, first=first)
        reading = reading | found
    else:
        return stored_file(content, name, reading), reading
    declared = [label for column in columns.values() for label in (*(column.levels or ()), *column.exclude)]
    layout.refuse_totals([*declared, *(label for known in spellings.values() for label in known)])
    return layout, reading


def _stored_reading(file: StoredFile, declared: Collection[str]) -> Reading:
    """A matrix's columns may bear samples' names, so only declared ones are listed."""
    labelled = sorted({key if key in declared else "the matrix" for key in file.by_label})
    return {"value_labels": ", ".join(labelled)} if labelled else {}


def _line(layout: Layout | None, row: int) -> str:
    return f"{layout.unit} {next(islice(layout.rows(), row, None))[0]}" if layout else f"row {row + 1}"


def _text_reading(layout: Layout, marks: Collection[str | None]) -> Reading:
    decimal_mark = " and ".join(word for mark, word in ((".", "point"), (",", "comma")) if mark in marks)
    return layout.reading | {"decimal_mark": decimal_mark or "none"}


def _read_matrix(
    content: bytes, columns: Mapping[str, Column], wide: Wide, name: str, spellings: Spellings, sheet: str | None
) -> tuple[Table, Reading]:
    """The matrix's cells are read as one column, so that they settle each other's decimal mark and spelling."""
    content, reading = unpack(content, name)
    others = {key: column for key, column in columns.items() if key not in (wide.names_to, wide.values_to)}
    file, reading = _open(content, reading, name, others, spellings, sheet, (wide, columns[wide.values_to]))
    layout, header = file if isinstance(file, Layout) else None, file.header
    labels = matrix_columns(header, locate(header, others, (), name).values(), wide, name)
    positions, heading = list(labels), {wide.names_to: columns[wide.names_to]}
    names = _convert(
        {wide.names_to: strings(labels.values())},
        heading,
        name,
        spellings,
        lambda at, _: f"column {positions[at] + 1}",
        "",
    )[0].labels(wide.names_to)
    refuse_unnamed(names, positions, name)
    found, cells = _matrix_cells(
        file, name, others, {at: header[at] for at in labels}, columns[wide.values_to], spellings
    )
    if not (height := len(cells) // len(labels)):
        raise DataError(f"{name} has no rows", "export the table again")

    def place(at: int, key: str) -> str:
        return _line(layout, at % height) + f", column {positions[at // height] + 1}," * (key == wide.values_to)

    separator, converted = layout.separator if layout else "", others | {wide.values_to: columns[wide.values_to]}
    read, marks = _convert(found | {wide.values_to: cells}, converted, name, spellings, place, separator)
    del found, cells
    pa.default_memory_pool().release_unused()
    column, row = np.divmod(np.arange(height * len(labels)), height)
    long = {key: read.columns[key][row] for key in others}
    long |= {wide.names_to: names[column], wide.values_to: read.columns[wide.values_to]}
    reading |= _text_reading(file, marks) if isinstance(file, Layout) else _stored_reading(file, others)
    return Table({key: long[key] for key in columns}), reading


def _matrix_cells(
    file: Layout | StoredFile,
    name: str,
    others: Mapping[str, Column],
    headings: Mapping[int, str],
    values: Column,
    spellings: Spellings,
) -> tuple[dict[str, Cells], Cells]:
    """The cells of the other columns, and those of the matrix, one column after another."""
    if isinstance(file, Layout):
        keys = {f" {at}": at + file.row_names for at in headings}  # no declared name starts with a space
        found = split(replace(file, positions=file.positions | keys), {**others, **dict.fromkeys(keys, values)})
        parts = [found[key].cast(pa.string()) for key in keys]
    else:
        stored = file.columns({**others, **dict.fromkeys(map(_heading, headings.values()), values)}, spellings)
        found = {key: plain(stored[key], f"{name}, column `{key}`", numeric=others[key].numeric) for key in others}
        parts = [
            plain(stored[_heading(text)], f"{name}, column {at + 1},", numeric=values.numeric)
            for at, text in headings.items()
        ]
        if len({part.type for part in parts}) > 1:
            parts = [part.cast(pa.string()) for part in parts]
    chunks = [chunk for part in parts for chunk in getattr(part, "chunks", [part])]
    return {key: found[key] for key in others}, pa.chunked_array(chunks, parts[0].type)


def _heading(text: str) -> str:
    return rules.unguard(rules.clean(text))


def _from_stored(found: Mapping[str, Cells], columns: Mapping[str, Column], name: str, spellings: Spellings) -> Table:
    if not any(map(len, found.values())):
        raise DataError(f"{name} has no rows", "export the table again")
    found = {key: plain(found[key], f"{name}, column `{key}`", numeric=columns[key].numeric) for key in columns}
    return _convert(found, columns, name, spellings, lambda row, _: _line(None, row), "")[0]


def _convert(
    found: Mapping[str, Cells],
    columns: Mapping[str, Column],
    name: str,
    spellings: Spellings,
    place: Callable[[int, str], str],
    separator: str,
) -> tuple[Table, set[str | None]]:
    """The table, and the decimal marks used. `separator` is empty unless the cells come from a text file."""

    def fault_in(key: str) -> Fault:
        def fault(row: int, problem: str, help: str) -> DataError:
            if rules.loose(str(found[key][row].as_py())) == rules.loose(key):
                problem, help = "repeats the column's name, like a second header", "keep one header, above all the rows"
            return DataError(f"{name}, column `{key}`: {place(row, key)} {problem}", help)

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
        return looked_up(np.array(rules.booleans(texts, column, fault)), codes)
    if column.type == "date":
        coded = Coded.of(dates(texts, column, fault))
    else:
        coded = Coded.of(rules.labels(list(map(rules.unguard, texts)) if guarded else texts, column, known, fault))
    return Coded(looked_up(coded.codes, codes), coded.levels)
