"""What a set of events says: the order between them, and where each lock stands. Reads no files.

One event is earlier than another only if the other descends from it. Events made on two branches are in no order
until a later event names both, and no clock is consulted.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Self

from prespec.records.events import Claimed, Decided, Event, Locked, Touched


class Ledger:
    """Events by digest, parents before children. Every parent must be among them."""

    def __init__(self, events: Mapping[str, Event]) -> None:
        graph = {digest: events[digest].parents for digest in sorted(events, key=lambda d: (events[d].time, d))}
        self.events = {digest: events[digest] for digest in TopologicalSorter(graph).static_order()}
        self.locks: dict[str, Locked] = {}
        self.lock_events: dict[str, list[str]] = defaultdict(list)
        """Two branches may each have locked the same spec."""
        self.retired_by: dict[str, Locked] = {}
        self.claims: dict[str, dict[str, Claimed]] = defaultdict(dict)
        self.verdicts: dict[str, dict[str, Decided]] = defaultdict(dict)
        for digest, event in self.events.items():
            if isinstance(event, Locked):
                self.locks.setdefault(event.lock, event)
                self.lock_events[event.lock].append(digest)
                if event.amends:
                    self.retired_by[event.amends] = event
            elif isinstance(event, Claimed):
                self.claims[event.lock][digest] = event
            elif isinstance(event, Decided):
                self.verdicts[event.lock][digest] = event

    @property
    def heads(self) -> tuple[str, ...]:
        """The latest events: the parents of the next one."""
        return tuple(
            sorted(self.events.keys() - {parent for event in self.events.values() for parent in event.parents})
        )

    @cached_property
    def _bit(self) -> dict[str, int]:
        return {digest: 1 << position for position, digest in enumerate(self.events)}

    @cached_property
    def _ancestors(self) -> dict[str, int]:
        ancestors: dict[str, int] = {}
        for digest, event in self.events.items():
            ancestors[digest] = 0
            for parent in event.parents:
                ancestors[digest] |= ancestors[parent] | self._bit[parent]
        return ancestors

    def earlier(self, first: str, second: str) -> bool:
        return bool(self._ancestors[second] & self._bit[first])

    def before(self, digest: str) -> Self:
        """The ledger as whoever wrote this event saw it."""
        return type(self)({other: event for other, event in self.events.items() if self.earlier(other, digest)})

    def verdict(self, lock: str) -> Decided | None:
        return next(iter(self.verdicts[lock].values()), None)

    def state(self, lock: str) -> str:
        """`locked`, `retired`, `claimed`, or the verdict."""
        if decided := self.verdict(lock):
            return decided.verdict
        return "claimed" if self.claims[lock] else "retired" if lock in self.retired_by else "locked"

    def lineage(self, lock: str) -> list[Locked]:
        """This lock and those that it amends, newest first."""
        chain: dict[str, Locked] = {}
        step: str | None = lock
        while step in self.locks and step not in chain:
            chain[step] = self.locks[step]
            step = chain[step].amends
        return list(chain.values())

    @cached_property
    def contacts(self) -> dict[str, Touched | Claimed]:
        return {digest: event for digest, event in self.events.items() if isinstance(event, Touched | Claimed)}

    def is_opening(self, contact: str) -> bool:
        """A claim is one, finished or not, unless it stopped at a gate."""
        event = self.contacts[contact]
        if isinstance(event, Touched):
            return event.kind == "opening"
        return not any(end.claim == contact and end.reason == "gate" for end in self.verdicts[event.lock].values())

    @cached_property
    def _openings(self) -> dict[tuple[str, str], list[str]]:
        index = defaultdict(list)
        for digest, event in self.events.items():
            if isinstance(event, Locked):
                about = [("data", data) for data in event.opened.values()]
            elif isinstance(event, Touched | Claimed) and self.is_opening(digest):
                about = [("name", event.name), *(("data", data) for data in event.data.values())]
            else:
                continue
            for subject in about:
                index[subject].append(digest)
        return index

    def opened(self, data: str) -> bool:
        return ("data", data) in self._openings

    def openings_not_after(self, lock: str, data: Iterable[str]) -> list[str]:
        """Openings of these bytes, or under this lock's present or former names, that it does not provably precede."""
        subjects = [*(("data", digest) for digest in data), *(("name", event.name) for event in self.lineage(lock))]
        openings = dict.fromkeys(opening for subject in subjects for opening in self._openings.get(subject, ()))
        made = self.lock_events[lock]
        return [opening for opening in openings if not any(self.earlier(event, opening) for event in made)]
