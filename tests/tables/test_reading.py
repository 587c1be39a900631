import datetime
import decimal
import gzip
import io
import subprocess
import sys
import traceback
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prespec.errors import DataError
from prespec.tables import cells, delimited, stored, unpacking
from prespec.tables.declarations import Column
from prespec.tables.reading import read_table

LABEL, NUMBER, DATE = Column(role="id"), Column(role="outcome"), Column(role="date")
INTEGER, BOOLEAN = Column(role="outcome", type="integer"), Column(role="outcome", type="boolean")
COLUMNS = {"id": LABEL, "arm": Column(role="treatment", levels=["None", "café au lait"]), "dry_mass": NUMBER}
CLEAN = "id,arm,dry_mass\n007,None,1.5\n8,café au lait,-2.25\n9,None,\n"
EXPECTED = {"id": ["007", "8", "9"], "arm": ["None", "café au lait", "None"], "dry_mass": [1.5, -2.25, None]}
SECRET = "86753"


def as_lists(table):
    return {name: table.cells(name) for name in table.columns}


def read(content, columns=COLUMNS, **options):
    content = content.encode() if isinstance(content, str) else content
    return as_lists(read_table(content, columns, name="trial.csv", **options)[0])


def column_of(texts, column, separator=";", **options):
    rows = "".join(f'{row}{separator}"{text}"\n' for row, text in enumerate(texts))
    return read(f"row{separator}x\n{rows}", {"x": column}, **options)["x"]


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, row_group_size=2)
    return file.getvalue()


def refusal(action, *arguments):
    with pytest.raises(DataError) as caught:
        action(*arguments)
    assert caught.value.__context__ is None
    assert caught.value.help
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("-2.25", '"-2,25"'),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": '"Trial 4, by arm\nid,arm\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n,\n"),
    "rows of separators": CLEAN.replace("\n", "\n,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "empty columns in the header only": CLEAN.replace("\n", ",,\n", 1),
    "empty columns in the rows only": CLEAN.replace("\n", ",\n").replace("mass,", "mass"),
    "capitals": CLEAN.upper(),
    "header in words": CLEAN.replace("dry_mass", "Dry Mass"),
    "stray spaces": CLEAN.replace(",", " ,\xa0").replace(" au", "\xa0 au"),
    "spaces before quotes": CLEAN.replace("None", ' "None" '),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "unicode minus": CLEAN.replace("-", "\u2212"),
    "r": '"","id","arm","dry_mass"\n"1","007","None",1.5\n"2","8","café au lait",-2.25\n"3","9","None",NA\n',
    "r, short header": "id,arm,dry_mass\n1,007,None,1.5\nb,8,café au lait,-2.25\n3,9,None,NA\n",
    "notes": 'note,dry_mass,arm,id\n"a,\n""b""",1.5,None,007\n5" pot,-2.25,café au lait,8\n,,None,9\n',
    "parquet": parquet(**EXPECTED),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(form):
    assert read(FORMS[form]) == EXPECTED


def test_the_reading_says_how_the_file_was_read():
    content = gzip.compress(("Title\n" + FORMS["decimal commas"]).encode("cp1252"))
    assert read_table(content, COLUMNS, name="x")[1] == {
        "format": "text",
        "compression": "gzip",
        "encoding": "windows-1252",
        "separator": "semicolon",
        "decimal_mark": "comma",
        "header_line": 2,
    }


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("label", ["é", "µg", "ÅÄÖåäö", "€", "±§¶°½", "Œuf", "Straße"])
def test_a_short_file_is_decoded_rightly(label, encoding):
    assert read(f"x\n{label}".encode(encoding), {"x": LABEL}) == {"x": [label]}


def test_a_file_of_one_column_keeps_its_commas():
    assert read("x\n1,5\n2,5\n", {"x": NUMBER}) == {"x": [1.5, 2.5]}


def test_a_title_that_is_the_only_declared_name_is_not_the_header():
    assert read("Site\n\nplot,site\n1,north\n", {"site": LABEL}) == {"site": ["north"]}


def test_an_exact_header_wins_over_one_in_another_case():
    assert read("X,x\n1,2\n", {"x": NUMBER}) == {"x": [2]}


def test_a_row_is_kept_if_only_its_undeclared_cells_are_filled():
    assert read("a,x\n1,\n,\n2,3\n", {"x": NUMBER}) == {"x": [None, 3]}


@pytest.mark.parametrize("block_bytes", [8, 64])
def test_blocks_shorter_than_the_file_or_a_row_change_nothing(monkeypatch, block_bytes):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", block_bytes)
    rows = [(f"s{row % 17}", None if row % 7 == 0 else row / 4) for row in range(100)]
    text = "id,x\n" + "".join(f"{label},{value or 'NA'}\n" for label, value in rows)
    assert list(zip(*read(text, {"id": LABEL, "x": NUMBER}).values(), strict=True)) == rows


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1.234", "1234.567"], [1.234, 1234.567]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1 234,5", "1\u202f234", "1'234"], [1234.5, 1234, 1234]),
        (["12,34,567"], [1234567]),
        (["1,5E-3", "+2", ",5"], [0.0015, 2, 0.5]),
        (["0.30000000000000004", "5e-324"], [0.1 + 0.2, 5e-324]),
        (["NA", ".", "#N/A", "", " ", "NaN", "Inf", "-Inf", "None", "1"], [None] * 9 + [1]),
        (["inf", "1,5", "-Infinity"], [None, 1.5, None]),
    ],
)
def test_numbers_are_read_in_any_convention_that_the_column_settles(texts, expected):
    assert column_of(texts, NUMBER) == expected


