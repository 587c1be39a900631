import gzip
import io
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from prespec.errors import DataError
from prespec.tables.panels import FrozenPanel, read_panel

CLEAN = "feature,frozen_direction,rank_weight\nTP53,+1,2.5\nNA,-1,1\nSérpina,1.0,0.25\n"
EXPECTED = FrozenPanel(("TP53", "NA", "Sérpina"), (1, -1, 1), (2.5, 1, 0.25))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        gzip.compress(CLEAN.encode(), mtime=0),
        ("Panel\n\n" + CLEAN).replace(",", ";").replace(".", ",").replace("\n", ";\r\n").encode("cp1252"),
        CLEAN.replace(",", " \t").replace("-", "\u2212").replace("rank_weight", "Rank Weight").encode("utf-16"),
    ],
)
def test_a_panel_as_people_save_it_keeps_its_rows_in_order(content):
    assert read_panel(content, name="panel.csv") == EXPECTED


def test_a_panel_may_be_parquet_and_may_have_no_weights():
    file = io.BytesIO()
    pq.write_table(pa.table({"feature": [7157, 3845], "frozen_direction": [1.0, -1.0]}), file)
    assert read_panel(file.getvalue(), name="panel") == FrozenPanel(("7157", "3845"), (1, -1), None)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (",1,1", "`feature`: line 5 is empty"),
        ("TP53 ,1,1", "`feature`: line 5 (`TP53`) repeats line 2"),
        ("A,0,1", "`frozen_direction`: line 5 (`0`) is not 1 or -1"),
        ("A,up,1", "`frozen_direction`: line 5 (`up`) is not 1 or -1"),
        ("A,1,", "`rank_weight`: line 5 is empty"),
        ("A,1,0", "`rank_weight`: line 5 (`0`) is not a positive number"),
        ("A,1,1e999", "`rank_weight`: line 5 (`1e999`) is not a positive number"),
    ],
)
def test_a_bad_row_is_refused_by_its_line(row, words):
    with pytest.raises(DataError) as caught:
        read_panel((CLEAN + row).encode(), name="panel.csv")
    assert caught.value.message == f"panel.csv, column {words}"


def test_an_empty_panel_is_refused():
    with pytest.raises(DataError, match="no rows"):
        read_panel(b"feature,frozen_direction\n", name="panel.csv")


def test_a_text_panel_is_read_without_numerical_libraries():
    script = f"""
import sys
from prespec.tables.panels import read_panel
read_panel({CLEAN.encode()!r}, name="panel.csv")
assert not {{"numpy", "pandas", "pyarrow"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_row_of_totals_is_not_a_feature():
    with pytest.raises(DataError, match="line 5 looks like a row of totals"):
        read_panel(b"feature,frozen_direction\nA,1\nB,-1\nC,1\nTotal,1\n", name="panel.csv")
    assert read_panel(b"frozen_direction,feature\n1,A\n1,Total\n", name="panel.csv").features == ("A", "Total")
