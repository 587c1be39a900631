"""Put codes in place of labels, and placeholders in place of dropped columns.

Codes go to labels by a random permutation, so neither a code nor the order of the codes tells which label it hides.
"""

import math
from collections.abc import Mapping
from datetime import date, timedelta
from itertools import count, islice

import numpy as np

from prespec.custody.actions import Handling
from prespec.tables.aliases import alias
from prespec.tables.cells import number_text
from prespec.tables.declarations import Column
from prespec.tables.table import Coded, Table, Values

Maps = dict[str, dict[str, str]]
"""By column, the clone's label for each real one."""


def as_labels(values: Values) -> Coded:
    return values if isinstance(values, Coded) else Coded.of([number_text(v) or None for v in values.tolist()])


def label_maps(table: Table, handlings: Mapping[str, Handling], rng: np.random.Generator) -> Maps:
    maps = {}
    for name, how in handlings.items():
        if how.aliased:
            labels = list(as_labels(table.columns[name]).counts())
            hidden = [label for label in labels if label not in how.public]
            codes = _codes(name, how.column, len(hidden), how.public)
            maps[name] = {label: label for label in sorted(how.public)} | _dealt(hidden, codes, rng)
        elif how.action == "scramble" and how.column.role == "treatment":
            labels = list(as_labels(table.columns[name]).counts())
            maps[name] = _dealt(labels, labels, rng)
    return maps


def relabel(values: Values, labels: Mapping[str, str]) -> Values:
    coded = as_labels(values)
    renamed = Coded.of([*(labels.get(level) for level in coded.levels), None])[coded.codes]
    if isinstance(values, Coded):
        return renamed
    return np.array([*map(float, renamed.levels), np.nan])[renamed.codes]


def placeholders(name: str, column: Column, rows: int, rng: np.random.Generator) -> Values:
    """Cells that follow from the declaration alone, so that the spec still reads the column."""
    if column.type in ("label", "date"):
        labels = column.levels or _codes(name, column, 3, frozenset(column.exclude))
        return Coded.of(labels)[rng.integers(len(labels), size=rows)]
    if column.type == "boolean":
        return rng.integers(2, size=rows).astype(np.float64)
    low, high = column.range or (None, None)
    low = low if low is not None else 0 if high is None else high - 100
    high = low + 100 if high is None else high
    if column.type == "integer":
        return np.floor(rng.uniform(math.ceil(low), math.floor(high) + 1, rows))
    return np.clip(rng.uniform(low, high, rows).round(3), low, high)


def _dealt(labels: list[str], codes: list[str], rng: np.random.Generator) -> dict[str, str]:
    return {labels[position]: code for position, code in zip(rng.permutation(len(labels)), codes, strict=True)}


def _codes(name: str, column: Column, n: int, taken: frozenset[str]) -> list[str]:
    low = (column.range or (None, None))[0]
    first, width = 1 if low is None else math.ceil(low), max(3, len(str(n + len(taken))))

    def code(number: int) -> str:
        if column.type == "date":
            return (date(1800, 1, 1) + timedelta(number)).isoformat()
        if column.type == "label":
            return alias(name, column.role, number + 1, width)
        return str(number if column.type == "boolean" else first + number)

    used = {label.casefold() for label in (*taken, *column.missing)}
    return list(islice((text for text in map(code, count()) if text.casefold() not in used), n))
