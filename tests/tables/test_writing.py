import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from prespec.tables.cells import NO_LABEL, spaced
from prespec.tables.declarations import Column
from prespec.tables.reading import read_table
from prespec.tables.table import Coded, Table
from prespec.tables.writing import csv_bytes

TEXTS = st.text("aé1.=+-@'\",;|\t\n ", min_size=1, max_size=5).filter(lambda t: t == t.strip() and t not in NO_LABEL)
ROWS = st.tuples(st.none() | TEXTS, st.none() | st.floats(allow_nan=False, allow_infinity=False))


def test_numbers_are_short_and_exact_and_missing_cells_are_empty():
    table = Table({"id": Coded.of(["é", None, "a,b"]), "x": np.array([3.0, 0.1 + 0.2, np.nan])})
    assert csv_bytes(table) == 'id,x\né,3\n,0.30000000000000004\n"a,b",\n'.encode()


def test_labels_and_headers_cannot_become_formulas():
    table = Table({"=x": Coded.of(["=1+1", "+/+", "-a", "@b", "'=c", "-1"])})
    assert csv_bytes(table) == b"'=x\n'=1+1\n'+/+\n'-a\n'@b\n''=c\n-1\n"


@given(TEXTS, st.lists(ROWS, min_size=1, max_size=5, unique_by=lambda row: spaced(row[0] or "")), st.integers(0, 2))
def test_what_is_written_reads_back_unchanged(header, rows, left_out):
    labels, numbers = zip(*rows, strict=True)
    both = [(header, Coded.of(labels), Column(role="id")), ("x", np.array(numbers, float), Column(role="outcome"))]
    kept = both[:left_out] + both[left_out + 1 :]
    table = Table({name: values for name, values, _ in kept})
    again, _ = read_table(csv_bytes(table), {name: column for name, _, column in kept}, name="out.csv")
    assert [again.cells(name) for name in table.columns] == [table.cells(name) for name in table.columns]
