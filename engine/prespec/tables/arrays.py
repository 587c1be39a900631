"""Between Arrow, numpy and Python without pandas, which `pa.array`, `pa.scalar` and `to_numpy` all import."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prespec.tables.table import Mask

Cells = Any
"""An Arrow array, chunked or not."""


def to_numpy(cells: Cells, dtype: type[np.generic], null: float = 0) -> NDArray[Any]:
    """A copy of an array whose Arrow type matches `dtype`."""
    values, at = np.empty(len(cells), dtype), 0
    for chunk in getattr(cells, "chunks", [cells]):
        if size := len(chunk):
            part = values[at : at + size]
            part[:] = np.frombuffer(chunk.buffers()[1], dtype, size, chunk.offset * values.itemsize)
            if chunk.null_count:
                part[to_mask(chunk.is_null())] = null
            at += size
    return values


def to_mask(flags: Cells) -> Mask:
    return to_numpy(flags.cast(pa.uint8()), np.uint8).view(np.bool_)


def keep(cells: Cells, rows: Mask) -> Cells:
    bits = pa.py_buffer(np.packbits(rows, bitorder="little"))
    return cells.filter(pa.Array.from_buffers(pa.bool_(), len(rows), [None, bits]))


def strings(texts: Iterable[str]) -> Cells:
    encoded = [text.encode() for text in texts]
    offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int32)
    return pa.Array.from_buffers(
        pa.string(), len(encoded), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    )


def matches(cells: Cells, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def distinct(cells: Cells) -> tuple[list[str], NDArray[np.int32]]:
    """The texts that occur, in order of first occurrence, and each cell's position among them. A null is empty."""
    if not len(cells):  # where `combine_chunks` would call `pa.array`
        return [], np.empty(0, np.int32)
    encoded = cells.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    texts = encoded.dictionary.to_pylist()
    return texts + [""] * bool(encoded.null_count), to_numpy(encoded.indices, np.int32, len(texts))
