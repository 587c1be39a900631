"""Whether a lock counts as prespecified, and the history that its result lists."""

from collections.abc import Collection

from prespec.records.base import short
from prespec.records.events import Claimed, Locked, Touched
from prespec.records.ledger import Ledger
from prespec.records.results import Amendment, Contact, History, OtherLock
from prespec.spec.document import Spec


def earlier_opening(ledger: Ledger, lock: str, data: Collection[str]) -> str | None:
    """In words, an opening that the lock cannot be shown to precede."""
    for digest in ledger.openings_not_after(lock, data):
        event = ledger.events[digest]
        command = "lock" if isinstance(event, Locked) else event.command if isinstance(event, Touched) else "run"
        return f"`{command}` of `{event.name}` on {event.time[:10]} (event {short(digest)})"
    return None


def doubt(ledger: Ledger, lock: str, data: Collection[str]) -> str | None:
    opening = earlier_opening(ledger, lock, data)
    return opening and f"the lock is not provably earlier than the opening by {opening}"


def not_prespecified_because(spec: Spec, ledger: Ledger, lock: str, data: Collection[str]) -> str | None:
    if spec.post_hoc:
        return f"declared post hoc: {spec.post_hoc}"
    return doubt(ledger, lock, data) if spec.sealed else "no dataset is sealed"


def history(ledger: Ledger, lock: str, data: Collection[str]) -> History:
    """The run of an unrelated lock is not listed again as a contact: `other_locks` shows it."""
    lineage = ledger.lineage(lock)
    names = {locked.name for locked in lineage}
    contacts: dict[bool, list[Contact]] = {False: [], True: []}
    for digest, event in ledger.contacts.items():
        related = event.name in names or not set(data).isdisjoint(event.data.values())
        if related or not isinstance(event, Claimed):
            command = event.command if isinstance(event, Touched) else "run"
            contact = Contact(event=digest, command=command, name=event.name, time=event.time, related=related)
            contacts[ledger.is_opening(digest)].append(contact)
    return History(
        other_locks=tuple(
            OtherLock(lock=other, name=locked.name, state=ledger.state(other))
            for other, locked in ledger.locks.items()
            if other != lock
        ),
        looks=tuple(contacts[False]),
        openings=tuple(contacts[True]),
        amendments=tuple(
            Amendment(lock=locked.lock, amends=locked.amends, reason=locked.reason or "")
            for locked in reversed(lineage)
            if locked.amends
        ),
    )
