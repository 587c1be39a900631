"""Where the header, rows and fields of a text table are. Imports nothing numerical.

The declared columns identify the header line and its separator, so neither is guessed. No message quotes a line: any
line may be data.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from prespec.errors import AbsentColumnsError, DataError, counted, listed
from prespec.tables.cells import clean, loose, number, unguard
from prespec.tables.unpacking import Reading

MAX_HEADER_LINE = 1_000
MAX_HEADER_OFFSET = 2_000_000  # bytes above the header

ONE_COLUMN = "\x1f"  # stands in for the separator of a file that has none, whose commas belong to its cells
_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe"}
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|\Z)")
_SEP_LINE = re.compile(rb'"?sep=([,;\t|])"?[,;\t| ]*[\r\n]', re.IGNORECASE)
TOTAL = re.compile(rb"(?:(?:grand )?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
_TAIL_BYTES = 1 << 20
_SUMMARY_ROWS = 8  # a mean is often followed by an SD, a count and so on
_SPLIT_NUMBER = re.compile(r"(?:^|,)[+-]?[0-9]+,[0-9]+(?:\.[0-9]+)?(?:,|$)")


@dataclass(frozen=True, repr=False)
class Layout:
    """A text table whose header has been found. `start` and `first_line` are where the lines below it begin."""

    text: bytes
    name: str
    separator: str
    header_line: int
    start: int
    first_line: int
    width: int
    positions: dict[str, int]
    row_names: bool = False
    header: Sequence[str] = ()
    unit: str = "line"
    """`row` where the text stands for a sheet."""

    @property
    def reading(self) -> Reading:
        if self.unit == "row":
            return {"header_row": self.header_line}
        reading: Reading = {"separator": _SEPARATORS.get(self.separator, "none"), "header_line": self.header_line}
        return reading | ({"row_names": "first column"} if self.row_names else {})

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not empty, with its line number. A row of another width is refused."""
        for line, fields in self.records():
            if len(fields) != self.width:
                raise self.ragged(line, len(fields))
            yield line, fields

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """The same, whatever their width."""
        start, line = self.start, self.first_line
        while start < len(self.text):
            record = _record(self.text, start, self.separator)
            if record is None or (record[2] > 1 and self._are_rows(self.text[start : record[1]])):
                raise DataError(
                    f"{self.name}: line {line} has a quote that is not closed at the end of its field",
                    'close the quote; inside a quoted field, write a quote as `""`',
                )
            fields, start, lines = record
            if "".join(fields).strip():
                yield line, fields
            line += lines

    def _are_rows(self, record: bytes) -> bool:
        """Whether each line of a record is as wide as a row, as when two stray quotes pair up."""
        separator = self.separator.encode()
        return self.width > 2 and all(line.count(separator) == self.width - 1 for line in record.splitlines())

    def refuse_totals(self, known: Collection[str], help: str = "") -> None:
        """Refuse one of the last rows that starts with a word like `Total`, unless that is a label elsewhere too."""
        tail = self.text[max(self.start, len(self.text) - _TAIL_BYTES) :].rstrip(b' \t\r\n,;|"')
        for line in tail.splitlines()[-_SUMMARY_ROWS:]:
            first = line.lstrip(b' \t,;|"').split(self.separator.encode())[0].strip(b' "')
            if not TOTAL.fullmatch(first) or self.text.count(first, self.start) > 1:
                continue
            if loose(word := first.decode()) in map(loose, known):
                continue
            last = max((at for at, fields in self.rows() if word in map(str.strip, fields)), default=self.first_line)
            raise DataError(
                f"{self.name}: {self.unit} {last} looks like a row of totals or averages",
                help
                or "remove it, or declare its label under `exclude`; if it is data, declare the label under `levels`",
            )

    def ragged(self, line: int, width: int) -> DataError:
        return DataError(
            f"{self.name}: line {line} has {counted(width, 'field')}, where the table has {self.width}",
            "put quotes around a cell that holds the separator, such as a number with a comma"
            if width > self.width
            else "give every row all its fields, and remove notes below the header; the file may also be cut short",
        )


