"""Sheets, labelled files and frames as people lay them out give the clean file's table, or are refused."""

import io

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from prespec.tables.declarations import Column
from prespec.tables.frames import frame_bytes
from prespec.tables.surveying import header_of
from tables.test_workbooks import SECRET, edited, ods, read, refusal

COLUMNS = {"arm": Column(role="treatment"), "id": Column(role="id"), "mass": Column(role="outcome")}
ROWS = [["arm", "id", "mass"], ["a", 7, 1.5], ["a", 8, 2], ["b", 9, 3]]
CLEAN = read(b"arm,id,mass\na,7,1.5\na,8,2\nb,9,3\n", COLUMNS)


def sheet(rows=ROWS, merged=(), **formats):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    for cell, format in formats.items():
        book.active[cell].number_format = format
    book.save(file)
    return file.getvalue()


def test_a_label_merged_down_its_rows_is_in_each():
    assert read(sheet([["Trial"], *ROWS], ["A1:C1", "A3:A4"]), COLUMNS) == CLEAN


def test_a_record_merged_over_two_rows_is_one_row():
    assert read(sheet([*ROWS[:2], [], *ROWS[2:]], ["A2:A3", "B2:B3", "C2:C3"]), COLUMNS) == CLEAN


def test_merged_cells_of_ods_are_read_too():
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    rows = [cell("arm") + cell("id"), cell("a", 'table:number-rows-spanned="2"') + cell("x")]
    rows.append("<table:covered-table-cell/>" + cell("y"))
    content = ods("".join(f"<table:table-row>{row}</table:table-row>" for row in rows))
    assert read(content, {key: COLUMNS[key] for key in ("arm", "id")}) == {"arm": ["a", "a"], "id": ["x", "y"]}


@pytest.mark.parametrize(
    ("rows", "merged", "words"),
    [
        (ROWS, ["C2:C3"], "`mass`: row 2 has merged cells"),
        ([*ROWS, [SECRET], ROWS[1]], ["A5:C5"], "row 5 has merged cells"),
        ([ROWS[0], [None, None, 1, 2], ["a", 7, 1.5, 2.5]], ["A1:A2", "B1:B2", "C1:D1"], "header of two rows"),
        ([*ROWS, [], [SECRET]], [], "row 6 looks like a note"),
        ([*ROWS, [f"Weighed by {SECRET}"]], [], "row 5 looks like a note"),
        ([*ROWS, [], [None, None, 2.2]], [], "row 6 looks like a note or a summary"),
        ([*ROWS, ["Mean", None, 2.2], ["SD", None, 0.8]], [], "row 5 looks like a row of totals"),
    ],
)
def test_what_only_looks_like_data_is_refused(rows, merged, words):
    assert words in refusal(sheet(rows, merged), columns=COLUMNS)


def test_a_subtotal_is_known_by_its_formula():
    def calculated(formula):
        content = sheet([*ROWS[:3], ["a", "all", formula], ROWS[3]])
        return edited(edited(content, b"<v />", b"<v></v>"), b"<v></v>", b"<v>3.5</v>")

    assert "row 4 looks like a row of totals" in refusal(calculated("=ROUND(SUM(C2:C3),1)"), columns=COLUMNS)
    assert read(calculated("=SUM(D4:E4)"), COLUMNS)["mass"] == [1.5, 2, 3.5, 3]


def test_a_note_beside_the_table_is_no_row_but_a_dropout_is():
    assert read(sheet([*ROWS, [None, None, None, None, "checked"]]), COLUMNS) == CLEAN
    assert read(sheet([*ROWS, [None, 10]]), COLUMNS)["id"] == ["7", "8", "9", "10"]


def test_a_label_keeps_the_zeros_that_its_format_shows():
    content = sheet(B2="000", B3='"P"000', C3="000")
    assert read(content, COLUMNS) == CLEAN | {"id": ["007", "P008", "9"]}
    assert read(content, {"id": Column(role="design", levels=["7", "8", "9"])})["id"] == CLEAN["id"]


def test_percentages_are_fractions_and_do_not_mix_with_plain_numbers():
    assert read(sheet(C2="0%", C3="0.0%", C4="0.00%"), COLUMNS) == CLEAN
    assert "row 3 has a plain number" in refusal(sheet(C2="0%"), columns=COLUMNS)


@pytest.mark.parametrize(
    "rows",
    [
        [["Result:", f"up by {SECRET} g", "as hoped"], [], *ROWS],
        [[*ROWS[0], None, f"mean: {SECRET}"], *ROWS[1:]],
        [[*ROWS[0], None, "mean", 2.2], *ROWS[1:]],
        [ROWS[0], [], ["c", "x", "NA"], *ROWS[1:]],
        [ROWS[0], [], ["a", "x", "<0.5"], *ROWS[1:]],
    ],
)
def test_notes_are_not_taken_for_column_names(rows):
    assert header_of(sheet(rows), "trial.xlsx").names == tuple(ROWS[0])


@pytest.mark.parametrize(("format", "zeros"), [("sav", "N3"), ("dta", "%03.0f"), ("xport", "Z3.")])
def test_a_statistics_package_keeps_leading_zeros(tmp_path, format, zeros):
    getattr(pyreadstat, f"write_{format}")(pd.DataFrame({"id": [7.0]}), tmp_path / "f", variable_format={"id": zeros})
    assert read((tmp_path / "f").read_bytes(), {"id": COLUMNS["id"]}) == {"id": ["007"]}


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ({2: "Don't know"}, "row 2 has a code whose value label says"),
        ({1: "0,5", 2: "5"}, "both fit"),
        ({1: "Placebo", 2: "5 mg", 3: "10 mg"}, "both fit"),
        ({1: "1 day", 2: "2 days", 9: "Refused"}, None),
        ({1: "Never", 2: "Often"}, None),
    ],
)
def test_a_code_is_no_number_if_its_value_label_says_otherwise(tmp_path, labels, words):
    pyreadstat.write_dta(pd.DataFrame({"x": [1, 2]}), tmp_path / "f", variable_value_labels={"x": labels})
    content, columns = (tmp_path / "f").read_bytes(), {"x": Column(role="outcome")}
    assert words in refusal(content, columns=columns) if words else read(content, columns) == {"x": [1, 2]}


def test_numbers_stored_in_a_frame_never_become_thousands():
    columns = dict.fromkeys("xy", COLUMNS["mass"])
    for cells in ([1.234, 7], [1.234, "7"]):
        frame = pd.DataFrame({"x": pd.Series(cells, dtype=object), "y": ["0,5", "1,5"]})
        assert read(frame_bytes(frame, "d"), columns) == {"x": [1.234, 7], "y": [0.5, 1.5]}
        assert frame["x"].tolist() == cells


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(pd.Categorical([7.0, None]), ["7", None]), ([7.0, "a"], ["7", "a"]), (["a\rb", None], ["a\rb", None])],
)
def test_a_frame_keeps_its_labels_and_rows(cells, expected):
    assert read(frame_bytes(pd.DataFrame({"id": cells}), "d"), {"id": COLUMNS["id"]}) == {"id": expected}
