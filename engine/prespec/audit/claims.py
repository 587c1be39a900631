"""The rules of the one run: who may claim a lock, resume a claim, and close it. Reads no data."""

from collections.abc import Collection

from prespec.audit.matching import Match, amendment_lines
from prespec.audit.standing import earlier_opening, history, not_prespecified_because
from prespec.errors import RefusedError
from prespec.records.base import short
from prespec.records.checkout import Checkout
from prespec.records.events import Claimed
from prespec.records.ledger import Ledger
from prespec.records.results import Result


def refuse_if_decided(ledger: Ledger, lock: str) -> None:
    if decided := ledger.verdict(lock):
        verdict = decided.verdict + (f" ({decided.reason})" if decided.reason else "")
        raise RefusedError(
            f"`{decided.name}` was already run: lock {short(lock)} got the verdict {verdict} on {decided.time[:10]}",
            "a lock runs once; `prespec status` shows the verdict, and `prespec verify --replay` recomputes it",
        )


def refuse_if_retired(ledger: Ledger, lock: str) -> None:
    if successor := ledger.retired_by.get(lock):
        message = f"lock {short(lock)} is retired: it was amended by {short(successor.lock)} ({successor.reason})"
        raise RefusedError(message, "use the amended spec")


def open_claim(match: Match, ledger: Ledger) -> tuple[str, Claimed] | None:
    """This checkout's unfinished claim, or None if the lock is free to run. Anything else is refused."""
    lock = match.locked.lock
    refuse_if_decided(ledger, lock)
    for claim in ledger.claims[lock].values():
        if not Checkout(match.project).made(claim):
            raise RefusedError(
                f"lock {short(lock)} was claimed by another checkout on {claim.time[:10]}: "
                "it is running there, or was interrupted",
                "only that checkout can finish it; if it is gone for good, close the claim with `prespec abandon`",
            )
    # Once a successor has run, resuming would let one choose between two results.
    overtaken = any(ledger.claims[other] and ledger.locks[lock] in ledger.lineage(other)[1:] for other in ledger.locks)
    if overtaken or not ledger.claims[lock]:
        refuse_if_retired(ledger, lock)
    return next(iter(ledger.claims[lock].items()), None)


def refuse_if_opened(match: Match, ledger: Ledger, data: Collection[str]) -> None:
    spec, lock = match.frozen.plan.spec, match.locked.lock
    if spec.sealed and not spec.post_hoc and (opening := earlier_opening(ledger, lock, data)):
        raise RefusedError(
            f"the data were already opened, by {opening}, and this lock is not provably earlier",
            "to run it with `prespecified: false`, put these lines in the spec and lock it again:"
            f"{amendment_lines(lock)}post_hoc: say here what had been seen\n",
        )


def in_context(result: Result, match: Match, ledger: Ledger, claim: str) -> Result:
    """A result with its lock, its standing and its history, as the ledger stood when the run was claimed."""
    lock, then = match.locked.lock, ledger.before(claim)
    data = ledger.claims[lock][claim].data.values()
    because = not_prespecified_because(match.frozen.plan.spec, then, lock, data)
    resumed = any(event.kind == "resume" and event.claim == claim for event in ledger.events.values())
    standing = {"prespecified": because is None, "not_prespecified_because": because}
    return result.model_copy(
        update={"lock": lock, "resumed": resumed, "history": history(then, lock, data), **standing}
    )
