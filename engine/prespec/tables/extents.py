"""Look into a zipped workbook before it is parsed. Imports nothing numerical.

The parser sets memory aside for every cell up to a sheet's farthest one, and gives a formula that was never calculated
as an empty cell. Both show in the file's own markup, as do the formats and formulas that it does not report.
"""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from posixpath import basename
from xml.etree import ElementTree

from prespec.errors import DataError
from prespec.tables.unpacking import MAX_BYTES, check_expansion, too_large

MAX_SHEET_CELLS = 50_000_000
_ANY_SHEET_CELLS = 4_000_000  # past this, a sheet may span only as many cells as it has bytes

_CELL = rb"<(?:\w+:)?c"
_PLACE = rb"""\b[^<>]*?\sr\s*=\s*["']([A-Za-z]+)([0-9]+)["'][^<>]*(?<!/)>"""
_UNPLACED = re.compile(_CELL + rb"(?=[\s>/])(?![^<>]*\sr\s*=)")
_ROW = re.compile(rb"""<(?:\w+:)?row\b(?:[^<>]*?\sr\s*=\s*["']([0-9]+))?""")
_FORMULA = re.compile(
    _CELL + _PLACE + rb"\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?v\b[^<>/]*>([^<]*))?"
)
_ANY_FORMULA = re.compile(rb"[<:]f[ >/]")
_SHARED = re.compile(rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>([0-9]+)""")
_STYLED = re.compile(_CELL + rb"""(?=[^<>]*\ss=["']([0-9]+))""" + _PLACE)
_SUM = re.compile(
    _CELL + _PLACE + rb"\s*<(?:\w+:)?f\b[^<>/]*>[^<]*?(?:SUM|AVERAGE|MEDIAN|STDEV|VAR|MIN|MAX|COUNT|SUBTOTAL)[\w.]*\("
    rb"(?:10[0-9],\w*\[|(?:[0-9]+,)?\$?\1\$?[0-9]+:\$?\1\$?[0-9]+\))"
)
_PERCENT_FORMATS = {"9": "0%", "10": "0.00%"}  # built in, by ECMA-376 18.8.30
_LINKS = "workbook.xml.rels"
_XLSB_ROW, _XLSB_FILLED = 0, range(2, 12)  # record types, from [MS-XLSB] 2.3.2

Place = tuple[int, int]
"""A cell's row and column, from 0."""
Span = tuple[Place, Place]


@dataclass(frozen=True)
class Markup:
    uncalculated: Sequence[Place] = ()
    sums: Sequence[Place] = ()
    formats: Mapping[Place, str] | None = None


def check_extent(height: int, width: int, size: int, where: str) -> None:
    if height * width > (limit := min(MAX_SHEET_CELLS, max(_ANY_SHEET_CELLS, size))):
        raise DataError(
            f"{where} spans {height:,} rows and {width:,} columns, past the limit of {limit:,} cells for its size",
            "delete any stray cell far from the table, or save the table as CSV",
        )


class Archive:
    """An xlsx, xlsb or ods file. A damaged one raises what `zipfile` and `ElementTree` raise."""

    def __init__(self, content: bytes, name: str) -> None:
        self._zip, self._name = zipfile.ZipFile(io.BytesIO(content)), name
        self._members = {basename(member.filename).lower(): member for member in self._zip.infolist()}
        check_expansion(sum(member.file_size for member in self._zip.infolist()), len(content), name)
        kinds = {"workbook.xml": "xlsx", "workbook.bin": "xlsb", "content.xml": "ods"}
        self.format = next((kind for member, kind in kinds.items() if member in self._members), "")
        if not self.format:
            raise DataError(f"{name} is a zip archive, not a workbook", "unpack it, and give the table itself")
        if self._zip.testzip():  # which also holds each member to the size that it states
            raise zipfile.BadZipFile
        if self.format == "ods":  # whose sheets are all parsed on opening
            text = self._read("content.xml")
            check_extent(*_ods_extent(text), len(text), name)

    def _read(self, member: str) -> bytes:
        return self._zip.read(self._members[member]) if member in self._members else b""

    def inspect(self, sheet: str, where: str) -> Markup:
        """Refuse a sheet that is too large. Only the markup of xlsx is read."""
        if self.format == "xlsb":
            for member in self._zip.infolist():
                if re.search(r"worksheets/[^/]+\.bin$", member.filename, re.IGNORECASE):
                    check_extent(*_xlsb_extent(self._zip.read(member)), member.file_size, self._name)
        if self.format != "xlsx":
            return Markup()
        book = ElementTree.fromstring(self._read("workbook.xml"))
        links = {link.get("Id"): link.get("Target", "") for link in ElementTree.fromstring(self._read(_LINKS))}
        entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
        target = next(links[value] for key, value in entry.items() if key.endswith("}id"))
        text = self._zip.read(target[1:] if target.startswith("/") else "xl/" + target.removeprefix("xl/"))
        check_extent(*_xlsx_extent(text), len(text), where)
        # One long text can be stored once for millions of cells.
        lengths = list(map(len, self._read("sharedstrings.xml").split(b"si>")[1::2]))
        if max(lengths, default=0) * len(text) > 20 * MAX_BYTES and (
            sum(sum(lengths[int(at) : int(at) + 1]) for at in _SHARED.findall(text)) > MAX_BYTES
        ):
            raise too_large(self._name)
        stale = any(entry.get("fullCalcOnLoad") in ("1", "true") for entry in book.iterfind(".//{*}calcPr"))
        sums = [_place(cell[1], cell[2]) for cell in _SUM.finditer(text)] if _ANY_FORMULA.search(text) else []
        styles = self._styles()
        styled = _STYLED.findall(text) if styles else ()
        formats = {_place(column, row): styles[int(style)] for style, column, row in styled if int(style) in styles}
        return Markup(list(_uncalculated(text, stale)), sums, formats)

    def _styles(self) -> dict[int, str]:
        """The number formats that pad with zeros or show a percentage, by the styles that have them."""
        styles = ElementTree.fromstring(self._read("styles.xml") or b"<none/>")
        own = {one.get("numFmtId"): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/{*}numFmt")}
        numbers = (one.get("numFmtId", "") for one in styles.iterfind("{*}cellXfs/{*}xf"))
        formats = (own.get(number, _PERCENT_FORMATS.get(number, "")).partition(";")[0] for number in numbers)
        return {at: format for at, format in enumerate(formats) if re.fullmatch(r"[^.#]*00|[0#.,]+ ?%", format)}

    def ods_merged(self, position: int) -> Iterator[Span]:
        for sheet, row, column, attributes in _ods_cells(self._read("content.xml")):
            if sheet == position and b"-spanned" in attributes:
                height, width = (_ods_count(way + b"-spanned", attributes) for way in (b"rows", b"columns"))
                yield (row - 1, column - 1), (row + height - 2, column + width - 2)


def _place(column: bytes, row: bytes) -> Place:
    return int(row) - 1, _column_number(column) - 1


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[:-9:-1]))


def _uncalculated(text: bytes, stale: bool) -> Iterator[Place]:
    """Programs that cannot calculate leave the result out, or write 0 and ask for the workbook to be recalculated."""
    for cell in _FORMULA.finditer(text) if _ANY_FORMULA.search(text) else ():
        empty_text = b't="str"' in cell[0] and not stale
        if (not cell[3] and not empty_text) or (stale and cell[3] == b"0"):
            yield _place(cell[1], cell[2])


def _xlsx_extent(text: bytes) -> tuple[int, int]:
    height, columns = 0, set()
    for cell in re.finditer(_CELL + _PLACE, text):
        height = max(height, int(cell[2]))
        columns.add(cell[1])
    width = max(map(_column_number, columns), default=0)
    if _UNPLACED.search(text):  # such a cell follows the one before it
        parts, row = _ROW.split(text), 0
        for stated in parts[1::2]:
            row = int(stated) if stated else row + 1
            height = max(height, row)
        width += max(len(_UNPLACED.findall(cells)) for cells in parts[::2])
    return height, width


def _xlsb_extent(records: bytes) -> tuple[int, int]:
    file, row, height, width = io.BytesIO(records), 0, 0, 0

    def varying() -> int:
        value = 0
        for shift in range(0, 28, 7):
            byte = int.from_bytes(file.read(1))
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        return value

    while file.tell() < len(records):
        kind = varying()
        place = int.from_bytes(file.read(varying())[:4], "little") + 1
        if kind == _XLSB_ROW:
            row = place
        elif kind in _XLSB_FILLED:
            height, width = max(height, row), max(width, place)
    return height, width


def _ods_extent(text: bytes) -> tuple[int, int]:
    """Of the sheets laid one below another. Empty cells are repeated to each sheet's edge, and do not count."""
    heights, width = dict[int, int](), 0
    for sheet, row, column, attributes in _ods_cells(text):
        if b"value" in attributes:
            heights[sheet], width = row, max(width, column)
    return sum(heights.values()), width


def _ods_cells(text: bytes) -> Iterator[tuple[int, int, int, bytes]]:
    """Each cell's sheet from 0, its last row and column from 1, and its attributes."""
    sheet, row, column = -1, 0, 0
    for tag in re.finditer(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*)>", text):
        count = _ods_count(b"-repeated", tag[2])
        if tag[1] == b"table":
            sheet, row = sheet + 1, 0
        elif tag[1] == b"table-row":
            row, column = row + count, 0
        else:
            column += count
            yield sheet, row, column, tag[2]


def _ods_count(name: bytes, attributes: bytes) -> int:
    found = re.search(name + rb"""\s*=\s*["']([0-9]+)""", attributes)
    return int(found[1]) if found else 1
