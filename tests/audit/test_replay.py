"""A replay recomputes and compares. It never makes a verdict."""

from dataclasses import replace

import numpy as np
import pytest

import prespec
from prespec.analyses.panel import compute
from study import cohort


@pytest.fixture
def finished(locked_study):
    locked_study.write("data.csv", cohort(shift=0.5))
    locked_study.run(out=locked_study.root / "first")
    return locked_study


def drifting(monkeypatch, **shifts):
    real = compute.compute

    def drifted(*given):
        computed = real(*given)
        auc = computed.statistics["auc"]
        moved = auc.model_copy(update={field: getattr(auc, field) + shift for field, shift in shifts.items()})
        return replace(computed, statistics={**computed.statistics, "auc": moved})

    monkeypatch.setattr(compute, "compute", drifted)


def test_a_replay_writes_no_record_and_gives_the_same_tables(finished):
    before = finished.records()
    assert prespec.verify(finished.spec, replay=True, out=finished.root / "again").checks["replay"].status == "passed"
    assert finished.records() == before
    for name in ("primary.scores.csv", "primary.replication.csv"):
        assert (finished.root / "again" / name).read_bytes() == (finished.root / "first" / name).read_bytes()


def test_a_lock_that_has_not_run_cannot_be_replayed(locked_study):
    assert locked_study.cli("verify", "--replay").code == 2
    assert locked_study.events("claim") == []


def test_a_replay_without_its_data_does_not_pass(finished, tmp_path):
    (finished.root / "data.csv").rename(tmp_path / "kept.csv")
    assert finished.cli("verify", "--replay").code == 2
    assert finished.cli("verify", "--replay", "--data", f"serum={tmp_path / 'kept.csv'}").code == 0


def test_a_replay_refuses_other_bytes(finished):
    finished.write("data.csv", cohort(seed=2))
    done = finished.cli("verify", "--replay")
    assert done.code == 3
    assert "is not the file that `serum` was run on" in done.out


def test_rounding_is_within_tolerance_and_is_reported(finished, monkeypatch):
    drifting(monkeypatch, value=1e-12)
    (remark,) = prespec.verify(finished.root, replay=True).checks["replay"].remarks
    assert "within tolerance, statistics.primary.auc.value" in remark


def test_a_real_difference_is_named(finished, monkeypatch):
    drifting(monkeypatch, value=1e-4)
    with pytest.raises(prespec.ChangedError, match=r"statistics\.primary\.auc\.value was recorded as"):
        prespec.verify(finished.root, replay=True)


def test_monte_carlo_numbers_may_move_only_under_another_numpy(finished, monkeypatch):
    drifting(monkeypatch, p=0.001)
    assert finished.cli("verify", "--replay").code == 3
    monkeypatch.setattr(np, "__version__", "99.0")
    done = finished.cli("verify", "--replay")
    assert done.code == 0
    assert "is now 99.0" in done.out
