"""A spec and its frozen inputs as a git revision holds them. Nothing is checked out."""

import os.path
from dataclasses import dataclass
from pathlib import Path

from prespec.errors import DataError, UsageError
from prespec.records.git import Git, GitError
from prespec.records.project import Project
from prespec.spec.files import MAX_FROZEN_BYTES, MAX_SPEC_BYTES, Files


@dataclass(frozen=True)
class Revision:
    top: Path
    """The root of the work tree."""
    commit: str

    @classmethod
    def named(cls, name: str, folder: Path) -> "Revision":
        git = Git(folder)
        try:
            top = Path(git.text("rev-parse", "--show-toplevel")).resolve()
        except GitError as error:
            raise UsageError(f"the revision `{name}` needs a git repository ({error})") from None
        try:
            return cls(top, git.text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"))
        except GitError:
            help = (
                "fetch it first; a shallow clone needs `git fetch --unshallow`, or `fetch-depth: 0` in GitHub Actions"
            )
            raise UsageError(f"git knows no commit `{name}`", help) from None

    def files(self, spec: Path) -> Files:
        """`spec` is an absolute place in the work tree, where there need be no file now."""
        return _CommittedFiles(spec, Project.at(spec), self)

    def read(self, path: Path, shown: str, limit: int) -> bytes:
        path = Path(os.path.normpath(path))
        if not path.is_relative_to(self.top) or "\n" in str(path):
            raise DataError(f"`{shown}` lies outside the repository")
        git, wanted = Git(self.top), f"{self.commit}:{path.relative_to(self.top).as_posix()}\n"
        try:
            found = git.text("cat-file", "--batch-check", "--follow-symlinks", feed=os.fsencode(wanted)).split()
            if len(found) != 3 or found[1] != "blob" or not found[2].isdigit():
                raise DataError(f"commit {self.commit[:12]} has no file `{shown}`")
            if int(found[2]) > limit:
                raise DataError(f"`{shown}` is larger than the limit of {limit // 1_000_000} MB")
            return git.blobs([found[0]])[0]
        except GitError as error:
            raise DataError(f"git cannot read `{shown}`: {error}") from None


@dataclass(frozen=True)
class _CommittedFiles(Files):
    revision: Revision

    def same(self, first: str, second: str) -> bool:
        return os.path.normpath(self.locate(first)) == os.path.normpath(self.locate(second))

    def read_spec(self, shown: str) -> bytes:
        return self.revision.read(self.spec, shown, MAX_SPEC_BYTES)

    def read_frozen(self, written: str) -> bytes:
        return self.revision.read(self.locate(written), written, MAX_FROZEN_BYTES)
