"""Estimand text, and the warning about repeated rows."""

import pytest

import prespec
from study import Study

SPEC = """\
prespec: 1
name: visits
seed: 1
estimand: {population: adults <b>over 50</b>, intercurrent_events: treatment policy}
datasets:
  visits:
    path: data.csv
    key: [patient, week]
    columns: {patient: id, week: design, arm: treatment, score: outcome}
analyses:
  fit: {kind: anova, formula: score ~ patient + arm, estimand: the mean difference}
decision:
  pass_if:
    - fit.f[arm].p <= 0.05
"""


def test_report_prints_each_estimand_as_text(tmp_path):
    study = Study.create(tmp_path, SPEC)
    prespec.report(study.spec, out=tmp_path / "plan.html")
    page = (tmp_path / "plan.html").read_text(encoding="utf-8")
    for words in (
        "population: adults &lt;b&gt;over 50",
        "intercurrent events: treatment policy",
        "the mean difference",
    ):
        assert words in page


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("treatment policy", "composite"),
        (", estimand: the mean difference", ""),
        ("seed: 1", "seed: 1\nrehearsal: {baseline: {score: 3}}"),
    ],
)
def test_text_and_assumptions_change_the_lock_but_not_the_chance_of_pass(tmp_path, old, new):
    study = Study.create(tmp_path, SPEC)
    changed = study.write("new.yaml", SPEC.replace(old, new))
    assert [change.direction for change in prespec.diff(study.spec, changed).changes] == ["neutral"]


@pytest.mark.parametrize(
    ("old", "new", "warned"),
    [("patient + arm", "week + arm", True), ("arm,", "arm,", False), ("key: [patient, week]", "key: [patient]", False)],
)
def test_validate_warns_of_a_model_that_ignores_repeated_rows(tmp_path, old, new, warned):
    study = Study.create(tmp_path, SPEC.replace(old, new))
    done = study.cli("validate")
    assert (done.code, "warning[S304]" in done.text) == (0, warned)


@pytest.mark.parametrize(
    ("week", "where", "warned"),
    [
        ("week: design", 'week == "12"', False),
        ("week: design", 'week in ["12"] and arm != "c"', False),
        ("week: design", 'not (week != "12" or arm == "c")', False),
        ("week: design", 'week == "12" and arm == "a" or week == "12" and arm == "b"', False),
        ("week: {role: design, type: integer}", "week in [12, 12.0]", False),
        ("week: {role: design, levels: [0, 12]}", 'week != "0"', False),
        ("week: {role: design, levels: [12], exclude: [0]}", 'arm != "c"', False),
        ("week: design, last: {role: design, from: week, true_if: [12], false_if: [0, 4]}", "last", False),
        ("week: design, last: {role: design, from: week, true_if: [12], false_if: [0, 4]}", "not last", True),
        ("week: design, rare: {role: design, from: week, pool: {below: 5}}", 'rare == "other"', True),
        ("week: {role: design, class: environment}", 'arm != "c"', False),
        ("week: design", 'week != "0"', True),
        ("week: design", 'week in ["4", "12"]', True),
        ("week: design", 'week == "12" or arm == "a"', True),
        ("week: design", 'not (week != "12" and arm == "c")', True),
        ("week: design", 'arm == "a"', True),
    ],
)
def test_a_population_of_one_visit_has_no_repeated_rows(tmp_path, week, where, warned):
    spec = SPEC.replace("week: design", week).replace(
        "formula: score ~ patient + arm", "dataset: some, formula: score ~ arm"
    )
    spec += f"populations:\n  some: {{dataset: first, where: patient is not missing}}\n  first:\n    where: {where}\n"
    done = Study.create(tmp_path, spec).cli("validate")
    assert (done.code, "warning[S304]" in done.text) == (0, warned)
