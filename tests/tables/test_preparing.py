"""Each step of the preparation, from the spec and the files to the rows that an analysis gets."""

import io
import math
import random

import pyarrow.csv
import pyarrow.parquet
import pytest
from scipy import special

import prespec
from prespec.audit.data import fetch_files, parse
from prespec.audit.evaluating import judge_gates, prepare_all
from prespec.errors import DataError, ParseError, SpecError
from prespec.spec.loading import load
from prespec.syntax.conditions import parse_condition
from study import Study

SPEC = """\
prespec: 1
name: trial
seed: 1
datasets:
  trial:
    path: trial.csv
    key: [id]
    join: {dataset: allocation, on: [id]}
    columns:
      id: id
      site: design
      age: covariate
      smoker: {role: covariate, type: boolean}
      seen: date
      y: outcome
  allocation:
    path: allocation.csv
    columns:
      id: id
      arm: {role: treatment, levels: [a, b], exclude: [test]}
analyses:
  fit: {kind: anova, formula: y ~ arm}
"""
TRIAL = """\
id,site,age,smoker,seen,y
P1,A,40,yes,2020-01-05,1
P2,A,50,no,2020-03-01,2
P3,A,,yes,2021-01-01,4
P4,B,60,,2021-06-01,8
P5,B,70,no,,16
P6,C,,no,2019-12-31,32
"""
ALLOCATION = "id,arm\nP6,b\nP5,a\nP4,b\nP3,a\nP2,b\nP1,a\n"


@pytest.fixture
def trial(tmp_path):
    study = Study(tmp_path)
    for name, text in {"spec.yaml": SPEC, "trial.csv": TRIAL, "allocation.csv": ALLOCATION}.items():
        study.write(name, text)
    return study


def prepared(study):
    draft = load(study.spec)
    done = prepare_all(draft.plan, parse(draft, fetch_files(draft, {})).tables)
    return done, {name: gate.summary for name, gate in judge_gates(draft.plan, done).items() if not gate.passed}


def cells(study, column, dataset="trial"):
    done, failed = prepared(study)
    assert not failed
    return done[dataset].table.cells(column)


def choose(study, where):
    study.append(f"populations:\n  some:\n    where: >-\n      {where}\n")


def test_a_join_follows_the_keys_and_not_the_order_of_the_rows(trial):
    assert cells(trial, "arm") == list("ababab")


@pytest.mark.parametrize(
    ("file", "old", "new", "gate", "summary"),
    [
        ("allocation.csv", "P6,b\n", "", "trial", "1 row with no partner in allocation (id)"),
        ("trial.csv", "P1,A,40,yes,2020-01-05,1\n", "", "trial", "1 row of allocation with no row here (id)"),
        ("allocation.csv", "P6,b\n", "P6,b\nP6,a\n", "allocation", "1 row with a repeated key (id)"),
    ],
)
def test_unmatched_and_repeated_keys_fail_integrity(trial, file, old, new, gate, summary):
    trial.edit(old, new, file)
    assert prepared(trial)[1] == {f"{gate}.integrity": summary}


def test_empty_keys_are_not_partners(trial):
    for file in ("trial.csv", "allocation.csv"):
        trial.edit("P1", "", file)
    assert "1 row with no partner" in prepared(trial)[1]["trial.integrity"]


def test_an_allocated_patient_with_no_row_can_count_as_a_missing_outcome(trial):
    trial.edit("on: [id]", "on: [id], if_unused: add")
    trial.edit("P6,b\n", "P6,b\nP0,b\n", "allocation.csv")
    assert [cells(trial, name)[0] for name in ("id", "arm", "y", "site")] == ["P0", "b", None, None]


def test_a_join_accounts_for_each_row_that_it_drops(trial):
    trial.edit("on: [id]", "on: [id], if_unmatched: drop, if_unused: ignore")
    trial.edit("P6,b\nP5,a\n", "P5,test\nP9,a\n", "allocation.csv")
    done, failed = prepared(trial)
    assert (failed, done["trial"].dropped) == ({}, {"excluded in allocation": 1, "not in allocation": 1})


