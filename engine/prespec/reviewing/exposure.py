"""What a repository's ledgers say of a spec's data: what had been seen of them, and which other locks hold them."""

import os.path
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from prespec.audit.matching import frozen_in
from prespec.audit.standing import not_prespecified_because
from prespec.errors import ChangedError
from prespec.records.base import digest_of
from prespec.records.events import Claimed, Locked, SealedFile, Touched
from prespec.records.ledger import Ledger
from prespec.records.project import Project
from prespec.reviewing.findings import LockDiff, Neighbour, Seen
from prespec.reviewing.projects import Projects
from prespec.spec.changes import changes, overall
from prespec.spec.loading import Frozen

_UNMADE = digest_of(b"the lock that a draft would get")
_MOST_COMPARED = 50


@dataclass(frozen=True)
class Exposure:
    """Of a lock, or of a draft where `lock` is None."""

    projects: Projects
    root: Path
    frozen: Frozen
    sealed: Mapping[str, SealedFile]
    lock: str | None

    @cached_property
    def _ledger(self) -> Ledger:
        """Its own project's, as if a draft were locked now."""
        ledger, spec = self.projects.ledger(self.root), self.frozen.plan.spec
        if self.lock:
            return ledger
        made = Locked(
            parents=ledger.heads,
            name=spec.name,
            lock=_UNMADE,
            spec="",
            amends=spec.amends and spec.amends.lock,
            reason=None,
            witness=None,
            sealed=dict(self.sealed),
            opened={},
        )
        return Ledger({**ledger.events, _UNMADE: made})

    @cached_property
    def _ledgers(self) -> dict[Path, Ledger]:
        others = {root: self.projects.ledger(root) for root in self.projects.roots if root != self.root}
        return {self.root: self._ledger} | others

    @cached_property
    def _data(self) -> set[str]:
        return _digests(self._ledger, self.lock or _UNMADE)

    @cached_property
    def _likely(self) -> set[str]:
        """The bytes of an unpinned dataset are unknown, but another lock may have met a file in the same place."""
        claimed = self._ledger.claims[self.lock or _UNMADE]
        places = {_place(self.root, file) for file in self.sealed.values() if not (file.sha256 or claimed)}
        return self._data | {
            event.data[name]
            for root, ledger in self._ledgers.items()
            for event in ledger.contacts.values()
            if (holder := ledger.locks.get(event.lock or ""))
            for name, file in holder.sealed.items()
            if name in event.data and _place(root, file) in places
        }

    def _contacts(self, data: set[str]) -> Iterator[tuple[Path, Seen]]:
        """A name means something only in its own project. An event that was copied with a project is told once."""
        own, told = {locked.name for locked in self._ledger.lineage(self.lock or _UNMADE)}, set[str]()
        for root, ledger in self._ledgers.items():
            names = own if root == self.root else set()
            where = f" in the project at `{self.projects.branch.name(root)}`" * (root != self.root)
            for digest, event in ledger.events.items():
                if digest in told:
                    continue
                if isinstance(event, Locked) and not data.isdisjoint(event.opened.values()):
                    sentence = f"`lock` of `{event.name}`{where} on {event.time[:10]} froze these data as open"
                    yield root, Seen(event=digest, kind="opening", verdict=None, sentence=sentence)
                elif isinstance(event, Touched | Claimed) and (event.name in names or data & {*event.data.values()}):
                    yield root, _contact(ledger, digest, where)
            told.update(ledger.events)

    def seen(self) -> tuple[Seen, ...]:
        """The contacts with its name, lineage or data, openings first."""
        return tuple(sorted((seen for _, seen in self._contacts(self._likely)), key=lambda one: one.kind == "look"))

    def not_prespecified_because(self) -> str | None:
        if because := self._doubt(self._data):
            return because
        doubt = self._doubt(self._likely)
        return doubt and f"if its unpinned data are the file that was in that place, {doubt}"

    def _doubt(self, data: set[str]) -> str | None:
        """Two ledgers are in no order, so the lock is earlier only if the base has it, and not the opening."""
        if because := not_prespecified_because(self.frozen.plan.spec, self._ledger, self.lock or _UNMADE, data):
            return because
        at_base = self.lock is not None and self._ledger.locks[self.lock] not in self.projects.added(self.root)
        for root, seen in self._contacts(data):
            if root == self.root or seen.kind == "look":
                continue
            if not (at_base and self._ledgers[root].events[seen.event] in self.projects.added(root)):
                return f"the lock is not provably earlier than the opening by {seen.sentence}"
        return None

    def neighbours(self, besides: Collection[str | None]) -> tuple[tuple[Neighbour, ...], LockDiff | None]:
        """The other locks in force on its data, nearest first, and how it differs from that one."""
        own = {*besides, *(locked.lock for locked in self._ledger.lineage(self.lock or _UNMADE))}
        places = {_place(self.root, file) for file in self.sealed.values()}
        found, diffs = [], dict[str, LockDiff]()
        for root, ledger in self._ledgers.items():
            for lock, locked in reversed(ledger.locks.items()):
                if lock in own or lock in ledger.retired_by or self.lock in [one.lock for one in ledger.lineage(lock)]:
                    continue
                if self._likely & _digests(ledger, lock) or places & {_place(root, f) for f in locked.sealed.values()}:
                    file = self.projects.branch.name(root / locked.spec)
                    found.append(Neighbour(lock=lock, name=locked.name, file=file, state=ledger.state(lock)))
                    with suppress(ChangedError):  # a damaged lock, which is an objection of its own
                        if len(diffs) < _MOST_COMPARED and (other := frozen_in(Project(root), lock)):
                            since = tuple(one for one in changes(other, self.frozen) if one.path != "name")
                            diffs[lock] = LockDiff(lock=lock, direction=overall(since), changes=since)
        nearest = min(diffs.values(), key=lambda diff: (len(diff.changes), diff.direction != "easier"), default=None)
        return tuple(sorted(found, key=lambda one: not nearest or one.lock != nearest.lock)), nearest


def _place(root: Path, file: SealedFile) -> str:
    return os.path.normpath(root / file.path)


def _digests(ledger: Ledger, lock: str) -> set[str]:
    pins = {file.sha256 for file in ledger.locks[lock].sealed.values() if file.sha256}
    return pins.union(*(claim.data.values() for claim in ledger.claims[lock].values()))


def _contact(ledger: Ledger, digest: str, where: str) -> Seen:
    event = ledger.contacts[digest]
    ended = ledger.verdict(event.lock) if isinstance(event, Claimed) else None
    command = event.command if isinstance(event, Touched) else "run"
    sentence = f"`{command}` of `{event.name}`{where} on {event.time[:10]}"
    if ended:
        sentence += f", with the verdict {ended.verdict}" + (f" ({ended.reason})" if ended.reason else "")
    kind = "opening" if ledger.is_opening(digest) else "look"
    return Seen(event=digest, kind=kind, verdict=ended and ended.verdict, sentence=sentence)
