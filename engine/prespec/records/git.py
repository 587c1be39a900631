"""Call the real `git` program. Arguments never pass through a shell."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

TIMEOUT = 300

# Set while git runs a hook. They would point every call at the hook's repository or index.
_HOOK_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"}


class GitError(Exception):
    """Git is absent, or refused. The caller says what that means."""


def repository_of(path: Path) -> Path | None:
    """The work tree that holds a path. Git is not asked, so this also finds one that it refuses to read."""
    return next((folder for folder in path.resolve().parents if (folder / ".git").exists()), None)


def _complaint(stderr: bytes) -> str:
    """The first line that says what went wrong, less any address, since that can hold a password or a token."""
    lines = (line.strip() for line in stderr.decode(errors="replace").splitlines())
    line = next((line for line in lines if line and not line.startswith(("To ", "hint:", "warning:"))), "git failed")
    return " ".join("<address>" if re.search("://|@", word) else word for word in line.split())


@dataclass(frozen=True)
class Git:
    folder: Path
    environment: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, *arguments: str, feed: bytes = b"", network: bool = False) -> bytes:
        """Git's output. Without `network` no transport is allowed, so even a partial clone fetches nothing."""
        inherited = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
        offline = {} if network else {"GIT_ALLOW_PROTOCOL": "none"}
        try:
            done = subprocess.run(
                ["git", "--literal-pathspecs", "--no-replace-objects", "-C", str(self.folder), *arguments],
                input=feed,
                capture_output=True,
                env={**inherited, "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **offline, **self.environment},
                timeout=TIMEOUT,
                check=False,
            )
        except FileNotFoundError:
            raise GitError("git is not installed") from None
        except subprocess.TimeoutExpired:
            raise GitError(f"git gave no answer in {TIMEOUT} s") from None
        if done.returncode:
            raise GitError(_complaint(done.stderr))
        return done.stdout

    def text(self, *arguments: str, feed: bytes = b"", network: bool = False) -> str:
        return os.fsdecode(self(*arguments, feed=feed, network=network)).rstrip("\n")

    def succeeds(self, *arguments: str) -> bool:
        try:
            self(*arguments)
        except GitError:
            return False
        return True

    def blobs(self, objects: Iterable[str], *, network: bool = False) -> list[bytes]:
        """The contents of these objects, in one call."""
        feed = "".join(f"{name}\n" for name in objects).encode()
        output, start, contents = self("cat-file", "--batch", feed=feed, network=network), 0, []
        while start < len(output):
            body = output.index(b"\n", start) + 1
            size = output[start:body].split()[-1]
            if not size.isdigit():
                raise GitError("an object is missing from the repository")
            contents.append(output[body : body + int(size)])
            start = body + int(size) + 1
        return contents