def test_an_excluded_row_needs_no_partner_and_accounts_for_the_one_it_has(trial):
    trial.edit("site: design", "site: {role: design, exclude: [B]}")
    trial.edit("P5,a\n", "", "allocation.csv")
    assert cells(trial, "id") == ["P1", "P2", "P3", "P6"]


def test_a_later_join_may_use_a_joined_column(trial):
    trial.edit("{dataset: allocation, on: [id]}", "[{dataset: allocation, on: id}, {dataset: doses, on: arm}]")
    trial.edit("analyses:", "  doses: {path: d.csv, access: open, columns: {arm: treatment, mg: covariate}}\nanalyses:")
    trial.write("d.csv", "arm,mg\nb,5\na,0\n")
    assert cells(trial, "mg") == [0, 5] * 3


@pytest.mark.parametrize(
    ("where", "chosen", "unknown"),
    [
        ("age >= 50", "245", 2),
        ("not age >= 50", "1", 2),
        ("40 < age <= 60", "24", 2),
        ("age > -1e1 and age in [40,70]", "15", 2),
        ('site == "a"', "123", 0),
        ("site not in ['A', \"C\"]", "45", 0),
        ("smoker or age >= 60", "1345", 1),
        ("smoker == false and age < 60", "2", 1),
        ("seen >= 2020-03-01 and `seen` < '2021-06-01'", "23", 1),
        ("age is missing", "36", 0),
        ("age is not missing and (arm == 'a' or site != 'A')", "145", 0),
        ("age >= age", "1245", 2),
    ],
)
def test_a_population_holds_the_rows_whose_condition_is_true(trial, where, chosen, unknown):
    choose(trial, where)
    assert cells(trial, "id", "some") == [f"P{n}" for n in chosen]
    assert list(prepared(trial)[0]["some"].dropped.values()) == [6 - len(chosen) - unknown, unknown]
    assert parse_condition(str(parse_condition(where))) == parse_condition(where)


def test_any_text_is_a_condition_or_a_parse_error():
    pieces = [*"()[],'\"`-+<.1x ", "==", " and ", " not ", " in ", " is ", "missing", "true", "2020-01-01", "\n", "é"]
    rng, parsed = random.Random(1), 0
    for _ in range(5000):
        try:
            condition = parse_condition("x" + "".join(rng.choices(pieces, k=rng.randrange(7))))
        except ParseError:
            continue
        parsed += 1
        assert parse_condition(str(condition)) == condition
    assert parsed > 100


def test_an_analysis_of_a_population_equals_that_of_a_file_with_only_its_rows(trial):
    trial.append("populations:\n  known: {where: age > 0}\n  some: {dataset: known, where: age < 99}\n")
    trial.edit("kind: anova", "kind: anova, dataset: some")
    found = prespec.explore(trial.spec, open=True).analyses["fit"]
    trial.edit("dataset: some, formula", "dataset: trial, formula")
    trial.edit("on: [id]", "on: [id], if_unused: ignore")
    trial.write("trial.csv", "".join(line for line in TRIAL.splitlines(True) if line[:2] not in ("P3", "P6")))
    assert prespec.explore(trial.spec, open=True).analyses["fit"] == found


