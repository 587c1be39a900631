"""What one checkout keeps for itself, in `locks/.local`: its file locks, its claims, and its memory.

None of it is evidence for anyone else, and git ignores it.
"""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager

from prespec.errors import RefusedError
from prespec.records import durable
from prespec.records.base import bare, digest_of, short
from prespec.records.events import Claimed, Decided, Locked, Touched
from prespec.records.project import Project
from prespec.records.shelf import COPIES, Events

_GIT_FILES = {
    # It ignores itself too, so it outlasts a `git clean` or a change of branch that takes `locks/.gitignore` away.
    ".local/.gitignore": b"*\n",
    ".gitattributes": b"# Records are known by their exact bytes.\n* -text -filter -ident\n",
    ".gitignore": b"# Every record is committed, whatever the project ignores.\n!*\n/.local/\n.DS_Store\n",
}


class Checkout:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.scratch = project.local / "scratch"
        self._memory = project.local / "memory"

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Wait until no other process is writing to this project's ledger."""
        from filelock import FileLock

        durable.make_folder(self.project.local)
        with FileLock(self.project.local / "ledger.lock"):
            for name, content in _GIT_FILES.items():
                if not (self.project.locks / name).exists():
                    durable.put(self.scratch, self.project.locks / name, content)
            self._settle()
            yield

    def _settle(self) -> None:
        """A writer that died between a rename or a mkdir and its sync left something visible but not yet durable."""
        locks, local = self.project.locks, self.project.local
        for folder in (self.project.root, locks, locks / "events", locks / COPIES, locks / "runs", local):
            if folder.is_dir():
                durable.sync_folder(folder)

    @contextmanager
    def running(self, lock: str) -> Iterator[None]:
        """Hold a lock's run. The system lets go when the process dies, so a live run is never taken for a dead one."""
        from filelock import FileLock, Timeout

        durable.make_folder(self.project.local)
        held = FileLock(self.project.local / f"{bare(lock)}.lock", blocking=False)
        try:
            held.acquire()
        except Timeout:
            raise RefusedError(
                f"lock {short(lock)} is running now, in another process", "wait for its verdict"
            ) from None
        try:
            yield
        finally:
            held.release()

    def _identity(self) -> dict[str, object]:
        return {"folder": self.project.local.stat().st_ino, "place": [platform.node(), str(self.project.root)]}

    def note_claim(self, claim: Claimed) -> None:
        note = self.project.local / "claims" / bare(digest_of(claim.nonce.encode()))
        durable.put(self.scratch, note, json.dumps(self._identity()).encode())

    def made(self, claim: Claimed) -> bool:
        """Whether this checkout made the claim. A moved folder keeps its inode; a copy loses that and its place."""
        note = self.project.local / "claims" / bare(digest_of(claim.nonce.encode()))
        if not note.is_file():
            return False
        then = json.loads(note.read_bytes())
        return any(then[key] == value for key, value in self._identity().items())

    def remember(self, events: Events) -> None:
        durable.put(self.scratch, self._memory, b"\n".join(events.content.values()))

    def recall(self, present: Events) -> Events:
        """The events present, with the contacts that this checkout remembers and all that they descend from.

        So switching branches or discarding uncommitted records does not buy a second run. A lock that never met any
        data can be discarded.
        """
        known = present.copy()
        if not self._memory.is_file():
            return known
        remembered = present.copy()
        for line in self._memory.read_bytes().splitlines():
            remembered.add(line, "an event in locks/.local/memory")
        wanted = [
            digest
            for digest, event in remembered.parsed.items()
            if isinstance(event, Touched | Claimed | Decided) or (isinstance(event, Locked) and event.opened)
        ]
        while wanted:
            if (digest := wanted.pop()) not in known.parsed:
                known.parsed[digest], known.content[digest] = remembered.parsed[digest], remembered.content[digest]
                wanted += remembered.parsed[digest].parents
        return known
