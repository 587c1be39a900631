"""A workbook's sheet as tab-separated text, one row a line, so that the rules for text tables apply to it.

The parser's errors can quote a cell, so none is shown or chained. Imports nothing numerical.
"""

import csv
import io
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from prespec.errors import DataError, listed
from prespec.tables.cells import IF_MISSING, NO_LABEL, loose, typed_text
from prespec.tables.declarations import Column
from prespec.tables.extents import Archive, Markup, check_extent
from prespec.tables.layout import MAX_HEADER_LINE, Layout, find_layout, likely_header, match_columns
from prespec.tables.sheets import Body, Looks, shown
from prespec.tables.unpacking import MAX_BYTES, ZIP, Reading, extra, too_large

_UNCALCULATED = "#UNCALCULATED"
_ONE_LINE = str.maketrans("\r\n\0", "   ")
_T = TypeVar("_T")


@dataclass(frozen=True, repr=False)
class Sheet:
    name: str
    where: str
    rows: list[list[Any]]
    looks: Looks

    def head(self) -> list[list[str]]:
        return [list(map(_text, row)) for row in self.rows[:MAX_HEADER_LINE]]

    def header(self, required: Collection[str]) -> tuple[int, int]:
        """How many of the columns the best row names, and where that row is."""
        best = (0, False, 0)
        for at, row in enumerate(self.rows[:MAX_HEADER_LINE]):
            texts = list(filter(None, map(_text, row)))
            best = max(best, (len(match_columns(texts, required)), len(texts) > 1, -at))
            if best[:2] == (len(required), True):
                break
        return best[0], -best[2]

    def name_first_column(self, name: str) -> None:
        """R and pandas leave the cell above the row names empty."""
        if not self.header([name])[0] and (at := likely_header(head := self.head())) is not None:
            first = min(column for row in head[at:] for column, text in enumerate(row) if text)
            self.rows[at][first] = self.rows[at][first] or name


