"""However many try at once, a lock gets one verdict, and the losers' records still merge."""

import time
from functools import partial

import pytest

from faults import clone, distinct, merge_all, needs_fork, shared_study, together, verified
from study import Study

pytestmark = [
    needs_fork,
    pytest.mark.parametrize("turn", [0, *(pytest.param(turn, marks=pytest.mark.slow) for turn in range(1, 21))]),
]


@pytest.fixture(autouse=True)
def _imported(tmp_path):
    """Racers that had to import the numerics first would be slow, and would not meet."""
    study = Study.create(tmp_path / "warm")
    study.lock()
    study.run()


def assert_one_winner(finished):
    assert sorted(done.code for done in finished) == [0] + [4] * (len(finished) - 1), [done.err for done in finished]


def assert_all_agree(clones):
    merge_all(clones)
    for study in clones:
        assert len(distinct(study, "claim")) == len(distinct(study, "verdict")) == 1
        assert verified(study, "--witness")


def test_sixteen_runs_in_one_checkout_give_one_verdict(locked_study, turn):
    assert_one_winner(together([partial(locked_study.cli, "run")] * 16))
    assert sorted(event["kind"] for event in locked_study.events()) == ["claim", "lock", "verdict"]
    assert verified(locked_study)


def test_eight_clones_through_one_witness_give_one_verdict(tmp_path, turn):
    study = shared_study(tmp_path)
    clones = [clone(study, f"clone{number}") for number in range(8)]
    assert_one_winner(together([partial(each.cli, "run") for each in clones]))
    assert_all_agree(clones)


def test_a_lock_and_its_amendment_on_two_clones_give_one_verdict(tmp_path, turn):
    first = shared_study(tmp_path)
    second = clone(first, "second")
    second.edit("0.70", "0.60")
    second.append(f"amends: {{lock: '{first.lock()}', reason: a lower bar}}\n")

    def run_first():
        time.sleep(0.02 * (turn % 10))  # so that either may win
        return first.cli("run")

    def amend_and_run():
        second.lock()
        return second.cli("run")

    assert_one_winner(together([run_first, amend_and_run]))
    assert_all_agree([first, second])
