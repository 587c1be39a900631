"""The form in which a lock keeps its copy of a table: JSON, one row a line.

A copy holds what was read, not how the file spelt it. So line ends, separators and undeclared columns never reach a
lock's digest, and opening a copy involves no reading rules that a later release could change.
"""

import codecs
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from prespec.errors import DataError
from prespec.tables.declarations import Dataset
from prespec.tables.panels import FrozenPanel
from prespec.tables.unpacking import to_utf8

if TYPE_CHECKING:
    from prespec.tables.table import Table

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def freeze_columns(columns: Mapping[str, Sequence[Any]]) -> bytes:
    rows = ",\n".join(map(_encode, zip(*columns.values(), strict=True)))
    return f'{{"columns":{_encode(list(columns))},"rows":[\n{rows}\n]}}\n'.encode()


def thaw(content: bytes) -> dict[str, tuple[Any, ...]]:
    """The cells of a frozen table, by column."""
    table = json.loads(content)
    return dict(zip(table["columns"], zip(*table["rows"], strict=True), strict=True))


def freeze_panel(panel: FrozenPanel) -> bytes:
    weights = {} if panel.weights is None else {"rank_weight": panel.weights}
    return freeze_columns({"feature": panel.features, "frozen_direction": panel.directions, **weights})


def thaw_panel(content: bytes) -> FrozenPanel:
    columns = thaw(content)
    return FrozenPanel(columns["feature"], columns["frozen_direction"], columns.get("rank_weight"))


def freeze_dataset(table: "Table", dataset: Dataset) -> bytes:
    from prespec.tables.ordering import in_canonical_order

    read = dataset.as_read
    ordered = in_canonical_order(table, read)
    return freeze_columns({name: ordered.cells(name) for name in read.declared})


def thaw_dataset(content: bytes, dataset: Dataset) -> "Table":
    import numpy as np

    from prespec.tables.table import Coded, Table

    columns = thaw(content)
    return Table(
        {
            name: Coded.of(columns[name]) if column.type in ("label", "date") else np.array(columns[name], float)
            for name, column in dataset.as_read.declared.items()
        }
    )


def freeze_document(content: bytes) -> bytes:
    """Text gets LF line ends and no byte-order mark, as git and editors change those. Anything else is kept as is."""
    if content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with suppress(DataError):
            content = to_utf8(content, "")[0]
    binary = b"\0" in content or content.startswith(b"%PDF")
    return content if binary else content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
