"""Gene names that a spreadsheet turned into dates, as `SEPT2` into `2-Sep` (Ziemann, Eren and El-Osta, 2016)."""

import datetime
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from prespec.tables.dates import MONTHS, calendar_days

# By month: how such genes are spelt, and the highest number among them.
_FAMILIES = {2: ("FEB", 11), 3: ("MARCH", 11), 4: ("APR", 3), 9: ("SEPT", 15), 10: ("OCT", 11), 11: ("NOV", 2)}
_FAMILIES |= {12: ("DEC", 2)}
_MONTH = MONTHS | {"mrz": "3", "mär": "3", "okt": "10", "dez": "12", "marchf": "3", "mtarc": "3", "septin": "9"}
_DAY_ZERO = datetime.date(1899, 12, 30)
_SERIAL = re.compile(r"([34][0-9]{4}|5[0-4][0-9]{3})(?:[.,]0+)?")  # the years 1982 to 2050

HELP = "import the gene names as text, from a copy that no spreadsheet has saved"


def _dates_in(label: str) -> set[tuple[int, int]]:
    """Each month and number that the label could have been made from."""
    label = label.lower()
    if short := re.fullmatch(r"(?P<n>[0-9]{1,2})[-./ ]+(?P<month>[a-zä]+)\.?(?:[-./ ][0-9]{2})?", label) or (
        re.fullmatch(r"(?P<month>[a-zä]+)\.?[-/ ](?P<n>0[0-9]|[1-9][0-9])", label)
    ):
        return {(int(_MONTH[short["month"]]), int(short["n"]))} if short["month"] in _MONTH else set()
    days = []
    if serial := _SERIAL.fullmatch(label):
        days = [_DAY_ZERO + datetime.timedelta(int(serial[1]))]
    elif label[:1].isdigit() and not label.isdigit():
        with suppress(ValueError):
            whole_year = re.sub(r"^([0-9]{1,2}[/.][0-9]{1,2}[/.])([0-9]{2})$", r"\g<1>20\2", label)
            days = [datetime.date.fromisoformat(day) for day in calendar_days(whole_year) if day]
    # Where the month comes first in a date, `SEPT2` can also become September 2002.
    return {(day.month, day.day) for day in days} | {(day.month, day.year % 100) for day in days if day.day == 1}


def lost_to_dates(absent: Iterable[str], labels: Iterable[str]) -> list[str]:
    """The absent features whose date stands among the labels."""
    genes = {
        feature: (int(_MONTH[gene[1]]), int(gene[2]))
        for feature in absent
        if (gene := re.fullmatch(r"([a-z]+)-?([0-9]{1,2})", feature.lower())) and gene[1] in _MONTH
    }
    dates = {date for label in labels for date in _dates_in(label)} if genes else set()
    return [feature for feature, date in genes.items() if date in dates]


def first_date(features: Sequence[str]) -> tuple[int, str] | None:
    """The position of the first feature that is a gene's date, and that gene. Numbers among numbers are IDs."""
    genes = {at: gene for at, feature in enumerate(features) if (gene := _gene_of(feature))}
    numbers = {at for at, feature in enumerate(features) if feature.isdigit()}
    are_ids = len(numbers) == len(features) or not numbers <= genes.keys()
    return next(((at, gene) for at, gene in genes.items() if not (are_ids and at in numbers)), None)


def _gene_of(label: str) -> str | None:
    if re.fullmatch(r"[A-Za-z]+-[1-9][0-9]", label) and not label.istitle():  # `SEP-15` is as a person writes it
        return None
    known = (date for date in sorted(_dates_in(label)) if date[0] in _FAMILIES)
    return next((f"{_FAMILIES[month][0]}{n}" for month, n in known if 0 < n <= _FAMILIES[month][1]), None)
