"""Marks planted in sealed data reach no record, no witness and no message, however the file is spoiled."""

import pytest

from study import cli, cohort, git

NUMBER, WORD = "731.90417", "ZQMARK"
MARKS = (".90417", "731.9", WORD, "DONOR")
HEADER, *ROWS = cohort().splitlines()
ROWS[0] = f"G1,DONOR00,case,{NUMBER}"


def table(*extra, header=HEADER, rows=ROWS):
    return "\n".join([*filter(None, [header]), *rows, *extra]) + "\n"


FILES = {
    "a sound file": table(),
    "text in the outcome": table(f"G7,DONOR00,case,{WORD}"),
    "a number with a unit": table(f"G7,DONOR00,case,{NUMBER} mg"),
    "a repeated key": table(ROWS[0]),
    "a sample in two groups": table(f"G7,DONOR00,control,{NUMBER}"),
    "ids that differ in case": table(f"G7,donor00,case,{NUMBER}"),
    "a stray label": table(f"G1,DONOR99,{WORD},{NUMBER}"),
    "shifted cells": table(f"G1,case,DONOR99,{NUMBER}", f"G2,DONOR98,{NUMBER},1"),
    "an undeclared column": table(header=f"{HEADER},note", rows=[f"{row},{WORD}" for row in ROWS]),
    "a long row": table(f"G7,DONOR00,case,{NUMBER},{WORD}"),
    "a short row": table(f"DONOR00,{NUMBER}"),
    "an open quote": table(f'G7,"DONOR00,case,{NUMBER}'),
    "no header": table(header=None),
    "samples as columns": f"gene,DONOR00,DONOR01\nG1,{NUMBER},1\n",
    "a value out of range": table(f"G7,DONOR00,case,9{NUMBER}"),
}


def marks_in(text):
    return [mark for mark in MARKS if mark.lower() in text.lower()]


def stored(study):
    files = (path for path in (study.root / "locks").rglob("*") if path.is_file())
    return "".join(path.name + path.read_text(encoding="utf-8") for path in files)


def everything_said(study):
    answers = [study.cli(command) for command in ("validate", "lock", "check")]
    answers += [study.cli("check", "--json"), study.cli("run"), study.cli("run", "--json")]
    answers += [cli(command, study.root, *form) for command in ("status", "verify") for form in ([], ["--json"])]
    assert {done.code for done in answers} <= {0, 2, 4, 10, 11}
    assert study.events("lock")
    return "".join(done.text for done in answers)


@pytest.mark.parametrize("file", FILES)
def test_nothing_of_a_sealed_row_is_said_or_stored(study, file):
    study.edit("value: outcome", "value: {role: outcome, range: [0, 1000]}")
    study.write("data.csv", FILES[file])
    said = everything_said(study)
    assert not marks_in(said), said
    assert not marks_in(stored(study))


def test_nothing_of_a_sealed_row_reaches_the_witness(study, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "witness.git")
    study.write("data.csv", table())
    study.append("witness: origin\n")
    study.commit()  # the data are in the project's history, of which the witness must get none
    study.git("remote", "add", "origin", tmp_path / "witness.git")
    assert not marks_in(everything_said(study))
    held = git(tmp_path / "witness.git", "log", "--all", "--patch")
    assert '"kind":"verdict"' in held
    assert not marks_in(held)


def test_only_the_declared_columns_of_an_open_dataset_are_copied(study):
    study.edit("path: data.csv", "path: data.csv\n    access: open")
    study.write("data.csv", FILES["an undeclared column"])
    study.lock()
    assert NUMBER in stored(study)
    assert WORD not in stored(study)
