"""What `review` shows and what it objects to, on real repositories."""

import shutil
import socket

import pytest

import prespec
from prespec.reviewing.pull_request import review
from study import PANEL, SPEC, Study, cli, git


def kinds(study, **options):
    return [objection.kind for objection in review(study.root, **options).objections]


def amend(study, lock):
    study.append(f"amends:\n  lock: {lock}\n  reason: The assay is noisier.\n")


def test_edited_draft_is_shown_and_passes(drafted):
    drafted.edit("0.70", "0.65")
    done = cli("review", drafted.root, "--json")
    (spec,) = done.json["specs"]
    assert (done.code, spec["direction"], spec["state"], spec["prespecified"]) == (0, "easier", "draft", True)
    assert "from 0.70 to 0.65" in cli("review", drafted.root).out


def test_untracked_spec_is_restated_even_before_the_first_commit(study):
    study.git("init", "-q")
    assert "PASS if the AUROC is at least 0.70" in cli("review", study.root).out


def test_other_yaml_and_untouched_fixtures_are_left_alone(study):
    study.write("tests/bad.yaml", "prespec: 1\nseed: many\n")
    study.write("src/locks/mutex.py", "")
    study.commit()
    study.write(".github/workflows/ci.yml", "jobs:\n  prespec:\n    steps: [")
    assert cli("review", study.root).out.startswith("No spec or record changed.")


def test_invalid_base_version_is_no_objection(study):
    study.edit("seed: 7", "seed: many")
    study.commit()
    study.edit("seed: many", "seed: 7")
    found = review(study.root)
    assert found.passed
    assert found.specs[0].plan


@pytest.mark.parametrize("spoil", [lambda s: s.edit("prespec: 1\n", ""), lambda s: (s.root / "panel.csv").unlink()])
def test_spec_that_lost_its_key_or_its_panel_is_invalid(drafted, spoil):
    spoil(drafted)
    assert kinds(drafted) == ["invalid"]


def test_locked_spec_changed_without_amends_gets_the_lines_to_add(locked):
    locked.edit("0.70", "0.65")
    done = cli("review", locked.root)
    assert done.code == 5
    assert f"lock: {locked.digest}" in done.out


def test_frozen_input_of_a_locked_spec_counts_as_the_spec(locked):
    locked.write("panel.csv", PANEL.replace("G2,-1", "G2,1"))
    found = review(locked.root)
    assert [objection.kind for objection in found.objections] == ["unamended"]
    assert "direction flipped" in found.specs[0].changes[0].sentence


def test_comment_or_move_of_a_locked_spec_is_no_change(locked):
    locked.append("# a note\n")
    locked.spec.rename(locked.root / "moved.yml")
    found = review(locked.root)
    assert found.passed
    assert [(spec.moved_from, spec.changes, spec.state) for spec in found.specs] == [("spec.yaml", (), "locked")]


def test_new_file_and_new_name_do_not_escape_the_lock_even_if_locked_again(locked):
    locked.git("mv", "spec.yaml", "fresh.yaml")
    fresh = Study(locked.root, "fresh.yaml")
    fresh.edit("name: serum", "name: fresh")
    assert kinds(locked) == ["unamended"]
    fresh.lock()
    assert kinds(locked) == ["unamended"]


def test_amendment_passes_before_and_after_it_is_locked_and_undoing_it_does_not(locked):
    locked.edit("0.70", "0.65")
    amend(locked, locked.digest)
    assert review(locked.root).passed
    locked.commit()
    locked.lock()
    found = review(locked.root, base="HEAD")
    assert found.passed
    assert (found.specs[0].change, found.specs[0].against_lock.direction) == ("locked", "easier")
    assert review(locked.root).passed
    locked.commit()
    locked.write("spec.yaml", SPEC)
    assert kinds(locked, base="HEAD") == ["unamended"]


def test_amending_an_unknown_lock_is_refused(locked):
    amend(locked, "sha256:" + "0" * 64)
    assert kinds(locked) == ["invalid"]


def test_deleted_draft_is_shown(drafted):
    drafted.spec.unlink()
    found = review(drafted.root)
    assert (found.passed, found.specs[0].change) == (True, "removed")


def test_locked_spec_may_not_be_deleted_nor_become_a_link(locked, tmp_path):
    locked.spec.unlink()
    assert kinds(locked) == ["unamended"]
    (tmp_path / "private").write_text("prespec: SECRET")
    locked.spec.symlink_to(tmp_path / "private")
    done = cli("review", locked.root)
    assert done.code == 5
    assert "SECRET" not in done.text


