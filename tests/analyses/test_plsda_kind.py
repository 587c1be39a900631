import json

import numpy as np
import pandas as pd
import pytest

from study import Study

SPEC = """\
prespec: 1
name: omics
seed: 1
datasets:
  omics:
    path: data.csv
    columns: {assay: design, gene: feature, sample: id, group: treatment, value: outcome}
panels:
  top: {path: panel.csv}
analyses:
  fit: {kind: plsda, panel: top, link: 0.1}
decision:
  pass_if:
    - fit.score[G1] >= 0.6
    - fit.class_correlation[1] > 0
"""


def rows():
    cells = [["rna", "protein"], [f"G{gene}" for gene in range(1, 9)], [f"DONOR{sample}" for sample in range(10)]]
    table = pd.MultiIndex.from_product(cells, names=["assay", "gene", "sample"]).to_frame(index=False)
    table["group"] = np.where(table["sample"] < "DONOR5", "case", "control")
    table["value"] = np.random.default_rng(1).normal(9.0 * ((table.gene == "G1") & (table.group == "case")))
    return table


def study_of(folder, table):
    study = Study.create(folder / "project", SPEC)
    study.write("data.csv", table.to_csv(index=False))
    return study


@pytest.mark.parametrize("name", ["plsda_seed", "plsda_three_class"])
def test_a_run_writes_the_reference_scores(shared, tmp_path, name):
    folder = shared / "reference/ranking" / name
    case = json.loads((folder / "case.json").read_bytes())
    table = pd.concat(
        pd.read_csv(folder / f"block_{block}.csv").melt("sample", var_name="gene").assign(assay=block)
        for block in case["blocks"]
    ).merge(pd.read_csv(folder / "outcome.csv").rename(columns={"outcome": "group"}))
    expected = pd.read_csv(folder / "scores.csv", index_col=0)
    study = study_of(tmp_path, table.sample(frac=1, random_state=1))
    study.edit("link: 0.1", f"link: {case['design']}")
    study.edit("G1", expected.index[0])
    study.write("panel.csv", f"feature,frozen_direction\n{expected.index[0]},1\n")
    study.lock()
    assert study.cli("run", "--out", tmp_path / "out").code == 0
    ours = pd.read_csv(tmp_path / "out/fit.scores.csv", index_col=0)
    pd.testing.assert_frame_equal(ours, expected, check_like=True, rtol=0, atol=1e-9)
    expected = pd.read_csv(folder / "loadings.csv", index_col=[0, 1])
    ours = pd.read_csv(tmp_path / "out/fit.loadings.csv", index_col=[0, 1]).loc[expected.index]
    np.testing.assert_allclose(ours * np.sign((ours * expected).sum()), expected, rtol=0, atol=1e-3)


def test_neither_the_record_nor_the_report_names_a_sample(tmp_path):
    study = study_of(tmp_path, rows())
    study.lock()
    assert study.cli("run").code == 0
    page = tmp_path / "report.html"
    assert study.cli("report", "--out", page, "--data", f"omics={study.root / 'data.csv'}").code == 0
    assert b"Samples on the first component" in page.read_bytes()
    assert not any(b"DONOR" in path.read_bytes() for path in (page, *study.records()))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.query("assay == 'rna' or sample != 'DONOR1'"), "do not hold the same samples"),
        (lambda t: t.assign(value=t.value.where(t.index > 0)), "lack 1 value"),
        (lambda t: t.query("assay == 'rna'"), "too few blocks"),
        (lambda t: t.query("group == 'case'"), "too few classes"),
        (lambda t: t.query("sample in ['DONOR0', 'DONOR9']"), "too few samples"),
        (lambda t: t.assign(gene=t.gene + t.assay), "too few common features"),
        (lambda t: t.query("assay == 'rna' or gene != 'G2'"), "lacks 1 feature of panel top"),
        (lambda t: t.assign(group=t.group.where(t.index > 0, "control")), "more than one group"),
        (lambda t: t.assign(group=t.group.where(t["sample"] != "DONOR0")), "group is empty"),
        (lambda t: t.assign(assay=t.assay.where(t.index > 0)), "empty key"),
        (lambda t: t.assign(value=np.nan), "no rows are left"),
    ],
)
def test_a_table_that_cannot_be_fitted_fails_a_blind_gate(tmp_path, spoil, message):
    study = study_of(tmp_path, spoil(rows()))
    study.lock()
    done = study.cli("check", "--json")
    assert (done.code, message in done.out) == (11, True), done.text


def test_a_constant_block_is_not_estimable(tmp_path):
    study = study_of(tmp_path, rows().assign(value=lambda t: t.value.where(t.assay == "rna", 0.1)))
    study.lock()
    assert study.cli("run", "--json").json["reason"] == "not_estimable"
