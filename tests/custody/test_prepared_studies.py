"""Joined, melted and transformed data, through every command."""

import csv
import json
import random

import pytest

import prespec
from prespec.errors import UsageError
from study import PANEL, Study, cli

PROTEOMICS = """\
prespec: 1
name: proteomics
seed: 7
datasets:
  proteins:
    path: matrix.csv
    key: [protein, sample]
    wide: {pattern: "LFQ *", trim: true, names_to: sample, values_to: intensity}
    join: {dataset: sheet, on: [sample]}
    columns:
      protein: feature
      sample: id
      intensity: {role: outcome, missing: [0], transform: log2, centre: {on: median, by: sample}}
  sheet:
    path: sheet.csv
    columns:
      sample: id
      age: covariate
      site: design
      group: {role: treatment, levels: [case, control], exclude: [pooled]}
populations:
  north: {where: site == "north"}
panels:
  top: {path: panel.csv}
analyses:
  primary:
    {kind: panel, panel: top, case: case, reference: control, size: 3, min_detections_per_group: 3,
     permutations: 99, bootstrap: 50}
decision:
  pass_if: primary.auc >= 0.9
"""
TRIAL = """\
prespec: 1
name: trial
seed: 1
datasets:
  trial:
    path: trial.csv
    key: [id]
    join: {dataset: allocation, on: [id], if_unused: add}
    columns:
      id: id
      site: design
      y: {role: outcome, transform: logit}
      status: {role: outcome, true_if: [dead], false_if: [alive]}
  allocation:
    path: allocation.csv
    columns:
      id: id
      dose: design
      arm: {role: treatment, from: dose, levels: [low, high]}
analyses:
  fit: {kind: anova, formula: y ~ arm}
decision:
  pass_if: fit.f[arm].p <= 0.001
"""


@pytest.fixture
def proteomics(tmp_path):
    study, rng = Study(tmp_path), random.Random(1)
    lines = ["protein," + ",".join(f"LFQ DONOR{n}" for n in range(25))]
    for gene, sign in enumerate([1, -1, 1, -1, *[0] * 8], start=1):
        values = [2 ** rng.gauss(20 + 3 * sign * (n < 12) + n % 3, 1) * (rng.random() > 0.05) for n in range(25)]
        lines.append(f"G{gene}," + ",".join(f"{value:.0f}" for value in values))
    groups = ["case"] * 12 + ["control"] * 12 + ["pooled"]
    sheet = [f"DONOR{n},{rng.randint(30, 80)},{('north', 'south')[n % 2]},{group}" for n, group in enumerate(groups)]
    study.write("matrix.csv", "\n".join(lines))
    study.write("sheet.csv", "\n".join(["sample,age,site,group", *sheet]))
    study.write("panel.csv", PANEL)
    study.write("spec.yaml", PROTEOMICS)
    return study


@pytest.fixture
def trial(tmp_path):
    """A huge effect, and 20 patients of the high arm with no row."""
    study, rng = Study(tmp_path), random.Random(1)
    rows = [
        f"PAT{n},{'AB'[n % 2]},{rng.betavariate(*[(1, 30), (30, 1)][n < 60])},{rng.choice(['dead', 'alive'])}"
        for n in range(20, 120)
    ]
    study.write("trial.csv", "\n".join(["id,site,y,status", *rows]))
    study.write("allocation.csv", "\n".join(["id,dose", *(f"PAT{n},{('low', 'high')[n < 60]}" for n in range(120))]))
    study.write("spec.yaml", TRIAL)
    return study


