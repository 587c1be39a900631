"""Dates as people write them, read as `YYYY-MM-DD`. A time of day is dropped, and nothing is guessed."""

import datetime
import re
from collections.abc import Sequence

from prespec.tables.cells import IF_MISSING, Fault, missing_test, spaced
from prespec.tables.declarations import Column

# Not `calendar.month_name`, which follows the machine's locale.
_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:end]: str(month) for month, name in enumerate(_NAMES.split(), 1) for end in (3, 4, None)}
_TIME = re.compile(r"(?:t|,? |:)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_USE_ISO = "write dates as YYYY-MM-DD"


def dates(texts: Sequence[str], column: Column, fault: Fault) -> list[str | None]:
    """Dates, with None where a cell is missing. One that fits only one order of day and month settles the column."""
    missing = missing_test(column)
    readings: dict[int, tuple[str | None, str | None]] = {}
    orders = {0, 1}
    for position, text in enumerate(texts):
        if missing(text):
            continue
        readings[position] = both = calendar_days(text)
        if not any(both):
            raise fault(position, f"{_shape(_day_alone(text))}, where a date is declared", f"{_USE_ISO}; {IF_MISSING}")
        if not (orders := {order for order in orders if both[order]}):
            raise fault(position, "and an earlier one disagree on whether the day or the month comes first", _USE_ISO)
    for position, (day_first, month_first) in readings.items():
        if len(orders) == 2 and day_first != month_first:
            raise fault(position, "is ambiguous: no date shows whether the day or the month comes first", _USE_ISO)
    found = {position: both[min(orders)] for position, both in readings.items()}
    codes = set(column.missing)
    return [None if (date := found.get(position)) in codes else date for position in range(len(texts))]


def _day_alone(text: str) -> str:
    return _WEEKDAY.sub("", _TIME.sub("", spaced(text).lower()))


def calendar_days(text: str) -> tuple[str | None, str | None]:
    """The date that a text spells if the day comes first, and if the month does."""
    text = _day_alone(text)
    if re.fullmatch(r"\d{8}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    parts = re.findall(r"\d+|[^-/., \d]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text))
    if len(parts) != 3:
        return None, None
    first, second, third = parts
    if first in MONTHS:
        return (_iso(third, first, second),) * 2
    if len(first) == 4:
        return (_iso(first, second, third),) * 2
    if second in MONTHS:
        return (_iso(third, second, first),) * 2
    return _iso(third, second, first), _iso(third, first, second)


def _iso(year: str, month: str, day: str) -> str | None:
    try:
        return datetime.date(int(year), int(MONTHS.get(month, month)), int(day)).isoformat() if len(year) == 4 else None
    except (ValueError, OverflowError):
        return None


def _shape(text: str) -> str:
    if re.fullmatch(r"\d\d?[-/. ]?(?:\d\d?[-/. ]|[a-z]+[-/. ]?)\d\d", text):
        return "has a year of two digits, which could be in any century"
    if re.fullmatch(r"\d+(?:[.,]\d+)?", text):
        return "has a plain number, like a spreadsheet's count of days"
    return "has something that is not a day of the calendar"