@pytest.mark.parametrize(
    ("texts", "separator"),
    [(["1,234"], ";"), (["1.234"], ";"), (["1,234"], ","), (["1,234"], "\t"), (["1.234", "987"], "\t")],
)
def test_a_mark_that_could_be_either_is_refused(texts, separator):
    assert "line 3 is ambiguous" in refusal(column_of, ["NA", *texts], NUMBER, separator)


def test_three_decimals_are_decimals_between_commas_or_tabs():
    assert column_of(["1.234", "987"], NUMBER, ",") == [1.234, 987]
    assert column_of(["1.234", "987.000"], NUMBER, "\t") == [1.234, 987]


def test_another_column_settles_the_decimal_mark():
    columns = dict.fromkeys("abc", NUMBER)
    assert read("a;b;c\n1.234;1,234;0,5\n", columns) == {"a": [1234], "b": [1.234], "c": [0.5]}
    assert read('a,b,c\n1.234,"1,234",0.5\n', columns) == {"a": [1.234], "b": [1234], "c": [0.5]}


def test_missing_codes_match_as_numbers_or_as_text_and_settle_nothing():
    column = Column(role="outcome", missing=["-999", "-99.9", "n.d."], range=(0, 1))
    assert column_of(["-999,0", "-99,90", "-99.9", "N.D.", "2,5"], column) == [None, None, None, None, 2.5]
    assert column_of(["-999.0", "-9.99e2", "999"], column) == [None, None, 999]


@given(st.lists(st.text("0123456789.,-+e ", max_size=7), min_size=1, max_size=4))
def test_the_fast_path_for_numbers_agrees_with_the_rules(texts):
    def fault(*_):
        return DataError("")

    try:
        mark = cells.decimal_mark(texts, (), ";", fault) or "."
        expected = [value if np.isfinite(value) else None for value in cells.numbers(texts, NUMBER, mark, fault)]
    except DataError:
        with pytest.raises(DataError):
            column_of(texts, NUMBER)
    else:
        assert column_of(texts, NUMBER) == expected


def test_na_is_a_missing_label_unless_it_is_declared():
    texts = ["NA", "None", "", "Na", "."]
    assert column_of(texts, LABEL) == [None, "None", None, "Na", None]
    assert column_of(texts, Column(role="design", levels=["NA"])) == ["NA", "None", None, "NA", None]
    assert column_of(texts, Column(role="design", levels=["Na"])) == [None, "None", None, "Na", None]