def steps(study):
    recipe = json.loads(next(path for path in study.records() if path.name == "recipe.json").read_text())
    return {step["name"]: (step["rows_in"], step["dropped"], step["rows_out"]) for step in recipe["steps"]}


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize("access", ["sealed", "open"])
def test_a_matrix_and_its_sample_sheet_run_and_replay_and_every_row_is_accounted_for(proteomics, access):
    proteomics.edit("path: sheet.csv", f"path: sheet.csv\n    access: {access}")
    proteomics.lock()
    assert prespec.check(proteomics.spec).passed
    assert proteomics.run().verdict == "PASS"
    assert proteomics.cli("verify", "--replay").code == 0
    zeros = sum(row[f"LFQ DONOR{n}"] == "0" for row in rows(proteomics.root / "matrix.csv") for n in range(24))
    flow = steps(proteomics)
    assert flow["sheet"] == (25, {"excluded by group": 1}, 24)
    assert flow["proteins.wide"] == (12, {}, 300)
    assert flow["proteins.join.sheet"] == (24, {}, 24)
    assert flow["proteins"] == (300, {"excluded in sheet": 12, "no value": zeros}, 288 - zeros)
    assert flow["north"][0] == 288 - zeros
    assert any(b"DONOR" in path.read_bytes() for path in proteomics.records()) == (access == "open")


def test_the_order_of_rows_and_columns_changes_nothing(proteomics):
    before = prespec.explore(proteomics.spec, open=True).analyses
    for name in ("matrix.csv", "sheet.csv"):
        header, *lines = (proteomics.root / name).read_text().splitlines()
        proteomics.write(name, "\n".join(",".join(line.split(",")[::-1]) for line in [header, *lines[::-1]]))
    assert prespec.explore(proteomics.spec, open=True).analyses == before


def test_a_run_that_a_gate_stopped_does_not_count_one_arms_values(proteomics):
    proteomics.edit('site == "north"', 'group == "case"')
    proteomics.append("gates:\n  many: {kind: group_counts, at_least: {case: 99}}\n")
    proteomics.lock()
    assert not proteomics.run().gates["north.integrity"].summary
    assert "north" not in steps(proteomics)


@pytest.mark.parametrize("trim", ["true", "false"])
def test_the_clone_of_a_matrix_is_a_matrix_with_a_sheet_that_matches_it(proteomics, trim):
    proteomics.edit("trim: true", f"trim: {trim}")
    if trim == "false":
        proteomics.edit("DONOR", "LFQ DONOR", "sheet.csv")
    out, sheet = proteomics.root / "c.csv", proteomics.root / "c.sheet.csv"
    for _ in range(2):  # the second replaces the first
        made = prespec.clone(proteomics.spec, "proteins", out=out, seed=3)
    assert (made.recorded, len(rows(out)), len(rows(out)[0]), len(rows(sheet))) == ("look", 12, 25, 24)
    assert "DONOR" not in out.read_text() + sheet.read_text()
    assert set(proteomics.events("look")[0]["data"]) == {"proteins", "sheet"}
    result = prespec.explore(proteomics.spec, data={"proteins": out, "sheet": sheet})
    assert result.verdict == "FAIL"


@pytest.mark.parametrize("keep", ["none", "design"])
def test_a_clone_is_blind_though_the_arms_are_in_another_file_under_another_role(trial, keep):
    out, arms = trial.root / "c.csv", trial.root / "c.allocation.csv"
    assert prespec.clone(trial.spec, "trial", out=out, keep=keep, seed=3).recorded == "look"
    assert prespec.explore(trial.spec, data={"trial": out, "allocation": arms}).verdict == "FAIL"
    dose = {row["id"]: row["dose"] for row in rows(arms)}
    gaps = [dose[row["id"]] for row in rows(out) if not row["y"]]
    assert 3 < gaps.count("low") < 17
    assert all(row["site"] for row in rows(out))
    trial.lock()
    assert trial.run().verdict == "PASS"
    assert steps(trial)["trial.add.allocation"] == (100, {}, 120)


