"""The codes that a clone puts in place of labels, by which it can also be known."""

import re
from collections.abc import Iterable

_LETTERS = {"treatment": "trt", "design": "D", "id": "I", "text": "T", "feature": "F"}


def _stem(column: str, role: str) -> str:
    return f"{column}_{_LETTERS.get(role, 'L')}"


def alias(column: str, role: str, number: int, width: int) -> str:
    return f"{_stem(column, role)}{number:0{width}}"


def holds_alias(column: str, role: str, labels: Iterable[str]) -> bool:
    return any(map(re.compile(rf"{re.escape(_stem(column, role))}[0-9]{{3,}}").fullmatch, labels))
