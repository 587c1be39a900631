"""Each gate on a table small enough to count by eye."""

import numpy as np
import pytest

import prespec
from prespec.spec.loading import load
from prespec.tables.preparing import prepare
from prespec.tables.reading import read_table

SPEC = """\
prespec: 1
name: gates
seed: 1
datasets:
  serum:
    path: sealed.csv
    key: [gene, sample]
    columns:
      gene: feature
      sample: id
      group: {role: treatment, levels: [a, b], exclude: pooled}
      value: {role: outcome, missing: -999, range: [0, 100]}
panels:
  top: {path: panel.csv}
analyses:
  fit: {kind: anova, formula: value ~ group}
gates:
"""
# Two genes in five samples: 2 of 10 cells are missing, both among the 4 of group b.
ROWS = """\
gene,sample,group,value
G1,s1,a,0
G1,s2,a,12.345
G1,s3,a,13
G1,s4,b,100
G3,s1,a,21
G3,s2,a,22
G3,s3,a,23
G3,s5,b,25
"""
EMPTY = "G1,s5,b,\nG3,s4,b,NA\n"


@pytest.fixture
def judge(study):
    def explore(*gates, rows=ROWS):
        study.write("spec.yaml", SPEC + "".join(f"  g{at}: {{kind: {gate}}}\n" for at, gate in enumerate(gates)))
        return prespec.explore(study.spec, data={"serum": study.write("stand-in.csv", rows)})

    return explore


CASES = {
    "group_counts, expect: {a: 3, b: 2}": True,
    "group_counts, expect: {a: 3, b: 1}": False,
    "group_counts, expect: {a: 3, b: 3}": False,
    "group_counts, expect: {a: 3}": False,
    "group_counts, at_least: {a: 2}": True,
    "group_counts, at_least: {a: 3, b: 2}": True,
    "group_counts, at_least: {a: 3, b: 3}": False,
    "coverage, panel: top, at_least: 1": True,
    "coverage, panel: top, at_least: 2": True,
    "coverage, panel: top, at_least: 3": False,
    "coverage, panel: top, first: 2, at_least: 2": False,
    "coverage, panel: top, first: 3, at_least: 2": True,
    "missing, at_most: 0.3": True,
    "missing, at_most: 0.2": True,
    "missing, at_most: 0.199": False,
    "missing, by: group, at_most: 0.5": True,
    "missing, by: group, at_most: 0.499": False,
    "missing, by: gene, at_most: 0.2": True,
    "missing, by: gene, at_most: 0.199": False,
    "missing, by: sample, at_most: 0.5": True,
    "missing, by: sample, at_most: 0.499": False,
}
COMPATIBLE = {gate: passes for gate, passes in CASES.items() if "expect" not in gate}


@pytest.mark.parametrize(("gate", "passes"), CASES.items())
def test_a_gate_passes_up_to_its_threshold_however_unmeasured_rows_are_written(judge, gate, passes):
    result = judge(gate)
    assert result.gates["g0"].passed is passes
    assert bool(result.analyses) is passes
    assert judge(gate, rows=ROWS + EMPTY) == result


@pytest.mark.parametrize(
    "gate",
    [
        "coverage, panel: top, at_least: 2",
        "group_counts, expect: {a: 3, b: 2}",
    ],
)
@pytest.mark.parametrize("rows", ["G2,s1,a,\nG2,s2,a,\n", "G1,s6,b,\n"], ids=["feature", "sample"])
def test_a_feature_or_sample_with_only_empty_rows_is_as_if_absent(judge, gate, rows):
    assert judge(gate, rows=ROWS + rows) == judge(gate)


@pytest.mark.parametrize("rows", ["G2,s1,a,\nG2,s2,a,\n", "G1,s6,b,\n"], ids=["feature", "sample"])
def test_but_the_missing_gate_counts_all_that_the_file_names(judge, rows):
    assert judge("missing, at_most: 0.2").gates["g0"].passed
    assert not judge("missing, at_most: 0.2", rows=ROWS + rows).gates["g0"].passed


@pytest.mark.parametrize("row", ["G2,s9,pooled,5000", "G1,s5,b,-999", "G1,s5,b,-999.0"])
def test_excluded_rows_and_missing_codes_reach_no_gate(judge, row):
    gates = "missing, at_most: 0.2", "coverage, panel: top, at_least: 2", "group_counts, expect: {a: 3, b: 2}"
    assert judge(*gates, rows=f"{ROWS}{row}\n") == judge(*gates)


@pytest.mark.parametrize(
    ("row", "gate"),
    [
        ("G2,s1,a,100.001", "integrity"),
        ("G2,s1,a,-0.001", "integrity"),
        ("G1,s1,a,5", "integrity"),
        ("G2,,a,5", "integrity"),
        ("G2,s9,stray,5", "levels"),
        ("G2,s9,,5", "levels"),
    ],
)
def test_an_automatic_gate_fails_without_naming_the_cell(judge, row, gate):
    result = judge(rows=f"{ROWS}{row}\n")
    assert [name for name, judged in result.gates.items() if not judged.passed] == [f"serum.{gate}"]
    assert (result.verdict, result.reason) == ("INCONCLUSIVE", "gate")
    assert not any(cell in result.model_dump_json() for cell in ("0.001", "stray", "s9", "12.345"))


@pytest.mark.parametrize(
    "gate",
    ["missing, by: group, at_most: 1", "missing, by: group, at_most: 0", "group_counts, unit: gene, at_least: {b: 1}"],
)
def test_missingness_by_treatment_records_only_pass_or_fail(judge, gate):
    judged = judge(gate).gates["g0"]
    assert (judged.summary, judged.counts) == ("", {})


def test_all_gates_are_evaluated_when_some_fail(judge):
    result = judge(*COMPATIBLE)
    assert [result.gates[f"g{at}"].passed for at in range(len(COMPATIBLE))] == list(COMPATIBLE.values())


def test_a_table_with_no_rows_left_fails_every_gate_that_counts(judge):
    result = judge(*COMPATIBLE, rows="gene,sample,group,value\nG1,s1,pooled,1\n")
    assert [name for name, judged in result.gates.items() if judged.passed] == ["serum.levels"]


def test_the_view_is_the_same_whatever_the_outcomes_are(study):
    study.write("spec.yaml", SPEC)
    dataset = load(study.spec).plan.spec.datasets["serum"]
    one, other = (
        prepare(read_table(rows.encode(), dataset.declared, name="rows")[0], dataset).view
        for rows in (ROWS, ROWS.replace("12.345", "99"))
    )
    assert "12.345" not in repr(one)
    assert repr(one) == repr(other)
    assert not any(isinstance(column, np.ndarray) for column in one.table.columns.values())
