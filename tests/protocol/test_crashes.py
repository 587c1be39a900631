"""Whatever step fails or is killed, there is an unspent run, a resumable claim or one whole verdict."""

import json
import shutil

import pytest

import prespec
from faults import KILLED, broken_at, clone, copy, distinct, interrupt, needs_fork, shared_study, traced, verified
from study import Study, cli, cohort

pytestmark = needs_fork

WAYS = ("once", "for good", "killed")


def sweeps(quick, quick_witnessed):
    """Every step when slow; otherwise every so many, starting elsewhere for each way of breaking."""
    for start, how in enumerate(WAYS):
        for witnessed, stride in ((False, quick), (True, quick_witnessed)):
            name = f"{how}-{'witness' if witnessed else 'alone'}"
            yield pytest.param(how, witnessed, slice(start * stride // 3, None, stride), id=name)
            yield pytest.param(how, witnessed, slice(None), id=f"{name}-in full", marks=pytest.mark.slow)


def prepared(folder, witnessed, locked):
    study = shared_study(folder, locked=locked) if witnessed else Study.create(folder / "project")
    if locked:
        study.lock()
    return study


def run(study):
    return study.cli("run", "--json", "--out", study.root / "out")


def results(study):
    return [json.loads(path.read_bytes()) for path in study.records() if path.name == "result.json"]


@pytest.mark.parametrize(("how", "witnessed", "chosen"), list(sweeps(9, 36)))
def test_a_lock_broken_at_any_step_is_whole_or_absent_and_can_be_made_again(tmp_path, how, witnessed, chosen):
    fresh = prepared(tmp_path / "fresh", witnessed, locked=False)
    clean = copy(fresh, tmp_path / "clean")
    steps = traced(lambda: clean.cli("lock"))
    print(len(steps), "steps")
    for number, step in list(enumerate(steps))[chosen]:
        study = copy(fresh, tmp_path / str(number))
        done = broken_at(number, how, lambda study=study: study.cli("lock"))
        assert done == KILLED if how == "killed" else done.code in (0, 2), (step, done.text)
        checked = cli("verify", study.root)
        assert checked.code == 0 or (done.code and "nothing to verify" in checked.text), (step, checked.text)
        again = study.cli("lock", "--json")
        assert again.code == 0, (step, again.text)
        assert again.json["lock"] == clean.lock()
        assert verified(study, "--witness")


@pytest.mark.parametrize(("how", "witnessed", "chosen"), list(sweeps(12, 72)))
def test_a_run_broken_at_any_step_ends_in_one_verdict_when_given_again(tmp_path, how, witnessed, chosen):
    fresh = prepared(tmp_path / "fresh", witnessed, locked=True)
    if witnessed:  # a colleague's look, which the run has to copy in
        colleague = clone(fresh, "colleague")
        colleague.cli("check")
        shutil.rmtree(colleague.root)
    run(copy(fresh, tmp_path / "warm"))
    clean = copy(fresh, tmp_path / "clean")
    steps = traced(lambda: run(clean))
    print(len(steps), "steps")
    [expected] = results(clean)
    for number, step in list(enumerate(steps))[chosen]:
        study = copy(fresh, tmp_path / str(number))
        done = broken_at(number, how, lambda study=study: run(study))
        assert done == KILLED if how == "killed" else done.code in (0, 2), (step, done.text)
        assert verified(study)
        claimed, decided = study.events("claim"), study.events("verdict")
        if not decided:
            assert done.code, step
            assert "PASS" not in done.text, step
            assert "auc" not in done.out, step
            assert not list(study.root.glob("out/*")), step
        again = run(study)
        # The witness may hold a claim or a verdict that had not yet been renamed into place.
        assert again.code in ((4,) if decided else (0, 4) if witnessed and claimed else (0,)), (step, again.text)
        [result] = results(study)
        assert (result["verdict"], result["analyses"]) == (expected["verdict"], expected["analyses"])
        assert result["prespecified"]
        assert len(distinct(study, "claim")) == len(distinct(study, "verdict")) == 1
        assert result["resumed"] == bool(study.events("resume"))
        if claimed or not witnessed:
            assert result["resumed"] == bool(claimed and again.code == 0), step
        assert verified(study, "--witness")
        shutil.rmtree(study.root.parent)


@pytest.mark.parametrize("witnessed", [False, True])
def test_everything_is_synced_before_its_rename_and_its_folder_after(tmp_path, witnessed):
    study = prepared(tmp_path, witnessed, locked=False)
    unsynced, published = set(), 0
    for kind, *paths in traced(lambda: (study.lock(), run(study))):
        if kind == "sync":
            unsynced.discard(paths[0])
        elif kind == "rename":
            old, new = paths
            assert not {path for path in unsynced if path.is_relative_to(old)}
            assert not {path for path in unsynced if ".local" not in path.parts}
            unsynced.add(new.parent)
            published += ".local" not in new.parts
        elif kind in ("write", "mkdir") and paths[0].is_relative_to(study.root / "locks"):
            assert kind == "mkdir" or ".local" in paths[0].parts
            unsynced |= {paths[0], paths[0].parent} if kind == "write" else {paths[0].parent}
        elif kind == "write" or (kind == "git" and "push" in paths[0]):
            assert not {path for path in unsynced if "scratch" not in path.parts}
    assert published >= 3


def verdict_rename(study, folder):
    rehearsal = copy(study, folder)
    steps = traced(lambda: run(rehearsal))
    return next(n for n, step in enumerate(steps) if step[0] == "rename" and step[2].parent.name == "runs")


def test_a_verdict_renamed_but_not_synced_is_synced_and_remembered_before_it_is_named(tmp_path):
    study = prepared(tmp_path / "study", witnessed=False, locked=True)
    assert broken_at(verdict_rename(study, tmp_path / "rehearsal") + 1, "killed", lambda: run(study)) == KILLED
    assert ("sync", study.root / "locks/runs") in traced(lambda: run(study))
    shutil.rmtree(study.root / "locks/runs")
    assert run(study).code == 4


def test_a_result_pushed_but_not_renamed_is_put_in_place_even_once_its_event_is_here(tmp_path):
    study = prepared(tmp_path / "study", witnessed=True, locked=True)
    assert broken_at(verdict_rename(study, tmp_path / "rehearsal"), "killed", lambda: run(study)) == KILLED
    [event] = study.root.glob("locks/.local/pushed/*/events/*")
    study.write(f"locks/copies/{event.name}", event.read_text())  # as a colleague's branch would bring it
    assert run(study).code == 4
    assert [result["verdict"] for result in results(study)] == ["PASS"]


def test_a_run_resumes_only_on_the_same_bytes(locked_study):
    interrupt(locked_study)
    locked_study.write("data.csv", cohort(seed=2))
    refused = locked_study.cli("run")
    assert refused.code == 2
    assert "same bytes" in refused.text
    assert not locked_study.events("resume")
    locked_study.write("data.csv", cohort())
    assert locked_study.run().resumed


def test_a_moved_folder_can_resume(locked_study, tmp_path):
    interrupt(locked_study)
    moved = Study(locked_study.root.rename(tmp_path / "moved"))
    assert moved.run().resumed
    assert verified(moved)


@pytest.mark.parametrize("how", ["copy", "clone"])
def test_another_checkout_cannot_resume_but_can_abandon(locked_study, tmp_path, how):
    interrupt(locked_study)
    other = Study(tmp_path / "other")
    if how == "copy":
        shutil.copytree(locked_study.root, other.root)
    else:
        locked_study.commit()
        locked_study.git("clone", "-q", ".", other.root)
    refused = other.cli("run")
    assert refused.code == 4
    assert "another checkout" in refused.text
    assert other.cli("abandon").code == 0
    assert verified(other)


def test_a_live_run_can_be_neither_abandoned_nor_resumed(locked_study):
    tried = []

    def meddle(text):
        if text == "recording the verdict":
            tried.extend([locked_study.cli("abandon"), locked_study.cli("run")])

    assert not locked_study.run(progress=meddle).resumed
    assert [(done.code, "running now" in done.text) for done in tried] == [(4, True)] * 2


def test_an_abandoned_run_is_inconclusive_for_good_and_stays_an_opening(locked_study):
    assert locked_study.cli("abandon").code == 4
    interrupt(locked_study)
    result = prespec.abandon(locked_study.spec, reason="the laptop was lost")
    assert (result.verdict, result.reason) == ("INCONCLUSIVE", "abandoned")
    assert locked_study.cli("run").code == locked_study.cli("abandon").code == 4
    later = locked_study.sibling("later")
    later.lock()
    assert "already opened" in later.cli("run").text
    assert verified(locked_study)


@pytest.mark.parametrize("lock_committed", [False, True])
@pytest.mark.parametrize("how", ["switch", "stash", "clean"])
def test_putting_the_records_away_with_git_buys_no_second_run(study, how, lock_committed):
    if lock_committed:
        study.lock()
    study.commit()
    study.lock()
    study.run()
    if how == "switch":
        study.git("switch", "-q", "-c", "ran")
        study.commit()
        study.git("switch", "-q", "main")
    for _ in range(2):  # the first time may take away the file that has git ignore the checkout's memory
        study.git(*(("stash", "-u") if how == "stash" else ("clean", "-fd")))
    assert not study.events("verdict")
    assert study.cli("run").code == 4
    study.lock()
    assert study.cli("run").code == 4
    assert not study.events("resume")
