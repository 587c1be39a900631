"""The ordinary ways of working with git and with files never look like tampering, and never cost a run."""

import shutil

import pytest

from study import PANEL, SPEC, Study, cli, cohort, git


def verified(root):
    done = cli("verify", root, "--json")
    assert done.code == 0, done.text
    return done.json


def passes_as_prespecified(study):
    done = study.cli("run", "--json")
    assert done.code == 0, done.text
    assert done.json["prespecified"]


def on_two_branches(study, work):
    study.commit()
    for branch in ("one", "two"):
        study.git("checkout", "-q", "-b", branch, "main")
        work(branch)
        study.commit(branch)
    study.git("merge", "-q", "--no-edit", "one")


@pytest.mark.parametrize("run", [False, True])
def test_two_branches_that_each_lock_a_spec_merge_and_verify(study, run):
    def work(branch):
        own = study.sibling(branch)
        own.edit("data.csv", f"{branch}.csv")
        own.write(f"{branch}.csv", cohort(seed=branch))
        own.lock()
        if run:
            passes_as_prespecified(own)

    on_two_branches(study, work)
    assert verified(study.root)["checks"]["locks"]["summary"].startswith("2 locks")
    assert len(study.events("verdict")) >= 2 * run


def test_two_branches_that_lock_the_same_spec_share_one_run(study):
    def work(branch):
        if branch == "two":
            study.sibling("earlier").lock()  # so that the two events differ, even within one second
        study.lock()

    on_two_branches(study, work)
    passes_as_prespecified(study)
    verified(study.root)
    assert study.cli("run").code == 4


def test_a_moved_project_runs_and_verifies(locked_study, tmp_path):
    moved = Study(locked_study.root.rename(tmp_path / "moved"))
    passes_as_prespecified(moved)
    verified(moved.root)


@pytest.mark.parametrize("how", ["moved", "copied"])
def test_a_project_moved_or_copied_within_its_repository_verifies(locked_study, tmp_path, how):
    repository = Study(tmp_path)
    repository.commit()
    if how == "moved":
        repository.git("mv", "project", "second")
    else:
        shutil.copytree(locked_study.root, tmp_path / "second")
        locked_study.run()
    repository.commit()
    assert verified(tmp_path / "second")["evidence"]["git_history"]


def test_a_shallow_clone_runs_and_verifies_and_says_that_it_is_shallow(locked_study, tmp_path):
    locked_study.commit()
    locked_study.commit()
    git(tmp_path, "clone", "-q", "--depth=1", locked_study.root.as_uri(), "shallow")
    passes_as_prespecified(Study(tmp_path / "shallow"))
    assert "shallow" in verified(tmp_path / "shallow")["checks"]["git_history"]["remarks"][0]


def test_a_repository_with_no_commit_is_not_taken_for_no_repository(locked_study):
    git(locked_study.root, "init", "-q")
    assert verified(locked_study.root)["checks"]["git_history"]["summary"] == "none: nothing is committed"


def test_a_repository_that_git_cannot_read_is_not_taken_for_no_repository(locked_study):
    locked_study.commit()
    locked_study.git("config", "core.repositoryFormatVersion", "99")
    answer = verified(locked_study.root)
    assert not answer["evidence"]["git_history"]
    assert answer["checks"]["git_history"]["summary"].startswith("not checked: git 2.31 or later must be able to read")


def test_a_checkout_with_autocrlf_runs_and_verifies(study, tmp_path):
    pilot = "  pilot: {path: pilot.csv, access: open, columns: {site: design}}\n"
    study.edit("\npanels:", f"{pilot}documents: [protocol.md]\npanels:")
    study.edit("kind: panel\n", "kind: panel\n    dataset: serum\n")
    for kind in ("group_counts,", "coverage,"):
        study.edit(kind, f"{kind} dataset: serum,")
    study.write("pilot.csv", "site\nnorth\nsouth\n")
    study.write("protocol.md", "# Protocol\nAs agreed.\n")
    study.lock()
    study.commit()
    git(tmp_path, "clone", "-q", "-c", "core.autocrlf=true", study.root, "windows")
    clone = Study(tmp_path / "windows")
    for name in ("spec.yaml", "panel.csv", "pilot.csv", "protocol.md"):
        assert b"\r\n" in (clone.root / name).read_bytes()
    passes_as_prespecified(clone)
    clone.commit()
    git(tmp_path, "clone", "-q", "-c", "core.autocrlf=true", clone.root, "reader")
    verified(tmp_path / "reader")


def test_records_are_committed_whatever_the_project_ignores(locked_study, tmp_path):
    locked_study.write(".gitignore", "*.csv\n*.json\n")
    locked_study.run()
    locked_study.commit()
    git(tmp_path, "clone", "-q", locked_study.root, "reader")
    assert verified(tmp_path / "reader")["checks"]["results"]["status"] == "passed"


@pytest.mark.parametrize("litter", [False, True])
def test_an_older_branch_verifies_but_buys_no_second_run(locked_study, litter):
    locked_study.commit()
    locked_study.git("branch", "older")
    locked_study.run()
    locked_study.commit()
    for folder in (locked_study.root / "locks/runs").glob("*/events") if litter else ():
        (folder / ".DS_Store").write_text("x")
    locked_study.git("checkout", "-q", "older")
    assert "this branch lacks" in verified(locked_study.root)["checks"]["git_history"]["remarks"][0]
    assert locked_study.cli("run").code == 4


@pytest.mark.parametrize("name", [".DS_Store", "Thumbs.db", "desktop.ini", "._lock.json"])
def test_what_a_file_browser_leaves_is_no_damage(locked_study, name):
    for folder in {path.parent for path in locked_study.records()}:
        (folder / name).write_text("x")
    passes_as_prespecified(locked_study)
    verified(locked_study.root)


def test_two_audits_locked_before_their_cohort_is_opened_are_both_prespecified(locked_study):
    second = locked_study.sibling("second")
    second.lock()
    passes_as_prespecified(locked_study)
    passes_as_prespecified(second)
    assert not verified(locked_study.root)["checks"]["results"]["remarks"]


MISHAPS = {
    "an unmapped pooled label": ("serum.levels", "control]}", "control], exclude: [pooled]}"),
    "wrong counts": ("counts", "case: 9", "case: 8"),
    "the top of the panel not in the assay": ("covered", "absent.csv", "panel.csv"),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_check_catches_a_mishap_and_the_amended_lock_is_still_prespecified(study, mishap):
    gate, wrong, right = MISHAPS[mishap]
    if gate == "serum.levels":
        study.write("data.csv", cohort() + "".join(f"G{gene},POOL,pooled,10\n" for gene in range(1, 7)))
    else:
        study.write("absent.csv", PANEL.replace("G", "ABSENT"))
        study.write("spec.yaml", SPEC.replace(right, wrong))
    first = study.lock()
    done = study.cli("check", "--json")
    assert done.code == 11
    assert not done.json["gates"][gate]["passed"]
    assert not study.events("claim")
    study.edit(wrong, right)
    study.append(f"amends: {{lock: '{first}', reason: {mishap}}}\n")
    study.lock()
    passes_as_prespecified(study)
    verified(study.root)
