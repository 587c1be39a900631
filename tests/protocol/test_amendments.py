"""A new lock does not wipe the slate, and a slip does not spend the run."""

import re

import pytest

import prespec
from study import SPEC, Study, cohort, git


def follow(study, refusal):
    """Do what a refusal's help says: put its lines in the spec, in place of any earlier `amends`."""
    lines = refusal.err[refusal.err.index("\namends:") :]
    study.write(study.spec_name, re.sub(r"\namends:\n(  .*\n)+", "", study.spec.read_text()) + lines)


@pytest.mark.parametrize("command", ["lock", "check", "run"])
@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("spec.yaml", "0.70", "0.65", "decision.pass_if"),
        ("spec.yaml", "name: serum", "name: other", "name"),
        ("panel.csv", "G2,-1", "G2,1", "the contents of panels.top"),
    ],
)
def test_a_changed_spec_is_refused_with_the_lines_that_amend_it(study, command, file, old, new, named):
    first = study.lock()
    study.edit(old, new, file)
    refusal = study.cli(command)
    assert refusal.code == 3
    assert f": {named}\n" in refusal.err
    follow(study, refusal)
    assert prespec.lock(study.spec).amends == first
    result = study.run()
    assert result.prespecified
    assert [amendment.amends for amendment in result.history.amendments] == [first]
    assert [(other.lock, other.state) for other in result.history.other_locks] == [(first, "retired")]


def test_a_locked_spec_edited_into_an_invalid_one_counts_as_changed(locked_study):
    locked_study.edit("G2,-1", "G2,7", "panel.csv")
    assert locked_study.cli("run").code == 3


def test_locking_an_unchanged_spec_again_changes_nothing(locked_study):
    before = {path: path.read_bytes() for path in locked_study.records()}
    locked_study.edit("primary.auc >= 0.70", "primary.auc>=.7  # respelt")
    assert not prespec.lock(locked_study.spec).created
    assert {path: path.read_bytes() for path in locked_study.records()} == before


def test_a_retired_lock_cannot_run_or_be_amended_again(locked_study):
    original = locked_study.spec.read_text()
    locked_study.edit("0.70", "0.65")
    follow(locked_study, locked_study.cli("lock"))
    second = locked_study.lock()
    locked_study.edit("0.65", "0.60")
    assert second in locked_study.cli("lock").err
    locked_study.write("spec.yaml", original)
    assert (locked_study.cli("run").code, locked_study.cli("check").code) == (4, 4)
    assert "is retired" in locked_study.cli("run").err


def test_amending_a_lock_that_does_not_exist_is_a_mistake_in_the_spec(study):
    study.append(f"amends: {{lock: {'a' * 64}, reason: none}}\n")
    done = study.cli("lock")
    assert done.code == 2
    assert "no such lock" in done.err


def test_after_a_failed_gate_an_amended_lock_is_still_prespecified(locked_study):
    locked_study.write("data.csv", cohort().replace("DONOR00,case", "DONOR00,pooled"))
    assert locked_study.run().reason == "gate"
    locked_study.edit("[case, control]}", "[case, control], exclude: [pooled]}")
    locked_study.edit("case: 8", "case: 7")
    follow(locked_study, locked_study.cli("lock"))
    locked_study.lock()
    result = locked_study.run()
    assert (result.verdict, result.prespecified) == ("PASS", True)
    assert ([look.command for look in result.history.looks], result.history.openings) == (["run"], ())


@pytest.mark.parametrize("opening", ["run", "explore"])
@pytest.mark.parametrize("evasion", ["amend", "new name", "data saved again", "renamed and saved again"])
def test_a_lock_made_after_an_opening_runs_only_as_post_hoc(locked_study, opening, evasion):
    study = locked_study
    assert study.cli(opening, *["--open"] * (opening == "explore")).code == 0
    if evasion == "new name":
        study = study.sibling("fresh")
    else:
        study.edit(*(("name: serum", "name: fresh") if "renamed" in evasion else ("0.70", "0.65")))
        follow(study, study.cli("lock"))
    if "saved again" in evasion:
        study.write("data.csv", cohort().replace("\n", "\r\n"))
    study.lock()
    claims = len(study.events("claim"))
    refusal = study.cli("run")
    assert (refusal.code, len(study.events("claim"))) == (4, claims)
    follow(study, refusal)
    assert not prespec.lock(study.spec).prespecified
    done = study.cli("run")
    assert done.code == 0
    assert "NOT PRESPECIFIED: declared post hoc" in done.out
    assert "NOT PRESPECIFIED" in study.cli("status").out


def test_a_lock_with_no_sealed_dataset_is_not_prespecified_and_opens_its_data(study):
    study.edit("path: data.csv", "path: data.csv\n    access: open")
    study.lock()
    result = study.run()
    assert (result.verdict, result.prespecified, result.not_prespecified_because) == (
        "PASS",
        False,
        "no dataset is sealed",
    )
    later = study.sibling("later")
    later.lock()
    assert later.cli("run").code == 4


