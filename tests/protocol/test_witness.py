"""The git witness, on the real git and local bare repositories."""

import re

import pytest

import prespec
from faults import WITNESSED, clone, distinct, merge_all, shared_study, verified
from prespec.errors import RefusedError, StorageError
from prespec.records import events
from study import Study, cli, git

BRANCH = "prespec/witness"


@pytest.fixture
def study(tmp_path):
    return shared_study(tmp_path)


@pytest.fixture
def remote(tmp_path):
    return tmp_path / "remote.git"


def witnessed(remote, branch=BRANCH):
    return git(remote, "ls-tree", "-r", "--name-only", branch).split()


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def when_computed(action):
    return lambda text: text == "recording the verdict" and action()


def test_the_branch_holds_events_only_and_none_of_the_history(study, remote):
    study.run()
    assert witnessed(remote) == sorted(path.name for path in study.records() if path.parent.name == "events")
    assert not set(git(remote, "rev-list", BRANCH).split()) & set(git(remote, "rev-list", "main").split())
    assert "DONOR" not in git(remote, "log", "-p", BRANCH)
    git(remote, "fsck", "--strict")


@pytest.mark.parametrize("fault", ["unreachable", "read-only", "unconfigured"])
def test_a_witness_that_cannot_be_written_to_refuses_the_run_before_the_claim(study, remote, fault):
    if fault == "read-only":
        script(remote / "hooks/pre-receive", "exit 1")
    elif fault == "unreachable":
        study.git("remote", "set-url", "origin", "../gone.git")
    else:
        study.git("remote", "rename", "origin", "upstream")
    refused = study.cli("run")
    assert refused.code == 2
    assert {"read-only": "declined", "unreachable": "could not be reached"}.get(fault, "not a remote") in refused.text
    assert not study.events("claim")
    (remote / "hooks/pre-receive").unlink(missing_ok=True)
    study.git("config", "remote.origin.url", "../remote.git")
    assert not study.run().resumed


def test_a_lock_made_offline_is_pushed_later(tmp_path, remote):
    study = shared_study(tmp_path, locked=False)
    away = remote.rename(tmp_path / "away")
    assert "next `check` or `run`" in prespec.lock(study.spec).warnings[0]
    away.rename(remote)
    assert study.cli("check").code == 0
    assert len(witnessed(remote)) == 2


def test_an_event_offered_twice_in_one_second_is_recorded(study, remote, monkeypatch):
    class Stopped(events.datetime):
        @classmethod
        def now(cls, zone):
            return cls(2030, 1, 1, tzinfo=zone)

    monkeypatch.setattr(events, "datetime", Stopped)
    hook = script(remote / "hooks/pre-receive", "mv HEAD HEAD.away; exit 1")
    assert study.cli("check").code == 2
    hook.unlink()
    (remote / "HEAD.away").rename(remote / "HEAD")
    assert study.cli("check").code == 0


@pytest.mark.parametrize("name", ["../remote.git", "file:///remote.git", "me@host:remote", "--all", "-v", "."])
def test_an_address_or_an_option_is_no_witness(tmp_path, name):
    study = Study.create(tmp_path, WITNESSED.replace("origin", f"'{name}'"))
    refused = study.cli("lock")
    assert refused.code == 2
    assert "name of a git remote" in refused.text


def test_a_folder_named_like_the_witness_is_not_taken_for_it(tmp_path):
    study = shared_study(tmp_path, WITNESSED.replace("origin", "backup"), locked=False)
    study.git("init", "-q", "--bare", "backup")
    assert "not a remote" in study.cli("lock").text


def test_a_witness_lost_before_the_verdict_leaves_a_resumable_claim(study, remote, tmp_path):
    with pytest.raises(StorageError, match="could not be reached"):
        study.run(out=tmp_path / "out", progress=when_computed(lambda: remote.rename(tmp_path / "away")))
    assert not study.events("verdict")
    assert not list((tmp_path / "out").iterdir())
    (tmp_path / "away").rename(remote)
    assert study.run().resumed
    assert verified(study, "--witness")