def test_a_misspelt_label_cannot_quietly_choose_every_row(trial):
    choose(trial, 'site != "AA"')
    assert prepared(trial)[1] == {"some.integrity": "`where` names AA, which no row has as its site"}


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("y > 1", "cannot be chosen by the outcome `y`"),
        ("age < y", "cannot be chosen by the outcome `y`"),
        ("log_y is missing", "cannot be chosen by the outcome `log_y`"),
        ("log_age > 50", "the scale of this comparison"),
        ("site == A", "a label needs quotes"),
        ("site > 'A'", "have no order"),
        ("arm == 'c'", "not one of the levels"),
        ("seen > 2020-02-30", "write a date"),
        ("age == 'old'", "write a number"),
        ("age", "not true or false"),
        ("age + 1 > 2", "no arithmetic"),
        ("age = 1", "write `==`"),
        ("agee > 1", "did you mean `age`"),
        ("(" * 40 + "smoker" + ")" * 40, "nested more than"),
    ],
)
def test_a_mistaken_condition_is_refused_before_any_data(trial, where, message):
    copies = (
        "log_y: {role: outcome, from: y, transform: log}\n      log_age: {role: covariate, from: age, centre: mean}"
    )
    trial.edit("y: outcome", f"y: outcome\n      {copies}")
    choose(trial, where)
    with pytest.raises(SpecError, match=message):
        load(trial.spec)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dataset: allocation", "dataset: alocation", "did you mean `allocation`"),
        ("dataset: allocation", "dataset: trial", "made from itself"),
        ("on: [id]", "on: [site]", "`allocation` declares no column `site`"),
        ("      arm:", "      site: design\n      arm:", "both `trial` and `allocation` have `site`"),
        ("id: id\n      arm", "id: {role: id, type: integer}\n      arm", "declare one `type` in both"),
        ("[id]\n    join: {", "[id, site]\n    join: {if_unused: add, ", "only a part of its key"),
        ("seen: date", "peek: {role: covariate, from: y}", "both are outcomes or neither is"),
        ("seen: date", "n: {role: covariate, from: site}", "cannot have the type number"),
        ("seen: date", "n: {role: covariate, from: n}", "not a declared column of the file"),
        ("y: outcome", "y: {role: outcome, true_if: dead}", "go together"),
        ("y: outcome", "y: {role: outcome, centre: {on: mean, by: y}}", "not an outcome"),
        ("y: outcome", "y: {role: outcome, type: label, pool: {below: 2}}", "needs a design column"),
        ("analyses:", "populations: {fit: {where: smoker}}\nanalyses:", "names a population, and also"),
        ("analyses:", "populations: {p: {dataset: p, where: smoker}}\nanalyses:", "made from itself"),
    ],
)
def test_a_mistaken_step_is_refused_before_any_data(trial, old, new, message):
    trial.edit(old, new)
    with pytest.raises(SpecError, match=message):
        load(trial.spec)


@pytest.mark.parametrize(
    ("transform", "function", "outside"),
    [
        ("log", math.log, 0),
        ("log2", math.log2, -1),
        ("log10", math.log10, 0),
        ("log1p", math.log1p, -1),
        ("sqrt", math.sqrt, -0.1),
        ("logit", special.logit, 1),
        ("asin_sqrt", lambda x: math.asin(x**0.5), 1.1),
        ("reciprocal", lambda x: 1 / x, -2),
        ("asinh", math.asinh, None),
    ],
)
def test_a_transform_is_its_function_and_a_value_outside_its_domain_fails(trial, transform, function, outside):
    trial.edit("y: outcome", f"y: {{role: outcome, transform: {transform}, range: [-5, 5]}}")
    rows = [line.rpartition(",")[0] for line in TRIAL.splitlines()]
    values = [1e-9, 0.2, 0.5, 0.7, 0.9, 0.999]
    trial.write("trial.csv", "".join(f"{row},{y}\n" for row, y in zip(rows, ["y", *values], strict=True)))
    assert cells(trial, "y") == pytest.approx([function(value) for value in values], rel=1e-13)
    if outside is not None:
        trial.edit(",0.7\n", f",{outside}\n", "trial.csv")
        assert f"as {transform} needs" in prepared(trial)[1]["trial.integrity"]


def test_missing_codes_come_first_then_the_transform_then_centring(trial):
    trial.edit("y: outcome", "y: {role: outcome, missing: 0, transform: log2, centre: {on: median, by: arm}}")
    trial.edit(",32\n", ",0.0\n", "trial.csv")
    assert cells(trial, "y") == [-2, -1, 0, 1, 2, None]


def test_a_copy_is_made_before_its_source_is_changed(trial):
    copies = "raw: {role: covariate, from: age, missing: 70}\n      band: {role: design, from: age}"
    trial.edit("age: covariate", f"age: {{role: covariate, centre: mean}}\n      {copies}")
    assert cells(trial, "age") == [-15, -5, None, 5, 15, None]
    assert cells(trial, "raw") == [40, 50, None, 60, None, None]
    assert cells(trial, "band") == ["40", "50", None, "60", "70", None]


