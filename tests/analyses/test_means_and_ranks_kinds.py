"""The `means` and `ranks` kinds, from spec to verdict. Expected numbers are the reference's, computed in R."""

import csv
import random

import pytest

import prespec
from arms import assert_matches, explored, reference_case, trial
from reports import Read, ran

GROUPS = "id: id, arm: treatment, y: outcome"
ARMS = "case: active, reference: control, if_missing: drop"
WIDE = "before: covariate, after: outcome"
IN_COLUMNS = "case: after, reference: before, paired_columns: true, if_missing: drop"
LONG = "id: id, visit: design, y: outcome"
IN_ROWS = "group: visit, case: after, reference: before, paired_by: id, if_missing: drop"


def found(folder, rows, columns, options):
    return explored(trial(folder, rows, columns, options)).analyses["main"].statistics


@pytest.fixture(params=["columns", "rows"])
def paired(request, tmp_path):
    """Analyse the reference's pairs as they are, or as shuffled rows."""

    def analyse(rows, options, prefix=""):
        pairs = [
            (row["id"], row[f"{prefix}before"], row[f"{prefix}after"]) for row in csv.DictReader(rows.splitlines())
        ]
        if request.param == "columns":
            wide = "id,before,after\n" + "".join(",".join(pair) + "\n" for pair in pairs)
            return found(tmp_path, wide, WIDE, f"{options}, {IN_COLUMNS}")
        lines = [line for unit, old, new in pairs for line in (f"{unit},before,{old}\n", f"{unit},after,{new}\n")]
        random.Random(1).shuffle(lines)
        return found(tmp_path, "id,visit,y\n" + "".join(lines), LONG, f"{options}, {IN_ROWS}")

    return analyse


@pytest.mark.parametrize(
    ("key", "options"), [("difference", ""), ("greater", ", alternative: greater"), ("pooled", ", variance: pooled")]
)
def test_t_tests_match_the_reference(key, options, shared, tmp_path):
    case, rows = reference_case(shared, "welch")
    statistics = found(tmp_path, rows, GROUPS, f"kind: means, {ARMS}{options}")
    assert_matches(statistics["difference"], case[key], "closed")
    assert_matches(statistics["t"], {"value": case[key]["t"]}, "closed")
    assert {arm: statistics[f"n[{arm}]"].value for arm in case["n"]} == case["n"]


def test_paired_t_test_matches_the_reference(shared, paired):
    case, rows = reference_case(shared, "paired_t")
    statistics = paired(rows, "kind: means")
    assert_matches(statistics["difference"], case["difference"], "closed")
    assert statistics["n"].value == case["n"]


def assert_equivalence_matches(case, analyse):
    expected, (lower, upper) = case["difference"], case["margins"]
    assert_matches(analyse("level: 0.9"), expected, "closed", ("value", "low", "high", "se", "df"))
    assert_matches(analyse(f"alternative: greater, null_value: {lower}"), {"p": expected["p_lower"]}, "closed")
    assert_matches(analyse(f"alternative: less, null_value: {upper}"), {"p": expected["p_upper"]}, "closed")


def test_two_one_sided_tests_match_the_reference(shared, tmp_path):
    case, rows = reference_case(shared, "tost_welch")
    assert_equivalence_matches(
        case, lambda options: found(tmp_path, rows, GROUPS, f"kind: means, {ARMS}, {options}")["difference"]
    )


def test_two_one_sided_tests_of_pairs_match_the_reference(shared, paired):
    case, rows = reference_case(shared, "tost_paired")
    assert_equivalence_matches(case, lambda options: paired(rows, f"kind: means, {options}")["difference"])


@pytest.mark.parametrize(("name", "outcome"), [("rank_sum_exact", "y"), ("rank_sum_ties", "score")])
def test_rank_sum_matches_the_reference(name, outcome, shared, tmp_path):
    case, rows = reference_case(shared, name)
    expected, columns = case["shift"], f"arm: treatment, {outcome}: outcome"
    statistics = found(tmp_path, rows, columns, f"kind: ranks, {ARMS}")
    assert_matches(statistics["difference"], expected, "closed")
    assert statistics["w"].value == expected["w"]
    uncorrected = found(tmp_path, rows, columns, f"kind: ranks, {ARMS}, continuity: false")
    assert_matches(uncorrected["difference"], {"p": expected.get("p_uncorrected", expected["p"])}, "closed")


def test_exact_signed_rank_matches_the_reference(shared, paired):
    case, rows = reference_case(shared, "signed_rank_exact")
    expected = case["shift"]
    if "v" not in expected:  # the file lists V, the estimate and the two limits under value, low, high and se
        expected = dict(zip(("v", "value", "low", "high", "p"), expected.values(), strict=True))
    statistics = paired(rows, "kind: ranks")
    assert_matches(statistics["difference"], expected, "closed")
    assert statistics["v"].value == expected["v"]


