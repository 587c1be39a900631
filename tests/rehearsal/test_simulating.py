"""Simulated data go through the spec's own preparation, and one outcome's planting leaves the others alone."""

import numpy as np
import pytest

import prespec
from prespec.audit.evaluating import evaluate
from prespec.rehearsal.replicates import Job
from prespec.rehearsal.simulating import Case
from prespec.spec.loading import load
from study import Study

SPEC = """\
prespec: 1
name: joined
seed: 1
datasets:
  trial:
    path: outcomes.csv
    key: [id]
    join: {dataset: allocation, on: [id]}
    columns:
      id: id
      age: covariate
      enrolled: date
      crp: {role: outcome, range: [0, 2]}
      log_crp: {role: outcome, from: crp, transform: log}
      status: {role: outcome, true_if: [dead], false_if: [alive]}
      days: outcome
  allocation:
    path: allocation.csv
    columns: {id: id, site: design, arm: {role: treatment, levels: [control, active]}}
populations:
  older: {where: age >= 50 and enrolled > 2020-01-01 and site != "A"}
analyses:
  level: {kind: means, outcome: log_crp, case: active, reference: control, if_missing: drop}
  raw: {kind: ranks, dataset: older, outcome: crp, case: active, reference: control, if_missing: drop}
  deaths: {kind: proportions, outcome: status, case: active, reference: control, if_missing: drop}
decision:
  pass_if: [level.difference.low > 0]
rehearsal: {n: {control: 2000, active: 4000}, also: {deaths: 0.2}}
"""


def simulated(tmp_path, case, spec=SPEC):
    stage = Job(load(Study.create(tmp_path, spec).spec).plan, {}).stage(case.size)
    tables = stage.tables(case, 0)
    return tables, evaluate(stage.plan, tables)


def test_files_are_simulated_as_read_and_each_effect_is_on_its_prepared_scale(tmp_path):
    tables, done = simulated(tmp_path, Case(0.7))
    assert tables["trial"].columns.keys() == {"id", "age", "enrolled", "crp", "status", "days"}
    assert tables["trial"].labels("status").counts().keys() == {"alive", "dead"}
    assert all(gate.passed for gate in done.result.gates.values())
    found = {name: each.statistics["difference"] for name, each in done.result.analyses.items()}
    assert found["level"].value == pytest.approx(0.7, abs=3 * found["level"].se)
    assert found["deaths"].value == pytest.approx(0.2, abs=0.04)  # three standard errors
    assert found["raw"].low > 0
    assert len(done.prepared["older"].table) == pytest.approx(6000 / 8, rel=0.15)


def test_a_size_keeps_the_ratio_of_the_arms_and_names_each_unit_once(tmp_path):
    tables, done = simulated(tmp_path, Case(0, 2500))
    assert tables["allocation"].labels("arm").counts() == {"active": 5000, "control": 2500}
    assert done.result.gates["trial.integrity"].passed


def test_dropout_takes_a_subjects_later_visits(tmp_path):
    spec = SPEC.replace("key: [id]", "key: [id, week]").replace("days: outcome", "week: {role: design, type: number}")
    spec = spec.replace("also: {deaths: 0.2}", "crossed: {week: [2, 4, 12]}")
    tables, _ = simulated(tmp_path, Case(0, None, "dropout", 0.5), spec)
    weeks, gaps = tables["trial"].numbers("week"), np.isnan(tables["trial"].numbers("crp"))
    assert [gaps[weeks == week].mean() for week in (2, 4, 12)] == pytest.approx([0, 0.25, 0.5], abs=0.02)


def test_a_second_analysis_cannot_redraw_a_covariate_of_the_first(tmp_path):
    marker = "assay: {kind: diagnostic, truth: status, marker: age, direction: higher, if_missing: drop}"
    spec = SPEC.replace("deaths: {kind: proportions", f"{marker}\n  deaths: {{kind: proportions")
    study = Study.create(tmp_path, spec.replace("deaths: 0.2", "assay: 0.9"))
    with pytest.raises(prespec.UsageError, match="`assay` has no outcome of its own"):
        prespec.rehearse(study.spec, effects=0)


def test_the_grid_of_a_ratio_ends_where_pass_levels_off(tmp_path):
    level = "{kind: means, outcome: log_crp,"
    spec = SPEC.replace(level, "{kind: survival, time: days, event: status,").replace(", also: {deaths: 0.2}", "")
    spec = spec.replace("level.difference.low > 0", "level.hazard_ratio.p < 0.05").replace("000", "0")
    done = prespec.rehearse(Study.create(tmp_path, spec).spec, replicates=1, jobs=1, sizes=20, mishaps={"missing": 0.1})
    effects = sorted({each.effect for each in done.scenarios})
    assert effects[0] == 1
    assert 3 < effects[-1] < 30
