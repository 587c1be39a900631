"""The Action's script, on a shallow checkout and with a stand-in for `gh`; and the validating hook."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from pages import ROOT
from prespec.reviewing.comment import MARKER
from prespec.reviewing.outline import NOTHING
from study import git

GH = """#!/bin/sh
echo "$*" >>"$RUNNER_TEMP/calls"
case "$*" in
  "api user"*) exit 1 ;;
  *--paginate*) printf %s "$COMMENTS" | jq -r "$5" ;;
  *) exit "$REFUSE" ;;
esac
"""
THEIRS = {"id": 1, "user": {"login": "stranger"}, "body": MARKER}
UNRELATED = {"id": 2, "user": {"login": "github-actions[bot]"}, "body": f"Coverage {MARKER}"}
OURS = {"id": 3, "user": {"login": "github-actions[bot]"}, "body": f"{MARKER}\nold"}


@pytest.mark.skipif(os.name == "nt" or not shutil.which("jq"), reason="needs a POSIX shell and jq")
@pytest.mark.parametrize(
    ("asked", "comments", "refuse", "write"),
    [
        ("false", [], 0, None),
        ("true", [THEIRS, UNRELATED, OURS], 0, "PATCH repos/o/r/issues/comments/3"),
        ("true", [THEIRS, UNRELATED], 1, "POST repos/o/r/issues/7/comments"),
    ],
)
def test_action_summarises_and_edits_only_its_own_comment(drafted, tmp_path, asked, comments, refuse, write):
    drafted.edit("0.70", "0.65")
    for module in ("prespec/__init__.py", "click.py", "sitecustomize.py"):
        drafted.write(module, "raise SystemExit('the pull request was executed')")
    drafted.commit()
    git(tmp_path, "clone", "-q", "--depth=1", drafted.root.as_uri(), "checkout")
    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)
    environment = os.environ | {
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_WORKSPACE": str(tmp_path / "checkout"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        "GITHUB_BASE_REF": "main",
        "GITHUB_REPOSITORY": "o/r",
        "PULL_REQUEST": "7",
        "COMMENT": asked,
        "COMMENTS": json.dumps(comments),
        "REFUSE": str(refuse),
    }
    script = ["bash", ROOT / "scripts/action.sh", sys.executable]
    done = subprocess.run(script, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert "PASS got easier" in (tmp_path / "summary").read_text()
    assert ("No comment was left" in done.stdout) == bool(refuse)
    assert write in (tmp_path / "calls").read_text().splitlines()[-1] if write else not (tmp_path / "calls").exists()


def test_action_puts_no_expression_into_a_shell_and_knows_the_comments_words():
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    assert not any("${{" in step.get("run", "") for step in steps)
    assert all(words in (ROOT / "scripts/action.sh").read_text() for words in (MARKER, NOTHING))


def test_validating_hook_passes_over_other_yaml(study):
    study.write("ci.yml", "on: [")
    study.edit("seed: 7", "seed: many")
    hook = [sys.executable, "-P", "-m", "prespec.cli.hook", "ci.yml", "spec.yaml"]
    done = subprocess.run(hook, cwd=study.root, capture_output=True, text=True, check=False)
    assert (done.returncode, "spec.yaml" in done.stderr, "ci.yml" in done.stderr) == (2, True, False)
