"""Hold the records to what is kept outside them: git history, the witness, and this checkout's memory."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from prespec.errors import ChangedError, counted
from prespec.records.base import short
from prespec.records.checkout import Checkout
from prespec.records.events import Claimed, Decided, Event, Resumed, Touched
from prespec.records.git import GitError
from prespec.records.history import digest_named, git_history
from prespec.records.ledger import Ledger
from prespec.records.shelf import COPIES, Events, Shelf
from prespec.records.witness import Witness


@dataclass
class Finding:
    summary: str
    found: bool = True
    """False where this kind of evidence is absent or was not consulted."""
    faults: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def _described(digest: str, event: Event) -> str:
    return f"the {event.kind} event {short(digest)} of `{event.name}`"


def against_git(shelf: Shelf) -> Finding:
    try:
        known = Checkout(shelf.project).recall(shelf.events).parsed
    except ChangedError as error:
        return Finding("damaged", True, [error.message])
    forgotten = {d: _described(d, event) for d, event in known.items() if d not in shelf.events.parsed}
    absent = "none: the records are not in a git repository"
    try:
        history = git_history(shelf.project, known)
        anywhere = git_history(shelf.project, known, every_branch=True) if history and forgotten else None
    except GitError as error:
        history, absent = None, f"not checked: git 2.31 or later must be able to read the repository ({error})"
    if history is None:
        faults = [f"{event} was deleted: this checkout remembers it" for event in forgotten.values()]
        return Finding(absent, False, faults)
    finding = Finding("", found=False)
    committed = set()
    for path, commit in history.added_in.items():
        committed.add(digest := digest_named(path))
        superseded = path.startswith(f"locks/{COPIES}/") and digest in shelf.events.parsed
        if not superseded and not (shelf.project.root / path).exists():
            finding.faults.append(f"{path} was deleted: git history has it, from commit {commit}")
    if anywhere:
        kept = set(map(digest_named, anywhere.added_in))
        finding.faults += [
            f"{event} was deleted: this checkout remembers it, and no branch holds it"
            for digest, event in forgotten.items()
            if digest not in kept
        ]
    held, events = len(committed & shelf.events.parsed.keys()), len(shelf.events.parsed)
    finding.found = bool(held or finding.faults)
    finding.summary = (
        f"{held:,} of {counted(events, 'event')} committed" if finding.found else "none: nothing is committed"
    )
    if history.shallow:
        finding.remarks.append("this clone is shallow, so a record deleted before its first commit would not show")
    if forgotten and not finding.faults:
        finding.remarks.append(
            f"this checkout remembers {counted(len(forgotten), 'event')} that this branch lacks, "
            f"such as {next(reversed(forgotten.values()))}"
        )
    return finding


def against_witness(shelf: Shelf, ledger: Ledger, *, consult: bool) -> Finding:
    witnesses = dict.fromkeys(locked.witness for locked in ledger.locks.values() if locked.witness)
    if not witnesses:
        return Finding("none: no lock names one, so once means once per checkout", False)
    if not consult:
        return Finding("named, but not consulted: add `--witness`", False)
    finding, everywhere, seen = Finding(""), dict(shelf.events.parsed), set[str]()
    for at in witnesses:
        try:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                # Into an empty set, so that the witness's copies are read even of the events that are here.
                held = Witness(shelf.project, at, Path(scratch)).fetch(theirs := Events())
        except ChangedError as error:
            return Finding("damaged", True, [error.message])
        seen |= held
        everywhere |= theirs.parsed
        for digest, event in ledger.events.items():
            # These are pushed before they are written, so the witness once had them.
            pushed = isinstance(event, Claimed | Decided | Resumed | Touched) and event.lock in ledger.locks
            if pushed and ledger.locks[str(event.lock)].witness == at and digest not in held:
                finding.faults.append(f"{_described(digest, event)} was deleted from the witness `{at.remote}`")
    names, others = {locked.name for locked in ledger.locks.values()}, 0
    for digest, event in everywhere.items():
        if digest not in ledger.events and event.name in names and event.kind != "lock":
            finding.faults.append(
                f"{_described(digest, event)} is on the witness but not here: deleted, or not yet pulled"
            )
        else:
            others += digest not in ledger.events
    if others:
        finding.remarks.append(f"it also holds {counted(others, 'event')} from other branches or checkouts")
    finding.summary = f"holds {len(seen & ledger.events.keys()):,} of {counted(len(ledger.events), 'event')}"
    finding.found = bool(seen)
    return finding
