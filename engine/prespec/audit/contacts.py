"""Record a look or an opening that needs no lock, with whichever witness watches over the data."""

from collections.abc import Collection
from contextlib import suppress
from typing import Literal

from prespec.audit.stand_ins import record_explorations
from prespec.errors import UsageError
from prespec.records.events import Touched
from prespec.records.ledger import Ledger
from prespec.records.shelf import Events
from prespec.records.witness import UnreachableError, Witness, witness_at
from prespec.records.writer import Entry, Writer
from prespec.spec.loading import Draft

Contact = Literal["look", "opening"]


def with_witnessed(draft: Draft, ledger: Ledger) -> Ledger:
    """Another checkout may have sealed or checked these data. A witness that does not answer is passed over."""
    spec, events = draft.plan.spec, Events()
    witnesses = [locked.witness for locked in ledger.locks.values() if locked.witness]
    for at in dict.fromkeys([*witnesses, *([witness_at(draft.project, ledger, spec.witness)] if spec.witness else [])]):
        with suppress(UnreachableError, UsageError):
            Witness(draft.project, at).fetch(events)
    return Ledger(ledger.events | events.parsed) if events.parsed else ledger


def record_contact(
    draft: Draft,
    ledger: Ledger,
    data: dict[str, str],
    holders: Collection[str],
    *,
    kind: Contact,
    command: str,
    lock: str | None = None,
) -> Ledger:
    """It goes to the spec's witness or, without one, to that of a lock that sealed these data."""
    spec = draft.plan.spec
    theirs = (
        locked.witness for locked in ledger.locks.values() if locked.witness and locked.name in {spec.name, *holders}
    )
    witness = witness_at(draft.project, ledger, spec.witness) if spec.witness else next(theirs, None)
    writer = Writer(draft.project, witness)
    record_explorations(draft, writer, ledger, data.values())
    return writer.append(
        lambda known: Entry(
            Touched(kind=kind, command=command, parents=known.heads, name=spec.name, lock=lock, data=data)
        )
    )[0]