def test_locking_ten_variants_and_reporting_one_shows(locked_study):
    variants = [locked_study.sibling(f"variant{number}") for number in range(9)]
    for variant in variants:
        variant.lock()
    prespec.check(variants[0].spec)
    variants[1].run()
    history = locked_study.run().history
    assert sorted(other.state for other in history.other_locks) == ["PASS"] + ["locked"] * 8
    assert [(contact.name, contact.related) for contact in (*history.looks, *history.openings)] == [
        ("variant0", True),
        ("variant1", True),
    ]


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda study: (study.root / "data.csv").unlink(), "there is no file"),
        (lambda study: study.edit("value", "abundance", "data.csv"), "has no column `value`"),
        (lambda study: study.edit(",case,", ",case,<", "data.csv"), "detection limit"),
        (lambda study: study.write("out", "a file"), "cannot be used as the `--out` folder"),
    ],
)
def test_a_slip_is_refused_before_the_claim(locked_study, slip, cause):
    slip(locked_study)
    done = locked_study.cli("run", "--out", locked_study.root / "out")
    assert done.code == 2
    assert cause in done.err
    assert [event["kind"] for event in locked_study.events()] == ["lock"]


def test_row_level_tables_cannot_go_under_locks(locked_study):
    assert locked_study.cli("run", "--out", locked_study.root / "locks" / "tables").code == 2
    assert not (locked_study.root / "locks" / "tables").exists()


def test_a_pin_holds_the_run_to_the_sealed_bytes(study):
    line = study.cli("seal").out  # any file can be sealed
    assert re.fullmatch(r"sha256: [0-9a-f]{64}\n", line)
    study.edit("path: data.csv", f"path: data.csv\n    sha256: {prespec.seal(study.root / 'data.csv').sha256}")
    study.lock()
    study.write("data.csv", cohort().replace("\n", "\r\n"))
    assert "only its line ends differ" in study.cli("run").err
    study.write("data.csv", cohort(seed=2))
    assert study.cli("run").code == 2
    study.write("data.csv", cohort())
    assert study.run().verdict == "PASS"


def test_check_is_a_look_that_skips_what_could_show_the_effect(study):
    study.edit("gates:", "gates:\n  by_arm: {kind: missing, by: group, at_most: 0.1}")
    study.lock()
    answer = study.cli("check", "--json").json
    assert answer["skipped"] == ["by_arm", "primary.complete_panel"]
    assert answer["gates"].keys() == {"serum.integrity", "serum.levels", "counts", "covered"}
    result = study.run()
    assert (result.prespecified, len(result.history.looks)) == (True, 1)


def test_an_interrupted_run_cannot_be_resumed_once_its_amendment_has_run(locked_study, monkeypatch):
    original = locked_study.spec.read_text()
    with monkeypatch.context() as patched:
        patched.setattr("prespec.audit.evaluating.evaluate", None)
        assert locked_study.cli("run").code == 1
    locked_study.append("post_hoc: it crashed\n")
    follow(locked_study, locked_study.cli("lock"))
    locked_study.lock()
    locked_study.run()
    old = Study(locked_study.root, locked_study.write("old.yaml", original).name)
    assert "is retired" in old.cli("run").err
    assert prespec.abandon(locked_study.spec).lock == old.lock()


def test_a_nearer_locks_folder_does_not_give_a_spec_a_second_ledger(tmp_path):
    (tmp_path / "locks").mkdir()
    study = Study.create(tmp_path / "audit")
    study.lock()
    study.run()
    (study.root / "locks").mkdir()
    done = study.cli("lock")
    assert done.code == 4
    assert "already locked in another project" in done.err


@pytest.fixture
def clones(tmp_path):
    """Two clones of a repository whose witnessed spec is in a subfolder, and whose data are not in it."""
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "remote")
    first = Study.create(tmp_path / "first" / "audit", SPEC + "witness: origin\n")
    (first.root / "data.csv").rename(tmp_path / "data.csv")
    Study(tmp_path / "first").commit()
    first.git("remote", "add", "origin", tmp_path / "remote")
    first.git("push", "-q", "origin", "main")
    git(tmp_path, "clone", "-q", "remote", "second")
    return first, Study(tmp_path / "second" / "audit")


@pytest.mark.parametrize("nearer", [0, 1])
def test_nor_does_one_that_only_another_clone_has(clones, nearer):
    (clones[nearer].root / "locks").mkdir()
    clones[0].lock()
    assert "already locked in another project" in clones[1].cli("lock").err


def test_explore_refuses_data_that_only_the_witness_knows_to_be_sealed(clones, tmp_path):
    clones[0].lock()
    prespec.check(clones[0].spec, data={"serum": tmp_path / "data.csv"})
    assert clones[1].cli("explore", "--data", f"serum={tmp_path / 'data.csv'}").code == 4


def test_a_discarded_lock_that_froze_the_data_still_opened_them(study):
    study.commit()
    peek = study.sibling("peek")
    peek.edit("path: data.csv", "path: data.csv\n    access: open")
    peek.lock()
    study.git("clean", "-qfd")
    study.lock()
    assert "already opened" in study.cli("run").err


def test_pinning_a_file_that_was_explored_is_told_at_the_lock_even_under_a_new_root(tmp_path):
    study = Study.create(tmp_path / "audit")
    seen = study.write("seen.csv", cohort(seed=2))
    prespec.explore(study.spec, data={"serum": seen})
    Study(tmp_path).commit()
    study.edit("path: data.csv", f"path: seen.csv\n    sha256: {prespec.seal(seen).sha256}")
    assert not prespec.lock(study.spec).prespecified
    assert study.cli("run").code == 4


def test_a_stand_in_does_not_spend_a_post_hoc_run_either(study):
    study.append("post_hoc: seen\n")
    given = "--data", f"serum={study.write('stand-in.csv', cohort(seed=2))}"
    study.cli("explore", *given)
    study.lock()
    assert study.cli("run", *given).code == 4
