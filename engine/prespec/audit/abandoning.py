"""The `abandon` command: close a claim that will never finish."""

from dataclasses import replace

from prespec.audit.claims import in_context, refuse_if_decided
from prespec.audit.deciding import decide
from prespec.audit.matching import Match, find_lock, frozen_in
from prespec.audit.running import close_claim
from prespec.errors import RefusedError
from prespec.records.base import short
from prespec.records.recipes import Source
from prespec.records.results import Result
from prespec.records.writer import Writer, storing
from prespec.spec.loading import PathLike


def abandon(spec: PathLike, *, reason: str | None = None) -> Result:
    """Give an interrupted run the final verdict INCONCLUSIVE (`abandoned`). Its claim stays an opening of the data."""
    match = _claimed(find_lock(spec))
    lock, writer = match.locked.lock, Writer(match.project, match.locked.witness)
    with storing(), writer.checkout.running(lock):
        ledger = writer.consult()
        refuse_if_decided(ledger, lock)
        if not ledger.claims[lock]:
            raise RefusedError(
                f"lock {short(lock)} has no claim to abandon", "a lock that has not run is retired by `amends`"
            )
        digest, claim = next(iter(ledger.claims[lock].items()))
        unfinished = decide(match.frozen.plan.spec, {}, {}).model_copy(update={"reason": "abandoned"})
        result = in_context(unfinished, match, ledger, digest)
        sources = {name: Source(access="sealed", digest=data, reading={}) for name, data in claim.data.items()}
        close_claim(match, writer, digest, result, sources, (), reason)
    return result


def _claimed(match: Match) -> Match:
    """The spec's own lock, unless only one that it amends was left with an open claim."""
    for locked in match.ledger.lineage(match.locked.lock):
        if match.ledger.state(locked.lock) == "claimed" and (frozen := frozen_in(match.project, locked.lock)):
            return replace(match, locked=locked, frozen=frozen)
    return match
