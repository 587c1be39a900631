import datetime
import io
import sys
import traceback
import zipfile

import openpyxl
import pytest

from prespec.analyses.variance.structures import freeze_precision
from prespec.errors import DataError
from prespec.tables.declarations import Column, Dataset
from prespec.tables.panels import read_panel
from prespec.tables.reading import read_dataset, read_table
from prespec.tables.surveying import header_of

COLUMNS = {"id": Column(role="id"), "mass": Column(role="outcome")}
ROWS = [["id", "mass"], ["a", 1.5], ["b", 2]]
SECRET = "86753"


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def edited(content, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


def read(content, columns=COLUMNS, **options):
    table, _ = read_table(content, columns, name="trial.xlsx", **options)
    return {name: table.cells(name) for name in columns}


def refusal(content, **options):
    with pytest.raises(DataError) as caught:
        read(content, **options)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    return f"{caught.value} {caught.value.help}"


def test_typed_cells_below_a_title_read_like_the_clean_file():
    columns = COLUMNS | {"day": Column(role="date"), "ill": Column(role="outcome", type="boolean")}
    rows = [
        ["Trial, 2024"],
        [],
        [None, "ID ", "Mass", "day", "ill", "unread"],
        [None, 7, 1.234, datetime.date(2024, 2, 1), True, "=1+1"],
        [],
        [None, "007", "#N/A", datetime.datetime(2024, 2, 3, 9, 30), "no", "#REF!"],
        [None, 'a "b"\tc', -2.5e-9, "2024-02-04", 0, "two\nlines"],
    ]
    clean = b'id,mass,day,ill\n7,1.234,2024-02-01,1\n007,,2024-02-03,0\n"a ""b""\tc",-2.5e-9,2024-02-04,0\n'
    content = workbook(Notes=[["mass is in grams"]], Data=rows)
    assert read(content, columns) == read(clean, columns, sheet="Data")
    reading = read_table(content, columns, name="")[1]
    assert (reading["format"], reading["sheet"], reading["header_row"]) == ("xlsx", "Data", 3)


def test_stored_numbers_and_numbers_typed_as_text_do_not_settle_each_other():
    columns = {"x": Column(role="outcome"), "y": Column(role="outcome")}
    assert read(workbook(S=[["x", "y"], [1.234, "0,5"], [7, 1.5]]), columns) == {"x": [1.234, 7], "y": [0.5, 1.5]}
    assert "ambiguous" in refusal(workbook(S=[["x", "y"], [1.5, "1,234"]]), columns=columns)


def test_two_sheets_that_fit_are_named_and_sheet_chooses():
    content = workbook(Raw=[ROWS[0], ["a", 9]], Final=ROWS)
    assert "`Raw`, `Final`" in refusal(content)
    assert read(content, sheet="final")["mass"] == [1.5, 2]
    assert "no sheet `Data`" in refusal(content, sheet="Data")


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (["c", f"={SECRET}+1"], "`mass`: row 4 has a formula that was never calculated"),
        (["=A1", "=B2"], "row 4 has a formula"),
        (["#REF!", 1], "`id`: row 4 has a spreadsheet's error mark"),
        (["c", datetime.date(2024, 5, 1)], "row 4 has what looks like a date"),
        (["c", f"{SECRET} g"], "row 4 has a number followed by text"),
        (["Total", 3.5], "row 4 looks like a row of totals"),
    ],
)
def test_a_bad_cell_is_placed_by_its_row_and_not_quoted(row, words):
    assert words in refusal(workbook(S=[*ROWS, row]))


def test_a_calculated_formula_gives_its_result_but_a_placeholder_does_not():
    content = edited(workbook(S=[*ROWS, ["c", "=1+2"]]), b"<v />", b"<v></v>")
    assert read(edited(content, b"<v></v>", b"<v>3</v>"))["mass"] == [1.5, 2, 3]
    assert "never calculated" in refusal(edited(content, b"<v></v>", b"<v>0</v>"))