class Workbook:
    def __init__(self, content: bytes, name: str) -> None:
        self._calamine = extra("python_calamine", "excel", f"{name} is a workbook")
        self._name, self._size = name, len(content)
        self._archive = self._parsed(lambda: Archive(content, name)) if content.startswith(ZIP) else None
        self.format = self._archive.format if self._archive else "xls"
        self._book = self._parsed(lambda: self._calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)))

    def sheets(self, wanted: str | None) -> Iterable[Sheet]:
        """The sheet of that name, in any letter case, or else every sheet."""
        names = [one.name for one in self._book.sheets_metadata if one.typ == self._calamine.SheetTypeEnum.WorkSheet]
        if wanted is None:
            return map(self._sheet, names)
        if wanted not in names and len(near := [name for name in names if loose(name) == loose(wanted)]) == 1:
            wanted = near[0]
        if wanted not in names:
            raise DataError(f"{self._name} has no sheet `{wanted}`", f"its sheets are {listed(names)}")
        return [self._sheet(wanted)]

    def _sheet(self, name: str) -> Sheet:
        where = f"{self._name}, sheet `{name}`"

        def parse() -> Sheet:
            markup = self._archive.inspect(name, where) if self._archive else Markup()
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=self.format != "ods")
            if not self._archive and sheet.end:  # an xls sheet has at most 65,536 rows and 256 columns
                check_extent(sheet.end[0] + 1, sheet.end[1] + 1, self._size, where)
            found: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            if uncalculated := markup.uncalculated:
                height, width = (max(places) + 1 for places in zip(*uncalculated, strict=True))
                found += [[] for _ in range(height - len(found))]
                width = max(width, len(found[0]))
                found = [row + [""] * (width - len(row)) for row in found]
            for row, column in uncalculated:
                found[row][column] = self._calamine.CellError(self._calamine.CellErrorType.Other, _UNCALCULATED)
            if self._archive and self.format == "ods":
                merged = list(self._archive.ods_merged(self._book.sheet_names.index(name)))
            else:
                merged = sheet.merged_cell_ranges
            return Sheet(name, where, found, Looks(merged, markup.formats, markup.sums))

        return self._parsed(parse)

    def _parsed(self, parse: Callable[[], _T]) -> _T:
        try:
            return parse()
        except (DataError, KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException as error:  # a panic in the parser is no `Exception`
            locked = isinstance(error, self._calamine.PasswordError)
        if locked:
            raise DataError(f"{self._name} is a workbook with a password", "save it without the password")
        raise DataError(
            f"{self._name} is cut short or damaged, or is not a workbook", "save it again, with no password"
        )


def sheet_layout(
    content: bytes,
    name: str,
    wanted: str | None,
    required: Mapping[str, Column],
    optional: Mapping[str, Column] | None = None,
    *,
    rest: Callable[[str], Column | None] = lambda _: None,
    first: str | None = None,
) -> tuple[Layout, Reading]:
    """The table with these columns. For a matrix, `rest` declares the others by heading, and `first` its row names."""
    book, optional = Workbook(content, name), optional or {}
    most, best = 0, list[tuple[Sheet, int]]()
    for sheet in book.sheets(wanted):
        if first:
            sheet.name_first_column(first)
        named, at = sheet.header(required)
        if named > most:
            most, best = named, []
        if named and named == most:
            best.append((sheet, at))
    if not best:
        where = f"the sheet `{wanted}`" if wanted else "any sheet"
        message = f"{name} has no header: none of the columns {listed(required)} is named near the top of {where}"
        raise DataError(message, "one row must name the declared columns")
    if most == len(required) and len(best) > 1:
        raise DataError(
            f"{name} has the declared columns in several sheets: {listed(sheet.name for sheet, _ in best)}",
            "name one with `sheet`; if the spec is locked, save that sheet as a file of its own",
        )
    sheet, at = best[0]
    for place, cell in enumerate(sheet.rows[at] if sheet.looks.formats else ()):
        sheet.rows[at][place] = shown(cell, (sheet.looks.formats or {}).get((at, place), "")) or cell
    header, declared = list(map(_text, sheet.rows[at])), {**required, **optional}
    columns = {place: (f"column {place + 1}", one) for place, text in enumerate(header) if (one := rest(text))}
    columns |= {place[0]: (f"column `{key}`", declared[key]) for key, place in match_columns(header, declared).items()}
    if most == len(required):
        Body(sheet.rows, at, columns, sheet.where).settle(sheet.looks)
    layout = find_layout(_tabbed(sheet, at, columns), sheet.where, required, optional, separator="\t")
    return replace(layout, unit="row"), {"format": book.format, "sheet": sheet.name}


def only_sheet(content: bytes, name: str) -> list[tuple[int, list[str]]]:
    """For a file that declares no columns: each filled row's number, and its cells up to the last filled one."""
    filled = [sheet for sheet in Workbook(content, name).sheets(None) if sheet.rows]
    if len(filled) > 1:
        message = f"{name} has several sheets: {listed(sheet.name for sheet in filled)}"
        raise DataError(message, "save the one that is meant as a file of its own")
    rows = [
        [typed_text(cell) if isinstance(cell, float) else _text(cell) for cell in row]
        for sheet in filled
        for row in sheet.rows
    ]
    used = [[at for at, text in enumerate(row) if text.strip()] for row in rows]
    left = min((places[0] for places in used if places), default=0)
    return [(at + 1, rows[at][left : places[-1] + 1]) for at, places in enumerate(used) if places]


def _tabbed(sheet: Sheet, header: int, columns: Mapping[int, tuple[str, Column]]) -> bytes:
    text = io.StringIO(newline="")
    text.write("\n" * header)
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(map(_text, sheet.rows[header]))
    numeric = {place for place, (_, column) in columns.items() if column.numeric}
    spell = [_markless if place in numeric else _text for place in range(len(sheet.rows[header]))]
    for number, row in enumerate(sheet.rows[header + 1 :], header + 2):
        texts = [how(cell) for how, cell in zip(spell, row, strict=True)]
        if "#" in "".join(texts):
            _refuse_errors(row, columns, sheet.where, number)
        writer.writerow(texts)
        if text.tell() > MAX_BYTES:
            raise too_large(sheet.where)
    return text.getvalue().encode()


def _refuse_errors(row: Sequence[Any], columns: Mapping[int, tuple[str, Column]], where: str, number: int) -> None:
    for place, (called, column) in columns.items():
        if (error := getattr(row[place], "value", "")) == _UNCALCULATED:
            help = "open the workbook in a spreadsheet program, and save it again"
            raise DataError(f"{where}, {called}: row {number} has a formula that was never calculated", help)
        if error not in NO_LABEL and error not in column.missing:
            raise DataError(f"{where}, {called}: row {number} has a spreadsheet's error mark", IF_MISSING)


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell if cell.isprintable() else cell.replace("\r\n", " ").translate(_ONE_LINE)
    if isinstance(cell, float) and cell % 1:
        return f"{cell:.15g}"  # as a spreadsheet shows it, so that a calculated 0.1 + 0.2 is the label 0.3
    return typed_text(getattr(cell, "value", cell))  # only an error has a `value`


def _markless(cell: Any) -> str:
    """A stored 1.234 as `1234e-3`: no text elsewhere can make thousands of it, and it settles no text's mark."""
    if isinstance(cell, bool):
        return str(int(cell))
    if not isinstance(cell, float) or not math.isfinite(cell):
        return _text(cell)
    digits, _, exponent = repr(cell).removesuffix(".0").partition("e")
    whole, _, fraction = digits.partition(".")
    return f"{whole}{fraction}e{int(exponent or 0) - len(fraction)}" if fraction or exponent else whole
