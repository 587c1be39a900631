"""Append to a project's ledger. The steps, under the project's file lock:

1. Gather every event known: those on disk, those this checkout remembers, and the witness's.
2. Let the caller decide, on that ledger, what to append or to refuse.
3. Stage the event, with its lock or its result, and sync it.
4. With a witness, push the event. If another writer got there first, start again from 1.
5. Rename it into place. A crash between 4 and 5 is finished by the next writer.
"""

import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from prespec.errors import PrespecError, StorageError
from prespec.records import durable
from prespec.records.base import bare
from prespec.records.checkout import Checkout
from prespec.records.events import Event, WitnessAt
from prespec.records.ledger import Ledger
from prespec.records.project import Project, home_of
from prespec.records.shelf import COPIES, Events, Shelf, entries
from prespec.records.witness import Witness

_PUSHES_REFUSED = 4
"""How often a push may fail with nobody else having won, as when the remote's ref was briefly locked."""


@dataclass(frozen=True)
class Entry:
    event: Event
    files: Mapping[str, bytes] = field(default_factory=dict)
    """The rest of the lock's or the verdict's folder."""


def known_ledger(project: Project) -> Ledger:
    """What this checkout knows without asking a witness. Writes nothing."""
    return Ledger(Checkout(project).recall(Shelf.sound(project).events).parsed)


@contextmanager
def storing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        help = "nothing is lost; make room or mend the permissions, and give the same command again"
        raise StorageError(f"the records could not be written: {error.strerror or error}", help) from None


def finish_writing(project: Project, witness: WitnessAt | None) -> None:
    """Do, as far as can be, what a writer left undone that died just after its event began to count."""
    if project.local.is_dir():
        with suppress(PrespecError, OSError):
            writer = Writer(project, witness if entries(project.local / "pushed") else None)
            with writer.checkout.writing():
                shelf, _, _ = writer._gather()
                writer.checkout.remember(writer.checkout.recall(shelf.events))


class Writer:
    def __init__(self, project: Project, witness: WitnessAt | None = None) -> None:
        self.project = project
        self.checkout = Checkout(project)
        self._witness = Witness(project, witness) if witness else None
        self._pushed = project.local / "pushed"

    def consult(self) -> Ledger:
        with storing(), self.checkout.writing():
            return Ledger(self._gather()[1].parsed)

    def append(self, decide: Callable[[Ledger], Entry | None]) -> tuple[Ledger, str | None]:
        """Returns the ledger as it then stands, and the new event's digest. The event is durable by then."""
        with storing(), self.checkout.writing():
            refusals = 0
            while True:
                shelf, known, witnessed = self._gather()
                if (entry := decide(Ledger(known.parsed))) is None:
                    return Ledger(known.parsed), None
                content = entry.event.to_bytes()
                digest = known.add(content, "the new event")
                staged = durable.stage(self.checkout.scratch, {**entry.files, f"events/{bare(digest)}.json": content})
                if self._witness and digest not in witnessed:
                    durable.discard(self.checkout.scratch, self._pushed / bare(digest))  # the same, offered before
                    durable.move(staged, staged := self._pushed / bare(digest))
                    tip = self._witness.tip
                    complaint = self._witness.push({d: c for d, c in known.content.items() if d not in witnessed})
                    if digest not in self._witness.fetch(known.copy()):
                        if self._witness.tip == tip:  # a push that was cut off may yet arrive, so its files stay
                            refusals += 1
                        else:
                            durable.discard(self.checkout.scratch, staged)
                        if refusals == _PUSHES_REFUSED:
                            raise self._witness.unreachable(complaint or "it does not show what was pushed")
                        time.sleep(0.05 * refusals)
                        continue
                self._install(shelf, known, {digest: staged})
                return Ledger(known.parsed), digest

    def _gather(self) -> tuple[Shelf, Events, set[str]]:
        shutil.rmtree(self.checkout.scratch, ignore_errors=True)
        shelf = Shelf.sound(self.project)
        known = self.checkout.recall(shelf.events)
        if self._witness is None:
            return shelf, known, set()
        witnessed = self._witness.fetch(known)
        offered = (self._pushed / name for name in entries(self._pushed))
        waiting = {f"sha256:{folder.name}": folder for folder in offered if entries(folder / "events")}
        if accepted := {d: folder for d, folder in waiting.items() if d in witnessed and d not in shelf.at_home}:
            self._install(shelf, known, accepted)
            shelf = Shelf.sound(self.project)
        for digest in waiting.keys() & shelf.at_home:
            durable.discard(self.checkout.scratch, waiting[digest])
        return shelf, known, witnessed

    def _install(self, shelf: Shelf, known: Events, staged: Mapping[str, Path]) -> None:
        """Parents go in before their children, so that the records are whole after every rename."""
        locks = self.project.locks
        for digest, event in Ledger(known.parsed).events.items():
            name = f"{bare(digest)}.json"
            if digest in staged and (home := home_of(event)) and not entries(locks / home):
                shutil.rmtree(locks / home, ignore_errors=True)  # a file browser's leavings, if anything
                durable.move(staged[digest], locks / home)
            elif digest in staged:
                durable.move(staged[digest] / "events" / name, locks / home_of(event) / "events" / name)
                shutil.rmtree(staged[digest], ignore_errors=True)
            elif digest not in shelf.events.parsed:
                durable.put(self.checkout.scratch, locks / COPIES / name, known.content[digest])
        with suppress(OSError):  # the event is durable, and must not be reported as lost
            self.checkout.remember(known)
