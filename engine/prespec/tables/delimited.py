"""Split a text table into columns of text, with Arrow.

`Layout.rows` defines what the rows are. Arrow parses the file as it stands only where it must agree with that: it would
let an unclosed quote swallow the rest of the file, and keep a row of empty fields.
"""

import csv
import io
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from prespec.tables.arrays import Cells, distinct, matches, to_mask
from prespec.tables.declarations import Column
from prespec.tables.layout import Layout
from prespec.tables.unpacking import MAX_BYTES, too_large

_BLOCK_BYTES = 1 << 22


def split(layout: Layout, columns: Mapping[str, Column]) -> dict[str, Cells]:
    """The declared columns, with one cell for each of the layout's rows."""
    body = pa.py_buffer(layout.text)[layout.start : _end_of_rows(layout)]
    if layout.text.find(b'"', layout.start) < 0 or _quotes_are_standard(body, layout.separator):
        with suppress(pa.ArrowInvalid):
            found = _parse(body, layout.separator, layout.width, layout.positions, columns, _BLOCK_BYTES)
            if not _has_blank_row(found):
                return found
    rewritten = io.StringIO(newline="")
    positions = list(layout.positions.values())
    csv.writer(rewritten, quoting=csv.QUOTE_ALL).writerows([row[at] for at in positions] for _, row in layout.rows())
    if len(text := rewritten.getvalue().encode()) > MAX_BYTES:
        raise too_large(layout.name)
    in_order = {name: position for position, name in enumerate(layout.positions)}
    return _parse(pa.py_buffer(text), ",", len(in_order), in_order, columns, len(text) + 1)


def _end_of_rows(layout: Layout) -> int:
    """Where the empty rows that spreadsheets leave at the end begin, so that they do not force the slow path."""
    tail = layout.text[-_BLOCK_BYTES:]
    blank = tail[len(tail.rstrip(f" \r\n{layout.separator}".encode())) :]
    return len(layout.text) - len(blank.lstrip(f" {layout.separator}".encode()))


def _parse(
    body: pa.Buffer,
    separator: str,
    width: int,
    positions: Mapping[str, int],
    columns: Mapping[str, Column],
    block_size: int,
) -> dict[str, Cells]:
    coded = pa.dictionary(pa.int32(), pa.string())
    types = {str(at): pa.string() if columns[name].numeric else coded for name, at in positions.items()}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(
            column_names=list(map(str, range(width))), block_size=block_size, use_threads=len(body) > block_size
        ),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=block_size > len(body)),
        pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types), check_utf8=False),
    )
    return dict(zip(positions, table.columns, strict=True))


def _quotes_are_standard(body: pa.Buffer, separator: str) -> bool:
    """Whether every quote that opens a field closes it, on the same line."""
    field = rf'(?:"(?:[^"\r\n]|"")*"| *(?:[^" {separator}\r\n][^{separator}\r\n]*)?)'
    whole = pa.Array.from_buffers(pa.binary(), 1, [None, pa.py_buffer(np.array([0, len(body)], np.int32)), body])
    return bool(matches(whole, rf"{field}(?:[{separator}\r\n]{field})*")[0])


def _has_blank_row(found: Mapping[str, Cells]) -> bool:
    """Whether some row is empty in every declared column, and so may be empty altogether."""
    blank = None
    for cells in sorted(found.values(), key=lambda cells: cells.type == pa.string()):
        if cells.type == pa.string():
            here = ~to_mask(pc.binary_length(pc.utf8_trim_whitespace(cells)).cast(pa.bool_()))
        else:
            texts, codes = distinct(cells)
            if all(map(str.strip, texts)):
                return False
            here = np.array([not text.strip() for text in texts])[codes]
        blank = here if blank is None else blank & here
        if not blank.any():
            return False
    return True