def test_a_far_cell_or_a_huge_member_is_refused_before_parsing():
    content = workbook(S=ROWS)
    assert "1,048,576 rows and 16,384 columns" in refusal(edited(content, b'r="B3"', b'r="XFD1048576"'))
    assert "500 times" in refusal(edited(content, b"<sheetData>", b" " * 33_000_000 + b"<sheetData>"))


def ods(rows):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="S">{rows}</table:table></office:body>')
    return file.getvalue()


def test_an_ods_sheet_is_measured_by_its_filled_cells():
    def row(cells, times=1):
        return f'<table:table-row table:number-rows-repeated="{times}">{cells}</table:table-row>'

    head = row('<table:table-cell office:value-type="string"><text:p>mass</text:p></table:table-cell>')
    cell = '<table:table-cell office:value-type="float" office:value="1.5"/>'
    gap = '<table:table-cell table:number-columns-repeated="16000"/>'
    mass = {"mass": COLUMNS["mass"]}
    assert read(ods(head + row(cell + gap, 2) + row(gap, 1_000_000)), mass) == {"mass": [1.5, 1.5]}
    assert "past the limit" in refusal(ods(head + row(gap, 1_000_000) + row(gap + cell)), columns=mass)


def test_a_damaged_workbook_gives_our_own_error():
    content = workbook(S=[*ROWS, [SECRET, 1]])
    for broken in (content[:-40], edited(content, b"</sheetData>", b"</x>"), b"\xd0\xcf\x11\xe0" + SECRET.encode()):
        assert "damaged" in refusal(broken)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    assert 'pip install ".[excel]"' in refusal(workbook(S=ROWS))


@pytest.mark.parametrize("corner", ["gene", None])
def test_a_matrix_below_a_title_is_melted(corner):
    dataset = Dataset(
        path="m.csv",
        columns={"gene": "feature", "sample": "id", "level": "outcome"},
        wide={"names_to": "sample", "values_to": "level", "rows_to": "gene", "pattern": "s*"},
    )
    content = workbook(S=[["Counts"], [corner, "s1", "s2"], ["A", 1.234, 2], ["B", 3, 4]])
    table, _ = read_dataset(content, dataset, name="m")
    cells = zip(*map(table.cells, ("gene", "sample", "level")), strict=True)
    assert sorted(cells) == [("A", "s1", 1.234), ("A", "s2", 2), ("B", "s1", 3), ("B", "s2", 4)]


def test_panels_and_precision_matrices_are_read_from_workbooks():
    rows = [["Panel"], ["feature", "frozen_direction", "rank_weight"], ["NA", 1, 1.234], ["B", -1, 2]]
    clean = read_panel(b"feature,frozen_direction,rank_weight\nNA,1,1.234\nB,-1,2\n", name="p")
    assert read_panel(workbook(Old=rows[:3], New=rows), name="p", sheet="New") == clean
    matrix = workbook(S=[[], [None, None, "a", "b"], [None, "a", 2, -0.5], [None, "b", -0.5, 2]])
    assert freeze_precision(matrix, "q") == freeze_precision(b",a,b\na,2,-0.5\nb,-0.5,2\n", "q")


@pytest.mark.parametrize(
    "content",
    [
        b"id,mass\na,1.5\nb,2\n",
        b"Trial, spring\n\nid;mass\na;1,5\nb;2,0\n",
        b"sep=;\r\nid;mass;;\r\na;1,5;;\r\nb;2;;\r\n",
        b'"","id","mass"\n"1","a",1.5\n"2","b",2\n',
        b"id\tmass\nr1\ta\t1.5\nr2\tb\t2\n",
        workbook(Notes=[["About"], ["none"]], Data=[["Trial"], [], *ROWS]),
    ],
    ids=range(6),
)
def test_a_header_is_found_with_nothing_declared(content):
    header = header_of(content, "file", None)
    assert header.names == ("id", "mass")
    assert header.texts(["id"]) == {"id": ["a", "b"]}


def test_a_row_of_values_is_not_taken_for_a_header():
    with pytest.raises(DataError, match="no row that looks like a header"):
        header_of(b"a,1.5\nb,NA\nc,2\n", "file", None)
