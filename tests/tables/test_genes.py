import pytest

from prespec.errors import DataError
from prespec.gates.coverage import Coverage
from prespec.tables.declarations import Dataset
from prespec.tables.panels import read_panel
from prespec.tables.reading import read_dataset
from prespec.tables.view import View

DATES = ["2-Sep", "02-sept", "2. Sep", "Sep-02", "2024-09-02", "9/2/2024", "02.09.24", "45537", "2002-09-01"]


def panel(*features):
    return read_panel("\n".join(["feature,frozen_direction", *(f"{one},1" for one in features)]).encode(), name="p")


@pytest.mark.parametrize("date", DATES)
def test_failed_coverage_names_the_panel_genes_that_became_dates(date):
    dataset = Dataset(path="d.csv", columns={"gene": "feature", "level": "outcome"})
    table, _ = read_dataset(f"gene,level\nTP53,1\n{date},2\n1-Dec,3\n".encode(), dataset, name="d")
    gate = Coverage(kind="coverage", panel="p", at_least=2, feature="gene")
    result = gate.judge(View.of(table, table, dataset, ()), {"p": panel("TP53", "SEPT2", "OCT4")})
    assert not result.passed
    assert result.summary.endswith("turned gene names into dates: `SEPT2`")


@pytest.mark.parametrize("date", DATES)
def test_a_panel_with_a_gene_that_became_a_date_is_refused(date):
    with pytest.raises(DataError, match=r"line 3 .* a spreadsheet turned into a date"):
        panel("TP53", date)


@pytest.mark.parametrize("features", [("45537", "7157"), ("45537", "7157", "TP53"), ("Oct-4", "SEP-15", "MARCH1")])
def test_numeric_ids_and_real_gene_names_are_not_taken_for_dates(features):
    assert panel(*features).features == features
