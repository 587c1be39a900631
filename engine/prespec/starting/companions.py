"""The pull-request check and the witness, as far as they can be set up from a checkout."""

import json
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from prespec.errors import UsageError, listed
from prespec.records.git import Git, GitError, repository_of

WORKFLOW = ".github/workflows/prespec.yml"
UNKNOWN_ACTION = "OWNER/prespec@main"
_WORKFLOW = """\
# Reviews the specs that a pull request changes, and says whether PASS got easier.
name: prespec
on: pull_request
permissions:
  contents: read
  pull-requests: write # only for the comment
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: ACTION
        with: {comment: true}
"""


def remotes_of(repository: Path) -> list[str]:
    with suppress(GitError):
        return Git(repository).text("remote").splitlines()
    return []


def check_witness(spec: Path, remote: str) -> None:
    if (repository := repository_of(spec)) is None:
        raise UsageError("a witness needs a git repository", "make one with `git init`, and give it a remote")
    if remote not in (remotes := remotes_of(repository)):  # not quoted: an address may hold a password
        help = f"it has {listed(remotes)}" if remotes else "add one with `git remote add origin ADDRESS`"
        raise UsageError("the witness must be the name of a remote of this repository", help)


def installed_action() -> str | None:
    """The commit on GitHub that prespec was installed from, by the installer's record (PEP 610)."""
    with suppress(metadata.PackageNotFoundError, KeyError, ValueError):
        origin = json.loads(metadata.distribution("prespec").read_text("direct_url.json") or "{}")
        if found := re.search(r"[/@]github\.com/([\w.-]+/[\w.-]+?)(\.git)?/?$", origin["url"]):
            return f"{found[1]}@{origin['vcs_info']['commit_id']}"
    return None


def workflow_using(action: str) -> bytes:
    if not re.fullmatch(r"\w[\w.-]*/[\w./-]+@[\w./-]+", action):
        raise UsageError(f"`{action}` does not name a GitHub Action", "write OWNER/REPOSITORY@COMMIT")
    return _WORKFLOW.replace("ACTION", action).encode()
