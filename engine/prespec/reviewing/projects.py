"""Hold every project's records to those of the base, and verify them.

The comparison needs only the base's own commit, so it holds in a shallow clone, where `verify` sees little history.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from prespec.audit.verifying import VerificationError, verify
from prespec.errors import ChangedError, UsageError, counted
from prespec.records.attachments import Attachments
from prespec.records.base import bare, short
from prespec.records.events import Decided, Event, Locked
from prespec.records.git import Git, GitError
from prespec.records.history import committed_records, digest_named
from prespec.records.ledger import Ledger
from prespec.records.project import Project
from prespec.records.rehearsals import Rehearsal
from prespec.records.shelf import COPIES, REHEARSALS, Events, Shelf, is_record
from prespec.records.writer import known_ledger
from prespec.reviewing.branch import Branch
from prespec.reviewing.findings import Objection, ProjectReview


class Projects:
    """The projects of a repository, each known by its root, with its records named from there."""

    def __init__(self, branch: Branch) -> None:
        self.branch = branch
        self._ledgers: dict[Path, Ledger] = {}
        self._rehearsals: dict[Path, dict[str, Rehearsal]] = {}
        self._before = _records(branch.top, branch.before)
        now = _records(branch.top, (file for file in branch.now if "locks/" in file and (branch.top / file).exists()))
        self._now = now
        self._kept = {root: set(records) for root, records in self._before.items()}
        with suppress(GitError):  # a record that the branch committed and then deleted is gone too
            for root, records in committed_records(Git(branch.top), [f"{branch.fork.commit}..HEAD"]).items():
                self._kept.setdefault(root, set()).update(records)
        self._moved = {root: _home(root, records, now) for root, records in self._kept.items()}
        self.roots = sorted({*now, *self._moved.values()})

    def ledger(self, root: Path) -> Ledger:
        """As much of it as can be read. `examine` tells of any damage."""
        if root not in self._ledgers:
            try:
                self._ledgers[root] = known_ledger(Project(root))
            except ChangedError:
                self._ledgers[root] = Ledger(Shelf.read(Project(root)).events.rooted())
        return self._ledgers[root]

    def former(self, spec: Path) -> tuple[Project, str]:
        """The project that held this place at the base, wherever it is now, and the place as it named it."""
        root = next((folder for folder in spec.parents if folder in self._before), self.branch.top)
        return Project(self._moved.get(root, root)), Project(root).relative(spec)

    def rehearsals(self, root: Path) -> dict[str, Rehearsal]:
        """The sound ones. `examine` tells of the others."""
        if root not in self._rehearsals:
            self._rehearsals[root] = Attachments.read(Project(root)).sound
        return self._rehearsals[root]

    def _new(self, root: Path) -> set[str]:
        olds = [records for old, records in self._before.items() if self._moved[old] == root]
        return set(map(digest_named, self._now.get(root, ()))).difference(*(map(digest_named, old) for old in olds))

    def attached(self, root: Path) -> list[Rehearsal]:
        new = self._new(root)
        return [done for digest, done in self.rehearsals(root).items() if digest in new]

    def added(self, root: Path) -> list[Event]:
        new = self._new(root)
        return [event for digest, event in self.ledger(root).events.items() if digest in new]

    def examine(self, root: Path) -> tuple[ProjectReview, list[Objection]]:
        spoiled = {old: self._spoiled(old) for old in self._kept if self._moved[old] == root}
        objections = [objection for old, records in spoiled.items() for objection in self._told(old, records)]
        remarks = [f"moved from `{self.branch.name(old)}`" for old in spoiled if old != root and old in self._before]
        try:
            checks = verify(root).checks
        except VerificationError as error:
            checks = error.verification.checks
        except UsageError:  # no records are left
            checks = {}
        told = {word for records in spoiled.values() for record in records for word in _names_of(record)}
        for checked in checks.values():
            remarks += checked.remarks
            objections += [
                Objection(kind="record", message=fault, file=self.branch.name(root / "locks"))
                for fault in checked.faults
                if told.isdisjoint(fault.replace(":", " ").split())
            ]
        added = (*map(_in_words, self.added(root)), *(f"a rehearsal of `{done.name}`" for done in self.attached(root)))
        name = self.branch.name(root)
        return ProjectReview(root=name, verified=not objections, added=added, remarks=tuple(remarks)), objections

    def _spoiled(self, old: Path) -> dict[str, str]:
        """What became of each record that is not as it was."""
        root, files = self._moved[old], self._before.get(old, {})
        suspects = [file for file in files.values() if root != old or file in self.branch.changed]
        before, at_home, spoiled = self.branch.read_before(suspects), None, {}
        for record in sorted(self._kept[old]):
            if not (path := root / record).is_file():
                if record.startswith(f"locks/{COPIES}/"):  # a copy may go once the event itself is here
                    at_home = Shelf.read(Project(root)).at_home if at_home is None else at_home
                    if digest_named(record) in at_home:
                        continue
                spoiled[record] = "removed"
            elif (file := files.get(record)) in before and (path.is_symlink() or path.read_bytes() != before[file]):
                spoiled[record] = "changed"
        return spoiled

    def _told(self, old: Path, spoiled: dict[str, str]) -> Iterator[Objection]:
        """One objection for each lock, verdict or event, however many files it has."""
        groups: dict[str, list[str]] = defaultdict(list)
        for record in spoiled:
            groups[_owner(record)].append(record)
        files, named = self._before.get(old, {}), {}
        events = {file: _owner(r) for r, file in files.items() if _owner(r) in groups and "/events/" in r}
        for file, content in self.branch.read_before(list(events)).items():
            with suppress(ChangedError):
                named[events[file]] = _in_words((parsed := Events()).parsed[parsed.add(content, file)])
        for owner, records in groups.items():
            verb = " or ".join(sorted({spoiled[record] for record in records}))
            yield Objection(
                kind="record",
                message=f"A record was {verb}: {named.get(owner, f'`{owner}`')} ({counted(len(records), 'file')})",
                file=self.branch.name(self._moved[old] / records[0]),
                help="records only grow: restore it from git",
            )


def _records(top: Path, files: Iterable[str]) -> dict[Path, dict[str, str]]:
    found: dict[Path, dict[str, str]] = defaultdict(dict)
    for file in files:
        folder, locks, rest = f"/{file}".rpartition("/locks/")
        if locks and is_record(record := f"locks/{rest}"):
            found[top / folder.lstrip("/")][record] = file
    return dict(found)


def _home(root: Path, records: Collection[str], now: dict[Path, dict[str, str]]) -> Path:
    """A project that has no records left in its place has moved to wherever most of its events and rehearsals are."""
    events = {record for record in records if "/events/" in record or f"/{REHEARSALS}/" in record}
    shared = {other: len(events & now[other].keys()) for other in sorted(now)}
    return root if root in now or not any(shared.values()) else max(shared, key=shared.__getitem__)


def _owner(record: str) -> str:
    """The folder of a lock or a verdict, or the file of any other event."""
    parts = record.split("/")
    return "/".join(parts[: 3 if parts[1] in ("runs", "events", COPIES, REHEARSALS) else 2])


def _names_of(record: str) -> tuple[str, ...]:
    """The words by which `verify` would tell of the same damage."""
    return record, _owner(record), short(digest_named(_owner(record))), bare(digest_named(record))[:12]


def _in_words(event: Event) -> str:
    if isinstance(event, Decided):
        return f"the verdict {event.verdict} of `{event.name}`" + ", not prespecified" * (not event.prespecified)
    if isinstance(event, Locked):
        retires = f", which retires {short(event.amends)}" if event.amends else ""
        return f"the lock {short(event.lock)} of `{event.name}`{retires}"
    return f"the {event.kind} of `{event.name}` on {event.time[:10]}"
