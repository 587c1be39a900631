"""Read a frozen panel. Panels are public, so messages quote them. A text file is read without numpy or Arrow."""

import math
from dataclasses import dataclass

from prespec.errors import DataError
from prespec.tables.cells import clean, decimal_mark, number, unguard
from prespec.tables.declarations import Column
from prespec.tables.genes import HELP, first_date
from prespec.tables.layout import find_layout
from prespec.tables.unpacking import unpack

_WEIGHT = "rank_weight"
_REQUIRED = {"feature": Column(role="feature"), "frozen_direction": Column(role="covariate")}
_OPTIONAL = {_WEIGHT: Column(role="covariate")}


@dataclass(frozen=True)
class FrozenPanel:
    """Features in the file's order, each with its expected sign, and its weight if the file gives weights."""

    features: tuple[str, ...]
    directions: tuple[int, ...]
    weights: tuple[float, ...] | None


def read_panel(content: bytes, *, name: str, sheet: str | None = None) -> FrozenPanel:
    """Read a file of any format. Every feature is a label as written, even `NA`."""
    places, columns, separator = _texts(content, name, sheet)

    def fault(column: str, row: int, problem: str, help: str) -> DataError:
        text = clean(columns[column][row])
        shown = f" (`{text[:80]}`)" if text else ""
        return DataError(f"{name}, column `{column}`: {places[row]}{shown} {problem}", help)

    if dated := first_date([clean(text) for text in columns["feature"]]):
        problem = f"looks like a gene name, such as `{dated[1]}`, that a spreadsheet turned into a date"
        raise fault("feature", dated[0], problem, HELP)

    features: dict[str, int] = {}
    for row, text in enumerate(columns["feature"]):
        if not (feature := unguard(clean(text))):
            raise fault("feature", row, "is empty", "name the feature, or remove the row")
        if (first := features.setdefault(feature, row)) != row:
            raise fault("feature", row, f"repeats {places[first]}", "list each feature once")

    directions, read = [], {text: (number(text, "."), number(text, ",")) for text in set(columns["frozen_direction"])}
    for row, text in enumerate(columns["frozen_direction"]):
        if not (signs := [sign for sign in (1, -1) if sign in read[text]]):
            raise fault("frozen_direction", row, "is not 1 or -1", "write the expected sign of case minus reference")
        directions += signs

    if _WEIGHT not in columns:
        return FrozenPanel(tuple(features), tuple(directions), None)
    mark = decimal_mark(columns[_WEIGHT], (), separator, lambda *where: fault(_WEIGHT, *where)) or "."
    weights = []
    for row, text in enumerate(columns[_WEIGHT]):
        if (weight := number(text, mark)) is None or not 0 < weight < math.inf:
            problem = "is not a positive number" if clean(text) else "is empty"
            raise fault(_WEIGHT, row, problem, "give every feature a weight above 0, or remove the column")
        weights.append(weight)
    return FrozenPanel(tuple(features), tuple(directions), tuple(weights))


def _texts(content: bytes, name: str, sheet: str | None) -> tuple[list[str], dict[str, list[str]], str]:
    """Where each row stands, the columns as text, and the separator."""
    content, reading = unpack(content, name)
    if reading["format"] in ("text", "workbook"):
        if reading["format"] == "text":
            layout = find_layout(content, name, _REQUIRED, _OPTIONAL)
        else:
            from prespec.tables.workbooks import sheet_layout

            layout, _ = sheet_layout(content, name, sheet, _REQUIRED, _OPTIONAL)
        layout.refuse_totals((), "remove it; if it is a feature, make `frozen_direction` the first column")
        rows = list(layout.rows())
        columns = {key: [fields[at] for _, fields in rows] for key, at in layout.positions.items()}
        return [f"{layout.unit} {line}" for line, _ in rows], columns, layout.separator

    from prespec.tables.stored import plain, stored_file

    columns = {
        key: [text or "" for text in plain(cells, f"{name}, column `{key}`", numeric=False).to_pylist()]
        for key, cells in stored_file(content, name, reading).columns(_REQUIRED | _OPTIONAL, {}, _OPTIONAL).items()
    }
    if not columns["feature"]:
        raise DataError(f"{name} has no rows", "list at least one feature")
    return [f"row {row + 1}" for row in range(len(columns["feature"]))], columns, ""