def match_columns(header: Sequence[str], wanted: Collection[str]) -> dict[str, list[int]]:
    """Where each wanted name stands in a header: as it is spelt, or failing that in another case or spacing."""
    exact: dict[str, list[int]] = {}
    near: dict[str, list[int]] = {}
    for position, text in enumerate(header):
        if (text := unguard(clean(text))) in wanted:
            exact.setdefault(text, []).append(position)
        else:
            near.setdefault(_words(text), []).append(position)
    return {name: found for name in wanted if (found := exact.get(name) or near.pop(_words(name), None))}


def _words(name: str) -> str:
    return loose(name).replace("_", " ")


def locate(header: Sequence[str], required: Collection[str], optional: Collection[str], where: str) -> dict[str, int]:
    """The position of each column in a header. A column that is absent or repeated is refused."""
    found = match_columns(header, dict.fromkeys((*required, *optional)))
    if absent := [name for name in required if name not in found]:
        import difflib

        taken = {position for positions in found.values() for position in positions}
        others = {loose(text): clean(text) for position, text in enumerate(header) if position not in taken}
        near = difflib.get_close_matches(loose(absent[0]), others, n=1, cutoff=0.7)
        # Only a header may be quoted, and a line with under half of the names may be data.
        hint = f"is `{others[near[0]]}` meant to be `{absent[0]}`? " if near and 2 * len(found) >= len(required) else ""
        help = f"{hint}The header must name every declared column"
        raise AbsentColumnsError(f"{where} has no column {listed(absent)}", help, absent)
    for name, (first, *more) in found.items():
        if more:
            raise DataError(
                f"{where} has the column `{name}` twice, as columns {first + 1} and {more[0] + 1}",
                "remove or rename one of them",
            )
    return {name: positions[0] for name, positions in found.items()}


def find_layout(
    text: bytes, name: str, required: Collection[str], optional: Collection[str] = (), separator: str = ""
) -> Layout:
    """Find the first line that names every required column, in UTF-8 text."""
    header, layout = _find_header(text, name, dict.fromkeys(required), separator)
    layout = replace(
        layout, header=header, positions=locate(header, required, optional, f"{name}: line {layout.header_line}")
    )
    if (first := next(layout.records(), None)) is None:
        raise DataError(f"{name} has a header, on line {layout.header_line}, but no rows", "export the table again")
    line, width = first[0], len(first[1])
    named = max(position for position, cell in enumerate(header) if cell.strip()) + 1
    if width < named:
        raise layout.ragged(line, width)
    fitted = replace(layout, width=width)
    if width <= len(header):
        return fitted
    if all(len(fields) == width for _, fields in layout.records()):
        if not any("".join(fields[len(header) :]).strip() for _, fields in fitted.rows()):
            return fitted
        if width == named + 1 and header[0].strip() and _has_row_names(fitted):
            return replace(fitted, positions={key: at + 1 for key, at in layout.positions.items()}, row_names=True)
    raise layout.ragged(line, width)


def _has_row_names(layout: Layout) -> bool:
    """Whether rows one field longer than the header start with R's row names, which are never empty or repeated."""
    seen = {""}
    # Unquoted decimal commas would also add a field to every row.
    doubt = layout.separator == "," and not layout.text.startswith(b'"', layout.start)
    for _, fields in layout.rows():
        if fields[0] in seen:
            return False
        seen.add(fields[0])
        doubt = doubt and bool(_SPLIT_NUMBER.search(",".join(fields)))
    return not doubt