def test_a_run_abandoned_elsewhere_while_it_computes_ends_with_one_verdict(study):
    other = clone(study, "other")
    with pytest.raises(RefusedError, match="abandoned"):
        study.run(progress=when_computed(lambda: prespec.abandon(other.spec)))
    merge_all([study, other])
    assert [event["reason"] for event in distinct(study, "verdict")] == ["abandoned"]
    assert verified(study, "--witness")


def test_two_projects_in_one_repository_do_not_mix(tmp_path, remote):
    whole = shared_study(tmp_path, locked=False)
    for name in ("one", "two"):
        part = Study.create(whole.root / name, WITNESSED)
        (part.root / "locks").mkdir()
        part.lock()
        result = part.run()
        assert result.prespecified
        assert not result.history.openings
        assert verified(part, "--witness")
    branches = git(remote, "for-each-ref", "--format=%(refname)", "refs/heads/prespec").split()
    assert [len(witnessed(remote, branch)) for branch in branches] == [3, 3]


@pytest.mark.parametrize(
    "options",
    ["--depth=1", "--depth=1 --no-single-branch", "--filter=blob:none", "--config=core.autocrlf=true", "worktree"],
)
def test_any_kind_of_checkout_gets_the_one_run(study, remote, tmp_path, options):
    git(remote, "config", "uploadpack.allowFilter", "true")
    study.cli("check")
    if options == "worktree":
        study.git("worktree", "add", "-q", tmp_path / "other")
    other = Study(tmp_path / "other") if options == "worktree" else clone(study, "other", *options.split())
    assert len(other.run().history.looks) == 1
    assert verified(other, "--witness")
    assert study.cli("run").code == 4


def test_the_index_refs_and_work_tree_are_left_alone(study):
    clone(study, "other").cli("check")
    for setting in ("fetch.prune", "fetch.pruneTags", "push.followTags", "remote.origin.mirror"):
        study.git("config", setting, "true")
    script(study.root / ".git/hooks/pre-push", "exit 1")
    study.git("tag", "-a", "-m", "mine", "mine")
    study.write("notes.txt", "staged")
    study.git("add", "notes.txt")
    study.write(".git/FETCH_HEAD", "mine")

    def files():
        kept = (path for path in study.root.rglob("*") if not {"objects", "locks"} & set(path.parts))
        return {path: path.read_bytes() for path in kept if path.is_file()}

    before = files()
    study.run()
    assert verified(study, "--witness")
    assert files() == before


def test_a_look_and_an_opening_on_one_clone_show_in_the_result_of_another(study):
    other = clone(study, "other")
    assert other.cli("check").code == other.cli("explore", "--open").code == 0
    history = study.run().history
    assert [contact.command for contact in (*history.looks, *history.openings)] == ["check", "explore"]
    merge_all([study, other])
    assert verified(other, "--witness")


def test_an_event_edited_on_the_witness_is_noticed_by_those_who_hold_it(study, remote):
    other = clone(study, "other", "--branch", BRANCH)
    other.edit("serum", "other", witnessed(remote)[0])
    other.commit()
    other.git("push", "-q")
    for done in (cli("verify", study.root, "--witness"), study.cli("run")):
        assert done.code == 3
        assert re.search(r"witness\s+has\s+changed", done.text)


@pytest.mark.parametrize(
    "said",
    [
        "fatal: could not read Password for 'https://hunter2@example.invalid': no terminal",
        "fatal: unable to access 'https://example.invalid/r.git?token=hunter2': 403",
        "me:hunter2@example.invalid: Permission denied",
    ],
)
def test_credentials_in_an_address_never_reach_a_message(study, tmp_path, said):
    study.git("config", "remote.origin.uploadpack", script(tmp_path / "refuse", f'echo "{said}" >&2; exit 1'))
    for done in (study.cli("run"), study.cli("run", "--json"), cli("verify", study.root, "--witness")):
        assert done.code == 2
        assert said.split()[-1] in done.text
        assert "hunter2" not in done.text
