"""`explore` never shows sealed data unrecorded, and a stand-in never spends the run."""

import gzip

import pytest

import prespec
from study import Study, cohort


def explore(study, file, *flags):
    return study.cli("explore", "--data", f"serum={study.root / file}", "--json", *flags)


def test_a_stand_in_is_explored_any_number_of_times_and_leaves_no_record(study):
    study.write("stand-in.csv", cohort(seed=2))
    first, second = explore(study, "stand-in.csv"), explore(study, "stand-in.csv")
    assert (first.code, first.json["exploratory"], first.json["prespecified"]) == (0, True, False)
    assert first.json == second.json
    assert not (study.root / "locks").exists()


@pytest.mark.parametrize("disguise", ["itself", "copy", "link", "gzip", "pin", "look", "other spec"])
def test_the_sealed_file_is_refused_under_any_name(study, disguise):
    sealed, other = study.root / "data.csv", study.root / "other"
    if disguise == "link":
        other.symlink_to(sealed)
    else:
        other.write_bytes(gzip.compress(sealed.read_bytes()) if disguise == "gzip" else sealed.read_bytes())
    if disguise == "pin":
        study.edit("path: data.csv", f"path: data.csv\n    sha256: {prespec.seal(sealed).sha256}")
    if disguise in ("look", "other spec"):
        study.lock()
    if disguise == "look":
        prespec.check(study.spec)
    if disguise in ("pin", "look"):
        sealed.unlink()
    if disguise == "other spec":
        study = study.sibling("peek")
        study.edit("path: data.csv", "path: elsewhere.csv")
    done = explore(study, "data.csv" if disguise == "itself" else "other")
    assert done.code == 4
    assert "is sealed data of `serum`" in done.err


def test_another_spec_cannot_freeze_sealed_data_as_open(locked_study):
    peek = locked_study.sibling("peek")
    peek.edit("path: data.csv", "path: data.csv\n    access: open")
    assert (peek.cli("explore").code, peek.cli("lock").code) == (4, 4)
    locked_study.run()
    assert peek.cli("lock").code == 0


def test_opening_a_gzipped_copy_opens_the_sealed_file(study):
    (study.root / "copy.gz").write_bytes(gzip.compress((study.root / "data.csv").read_bytes()))
    assert explore(study, "copy.gz", "--open").code == 0
    later = study.sibling("later")
    later.lock()
    assert later.cli("run").code == 4


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_stand_in_given_by_mistake_spends_nothing(locked_study, command):
    stand_in = locked_study.write("stand-in.csv", cohort(shift=0, seed=2))
    explore(locked_study, "stand-in.csv")
    done = locked_study.cli(command, "--data", f"serum={stand_in}")
    assert done.code == 4
    assert "was explored earlier" in done.err
    assert locked_study.run().prespecified


def test_data_explored_as_open_and_then_declared_sealed_are_not_prespecified(study):
    study.edit("path: data.csv", "path: data.csv\n    access: open")
    prespec.explore(study.spec)
    study.edit("access: open", "access: sealed")
    study.lock()
    assert study.cli("run").code == 4
    prespec.explore(study.spec, open=True)
    assert "already opened" in study.cli("run").err


def test_an_outcome_with_levels_passes_its_gate_unless_a_label_strays(study):
    study.edit("value: outcome", "value: outcome\n      state: {role: outcome, levels: [dead, alive]}")
    study.edit("kind: panel", "kind: panel\n    outcome: value")
    rows = cohort(seed=2).replace("\n", ",alive\n").replace("value,alive", "value,state")
    study.write("stand-in.csv", rows)
    assert explore(study, "stand-in.csv").json["verdict"] == "PASS"
    study.write("stand-in.csv", rows.replace("alive", "lost", 1))
    assert explore(study, "stand-in.csv").json["gates"]["serum.levels"]["summary"] == "state has an undeclared label"


def test_absent_rows_of_a_long_table_are_missing_even_without_a_key(study):
    study.edit("    key: [gene, sample]\n", "")
    study.edit("gates:", "gates:\n  filled: {kind: missing, at_most: 0.01}")
    study.write(
        "stand-in.csv", "".join(line for at, line in enumerate(cohort(seed=2).splitlines(True)) if at not in (3, 40))
    )
    assert explore(study, "stand-in.csv").json["gates"]["filled"]["counts"] == {"missing": 2, "of": 96}


def test_absent_rows_are_missing_within_batches_of_features_too(study):
    study.edit("sample: id", "sample: id\n      batch: design")
    study.edit("gates:", "gates:\n  filled: {kind: missing, by: batch, at_most: 0.01}")
    header, *rows = cohort(seed=2).splitlines()
    study.write("stand-in.csv", "\n".join([f"{header},batch", *(f"{row},b{int(row[1]) % 2}" for row in rows[1:])]))
    assert explore(study, "stand-in.csv").json["gates"]["filled"]["counts"] == {"missing": 1, "of": 48}


def test_a_spec_moved_with_its_data_still_replays(locked_study):
    (locked_study.root / "moved").mkdir()
    for name in ("spec.yaml", "panel.csv", "data.csv"):
        (locked_study.root / name).rename(locked_study.root / "moved" / name)
    moved = Study(locked_study.root, "moved/spec.yaml")
    moved.run()
    assert moved.cli("verify", "--replay").code == 0


def test_open_data_that_fail_a_gate_can_be_explored_but_not_locked(study):
    study.edit("path: data.csv", "path: data.csv\n    access: open")
    study.edit("case: 8", "case: 9")
    assert study.cli("explore").code == 11
    for command in ("validate", "lock"):
        done = study.cli(command)
        assert done.code == 2
        assert "the open dataset `serum` fails the gate `counts`: case 8 (needs 9)" in done.err


def test_a_report_of_an_exploration_says_so_and_keeps_the_seal(study):
    assert study.cli("report", "--explore").code == 4
    stand_in = study.write("stand-in.csv", cohort(seed=2))
    written = prespec.report(study.spec, explore=True, data={"serum": stand_in})
    page = (study.root / "serum-explored.html").read_text(encoding="utf-8")
    assert (written.state, written.verdict, written.prespecified) == ("explored", None, False)
    assert all(words in page for words in ("Exploratory", "The rule would give PASS", "ROC curve"))
