"""`init` writes a valid spec from any template or table, shows no outcome, and leaves the audit prespecified."""

import csv
import json
import random
from pathlib import Path

import pytest
import yaml

import prespec
from pages import FENCE, ROOT
from prespec.records.project import Project
from prespec.records.writer import known_ledger
from prespec.spec.loading import load
from prespec.starting import starters
from study import cli, git


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(header, row, rows=24):
    with Path("t.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *map(row, range(rows))])


def arm(i):
    return ("active", "placebo")[i % 2]


def secret(i):
    return f"73.{random.Random(i).randrange(10**4, 10**5)}"


def event(i):
    return "yes" if random.Random(i).random() < 0.5 else "no"


def text():
    return Path("spec.yaml").read_text(encoding="utf-8")


def events():
    return [one.kind for one in known_ledger(Project.at(Path())).events.values()]


def locked_and_run():
    prespec.lock("spec.yaml")
    return prespec.run("spec.yaml")


@pytest.mark.parametrize("name", starters.names())
def test_template_validates_and_can_pass_in_a_rehearsal(name):
    prespec.init(template=name)
    (valid,) = prespec.validate("spec.yaml").specs
    assert (valid.lockable, valid.warnings) == (True, ())
    if name not in ("variance", "clone-fidelity"):  # no effect can be planted in these
        effect = load("spec.yaml").plan.spec.rehearsal.effect
        rehearsal = prespec.rehearse("spec.yaml", effects=effect, replicates=6, jobs=1)
        assert rehearsal.model_dump(mode="json")["scenarios"][0]["pass"] > 0


def test_plain_init_with_no_terminal_writes_a_spec_and_lists_the_templates():
    done = cli("init")
    assert done.code == 0
    assert all(word in done.out for word in (*starters.names(), "--workflow", "prespec validate spec.yaml"))
    assert events() == []


def test_schema_line_points_at_a_copy_inside_the_project():
    Path("locks").mkdir()
    prespec.init("plans/a b/x.yaml")
    line = Path("plans/a b/x.yaml").read_text(encoding="utf-8").splitlines()[0]
    assert line == "# yaml-language-server: $schema=../../.prespec/spec.schema.json"
    assert Path(".prespec/spec.schema.json").read_bytes() == (ROOT / "schemas/spec.schema.json").read_bytes()


def test_no_file_is_replaced():
    panel = "feature,frozen_direction,rank_weight\n" + "".join(f"G{i},1,1\n" for i in range(9))
    Path("panel.csv").write_text(panel)
    prespec.init(template="panel")
    before = text()
    assert cli("init").code == 2
    assert (text(), Path("panel.csv").read_text()) == (before, panel)


LAYOUTS = {
    "means": (["id", "arm", "age", "sbp"], lambda i: [i, arm(i), 40 + i, secret(i)]),
    "proportions": (["id", "arm", "cured"], lambda i: [i, arm(i), event(i)]),
    "survival": (["id", "arm", "months", "died"], lambda i: [i, arm(i), secret(i), event(i)]),
    "anova": (["Block", "Variety", "Yield (t/ha)"], lambda i: [i // 4, "ABCD"[i % 4], secret(i)]),
    "mixed": (["subject", "week", "arm", "score"], lambda i: [i // 3, i % 3, arm(i // 3), secret(i)]),
    "regression": (["site", "rep", "trt", "yield"], lambda i: [i // 12, i // 4 % 3, "ABCD"[i % 4], secret(i)]),
}


@pytest.mark.parametrize("kind", LAYOUTS)
def test_table_gets_an_analysis_that_suits_it_and_runs_as_prespecified(kind):
    save(*LAYOUTS[kind])
    done = cli("init", "--from", "t.csv")
    assert load("spec.yaml").plan.spec.analyses["primary"].kind == kind
    assert "73." not in text() + done.out + done.err
    assert events() == ["look"]
    rehearsal = prespec.rehearse("spec.yaml", effects=1 if kind == "survival" else 0, replicates=2, jobs=1)
    assert rehearsal.scenarios
    result = locked_and_run()
    assert (result.prespecified, result.reason) == (True, None)


def test_treatment_given_to_whole_clinics_is_tested_between_them():
    save(["clinic", "arm", "score"], lambda i: [i // 4, arm(i // 4), secret(i)])
    prespec.init(table="t.csv")
    assert "score ~ arm + (1 | clinic)" in text()


@pytest.mark.parametrize("name", ["outcome", "treatment_response", "Post-treatment state", "condition", "x"])
@pytest.mark.parametrize("others", [["id", "arm"], ["id", "colour"]])
def test_labels_of_a_column_that_could_be_an_outcome_are_never_shown(name, others):
    save([name, *others], lambda i: [("zz_better", "zz_worse")[i % 3 == 0], i, arm(i)])
    done = cli("init", "--from", "t.csv", "--json")
    assert done.code == 0
    assert "zz_" not in text() + done.out + done.err


@pytest.mark.parametrize("last", [secret, event])
def test_first_row_of_data_is_not_shown_as_a_header(last):
    save(["P99", "active", last(99)], lambda i: [f"P{i}", arm(i), last(i)])
    done = cli("init", "--from", "t.csv")
    assert (done.code, "header" in done.err, Path("spec.yaml").exists()) == (2, True, False)


def test_personal_columns_are_left_undeclared_and_flags_override_the_guesses():
    save(["Email", "Name", "arm", "feed", "mass", "yield"], lambda i: [f"a{i}", f"b{i}", i % 3, arm(i), i, secret(i)])
    done = prespec.init(table="t.csv", outcome="MASS", treatment="feed")
    assert done.roles == {"arm": "covariate", "feed": "treatment", "mass": "outcome", "yield": "outcome"}
    primary = load("spec.yaml").plan.spec.analyses["primary"]
    assert (primary.outcome, primary.case, primary.reference) == ("mass", "active", "placebo")


@pytest.mark.parametrize(
    "odd", ["a\nwitness: x", "a # b", "a: b", "`a\"b'", "[a], {b}", "*a", "null", "a\x1b[2J", "é\u2028b", "'a", "a\\"]
)
def test_any_header_or_label_stays_text(odd):
    save(["block", odd, f"{odd} y"], lambda i: [i // 3, f"{odd}{i % 3}", secret(i)])
    prespec.init(table="t.csv", treatment=odd, outcome=f"{odd} y")
    assert set(yaml.safe_load(text())) <= {"prespec", "name", "seed", "datasets", "analyses", "decision", "rehearsal"}
    assert locked_and_run().reason is None


@pytest.mark.parametrize(
    ("header", "rows"),
    [(["only"], 24), (["a", "a", "b"], 24), (["email", "phone"], 24), (["id", "arm", "y"], 0), (["outcome", "arm"], 1)],
)
def test_spec_validates_whatever_the_table(header, rows):
    save(header, lambda i: [secret(i)] * len(header), rows)
    prespec.init(table="t.csv")
    assert prespec.validate("spec.yaml").specs[0].lockable
    assert rows or events() == []


def test_untidy_columns_are_declared_so_that_the_run_can_read_them():
    header = ["site", "arm", "ward", "weight", "yield"]
    save(header, lambda i: [("NA", "x", "y")[i % 3], arm(i), "aAb"[i % 3], i or "<1", secret(i)])
    assert "weight" not in prespec.init(table="t.csv").roles
    assert locked_and_run().reason is None


def test_sheet_of_a_workbook_is_named_in_the_spec():
    book = pytest.importorskip("openpyxl").Workbook()
    for sheet in (book.active, book.create_sheet("Year 2")):
        for row in (["Barley"], [], LAYOUTS["anova"][0], *(LAYOUTS["anova"][1](i) for i in range(24))):
            sheet.append(row)
    book.save("t.xlsx")
    assert cli("init", "--from", "t.xlsx", "--sheet", "Year 2").code == 0
    assert load("spec.yaml").plan.spec.datasets["data"].sheet == "Year 2"
    assert locked_and_run().reason is None


@pytest.fixture
def repository(tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    git(tmp_path, "init", "-q")
    git(tmp_path, "remote", "add", "origin", tmp_path / "remote.git")


def test_flags_set_up_the_documented_workflow_and_the_witness(repository):
    done = cli("init", "plans/a.yaml", "--action", "lab/prespec@v1", "--witness", "origin", "--json")
    assert ".github/workflows/prespec.yml" in json.loads(done.out)["written"]
    blocks = FENCE.finditer((ROOT / "docs/review.md").read_text(encoding="utf-8"))
    shown = next(block["body"] for block in blocks if block["body"].startswith("name: prespec"))
    written = Path(".github/workflows/prespec.yml").read_text()
    assert yaml.safe_load(written) == yaml.safe_load(shown.replace("OWNER/prespec@main", "lab/prespec@v1"))
    assert load("plans/a.yaml").plan.spec.witness == "origin"


def test_witness_that_is_no_remote_is_refused(repository):
    with pytest.raises(prespec.UsageError, match="name of a remote"):
        prespec.init(witness="../remote.git")


def test_terminal_is_asked_for_the_template_the_check_and_the_witness(repository, monkeypatch):
    answers = iter(["binary", "y", "lab/prespec@v1", "y"])
    monkeypatch.setattr("prespec.cli.initialising._at_terminal", lambda: True)
    monkeypatch.setattr("click.termui.visible_prompt_func", lambda _: next(answers))
    assert cli("init").code == 0
    spec = load("spec.yaml").plan.spec
    assert (spec.analyses["primary"].kind, spec.witness) == ("proportions", "origin")
    assert "lab/prespec@v1" in Path(".github/workflows/prespec.yml").read_text()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--template binery", "did you mean `binary`"),
        ("--template binary --from t.csv", "not both"),
        ("--outcome sbp", "--from"),
        ("--from t.csv --outcome spb", "no one such column"),
        ("--from t.csv --outcome arm --treatment arm", "cannot be both"),
        ("--from absent.csv", "cannot be read"),
        ("t.csv", "--from TABLE"),
        ("--workflow", "git repository"),
        ("--witness origin", "git repository"),
    ],
)
def test_bad_usage_names_its_cause_and_writes_nothing(arguments, complaint):
    save(*LAYOUTS["means"])
    done = cli("init", *arguments.split())
    assert (done.code, complaint in done.err) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["t.csv"]
