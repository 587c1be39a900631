"""Locks that no file shows, other projects' ledgers, and other locks on the same data."""

import hashlib

import pytest

from prespec.reviewing.pull_request import review
from study import SPEC, Study, cli, cohort

PINNED = SPEC.replace(
    "path: data.csv", f"path: data.csv\n    sha256: '{hashlib.sha256(cohort().encode()).hexdigest()}'"
)


def amended(study, lock, threshold):
    study.write("spec.yaml", SPEC.replace("0.70", threshold) + f"amends: {{lock: '{lock}', reason: Noise.}}\n")


def test_amendment_whose_file_was_put_back_is_diffed_and_objected_to(locked):
    amended(locked, locked.digest, "0.60")
    locked.lock()
    locked.run()
    locked.git("checkout", "main", "--", "spec.yaml")
    locked.commit()
    done = cli("review", locked.root)
    assert (done.code, done.out[:39]) == (5, "1 objection. PASS got easier in 1 spec.")
    assert "from 0.70 to 0.60" in done.out


def test_new_lock_whose_file_was_deleted_is_restated_and_objected_to(drafted):
    other = drafted.sibling("other")
    other.edit("0.70", "0.60")
    other.lock()
    other.spec.unlink()
    assert [one.kind for one in review(drafted.root).objections] == ["unmatched"]
    assert "the AUROC is at least 0.60" in cli("review", drafted.root).out


def test_intermediate_amendment_is_shown_and_passes(locked):
    amended(locked, locked.digest, "0.60")
    amended(locked, locked.lock(), "0.75")
    for _ in ("before the last lock", "after it"):
        done = cli("review", locked.root)
        assert done.out.startswith("No objection. PASS got easier in 1 spec. Locked, but in no file: 1 spec.")
        assert "from 0.70 to 0.60" in done.out
        locked.lock()


@pytest.mark.parametrize("stage", ["draft", "pinned", "claimed", "same place"])
def test_opening_in_another_project_is_seen(locked, stage):
    locked.run()
    locked.commit()
    text = {"claimed": SPEC, "same place": SPEC.replace("data.csv", "../data.csv")}.get(stage, PINNED)
    sub = Study.create(locked.root / "sub", text.replace("0.70", "0.55"))
    (sub.root / "locks").mkdir()
    if stage != "draft":
        sub.lock()
    if stage == "claimed":
        sub.run()
    (spec,) = review(locked.root, base="HEAD").specs
    assert (spec.prespecified, spec.neighbours[0].lock) == (False, locked.digest)
    assert "in the project at `.`" in spec.seen[-1].sentence


def test_easier_twin_is_set_against_the_nearest_of_a_bounded_list(study):
    study.lock()
    for seed in range(6):
        far = study.sibling(f"far{seed}")
        far.edit("seed: 7", f"seed: {seed}")
        far.lock()
    study.commit()
    study.sibling("v2").edit("0.70", "0.55")
    out = cli("review", study.root).out
    assert "Easier than another lock on the same data: 1 spec." in out
    assert "nearest, `serum`: PASS got easier.\n  - easier: AUROC threshold lowered from 0.70 to 0.55" in out
    assert ("7 other locks" in out, out.count("- same data:")) == (True, 5)


def test_open_dataset_that_fails_a_gate_is_objected_to(drafted):
    drafted.edit("path: data.csv", "path: data.csv\n    access: open")
    drafted.edit("case: 8", "case: 9")
    (objection,) = review(drafted.root).objections
    assert "fails the gate `counts`" in objection.message
