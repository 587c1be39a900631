"""What the ledger says had been seen of a spec's data, and whether the spec can still be prespecified."""

from prespec.audit.guarding import sealed_files
from prespec.audit.standing import not_prespecified_because
from prespec.records.base import digest_of
from prespec.records.events import Claimed, Locked, Touched
from prespec.records.ledger import Ledger
from prespec.reviewing.findings import Seen
from prespec.spec.loading import Draft

_UNMADE = digest_of(b"the lock that a draft would get")


def exposure(draft: Draft, ledger: Ledger, lock: str | None) -> tuple[tuple[Seen, ...], str | None]:
    """The contacts with its name, lineage or data, openings first; and why it is not prespecified, if it is not."""
    spec, sealed = draft.plan.spec, sealed_files(draft)
    if lock is None:
        lock, amends = _UNMADE, spec.amends and spec.amends.lock
        made = Locked(
            parents=ledger.heads,
            name=spec.name,
            lock=lock,
            spec="",
            amends=amends,
            reason=None,
            witness=None,
            sealed=sealed,
            opened={},
        )
        ledger = Ledger({**ledger.events, lock: made})
    data = {file.sha256 for file in sealed.values() if file.sha256}
    data |= {digest for claim in ledger.claims[lock].values() for digest in claim.data.values()}
    # The bytes of an unpinned dataset are unknown, but another lock may have met a file in the same place.
    places = set() if ledger.claims[lock] else {file.path for file in sealed.values() if not file.sha256}
    likely = data | {
        event.data[name]
        for event in ledger.contacts.values()
        if (holder := ledger.locks.get(event.lock or ""))
        for name, file in holder.sealed.items()
        if file.path in places and name in event.data
    }
    names, seen = {locked.name for locked in ledger.lineage(lock)}, []
    for digest, event in ledger.events.items():
        if isinstance(event, Locked) and not likely.isdisjoint(event.opened.values()):
            sentence = f"`lock` of `{event.name}` on {event.time[:10]} froze these data as open"
            seen.append(Seen(event=digest, kind="opening", verdict=None, sentence=sentence))
        elif isinstance(event, Touched | Claimed) and (event.name in names or likely & set(event.data.values())):
            seen.append(_contact(ledger, digest))
    because = not_prespecified_because(spec, ledger, lock, data)
    if because is None and (doubt := not_prespecified_because(spec, ledger, lock, likely)):
        because = f"if its unpinned data are the file that was in that place, {doubt}"
    return tuple(sorted(seen, key=lambda one: one.kind == "look")), because


def _contact(ledger: Ledger, digest: str) -> Seen:
    event = ledger.contacts[digest]
    ended = ledger.verdict(event.lock) if isinstance(event, Claimed) else None
    sentence = f"`{event.command if isinstance(event, Touched) else 'run'}` of `{event.name}` on {event.time[:10]}"
    if ended:
        sentence += f", with the verdict {ended.verdict}" + (f" ({ended.reason})" if ended.reason else "")
    kind = "opening" if ledger.is_opening(digest) else "look"
    return Seen(event=digest, kind=kind, verdict=ended and ended.verdict, sentence=sentence)
