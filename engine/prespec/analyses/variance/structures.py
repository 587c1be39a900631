"""Read a component's graph or precision matrix into the form that a lock keeps. These files are public."""

import csv
import re

from prespec.errors import DataError, UsageError
from prespec.tables.cells import number
from prespec.tables.freezing import freeze_columns, thaw
from prespec.tables.unpacking import unpack

MAX_LEVELS = 5000


def _numbers(content: bytes, name: str) -> list[list[float]]:
    """The rows of numbers. Titles, a header and row names are passed over."""
    text, reading = unpack(content, name)
    if reading["format"] != "text":
        raise DataError(f"{name} must be a text file")
    lines = [(line, cells) for line, cells in enumerate(text.decode().splitlines(), 1) if cells.strip(" \t,;")]
    separator = next((mark for mark in ";\t," if lines and mark in lines[-1][1]), " ")
    mark = "," if separator != "," and any("," in cells for _, cells in lines[-100:]) else "."
    rows: list[list[float]] = []
    named = False
    for line, cells in lines:
        try:
            fields = next(
                csv.reader(
                    [re.sub(r"\s+", " ", cells.strip()) if separator == " " else cells.rstrip(f" {separator}")],
                    delimiter=separator,
                )
            )
        except csv.Error:
            raise DataError(f"{name}: line {line} cannot be split into numbers") from None
        values = [number(field, mark) for field in fields[named:]]
        if None not in values and values:
            rows.append([value for value in values if value is not None])
        elif rows:
            raise DataError(f"{name}: line {line} holds something that is not a number")
        else:
            named = not fields[0].strip()  # as R writes a table with row names
    if not rows:
        raise DataError(f"{name} holds no numbers")
    return rows


def _checked(name: str, model: str, size: int, **structure: object) -> None:
    from prespec.stats.variance.components import check_structure

    if size > MAX_LEVELS:
        raise DataError(f"{name} has {size:,} levels, and the limit is {MAX_LEVELS:,}")
    try:
        check_structure(model, size=size, **structure)  # type: ignore[arg-type]
    except UsageError as error:
        raise DataError(f"{name}: {error.message}", error.help) from None


def freeze_graph(content: bytes, name: str) -> bytes:
    """From a table of edges, or a neighbour list: the number of nodes, then a line each of node, degree, neighbours."""
    import numpy as np

    rows = _numbers(content, name)
    if any(value != int(value) or not 0 <= value <= 1e9 for row in rows for value in row):
        raise DataError(f"{name} must number its nodes with whole numbers from 1")
    if len(rows[0]) == 1:
        size, lists = int(rows[0][0]), rows[1:]
        if len(lists) != size or any(len(row) < 2 or len(row) != 2 + row[1] for row in lists):
            raise DataError(
                f"{name} is not a neighbour list", "give the number of nodes, then for each: node, degree, neighbours"
            )
        pairs = {(int(row[0]), int(other)) for row in lists for other in row[2:]}
        if one_way := sorted((i, j) for i, j in pairs if (j, i) not in pairs):
            raise DataError(f"{name}: node {one_way[0][0]} lists {one_way[0][1]} as a neighbour, but not the reverse")
    elif all(len(row) == 2 for row in rows):
        pairs = {(int(i), int(j)) for i, j in rows}
        size = max(map(max, pairs))
    else:
        raise DataError(
            f"{name} is neither a table of edges nor a neighbour list", "give two nodes, `i` and `j`, on each line"
        )
    if not pairs or min(map(min, pairs)) < 1:
        raise DataError(f"{name} must have edges, between nodes numbered from 1")
    edges = sorted({(min(pair), max(pair)) for pair in pairs})
    _checked(name, "besag", size, edges=np.array(edges) - 1)
    return freeze_columns({"i": [i for i, _ in edges], "j": [j for _, j in edges]})


def freeze_precision(content: bytes, name: str) -> bytes:
    import numpy as np

    rows = _numbers(content, name)
    if any(len(row) != len(rows) for row in rows):
        raise DataError(f"{name} is not square: it has {len(rows):,} rows of numbers, and not as many in each")
    _checked(name, "generic0", len(rows), precision=np.array(rows))
    return freeze_columns({str(place): column for place, column in enumerate(zip(*rows, strict=True), 1)})


def thaw_rows(content: bytes) -> list[tuple[float, ...]]:
    return list(zip(*thaw(content).values(), strict=True))