def test_known_labels_take_their_declared_spelling_and_none_is_dropped():
    column = Column(role="design", levels=["a", "1"], exclude=["QC"], missing=["-9"])
    assert column_of(["A", "qc", "1.0", "b", "-9.0", "01"], column) == ["a", "QC", "1", "b", None, "01"]
    known = {"x": ["TP53", "Cat", "CAT"]}
    assert column_of(["Tp53", "Cat", "CAT", "cat"], LABEL, spellings=known) == ["TP53", "Cat", "CAT", "cat"]


def test_letter_case_decides_about_undeclared_labels():
    texts = [f"s{SECRET}", f"S{SECRET}"]
    assert "line 3 has a label that differs from an earlier one only in letter case" in refusal(column_of, texts, LABEL)
    assert column_of(texts, Column(role="id", letter_case="keep")) == texts
    for order in (texts, texts[::-1]):
        assert column_of(order, Column(role="id", letter_case="ignore")) == [texts[1]] * 2


def test_a_last_row_called_total_is_data_if_the_label_is_known_or_recurs():
    assert read("x\na\nTotal\n", {"x": Column(role="id", exclude=["total"])}) == {"x": ["a", "total"]}
    assert read("x\nTotal\nTotal\n", {"x": LABEL}) == {"x": ["Total", "Total"]}


def test_yes_and_no_are_read_in_their_usual_spellings():
    assert column_of(["Yes", "n", "TRUE", "F", "1.0", "0", "NA"], BOOLEAN) == [1, 0, 1, 0, 1, 0, None]


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-25", "2024/3/25", "20240325", "25.03.2024", "3/25/2024", "25MAR2024", "25-Mar-2024"),
        *("Monday, March 25th, 2024", "2024-03-25T23:30:00-05:00", "3/25/2024 1:05 PM"),
    ],
)
def test_dates_are_read_in_their_usual_spellings(text):
    assert column_of([text, "NA"], DATE) == ["2024-03-25", None]


def test_one_date_settles_the_order_of_day_and_month():
    assert column_of(["01/02/2024", "13/02/2024"], DATE)[0] == "2024-02-01"
    assert column_of(["01/02/2024", "02/13/2024"], DATE)[0] == "2024-01-02"


@pytest.mark.parametrize(
    ("column", "texts", "words"),
    [
        (NUMBER, ["NA", f"about {SECRET}"], "has text, where a number is declared\nhelp: if it stands for a missing"),
        (NUMBER, ["1", f"<{SECRET}"], "starts with `<`, like a detection limit"),
        (NUMBER, ["1", f"{SECRET}%"], "ends with `%`"),
        (NUMBER, ["1", f"{SECRET} mg"], "has a number followed by text"),
        (NUMBER, ["1", f"{SECRET}.1.2"], "has digits and marks that do not form one number"),
        (NUMBER, ["1", f"1_{SECRET}"], "has text"),
        (NUMBER, ["1", "#DIV/0!"], "has a spreadsheet's error mark"),
        (NUMBER, ["1", "-"], "has only a dash"),
        (NUMBER, ["1", "X"], "repeats the column's name"),
        (NUMBER, ["1.5", f"{SECRET},5"], "and an earlier one disagree on the decimal mark"),
        (INTEGER, ["1", f"{SECRET}.5"], "has a fraction"),
        (INTEGER, ["1", SECRET * 4], "has a whole number too large"),
        (BOOLEAN, ["1", SECRET], "is not yes or no"),
        (DATE, ["01/01/2024", "01/02/2024"], "is ambiguous"),
        (DATE, ["13/01/2024", "01/13/2024"], "and an earlier one disagree"),
        (DATE, ["", "25/03/24"], "has a year of two digits"),
        (DATE, ["", SECRET], "has a plain number"),
        (DATE, ["", "2023-02-29"], "has something that is not a day"),
    ],
)
def test_a_bad_cell_is_placed_and_described_but_not_quoted(column, texts, words):
    assert f"trial.csv, column `x`: line 3 {words}" in refusal(column_of, texts, column)


