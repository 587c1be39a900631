"""A sheet's rows as a person reads them: with merged labels and leading zeros, and without notes beside the table.

What would pass for data but may not be, such as a note or a mean below the table, is refused. No message quotes a cell.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from prespec.errors import DataError
from prespec.tables.cells import loose, padded, typed_text
from prespec.tables.declarations import Column
from prespec.tables.extents import Place, Span
from prespec.tables.layout import TOTAL

_SUMMARY = re.compile(
    r"(n|count|min(imum)?|max(imum)?|range|s\.?[de]\.?|sem|cv|std?\.? ?dev|standard (deviation|error)):?"
)
_NOTE = re.compile(r"[*#\u2020]|(notes?|source|nb)\b|\S+\s+\S+\s+\S", re.IGNORECASE)
_PADDING = re.compile(r'((?:"[^"]*"|\\.|-)*)(00+)')


@dataclass(frozen=True, repr=False)
class Looks:
    """What a sheet shows besides its values."""

    merged: Sequence[Span]
    formats: Mapping[Place, str] | None
    """Those that pad a number or make it a percentage. None if the file's formats are not read."""
    sums: Collection[Place]
    """Formulas that sum up their own column."""


class Body:
    """The rows below a header, which are edited in place. `columns` holds the declared ones, by position."""

    def __init__(
        self, rows: list[list[Any]], header: int, columns: Mapping[int, tuple[str, Column]], where: str
    ) -> None:
        self._rows, self._header, self._columns, self._where = rows, header, columns, where
        self._named = [place for place, cell in enumerate(rows[header]) if _filled(cell)]
        self._labels = [place for place, (_, column) in columns.items() if column.type == "label"]
        self._known = {loose(label) for _, one in columns.values() for label in (*(one.levels or ()), *one.exclude)}
        self._used = dict.fromkeys(at for at in range(header + 1, len(rows)) if any(map(_filled, self._cells(at))))

    def settle(self, looks: Looks) -> None:
        self._clear_margins()
        for span in looks.merged:
            self._unmerge(span)
        self._refuse_summaries(looks.sums)
        self._refuse_notes()
        if looks.formats is None:
            self._refuse_lost_zeros()
        else:
            self._pad(looks.formats)
            self._refuse_mixed_percentages(looks.formats)

    def _cells(self, at: int) -> Iterator[Any]:
        return map(self._rows[at].__getitem__, self._named)

    def _declared(self, at: int) -> bool:
        return any(loose(typed_text(cell)) in self._known for cell in self._cells(at) if isinstance(cell, str))

    def _fault(self, at: int, place: int | None, problem: str, help: str) -> DataError:
        column = "" if place is None else f", {self._columns[place][0]}"
        return DataError(f"{self._where}{column}: row {at + 1} {problem}", help)

    def _clear_margins(self) -> None:
        """A note beside the table makes no row. A row name does, as pandas and R write one for every row."""
        left = self._named[0] - 1
        row_names = left >= 0 and all(_filled(self._rows[at][left]) for at in self._used)
        for at in range(self._header + 1, len(self._rows)):
            if at not in self._used and not (row_names and isinstance(self._rows[at][left], int | float)):
                self._rows[at] = [""] * len(self._rows[at])

    def _unmerge(self, span: Span) -> None:
        (top, left), (bottom, right) = span
        if bottom < self._header or top >= len(self._rows) or left >= len(self._rows[top]):
            return
        covered = [place for place in self._columns if left <= place <= right]
        below = [at for at in range(max(top, self._header) + 1, min(bottom + 1, len(self._rows))) if at in self._used]
        if top <= self._header:
            beside = covered and any(any(map(_filled, self._rows[at][left + 1 : right + 1])) for at in self._used)
            if beside or any(_filled(self._rows[at][place]) for at in below for place in self._columns):
                problem = "has merged cells, like a header of two rows"
                raise self._fault(self._header, None, problem, "give each column a name of its own, in one row")
        elif covered and _filled(value := self._rows[top][left]):
            across = any(left < place <= right for place in self._named)
            if across or (below and self._columns[covered[0]][1].role == "outcome"):
                help = "unmerge them, and give each cell its own value or leave it empty; remove a heading or a note"
                raise self._fault(top, covered[0], "has merged cells, which could be one value or several", help)
            for at in below:
                self._rows[at][left] = value

    def _refuse_summaries(self, sums: Collection[Place]) -> None:
        found = [at for at, place in sums if at in self._used and place in self._named]
        rows = list(self._used)
        firsts = [str(next(filter(_filled, self._cells(at)), "")).strip().lower() for at in rows]
        end = len(rows)
        while end and (_is_total(firsts[end - 1]) or _SUMMARY.fullmatch(firsts[end - 1])):
            end -= 1
        tail, above = firsts[end:], set(firsts[:end])
        # A lone row of totals is left to the rule for text files, which knows a panel's features too.
        if any(map(_is_total, set(tail) - above)) and (len(tail) > 1 or not TOTAL.fullmatch(tail[0].encode())):
            found += [at for at, word in zip(rows[end:], tail, strict=True) if word not in above]
        if found := [at for at in found if not self._declared(at)]:
            help = "remove it, or declare its label under `exclude`"
            raise self._fault(min(found), None, "looks like a row of totals or averages", help)

    def _refuse_notes(self) -> None:
        """A lone cell that is set apart or reads as prose, or a row that is set apart and has no label."""
        lone = {}
        for at in self._used if len(self._named) > 1 else ():
            filled = (place for place in self._named if _filled(self._rows[at][place]))
            if (place := next(filled, None)) is not None and next(filled, None) is None:
                lone[at] = place
        whole = [self._rows[at] for at in self._used if at not in lone]
        usual = {place: {str(row[place]) for row in whole} for place in set(lone.values())}
        words = {place: max((len(text.split()) for text in texts), default=0) for place, texts in usual.items()}
        for at in list(self._used)[1:]:
            apart = at - 1 not in self._used
            if at in lone:
                text = str(cell := self._rows[at][lone[at]])
                prose = bool(_NOTE.match(text)) and not hasattr(cell, "value") and len(text.split()) > words[lone[at]]
                doubt = (apart or prose) and not (isinstance(cell, str) and text in usual[lone[at]])
            else:
                doubt = apart and bool(self._labels) and not any(_filled(self._rows[at][one]) for one in self._labels)
            if doubt and not self._declared(at):
                help = "remove it; if it is data, write `NA` in its empty cells"
                raise self._fault(at, None, "looks like a note or a summary, not like a row of the table", help)

    def _pad(self, formats: Mapping[Place, str]) -> None:
        for (at, place), format in formats.items():
            if at in self._used and place in self._labels and (text := shown(self._rows[at][place], format)):
                self._rows[at][place] = padded(typed_text(self._rows[at][place]), text, self._columns[place][1])

    def _refuse_lost_zeros(self) -> None:
        for place in self._labels:
            cells = {at: self._rows[at][place] for at in self._used}
            texts = {cell.strip() for cell in cells.values() if isinstance(cell, str)}
            bare = {text.lstrip("0") for text in texts if text.startswith("0")}
            for at, cell in cells.items() if bare else ():
                if isinstance(cell, int | float) and typed_text(cell) in bare:
                    problem = "has a number that another row has as text, with leading zeros"
                    raise self._fault(at, place, problem, "store the whole column as text, or save it as xlsx")

    def _refuse_mixed_percentages(self, formats: Mapping[Place, str]) -> None:
        shares = {
            (at, place)
            for (at, place), format in formats.items()
            if "%" in format and at in self._used and place in self._columns
        }
        for place in sorted({place for _, place in shares if self._columns[place][1].numeric}):
            codes = set(map(loose, self._columns[place][1].missing))
            for at in self._used:
                cell = self._rows[at][place]
                large = isinstance(cell, int | float) and abs(cell) > 1
                if large and (at, place) not in shares and typed_text(cell) not in codes:
                    problem = "has a plain number above 1, where other rows have percentages"
                    raise self._fault(at, place, problem, "give the whole column one format; 15% is stored as 0.15")


def shown(cell: Any, format: str) -> str | None:
    """A whole number under a format such as `000` or `"P"000`."""
    if (found := _PADDING.fullmatch(format)) and (digits := typed_text(cell)).isdigit() and not isinstance(cell, str):
        return re.sub(r'["\\]', "", found[1]) + digits.zfill(len(found[2]))
    return None


def _is_total(word: str) -> bool:
    return word == "median" or bool(TOTAL.fullmatch(word.encode()))


def _filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())