def test_a_value_with_no_group_to_centre_it_in_fails(trial):
    trial.edit("y: outcome", "y: {role: outcome, centre: {on: mean, by: smoker}}")
    assert "its smoker is empty" in prepared(trial)[1]["trial.integrity"]


def test_labels_become_a_boolean_and_any_other_label_fails(trial):
    trial.edit("site: design", "site: {role: covariate, true_if: [a, c], false_if: b}")
    assert cells(trial, "site") == [1, 1, 1, 0, 0, 1]
    trial.edit("P6,C", "P6,SECRET", "trial.csv")
    assert prepared(trial)[1] == {"trial.integrity": "site has a label under neither true_if nor false_if"}


@pytest.mark.parametrize(("pool", "labels"), [("below: 3", "AAAxxx"), ("below: 2, unit: age", "AAABBx")])
def test_rare_labels_are_pooled(trial, pool, labels):
    trial.edit("site: design", f"site: {{role: design, pool: {{into: x, {pool}}}}}")
    assert cells(trial, "site") == list(labels)


@pytest.mark.parametrize(
    "gate", ["{kind: missing, dataset: some, at_most: 0}", "{kind: missing, dataset: trial, by: twin, at_most: 0}"]
)
def test_missingness_in_one_arm_is_not_told_through_a_population_or_a_copy(trial, gate):
    trial.edit("      arm:", "      twin: {role: design, from: arm}\n      arm:")
    trial.append(f"gates:\n  gaps: {gate}\ndecision:\n  pass_if: fit.f[arm] > 1\n")
    choose(trial, "arm == 'a'")
    trial.lock()
    assert prespec.check(trial.spec).skipped == ("gaps",)


COUNTS = "  fit: {kind: variance, family: binomial, trials: age, formula: y ~ 1, components: {site: {}}%s}"


def test_more_events_than_trials_is_a_look_and_does_not_spend_the_run(trial):
    trial.edit("  fit: {kind: anova, formula: y ~ arm}", COUNTS % "")
    trial.append("decision:\n  pass_if: fit.n > 1\n")
    trial.edit(",16\n", ",71\n", "trial.csv")
    lock = trial.lock()
    result = trial.run()
    assert (result.reason, result.gates["trial.integrity"].passed) == ("gate", False)
    assert "71" not in result.gates["trial.integrity"].summary
    trial.edit(",71\n", ",70\n", "trial.csv")
    trial.append(f"amends: {{lock: '{lock}', reason: a typing slip}}\n")
    trial.lock()
    checked = prespec.check(trial.spec)
    assert checked.passed
    assert checked.prespecified


def test_what_an_analysis_needs_is_asked_only_of_its_population(trial):
    trial.edit("  fit: {kind: anova, formula: y ~ arm}", COUNTS % ", dataset: some")
    choose(trial, "age > 0")
    trial.edit(",32\n", ",-0.5\n", "trial.csv")
    assert not prepared(trial)[1]
    trial.edit(",16\n", ",0.5\n", "trial.csv")
    assert "y is a whole number and at least 0" in prepared(trial)[1]["some.integrity"]


MATRIX = """\
prespec: 1
name: matrix
seed: 1
datasets:
  m:
    path: m.csv
    key: [gene, sample]
    wide: {pattern: "LFQ [*]", trim: true, skip: "* [sum]", names_to: sample, values_to: y}
    columns:
      gene: feature
      sample: id
      y: {role: outcome, missing: 0}
analyses:
  fit: {kind: anova, formula: y ~ gene}
"""
CELLS = "gene,note,LFQ [S2],LFQ [S1],LFQ [sum]\nG1,x,1.5,2,9\nG2,x,0,4,9\n"


@pytest.fixture
def matrix(tmp_path):
    study = Study(tmp_path)
    study.write("spec.yaml", MATRIX)
    study.write("m.csv", CELLS)
    return study


