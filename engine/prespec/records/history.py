"""What git remembers of `locks/`. It sees only the history that this clone holds.

A project that was moved within its repository is followed by its events. One that lost them all in the move cannot be.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from prespec.records.git import Git, GitError, repository_of
from prespec.records.project import Project
from prespec.records.shelf import entries, is_record


@dataclass(frozen=True)
class GitHistory:
    added_in: dict[str, str]
    """Every record ever committed under `locks/`, from the project's root, with a commit that added it."""
    shallow: bool


def git_history(project: Project, events: Collection[str] = (), *, every_branch: bool = False) -> GitHistory | None:
    """The current branch's history. None outside a repository. Raises `GitError` in one that git cannot read.

    A folder that once held any of `events`, and has no records now, is taken for a former place of the project.
    """
    git = Git(project.root)
    try:
        committed = committed_records(git, ["--all", "--reflog"] if every_branch else ["HEAD"])
        shallow = git.text("rev-parse", "--is-shallow-repository") == "true"
    except GitError:
        if repository_of(project.locks) is None:
            return None
        if git.succeeds("rev-parse", "--git-dir") and not git.succeeds("rev-parse", "--verify", "HEAD"):
            return GitHistory({}, shallow=False)  # no commit yet
        raise
    added_in = committed.pop(project.root.resolve(), {})
    for root, records in committed.items():
        if not _holds_records(root) and any(digest_named(path) in events for path in records):
            added_in = records | added_in
    return GitHistory(added_in, shallow)


def project_at(place: Path) -> Project:
    """As `Project.at`, but a folder whose whole `locks/` was deleted still counts, if git remembers it."""
    project = Project.at(place)
    nearer = [folder for folder in (place, *place.parents) if project.root in folder.parents and folder.is_dir()]
    try:
        committed = committed_records(Git(nearer[0]), ["HEAD"]) if nearer else {}
    except GitError:
        return project
    if not project.locks.is_dir():
        return next((Project(folder) for folder in nearer if folder in committed), project)
    # Records that were moved up to an enclosing project are that project's now.
    above = committed.get(project.root, {}).keys()
    lost = (folder for folder in nearer if folder in committed and above.isdisjoint(committed[folder]))
    return next((Project(f) for f in lost if not any((project.root / p).exists() for p in committed[f])), project)


def digest_named(path: str) -> str:
    """The digest that an event's file is named by."""
    return "sha256:" + path.rpartition("/")[2].removesuffix(".json")


def _holds_records(root: Path) -> bool:
    return any(not name.startswith(".") for name in entries(root / "locks"))


def committed_records(git: Git, revisions: list[str]) -> dict[Path, dict[str, str]]:
    """The records of every project in the repository, by its root."""
    top = Path(git.text("rev-parse", "--show-toplevel")).resolve()
    settings = ["--no-literal-pathspecs", "-c", "log.showSignature=false", "-c", "log.follow=false"]
    # Each parent of a merge is followed and compared, so that a merge cannot hide a record.
    walk = ["--full-history", "--diff-merges=separate", "--root", "--no-renames", "--diff-filter=A"]
    shown = ["--name-only", "--no-relative", "-z", "--format=%x01%h"]
    log = git.text(*settings, "log", *walk, *shown, *revisions, "--", ":(top,glob)**/locks/**")
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for commit in log.split("\x01")[1:]:
        name, *paths = commit.split("\0")
        for path in paths:
            folder, _, rest = ("/" + path.lstrip("\n")).rpartition("/locks/")
            if is_record(record := f"locks/{rest}"):
                found[folder.lstrip("/")][record] = name
    return {top / folder: records for folder, records in found.items()}
