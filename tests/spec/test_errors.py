"""Bad specs, and the whole message that each gets.

A case in `errors.txt` spoils the study's valid spec: `- old` and `+ new` replace text, a `+` alone adds to the end,
and `@ name text` writes another file. After a change of wording, run with PRESPEC_BLESS=1 and read the difference.
"""

import hashlib
import os
import re
import time
from pathlib import Path

import pytest

import prespec
from study import PANEL, SPEC

FILE = Path(__file__).with_name("errors.txt")
CASES = {
    title: (edits, message.strip())
    for title, edits, message in re.findall(
        r"^=== (.*?)\n(.*?)^---\n(.*?)(?=^=== |\Z)", FILE.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )
}


def refusal(study):
    with pytest.raises(prespec.SpecError) as caught:
        prespec.validate(study.spec)
    return str(caught.value).replace(str(study.spec), study.spec_name)


@pytest.mark.parametrize("title", CASES)
def test_a_bad_spec_gets_its_stored_message(study, title):
    edits, expected = CASES[title]
    old = None
    for line in edits.splitlines():
        sign, text = line[0], line[2:].replace("\\n", "\n").replace("\\t", "\t").replace("\\a", "\a")
        if sign == "-":
            old = text
        elif sign == "@":
            study.write(*text.partition(" ")[::2])
        elif old is None:
            study.append(text + "\n")
        else:
            study.edit(old, text)
            old = None
    message = refusal(study)
    if os.environ.get("PRESPEC_BLESS"):
        CASES[title] = edits, message
        stored = "\n".join(f"=== {name}\n{case[0]}---\n{case[1]}\n" for name, case in CASES.items())
        FILE.write_text(stored, encoding="utf-8")
    else:
        assert message == expected


def _bomb(level):
    return "a0: &a0 {x: y}\n" + "".join(f"a{n}: &a{n} {level(f'*a{n - 1}')}\n" for n in range(1, 30))


@pytest.mark.parametrize(
    "text",
    [
        _bomb(lambda alias: f"[{', '.join([alias] * 9)}]"),
        _bomb(lambda alias: f"{{<<: {alias}, p: {alias}, q: {alias}}}"),
        "a: &a " + "x" * 100_000 + "\nb: [" + "*a, " * 1000 + "]",
        "a: " + "[" * 500_000,
        "a: " + "{a: " * 200_000,
        "- " * 500_000,
    ],
    ids=["aliases", "merges", "long text", "lists", "mappings", "block lists"],
)
def test_bombs_and_deep_nesting_are_refused_fast(study, text):
    study.write("spec.yaml", text)
    start = time.process_time()
    assert refusal(study).startswith("error[S004]")
    assert time.process_time() - start < 1


@pytest.mark.parametrize("way", ["file", "folder", "absolute"])
def test_a_frozen_input_cannot_reach_outside_the_project(study, tmp_path, way):
    (outside := tmp_path / "outside.csv").write_text(PANEL)
    (study.root / "link.csv").symlink_to(outside)
    (study.root / "up").symlink_to(tmp_path)
    study.edit("panel.csv", {"file": "link.csv", "folder": "up/outside.csv", "absolute": str(outside)}[way])
    assert "lies outside the project" in refusal(study)


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_sealed_file_cannot_be_frozen_under_another_name(study, link):
    link(study.root / "notes.txt", study.root / "data.csv")
    study.append("documents: notes.txt\n")
    assert "is the sealed dataset `serum`" in refusal(study)


def test_a_copy_of_a_pinned_sealed_file_cannot_be_frozen(study):
    copy = study.write("notes.txt", (study.root / "data.csv").read_text())
    pin = hashlib.sha256(copy.read_bytes()).hexdigest()
    study.write("spec.yaml", SPEC.replace("    key:", f"    sha256: {pin}\n    key:") + "documents: notes.txt\n")
    assert "is the sealed dataset `serum`" in refusal(study)


def test_a_rule_that_always_holds_is_a_warning(study):
    study.edit(">= 0.70", ">= 0")
    assert [warning.code for warning in prespec.validate(study.spec).specs[0].warnings] == ["S303"]
