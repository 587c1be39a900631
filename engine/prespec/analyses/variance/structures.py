"""Read a component's graph or precision matrix into the form that a lock keeps. These files are public."""

import csv
from itertools import dropwhile

from prespec.errors import DataError, UsageError
from prespec.tables.cells import clean, number
from prespec.tables.freezing import freeze_columns, thaw
from prespec.tables.unpacking import unpack

MAX_LEVELS = 5000


def _fields(content: bytes, name: str) -> tuple[list[tuple[int, list[str]]], str]:
    """Each filled line's number and fields, and the decimal mark."""
    text, reading = unpack(content, name)
    if reading["format"] == "workbook":
        from prespec.tables.workbooks import only_sheet

        return only_sheet(text, name), "."
    if reading["format"] != "text":
        raise DataError(f"{name} must be a text file or a workbook")
    lines = [(line, cells) for line, cells in enumerate(text.decode().splitlines(), 1) if cells.strip(" \t,;")]
    separator = next((mark for mark in ";\t," if lines and mark in lines[-1][1]), " ")
    trimmed = (" ".join(cells.split()) if separator == " " else cells.rstrip(f" {separator}") for _, cells in lines)
    try:
        split = [
            (line, next(csv.reader([cells], delimiter=separator)))
            for (line, _), cells in zip(lines, trimmed, strict=True)
        ]
    except csv.Error:
        raise DataError(f"{name} cannot be split into numbers") from None
    return split, "," if separator != "," and any("," in cells for _, cells in lines[-100:]) else "."


def _numbers(lines: list[tuple[int, list[str]]], mark: str, name: str) -> list[list[float]]:
    rows = []
    for line, fields in lines:
        rows.append([value for field in fields if (value := number(field, mark)) is not None])
        if len(rows[-1]) < len(fields):
            raise DataError(f"{name}: line {line} holds something that is not a number")
    if not rows:
        raise DataError(f"{name} holds no numbers")
    return rows


def _matrix(content: bytes, name: str) -> tuple[list[list[float]], list[str]]:
    """A square table's rows and its names, if any. Its width tells the table from a title, a header and row names."""
    lines, mark = _fields(content, name)
    if not lines:
        raise DataError(f"{name} holds no numbers")
    width = len(lines[-1][1])
    above = [fields for _, fields in lines[-width:]]
    # With row names there is one more field than rows, so the line above them is a header, or there is none.
    header = (
        len(above) < width or len(above[0]) < width or not above[0][0].strip() or number(above[-1][0], mark) is None
    )
    named = width > 1 and header
    size = width - named
    body, before = lines[-size:], [fields for _, fields in lines[:-size]]
    numeric = [fields for fields in before if all(number(field, mark) is not None for field in fields)]
    counting = [[str(place + start) for place in range(size)] for start in (0, 1)]
    if len(body) < size or any(len(fields) != width for _, fields in body) or any(f not in counting for f in numeric):
        raise DataError(f"{name} is not a square table of numbers")
    rows = _numbers([(line, fields[named:]) for line, fields in body], mark, name)
    headers = [[clean(field) for field in fields[-size:]] for fields in before if len(fields) in (size, size + 1)]
    names = (
        [clean(fields[0]) for _, fields in body]
        if named
        else next((h for h in headers if len(set(h) - {""}) == size), [])
    )
    # Otherwise a gap in the first cell would make the first row and column pass for names.
    two_headers = sum(len(fields) == width for fields in before) > 1
    if named and number(names[-1], mark) is not None and (two_headers or names not in (*headers, *counting)):
        raise DataError(f"{name} is not a square table of numbers", "look for an empty cell")
    return rows, names if len(set(names)) == size else []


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

    lines, mark = _fields(content, name)
    rows = _numbers(
        list(dropwhile(lambda line: all(number(field, mark) is None for field in line[1]), lines)), mark, name
    )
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

    rows, names = _matrix(content, name)
    _checked(name, "generic0", len(rows), precision=np.array(rows))
    if not names or names == [str(place) for place in range(len(rows))]:
        names = [str(place + 1) for place in range(len(rows))]
    return freeze_columns(dict(zip(names, zip(*rows, strict=True), strict=True)))


def thaw_rows(content: bytes) -> list[tuple[float, ...]]:
    return list(zip(*thaw(content).values(), strict=True))