def _find_header(text: bytes, name: str, required: Collection[str], known: str) -> tuple[list[str], Layout]:
    """The line and separator that show most of the required columns."""
    if not text or text.isspace():
        raise DataError(f"{name} is empty", "export the table again")
    separators = [stated[1].decode()] if (stated := _SEP_LINE.match(text)) else list(known or _SEPARATORS)
    best: tuple[list[str], Layout] | None = None
    most, spaces = (0, False), False
    for line, match in enumerate(islice(_LINE.finditer(text), MAX_HEADER_LINE), 1):
        # A lone name may be a title, so the search goes on for a line that has other fields too.
        if most == (len(required), True) or match.start() > MAX_HEADER_OFFSET:
            break
        records = [(mark, found) for mark in separators if (found := _record(text, match.start(), mark))]
        for separator, (fields, end, lines) in sorted(records, key=lambda record: -len(record[1][0])):
            score = len(match_columns(fields, required)), sum(bool(field.strip()) for field in fields) > 1
            if score[0] and score > most:
                separator = separator if len(fields) > 1 else ONE_COLUMN
                most, best = score, (fields, Layout(text, name, separator, line, end, line + lines, len(fields), {}))
        if line == 1:
            spaces = len(match_columns(match[1].decode().replace('"', "").split(), required)) == len(required)
    if best is None:
        raise DataError(
            f"{name} seems to have spaces between its columns"
            if spaces
            else f"{name} has no header: none of its first lines names any of the columns {listed(required)}",
            "the header must name the declared columns, with commas, semicolons, tabs or `|` between them",
        )
    return best


def first_records(text: bytes) -> Iterator[list[list[str]]]:
    """The first records that are not empty, as each separator would split them. The comma comes last."""
    stated = _SEP_LINE.match(text)
    for separator in [stated[1].decode()] if stated else "\t;|,":
        start, rows = stated.end() if stated else 0, list[list[str]]()
        while start < min(len(text), 2 * MAX_HEADER_OFFSET) and len(rows) < MAX_HEADER_LINE:
            fields, start, _ = _record(text, start, separator) or ([], next(_LINE.finditer(text, start)).end(), 1)
            rows += [fields] * bool("".join(fields).strip())
        yield rows


def likely_header(rows: Sequence[Sequence[str]]) -> int | None:
    """With no column declared: the fullest row free of numbers, down to the first that is as full as the table."""
    filled = {at: count for at, row in enumerate(rows) if (count := sum(bool(cell.strip()) for cell in row))}
    if len(filled) < 2:
        return None
    # Lines above a short table can outnumber its rows, so each row counts by its cells.
    counts = Counter(filled.values())
    usual = max(counts, key=lambda count: (counts[count] * count**2, count))
    best = None
    for at, count in list(filled.items())[:-1]:
        numbers = any(number(cell, mark) is not None for cell in rows[at] for mark in ".,")
        named = count + (count == usual - 1 and len(rows[at]) > 1 and not rows[at][0].strip())  # R's row names
        if not numbers and 2 * named > usual and (best is None or count > filled[best]):
            best = at
        # A header that lacks only the first name ends the search too, lest a row of labels be taken for it.
        if named >= usual or (best == at and count == len(rows[at]) == usual - 1 > 1):
            break
    return best


def _record(text: bytes, start: int, separator: str) -> tuple[list[str], int, int] | None:
    """The fields of the record at `start`, where it ends, and how many lines it takes. None if a quote is astray."""
    line = _LINE.match(text, start)
    assert line is not None, "every position starts a line, if only an empty one"
    if b'"' not in line[1]:
        return line[1].decode().split(separator), line.end(), 1
    fields, lines, pattern = [], 1, _field(separator)
    while field := pattern.match(text, start):
        quoted, bare, more = field.groups()
        if quoted:
            lines += quoted.count(b"\n") + quoted.count(b"\r") - quoted.count(b"\r\n")
        fields.append((bare if quoted is None else quoted.replace(b'""', b'"')).decode())
        start = field.end()
        if not more:
            return fields, start, lines
    return None


@cache
def _field(separator: str) -> re.Pattern[bytes]:
    return re.compile(
        rf'(?: *+"((?:[^"]++|"")*+)" *|(?! *")([^{separator}\r\n]*+))(?:([{separator}])|\r\n?|\n|\Z)'.encode()
    )