def test_amendment_after_the_run_shows_the_verdict_and_is_not_prespecified(locked):
    prespec.check(locked.spec)
    locked.run()
    assert review(locked.root).projects[0].added[-1] == "the verdict PASS of `serum`"
    amend(locked, locked.digest)
    locked.sibling("other")
    for spec in review(locked.root).specs:
        assert [(seen.kind, seen.verdict) for seen in spec.seen] == [("opening", "PASS"), ("look", None)]
        assert spec.prespecified is False


@pytest.mark.parametrize("file", ["data.csv", "copy.csv"])
def test_draft_that_would_freeze_sealed_data_is_refused_and_not_quoted(locked, file):
    shutil.copy(locked.root / "data.csv", locked.root / "copy.csv")
    other = locked.sibling("other")
    other.edit("path: data.csv", f"path: {file}\n    access: open")
    assert kinds(locked) == ["sealed"]
    assert "DONOR" not in cli("review", locked.root, "--json").text


def test_changed_record_is_one_objection(locked):
    locked.edit('"seed":7', '"seed":8', next(path for path in locked.records() if path.name == "lock.json"))
    locked.append("# a note\n")
    (objection,) = review(locked.root).objections
    assert objection.message.startswith("A record was changed: the lock")


def test_removing_all_records_shows_in_a_shallow_clone(locked, tmp_path):
    shutil.rmtree(locked.root / "locks")
    locked.commit()
    git(tmp_path, "clone", "-q", "--depth=2", locked.root.as_uri(), "shallow")
    (objection,) = review(tmp_path / "shallow", base="HEAD~").objections
    assert objection.message.startswith("A record was removed: the lock")


def test_record_committed_and_removed_within_the_branch_shows(drafted):
    drafted.lock()
    drafted.commit()
    shutil.rmtree(drafted.root / "locks")
    drafted.commit()
    assert kinds(drafted) == ["record"]


def test_records_that_the_base_gained_are_not_removed_nor_new_once_merged(drafted):
    drafted.git("checkout", "-q", "main")
    drafted.sibling("other").lock()
    drafted.commit()
    drafted.git("checkout", "-q", "work")
    drafted.edit("0.70", "0.75")
    drafted.commit()
    for _ in ("before the merge", "after it"):
        found = review(drafted.root)
        assert (found.passed, [spec.file for spec in found.specs]) == (True, ["spec.yaml"])
        assert not any(project.added for project in found.projects)
        drafted.git("merge", "-q", "--no-edit", "main")


def test_every_project_is_covered_and_may_move_whole(tmp_path):
    repository = Study(tmp_path)
    for name in "ab":
        Study.create(tmp_path / name).lock()
    repository.commit()
    (tmp_path / "a").rename(tmp_path / "c")
    assert review(tmp_path).passed
    repository.edit("0.70", "0.65", "c/spec.yaml")
    repository.commit()
    assert [(one.kind, one.file) for one in review(tmp_path / "b", base="HEAD~").objections] == [
        ("unamended", "c/spec.yaml")
    ]


def test_records_may_not_be_moved_away_from_their_spec(locked):
    (locked.root / "attic").mkdir()
    locked.git("mv", "locks", "attic/locks")
    assert "has left the project" in review(locked.root).objections[0].message


def test_unusable_base_is_a_usage_error(drafted, tmp_path):
    drafted.commit()
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", drafted.root.as_uri(), "shallow")
    for place, base, words in [
        (drafted.root, "absent", "knows no commit `absent`"),
        (tmp_path / "shallow", "origin/main", "git fetch --unshallow"),
        (tmp_path, "main", "needs a git repository"),
    ]:
        done = cli("review", place, "--base", base)
        assert done.code == 2
        assert words in done.err


def test_default_base_is_the_remotes_default_branch(drafted, tmp_path):
    git(tmp_path, "clone", "-q", drafted.root, "clone")
    assert (review(tmp_path / "clone").base, review(drafted.root).base) == ("origin/work", "main")


def test_review_writes_nothing_and_needs_no_socket_nor_sealed_file(locked, monkeypatch):
    (locked.root / "data.csv").unlink()
    amend(locked, locked.digest)
    monkeypatch.delattr(socket, "socket")

    def files():
        return {path: path.read_bytes() for path in locked.root.rglob("*") if path.is_file()}

    before = files()
    assert review(locked.root).passed
    assert files() == before
