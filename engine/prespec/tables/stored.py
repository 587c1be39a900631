"""Typed columns, from Parquet or a statistics package, as the text or numbers that a CSV would hold.

Arrow's errors can quote a cell, so none is shown or chained.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prespec.errors import DataError
from prespec.tables.arrays import Cells, strings, to_numpy
from prespec.tables.cells import number_text
from prespec.tables.declarations import Column
from prespec.tables.labelled import LabelledFile
from prespec.tables.layout import locate
from prespec.tables.unpacking import MAX_BYTES, Reading, too_large

MAX_CELLS = MAX_BYTES // 8  # a few bytes of Parquet can stand for any number of equal cells

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_ARROW_ERRORS = (pa.ArrowException, OSError, ValueError, TypeError, OverflowError)


class ParquetFile:
    by_label: Sequence[str] = ()

    def __init__(self, content: bytes, name: str) -> None:
        self._content, self._name, self.header = content, name, _parquet_header(content, name)

    def columns(
        self, declared: Mapping[str, Column], spellings: Mapping[str, Sequence[str]], optional: Collection[str] = ()
    ) -> dict[str, Cells]:
        return _parquet_columns(self._content, self._name, [key for key in declared if key not in optional], optional)


StoredFile = ParquetFile | LabelledFile


def stored_file(content: bytes, name: str, reading: Reading) -> StoredFile:
    format = str(reading["format"])
    return ParquetFile(content, name) if format == "parquet" else LabelledFile(content, name, format)


def _parquet_header(content: bytes, name: str) -> list[str]:
    import pyarrow.parquet as pq

    with suppress(*_ARROW_ERRORS):
        return list(pq.ParquetFile(pa.BufferReader(content)).schema_arrow.names)
    raise _damaged(name)


def _damaged(name: str) -> DataError:
    return DataError(f"{name} is a Parquet file that is cut short or damaged", "copy or export it again")


def _parquet_columns(
    content: bytes, name: str, required: Collection[str], optional: Collection[str] = ()
) -> dict[str, Cells]:
    import pyarrow.parquet as pq

    with suppress(*_ARROW_ERRORS):
        file = pq.ParquetFile(pa.BufferReader(content))
        header, metadata = file.schema_arrow.names, file.metadata
        wanted = {column: header[at] for column, at in locate(header, required, optional, name).items()}
        groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
        if sum(group.num_rows for group in groups) * len(wanted) > MAX_CELLS:
            raise DataError(f"{name} holds more than the limit of {MAX_CELLS:,} declared cells", "leave out some rows")
        chunks, paths = (group.column(at) for group in groups for at in range(group.num_columns)), set(wanted.values())
        if sum(chunk.total_uncompressed_size for chunk in chunks if chunk.path_in_schema in paths) > MAX_BYTES:
            raise too_large(name)
        # One long text can be stored once for millions of rows, so texts are measured before they are spelt out.
        coded = [field.name for field in file.schema_arrow if field.name in paths and field.type in _TEXT_TYPES]
        table = pq.ParquetFile(pa.BufferReader(content), read_dictionary=coded).read(list(wanted.values()))
        if sum(_spelt_out_bytes(chunk) for column in table.columns for chunk in column.chunks) > MAX_BYTES:
            raise too_large(name)
        return {column: table[stored] for column, stored in wanted.items()}
    raise _damaged(name)


def plain(cells: Cells, where: str, *, numeric: bool) -> Cells:
    """A column as strings, or as float64 if it is stored as numbers and declared `numeric`."""
    with suppress(*_ARROW_ERRORS):
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        kind = cells.type
        if pa.types.is_floating(kind) or (numeric and pa.types.is_decimal(kind)):
            # Through text, a single-precision 0.1 stays 0.1, and still equals a `missing` code or a range's end.
            cells = cells if kind == pa.float64() else cells.cast(pa.string()).cast(pa.float64())
            return cells if numeric else strings(map(number_text, to_numpy(cells, np.float64, np.nan).tolist()))
        if numeric and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
            return cells.cast(pa.float64(), safe=False)
        if not pa.types.is_duration(kind):  # which would lose its unit
            cells = cells.cast(pa.string())
            cells.validate(full=True)
            if pa.types.is_timestamp(kind) or pa.types.is_decimal(kind):
                return pc.replace_substring_regex(cells, r"(?: 00:00:00)?(?:\.0+)?$", "", max_replacements=1)
            return cells
    raise DataError(f"{where} is not stored as text, numbers, booleans or dates", "convert it to one of these")


def _spelt_out_bytes(chunk: Cells) -> int:
    if pa.types.is_dictionary(chunk.type) and chunk.type.value_type in _TEXT_TYPES:
        return int(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices), min_count=0).as_py())
    return int(chunk.nbytes)
