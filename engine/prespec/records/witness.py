"""The git witness: one branch on a shared remote, holding a project's events and none of its history.

A push is accepted only if it extends the tip that was fetched, so of any writers who saw the same ledger, one wins
and the rest must look again. Whoever can force-push or delete the branch can undo that.
"""

import hashlib
import time
from collections.abc import Mapping
from pathlib import Path

from prespec.errors import ChangedError, StorageError, UsageError, suggestion
from prespec.records.base import bare, digest_of, short
from prespec.records.events import WitnessAt
from prespec.records.git import Git, GitError
from prespec.records.ledger import Ledger
from prespec.records.project import Project
from prespec.records.shelf import Events

_BRANCH = "prespec/witness"


class UnreachableError(StorageError):
    """The witness could not be consulted or written to."""


def witness_at(project: Project, ledger: Ledger, remote: str) -> WitnessAt:
    """The project's first witnessed lock fixes its branch, so moving the project does not lose it."""
    for locked in ledger.locks.values():
        if locked.witness:
            return WitnessAt(remote=remote, branch=locked.witness.branch)
    return WitnessAt(remote=remote, branch=branch_for(project.root) or _BRANCH)


def branch_for(root: Path) -> str | None:
    """The branch of a new project at this place in its repository. None outside one."""
    try:
        folder = Git(root).text("rev-parse", "--show-prefix")
    except GitError:
        return None
    return _BRANCH + (f"-{short(digest_of(folder.encode()))}" if folder else "")


def _is_blob(content: bytes | None, blob: str) -> bool:
    """Whether git would give these bytes this object name."""
    if content is None:
        return False
    stored = b"blob %d\0%b" % (len(content), content)
    return hashlib.new("sha1" if len(blob) == 40 else "sha256", stored, usedforsecurity=False).hexdigest() == blob


class Witness:
    """With `scratch`, fetched objects go there and the repository is left untouched."""

    def __init__(self, project: Project, at: WitnessAt, scratch: Path | None = None) -> None:
        self.at = at
        self.tip: str | None = None
        self._ref = f"refs/heads/{at.branch}"
        self._git = Git(project.root)
        try:
            remotes = self._git.text("remote").splitlines()
        except GitError as error:
            raise UsageError(f"the witness `{at.remote}` needs a git repository ({error})") from None
        if at.remote not in remotes:
            help = f"{suggestion(at.remote, remotes)}; add one with `git remote add {at.remote} ADDRESS`"
            raise UsageError(f"the witness `{at.remote}` is not a remote of this repository", help)
        if scratch is not None:
            objects = self._git.text("rev-parse", "--path-format=absolute", "--git-path", "objects")
            places = {
                "GIT_OBJECT_DIRECTORY": str(scratch),
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{Path(objects).as_posix()}"',
            }
            self._git = Git(project.root, places)

    def unreachable(self, why: object) -> UnreachableError:
        return UnreachableError(
            f"the witness `{self.at.remote}` could not be reached or written to ({why})",
            "nothing is lost; try again once `git push` to that remote works",
        )

    def fetch(self, into: Events) -> set[str]:
        """Add the witness's events to `into`, and return their digests."""
        try:
            listing = self._list()
            held = {f"{bare(digest)}.json": content for digest, content in into.content.items()}
            wanted = {name: blob for name, blob in listing.items() if not _is_blob(held.get(name), blob)}
            # A partial clone fetches blobs, and even trees, only when they are read.
            contents = self._git.blobs(wanted.values(), network=True) if wanted else []
        except GitError as error:
            raise self.unreachable(error) from None
        for name, content in zip(wanted, contents, strict=True):
            if name != f"{bare(digest_of(content))}.json":
                raise ChangedError(f"{name} on the witness has changed, or is no event")
            into.add(content, f"{name} on the witness")
        for child, parent in into.lacking_parents():
            raise ChangedError(f"event {short(parent)} is missing from the witness: {short(child)} comes after it")
        return {f"sha256:{name[:-5]}" for name in listing}

    def _list(self) -> dict[str, str]:
        refs = self._git.text("ls-remote", self.at.remote, self._ref, network=True).splitlines()
        self.tip = next((line.split()[0] for line in refs if line.split()[1] == self._ref), None)
        if self.tip is None:
            return {}
        if not self._git.succeeds("rev-list", "--quiet", "--objects", "--max-count=1", self.tip):
            quiet = ["--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--refmap="]
            # With `fetch.pruneTags` set, pruning would delete the user's own tags.
            self._git("fetch", *quiet, "--no-prune", self.at.remote, self._ref, network=True)
        lines = self._git.text("ls-tree", "--full-tree", self.tip, network=True).splitlines()
        return {line.partition("\t")[2]: line.split()[2] for line in lines}

    def push(self, events: Mapping[str, bytes]) -> str | None:
        """Offer events on top of the tip last fetched. Returns git's complaint, if any; only a fetch tells who won."""
        message = b"Record prespec events\n"
        script = [b"commit refs/prespec/new\nmark :1\ncommitter prespec <> %d +0000\n" % time.time()]
        script.append(b"data %d\n%b" % (len(message), message))
        script += [f"from {self.tip}\n".encode()] if self.tip else []
        for digest, content in events.items():
            script.append(b"M 100644 inline %b.json\ndata %d\n%b\n" % (bare(digest).encode(), len(content), content))
        script.append(b"\nget-mark :1\nreset refs/prespec/new\n\n")  # a reset with no `from` leaves no ref behind
        try:
            commit = self._git.text("fast-import", "--quiet", feed=b"".join(script))
            plain = ["--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--quiet"]
            # A mirror takes no refspec. The others keep git from making a remote-tracking ref: it heeds a negative
            # refspec here only if a positive one names the same ref.
            settings = ["mirror=false", f"fetch={self._ref}", f"fetch=^{self._ref}"]
            options = [word for setting in settings for word in ("-c", f"remote.{self.at.remote}.{setting}")]
            self._git(*options, "push", *plain, self.at.remote, f"{commit}:{self._ref}", network=True)
        except GitError as error:
            return str(error)
        return None
