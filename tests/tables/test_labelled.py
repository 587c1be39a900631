import datetime
import sys
import traceback

import pandas as pd
import pyreadstat
import pytest

from prespec.errors import DataError
from prespec.tables.declarations import Column
from prespec.tables.reading import read_table
from prespec.tables.surveying import header_of

WRITERS = {
    "sav": pyreadstat.write_sav,
    "zsav": lambda *given, **options: pyreadstat.write_sav(*given, compress=True, **options),
    "dta": pyreadstat.write_dta,
    "old dta": lambda *given, **options: pyreadstat.write_dta(*given, version=10, **options),
    "xpt": pyreadstat.write_xport,
}
EXTRAS = {"sav": "spss", "dta": "stata", "xpt": "sas"}
COLUMNS = {"id": Column(role="id"), "mass": Column(role="outcome"), "day": Column(role="date")}
DAYS = [datetime.date(2024, 2, 1), datetime.date(1950, 3, 4)]
FRAME = {"ID": ["007", "S86753"], "mass": [1.25, None], "day": DAYS}


@pytest.fixture
def saved(tmp_path):
    def save(format, columns, **options):
        WRITERS[format](pd.DataFrame(columns), tmp_path / "file", **options)
        return (tmp_path / "file").read_bytes()

    return save


def read(content, columns=COLUMNS):
    table, _ = read_table(content, columns, name="trial")
    return {name: table.cells(name) for name in columns}


@pytest.mark.parametrize("format", WRITERS)
def test_each_format_is_known_by_content_and_reads_like_the_clean_file(saved, format):
    content = saved(format, FRAME)
    assert read(content) == read(b"id,mass,day\n007,1.25,2024-02-01\nS86753,,1950-03-04\n")
    assert header_of(content, "trial", None).names == ("ID", "mass", "day")


@pytest.mark.parametrize("format", ["sav", "dta"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"levels": ["no", "yes"], "missing": ["9"]}, ["yes", "no", None]),
        ({"levels": ["1", "2"], "missing": ["Refused"]}, ["1", "2", None]),
        ({"levels": ["1", "2"], "exclude": ["Refused"]}, ["1", "2", "Refused"]),
        ({}, ["Yes", "No", "Refused"]),
        ({"type": "number", "missing": ["Refused"]}, [1, 2, None]),
        ({"type": "boolean", "missing": ["9"]}, [1, 0, None]),
    ],
)
def test_the_declaration_decides_between_codes_and_value_labels(saved, format, options, expected):
    content = saved(format, {"x": [1, 2, 9]}, variable_value_labels={"x": {1: "Yes", 2: "No", 9: "Refused"}})
    assert read(content, {"x": Column(role="design", **options)})["x"] == expected


def test_value_labels_that_are_other_numbers_are_not_confused_with_codes(saved):
    content = saved("sav", {"x": [1, 2]}, variable_value_labels={"x": {1: "0", 2: "1"}})
    table, reading = read_table(content, {"x": Column(role="treatment", levels=["0", "1"])}, name="")
    assert (table.cells("x"), reading["format"], reading["value_labels"]) == (["0", "1"], "sav", "x")
    with pytest.raises(DataError, match="both fit"):
        read(content, {"x": Column(role="outcome")})


def test_user_defined_and_extended_missing_values_are_missing(saved):
    columns = {"x": Column(role="outcome")}
    ranges = {"x": [{"lo": 97, "hi": 99}]}
    assert read(saved("sav", {"x": [1.5, 98]}, missing_ranges=ranges), columns)["x"] == [1.5, None]
    assert read(saved("dta", {"x": [1.5, "a"]}, missing_user_values={"x": ["a"]}), columns)["x"] == [1.5, None]


def test_a_single_precision_number_keeps_its_digits(tmp_path):
    pd.DataFrame({"x": [0.1], "y": [0.1]}, dtype="float32").to_stata(tmp_path / "file")
    columns = {"x": Column(role="outcome"), "y": Column(role="design")}
    assert read((tmp_path / "file").read_bytes(), columns) == {"x": [0.1], "y": ["0.1"]}


@pytest.mark.parametrize("format", WRITERS)
def test_a_file_that_is_cut_short_gives_our_own_error(saved, format):
    content = saved(format, {name: values * 200 for name, values in FRAME.items()})
    with pytest.raises(DataError, match="cut short or damaged") as caught:
        read(content[: len(content) * 3 // 4 + 1])
    assert "86753" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("format", EXTRAS)
def test_the_missing_extra_is_named(saved, monkeypatch, format):
    content = saved(format, FRAME)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(DataError) as caught:
        read(content)
    assert f'pip install ".[{EXTRAS[format]}]"' in caught.value.help
