"""The examples' real records, under `locks/`, must keep opening, verifying and replaying in every release."""

import shutil

import prespec
from pages import ROOT


def test_the_shipped_locks_verify_and_replay():
    verification = prespec.verify(ROOT, replay=True)
    assert verification.checks["replay"].status == "passed"


def test_every_example_with_a_decision_still_equals_its_lock_and_has_its_verdict(tmp_path):
    for folder in ("specs", "locks"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns(".local"))
    rows = prespec.status(tmp_path).specs
    lockable = {spec.name for spec in prespec.validate(*(tmp_path / row.spec for row in rows)).specs if spec.lockable}
    assert {row.name for row in rows if row.prespecified is not None and not row.changed} == lockable
    assert {row.verdict for row in rows} >= {"PASS", "FAIL", "INCONCLUSIVE"}