def test_a_clone_has_no_more_events_than_trials(trial):
    rng = random.Random(1)
    sizes = [rng.randint(2, 30) for _ in range(120)]
    lines = [f"PAT{at},{'AB'[at % 2]},{n - rng.randint(0, 2)},{n},dead" for at, n in enumerate(sizes)]
    trial.write("trial.csv", "\n".join(["id,site,y,n,status", *lines]))
    trial.edit("y: {role: outcome, transform: logit}", "y: outcome\n      n: covariate")
    counts = "{kind: variance, family: binomial, trials: n, formula: y ~ 1, components: {site: {}}}"
    trial.edit("analyses:", f"analyses:\n  counts: {counts}")
    prespec.clone(trial.spec, "trial", out=trial.root / "c.csv", seed=3)
    assert all(int(row["y"]) <= int(row["n"]) for row in rows(trial.root / "c.csv"))


def test_a_joined_dataset_is_not_cloned_alone(trial):
    with pytest.raises(UsageError, match="clone `trial`, which clones both"):
        prespec.clone(trial.spec, "allocation", out=trial.root / "c.csv")
    assert not trial.events()


@pytest.mark.parametrize(
    ("old", "new", "path", "direction", "words"),
    [
        ('== "north"', '== "south"', "populations.north", "unknown", 'where site == "south"'),
        ("on: [sample]", "on: [sample], if_unused: ignore", "datasets.proteins.join", "easier", "is ignored"),
        ("log2", "log", "datasets.proteins.columns.intensity.transform", "unknown", "from log2 to log"),
        ("on: median", "on: mean", "datasets.proteins.columns.intensity.centre", "unknown", "the mean of the rows"),
        ('"LFQ *"', '"iBAQ *"', "datasets.proteins.wide", "unknown", "named like iBAQ *"),
        ("site: design", "site: {role: design, pool: {below: 3}}", "datasets.sheet.columns.site.pool", "unknown", "3"),
    ],
)
def test_diff_names_each_change_to_the_preparation(proteomics, old, new, path, direction, words):
    other = proteomics.write("other.yaml", PROTEOMICS.replace(old, new))
    (change,) = prespec.diff(proteomics.spec, other).changes
    assert (change.path, change.direction) == (path, direction)
    assert words in change.sentence


def test_the_plan_in_words_states_each_step(proteomics):
    assert proteomics.cli("report", "--out", proteomics.root / "plan.html").code == 0
    page = (proteomics.root / "plan.html").read_text()
    said = [
        "form a matrix",
        "means a missing value",
        "row of sheet",
        "logarithm to base 2",
        "is subtracted",
        "where site",
    ]
    places = [page.rindex(words) for words in said]
    assert places == sorted(places)


def test_the_report_draws_a_population_and_shows_where_its_rows_came_from(proteomics):
    proteomics.edit("kind: panel,", "kind: panel, dataset: north,")
    proteomics.lock()
    proteomics.run()
    given = [f"--data=proteins={proteomics.root / 'matrix.csv'}", f"--data=sheet={proteomics.root / 'sheet.csv'}"]
    assert proteomics.cli("report", "--out", proteomics.root / "run.html", *given).code == 0
    page = (proteomics.root / "run.html").read_text()
    for words in ("a matrix of 12 by 25", "Join of sheet into proteins", "condition false", "Given, from north"):
        assert words in page


def test_results_in_a_report_say_what_scale_they_are_on(trial):
    trial.lock()
    trial.run()
    prespec.report(trial.spec, out=trial.root / "report.md")
    assert "in dataset trial. Each y is replaced by its logit.\n" in (trial.root / "report.md").read_text("utf-8")


def test_review_follows_a_joined_spec_from_its_lock_to_an_edit_of_the_join(trial):
    trial.commit()
    trial.git("checkout", "-qb", "work")
    trial.lock()
    trial.run()
    trial.commit()
    done = cli("review", trial.root)
    assert (done.code, "with the verdict PASS" in done.out, "PAT" in done.out) == (0, True, False)
    trial.edit("if_unused: add", "if_unused: ignore")
    done = cli("review", trial.root)
    assert (done.code, "In dataset trial, `join` changed" in done.out) == (5, True)
