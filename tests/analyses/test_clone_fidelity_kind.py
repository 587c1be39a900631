"""The `clone_fidelity` kind, on the shipped example and on the reference designs."""

import json
import random
import runpy
import shutil
from pathlib import Path

import pytest

import prespec
from study import Study

ROOT = Path(__file__).parents[2]
SCRIPT = runpy.run_path(str(ROOT / "scripts/clone_study.py"))


@pytest.fixture
def trial(tmp_path):
    """The shipped example, with its data open."""
    study = Study(shutil.copytree(ROOT / "specs/clone-fidelity", tmp_path / "trial"))
    study.edit("    sha256:", "    access: open\n    # sha256:")
    return study


def explored(study):
    return prespec.explore(study.spec).analyses["fidelity"]


@pytest.mark.parametrize("name", ["missing_plots", "multi_outcome", "large_met", "unbalanced_met"])
def test_the_further_reference_tables_pass_under_the_hierarchy_ladder(shared, name):
    folder = shared / "reference/clone"
    result = SCRIPT["explored"](folder, json.loads((folder / "designs.json").read_text())[name], seed=1)
    assert [result.statistics[check].value for check in (*SCRIPT["CHECKS"], "strict")] == [True] * 5


def test_the_script_passes_all_eight_designs_under_hierarchy_and_two_under_levels(shared):
    tables = SCRIPT["study"](shared / "reference/clone").split("## ")[1:]
    verdicts, terms, means = ([line[2:-2].split(" | ") for line in table.strip().splitlines()[4:]] for table in tables)
    assert (len(verdicts), len(terms), len(means)) == (8, 20, 10)
    assert {cell for row in verdicts for cell in row[4:9]} == {"pass"}
    assert {row[0]: row[-1] for row in verdicts if row[-1] != "fail"} == {"RCBD": "pass", "augmented": "pass"}
    assert ["repeated measures", "animal", "block", "33.94"] in [row[:4] for row in terms]  # from R


def test_the_example_runs_as_written_and_records_no_label(shared, tmp_path):
    study = Study(tmp_path)
    shutil.copyfile(shared / "examples/clone-fidelity.yaml", study.spec)
    shutil.copyfile(shared / "reference/clone/tables/met.csv", tmp_path / "met.csv")
    study.lock()
    done = study.cli("run", "--json")
    assert (done.code, done.json["verdict"]) == (0, "PASS")
    result = done.json["analyses"]["fidelity"]
    named = {"f_original[county:rep]", "f_clone[county]", "correlation[gen]", "spread[gen]", "strict"}
    assert all(result["statistics"][name]["value"] for name in named)
    assert (result["details"]["used"], result["details"]["fallback_fraction"]) == (["gen"], 0)
    assert all(words in " ".join(result["notes"]) for words in ("coarsened", "by about 1"))
    assert not any(text in path.read_bytes() for path in study.records() for text in (b"G42", b"170.473"))
    assert study.cli("verify", "--replay").code == 0


def test_neither_row_order_nor_the_order_of_columns_matters(trial):
    trial.edit("    key: [site, block, plot]\n", "")
    before, site = explored(trial), "      site: {role: design, class: environment}\n"
    header, *rows = (trial.root / "plots.csv").read_text().splitlines()
    random.Random(1).shuffle(rows)
    trial.write("plots.csv", "\n".join([header, *rows]) + "\n")
    trial.edit(site, "")
    trial.edit("      yield:", f"{site}      yield:")
    assert explored(trial) == before


def test_each_ladder_draws_the_same_clones_whichever_is_judged(trial):
    hierarchy = explored(trial)
    trial.edit("ladder: hierarchy", "ladder: levels")
    levels = explored(trial)
    assert levels.details["ladders"] == hierarchy.details["ladders"]
    assert (hierarchy.statistics["strict"].value, levels.statistics["blocking"].value) == (True, False)


@pytest.mark.parametrize("floor", ["f_floor", "correlation_floor"])
def test_a_lower_floor_makes_pass_easier(trial, floor):
    old = trial.write("old.yaml", trial.spec.read_text())
    trial.edit("ladder: hierarchy", f"{floor}: 0.1")
    assert (prespec.diff(old, trial.spec).direction, prespec.diff(trial.spec, old).direction) == ("easier", "harder")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{role: design, class: block}", "id", "does not keep the levels of `block`"),
        ("role: treatment", "role: design", "a column with the role `treatment`"),
        ("{role: design, class: coordinate}", "feature", "one column for each outcome"),
        ("ladder: hierarchy", "treatments: [site]", "every treatment column"),
    ],
)
def test_a_table_that_cannot_be_judged_is_refused_at_validation(trial, old, new, message):
    trial.edit(old, new)
    done = trial.cli("validate")
    assert done.code == 2
    assert message in done.text


def test_a_table_too_small_to_clone_is_inconclusive_and_still_has_a_report(trial):
    trial.write("plots.csv", "site,block,plot,variety,yield\n" + "".join(f"S,1,{v},{v},NA\n" for v in "ABCDEF"))
    trial.lock()
    result = trial.run()
    assert (result.verdict, result.reason) == ("INCONCLUSIVE", "not_estimable")
    assert "too few observed values" in result.analyses["fidelity"].notes[0]
    assert trial.cli("report", "--out", trial.root / "report.html").code == 0


def test_the_report_draws_both_ladders(trial):
    trial.lock()
    trial.run()
    prespec.report(trial.spec, out=trial.root / "report.html")
    page = (trial.root / "report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("What each ladder keeps", "hierarchy: site", "levels: site"))


def test_the_simulation_writes_the_shipped_table(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    rows = runpy.run_path(str(ROOT / "scripts/simulate_clone_example.py"))["trial"](seed=1)
    shipped = (ROOT / "specs/clone-fidelity/plots.csv").read_text().splitlines()[1:]
    assert [",".join(map(str, row)) for row in rows] == shipped