def test_signed_rank_with_ties_matches_the_reference(shared, paired):
    case, rows = reference_case(shared, "signed_rank_ties")
    statistics = paired(rows, "kind: ranks", "score_")
    assert_matches(statistics["difference"], case["test"], "closed", ("p",))
    assert (statistics["v"].value, statistics["n_nonzero"].value) == (case["test"]["value"], case["n_nonzero"])


VISITS = "id,visit,y\na,before,1\na,after,3\nb,before,2\nb,after,6\nc,before,5\nd,before,1\nd,after,\na,later,9\n"


@pytest.mark.parametrize("kind", ["means", "ranks"])
def test_unmatched_units_are_counted_and_the_report_draws_the_rest(kind, tmp_path):
    study = trial(tmp_path, VISITS, LONG, f"kind: {kind}, {IN_ROWS}", "main.difference > 0")
    study.lock()
    statistics = study.run().analyses["main"].statistics
    assert [statistics[key].value for key in ("difference", "n", "incomplete")] == [3, 2, 2]
    page = Read(study.spec, data={"trial": study.root / "rows.csv"})
    assert "its pair has no other value" in page.words
    assert any("Pairs" in figure for figure in page.figures)


@pytest.mark.parametrize("kind", ["means", "ranks"])
def test_paired_columns_lock_run_and_replay(kind, tmp_path):
    study = trial(tmp_path, "before,after\n1,3\n2,6\n5,\n", WIDE, f"kind: {kind}, {IN_COLUMNS}", "main.difference == 3")
    assert study.lock() == study.lock()
    assert study.run().verdict == "PASS"
    assert study.cli("verify", "--replay").code == 0


def test_report_without_the_data_draws_the_difference(tmp_path):
    rows = "id,arm,y\n" + "".join(f"{i},{'active' if i % 2 else 'control'},{i * i}\n" for i in range(12))
    study = ran(trial(tmp_path, rows, GROUPS, f"kind: ranks, {ARMS}", "main.difference.low > -100"))
    (study.root / "rows.csv").unlink()
    assert any("Hodges-Lehmann shift" in figure for figure in Read(study.spec).figures)


def test_unit_with_two_rows_in_one_arm_fails_integrity(tmp_path):
    result = explored(trial(tmp_path, VISITS + "b,after,7\n", LONG, f"kind: means, {IN_ROWS}"))
    assert result.gates["trial.integrity"].summary == "1 row with a repeated key (id, visit)"


@pytest.mark.parametrize("kind", ["means", "ranks"])
@pytest.mark.parametrize(
    ("rows", "columns", "options"),
    [
        ("id,arm,y\n1,active,1\n2,active,2\n3,control,\n", GROUPS, ARMS),
        ("id,arm,y\n1,active,1\n2,control,2\n", GROUPS, ARMS),
        ("id,arm,y\n" + "1,active,0.1\n2,control,0.1\n" * 30, GROUPS, ARMS),
        ("before,after\n" + "".join(f"{i}.1,{i}.3\n" for i in range(30)), WIDE, IN_COLUMNS),
        ("before,after\n1,\n,2\n", WIDE, IN_COLUMNS),
    ],
    ids=["empty arm", "one each", "constant", "constant but for rounding", "no pair"],
)
def test_data_that_give_no_interval_cannot_pass(kind, rows, columns, options, tmp_path):
    result = explored(trial(tmp_path, rows, columns, f"kind: {kind}, {options}", "main.difference.low > -100"))
    assert (result.verdict, result.reason) == ("INCONCLUSIVE", "not_estimable")
    assert result.analyses["main"].notes


@pytest.mark.parametrize(
    ("columns", "options", "complaint"),
    [
        (GROUPS, "kind: means, case: active, reference: control", "if_missing"),
        (WIDE, "kind: means, case: after, reference: before, if_missing: drop", "add `paired_columns: true`"),
        (WIDE, f"kind: means, {IN_COLUMNS}, outcome: after", "has no use with `paired_columns`"),
        (WIDE, f"kind: means, {IN_COLUMNS}, variance: pooled", "no two variances to pool"),
        ("before: covariate, after: covariate", f"kind: means, {IN_COLUMNS}", "must be an outcome"),
        (GROUPS, f"kind: ranks, {ARMS}, paired_by: arm", "can be in both arms"),
        (GROUPS, f"kind: ranks, {ARMS}, paired_by: y", "not an outcome"),
        (GROUPS, f"kind: ranks, {ARMS}, zeros: pratt", "only pairs"),
    ],
)
def test_mistake_is_caught_at_validate(columns, options, complaint, tmp_path):
    done = trial(tmp_path, "", columns, options).cli("validate")
    assert done.code == 2
    assert complaint in done.text


def test_visits_of_one_unit_taken_as_independent_draw_a_warning(tmp_path):
    study = trial(tmp_path, "", LONG, f"kind: means, {IN_ROWS}", "main.difference.low > 0")
    study.edit("    columns:", "    key: [id, visit]\n    columns:")
    assert not prespec.validate(study.spec).specs[0].warnings
    study.edit("paired_by: id, ", "")
    assert "S304" in study.cli("validate").text