def test_line_numbers_count_titles_empty_rows_and_breaks_inside_cells():
    text = f'Title\r\n\r\nnote,x\r\n"a\r\nb",1\r\n,\r\n\r\nc,{SECRET}x\r\n'
    assert "line 8 has" in refusal(read, text, {"x": NUMBER})


FAULTS = {
    "is empty": " \n",
    "has a header, on line 1, but no rows": "id,arm,dry_mass\n,,\n",
    "has no header": f"{SECRET},None,1\n",
    "spaces between its columns": f"id arm dry_mass\n{SECRET} None 1\n",
    "line 1 has no column `dry_mass`\nhelp: is `drymass` meant": f"id,arm,drymass\n{SECRET},None,1\n",
    "line 1 has no column `dry_mass`, ": f"id,dry_mass{SECRET}\n",
    "`id` twice, as columns 1 and 4": f"id,arm,dry_mass,id \n1,None,1,{SECRET}\n",
    "line 5 has 2 fields, where the table has 3": f"{CLEAN}{SECRET},None\n",
    "line 5 has 4 fields": f"{CLEAN}{SECRET},None,1,5\n",
    "line 2 has 4 fields": f"id,arm,dry_mass\n{SECRET},None,1,5\n2,None,2,5\n",
    "line 5 has a quote that is not closed": f'{CLEAN}1,None,"{SECRET}\n2,None,3\n',
    "line 6 has a quote": f'{CLEAN}\n1,None,"{SECRET}',
    "line 2 has a quote": f'id,arm,dry_mass,note\n1,None,1,"\n{SECRET},None,2,"\n',
    "line 5 looks like a row of totals or averages": f"{CLEAN}Mean,,{SECRET}\nSD,,1\n",
    "line 5 looks like a row of totals": f"{CLEAN}Total,,{SECRET}\n,,\n",
    "gzip file that is cut short": gzip.compress(f"{CLEAN}{SECRET}".encode())[:-6],
    "Parquet file that is cut short": parquet(id=[SECRET])[:-9],
    "has no rows": parquet(id=[], arm=[], dry_mass=[]),
    "column `dry_mass`: row 1 starts with `<`": parquet(id=["1"], arm=["None"], dry_mass=[f"<{SECRET}"]),
    "column `id` is not stored as text": parquet(id=[[SECRET]], arm=["None"], dry_mass=[1]),
    "is not a workbook": b"PK\x03\x04" + SECRET.encode(),
    "UTF-16 with no byte-order mark": "id,arm,dry_mass\n".encode("utf-16-le"),
    "is not text": b"\x81" + SECRET.encode(),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_broken_file_is_refused_by_its_cause_and_not_quoted(words):
    assert words in refusal(read, FAULTS[words], {name: COLUMNS[name] for name in ("id", "dry_mass", "arm")})


@given(st.text('a1,;" \n\r', max_size=25))
def test_arrow_and_our_own_parser_find_the_same_rows(body):
    def outcome(text):
        try:
            return read(text, dict.fromkeys("xy", LABEL))
        except DataError as error:
            return error.message

    # A row of separators forces the slow path, and an empty line does not.
    assert outcome(f"x,y\nb,b\n\n{body}") == outcome(f"x,y\nb,b\n,,,,\n{body}")


def test_files_past_the_limits_are_refused(monkeypatch):
    assert "500 times its size" in refusal(read, gzip.compress(b"0" * 4_000_000) * 1_000)
    monkeypatch.setattr(unpacking, "_KEPT_BYTES", 10)
    assert read(FORMS["gzip"]) == EXPECTED
    monkeypatch.setattr(stored, "MAX_BYTES", 1_500)
    assert "more than the limit" in refusal(read, parquet(x=["a" * 1_000] * 2, y=[1, 2]), {"x": LABEL})
    monkeypatch.setattr(stored, "MAX_CELLS", 8)
    assert "limit of 8 declared cells" in refusal(read, FORMS["parquet"])
    monkeypatch.setattr(unpacking, "MAX_BYTES", 20)
    assert "limit of 20 bytes" in refusal(read, FORMS["gzip"])


@pytest.mark.parametrize(
    ("values", "column", "expected"),
    [
        (pd.array([7, None], "Int64"), LABEL, ["7", None]),
        ([7.0, np.nan, 7.5], LABEL, ["7", None, "7.5"]),
        (pd.Categorical(["b", None, "a"], ["b", "B", "a"]), LABEL, ["b", None, "a"]),
        (pd.Categorical([10, 20, None]), NUMBER, [10, 20, None]),
        ([None, None], LABEL, [None, None]),
        ([None, None], NUMBER, [None, None]),
        (np.array([0.1, -99.9, np.inf], np.float32), Column(role="outcome", missing=["-99.9"]), [0.1, None, None]),
        ([decimal.Decimal("1.10"), None], NUMBER, [1.1, None]),
        (["1.5", None, "NA"], NUMBER, [1.5, None, None]),
        (pd.array([True, None, False], "boolean"), BOOLEAN, [1, None, 0]),
        ([1.0, 0.0], BOOLEAN, [1, 0]),
        ([datetime.date(2024, 2, 1), None], DATE, ["2024-02-01", None]),
        (pd.to_datetime(["2024-02-01", None]), LABEL, ["2024-02-01", None]),
        (pd.to_datetime(["2024-02-01 00:30"]).tz_localize("Asia/Tokyo"), DATE, ["2024-02-01"]),
    ],
)
def test_stored_types_are_read_from_parquet(values, column, expected):
    frame = pd.DataFrame({"X ": values})
    assert read(frame.to_parquet(), {"x": column}) == {"x": expected}


def test_reading_and_writing_files_never_imports_pandas(tmp_path):
    typed = parquet(id=[7.0, None], arm=pa.array(["None", None]).dictionary_encode(), dry_mass=[1, None])
    for number, content in enumerate([*FORMS.values(), *FAULTS.values(), typed]):
        (tmp_path / str(number)).write_bytes(content.encode() if isinstance(content, str) else content)
    script = """
import contextlib, pathlib, sys
from prespec.errors import DataError
from prespec.tables.declarations import Column
from prespec.tables.reading import read_table
from prespec.tables.writing import csv_bytes
columns = {"id": Column(role="id"), "arm": Column(role="design"), "dry_mass": Column(role="outcome", missing=["-9"])}
for path in pathlib.Path(sys.argv[1]).iterdir():
    with contextlib.suppress(DataError):
        csv_bytes(read_table(path.read_bytes(), columns, name="x")[0])
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("x;other\n8,190;4.1\n7,250;3.2\n", NUMBER, "is ambiguous"),
        ('x,other\n1.852,"4,2"\n1.901,"3,1"\n', NUMBER, None),
        ("x,other\nEU,1\nNA,2\n", Column(role="treatment"), "a group's name or a missing value"),
        ("x,other\n2,1\n2.0,2\n", Column(role="design"), "trailing zeros"),
        ("x,other\n0.5,1\n0.50,2\n", Column(role="treatment"), "trailing zeros"),
    ],
)
def test_a_doubt_that_would_change_the_numbers_is_not_settled_by_a_guess(text, column, cause):
    columns = {"x": column, "other": NUMBER}
    if cause is None:
        assert read_table(text.encode(), columns, name="data")[0].cells("x") == [1.852, 1.901]
    else:
        with pytest.raises(DataError, match=cause):
            read_table(text.encode(), columns, name="data")


def test_labels_that_only_look_like_one_number_stay_apart():
    columns = {"block": Column(role="design"), "dose": Column(role="treatment")}
    table, _ = read_table(b"block,dose\n1.1,1\n1.10,10\n007,100\n7,0.1\n", columns, name="data")
    assert len(table.labels("block").levels) == len(table.labels("dose").levels) == 4