@pytest.mark.parametrize("form", ["plain", "semicolons", "row names", "parquet", "open"])
def test_a_matrix_becomes_one_row_for_each_cell(matrix, form):
    if form == "semicolons":
        matrix.write("m.csv", CELLS.replace(",", ";").replace("1.5", "1,5"))
    elif form == "row names":
        matrix.write("m.csv", CELLS.replace("G1", '"1",G1').replace("G2", '"2",G2'))
    elif form == "parquet":
        pyarrow.parquet.write_table(pyarrow.csv.read_csv(io.BytesIO(CELLS.encode())), matrix.root / "m.csv")
    elif form == "open":
        matrix.edit("path: m.csv", "path: m.csv\n    access: open")
    rows = list(zip(*(cells(matrix, name, "m") for name in ("gene", "sample", "y")), strict=True))
    assert rows == [("G1", "S1", 2), ("G1", "S2", 1.5), ("G2", "S1", 4)]
    assert prepared(matrix)[0]["m"].dropped == {"no value": 1}


@pytest.mark.parametrize("start", ["", ",", '"",', "gene,"])
def test_the_row_names_of_a_matrix_need_no_heading(matrix, start):
    matrix.edit("trim: true", "trim: true, rows_to: gene")
    matrix.edit("gene,", start, "m.csv")
    assert (cells(matrix, "gene", "m"), cells(matrix, "y", "m")) == (["G1", "G1", "G2"], [2, 1.5, 4])


def test_a_matrix_may_have_its_samples_in_rows(matrix):
    matrix.edit('"LFQ [*]", trim: true, skip: "* [sum]", names_to: sample', '"*", names_to: gene')
    matrix.edit("missing: 0", "centre: {on: mean, by: sample}")
    matrix.write("m.csv", "sample,G1,G2,G3\nS1,1,2,6\nS2,5,,7\n")
    assert cells(matrix, "y", "m") == [-2, -1, -1, 3, 1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0,4", "0,SECRET", "line 3, column 4, has text"),
        ("[S2]", "[S1]", "columns 3 and 4 have one name"),
        ("[S2]", "[]", "the name of column 3 reads as missing"),
        ("LFQ", "lfq", "no column that matches"),
    ],
)
def test_a_bad_matrix_is_refused_without_naming_a_sample(matrix, old, new, message):
    matrix.edit(old, new, "m.csv")
    with pytest.raises(DataError, match=message) as refused:
        prepared(matrix)
    assert not any(secret in str(refused.value) for secret in ("S1", "S2", "SECRET"))


def test_an_added_row_is_copied_and_excluded_like_one_that_was_read(trial):
    trial.edit("on: [id]", "on: [id], if_unused: add")
    trial.edit("id: id\n      site", "id: {role: id, exclude: [P0, P1]}\n      who: {role: id, from: id}\n      site")
    trial.edit("P6,b\n", "P6,b\nP0,b\nP9,a\n", "allocation.csv")
    assert cells(trial, "who") == ["P2", "P3", "P4", "P5", "P6", "P9"]
    assert prepared(trial)[0]["trial"].dropped == {"excluded by id": 2}


@pytest.mark.parametrize(
    ("declared", "there", "matched"),
    [
        ("letter_case: ignore", "p6", True),
        ("levels: [P1, P2, P3, P4, P5, p6]", "P6", True),
        ("type: label", "p6", False),
    ],
)
def test_keys_match_in_the_spellings_that_are_one_label_within_a_file(trial, declared, there, matched):
    trial.edit("id: id\n      site", f"id: {{role: id, {declared}}}\n      site")
    trial.edit("P6", there, "allocation.csv")
    done, failed = prepared(trial)
    assert (not failed, len(done["trial"].table)) == (matched, 5 + matched)


@pytest.mark.parametrize("gate", ["dataset: some", "dataset: trial, by: kit"])
def test_missingness_in_one_arm_is_not_told_through_a_column_joined_on_the_arm(trial, gate):
    trial.edit("{dataset: allocation, on: [id]}", "[{dataset: allocation, on: id}, {dataset: kits, on: arm}]")
    trial.edit("analyses:", "  kits: {path: k.csv, columns: {arm: treatment, kit: design}}\nanalyses:")
    trial.write("k.csv", "arm,kit\nb,red\na,blue\n")
    trial.append(f"gates:\n  gaps: {{kind: missing, {gate}, at_most: 0}}\ndecision:\n  pass_if: fit.f[arm] > 1\n")
    choose(trial, "kit == 'red'")
    trial.lock()
    assert prespec.check(trial.spec).skipped == ("gaps",)
