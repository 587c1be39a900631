"""The work tree, with its uncommitted and untracked files, beside the commit where it left the base."""

import os.path
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from prespec.errors import UsageError
from prespec.records.git import Git, GitError
from prespec.records.project import relative
from prespec.spec.revisions import Revision

_USUAL_BASES = ("origin/main", "origin/master", "main", "master")


@dataclass(frozen=True)
class Branch:
    """Files are named as git names them, from the top of the repository."""

    base: str
    fork: Revision
    """The merge base, so that what the base has gained since does not count as removed."""
    before: dict[str, str]
    """The blob of each plain file at the fork."""
    now: frozenset[str]
    changed: frozenset[str]
    renamed_from: dict[str, str]

    @classmethod
    def at(cls, place: Path, base: str | None) -> Self:
        try:
            top = Path(Git(place if place.is_dir() else place.parent).text("rev-parse", "--show-toplevel")).resolve()
        except GitError as error:
            raise UsageError(f"`review` needs a git repository ({error})") from None
        git = Git(top)
        try:
            base = base or _default_base(git)
            fork = _fork(git, base)
            tree = (
                entry.split(maxsplit=3)[:3] + entry.split("\t", 1)[1:] for entry in _list(git, "ls-tree", "-r", fork)
            )
            before = {file: blob for mode, _, blob, file in tree if mode.startswith("100")}
            untracked = _list(git, "ls-files", "--others", "--exclude-standard")
            now = frozenset(_list(git, "ls-files") + untracked)
            fields = iter(_list(git, "diff", "--name-status", "--find-renames", "--no-ext-diff", fork, "--"))
        except GitError as error:
            raise UsageError(f"git cannot compare the work tree with `{base}`: {error}") from None
        changed, renamed_from = set(untracked), {}
        for status in fields:
            changed.add(file := next(fields))
            if status.startswith("R"):
                changed.add(new := next(fields))
                renamed_from[new] = file
        return cls(base, Revision(top, fork), before, now, frozenset(changed), renamed_from)

    @property
    def top(self) -> Path:
        return self.fork.top

    def name(self, path: Path) -> str:
        return relative(path, self.top)

    def touches(self, path: Path) -> bool:
        """Whether the file changed, or a link on the way to it."""
        steps = (path, *path.parents, Path(os.path.realpath(path)))
        return any(self.name(step) in self.changed for step in steps)

    def read_before(self, files: list[str]) -> dict[str, bytes]:
        try:
            return dict(zip(files, Git(self.top).blobs(self.before[file] for file in files), strict=True))
        except GitError as error:
            help = "a partial clone lacks the base's files: clone without `--filter`"
            raise UsageError(f"git cannot read the files of `{self.base}`: {error}", help) from None


def _list(git: Git, command: str, *arguments: str) -> list[str]:
    return git.text(command, "-z", *arguments).split("\0")[:-1]


def _default_base(git: Git) -> str:
    heads = git.text("for-each-ref", "--format=%(symref:short)", "refs/remotes/origin/HEAD").split()
    heads += git.text("for-each-ref", "--format=%(symref:short)", "refs/remotes/*/HEAD").split()
    return next((name for name in (*heads, *_USUAL_BASES) if git.succeeds("rev-parse", "--verify", name)), "HEAD")


def _fork(git: Git, base: str) -> str:
    if base == "HEAD" and not git.succeeds("rev-parse", "--verify", "HEAD"):  # before the first commit, all is new
        return git.text("hash-object", "-t", "tree", "--stdin")
    commit = Revision.named(base, git.folder).commit
    with suppress(GitError):
        return git.text("merge-base", commit, "HEAD")
    shallow = git.text("rev-parse", "--is-shallow-repository") == "true"
    raise UsageError(
        f"`{base}` and HEAD have no commit in common" + " in this shallow clone" * shallow,
        "run `git fetch --unshallow`, or set `fetch-depth: 0` in GitHub Actions"
        if shallow
        else "give another `--base`",
    )
